//! What Firstlight remembers between boots.

pub mod cloud_init;
mod codec;
mod progress;
pub mod store;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use progress::{Progress, Record, WorkKey};
pub use store::{Store, Stored};

use crate::base::Stage;
use crate::instance::{AccountName, Instance};
use crate::network::{Mac, Network};
use crate::ssh::PublicKey;
use crate::system::command::Ended;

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
    /// The accounts that got the top-level `ssh_authorized_keys`, which are the owner's and not theirs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub with_shared_keys: BTreeSet<AccountName>,
    pub network: Option<AppliedNetwork>,
    /// Unknown after the state was lost, and for an instance that the first release adopted.
    pub predecessor: Option<Predecessor>,
    /// Its folder under `/var/lib/cloud`, once that is safely on the disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_folder: Option<String>,
    /// Failed work that no boot tries again, as `kind:item`. It stays here until it has succeeded.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub failures: BTreeMap<String, Failure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub step: String,
    pub stage: Stage,
    pub errors: Vec<String>,
    pub commands: Vec<Ended>,
}

impl Current {
    pub fn has_failed(&self, work: &WorkKey) -> bool {
        self.failures.contains_key(&failure_name(work))
    }
}

fn failure_name(WorkKey { kind, item }: &WorkKey) -> String {
    format!("{kind}:{item}")
}

/// What the machine was before this instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Predecessor {
    /// Fresh or cleaned, so nobody depends on the keys that Firstlight wrote there.
    Image,
    Instance,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppliedNetwork {
    pub renderer: String,
    pub network: Network,
    /// Of the files as they were written, which tells the owner's edits. The first release stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The NICs that the machine had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub macs: Vec<Mac>,
    /// Its NICs were not visible, so the names in the files are guesses.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_nics: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Owned {
    pub keys: BTreeMap<AccountName, Vec<PublicKey>>,
    /// Those of `keys` that the user-data of earlier instances gave to accounts by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier_user_keys: BTreeMap<AccountName, Vec<PublicKey>>,
    /// The platform's keys when the state was lost. Whose files they are in is yet to be found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unplaced_keys: Option<Vec<PublicKey>>,
    pub network_files: BTreeSet<String>,
    /// An earlier instance's network, while it is the one in those files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_network: Option<AppliedNetwork>,
}

/// One edit to the state, as a plan holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Progress(WorkKey, Progress),
    /// Done in place of every other item of its kind.
    DoneInstead(WorkKey),
    DoneOnce(WorkKey),
    DoneThisBoot(WorkKey),
    /// How finished work went.
    Outcome(WorkKey, Option<Failure>),
    /// This step's failures no longer count.
    Retried(&'static str),
    DefaultUser(AccountName),
    UserKeys(AccountName, Vec<PublicKey>),
    Keys(AccountName, Vec<PublicKey>),
    Network(AppliedNetwork),
    OwnKeys(AccountName, Vec<PublicKey>),
    KeysPlaced,
    CloudFolder(String),
    SharedKeysWentTo(BTreeSet<AccountName>),
    OwnNetworkFiles(BTreeSet<String>),
}

impl Change {
    pub fn is_a_start(&self) -> bool {
        matches!(self, Self::Progress(_, Progress::Started { .. }))
    }
}

impl State {
    /// Makes `instance` the current one. Returns whether it is new.
    pub fn adopt(&mut self, instance: &Instance, release: u32) -> bool {
        let is_new =
            self.instance.as_ref().is_none_or(|current| instance.id.is_some() && instance.id != current.id);
        if is_new {
            let predecessor = Some(self.retire());
            self.instance = Some(Current {
                id: instance.id.clone(),
                adopted_by: Some(release),
                predecessor,
                ..Current::default()
            });
        }
        self.instance.get_or_insert_default().platform.clone_from(&instance.platform);
        is_new
    }

    /// Ends the current instance, and keeps what the next must know of it.
    fn retire(&mut self) -> Predecessor {
        let Some(last) = self.instance.take() else { return Predecessor::Image };
        let Owned { keys, earlier_user_keys, earlier_network, .. } = &mut self.owned;
        earlier_user_keys.retain(|user, _| !last.keys.contains_key(user) && keys.contains_key(user));
        earlier_user_keys
            .extend(last.user_keys.into_iter().filter(|(user, _)| !last.with_shared_keys.contains(user)));
        *earlier_network = last.network.or(earlier_network.take());
        Predecessor::Instance
    }

    /// Forgets all but what Firstlight wrote.
    pub fn clean(&mut self) {
        // VMware hands the network over only once, and Cloud Director's user-data cleans and reboots.
        let forgets_network = self.instance.as_ref().is_some_and(|current| current.platform != "vmware");
        self.retire();
        self.owned.earlier_network.take_if(|_| forgets_network);
        *self = Self { owned: std::mem::take(&mut self.owned), ..Self::default() };
    }

    /// For an instance that was provisioned before its state was lost, and had these keys.
    pub fn recover(&mut self, keys: Vec<PublicKey>) {
        self.owned.unplaced_keys = Some(keys);
        self.instance.get_or_insert_default().predecessor = None;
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
            (Change::KeysPlaced, _) => self.owned.unplaced_keys = None,
            (Change::OwnNetworkFiles(files), _) => self.owned.network_files.clone_from(files),
            (Change::DoneOnce(key), _) => self.once.set(key, Progress::Done),
            (Change::DoneThisBoot(key), _) => self.this_boot.set(key, Progress::Done),
            (_, None) => {}
            (Change::SharedKeysWentTo(users), Some(current)) => {
                current.with_shared_keys.extend(users.iter().cloned())
            }
            (Change::Outcome(key, None), Some(current)) => _ = current.failures.remove(&failure_name(key)),
            (Change::Outcome(key, Some(failure)), Some(current)) => {
                current.failures.insert(failure_name(key), failure.clone());
            }
            (Change::CloudFolder(folder), Some(current)) => current.cloud_folder = Some(folder.clone()),
            (Change::Retried(step), Some(current)) => current.failures.retain(|_, it| it.step != *step),
            (Change::DefaultUser(user), Some(current)) => current.user = Some(user.clone()),
            (Change::UserKeys(user, keys), Some(current)) => set_keys(&mut current.user_keys, user, keys),
            (Change::Progress(key, progress), Some(current)) => current.progress.set(key, progress.clone()),
            (Change::DoneInstead(key), Some(current)) => {
                current.progress.forget_all(&key.kind);
                current.failures.retain(|name, _| name.split(':').next() != Some(&key.kind));
                current.progress.set(key, Progress::Done);
            }
            (Change::Keys(user, keys), Some(current)) => set_keys(&mut current.keys, user, keys),
            (Change::Network(applied), Some(current)) => {
                current.network = Some(applied.clone());
                self.owned.earlier_network = None;
            }
        }
    }
}
