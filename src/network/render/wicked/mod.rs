//! SUSE's wicked, through its `ifcfg` files.

mod bond;
mod ip;

use super::feature::{AddressFeature, DhcpFeature, Feature};
use super::sysconfig::{self, Variables};
use super::unsupported::Backend;
use super::uppers::uppers;
use super::{File, Renderer, named};
use crate::base::problem::Report;
use crate::network::model::{Activation, Bridge, Family, Interface, Kind, Network, Port};

pub const RENDERER: Renderer = Renderer { name: BACKEND.name, files, kept: Some(kept) };

const BACKEND: Backend = Backend { name: "wicked", expresses };

fn expresses(feature: Feature) -> bool {
    use {AddressFeature as A, DhcpFeature as D, Feature::*};
    matches!(
        feature,
        Mac | Mtu
            | Optional
            | Activation(_)
            | KeepConfiguration
            | IgnoreCarrier
            | WakeOnLan
            | Offload
            | InfinibandMode
            | BridgeParameter
            | BridgePortParameter
            | Address(_, A::Peer | A::Broadcast | A::Label | A::Scope)
            | Dhcp(_, D::UseDns | D::UseNtp | D::UseHostname | D::SendHostname | D::Hostname)
            | Dhcp(Family::Ipv4, D::UseMtu | D::UseRoutes | D::RouteMetric | D::Identifier)
            | Dhcp6Mode(_)
            | RefuseRa
            | Ipv6Privacy
            | Route(_)
            | Rule
    )
}

fn kept(network: &Network, report: &mut Report) -> Network {
    sysconfig::network(network, &BACKEND, report)
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let network = kept(network, report);
    let uppers = uppers(&network);
    let mut files = named::link_files(&network);
    for interface in &network.interfaces {
        let is_bonded = uppers.get(&interface.id).is_some_and(|upper| upper.bond.is_some());
        let mut variables = Variables::default();
        variables.set("STARTMODE", start_mode(interface, is_bonded));
        write_link(&mut variables, interface, report);
        ip::write(&mut variables, interface);
        files.extend(ip::dns_script(&mut variables, interface, &network.dns_for(interface)));
        for (kind, lines) in [
            ("ifcfg", variables.0),
            ("ifroute", ip::routes(interface, report)),
            ("ifrule", ip::rules(interface)),
            ("ifsysctl", ip::sysctls(interface)),
        ] {
            files.extend(sysconfig::file(format!("/etc/sysconfig/network/{kind}-{}", interface.id), lines));
        }
    }
    files
}

fn start_mode(interface: &Interface, is_bonded: bool) -> &'static str {
    match interface.activation {
        Some(Activation::Manual) => "manual",
        Some(Activation::Off) => "off",
        None if interface.keep_configuration => "nfsroot",
        // Started at boot too, but not waited for.
        None if interface.optional || is_bonded => "hotplug",
        None => "auto",
    }
}

fn write_link(variables: &mut Variables, interface: &Interface, report: &mut Report) {
    let is_empty_bridge = matches!(&interface.kind, Kind::Bridge(bridge) if bridge.ports.is_empty());
    variables
        .maybe("LLADDR", interface.mac)
        .maybe("MTU", interface.mtu)
        .flag("LINK_REQUIRED", (interface.ignore_carrier || is_empty_bridge).then_some(false));
    match &interface.kind {
        Kind::Ethernet(nic) | Kind::Infiniband(nic) => {
            variables.maybe("IPOIB_MODE", nic.infiniband_mode);
        }
        Kind::Vlan(vlan) => {
            variables.set("ETHERDEVICE", &vlan.parent).set("VLAN_ID", vlan.vlan_id);
        }
        Kind::Bond(bond) => bond::write(variables, interface, bond, report),
        Kind::Bridge(bridge) => write_bridge(variables, bridge),
        Kind::Loopback => {}
    }
    if interface.label().starts_with('_') {
        BACKEND.warn(interface, format!("`name: {}`, which starts with `_`", interface.id), report);
    }
}

fn write_bridge(variables: &mut Variables, bridge: &Bridge) {
    let seconds = |ms: Option<u32>| ms.map(|ms| f64::from(ms) / 1000.0);
    // One word for each port, where `-` keeps the default.
    let per_port = |value: fn(&Port) -> Option<u16>| {
        let is_used = bridge.ports.iter().any(|port| value(port).is_some());
        let ports = bridge.ports.iter().filter(move |_| is_used);
        ports.map(move |port| value(port).map_or("-".into(), |value| value.to_string()))
    };
    variables
        .flag("BRIDGE", true)
        .spaced("BRIDGE_PORTS", bridge.ports.iter().map(|port| &port.id))
        .set("BRIDGE_STP", if bridge.stp == Some(true) { "on" } else { "off" })
        .maybe("BRIDGE_PRIORITY", bridge.priority)
        .maybe("BRIDGE_FORWARDDELAY", seconds(bridge.forward_delay_ms))
        .maybe("BRIDGE_HELLOTIME", seconds(bridge.hello_time_ms))
        .maybe("BRIDGE_MAXAGE", seconds(bridge.max_age_ms))
        .maybe("BRIDGE_AGEINGTIME", seconds(bridge.ageing_time_ms))
        .spaced("BRIDGE_PATHCOSTS", per_port(|port| port.cost))
        .spaced("BRIDGE_PORTPRIORITIES", per_port(|port| port.priority.map(u16::from)));
}
