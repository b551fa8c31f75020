//! The default account and the user-data's accounts, once for each instance.
//!
//! Sudo rules and groups have steps of their own, so that a failure there costs no login, and a later
//! try repeats nothing else.

mod account;
mod groups;
mod login;
pub mod marks;
mod sudo;
mod users;

use anyhow::Result;

pub use account::Account;
pub use login::default_user;
pub use users::Users;

use super::passwords;
use crate::instance::AccountName;
use crate::plan::{Action, Phase, Plan};
use crate::state::Change;
use crate::steps::{Inputs, Step};
use crate::system::accounts;
use crate::system::files::Root;
use crate::system::useradd::NewUser;
use marks::{needs_making, work};

pub const STEP: Step = Step { name: "account", phase: Phase::Accounts, plan };
pub const RESCUE_STEP: Step = Step { name: "default-account", phase: Phase::Accounts, plan: rescue };

/// The accounts whose names are `wanted`, with their settings.
/// The default one is last, as in cloud-init, so that it takes no `uid` that another asks for.
fn settings(inputs: &Inputs<'_>, wanted: impl Fn(&AccountName) -> bool) -> Vec<(AccountName, Account)> {
    let default = default_user(inputs);
    let listed = inputs.config().users.accounts.iter();
    let others = listed.filter(|(name, _)| Some(name) != default.as_ref() && wanted(name));
    let locked_by_default = |(name, account): &(AccountName, Account)| {
        (name.clone(), Account { lock_password: account.lock_password.or(Some(true)), ..account.clone() })
    };
    let mut all: Vec<_> = others.map(locked_by_default).collect();
    all.extend(default.filter(wanted).map(|name| (name.clone(), default_settings(inputs, &name))));
    all
}

fn default_settings(inputs: &Inputs<'_>, name: &AccountName) -> Account {
    let (root, users) = (&inputs.context.root, &inputs.config().users);
    let groups =
        inputs.distribution.usual_groups().iter().filter(|group| accounts::group_id(root, group).is_some());
    let usual = Account {
        shell: Some(if root.exists("/bin/bash") { "/bin/bash" } else { "/bin/sh" }.to_owned()),
        groups: Some(groups.filter_map(|group| group.parse().ok()).collect()),
        sudo: Some(inputs.context.config.sudo.iter().cloned().collect()),
        ..Account::default()
    };
    let listed = users.accounts.iter().find(|(other, _)| other == name).map(|(_, account)| account.clone());
    let mut account = listed.unwrap_or_default().over(users.default.clone()).over(usual);
    // The platform's password was set on an earlier boot, and cannot be read again.
    if inputs.instance.ssh_password_auth == Some(true) && account.password.is_none() {
        account.lock_password.take_if(|lock| *lock);
    }
    account
}

/// The accounts that have yet to be set up.
fn due(inputs: &Inputs<'_>) -> Vec<(AccountName, Account)> {
    let default = default_user(inputs);
    let is_wanted = |name: &AccountName| Some(name) == default.as_ref() || inputs.is_open_in(Phase::Accounts);
    settings(inputs, |name| is_wanted(name) && !inputs.is_done(&work(name)))
}

/// The accounts that may be owed work of this kind. One that the owner has removed is owed nothing.
fn creditors(inputs: &Inputs<'_>, kind: &str) -> Vec<(AccountName, Account)> {
    let is_any_owed = marks::owed(inputs).iter().any(|work| work.starts_with(kind));
    let exists =
        |name: &AccountName| inputs.is_dry_run || accounts::user(&inputs.context.root, name).is_some();
    settings(inputs, |name| is_any_owed && exists(name))
}

/// The homes of the accounts that are yet to be made. A file put there now would leave one to root.
pub fn future_homes(inputs: &Inputs<'_>) -> Vec<String> {
    let root = &inputs.context.root;
    let missing = due(inputs).into_iter().filter(|(name, _)| needs_making(inputs, name));
    missing.map(|(name, account)| account.home.unwrap_or_else(|| accounts::home(root, &name))).collect()
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let users = &inputs.config().users;
    let default = default_user(inputs);
    if let Some(name) = default.clone() {
        plan.summary = name.to_string();
        if users.default_name.as_ref() == Some(&name) && inputs.current.user.is_none() {
            plan.task([Action::Record(Change::DefaultUser(name))]);
        } else if !inputs.is_done(&work(&name))
            && !users.wants_default
            && login::is_only_the_default(inputs)
            && inputs.instance.admin_user.is_none()
        {
            plan.warn(
                "`users`",
                format!("it lists no `default`, but {name} was made: nobody else could log in"),
            );
        }
    }
    for (name, account) in due(inputs) {
        if Some(&name) != default.as_ref() {
            plan.mention(name.as_str());
        }
        let new = needs_making(inputs, &name).then(|| {
            check_shell(inputs, plan, &name, &account);
            // `useradd` would refuse the whole account for one group that is missing.
            let mut groups = account.groups.clone().unwrap_or_default();
            groups.retain(|group| inputs.is_dry_run || accounts::group_id(root, group.as_str()).is_some());
            new_user(root, &name, &account, groups)
        });
        set_up(inputs, plan, &name, &account, new);
    }
    Ok(())
}

/// sshd refuses an account whose shell is not there.
fn check_shell(inputs: &Inputs<'_>, plan: &mut Plan, name: &AccountName, account: &Account) {
    let root = &inputs.context.root;
    let Some(shell) = account.shell.as_deref().filter(|shell| !root.exists(*shell)) else { return };
    let program = shell.rsplit('/').next().unwrap_or_default();
    // A root with no shell at all is still being built.
    let may_come = inputs.config().packages.installs_any() || inputs.is_dry_run || !root.exists("/bin/sh");
    if !may_come && !["nologin", "false"].contains(&program) {
        plan.warn("`users`", format!("{name} cannot log in until its `shell` is installed"))
            .hint("add it to `packages`, or name a shell that the image has");
    }
}

/// Makes the account if it is `new`, notes what the later steps owe it, and gives it its password.
fn set_up(inputs: &Inputs<'_>, plan: &mut Plan, name: &AccountName, account: &Account, new: Option<NewUser>) {
    // After a power cut the account can be there without its first password.
    let is_ours = new.is_some() || marks::was_tried(inputs, name);
    let keeps_password = new.is_none() && marks::has_a_later_password(inputs, name);
    let mut actions = Vec::new();
    if let Some(user) = new {
        let left_out = account.groups.iter().flatten().filter(|group| !user.groups.contains(group));
        let owed: Vec<Action> = left_out.map(|group| marks::owe(&groups::membership(group, name))).collect();
        actions.extend(marks::making(inputs, user).into_iter().chain(owed));
    }
    actions.extend(sudo::owe(name, account));
    if keeps_password {
        if marks::has_failed_before(inputs, name) {
            plan.warn(
                "`users`",
                format!("{name} was set up by hand after `useradd` failed, and keeps its password"),
            );
        }
        return plan.once(work(name), actions);
    }
    let given = account.password.as_ref().or(account.first_password.as_ref().filter(|_| is_ours));
    match passwords::set_or_lock(&inputs.context.root, name, given, account.lock_password) {
        Ok(action) => plan.once(work(name), actions.into_iter().chain(action)),
        Err(error) => plan.tasks.extend([Ok(actions), Err(error)]),
    }
}

/// The owner needs an account, even if `useradd` refused what user-data asked for.
fn rescue(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if inputs.is_dry_run {
        return Ok(());
    }
    let root = &inputs.context.root;
    for (name, account) in due(inputs) {
        if marks::is_unusable(inputs, &name) && login::depends_on(inputs, &name, &account) {
            plan.mention(format!("{name}, made plainly so that the owner can log in"));
            set_up(inputs, plan, &name, &account, Some(plain_user(root, &name, &account)));
        } else if let Some(note) = marks::note_failure(inputs, &name) {
            plan.task([note]);
        }
    }
    Ok(())
}

/// Without all that `useradd` may have refused, the home included. A login that was to end still does.
fn plain_user(root: &Root, name: &AccountName, account: &Account) -> NewUser {
    let is_date = |text: &str| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).is_ok();
    let expiry = account.options.iter().filter(|(option, value)| *option == "--expiredate" && is_date(value));
    let plain = Account {
        shell: account.shell.clone(),
        home: Some(accounts::usual_home(root, name)),
        options: expiry.cloned().collect(),
        ..Account::default()
    };
    new_user(root, name, &plain, Vec::new())
}

fn new_user(root: &Root, name: &AccountName, account: &Account, groups: Vec<AccountName>) -> NewUser {
    let is_system = account.is_system == Some(true);
    let mut options: Vec<String> =
        account.options.iter().map(|(option, value)| format!("{option}={value}")).collect();
    options.extend(account.shell.as_ref().map(|shell| format!("--shell={shell}")));
    options.extend(is_system.then(|| "--system".to_owned()));
    NewUser {
        name: name.clone(),
        home: account.home.clone().unwrap_or_else(|| accounts::home(root, name)),
        creates_home: !is_system && account.no_create_home != Some(true),
        primary_group: account.primary_group.clone(),
        has_own_group: account.no_user_group != Some(true),
        groups,
        options,
    }
}
