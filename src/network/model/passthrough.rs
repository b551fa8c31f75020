//! Version 2 input as it was written, for netplan, where it says more than the older renderers take.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Hidden, Id, Origin};
use crate::base::yaml::{self, Entry, Value};
use crate::base::{Node, Position};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passthrough {
    /// What goes beneath `network:`, in YAML.
    pub document: Hidden,
    /// The settings that the model has no place for.
    pub settings: Vec<Setting>,
    /// It has netplan use NetworkManager, or Open vSwitch.
    pub needs_network_manager: bool,
    pub needs_open_vswitch: bool,
    /// What the document calls those interfaces of the prepared network that have another id there.
    #[serde(skip)]
    pub given_ids: BTreeMap<Id, Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub path: String,
    #[serde(skip)]
    pub origin: Origin,
}

impl Passthrough {
    /// netplan fails every device over one key or value that it does not know, so those at `slips` go.
    pub fn set_document(&mut self, given: &Node, slips: &HashSet<Position>) {
        let mut document = without(given, slips, 0);
        document.set("version", yaml::parse_or_null(b"2"));
        self.document = Hidden(yaml::write(&document));
    }

    pub fn leave_out(&mut self, gone: &HashSet<Id>) {
        let is_gone = |label: &str| gone.contains(&Id::from_label(label.trim()));
        let names_one = |node: &Node| node.text().is_some_and(is_gone);
        self.edit(|path, node| match (path, &mut node.value) {
            (["openvswitch", ..], _) => {}
            ([_] | [_, _, "parameters", "path-cost" | "port-priority"], Value::Map(entries)) => {
                entries.retain(|entry| !is_gone(&entry.key));
            }
            ([_, _] | [_, _, "parameters"], Value::Map(entries)) => {
                entries
                    .retain(|it| !(["link", "primary"].contains(&it.key.as_str()) && names_one(&it.value)));
            }
            ([_, _, "interfaces"], Value::List(members)) => members.retain(|member| !names_one(member)),
            _ => {}
        });
    }

    pub fn add_dhcp(&mut self, nic: &str) {
        self.edit(|path, document| {
            if path.is_empty() {
                let mut ethernets = document.get("ethernets").cloned().unwrap_or_default();
                ethernets.set(nic, yaml::parse_or_null(b"dhcp4: true"));
                document.set("ethernets", ethernets);
            }
        });
    }

    /// From the top, each group and each device.
    pub fn remove_key(&mut self, key: &str) {
        self.edit(|path, node| {
            if let (0..=2, Value::Map(entries)) = (path.len(), &mut node.value) {
                entries.retain(|entry| entry.key != key);
            }
        });
    }

    /// Makes the document that of a whole file, less the member that starts on one line.
    pub fn remove_line(&mut self, file: &str, line: u32) {
        let mut top = yaml::parse_or_null(file.as_bytes());
        visit(&mut top, &[], &mut |_, node| {
            if let Value::Map(entries) = &mut node.value {
                entries.retain(|entry| entry.position.line != line);
            }
        });
        self.document = Hidden(yaml::write(top.get("network").unwrap_or(&Node::NULL)));
    }

    /// `change` gets each node with the keys that lead to it. A list's items have the list's, and `-`.
    pub fn edit(&mut self, mut change: impl FnMut(&[&str], &mut Node)) {
        let mut document = yaml::parse_or_null(self.document.0.as_bytes());
        visit(&mut document, &[], &mut change);
        self.document = Hidden(yaml::write(&document));
    }
}

fn visit(node: &mut Node, path: &[&str], change: &mut dyn FnMut(&[&str], &mut Node)) {
    change(path, node);
    match &mut node.value {
        Value::Map(entries) => {
            entries.iter_mut().for_each(|it| visit(&mut it.value, &[path, &[&it.key]].concat(), change));
        }
        Value::List(items) => items.iter_mut().for_each(|it| visit(it, &[path, &["-"]].concat(), change)),
        _ => {}
    }
}

/// Null is an empty mapping for a device or an access point, and otherwise nothing.
fn without(node: &Node, slips: &HashSet<Position>, depth: usize) -> Node {
    let is_slip = |node: &Node| node.text().is_some() && slips.contains(&node.position);
    let value = match &node.value {
        Value::Null => Value::Map(Vec::new()),
        Value::List(items) => Value::List(
            items.iter().filter(|item| !is_slip(item)).map(|item| without(item, slips, usize::MAX)).collect(),
        ),
        Value::Map(entries) => {
            let is_kept = |it: &&Entry| {
                !slips.contains(&it.position) && !is_slip(&it.value) && (depth == 1 || !it.value.is_null())
            };
            let kept = entries.iter().filter(is_kept).map(|it| {
                let depth = if it.key == "access-points" { 1 } else { depth.saturating_add(1) };
                Entry { key: it.key.clone(), position: it.position, value: without(&it.value, slips, depth) }
            });
            Value::Map(kept.collect())
        }
        scalar => scalar.clone(),
    };
    Node { value, position: node.position }
}
