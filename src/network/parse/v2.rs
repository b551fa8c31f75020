//! network-config version 2, which is netplan's format: the devices.

use super::section::{Section, text_at};
use super::value::{Mtu, VlanId};
use super::{Format, bond, bridge, unmade, v2_ip};
use crate::base::yaml::Entry;
use crate::base::{Node, Severity};
use crate::network::model::*;

pub const FORMAT: Format =
    Format { version: Some(2), keys: &["ethernets", "bonds", "vlans", "bridges"], path: "network", read };

/// netplan's other maps of devices.
const OTHER_GROUPS: [&str; 7] =
    ["tunnels", "wifis", "modems", "vrfs", "dummy-devices", "virtual-ethernets", "nm-devices"];

/// Gives the kind of a device and its kernel name, if that is known.
type ReadDevice = fn(&mut Section, &Entry) -> Option<(Kind, Option<InterfaceName>)>;

fn read(top: &mut Section) -> Network {
    let groups: [(&str, ReadDevice); 4] =
        [("ethernets", read_ethernet), ("bonds", read_bond), ("vlans", read_vlan), ("bridges", read_bridge)];
    let mut network = Network::default();
    read_renderer(top);
    for (group, read_device) in groups {
        for entry in top.entries(group, Severity::Error) {
            // netplan allows this among the devices.
            if entry.key == "renderer" && entry.value.text().is_some() {
                check_renderer(top, &entry.value);
                continue;
            }
            let id = Id::from_label(entry.key.trim());
            let path = top.path_to(&format!("{group}.{id}"));
            network.interfaces.extend(Section::read(&entry.value, path, top.report, |device| {
                let (kind, name) = read_device(device, entry)?;
                Some(read_common(device, Interface::new(id, name, kind, entry.position)))
            }));
        }
    }
    let groups = OTHER_GROUPS.iter().filter_map(|group| top.peek(group)?.entries());
    let patch_pairs =
        top.peek("openvswitch").and_then(|switch| switch.get("ports")).into_iter().flat_map(Node::items);
    let others = groups
        .flatten()
        .map(|entry| entry.key.as_str())
        .chain(patch_pairs.flat_map(Node::items).filter_map(Node::text));
    unmade::leave_out(
        &mut network.interfaces,
        others.map(|id| Id::from_label(id.trim())).collect(),
        top.report,
    );
    network
}

fn read_renderer(section: &mut Section) {
    if let Some(node) = section.node("renderer") {
        check_renderer(section, node);
    }
}

/// The choice between netplan's own backends says nothing about the network itself.
fn check_renderer(section: &mut Section, node: &Node) {
    let name = node.text().unwrap_or_default();
    if !["networkd", "NetworkManager"].iter().any(|backend| backend.eq_ignore_ascii_case(name)) {
        section.unsupported("renderer", node);
    }
}

fn read_common(device: &mut Section, interface: Interface) -> Interface {
    read_renderer(device);
    let mac = device.node("macaddress").and_then(|node| match node.text() {
        Some("permanent" | "preserve") => None,
        Some("random" | "stable") => {
            device.unsupported("macaddress", node);
            None
        }
        _ => device.convert("macaddress", node, Severity::Error),
    });
    let mut ip = v2_ip::read(device);
    if interface.kind != Kind::Loopback && !ip.link_local_families().ipv6 {
        // Unlike the other formats, this one leaves IPv6 up on a device with no addresses.
        ip.link_local.get_or_insert(LinkLocal { ipv4: false, ipv6: true });
    }
    Interface {
        mac,
        mtu: device.optional::<Mtu>("mtu").map(|mtu| mtu.0),
        optional: device.optional("optional").unwrap_or(false),
        activation: device.optional("activation-mode"),
        keep_configuration: device.optional("critical").unwrap_or(false),
        ignore_carrier: device.optional("ignore-carrier").unwrap_or(false),
        ip,
        ..interface
    }
}

fn name_from_key(device: &mut Section, entry: &Entry) -> Option<InterfaceName> {
    device.convert("name", &text_at(&entry.key, entry.position), Severity::Error)
}

fn read_ethernet(device: &mut Section, entry: &Entry) -> Option<(Kind, Option<InterfaceName>)> {
    let matches = device.child("match", |conditions| {
        let (mac, name) = (conditions.get("macaddress"), conditions.get("name"));
        Some(Match { mac, name, drivers: conditions.list("driver") })
    });
    let set_name: Option<InterfaceName> = device.get("set-name");
    let mut matches = matches.unwrap_or_default();
    if matches.is_empty() {
        // A `match` that came to nothing must not widen into one that selects every NIC.
        matches.name = name_from_key(device, entry)?.as_str().parse().ok();
    }
    let literal: Option<InterfaceName> = matches.name.as_ref().and_then(|glob| glob.as_str().parse().ok());
    let by_name_alone = literal.is_some() && matches.mac.is_none() && matches.drivers.is_empty();
    let rename = set_name.is_some() && !(by_name_alone && set_name == literal);
    if by_name_alone && !rename {
        if literal.as_ref().is_some_and(|name| name.as_str() == "lo") {
            return Some((Kind::Loopback, literal));
        }
        matches = Match::default();
    }
    let offloads =
        Offload::ALL.iter().filter_map(|offload| Some((*offload, device.optional(offload.as_str())?)));
    let physical = Physical {
        offloads: offloads.collect(),
        matches,
        rename,
        found_mac: None,
        found: Vec::new(),
        wake_on_lan: device.optional("wakeonlan").unwrap_or(false),
        emit_lldp: device.optional("emit-lldp").unwrap_or(false),
        infiniband_mode: device.optional("infiniband-mode"),
    };
    Some((Kind::nic(physical), set_name.or(literal)))
}

fn read_bond(device: &mut Section, entry: &Entry) -> Option<(Kind, Option<InterfaceName>)> {
    let mut bond = Bond { members: device.list("interfaces"), ..Bond::default() };
    device.child("parameters", |parameters| bond::read_options(parameters, &mut bond));
    Some((Kind::Bond(bond), name_from_key(device, entry)))
}

fn read_vlan(device: &mut Section, entry: &Entry) -> Option<(Kind, Option<InterfaceName>)> {
    let (parent, VlanId(vlan_id)) = device.require("link").zip(device.require("id"))?;
    Some((Kind::Vlan(Vlan { parent, vlan_id }), name_from_key(device, entry)))
}

fn read_bridge(device: &mut Section, entry: &Entry) -> Option<(Kind, Option<InterfaceName>)> {
    let ports = device.list::<Id>("interfaces").into_iter().map(Port::from).collect();
    let mut bridge = Bridge { ports, ..Bridge::default() };
    device.child("parameters", |parameters| bridge::read_netplan(parameters, &mut bridge));
    Some((Kind::Bridge(bridge), name_from_key(device, entry)))
}
