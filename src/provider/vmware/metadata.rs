//! The metadata document, from `guestinfo.metadata` or Guest Customization.

use super::guestinfo;
use crate::base::yaml::Value;
use crate::base::{Node, Report};
use crate::instance::{Field, Instance};
use crate::network;

const KNOWN_KEYS: [&str; 9] = [
    "instance-id",
    "local-hostname",
    "hostname",
    "public-keys-data",
    "public-keys",
    "network",
    "network.encoding",
    "wait-on-network",
    "redact",
];

pub fn read(bytes: &[u8], part: &mut Instance, report: &mut Report) {
    let Some(document) = part.parse_metadata(bytes, report) else {
        part.unknown.insert(Field::Network);
        return;
    };
    part.read_id(document.get("instance-id"), report);
    part.read_hostname(document.get("local-hostname").or(document.get("hostname")), report);
    part.read_keys(document.get("public-keys-data").or(document.get("public-keys")), report);
    if let Some(node) = document.get("network") {
        read_network(node, document.get("network.encoding"), part, report);
    }
    if let Some(node) = document.get("network-drivers") {
        report.warn(node.position, "`network-drivers` was ignored: NICs are not configured on hotplug");
    }
    part.keep_metadata(&document, &KNOWN_KEYS, &[], report);
}

fn read_network(node: &Node, encoding: Option<&Node>, part: &mut Instance, report: &mut Report) {
    let Some(text) = node.text() else {
        // Under its own key, so that messages name fields as the document does.
        let mut wrapped = Node { value: Value::Null, position: node.position };
        wrapped.set("network", node.clone());
        let is_wrapped = node.get("network").is_some();
        return part.offer_network(report, |report| {
            network::parse_node(if is_wrapped { node } else { &wrapped }, report)
        });
    };
    let encoding = encoding.and_then(Node::text).unwrap_or_default();
    match guestinfo::decode(text.into(), encoding, "network.encoding") {
        Ok(bytes) => part.read_network_file(format!("{} (network)", report.file()), &bytes),
        Err(cause) => {
            report.error(node.position, format!("`network`: {cause}"));
            part.unknown.insert(Field::Network);
        }
    }
}
