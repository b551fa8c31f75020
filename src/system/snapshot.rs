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
        let stamp = |path: &str| {
            let found = root.metadata(accounts::guard_homes(root, path)).ok()??;
            (!found.is_dir).then(|| format!("{}:{}.{}", found.size, found.modified.0, found.modified.1))
        };
        let seen = match self {
            Self::Files(paths) => {
                Some(paths.iter().map(|path| stamp(path).unwrap_or_default()).collect::<Vec<_>>().join(" "))
            }
            Self::Account(name) => {
                accounts::user(root, name).map(|user| format!("{}:{}", user.ids.uid, user.home))
            }
            Self::Password(name) => {
                let hash = password::present_hash(root, name).filter(|hash| hash.contains('$'));
                hash.map(|hash| hex(&Sha256::digest(hash)[..4]))
            }
            // To install the zones, which may be what mends the cause, is to choose UTC.
            Self::TimeZone => match root.link_target("/etc/localtime") {
                Some(zone) => (!zone.ends_with("UTC")).then(|| zone.display().to_string()),
                None => stamp("/etc/localtime"),
            },
            Self::SshdSetting(keyword) => SshdConfig::of(root).values(keyword).next().map(|it| it.join(" ")),
        };
        Snapshot { target: self.clone(), seen: seen.unwrap_or_default() }
    }

    /// Its files, or else its name for messages.
    pub fn parts(&self) -> Vec<String> {
        match self {
            Self::Files(paths) => paths.clone(),
            Self::Account(name) => vec![format!("the account {name}")],
            Self::Password(name) => vec![format!("the password of {name}")],
            Self::SshdSetting(keyword) => vec![format!("sshd's `{keyword}`")],
            Self::TimeZone => vec!["the time zone".to_owned()],
        }
    }
}

impl Snapshot {
    /// The [parts](Target::parts) that differ now.
    pub fn changes(&self, root: &Root) -> Vec<String> {
        let (parts, now) = (self.target.parts(), self.target.snapshot(root).seen);
        let values = self.seen.splitn(parts.len(), ' ').zip(now.splitn(parts.len(), ' '));
        parts.into_iter().zip(values).filter(|(_, (old, new))| old != new).map(|(part, _)| part).collect()
    }
}
