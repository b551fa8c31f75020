//! Groups, the default account and the user-data's accounts, once for each instance.

use anyhow::Result;

use super::account_marks::{self as marks, lacks_its_home, needs_making, work};
use super::{Action, Directory, FileWrite, Inputs, Phase, Plan, Step, password};
use crate::cloudconfig::users::Account;
use crate::state::Change;
use crate::system::accounts::{self, AccountName};
use crate::system::files::Root;
use crate::system::useradd::NewUser;

pub const GROUPS_STEP: Step = Step { name: "groups", phase: Phase::Accounts, plan: groups };
pub const STEP: Step = Step { name: "account", phase: Phase::Accounts, plan };
pub const RESCUE_STEP: Step = Step { name: "default-account", phase: Phase::Accounts, plan: rescue };
/// After the accounts, so that a member may be made by the same document.
pub const MEMBERS_STEP: Step = Step { name: "group-members", phase: Phase::Accounts, plan: members };

/// Who gets the platform's keys. There is nobody if user-data lists other users, and no `default`.
pub fn default_user(inputs: &Inputs<'_>) -> Option<AccountName> {
    let Inputs { context, current, instance, .. } = inputs;
    let users = &inputs.config().users;
    // What was settled for this instance stays, whatever has become of its user-data.
    let is_open = inputs.is_open_in(Phase::Accounts);
    let named = [
        &context.choices.user,
        &current.user,
        &instance.admin_user,
        if is_open { &users.default_name } else { &None },
    ];
    if let Some(name) = named.into_iter().flatten().next() {
        return Some(name.clone());
    }
    let usual = context.config.user.as_ref().or(users.usual_name.as_ref()).cloned();
    let usual = usual.or_else(|| inputs.distribution.usual_user().parse().ok())?;
    let was_made = inputs.is_done(&work(&usual));
    let is_wanted = was_made || (is_open && users.wants_default) || is_the_only_way_in(inputs);
    is_wanted.then_some(usual)
}

/// Whether there are credentials for a default user, and no other account that anyone could use.
fn is_the_only_way_in(inputs: &Inputs<'_>) -> bool {
    let config = inputs.config();
    let has_keys = !inputs.instance.ssh_keys.is_empty() || !config.ssh.authorized_keys.is_empty();
    let has_password =
        inputs.instance.password.is_some() || config.passwords.changes.iter().any(|(user, _)| user.is_none());
    let exists = |name: &AccountName| accounts::user(&inputs.context.root, name).is_some();
    let has_failed =
        |name: &AccountName| marks::was_tried(inputs, name) && !exists(name) && !inputs.is_dry_run;
    let can_log_in = |(name, account): &(AccountName, Account)| {
        (!account.keys.is_empty() || account.has_usable_password()) && !has_failed(name)
    };
    let has_other_way = (has_keys && !config.ssh.disable_root)
        || config.users.accounts.iter().any(can_log_in)
        || config.passwords.changes.iter().any(|(user, _)| user.is_some())
        || inputs.current.user_keys.keys().any(exists);
    (has_keys || has_password) && !has_other_way
}

/// The accounts that have yet to be set up, with their settings.
/// The default one is last, as in cloud-init, so that it takes no `uid` that another asks for.
fn due(inputs: &Inputs<'_>) -> Vec<(AccountName, Account)> {
    let users = &inputs.config().users;
    let default = default_user(inputs);
    let mut due = Vec::new();
    for (name, account) in users.accounts.iter().filter(|(name, _)| Some(name) != default.as_ref()) {
        if inputs.is_due_in(Phase::Accounts, &work(name)) {
            due.push((
                name.clone(),
                Account { lock_password: account.lock_password.or(Some(true)), ..account.clone() },
            ));
        }
    }
    if let Some(name) = default.filter(|name| !inputs.is_done(&work(name))) {
        let root = &inputs.context.root;
        let groups = inputs
            .distribution
            .usual_groups()
            .iter()
            .filter(|group| accounts::group_id(root, group).is_some());
        let usual = Account {
            shell: Some(if root.exists("/bin/bash") { "/bin/bash" } else { "/bin/sh" }.to_owned()),
            groups: Some(groups.filter_map(|group| group.parse().ok()).collect()),
            sudo: Some(inputs.context.config.sudo.iter().cloned().collect()),
            ..Account::default()
        };
        let listed =
            users.accounts.iter().find(|(other, _)| *other == name).map(|(_, account)| account.clone());
        let mut account = listed.unwrap_or_default().over(users.default.clone()).over(usual);
        // The platform's password was set on an earlier boot, and cannot be read again.
        if inputs.instance.ssh_password_auth == Some(true) && account.password.is_none() {
            account.lock_password.take_if(|lock| *lock);
        }
        due.push((name, account));
    }
    due
}

/// The homes of the accounts that are yet to be made. A file put there now would leave one to root.
pub fn future_homes(inputs: &Inputs<'_>) -> Vec<String> {
    let root = &inputs.context.root;
    let missing = due(inputs).into_iter().filter(|(name, _)| needs_making(inputs, name));
    missing.map(|(name, account)| account.home.unwrap_or_else(|| accounts::home(root, &name))).collect()
}

fn groups(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let listed = inputs
        .config()
        .users
        .groups
        .iter()
        .filter(|_| inputs.is_open_in(Phase::Accounts))
        .map(|group| group.name.clone());
    let root = &inputs.context.root;
    let of_users = due(inputs).into_iter().filter(|(name, account)| {
        account.create_groups != Some(false) && accounts::user(root, name).is_none()
    });
    let mut wanted: Vec<AccountName> = Vec::new();
    for group in listed.chain(
        of_users.flat_map(|(_, account)| account.groups.into_iter().flatten().chain(account.primary_group)),
    ) {
        if !wanted.contains(&group) && accounts::group_id(root, group.as_str()).is_none() {
            plan.mention(group.as_str());
            plan.task([Action::CreateGroup(group.clone())]);
            wanted.push(group);
        }
    }
    Ok(())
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
            && is_the_only_way_in(inputs)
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
        let new = needs_making(inputs, &name).then(|| new_user(root, &name, &account));
        set_up(inputs, plan, &name, &account, new);
    }
    Ok(())
}

/// Makes the account if it is `new`, and gives it its sudo rules and password.
fn set_up(inputs: &Inputs<'_>, plan: &mut Plan, name: &AccountName, account: &Account, new: Option<NewUser>) {
    let root = &inputs.context.root;
    // After a power cut the account can be there without its first password.
    let is_ours = new.is_some() || marks::was_tried(inputs, name);
    let keeps_password = new.is_none() && marks::has_the_owners_password(inputs, name);
    let mut actions = new.map(|user| marks::making(inputs, user)).unwrap_or_default();
    actions.extend(sudo_rules(root, name, account.sudo.as_deref().unwrap_or_default()));
    if keeps_password {
        plan.warn(
            "`users`",
            format!("{name} was set up by hand after `useradd` failed, and keeps its password"),
        );
        return plan.once(work(name), actions);
    }
    let given = account.password.as_ref().or(account.first_password.as_ref().filter(|_| is_ours));
    match password::set_or_lock(root, name, given, account.lock_password) {
        Ok(action) => plan.once(work(name), actions.into_iter().chain(action)),
        Err(error) => plan.tasks.extend([Ok(actions), Err(error)]),
    }
}

/// The platform's keys need an account, even if `useradd` refused what user-data asked for.
fn rescue(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if inputs.is_dry_run {
        return Ok(());
    }
    let root = &inputs.context.root;
    let default = default_user(inputs)
        .filter(|name| accounts::user(root, name).is_none() || lacks_its_home(inputs, name));
    for (name, account) in due(inputs) {
        if Some(&name) == default.as_ref() {
            plan.summary = format!("{name}, made plainly so that the owner can log in");
            // The home that user-data asked for may be what failed.
            let home = Some(accounts::usual_home(root, &name));
            let plain = Account { shell: account.shell.clone(), home, ..Account::default() };
            set_up(inputs, plan, &name, &account, Some(new_user(root, &name, &plain)));
        } else if let Some(note) = marks::note_failure(inputs, &name) {
            plan.task([note]);
        }
    }
    Ok(())
}

fn new_user(root: &Root, name: &AccountName, account: &Account) -> NewUser {
    let is_system = account.is_system == Some(true);
    let mut options: Vec<String> =
        account.options.iter().map(|(option, value)| format!("{option}={value}")).collect();
    options.extend(account.shell.as_ref().map(|shell| format!("--shell={shell}")));
    options.extend(is_system.then(|| "--system".to_owned()));
    let groups: Vec<&str> = account.groups.iter().flatten().map(AccountName::as_str).collect();
    options.extend((!groups.is_empty()).then(|| format!("--groups={}", groups.join(","))));
    NewUser {
        name: name.clone(),
        home: account.home.clone().unwrap_or_else(|| accounts::home(root, name)),
        creates_home: !is_system && account.no_create_home != Some(true),
        primary_group: account.primary_group.clone(),
        has_own_group: account.no_user_group != Some(true),
        options,
    }
}

fn sudo_rules(root: &Root, name: &AccountName, rules: &[String]) -> Vec<Action> {
    let mut actions = Vec::new();
    if rules.is_empty() || *name == AccountName::root() {
        return actions;
    }
    if !root.exists("/etc/sudoers.d") {
        actions.push(Action::Directory(Directory {
            place: "/etc/sudoers.d".into(),
            mode: 0o750,
            owner: None,
        }));
    }
    // sudo skips files with a dot in their name, and takes an upper-case word for an alias.
    let path = format!("/etc/sudoers.d/90-firstlight-{}", name.as_str().replace('.', "+"));
    let is_alias = !name.as_str().contains(|c: char| c.is_ascii_lowercase()) || name.as_str() == "Defaults";
    let who = if is_alias { format!("\"{name}\"") } else { name.to_string() };
    let lines: String = rules.iter().map(|rule| format!("{who} {rule}\n")).collect();
    actions.push(Action::Write(FileWrite::new(path, format!("# Written by Firstlight.\n{lines}"), 0o440)));
    actions
}

fn members(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    for group in &inputs.config().users.groups {
        for member in &group.members {
            let work = format!("member:{}:{member}", group.name);
            if !inputs.is_due(&work) {
                continue;
            }
            if accounts::user(&inputs.context.root, member).is_some() || inputs.is_dry_run {
                plan.mention(format!("{member} in {}", group.name));
                plan.once(work, [Action::JoinGroup { user: member.clone(), group: group.name.clone() }]);
            } else {
                plan.warn(
                    "`groups`",
                    format!("{member} was not added to {}: there is no such user", group.name),
                );
            }
        }
    }
    Ok(())
}
