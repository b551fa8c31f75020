//! What becomes of an account.
//!
//! One that our `useradd` left half made is made again. One that the owner has since made or mended
//! by hand is left alone.

use crate::state::Progress;

/// An account as it is on the system.
#[derive(Clone, Copy, Debug)]
pub struct Observed {
    pub has_home: bool,
    pub password: Shadow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shadow {
    /// `*`, as our `useradd` leaves it, or no entry.
    Unset,
    Usable,
    /// Locked, or as a plain `useradd` leaves it.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Create,
    /// Our `useradd` did not finish. Without its home, nobody can log in to the account as it is.
    Recreate {
        has_home: bool,
    },
    /// We began it, so it still gets its first password.
    Finish,
    /// It was there before. Only the settings for an existing account count.
    Update,
    /// The owner or a later step has given it a password, which stays.
    KeepPassword,
}

/// `useradd` is the progress of making the account, and `has_later_password` whether a later step gave it one.
pub fn decide(seen: Option<Observed>, useradd: &Progress, has_later_password: bool) -> Decision {
    let Some(Observed { has_home, password }) = seen else { return Decision::Create };
    match (useradd, password) {
        (Progress::NotStarted, Shadow::Usable) if has_later_password => Decision::KeepPassword,
        (Progress::NotStarted, _) => Decision::Update,
        (_, Shadow::Usable) => Decision::KeepPassword,
        (Progress::Started { .. } | Progress::Failed(_), Shadow::Unset) => Decision::Recreate { has_home },
        _ => Decision::Finish,
    }
}

impl Decision {
    pub fn needs_useradd(self) -> bool {
        matches!(self, Self::Create | Self::Recreate { .. })
    }

    pub fn is_unusable(self) -> bool {
        matches!(self, Self::Create | Self::Recreate { has_home: false })
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::*;
    use super::*;
    use crate::system::snapshot::{Snapshot, Target};

    #[test]
    fn what_becomes_of_an_account() {
        let failed = Progress::Failed(Snapshot { target: Target::file("/"), seen: String::new() });
        let again = Recreate { has_home: false };
        // The decisions for an account whose password is unset, usable, and anything else.
        for (useradd, has_later_password, expected) in [
            (Progress::NotStarted, false, [Update, Update, Update]),
            (Progress::NotStarted, true, [Update, KeepPassword, Update]),
            (Progress::Started { tries: 1 }, false, [again, KeepPassword, Finish]),
            (failed, false, [again, KeepPassword, Finish]),
            (Progress::Superseded(Vec::new()), false, [Finish, KeepPassword, Finish]),
            (Progress::Done, false, [Finish, KeepPassword, Finish]),
        ] {
            let decided = [Shadow::Unset, Shadow::Usable, Shadow::Other].map(|password| {
                decide(Some(Observed { has_home: false, password }), &useradd, has_later_password)
            });
            assert_eq!(decided, expected, "{useradd:?}");
            assert_eq!(decide(None, &useradd, has_later_password), Create);
        }
    }
}
