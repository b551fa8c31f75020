//! netplan, with only the keys that version 0.106 takes: one that it does not know fails every device.

mod ip;
mod parameters;

use std::collections::HashSet;

use super::document::Map;
use super::feature::{AddressFeature, DhcpFeature, Feature, RouteFeature};
use super::unsupported::Backend;
use super::{File, Renderer};
use crate::network::model::{Family, Id, Interface, Kind, Network, Physical};
use crate::problem::Report;

pub const RENDERER: Renderer = Renderer { name: BACKEND.name, files };

const BACKEND: Backend = Backend { name: "netplan", expresses };

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    use RouteFeature as R;
    match feature {
        Mac | Mtu | Optional | Activation(_) | KeepConfiguration | IgnoreCarrier | WakeOnLan => true,
        EmitLldp | Offload | InfinibandMode | BridgeParameter | BridgePortParameter => true,
        Address(_, AddressFeature::Label | AddressFeature::Deprecated) => true,
        Dhcp(family, feature) => family == Family::Ipv4 || feature != DhcpFeature::Identifier,
        Dhcp6Mode(_) | RefuseRa | Ipv4LinkLocal | NoIpv6LinkLocal => true,
        Ipv6Mtu | Ipv6Privacy | Ipv6AddressGeneration | Ipv6Token | Rule => true,
        Route(R::OnLink | R::Metric | R::Table | R::Source | R::Kind(_) | R::Scope | R::Mtu) => true,
        Route(R::CongestionWindow | R::AdvertisedReceiveWindow) => true,
        _ => false,
    }
}

/// What each interface is called in the file.
struct Keys<'a> {
    patterns: HashSet<&'a Id>,
}

impl Keys<'_> {
    /// netplan names networkd's files after these and the first match wins, so a pattern must sort last.
    fn of(&self, id: &Id) -> String {
        if self.patterns.contains(id) { format!("~{id}") } else { id.to_string() }
    }

    fn list<'a>(&self, ids: impl IntoIterator<Item = &'a Id>) -> Vec<String> {
        ids.into_iter().map(|id| self.of(id)).collect()
    }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let patterns = network.interfaces.iter().filter(|interface| interface.is_pattern());
    let keys = Keys { patterns: patterns.map(|interface| &interface.id).collect() };
    let mut groups = ["ethernets", "bonds", "vlans", "bridges"].map(|name| (name, Map::new()));
    for interface in &network.interfaces {
        BACKEND.check(interface, report);
        let key = keys.of(&interface.id);
        if key == "renderer" {
            report.error(interface.origin, "netplan cannot have an interface called `renderer`");
        }
        let (group, device) = match &interface.kind {
            Kind::Loopback => (0, Map::new()),
            Kind::Ethernet(nic) | Kind::Infiniband(nic) => (0, ethernet(interface, nic)),
            Kind::Bond(bond) => (1, parameters::bond(interface, bond, &keys, report)),
            Kind::Vlan(vlan) => {
                (2, Map::new().number("id", u32::from(vlan.vlan_id)).text("link", keys.of(&vlan.parent)))
            }
            Kind::Bridge(bridge) => (3, parameters::bridge(interface, bridge, &keys, report)),
        };
        let device = device.append(link(interface)).append(ip::settings(network, interface, report));
        let (_, devices) = &mut groups[group];
        *devices = std::mem::take(devices).map(&key, device);
    }
    BACKEND.check_global_dns(network, report);
    let top = Map::new().number("version", 2);
    let top = groups.into_iter().fold(top, |top, (name, devices)| top.map(name, devices));
    let contents = Map::new().map("network", top).into_text();
    vec![File { path: "/etc/netplan/50-firstlight.yaml".into(), mode: 0o600, contents }]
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
