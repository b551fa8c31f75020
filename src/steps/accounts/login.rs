//! Who the default user is, and which accounts the owner's login depends on.

use super::{Account, SET_UP, USERADD, decision};
use crate::instance::AccountName;
use crate::plan::{Frequency, Phase, Work};
use crate::state::Progress;
use crate::steps::Inputs;
use crate::system::accounts;

/// Recorded so that user-data which changes later does not bring the account that `users: []` refused.
pub const NOBODY: Work = Work::new("no-default-user", Frequency::UserData);

/// Who could log in with what the platform and the user-data give.
pub struct Logins {
    /// The default user, if an option or user-data names one.
    named: Option<AccountName>,
    /// The platform's admin, else the image's or the distribution's user.
    usual: Option<AccountName>,
    /// User-data asks for a default user, or the usual one has been set up already.
    is_default_wanted: bool,
    /// There are keys or a password for whoever the default user is.
    has_shared_credentials: bool,
    default_has_own_credentials: bool,
    /// Root, or an account that user-data names and `useradd` has not refused, lets somebody in.
    has_other_login: bool,
}

impl Logins {
    /// Who gets the platform's keys. There is nobody if user-data lists other users, and no `default`.
    pub fn default_user(&self) -> Option<&AccountName> {
        let is_needed = self.is_default_wanted || self.depend_on_the_default();
        self.named.as_ref().or(self.usual.as_ref().filter(|_| is_needed))
    }

    pub fn depend_on_the_default(&self) -> bool {
        self.has_shared_credentials && !self.has_other_login
    }

    /// Whether this is the default account, or has credentials while no usable account has any.
    pub fn depend_on(&self, name: &AccountName, has_credentials: bool) -> bool {
        let default_lets_in = self.default_user().is_some()
            && (self.has_shared_credentials || self.default_has_own_credentials);
        self.default_user() == Some(name) || (has_credentials && !default_lets_in && !self.has_other_login)
    }

    pub fn of(inputs: &Inputs<'_>) -> Self {
        let Inputs { context, current, instance, engine, .. } = inputs;
        let (users, ssh) = (&inputs.config().users, &inputs.config().ssh);
        // What was settled for this instance stays, whatever has become of its user-data.
        let is_recovering = engine.state.owned.unplaced_keys.is_some();
        let takes_user_data = engine.takes_user_data(Phase::Accounts) || is_recovering;
        let from_user_data = users.default_name.clone().filter(|_| takes_user_data);
        let wants_nobody = if takes_user_data { users.wants_nobody } else { engine.is_done(&NOBODY) };
        let is_allowed = |name: &AccountName| !wants_nobody || engine.is_done(&SET_UP.of(name));
        // The admin whom `users` lists by name is wanted, and still gets the platform's key.
        let is_listed = |admin: &AccountName| users.accounts.iter().any(|(name, _)| name == admin);
        let admin = instance.admin_user.clone();
        let from_platform = admin.clone().filter(|admin| from_user_data.is_some() || is_listed(admin));
        let named = [&context.choices.user, &current.user, &from_platform, &from_user_data];
        let usual = admin.or(context.config.user.clone()).or(users.usual_name.clone());
        let usual = usual.or_else(|| inputs.distribution.usual_user().parse().ok()).filter(is_allowed);
        let was_set_up = usual.as_ref().is_some_and(|usual| engine.is_done(&SET_UP.of(usual)));
        let has_keys =
            (ssh.allow_platform_keys && !instance.ssh_keys.is_empty()) || !ssh.authorized_keys.is_empty();

        let listed = users.accounts.iter().filter(|(name, account)| has_credentials(inputs, name, account));
        let with_password = inputs.config().passwords.changes.iter().filter_map(|(user, _)| user.as_ref());
        let unlisted = with_password.chain(current.user_keys.keys());
        let existing = unlisted.filter(|name| accounts::user(&context.root, name).is_some());
        let is_refused = |name: &AccountName| {
            *engine.progress(&USERADD.of(name)) != Progress::NotStarted
                && decision(inputs, name, false).is_unusable()
        };
        Self {
            named: named.into_iter().flatten().next().cloned(),
            usual,
            is_default_wanted: was_set_up || (takes_user_data && users.wants_default),
            has_shared_credentials: has_keys || instance.password.is_some() || gets_password(inputs, None),
            default_has_own_credentials: users.default.has_credentials(),
            has_other_login: (has_keys && !ssh.disable_root)
                || listed.map(|(name, _)| name).chain(existing).any(|name| !is_refused(name)),
        }
    }
}

pub fn default_user(inputs: &Inputs<'_>) -> Option<AccountName> {
    Logins::of(inputs).default_user().cloned()
}

pub fn has_credentials(inputs: &Inputs<'_>, name: &AccountName, account: &Account) -> bool {
    account.has_credentials() || gets_password(inputs, Some(name))
}

fn gets_password(inputs: &Inputs<'_>, name: Option<&AccountName>) -> bool {
    inputs.config().passwords.changes.iter().any(|(user, _)| user.as_ref() == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn who_is_the_default_and_whose_account_must_be_made() {
        let name = |name: &str| name.parse::<AccountName>().ok();
        // The facts, the default user, and whether the login depends on `ada`, who has a key.
        for (facts, default, depends_on_ada) in [
            ("", None, true),
            ("named other", Some("ops"), false),
            ("wanted", Some("debian"), true),
            ("wanted own", Some("debian"), false),
            ("own", None, true),
            ("shared", Some("debian"), false),
            ("shared other", None, false),
        ] {
            let logins = Logins {
                named: name("ops").filter(|_| facts.contains("named")),
                usual: name("debian"),
                is_default_wanted: facts.contains("wanted"),
                has_shared_credentials: facts.contains("shared"),
                default_has_own_credentials: facts.contains("own"),
                has_other_login: facts.contains("other"),
            };
            assert_eq!(logins.default_user().map(AccountName::as_str), default, "{facts}");
            assert_eq!(logins.depend_on(&name("ada").unwrap(), true), depends_on_ada, "{facts}");
            assert!(!logins.depend_on(&name("bob").unwrap(), false));
        }
    }
}
