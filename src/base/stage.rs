//! The three stages of a boot.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Before the network starts: everything that a local source allows
    Early,
    /// Before sshd starts: network sources, then the check-in
    Online,
    /// Last: packages and the user's scripts
    Final,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Early => "early",
            Self::Online => "online",
            Self::Final => "final",
        }
    }
}
