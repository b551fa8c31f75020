//! network-config version 2, which is netplan's format: the devices.

use super::section::{Section, text_at};
use super::value::{Mtu, VlanId};
use super::{Format, bond, bridge, v2_ip};
use crate::base::yaml::Entry;
use crate::base::{Node, Position, Severity};
use crate::network::model::*;

pub const FORMAT: Format = Format { version: Some(2), keys: &GROUPS, path: "network", read };

const GROUPS: [&str; 11] = [
    "ethernets",
    "bonds",
    "vlans",
    "bridges",
    "dummy-devices",
    "vrfs",
    "tunnels",
    "wifis",
    "modems",
    "nm-devices",
    "virtual-ethernets",
];
// netplan's keys that the model lacks.
const OF_ANY_DEVICE: &[&str] = &[
    "auth",
    "hairpin",
    "neigh-suppress",
    "networkmanager",
    "openvswitch",
    "optional-addresses",
    "port-mac-learning",
];
const OF_SR_IOV: &[&str] =
    &["delay-virtual-functions-rebind", "embedded-switch-mode", "link", "virtual-function-count"];

/// Gathers what only netplan can be told.
#[derive(Default)]
pub(super) struct Reader(Passthrough);

fn read(top: &mut Section) -> Network {
    let (mut reader, mut network) = (Reader::default(), Network::default());
    reader.renderer(top);
    reader.pass(top, &["openvswitch"]);
    for group in GROUPS {
        for entry in top.entries(group, Severity::Error) {
            // netplan allows this among the devices.
            if entry.key == "renderer" && entry.value.text().is_some() {
                reader.check_renderer(top, &entry.value);
                continue;
            }
            let (id, earlier) = (Id::from_label(entry.key.trim()), top.report.problems().len());
            let path = top.path_to(&format!("{group}.{id}"));
            network.interfaces.extend(Section::read(&entry.value, path, top.report, |device| {
                let (kind, name) = reader.device(group, device, entry)?;
                Some(reader.common(device, Interface::new(id, name, kind, entry.position)))
            }));
            top.report.blame(earlier, entry.key.trim());
        }
    }
    let patch_pairs = top.peek("openvswitch").into_iter().flat_map(|switch| switch.items_at("ports"));
    for port in patch_pairs.flat_map(Node::items) {
        let (id, kind) = (Id::from_label(port.text().unwrap_or_default()), Special::Other { uplink: false });
        network.interfaces.push(Interface::new(id, None, Kind::Special(kind), port.position));
    }
    let has_special = network.interfaces.iter().any(|interface| matches!(interface.kind, Kind::Special(_)));
    network.netplan =
        Some(reader.0).filter(|passthrough| has_special || *passthrough != Passthrough::default());
    network
}

impl Reader {
    pub(super) fn pass(&mut self, section: &mut Section, keys: &[&'static str]) {
        for key in keys {
            if let Some(node) = section.node(key) {
                self.0.needs_open_vswitch |= *key == "openvswitch";
                self.note(section.path_to(key), node.position);
            }
        }
    }

    pub(super) fn note(&mut self, path: String, position: Position) {
        self.0.settings.push(Setting { path, origin: position.into() });
    }

    fn renderer(&mut self, section: &mut Section) {
        if let Some(node) = section.node("renderer") {
            self.check_renderer(section, node);
        }
    }

    /// The choice between netplan's own backends says nothing to any other.
    fn check_renderer(&mut self, section: &mut Section, node: &Node) {
        match node.text().unwrap_or_default().to_ascii_lowercase().as_str() {
            "networkd" => {}
            "networkmanager" => self.0.needs_network_manager = true,
            "sriov" => self.note(section.path_to("renderer"), node.position),
            _ => section.unsupported("renderer", node),
        }
    }

    /// The kind of a device, and its kernel name if that is known.
    fn device(
        &mut self,
        group: &str,
        device: &mut Section,
        entry: &Entry,
    ) -> Option<(Kind, Option<InterfaceName>)> {
        let special = match group {
            "ethernets" => {
                self.pass(device, OF_SR_IOV);
                return read_ethernet(device, entry);
            }
            "bonds" => return self.bond(device, entry),
            "vlans" => return read_vlan(device, entry),
            "bridges" => return read_bridge(device, entry),
            "wifis" => {
                let (kind, name) = read_ethernet(device, entry)?;
                let wifi = Wifi {
                    nic: kind.physical().cloned().unwrap_or_default(),
                    access_points: self.access_points(device),
                };
                return Some((Kind::Special(Special::Wifi(wifi)), name));
            }
            "dummy-devices" => Special::Dummy,
            "vrfs" => self.vrf(device)?,
            "tunnels" => self.tunnel(device)?,
            _ => Special::Other { uplink: group != "virtual-ethernets" },
        };
        if matches!(special, Special::Other { .. }) {
            device.drain();
            return Some((Kind::Special(special), None));
        }
        Some((Kind::Special(special), name_from_key(device, entry)))
    }

    fn bond(&mut self, device: &mut Section, entry: &Entry) -> Option<(Kind, Option<InterfaceName>)> {
        let mut bond = Bond { members: device.list("interfaces"), ..Bond::default() };
        let mode = device.peek("parameters").and_then(|parameters| parameters.text_at("mode"));
        if let Some((_, nearest)) = bond::SWITCH_MODES.iter().find(|(name, _)| Some(*name) == mode) {
            (bond.mode, self.0.needs_open_vswitch) = (*nearest, true);
            self.pass(device, &["parameters"]);
        } else {
            device.child("parameters", |parameters| bond::read_options(parameters, &mut bond));
        }
        Some((Kind::Bond(bond), name_from_key(device, entry)))
    }

    fn common(&mut self, device: &mut Section, interface: Interface) -> Interface {
        self.renderer(device);
        self.pass(device, OF_ANY_DEVICE);
        let mac = device.node("macaddress").and_then(|node| match node.text() {
            Some("permanent" | "preserve") => None,
            Some("random" | "stable" | "stable-ssid") => {
                self.pass(device, &["macaddress"]);
                None
            }
            _ => device.convert("macaddress", node, Severity::Error),
        });
        read_settings(device, Interface { mac, ..interface })
    }
}

fn read_settings(device: &mut Section, interface: Interface) -> Interface {
    let mut ip = v2_ip::read(device);
    if interface.kind != Kind::Loopback && !ip.link_local_families().ipv6 {
        // Unlike the other formats, this one leaves IPv6 up on a device with no addresses.
        ip.link_local.get_or_insert(LinkLocal { ipv4: false, ipv6: true });
    }
    match &interface.kind {
        Kind::Special(Special::Vrf(Vrf { table, .. })) => {
            let tables = ip
                .routes
                .iter_mut()
                .map(|it| &mut it.table)
                .chain(ip.rules.iter_mut().map(|it| &mut it.table));
            tables.for_each(|own| _ = own.get_or_insert(*table));
            ip.accept_ra.get_or_insert(false);
        }
        // No router advertises there.
        Kind::Special(Special::Dummy | Special::Wireguard(_)) => _ = ip.accept_ra.get_or_insert(false),
        _ => {}
    }
    Interface {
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
