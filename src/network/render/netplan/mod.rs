//! netplan, with only the keys that version 0.106 takes: one that it does not know fails every device.

mod ip;
mod parameters;
mod verbatim;

pub use verbatim::verbatim;

use std::collections::{BTreeMap, HashMap};

use super::document::Map;
use super::feature::{AddressFeature, DhcpFeature, Feature, RouteFeature};
use super::{File, Renderer};
use crate::base::Report;
use crate::network::model::{Family, Id, Interface, Kind, Network, Physical, Port};

pub const RENDERER: Renderer =
    Renderer { name: "netplan", expresses, makes: |_, _| false, files, usable: None };

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    match feature {
        Optional | Activation(_) | KeepConfiguration | IgnoreCarrier | EmitLldp => true,
        Address(_, AddressFeature::Label | AddressFeature::Deprecated) | Route(RouteFeature::Kind(_)) => true,
        Ipv4LinkLocal | NoIpv6LinkLocal | Ipv6Mtu | Ipv6Privacy | Ipv6AddressGeneration | Ipv6Token => true,
        Dhcp(family, feature) => family == Family::Ipv4 || feature != DhcpFeature::Identifier,
        _ => feature.is_common(),
    }
}

/// What each interface is called in the file.
struct Keys<'a>(HashMap<&'a Id, String>);

impl Keys<'_> {
    fn of(&self, id: &Id) -> String {
        self.0.get(id).map_or_else(|| id.to_string(), String::clone)
    }

    fn list<'a>(&self, ids: impl IntoIterator<Item = &'a Id>) -> Vec<String> {
        ids.into_iter().map(|id| self.of(id)).collect()
    }
}

/// The maps of devices, in the order in which they are written.
const GROUPS: [&str; 4] = ["ethernets", "bonds", "vlans", "bridges"];

fn group(kind: &Kind) -> usize {
    match kind {
        Kind::Ethernet(_) | Kind::Infiniband(_) | Kind::Loopback | Kind::Special(_) => 0,
        Kind::Bond(_) => 1,
        Kind::Vlan(_) => 2,
        Kind::Bridge(_) => 3,
    }
}

/// Which file each interface goes in.
///
/// netplan reads a file twice if it mentions a device before defining it, and then refuses a port's
/// cost or priority as a repeat. Where there are such ports, that mention moves to a later file.
fn file_numbers(network: &Network) -> Vec<usize> {
    let is_tuned = |port: &Port| port.cost.is_some() || port.priority.is_some();
    let needs_one_pass = network.interfaces.iter().any(
        |interface| matches!(&interface.kind, Kind::Bridge(bridge) if bridge.ports.iter().any(is_tuned)),
    );
    let mut places: HashMap<&Id, (usize, usize)> = HashMap::new();
    let place = network.interfaces.iter().map(|interface| {
        let own_group = group(&interface.kind);
        let lower = interface.kind.lower().into_iter().filter_map(|id| places.get(id));
        let earliest = lower.map(|(file, group)| file + usize::from(needs_one_pass && *group > own_group));
        let file = earliest.max().unwrap_or(0);
        places.insert(&interface.id, (file, own_group));
        file
    });
    place.collect()
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let patterns = network.interfaces.iter().filter(|interface| interface.is_pattern());
    // netplan names networkd's files after the keys and the first match wins, so a pattern must sort last.
    let keys = Keys(patterns.map(|interface| (&interface.id, format!("~{}", interface.id))).collect());
    let mut files: BTreeMap<usize, [Map; GROUPS.len()]> = BTreeMap::new();
    for (interface, number) in network.interfaces.iter().zip(file_numbers(network)) {
        RENDERER.check(interface, report);
        let key = keys.of(&interface.id);
        if key == "renderer" {
            report.error(interface.origin, "netplan cannot have an interface called `renderer`");
        }
        let device = match &interface.kind {
            Kind::Loopback | Kind::Special(_) => Map::new(),
            Kind::Ethernet(nic) | Kind::Infiniband(nic) => ethernet(interface, nic),
            Kind::Bond(bond) => parameters::bond(interface, bond, &keys, report),
            Kind::Vlan(vlan) => {
                Map::new().number("id", u32::from(vlan.vlan_id)).text("link", keys.of(&vlan.parent))
            }
            Kind::Bridge(bridge) => parameters::bridge(interface, bridge, &keys, report),
        };
        let device = device.append(link(interface)).append(ip::settings(network, interface, report));
        let devices = &mut files.entry(number).or_default()[group(&interface.kind)];
        *devices = std::mem::take(devices).map(&key, device);
    }
    RENDERER.check_global_dns(network, report);
    files.into_iter().map(|(number, groups)| file(number, groups)).collect()
}

fn file(number: usize, groups: [Map; GROUPS.len()]) -> File {
    let top = Map::new().number("version", 2);
    let top = GROUPS.into_iter().zip(groups).fold(top, |top, (name, devices)| top.map(name, devices));
    let name = if number == 0 { "50-firstlight".into() } else { format!("51-firstlight-{number:04}") };
    File {
        path: format!("/etc/netplan/{name}.yaml"),
        mode: 0o600,
        contents: Map::new().map("network", top).into_text(),
    }
}

fn ethernet(interface: &Interface, nic: &Physical) -> Map {
    let matches = Map::new()
        .optional_text("macaddress", nic.matches.mac)
        .optional_text("name", nic.matches.name.as_ref());
    let matches = match &nic.matches.drivers[..] {
        [driver] => matches.text("driver", driver),
        drivers => matches.list("driver", drivers),
    };
    let new_name = interface.name.as_ref().filter(|_| nic.rename && !matches.is_empty());
    let device = Map::new()
        .map("match", matches)
        .optional_text("set-name", new_name)
        .enable("wakeonlan", nic.wake_on_lan)
        .enable("emit-lldp", nic.emit_lldp)
        .optional_text("infiniband-mode", nic.infiniband_mode);
    nic.offloads.iter().fold(device, |device, (offload, on)| device.flag(offload.as_str(), *on))
}

fn link(interface: &Interface) -> Map {
    Map::new()
        .optional_text("macaddress", interface.mac)
        .number("mtu", interface.mtu)
        // One dead bond member must not hold up the boot.
        .enable("optional", interface.optional || !interface.reaches_a_network())
        .optional_text("activation-mode", interface.activation)
        .enable("critical", interface.keep_configuration)
        .enable("ignore-carrier", interface.ignore_carrier)
}
