//! Version 2 input as it was written, with the repairs that the model has had.

use std::collections::HashMap;

use super::{Keys, file, parameters};
use crate::base::yaml::Value;
use crate::base::{Node, Report, yaml};
use crate::network::model::{Id, Interface, Kind, Network};
use crate::network::render::document::Map;
use crate::network::render::{File, SECRET_MARK, header};

/// It has whatever the input holds, so it counts as a secret.
pub fn verbatim(network: &Network) -> File {
    let mut given = network.netplan.clone().unwrap_or_default();
    let given_ids = std::mem::take(&mut given.given_ids);
    let keys = Keys(given_ids.iter().map(|(id, given)| (id, given.to_string())).collect());
    let interfaces: HashMap<&Id, &Interface> =
        network.interfaces.iter().map(|it| (given_ids.get(&it.id).unwrap_or(&it.id), it)).collect();
    let is_switched = given.needs_open_vswitch;
    given.edit(|path, node| {
        let Some(interface) = path.get(1).and_then(|key| interfaces.get(&Id::from_label(key.trim()))) else {
            return;
        };
        match path {
            ["openvswitch", ..] => {}
            [_, _] if node.entries().is_some() => repair_device(node, interface, &keys, is_switched),
            [_, _, "routes", "-"] => repair_route(node, interface),
            _ => {}
        }
    });
    let mut top = Node::NULL;
    top.set("network", yaml::parse_or_null(given.document.0.as_bytes()));
    File { contents: header() + SECRET_MARK + &yaml::write(&top), ..file(0, Default::default()) }
}

/// Open vSwitch has options of its own for a bond, and chooses MACs itself.
fn repair_device(device: &mut Node, interface: &Interface, keys: &Keys, is_switched: bool) {
    let is_missing = !is_switched && device.get("macaddress").is_none();
    let mut repairs = Map::new()
        .number("mtu", interface.mtu)
        .optional_text("macaddress", interface.mac.filter(|_| is_missing));
    if let (Kind::Bond(bond), false) = (&interface.kind, is_switched) {
        repairs = repairs.append(parameters::bond(interface, bond, keys, &mut Report::new("")));
    }
    for entry in yaml::parse_or_null(repairs.into_text().as_bytes()).entries().unwrap_or_default() {
        device.set(&entry.key, entry.value.clone());
    }
    if let (Some(nic), Value::Map(entries)) = (interface.kind.physical(), &mut device.value) {
        entries.retain(|entry| entry.key != "set-name" || nic.rename);
    }
}

fn repair_route(route: &mut Node, interface: &Interface) {
    let via = route.text_at("via").and_then(|via| via.parse().ok());
    let mut routes = interface.ip.routes.iter().filter(|route| via.is_some() && route.via == via);
    if routes.any(|route| interface.ip.is_on_link_without_peers(route)) {
        route.set("on-link", yaml::parse_or_null(b"true"));
    }
}
