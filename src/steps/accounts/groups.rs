//! Groups and their members, once for each instance.

use anyhow::Result;

use super::{creditors, due, marks};
use crate::instance::AccountName;
use crate::plan::{Action, Phase, Plan};
use crate::steps::accounts::Account;
use crate::steps::{Inputs, Step};
use crate::system::accounts;

pub const STEP: Step = Step { name: "groups", phase: Phase::Accounts, plan: create };
/// After the accounts, so that a member may be made by the same document.
pub const MEMBERS_STEP: Step = Step { name: "group-members", phase: Phase::Accounts, plan: join };

const MEMBER: &str = "member:";

pub(super) fn membership(group: &AccountName, user: &AccountName) -> String {
    format!("{MEMBER}{group}:{user}")
}

/// The accounts that were made without some of their groups, each with only those.
fn owed(inputs: &Inputs<'_>) -> Vec<(AccountName, Account)> {
    let work = marks::owed(inputs);
    let mut owed = creditors(inputs, MEMBER);
    for (name, account) in &mut owed {
        let groups = account.groups.get_or_insert_default();
        groups.retain(|group| work.contains(membership(group, name).as_str()));
        account.primary_group = None;
    }
    owed
}

fn create(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let mut planned: Vec<AccountName> = Vec::new();
    let mut unless_there = |plan: &mut Plan, group: AccountName| {
        (!planned.contains(&group) && accounts::group_id(root, group.as_str()).is_none()).then(|| {
            plan.mention(group.as_str());
            planned.push(group.clone());
            Action::CreateGroup(group)
        })
    };
    for group in &inputs.config().users.groups {
        let work = format!("group:{}", group.name);
        if inputs.is_due(&work) {
            let action = unless_there(plan, group.name.clone());
            plan.once(work, action);
        }
    }
    let missing = due(inputs).into_iter().filter(|(name, _)| accounts::user(root, name).is_none());
    for (_, account) in
        missing.chain(owed(inputs)).filter(|(_, account)| account.create_groups != Some(false))
    {
        for group in account.groups.into_iter().flatten().chain(account.primary_group) {
            if let Some(action) = unless_there(plan, group) {
                plan.task([action]);
            }
        }
    }
    Ok(())
}

fn join(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let mut wanted: Vec<(AccountName, AccountName)> = Vec::new();
    for group in &inputs.config().users.groups {
        let members = group.members.iter().filter(|user| inputs.is_due(&membership(&group.name, user)));
        wanted.extend(members.map(|user| (group.name.clone(), user.clone())));
    }
    for (user, account) in owed(inputs) {
        wanted.extend(account.groups.into_iter().flatten().map(|group| (group, user.clone())));
    }
    for (group, user) in wanted {
        if accounts::user(&inputs.context.root, &user).is_some() || inputs.is_dry_run {
            plan.mention(format!("{user} in {group}"));
            plan.once(membership(&group, &user), [Action::JoinGroup { user, group }]);
        } else {
            plan.warn("`groups`", format!("{user} was not added to {group}: there is no such user"));
        }
    }
    Ok(())
}
