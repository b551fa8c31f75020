//! SUSE's wicked, through its `ifcfg` files.

mod bond;
mod ip;

use super::feature::{AddressFeature, DhcpFeature, Feature};
use super::lines::Lines;
use super::stack::used_by;
use super::{File, Renderer, named, sysconfig};
use crate::base::Report;
use crate::network::model::{Activation, Bridge, Family, Interface, Kind, Network, Port};

pub const RENDERER: Renderer =
    Renderer { name: "wicked", expresses, makes: |_, _| false, files, usable: Some(sysconfig::network) };

fn expresses(feature: Feature) -> bool {
    use {AddressFeature as A, DhcpFeature as D, Feature::*};
    match feature {
        Optional | Activation(_) | KeepConfiguration | IgnoreCarrier | Ipv6Privacy | Route(_) => true,
        Address(_, A::Peer | A::Broadcast | A::Label | A::Scope) => true,
        Dhcp(_, D::UseDns | D::UseNtp | D::UseHostname | D::SendHostname | D::Hostname) => true,
        Dhcp(Family::Ipv4, D::UseMtu | D::UseRoutes | D::Identifier) => true,
        _ => feature.is_common(),
    }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let network = sysconfig::network(network, &RENDERER, report);
    let used_by = used_by(&network);
    let mut files = named::link_files(&network);
    for interface in &network.interfaces {
        let is_bonded = used_by[&interface.id].bond.is_some();
        let mut variables = Lines::shell();
        variables.set("STARTMODE", start_mode(interface, is_bonded));
        write_link(&mut variables, interface, report);
        ip::write(&mut variables, interface);
        files.extend(ip::dns_script(&mut variables, interface, &network.dns_for(interface)));
        for (kind, lines) in [
            ("ifcfg", variables.to_vec()),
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

fn write_link(variables: &mut Lines, interface: &Interface, report: &mut Report) {
    let is_empty_bridge = matches!(&interface.kind, Kind::Bridge(bridge) if bridge.ports.is_empty());
    variables
        .each("LLADDR", interface.mac)
        .each("MTU", interface.mtu)
        .flag("LINK_REQUIRED", (interface.ignore_carrier || is_empty_bridge).then_some(false));
    match &interface.kind {
        Kind::Ethernet(nic) | Kind::Infiniband(nic) => {
            variables.each("IPOIB_MODE", nic.infiniband_mode);
        }
        Kind::Vlan(vlan) => {
            variables.set("ETHERDEVICE", &vlan.parent).set("VLAN_ID", vlan.vlan_id);
        }
        Kind::Bond(bond) => bond::write(variables, interface, bond, report),
        Kind::Bridge(bridge) => write_bridge(variables, bridge),
        Kind::Loopback | Kind::Special(_) => {}
    }
    if interface.label().starts_with('_') {
        RENDERER.warn(interface, format!("`name: {}`, which starts with `_`", interface.id), report);
    }
}

fn write_bridge(variables: &mut Lines, bridge: &Bridge) {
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
        .each("BRIDGE_PRIORITY", bridge.priority)
        .each("BRIDGE_FORWARDDELAY", seconds(bridge.forward_delay_ms))
        .each("BRIDGE_HELLOTIME", seconds(bridge.hello_time_ms))
        .each("BRIDGE_MAXAGE", seconds(bridge.max_age_ms))
        .each("BRIDGE_AGEINGTIME", seconds(bridge.ageing_time_ms))
        .spaced("BRIDGE_PATHCOSTS", per_port(|port| port.cost))
        .spaced("BRIDGE_PORTPRIORITIES", per_port(|port| port.priority.map(u16::from)));
}
