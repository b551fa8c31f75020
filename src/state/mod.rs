//! What Firstlight remembers between boots.

pub mod cloud_init;
pub mod store;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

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
    pub once: BTreeSet<String>,
    /// `clean` was run, so what cloud-init remembers of this machine counts no longer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignores_cloud_init: bool,
    /// The commands that run on every boot, and have in this one. The status keeps these.
    #[serde(skip)]
    pub this_boot: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Current {
    pub platform: String,
    pub id: Option<String>,
    /// The default user that `--user` or user-data chose, which a later boot must not undo.
    pub user: Option<AccountName>,
    /// The once-per-instance work that is finished.
    pub done: BTreeSet<String>,
    /// The platform's values as last applied. Each is applied again only when it changes.
    pub hostname: Option<String>,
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
    Done(String),
    Undone(String),
    DoneOnce(String),
    DoneThisBoot(String),
    DefaultUser(AccountName),
    UserKeys(AccountName, Vec<PublicKey>),
    Hostname(String),
    Keys(AccountName, Vec<PublicKey>),
    Network(AppliedNetwork),
    OwnKeys(AccountName, Vec<PublicKey>),
    OwnNetworkFiles(BTreeSet<String>),
}

impl State {
    /// Makes `instance` the current one. Returns whether it is new.
    pub fn adopt(&mut self, instance: &Instance) -> bool {
        let is_new =
            self.instance.as_ref().is_none_or(|current| instance.id.is_some() && instance.id != current.id);
        if is_new {
            self.instance = Some(Current { id: instance.id.clone(), ..Current::default() });
        }
        self.instance.get_or_insert_default().platform.clone_from(&instance.platform);
        is_new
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
            (Change::DoneOnce(work), _) => _ = self.once.insert(work.clone()),
            (Change::DoneThisBoot(work), _) => _ = self.this_boot.insert(work.clone()),
            (_, None) => {}
            (Change::DefaultUser(user), Some(current)) => current.user = Some(user.clone()),
            (Change::UserKeys(user, keys), Some(current)) => set_keys(&mut current.user_keys, user, keys),
            (Change::Done(work), Some(current)) => _ = current.done.insert(work.clone()),
            (Change::Undone(work), Some(current)) => _ = current.done.remove(work),
            (Change::Hostname(name), Some(current)) => current.hostname = Some(name.clone()),
            (Change::Keys(user, keys), Some(current)) => set_keys(&mut current.keys, user, keys),
            (Change::Network(applied), Some(current)) => current.network = Some(applied.clone()),
        }
    }
}
