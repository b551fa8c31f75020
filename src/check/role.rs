//! Which of a seed's files a lone file is.

use std::path::Path;

use crate::base::{Report, text, yaml};
use crate::userdata;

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
    pub fn by_name(path: &Path) -> Option<Self> {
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

    /// Text that looks like nothing else is taken for user-data, whose message says how to start it.
    pub fn by_content(bytes: &[u8]) -> Option<Self> {
        if userdata::has_header(bytes) {
            return Some(Self::UserData);
        }
        let text = text::decode_lossy(bytes)
            .ok()
            .filter(|text| !text.contains('\0') && !bytes.starts_with(&[0, 0]))?;
        let node = yaml::parse_text(&text, &mut Report::new(""));
        // Broken YAML is recognised by how its lines start.
        let starts = |start: &str| text.lines().any(|line| line.starts_with(start));
        let has = |keys: &[&str]| {
            keys.iter().any(|key| {
                node.as_ref().map_or_else(|| starts(&format!("{key}:")), |it| it.get(key).is_some())
            })
        };
        Some(if has(&["instance-id", "local-hostname", "seedfrom"]) {
            Self::MetaData
        } else if has(&["uuid"]) {
            Self::OpenStackMetaData
        } else if has(&["public-keys"]) {
            Self::MetaData
        } else if has(&["network", "version", "config", "ethernets", "links"]) || starts("iface ") {
            Self::Network
        } else {
            Self::UserData
        })
    }
}
