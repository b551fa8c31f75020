//! Version 2 input as it was written, for netplan, where it says more than the older renderers take.

use std::collections::HashSet;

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
        let is_kept = |label: &str| !gone.contains(&Id::from_label(label.trim()));
        let mut document = yaml::parse_or_null(self.document.0.as_bytes());
        for group in entries_mut(&mut document).filter(|group| group.key != "openvswitch") {
            if let Value::Map(devices) = &mut group.value.value {
                devices.retain(|device| is_kept(&device.key));
            }
            for setting in entries_mut(&mut group.value).flat_map(|device| entries_mut(&mut device.value)) {
                if let ("interfaces", Value::List(members)) = (setting.key.as_str(), &mut setting.value.value)
                {
                    members.retain(|member| member.text().is_none_or(is_kept));
                }
            }
        }
        self.document = Hidden(yaml::write(&document));
    }
}

fn entries_mut(node: &mut Node) -> impl Iterator<Item = &mut Entry> {
    match &mut node.value {
        Value::Map(entries) => entries.iter_mut(),
        _ => Default::default(),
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
