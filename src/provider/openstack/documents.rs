//! What OpenStack's JSON documents mean.

use crate::base::{Node, Problem, Report, Severity, yaml};
use crate::instance::{Document, Field, Instance};

const KNOWN_KEYS: [&str; 4] = ["hostname", "local-hostname", "public_keys", "network_config"];
const SECRET_KEYS: [&str; 2] = ["admin_pass", "random_seed"];
/// EC2-style names, and the attributes that they give.
pub const EC2_ATTRIBUTES: [(&str, &str); 4] = [
    ("instance-id", "OPENSTACK_INSTANCE_ID"),
    ("instance-type", "OPENSTACK_INSTANCE_TYPE"),
    ("local-ipv4", "OPENSTACK_IPV4_LOCAL"),
    ("public-ipv4", "OPENSTACK_IPV4_PUBLIC"),
];

/// Reads `meta_data.json`, and returns it for the members that point at other files.
pub fn meta_data(instance: &mut Instance, file: &str, bytes: &[u8]) -> Node {
    instance.reading(file, |instance, report| {
        let Some(meta) = instance.parse_metadata(bytes, report) else { return Node::default() };
        instance.read_id(meta.get("uuid"), report);
        if instance.id.is_none() && !instance.unknown.contains(&Field::Metadata) {
            report.error(meta.position, "`uuid` is missing, so the instance cannot be told from another");
            instance.unknown.extend([Field::Metadata, Field::SshKeys]);
        }
        // `name` is a display name, and may be any text.
        for key in ["hostname", "local-hostname"] {
            instance.read_hostname(meta.get(key), report);
        }
        instance.read_keys(meta.get("public_keys"), report);
        if meta.get("public_keys").is_none() {
            for key in meta.get("keys").into_iter().flat_map(Node::items) {
                instance.read_keys(key.get("data"), report);
            }
        }
        // Nova invents one for every server, so a warning would mark every boot as degraded.
        if let Some(password) = meta.get("admin_pass") {
            report.note(password.position, "`admin_pass` is not applied; set passwords in user-data");
        }
        instance.keep_metadata(&meta, &KNOWN_KEYS, &SECRET_KEYS, report);

        let hostname = instance.hostname.as_ref().map(|name| name.as_str().to_owned());
        instance.attributes.extend(hostname.map(|name| ("OPENSTACK_HOSTNAME".into(), name)));
        instance.attributes.extend(instance.id.clone().map(|id| ("OPENSTACK_INSTANCE_UUID".into(), id)));
        meta
    })
}

/// A string is one payload and a list is several; of a mapping only `cloud-init` counts.
pub fn vendor_data(instance: &mut Instance, file: &str, bytes: &[u8]) {
    instance.reading(file, |instance, report| {
        let Some(document) = yaml::parse(bytes, report) else {
            instance.unknown.insert(Field::VendorData);
            return;
        };
        let payloads =
            if document.entries().is_some() { document.get("cloud-init") } else { Some(&document) };
        for payload in payloads.into_iter().flat_map(Node::items) {
            if let Some(text) = payload.text() {
                instance.vendor_data.extend(Document::unless_blank(file, text.into()));
            } else {
                report.warn(payload.position, format!("vendor data must be text, not {}", payload.kind()));
            }
        }
    });
}

/// The EC2-style document only describes, so a broken one is no error.
pub fn ec2_attributes(instance: &mut Instance, file: &str, bytes: &[u8]) {
    let mut report = Report::new(file);
    let document = yaml::parse(bytes, &mut report).unwrap_or_default();
    let problems = report.into_problems().into_iter();
    instance.problems.extend(problems.map(|problem| Problem { severity: Severity::Warning, ..problem }));
    instance.metadata.insert("ec2_metadata".into(), document.to_json());
    for (key, name) in EC2_ATTRIBUTES {
        if let Some(value) = document.get(key).and_then(Node::text).filter(|value| !value.is_empty()) {
            instance.attributes.insert(name.to_owned(), value.to_owned());
        }
    }
}
