//! What Firstlight remembers between boots.

pub mod cloud_init;
mod codec;
mod progress;
pub mod store;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use progress::{Progress, Record, WorkKey};
pub use store::{Store, Stored};

use crate::instance::{AccountName, Instance};
use crate::network::Network;
use crate::ssh::PublicKey;

/// It holds no secret. Every field has a default, so that a later release can add more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// `None` before the first boot and after `clean`.
    pub instance: Option<Current>,
    /// What Firstlight wrote and may therefore remove. This outlives the instance.
    pub owned: Owned,
    /// The commands that run once, whatever the instance, and have.
    pub once: Record,
    /// `clean` was run, so what cloud-init remembers of this machine counts no longer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignores_cloud_init: bool,
    /// The commands that run on every boot, and have in this one. The status keeps these.
    #[serde(skip)]
    pub this_boot: Record,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Current {
    pub platform: String,
    pub id: Option<String>,
    /// The release that met it first. Loading fills it in.
    pub adopted_by: Option<u32>,
    /// The default user that `--user` or user-data chose, which a later boot must not undo.
    pub user: Option<AccountName>,
    #[serde(flatten, with = "codec")]
    pub progress: Record,
    /// The platform's values as last applied. Each is applied again only when it changes.
    pub keys: BTreeMap<AccountName, Vec<PublicKey>>,
    /// The keys that user-data gave. They stay for as long as the instance.
    pub user_keys: BTreeMap<AccountName, Vec<PublicKey>>,
    pub network: Option<AppliedNetwork>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppliedNetwork {
    pub renderer: String,
    pub network: Network,
    /// No NIC was visible, so the names in the files are guesses.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_nics: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Owned {
    pub keys: BTreeMap<AccountName, Vec<PublicKey>>,
    pub network_files: BTreeSet<String>,
}

/// One edit to the state, as a plan holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Progress(WorkKey, Progress),
    /// Done in place of every other item of its kind.
    DoneInstead(WorkKey),
    DoneOnce(WorkKey),
    DoneThisBoot(WorkKey),
    DefaultUser(AccountName),
    UserKeys(AccountName, Vec<PublicKey>),
    Keys(AccountName, Vec<PublicKey>),
    Network(AppliedNetwork),
    OwnKeys(AccountName, Vec<PublicKey>),
    OwnNetworkFiles(BTreeSet<String>),
}

impl State {
    /// Makes `instance` the current one. Returns whether it is new.
    pub fn adopt(&mut self, instance: &Instance, release: u32) -> bool {
        let is_new =
            self.instance.as_ref().is_none_or(|current| instance.id.is_some() && instance.id != current.id);
        if is_new {
            self.instance =
                Some(Current { id: instance.id.clone(), adopted_by: Some(release), ..Current::default() });
        }
        self.instance.get_or_insert_default().platform.clone_from(&instance.platform);
        is_new
    }

    pub fn progress(&self, key: &WorkKey) -> &Progress {
        self.instance.as_ref().map_or(&Progress::NotStarted, |current| current.progress.get(key))
    }

    /// Whether these keys, or this network, are what was last applied.
    pub fn holds(&self, change: &Change) -> bool {
        let Some(current) = &self.instance else { return false };
        match (change, &current.network) {
            (Change::Keys(user, keys), _) => current.keys.get(user).unwrap_or(&Vec::new()) == keys,
            (Change::Network(new), Some(old)) => {
                let has_gained_nics = old.without_nics && !new.without_nics;
                old.renderer == new.renderer && old.network == new.network && !has_gained_nics
            }
            _ => false,
        }
    }

    pub fn record(&mut self, change: &Change) {
        let set_keys =
            |keys: &mut BTreeMap<AccountName, Vec<PublicKey>>, user: &AccountName, new: &[PublicKey]| {
                keys.insert(user.clone(), new.to_vec());
                keys.retain(|_, keys| !keys.is_empty());
            };
        match (change, &mut self.instance) {
            (Change::OwnKeys(user, keys), _) => set_keys(&mut self.owned.keys, user, keys),
            (Change::OwnNetworkFiles(files), _) => self.owned.network_files.clone_from(files),
            (Change::DoneOnce(key), _) => self.once.set(key, Progress::Done),
            (Change::DoneThisBoot(key), _) => self.this_boot.set(key, Progress::Done),
            (_, None) => {}
            (Change::DefaultUser(user), Some(current)) => current.user = Some(user.clone()),
            (Change::UserKeys(user, keys), Some(current)) => set_keys(&mut current.user_keys, user, keys),
            (Change::Progress(key, progress), Some(current)) => current.progress.set(key, progress.clone()),
            (Change::DoneInstead(key), Some(current)) => {
                current.progress.forget_all(&key.kind);
                current.progress.set(key, Progress::Done);
            }
            (Change::Keys(user, keys), Some(current)) => set_keys(&mut current.keys, user, keys),
            (Change::Network(applied), Some(current)) => current.network = Some(applied.clone()),
        }
    }
}
