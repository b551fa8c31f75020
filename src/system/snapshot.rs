//! Tells whether something on the system has been changed since it was last looked at.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::files::Root;
use super::sshd_config::SshdConfig;
use super::{accounts, password};
use crate::base::text::hex;
use crate::instance::AccountName;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Files(Vec<String>),
    Account(AccountName),
    Password(AccountName),
    /// By its lower-case keyword.
    SshdSetting(String),
    TimeZone,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Snapshot {
    pub target: Target,
    /// Every user can read this, so it holds nothing from which a secret could be guessed.
    pub seen: String,
}

impl Target {
    pub fn file(path: &str) -> Self {
        Self::Files(vec![path.to_owned()])
    }

    /// What only stands in the way, such as a folder in a file's place, counts as nothing: to remove it
    /// is to mend the cause. So does an account without a password.
    pub fn snapshot(&self, root: &Root) -> Snapshot {
        let stamp = |path: &String| {
            let found = root.metadata(accounts::guard_homes(root, path)).ok()??;
            (!found.is_dir).then(|| format!("{}:{}.{}", found.size, found.modified.0, found.modified.1))
        };
        let seen = match self {
            Self::Files(paths) => Some(paths.iter().filter_map(stamp).collect::<Vec<_>>().join(" ")),
            Self::Account(name) => {
                accounts::user(root, name).map(|user| format!("{}:{}", user.ids.uid, user.home))
            }
            Self::Password(name) => {
                let hash = password::present_hash(root, name).filter(|hash| hash.contains('$'));
                hash.map(|hash| hex(&Sha256::digest(hash)[..4]))
            }
            // To install the zones, which may be what mends the cause, is to choose UTC.
            Self::TimeZone => {
                let zone = root.link_target("/etc/localtime").filter(|zone| !zone.ends_with("UTC"));
                zone.map(|zone| zone.display().to_string())
            }
            Self::SshdSetting(keyword) => SshdConfig::of(root).values(keyword).next().map(|it| it.join(" ")),
        };
        Snapshot { target: self.clone(), seen: seen.unwrap_or_default() }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Files(paths) => f.write_str(&paths.join(", ")),
            Self::Account(name) => write!(f, "the account {name}"),
            Self::Password(name) => write!(f, "the password of {name}"),
            Self::SshdSetting(keyword) => write!(f, "sshd's `{keyword}`"),
            Self::TimeZone => f.write_str("the time zone"),
        }
    }
}

impl Snapshot {
    pub fn is_outdated(&self, root: &Root) -> bool {
        self.target.snapshot(root) != *self
    }
}
