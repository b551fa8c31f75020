//! What the four NoCloud files mean, wherever they came from.

use crate::base::yaml::Node;
use crate::instance::{Document, Field, Instance};
use crate::provider::seed::Seed;

pub const FILES: [&str; 4] = ["meta-data", "user-data", "vendor-data", "network-config"];
const KNOWN_KEYS: [&str; 7] =
    ["instance-id", "local-hostname", "hostname", "public-keys", "network-interfaces", "seedfrom", "dsmode"];

/// One file: its name for messages, and its content.
type File = Option<(String, Vec<u8>)>;

pub struct SeedFiles {
    source: String,
    meta_data: File,
    user_data: File,
    vendor_data: File,
    network_config: File,
}

impl SeedFiles {
    pub fn read(seed: &mut Seed<'_>, instance: &mut Instance) -> Self {
        warn_about_near_names(seed, instance);
        if !seed.has("meta-data") {
            instance.unknown.insert(Field::SshKeys);
            instance.reading(seed.describe("meta-data"), |_, report| {
                report
                    .warn(None, "the file is missing")
                    .hint("add it, with a line such as `instance-id: vm-1`");
            });
        }
        let source = seed.name.clone();
        let mut read =
            |file, fields: &[Field]| Some((seed.describe(file), seed.read(file, fields, instance)?));
        Self {
            source,
            meta_data: read("meta-data", &[Field::Metadata, Field::SshKeys]),
            user_data: read("user-data", &[Field::UserData]),
            vendor_data: read("vendor-data", &[Field::VendorData]),
            network_config: read("network-config", &[Field::Network]),
        }
    }

    /// Keeps an earlier seed's network data if this one has none: it may be what reached the server.
    pub fn over(self, earlier: Self) -> Self {
        Self { network_config: self.network_config.or(earlier.network_config), ..self }
    }

    pub fn has_meta_data(&self) -> bool {
        self.meta_data.is_some()
    }

    /// Whether its user-data looks as if it could let someone in.
    pub fn names_keys(&self) -> bool {
        let text = self.user_data.as_ref().and_then(|(_, bytes)| crate::base::text::decode(bytes).ok());
        text.is_some_and(|text| text.replace('-', "_").contains("ssh_authorized_keys"))
    }

    pub fn metadata(&self, instance: &mut Instance) -> Option<MetaData> {
        let (file, bytes) = self.meta_data.as_ref()?;
        let node = instance.reading(file, |instance, report| instance.parse_metadata(bytes, report))?;
        Some(MetaData { file: file.clone(), node })
    }

    /// Takes everything but the metadata.
    pub fn apply(self, instance: &mut Instance) {
        let document = |file: File| file.and_then(|(name, bytes)| Document::unless_blank(name, bytes));
        instance.source = self.source;
        instance.user_data = document(self.user_data);
        instance.vendor_data.extend(document(self.vendor_data));
        if let Some((file, bytes)) = self.network_config {
            instance.reading(file, |instance, report| instance.read_network(&bytes, report));
        }
    }
}

/// Editors add `.txt` or `.yaml`, and guides mix up `-` and `_`.
fn warn_about_near_names(seed: &mut Seed<'_>, instance: &mut Instance) {
    for name in seed.list("") {
        let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase().replace(['-', '_'], "");
        let Some(meant) = FILES.into_iter().find(|file| file.replace('-', "") == stem) else { continue };
        if !seed.has(meant) {
            instance.reading(format!("{}/{name}", seed.name), |_, report| {
                report.warn(None, "this file is not read").hint(format!("rename it to `{meant}`"));
            });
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
    /// Whether it gives an id, a name or a list of keys.
    pub fn says_who(&self) -> bool {
        ["instance-id", "local-hostname", "hostname", "public-keys"]
            .iter()
            .any(|key| member(&self.node, key).is_some())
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
                match node.text() {
                    Some(text) if instance.network.is_none() => {
                        instance.read_network(text.as_bytes(), report)
                    }
                    Some(_) => {
                        _ = report
                            .warn(node.position, "`network-interfaces` was ignored: `network-config` wins")
                    }
                    None => {
                        _ = report.warn(node.position, "`network-interfaces` was ignored: it must be text")
                    }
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
