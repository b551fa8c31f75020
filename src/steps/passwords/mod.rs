//! Passwords, and sshd's policy on them, once for each instance.

mod read;

use anyhow::{Context, Result};

pub use read::{Password, Passwords, clear_text, hash};

use super::ssh::sshd;
use super::{Inputs, Step, accounts};
use crate::base::Secret;
use crate::instance::{AccountName, RootPassword};
use crate::plan::{Action, Engine, Frequency, Phase, Plan, Work};
use crate::state::store::GENERATED_PASSWORDS;
use crate::system::{Root, Target, password};

pub const STEP: Step = Step::new("password", Phase::Passwords, 1, plan)
    .modules(&["set_passwords"])
    .keys(&["chpasswd", "ssh_pwauth"]);

const FROM_PLATFORM: Work = Work::new("password", Frequency::Instance);
const EXPIRE: Work = Work::new("expire-password", Frequency::OnRequest);
const PLATFORM_POLICY: Work = Work::new("password-policy", Frequency::Instance);
/// cloud-init has done these on a machine that is taken over, whose owner may have changed them since.
pub const OF_PLATFORM: [Work; 2] = [FROM_PLATFORM, PLATFORM_POLICY];
const POLICY: Work = Work::new("ssh_pwauth", Frequency::UserData);
// Setting is recorded apart from the whole change, or a failing `chage` would put the password back on every boot.
const CHANGE: Work = Work::new("chpasswd", Frequency::UserData);
const SET: Work = Work::new("set-password", Frequency::UserData);
const CHANGE_ROOT: Work = Work::new("root-password", Frequency::Instance);
const SET_ROOT: Work = Work::new("set-root-password", Frequency::Instance);

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    from_platform(inputs, plan);
    from_user_data(inputs, plan);
    let (work, allowed) = match (inputs.config().ssh.password_auth, inputs.instance.ssh_password_auth) {
        (Some(allowed), _) => (POLICY, allowed),
        (None, Some(allowed)) if !inputs.engine.is_done(&POLICY) => (PLATFORM_POLICY, allowed),
        _ => return Ok(()),
    };
    if inputs.engine.is_due(&work) {
        plan.mention(format!("SSH passwords {}", if allowed { "on" } else { "off" }));
    }
    sshd::set(
        &inputs.context.root,
        plan,
        work,
        "PasswordAuthentication",
        &[if allowed { "yes" } else { "no" }],
    );
    Ok(())
}

/// Whether this step has given some account a password.
pub fn was_set_for_anyone(engine: Engine<'_>) -> bool {
    [FROM_PLATFORM, CHANGE, SET].iter().any(|work| engine.has_done_any(work))
}

/// Whether this step has given the account a password.
pub(super) fn was_set(engine: Engine<'_>, user: &AccountName, is_default: bool) -> bool {
    engine.is_done(&CHANGE.of(user))
        || engine.is_done(&SET.of(user))
        || (is_default && engine.is_done(&FROM_PLATFORM))
}

fn from_platform(inputs: &Inputs<'_>, plan: &mut Plan) {
    let mut expire = EXPIRE.after(&FROM_PLATFORM);
    let work = Work { is_lost: inputs.instance.password_is_new, ..FROM_PLATFORM };
    if let Some(password) = inputs.instance.password.clone().filter(|_| inputs.engine.is_due(&work)) {
        if let Some(user) = accounts::default_user(inputs) {
            plan.mention(format!("set for {user}"));
            let mut actions = vec![Action::SetPassword(user.clone(), password)];
            // Only with the setting: a password that an earlier release set may be in use.
            if inputs.instance.password_expires && inputs.config().passwords.expire {
                actions.push(expire.request());
                expire.frequency = Frequency::Instance;
            }
            plan.once(work.replacing(Target::Password(user)), actions);
        } else {
            plan.warn("`users`", "it lists no `default`, so the platform's password was given to nobody");
        }
    }
    plan.when_due(expire, |_| Ok(Vec::from_iter(accounts::default_user(inputs).map(Action::ExpirePassword))));
    if let Some(RootPassword { clear, expire, marker }) = &inputs.instance.root_password {
        let summary = format!("{} for root", if clear.is_some() { "set" } else { "expired" });
        let set = clear.clone().map(|clear| Action::SetPassword(AccountName::root(), clear));
        let works = [CHANGE_ROOT.of(marker), SET_ROOT.of(marker)];
        change(plan, works, AccountName::root(), *expire, summary, |_| Ok(set.into_iter().collect()));
    }
}

fn from_user_data(inputs: &Inputs<'_>, plan: &mut Plan) {
    let passwords = &inputs.config().passwords;
    for (user, password) in &passwords.changes {
        let Some(user) = user.clone().or_else(|| accounts::default_user(inputs)) else {
            plan.warn("`password`", "it was given to nobody, since `users` lists no `default`");
            continue;
        };
        let set = |plan: &mut Plan| match password {
            Password::Clear(clear) => Ok(vec![Action::SetPassword(user.clone(), clear.clone())]),
            Password::Hash(hash) => Ok(vec![Action::SetPasswordHash(user.clone(), hash.clone())]),
            // cloud-init prints it on the console, which is a log.
            Password::Random => {
                let (clear, path) = (password::random()?, format!("{GENERATED_PASSWORDS}/{user}"));
                plan.mention(format!("a random one, in {path}"));
                let copy = Action::write_unshown(&path, format!("{clear}\n"), 0o600);
                Ok(vec![copy, Action::SetPassword(user.clone(), Secret::new(clear))])
            }
        };
        change(
            plan,
            [CHANGE.of(&user), SET.of(&user)],
            user.clone(),
            passwords.expire,
            format!("set for {user}"),
            set,
        );
    }
}

fn change(
    plan: &mut Plan,
    [whole, set]: [Work; 2],
    user: AccountName,
    expire: bool,
    summary: String,
    actions: impl FnOnce(&mut Plan) -> Result<Vec<Action>>,
) {
    if plan.engine.is_due(&whole) {
        plan.mention(summary);
        let whole = whole.after(&set);
        plan.when_due(set.replacing(Target::Password(user.clone())), actions);
        plan.once(whole, expire.then_some(Action::ExpirePassword(user)));
    }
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
