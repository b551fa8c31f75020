//! Passwords, and sshd's policy on them, once for each instance.

mod read;

use anyhow::{Context, Result};

pub use read::{Password, Passwords, clear_text, hash};

use super::ssh::sshd;
use super::{Inputs, Step, accounts};
use crate::base::Secret;
use crate::instance::{AccountName, RootPassword};
use crate::plan::{Action, FileWrite, Phase, Plan};
use crate::state::Change;
use crate::state::store::GENERATED_PASSWORDS;
use crate::system::files::Root;
use crate::system::password;

pub const STEP: Step = Step { name: "password", phase: Phase::Passwords, plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    from_platform(inputs, plan);
    from_user_data(inputs, plan);
    let (work, allowed) = match (inputs.config().ssh.password_auth, inputs.instance.ssh_password_auth) {
        (Some(allowed), _) if inputs.is_due("ssh_pwauth") => ("ssh_pwauth", allowed),
        (None, Some(allowed)) if !inputs.is_done("password-policy") && !inputs.is_done("ssh_pwauth") => {
            ("password-policy", allowed)
        }
        _ => return Ok(()),
    };
    plan.mention(format!("SSH passwords {}", if allowed { "on" } else { "off" }));
    plan.once(
        work,
        sshd::set(&inputs.context.root, "PasswordAuthentication", &[if allowed { "yes" } else { "no" }])?,
    );
    Ok(())
}

/// Whether this finished work gave some account a password.
pub fn gives_a_login(work: &str) -> bool {
    work == STEP.name || work.starts_with("chpasswd:")
}

/// Whether this step has given the account a password.
pub(super) fn was_set(inputs: &Inputs<'_>, user: &AccountName) -> bool {
    let work = change(user);
    inputs.is_done(&work)
        || inputs.is_done(&set_part(&work))
        || (inputs.is_done(STEP.name) && accounts::default_user(inputs).as_ref() == Some(user))
}

fn change(user: &AccountName) -> String {
    format!("chpasswd:{user}")
}

fn set_part(work: &str) -> String {
    format!("{work}:set")
}

fn from_platform(inputs: &Inputs<'_>, plan: &mut Plan) {
    if let Some(password) = inputs.instance.password.as_ref().filter(|_| !inputs.is_done(STEP.name)) {
        match accounts::default_user(inputs) {
            Some(user) => {
                plan.mention(format!("set for {user}"));
                plan.once(STEP.name, [Action::SetPassword(user, password.clone())]);
            }
            None => {
                _ = plan
                    .warn("`users`", "it lists no `default`, so the platform's password was given to nobody")
            }
        }
    }
    if let Some(RootPassword { clear, expire, marker }) = &inputs.instance.root_password {
        let (root, work) = (AccountName::root(), format!("root-password:{marker}"));
        if !inputs.is_done(&work) {
            plan.mention(format!("{} for root", if clear.is_some() { "set" } else { "expired" }));
            let set = clear.clone().map(|clear| Action::SetPassword(root.clone(), clear));
            set_and_expire(inputs, plan, work, set.into_iter().collect(), expire.then_some(root));
        }
    }
}

fn from_user_data(inputs: &Inputs<'_>, plan: &mut Plan) {
    let passwords = &inputs.config().passwords;
    for (user, password) in &passwords.changes {
        let Some(user) = user.clone().or_else(|| accounts::default_user(inputs)) else {
            plan.warn("`password`", "it was given to nobody, since `users` lists no `default`");
            continue;
        };
        let work = change(&user);
        if !inputs.is_due(&work) {
            continue;
        }
        plan.mention(format!("set for {user}"));
        let set = match password {
            Password::Clear(clear) => Ok(vec![Action::SetPassword(user.clone(), clear.clone())]),
            Password::Hash(hash) => Ok(vec![Action::SetPasswordHash(user.clone(), hash.clone())]),
            // cloud-init prints it on the console, which is a log.
            Password::Random => password::random().map(|clear| {
                let path = format!("{GENERATED_PASSWORDS}/{user}");
                plan.mention(format!("a random one, in {path}"));
                let copy = FileWrite { public: false, ..FileWrite::new(path, format!("{clear}\n"), 0o600) };
                vec![Action::Write(copy), Action::SetPassword(user.clone(), Secret::new(clear))]
            }),
        };
        match set {
            Ok(set) => set_and_expire(inputs, plan, work, set, passwords.expire.then_some(user)),
            Err(error) => plan.tasks.push(Err(error)),
        }
    }
}

/// The two are recorded apart, or a failing `chage` would put the password back on every boot.
fn set_and_expire(
    inputs: &Inputs<'_>,
    plan: &mut Plan,
    work: String,
    set: Vec<Action>,
    expire: Option<AccountName>,
) {
    let Some(user) = expire else { return plan.once(work, set) };
    let mark = set_part(&work);
    let set = if inputs.is_done(&mark) { Vec::new() } else { set };
    plan.once(
        work,
        set.into_iter().chain([Action::Record(Change::Done(mark)), Action::ExpirePassword(user)]),
    );
}

/// Gives an account a password, or keeps its present one, and locks or unlocks that.
pub(super) fn set_or_lock(
    root: &Root,
    user: &AccountName,
    given: Option<&Password>,
    lock: Option<bool>,
) -> Result<Option<Action>> {
    let present = password::present_hash(root, user);
    let hash = match given {
        Some(Password::Clear(clear)) => {
            password::hash(clear.expose()).with_context(|| format!("the password of {user}"))?
        }
        Some(Password::Hash(hash)) => String::from_utf8_lossy(hash.expose()).into_owned(),
        _ => match (&present, lock) {
            (Some(present), Some(_)) => present.clone(),
            _ => return Ok(None),
        },
    };
    let unlocked = hash.trim_start_matches('!');
    // Unlocking must never leave an empty password, and `*` is closed already.
    let hash = match lock.unwrap_or(true) {
        true if !hash.starts_with(['!', '*']) => format!("!{hash}"),
        false if unlocked.starts_with('$') => unlocked.to_owned(),
        _ => hash,
    };
    Ok((Some(&hash) != present.as_ref() && !hash.is_empty())
        .then(|| Action::SetPasswordHash(user.clone(), Secret::new(hash))))
}
