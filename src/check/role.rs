//! Which of a seed's files a lone file is.

use std::path::Path;

use crate::base::{Node, Report, gzip, text, yaml};
use crate::userdata;

const SEED_FILES: [&str; 9] = [
    "user-data",
    "vendor-data",
    "meta-data",
    "network-config",
    "user_data",
    "meta_data.json",
    "network_data.json",
    "vendor_data.json",
    "vendor_data2.json",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    UserData,
    VendorData,
    /// cloud-config that is baked into an image.
    Baked,
    MetaData,
    Network,
    OpenStackMetaData,
    OpenStackVendorData,
}

impl Role {
    /// Content comes first, since a name such as `metadata.yaml` is only a habit. `None` if it is not text.
    pub fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        let (named, content) = (Self::by_name(path), Content::of(bytes));
        let shown = content.as_ref().and_then(Content::role);
        let may_be_network = content.as_ref().is_some_and(|it| it.has(&["network", "version", "config"]));
        if userdata::has_header(bytes) {
            // People put `#cloud-config` at the top of a seed's other files too.
            let fits = |role: &Self| match role {
                Self::UserData | Self::VendorData | Self::Baked => true,
                _ if gzip::is_packed(bytes) => true,
                Self::Network if shown.is_none() => may_be_network,
                _ => shown == Some(*role),
            };
            return named.filter(fits).or(Some(Self::UserData));
        }
        let name = path.file_name().unwrap_or_default();
        match (named, shown) {
            // Boot reads these by their name, whatever is in them.
            _ if named == Some(Self::Baked) || SEED_FILES.iter().any(|file| name == *file) => named,
            (Some(Self::VendorData), Some(Self::UserData)) | (Some(_), None) => named,
            (_, Some(_)) => shown,
            // Text that looks like nothing else is taken for user-data, whose message says how to start it.
            (None, None) => content.map(|_| if may_be_network { Self::Network } else { Self::UserData }),
        }
    }

    fn by_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let letters = name.replace(['-', '_'], "");
        let has = |words: &[&str]| words.iter().any(|word| letters.contains(word));
        Some(match name.as_str() {
            "meta_data.json" => Self::OpenStackMetaData,
            "vendor_data.json" | "vendor_data2.json" => Self::OpenStackVendorData,
            _ if name == "cloud.cfg" || path.parent().is_some_and(|dir| dir.ends_with("cloud.cfg.d")) => {
                Self::Baked
            }
            _ if has(&["userdata", "cloudconfig"]) => Self::UserData,
            _ if has(&["vendordata"]) => Self::VendorData,
            _ if has(&["metadata"]) => Self::MetaData,
            _ if has(&["networkconfig", "networkdata"]) => Self::Network,
            _ => return None,
        })
    }
}

struct Content {
    text: String,
    node: Option<Node>,
}

impl Content {
    fn of(bytes: &[u8]) -> Option<Self> {
        let text = text::decode_lossy(bytes)
            .ok()
            .filter(|text| !text.contains('\0') && !bytes.starts_with(&[0, 0]))?;
        Some(Self { node: yaml::parse_text(&text, &mut Report::new("")), text: text.to_string() })
    }

    fn has_line(&self, start: &str) -> bool {
        self.text.lines().any(|line| line.starts_with(start))
    }

    /// Broken YAML is recognised by how its lines start.
    fn has(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| match &self.node {
            Some(node) => node.get(key).is_some(),
            None => self.has_line(&format!("{key}:")),
        })
    }

    /// By keys that belong to only one kind of file.
    fn role(&self) -> Option<Role> {
        Some(if self.has(&["instance-id", "local-hostname", "seedfrom"]) {
            Role::MetaData
        } else if self.has(&["uuid"]) {
            Role::OpenStackMetaData
        } else if self.has(&["public-keys"]) {
            Role::MetaData
        } else if self.has(&["users", "runcmd", "bootcmd", "write_files", "packages", "chpasswd"]) {
            Role::UserData
        } else if self.has(&["ethernets", "links"])
            || (self.has(&["version"]) && self.has(&["config"]))
            || self.has_line("iface ")
        {
            Role::Network
        } else {
            return None;
        })
    }
}
