//! What every provider returns.

mod account_name;
mod hostname;
mod read;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use account_name::AccountName;
pub use hostname::Hostname;

use crate::base::{Problem, Secret, Severity, text};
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
    /// The platform's DNS learns the host name from DHCP requests.
    #[serde(skip)]
    pub dhcp_registers_hostname: bool,
    pub admin_user: Option<AccountName>,
    /// The admin user's, in clear text. It is never stored.
    #[serde(skip)]
    pub password: Option<Secret>,
    /// It has to be changed at the first login, unless user-data says otherwise.
    #[serde(skip)]
    pub password_expires: bool,
    /// The owner has reset it, so it is set even if an earlier one was.
    #[serde(skip)]
    pub password_is_new: bool,
    #[serde(skip)]
    pub root_password: Option<RootPassword>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_script: Option<CustomScript>,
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

/// The script of a VMware customization, which the guest's administrator allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CustomScript {
    pub text: Secret,
    /// VMware's own script, which calls it again with `postcustomization`.
    pub launcher: Secret,
    /// It is run once for each value of this.
    pub marker: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkData {
    pub file: String,
    /// `None` if the data switches network configuration off.
    pub network: Option<Network>,
    /// Part of it was not understood.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_warnings: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub bytes: Secret,
}

/// Whether there is nothing but white space, or a bare `#cloud-config`. A server that has lost its records answers so.
pub fn is_empty_document(bytes: &[u8]) -> bool {
    let text = text::decode(bytes).unwrap_or("?".into());
    text.split_whitespace().all(|word| ["#cloud-config", "{}", "---"].contains(&word))
}

impl Document {
    fn is_empty(&self) -> bool {
        is_empty_document(self.bytes.expose())
    }

    /// The name of the layer that the kernel command line adds.
    pub const FROM_KERNEL: &str = "`cloud-config-url` on the kernel command line";

    fn is_from_kernel(&self) -> bool {
        self.name == Self::FROM_KERNEL
    }

    /// Without the device or server, which may be another on each boot.
    fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// `None` if there is nothing but white space.
    pub fn unless_blank(name: impl Into<String>, bytes: Vec<u8>) -> Option<Self> {
        (!bytes.trim_ascii().is_empty()).then(|| Self { name: name.into(), bytes: Secret::new(bytes) })
    }
}

// Among the origins.
const KNOWN_AS: &str = "known-as";
pub const OTHER_ID: &str = "other-id";

impl Instance {
    /// The name that templates and settings know it by: that of its drive's layout, or cloud-init's.
    pub fn known_as(&self) -> &str {
        self.origins.get(KNOWN_AS).unwrap_or(&self.platform)
    }

    pub fn set_known_as(&mut self, name: &str) {
        self.origins.insert(KNOWN_AS.to_owned(), name.to_owned());
    }

    /// A platform with two sources may have an id in each.
    pub fn has_id(&self, id: &str) -> bool {
        self.id.iter().chain(self.origins.get(OTHER_ID)).any(|own| own.eq_ignore_ascii_case(id))
    }

    /// Whether there is user-data, and no vendor-data is known to be missing.
    pub fn has_whole_user_data(&self) -> bool {
        self.user_data.as_ref().is_some_and(|data| !data.is_empty())
            && !(self.vendor_data.is_empty() && self.unknown.contains(&Field::VendorData))
    }

    /// Whether there is no user-data, and that may be only because its source was not read.
    pub fn lacks_unread_user_data(&self) -> bool {
        self.user_data.is_none() && self.unknown.contains(&Field::UserData)
    }

    pub fn has_documents(&self) -> bool {
        self.user_data.is_some() || !self.vendor_data.is_empty()
    }

    /// Whether user-data, vendor-data and includes say the same, wherever they were found.
    pub fn has_same_documents(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|it| it.vendor_data.iter().chain(&it.user_data).map(|data| &data.bytes));
        ours.eq(theirs) && self.includes == other.includes
    }

    /// `other`, with these documents in place of its own.
    pub fn documents_in(self, other: Self) -> Self {
        Self { user_data: self.user_data, vendor_data: self.vendor_data, includes: self.includes, ..other }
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
        self.inherit_documents(earlier);
        self.ssh_password_auth = self.ssh_password_auth.or(earlier.ssh_password_auth);
        for (url, bytes) in &earlier.includes {
            self.includes.entry(url.clone()).or_insert_with(|| bytes.clone());
        }
        for field in &self.unknown {
            match field {
                Field::SshKeys if self.ssh_keys.is_empty() => self.ssh_keys.clone_from(&earlier.ssh_keys),
                Field::Network if self.network.is_none() => self.network.clone_from(&earlier.network),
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

    fn inherit_documents(&mut self, earlier: &Self) {
        let mut gone = Vec::new();
        if let Some(stored) = &earlier.user_data
            && self.user_data.as_ref().is_none_or(|data| data.is_empty() && !stored.is_empty())
        {
            self.user_data = Some(stored.clone());
            gone.extend((!stored.is_empty()).then_some((Field::UserData, stored)));
        }
        let earlier_vendor_data = || earlier.vendor_data.iter().filter(|document| !document.is_empty());
        self.vendor_data.retain(|new| {
            !new.is_empty() || !earlier_vendor_data().any(|old| old.file_name() == new.file_name())
        });
        let given: Vec<String> =
            self.vendor_data.iter().map(|document| document.file_name().to_owned()).collect();
        for (at, document) in earlier_vendor_data().enumerate() {
            if !given.iter().any(|name| name == document.file_name()) && !document.is_from_kernel() {
                self.vendor_data.insert(at.min(self.vendor_data.len()), document.clone());
                gone.push((Field::VendorData, document));
            }
        }
        const KEPT: &str = "the stored copy stays in force";
        for (field, document) in gone {
            if let Some(failure) = self
                .problems
                .iter_mut()
                .find(|problem| problem.file == document.name && problem.position.is_none())
            {
                failure.severity = failure.severity.min(Severity::Warning);
                failure.hint(KEPT);
            } else if !self.unknown.contains(&field) {
                // What a provider expects to go, it marks as unknown.
                self.report(Severity::Warning, &document.name, format!("it is gone or empty, so {KEPT}"));
            }
        }
    }
}
