//! Who the default user is, and which accounts the owner's login depends on.

use super::marks::{self, work};
use crate::instance::AccountName;
use crate::plan::Phase;
use crate::steps::Inputs;
use crate::steps::accounts::Account;
use crate::system::accounts;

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
    let is_wanted = was_made || (is_open && users.wants_default) || is_only_the_default(inputs);
    is_wanted.then_some(usual)
}

/// Whether there are credentials for a default user, and no other account that anyone could use.
pub fn is_only_the_default(inputs: &Inputs<'_>) -> bool {
    has_default_credentials(inputs) && !has_named_login(inputs)
}

/// Whether this is the default account, or has credentials while no usable account has any.
pub fn depends_on(inputs: &Inputs<'_>, name: &AccountName, account: &Account) -> bool {
    let default = default_user(inputs);
    let default_lets_in = default.is_some()
        && (has_default_credentials(inputs) || has_credentials(&inputs.config().users.default));
    let gets_password = inputs.config().passwords.changes.iter().any(|(user, _)| user.as_ref() == Some(name));
    default.as_ref() == Some(name)
        || ((has_credentials(account) || gets_password) && !default_lets_in && !has_named_login(inputs))
}

fn has_credentials(account: &Account) -> bool {
    !account.keys.is_empty() || account.has_usable_password()
}

fn has_shared_keys(inputs: &Inputs<'_>) -> bool {
    let ssh = &inputs.config().ssh;
    (ssh.allow_platform_keys && !inputs.instance.ssh_keys.is_empty()) || !ssh.authorized_keys.is_empty()
}

fn has_default_credentials(inputs: &Inputs<'_>) -> bool {
    has_shared_keys(inputs)
        || inputs.instance.password.is_some()
        || inputs.config().passwords.changes.iter().any(|(user, _)| user.is_none())
}

/// Whether root, or an account that user-data names and `useradd` has not refused, lets somebody in.
fn has_named_login(inputs: &Inputs<'_>) -> bool {
    let config = inputs.config();
    let is_sound = |name: &AccountName| {
        inputs.is_dry_run || !marks::was_tried(inputs, name) || !marks::is_unusable(inputs, name)
    };
    let exists = |name: &AccountName| accounts::user(&inputs.context.root, name).is_some();
    let is_listed = |name: &AccountName| config.users.accounts.iter().any(|(listed, _)| listed == name);
    let mut with_password = config.passwords.changes.iter().filter_map(|(user, _)| user.as_ref());
    (has_shared_keys(inputs) && !config.ssh.disable_root)
        || config.users.accounts.iter().any(|(name, account)| has_credentials(account) && is_sound(name))
        || with_password.any(|name| (is_listed(name) || exists(name)) && is_sound(name))
        || inputs.current.user_keys.keys().any(|name| exists(name) && is_sound(name))
}
