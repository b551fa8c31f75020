//! What the four NoCloud files mean, wherever they came from.

use crate::base::{Node, Severity};
use crate::instance::{Document, Field, Instance};
use crate::provider::seed::{File, Seed};

pub const FILES: [&str; 4] = ["meta-data", "user-data", "vendor-data", "network-config"];
const KNOWN_KEYS: [&str; 7] =
    ["instance-id", "local-hostname", "hostname", "public-keys", "network-interfaces", "seedfrom", "dsmode"];

#[derive(Clone, Default)]
pub struct SeedFiles {
    pub source: String,
    pub has_meta_data: bool,
    pub user_data: Option<File>,
    pub vendor_data: Option<File>,
    pub network_config: Option<File>,
}

impl SeedFiles {
    /// Adds the seed's `meta-data` to `metadata`, and returns the other files.
    pub fn read(mut seed: Seed<'_>, metadata: &mut Vec<MetaData>, instance: &mut Instance) -> Self {
        warn_about_near_names(&mut seed, instance);
        if !seed.has("meta-data") {
            instance.unknown.insert(Field::SshKeys);
            instance
                .report(Severity::Warning, &seed.describe("meta-data"), "the file is missing")
                .hint("add it, with a line such as `instance-id: vm-1`");
        }
        let meta_data = seed.read("meta-data", &[Field::Metadata, Field::SshKeys], instance);
        let files = Self {
            has_meta_data: meta_data.is_some(),
            user_data: seed.read("user-data", &[Field::UserData], instance),
            vendor_data: seed.read("vendor-data", &[Field::VendorData], instance),
            network_config: seed.read("network-config", &[Field::Network], instance),
            source: seed.name,
        };
        metadata.extend(meta_data.and_then(|(file, bytes)| MetaData::parse(&file, &bytes, instance)));
        files
    }

    /// Takes the network data and vendor-data that it lacks from another seed.
    pub fn or(self, other: &Self) -> Self {
        let network_config = self.network_config.or_else(|| other.network_config.clone());
        Self { network_config, vendor_data: self.vendor_data.or_else(|| other.vendor_data.clone()), ..self }
    }

    /// Whether its user-data looks as if it could let someone in.
    pub fn names_keys(&self) -> bool {
        let text = self.user_data.as_ref().and_then(|(_, bytes)| crate::base::text::decode_lossy(bytes).ok());
        text.is_some_and(|text| text.replace('-', "_").contains("ssh_authorized_keys"))
    }

    pub fn apply(self, instance: &mut Instance) {
        let document =
            |file: Option<File>| file.and_then(|(name, bytes)| Document::unless_blank(name, bytes));
        instance.source = self.source;
        instance.user_data = document(self.user_data);
        instance.vendor_data.extend(document(self.vendor_data));
        if let Some((file, bytes)) = self.network_config {
            instance.read_network_file(file, &bytes);
        }
    }
}

/// Editors add `.txt` or `.yaml`, and guides mix up `-` and `_`.
fn warn_about_near_names(seed: &mut Seed<'_>, instance: &mut Instance) {
    for name in seed.list("") {
        let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase().replace(['-', '_'], "");
        let Some(meant) = FILES.into_iter().find(|file| file.replace('-', "") == stem) else { continue };
        if !seed.has(meant) {
            let file = format!("{}/{name}", seed.name);
            instance
                .report(Severity::Warning, &file, "this file is not read")
                .hint(format!("rename it to `{meant}`"));
        }
    }
}

pub struct MetaData {
    pub file: String,
    pub node: Node,
}

/// OpenCHAMI keeps keys, and at times names, one level down.
pub fn member<'a>(meta_data: &'a Node, key: &str) -> Option<&'a Node> {
    meta_data.get(key).or_else(|| meta_data.get("instance_data")?.get("v1")?.get(key))
}

impl MetaData {
    pub fn parse(file: &str, bytes: &[u8], instance: &mut Instance) -> Option<Self> {
        let node = instance.reading(file, |instance, report| instance.parse_metadata(bytes, report))?;
        Some(Self { file: file.to_owned(), node })
    }

    pub fn has_id_name_or_keys(&self) -> bool {
        let keys = ["instance-id", "local-hostname", "hostname", "public-keys"];
        keys.iter().any(|key| member(&self.node, key).is_some())
    }

    pub fn apply(&self, instance: &mut Instance) {
        let get = |key: &str| member(&self.node, key);
        instance.reading(&self.file, |instance, report| {
            instance.read_id(get("instance-id"), report);
            instance.read_hostname(get("local-hostname").or(get("hostname")), report);
            if instance.ssh_keys.is_empty() {
                instance.read_keys(get("public-keys"), report);
            }
            if let Some(node) = get("network-interfaces") {
                let mut ignore =
                    |why| _ = report.warn(node.position, format!("`network-interfaces` was ignored: {why}"));
                match node.text() {
                    None => ignore("it must be text"),
                    Some(_) if instance.network.is_some() => ignore("`network-config` wins"),
                    Some(text) => instance.read_network(text.as_bytes(), report),
                }
            }
            instance.keep_metadata(&self.node, &KNOWN_KEYS, &[], report);
        });
    }
}

/// The first document's value for a key.
pub fn first<'a>(documents: &'a [MetaData], key: &str) -> Option<&'a str> {
    documents.iter().find_map(|document| document.node.get(key)?.text().filter(|text| !text.is_empty()))
}
