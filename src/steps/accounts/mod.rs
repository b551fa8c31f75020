//! The default account and the user-data's accounts, once for each instance.
//!
//! Sudo rules and groups have steps of their own, so that a failure there costs no login, and a later
//! try repeats nothing else.

mod account;
mod decision;
mod groups;
mod login;
mod sudo;
mod users;

use anyhow::Result;

pub use account::Account;
use account::{GroupRef, is_date};
pub use login::default_user;
pub use users::Users;

use super::passwords;
use crate::base::Severity;
use crate::instance::AccountName;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::state::{Change, Progress};
use crate::steps::{Inputs, Step};
use crate::system::password::present_hash;
use crate::system::useradd::NewUser;
use crate::system::{Root, Target, accounts};
use decision::{Decision, Observed, Shadow, decide};
use login::Logins;

pub const STEP: Step =
    Step::new("account", Phase::Accounts, 1, plan).modules(&["users_groups"]).keys(&["users", "user"]);
pub const FALLBACK_STEP: Step = Step::new("default-account", Phase::Accounts, 1, fall_back)
    .modules(&["users_groups"])
    .keys(&["users", "user"]);

const USERADD: Work = Work::new("useradd", Frequency::Instance);
/// The account is there and has its password. Its sudo rules and late groups are requested apart.
const SET_UP: Work = Work::new("account", Frequency::UserData);

/// One account, with its settings.
struct Entry {
    name: AccountName,
    account: Account,
    is_default: bool,
}

impl Entry {
    /// The default account is set up whatever has become of the user-data.
    fn work(&self) -> Work {
        let frequency = if self.is_default { Frequency::Instance } else { SET_UP.frequency };
        Work { frequency, phase: Some(Phase::Accounts), ..SET_UP.of(&self.name) }
    }
}

/// The default one is last, as in cloud-init, so that it takes no `uid` that another asks for.
fn entries(inputs: &Inputs<'_>) -> Vec<Entry> {
    let default = default_user(inputs);
    let mut all = Vec::new();
    for (name, account) in
        inputs.config().users.accounts.iter().filter(|(name, _)| Some(name) != default.as_ref())
    {
        let account = Account { lock_password: account.lock_password.or(Some(true)), ..account.clone() };
        all.push(Entry { name: name.clone(), account, is_default: false });
    }
    all.extend(default.map(|name| Entry {
        account: default_settings(inputs, &name),
        name,
        is_default: true,
    }));
    all
}

fn default_settings(inputs: &Inputs<'_>, name: &AccountName) -> Account {
    let (root, users) = (&inputs.context.root, &inputs.config().users);
    let groups = accounts::existing_groups(root, inputs.distribution.usual_groups());
    let usual = Account {
        shell: Some(if root.exists("/bin/bash") { "/bin/bash" } else { "/bin/sh" }.to_owned()),
        groups: Some(groups.iter().filter_map(|group| group.parse().ok()).map(GroupRef::Name).collect()),
        sudo: Some(inputs.context.config.sudo.iter().cloned().collect()),
        ..Account::default()
    };
    let listed = users.accounts.iter().find(|(other, _)| other == name).map(|(_, account)| account.clone());
    let (mut listed, default) = (listed.unwrap_or_default(), users.default.clone().over(usual));
    // Beside `default`, an entry of the same name adds to its groups.
    if let Some(groups) = listed.groups.as_mut().filter(|_| users.wants_default) {
        let more: Vec<_> =
            default.groups.iter().flatten().filter(|it| !groups.contains(it)).cloned().collect();
        groups.extend(more);
    }
    let mut account = listed.over(default);
    // The platform's password was set on an earlier boot, and cannot be read again.
    if inputs.instance.ssh_password_auth == Some(true) && account.password.is_none() {
        account.lock_password.take_if(|lock| *lock);
    }
    account
}

/// The accounts that have yet to be set up, and what is to become of each.
fn due(inputs: &Inputs<'_>) -> impl Iterator<Item = (Entry, Decision)> {
    entries(inputs).into_iter().filter(|entry| inputs.engine.is_due(&entry.work())).map(|entry| {
        let decision = decision(inputs, &entry.name, entry.is_default);
        (entry, decision)
    })
}

fn decision(inputs: &Inputs<'_>, name: &AccountName, is_default: bool) -> Decision {
    let (root, engine) = (&inputs.context.root, inputs.engine);
    let was_changed = !engine.changed_by_owner(&SET_UP.of(name)).is_empty();
    let password = match present_hash(root, name).as_deref() {
        None | Some("*") => Shadow::Unset,
        // The owner may have locked the password that they set.
        Some(hash) if hash.starts_with('$') || was_changed => Shadow::Usable,
        Some(_) => Shadow::Other,
    };
    let seen = accounts::user(root, name).map(|user| Observed { has_home: root.exists(user.home), password });
    decide(seen, engine.progress(&USERADD.of(name)), passwords::was_set(engine, name, is_default))
}

/// Whether our `useradd` wrote the account, but failed before it made the home.
pub fn lacks_its_home(inputs: &Inputs<'_>, name: &AccountName) -> bool {
    decision(inputs, name, false) == Decision::Recreate { has_home: false }
}

/// The homes of the accounts that are yet to be made. A file put there now would leave one to root.
pub fn future_homes(inputs: &Inputs<'_>) -> Vec<String> {
    let missing = due(inputs).filter(|(_, decision)| decision.needs_useradd());
    let home = |entry: Entry| {
        entry.account.home.unwrap_or_else(|| accounts::home(&inputs.context.root, &entry.name))
    };
    missing.map(|(entry, _)| home(entry)).collect()
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (root, users, logins) = (&inputs.context.root, &inputs.config().users, Logins::of(inputs));
    if users.wants_nobody {
        plan.once(login::NOBODY, []);
    }
    if let Some(name) = logins.default_user() {
        plan.summary = name.to_string();
        if users.default_name.as_ref() == Some(name) && inputs.current.user.is_none() {
            plan.task([Action::Record(Change::DefaultUser(name.clone()))]);
        } else if !users.wants_default
            && logins.depend_on_the_default()
            && !inputs.engine.is_done(&SET_UP.of(name))
        {
            plan.warn(
                "`users`",
                format!("it lists no `default`, but {name} was made: nobody else could log in"),
            )
            .severity = Severity::Note;
        }
    }
    for (entry, decision) in due(inputs) {
        let Entry { name, account, is_default } = &entry;
        if !is_default {
            plan.mention(name.as_str());
        }
        if decision.needs_useradd() {
            check_shell(inputs, plan, name, account);
            if account.groups.iter().flatten().chain(&account.primary_group).any(|it| it.name(root).is_none())
            {
                plan.warn(
                    "`users`",
                    format!("{name} was made without one of its groups: none has that number"),
                );
            }
            // `useradd` would refuse the whole account for one group that is missing.
            let mut groups = account.groups(root);
            groups.retain(|group| accounts::group_id(root, group.as_str()).is_some());
            create(root, plan, account, new_user(root, name, account, groups), decision);
        } else if matches!(inputs.engine.progress(&USERADD.of(name)), Progress::Started { .. }) {
            // It has its password, so `useradd` had ended, and only the records of that were lost.
            let joins = account.groups(root).into_iter().map(|group| groups::JOIN_LATE.of(group).of(name));
            plan.once(USERADD.of(name), joins.map(|work| work.request()));
        }
        set_up(root, plan, &entry, decision);
    }
    Ok(())
}

/// sshd refuses an account whose shell is not there.
fn check_shell(inputs: &Inputs<'_>, plan: &mut Plan, name: &AccountName, account: &Account) {
    let root = &inputs.context.root;
    let Some(shell) = account.shell.as_deref().filter(|shell| !root.exists(*shell)) else { return };
    // A root with no shell at all is still being built.
    let may_come = inputs.config().packages.installs_any() || !root.exists("/bin/sh");
    if !may_come && !accounts::refuses_logins(shell) {
        plan.warn("`users`", format!("{name} cannot log in until its `shell` is installed"))
            .hint("add it to `packages`, or name a shell that the image has");
    }
}

/// Makes the account, and leaves its sudo rules and the groups that it goes without to later steps.
fn create(root: &Root, plan: &mut Plan, account: &Account, user: NewUser, decision: Decision) {
    let is_lost = decision == Decision::Create;
    let work = Work { is_lost, ..USERADD.of(&user.name).replacing(Target::Account(user.name.clone())) };
    let left_out = account.groups(root).into_iter().filter(|group| !user.groups.contains(group));
    let mut requests: Vec<_> =
        left_out.map(|group| groups::JOIN_LATE.of(group).of(&user.name).request()).collect();
    requests.extend(sudo::work(&user.name, account).as_ref().map(Work::request));
    let actions = [work.start(), Action::CreateUser(user)];
    plan.once(work, actions.into_iter().chain(requests));
}

/// Gives the account its password, and leaves its sudo rules to a later step.
fn set_up(root: &Root, plan: &mut Plan, entry: &Entry, decision: Decision) {
    let Entry { name, account, .. } = entry;
    if !decision.needs_useradd() {
        plan.task(sudo::work(name, account).as_ref().map(Work::request));
    }
    if decision == Decision::KeepPassword {
        if matches!(plan.engine.progress(&USERADD.of(name)), Progress::Failed(_) | Progress::Superseded(_)) {
            plan.warn(
                "`users`",
                format!("{name} was set up by hand after `useradd` failed, and keeps its password"),
            );
        }
        return plan.once(entry.work(), []);
    }
    let mut work = entry.work().replacing(Target::Password(name.clone()));
    if decision.needs_useradd() {
        work = work.after(&USERADD.of(name));
    }
    let first_password = account.first_password.as_ref().filter(|_| decision != Decision::Update);
    let given = account.password.as_ref().or(first_password);
    plan.when_due(work, |_| {
        Ok(Vec::from_iter(passwords::set_or_lock(root, name, given, account.lock_password)?))
    });
}

/// The owner needs an account, even if `useradd` refused what user-data asked for.
fn fall_back(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    for (entry, decision) in due(inputs).filter(|(_, decision)| decision.is_unusable()) {
        let Entry { name, account, .. } = &entry;
        if Logins::of(inputs).depend_on(name, login::has_credentials(inputs, name, account)) {
            plan.mention(format!("{name}, made plainly so that the owner can log in"));
            create(root, plan, account, plain_user(root, name, account), decision);
            set_up(root, plan, &entry, decision);
        }
    }
    Ok(())
}

/// Without all that `useradd` may have refused, the home included. A login that was to end still does.
fn plain_user(root: &Root, name: &AccountName, account: &Account) -> NewUser {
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
        primary_group: account.primary_group(root),
        has_own_group: account.no_user_group != Some(true),
        groups,
        options,
    }
}
