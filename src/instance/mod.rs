//! What every provider returns.

mod account_name;
mod hostname;
mod read;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use account_name::AccountName;
pub use hostname::Hostname;

use crate::base::{Problem, Secret};
use crate::network::Network;
use crate::network::model::Dns;
use crate::ssh::PublicKey;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Instance {
    pub platform: String,
    /// Where the data came from, for people.
    pub source: String,
    /// `None` if the source could not say. That is never a new instance.
    pub id: Option<String>,
    pub hostname: Option<Hostname>,
    /// For `--hostname`, where Afterburn reads another name than cloud-init does.
    #[serde(skip)]
    pub afterburn_hostname: Option<Hostname>,
    pub admin_user: Option<AccountName>,
    /// The admin user's, in clear text. It is never stored.
    #[serde(skip)]
    pub password: Option<Secret>,
    #[serde(skip)]
    pub root_password: Option<RootPassword>,
    pub timezone: Option<String>,
    /// Whether sshd is to accept passwords, if the platform says.
    pub ssh_password_auth: Option<bool>,
    pub ssh_keys: Vec<PublicKey>,
    pub network: Option<NetworkData>,
    /// From network data that describes no interface. They go with the DHCP fallback.
    pub name_servers: Dns,
    pub user_data: Option<Document>,
    /// Lowest priority first.
    pub vendor_data: Vec<Document>,
    /// What `#include` lines have fetched, by URL.
    pub includes: BTreeMap<String, Secret>,
    /// Files to put into the guest; each `name` is an absolute path.
    pub files: Vec<Document>,
    pub attributes: BTreeMap<String, String>,
    /// The platform's own metadata, less its secrets, for templates.
    pub metadata: serde_json::Map<String, serde_json::Value>,
    /// The scheme, host and port of a seed on the network. Only they may be sent the token.
    pub seed_origin: Option<String>,
    /// Which source gave each field, where a platform has several that come and go.
    pub origins: BTreeMap<String, String>,
    /// What could not be read this time, as opposed to what the platform left empty.
    pub unknown: BTreeSet<Field>,
    /// A source that should have answered did not, so an empty field may be a lost one.
    #[serde(skip)]
    pub incomplete: bool,
    /// More can be read once the network is up.
    #[serde(skip)]
    pub provisional: bool,
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    SshKeys,
    Network,
    UserData,
    VendorData,
    Metadata,
}

#[derive(Clone, Debug)]
pub struct RootPassword {
    pub clear: Option<Secret>,
    /// It has to be changed at the next login.
    pub expire: bool,
    /// The password is set once for each value of this.
    pub marker: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkData {
    pub file: String,
    /// `None` if the data switches network configuration off.
    pub network: Option<Network>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub bytes: Secret,
}

impl Document {
    /// `None` if there is nothing but white space.
    pub fn unless_blank(name: impl Into<String>, bytes: Vec<u8>) -> Option<Self> {
        (!bytes.trim_ascii().is_empty()).then(|| Self { name: name.into(), bytes: Secret::new(bytes) })
    }
}

impl Instance {
    /// Whether there is user-data or vendor-data, and none of it is known to be missing.
    pub fn has_whole_user_data(&self) -> bool {
        (self.user_data.is_some() || !self.vendor_data.is_empty()) && !self.may_lack_user_data()
    }

    /// Whether user-data or vendor-data could not be read, and there is no earlier copy.
    pub fn may_lack_user_data(&self) -> bool {
        (self.user_data.is_none() && self.unknown.contains(&Field::UserData))
            || (self.vendor_data.is_empty() && self.unknown.contains(&Field::VendorData))
    }

    /// A key that cannot be read may be one that was read before, so a list with gaps withdraws nothing.
    pub fn keep_unread_keys(&mut self, earlier: Option<&Self>) {
        if let Some(earlier) = earlier.filter(|_| self.unknown.contains(&Field::SshKeys)) {
            self.ssh_keys.retain(|key| !earlier.ssh_keys.contains(key));
            self.ssh_keys.splice(..0, earlier.ssh_keys.iter().cloned());
        }
    }

    /// Fills the gaps from an earlier reading of the same instance: missing data changes nothing.
    pub fn inherit(&mut self, earlier: &Self) {
        if self.id.is_some() && self.id != earlier.id {
            return;
        }
        self.id.clone_from(&earlier.id);
        self.hostname = self.hostname.take().or_else(|| earlier.hostname.clone());
        self.admin_user = self.admin_user.take().or_else(|| earlier.admin_user.clone());
        self.user_data = self.user_data.take().or_else(|| earlier.user_data.clone());
        self.ssh_password_auth = self.ssh_password_auth.or(earlier.ssh_password_auth);
        for (url, bytes) in &earlier.includes {
            self.includes.entry(url.clone()).or_insert_with(|| bytes.clone());
        }
        for field in &self.unknown {
            match field {
                Field::SshKeys if self.ssh_keys.is_empty() => self.ssh_keys.clone_from(&earlier.ssh_keys),
                Field::Network if self.network.is_none() => self.network.clone_from(&earlier.network),
                Field::VendorData if self.vendor_data.is_empty() => {
                    self.vendor_data.clone_from(&earlier.vendor_data)
                }
                Field::Metadata => {
                    for (key, value) in &earlier.metadata {
                        self.metadata.entry(key).or_insert_with(|| value.clone());
                    }
                    for (key, value) in &earlier.attributes {
                        self.attributes.entry(key.clone()).or_insert_with(|| value.clone());
                    }
                }
                _ => {}
            }
        }
    }
}
