//! Groups and their members, once for each instance.

use std::collections::HashSet;

use anyhow::Result;

use super::{Decision, Entry, due, entries};
use crate::instance::AccountName;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::steps::{Inputs, Step};
use crate::system::accounts;

pub const STEP: Step =
    Step::new("groups", Phase::Accounts, 1, create).modules(&["users_groups"]).keys(&["users", "user"]);
/// After the accounts, so that a member may be made by the same document.
pub const MEMBERS_STEP: Step = Step::new("group-members", Phase::Accounts, 1, join)
    .modules(&["users_groups"])
    .keys(&["groups", "users", "user"]);

const CREATE: Work = Work::new("group", Frequency::UserData);
const JOIN: Work = Work::new("member", Frequency::UserData);
/// For an account that had to be made without the group.
pub(super) const JOIN_LATE: Work = Work::new("member", Frequency::OnRequest);

/// Each group that an account has yet to join, the account, and whether the group may be made.
/// An account that the owner has removed joins none.
fn late_memberships(inputs: &Inputs<'_>) -> Vec<(AccountName, AccountName, bool)> {
    let mut late = Vec::new();
    for Entry { name, account, .. } in entries(inputs) {
        for group in account.groups(&inputs.context.root) {
            if inputs.engine.is_due(&JOIN_LATE.of(&group).of(&name))
                && accounts::user(&inputs.context.root, &name).is_some()
            {
                late.push((group, name.clone(), account.create_groups != Some(false)));
            }
        }
    }
    late
}

fn create(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let mut planned = HashSet::new();
    let mut unless_there = |plan: &mut Plan, group: AccountName| {
        (!planned.contains(&group) && accounts::group_id(root, group.as_str()).is_none()).then(|| {
            plan.mention(group.as_str());
            planned.insert(group.clone());
            Action::CreateGroup(group)
        })
    };
    for group in &inputs.config().users.groups {
        plan.when_due(CREATE.of(&group.name), |plan| {
            Ok(Vec::from_iter(unless_there(plan, group.name.clone())))
        });
    }
    let mut needed = Vec::new();
    for (Entry { account, .. }, decision) in due(inputs) {
        if decision == Decision::Create && account.create_groups != Some(false) {
            needed.extend(account.groups(root).into_iter().chain(account.primary_group(root)));
        }
    }
    needed.extend(
        late_memberships(inputs).into_iter().filter_map(|(group, _, may_make)| may_make.then_some(group)),
    );
    for group in needed {
        let action = unless_there(plan, group);
        plan.task(action);
    }
    Ok(())
}

fn join(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let groups = inputs.config().users.groups.iter();
    let listed = groups.flat_map(|group| group.members.iter().map(|user| (group.name.clone(), user.clone())));
    for (group, user) in
        listed.chain(late_memberships(inputs).into_iter().map(|(group, user, _)| (group, user)))
    {
        let work = JOIN.of(&group).of(&user);
        if !inputs.engine.is_due(&work) {
            continue;
        }
        if accounts::user(&inputs.context.root, &user).is_some() {
            plan.mention(format!("{user} in {group}"));
            plan.once(work, [Action::JoinGroup { user, group }]);
        } else {
            plan.warn("`groups`", format!("{user} was not added to {group}: there is no such user"));
        }
    }
    Ok(())
}
