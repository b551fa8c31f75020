//! Red Hat's `ifcfg` files, as the network scripts read them.
//!
//! Where NetworkManager's reader of these files has another name for a key, both are written.

mod ip;

use std::collections::HashSet;

use super::feature::{AddressFeature, DhcpFeature, Feature};
use super::iproute::Words;
use super::lines::Lines;
use super::stack::{UsedBy, used_by};
use super::{File, Renderer, named, sysconfig};
use crate::base::Report;
use crate::network::model::{Bond, BondOption, Bridge, Family, InfinibandMode, Interface, Kind, Network};

pub const RENDERER: Renderer =
    Renderer { name: "ifcfg", expresses, makes: |_, _| false, files, usable: Some(sysconfig::network) };

fn expresses(feature: Feature) -> bool {
    use {DhcpFeature as D, Feature::*};
    match feature {
        Activation(_) | Address(_, AddressFeature::Broadcast) | Ipv6Mtu | Ipv6Privacy | Route(_) => true,
        Dhcp(Family::Ipv4, D::UseDns | D::UseNtp | D::UseRoutes | D::SendHostname | D::Hostname) => true,
        _ => feature.is_common(),
    }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let network = sysconfig::network(network, &RENDERER, report);
    let used_by = used_by(&network);
    let mut files = named::link_files(&network);
    let mut destinations = HashSet::new();
    for interface in &network.interfaces {
        let mut variables = Lines::shell();
        write_link(&mut variables, interface, report);
        write_membership(&mut variables, &used_by[&interface.id]);
        ip::write(&mut variables, interface, &network.dns_for(interface), report);
        let routes = RENDERER.distinct_routes(interface, report);
        // All are written, since either interface may be down.
        for route in routes.iter().filter(|route| !destinations.insert((route.to, route.table, route.metric)))
        {
            let what = format!("a route to {} beside another interface's with the same metric", route.to);
            RENDERER.warn(interface, what, report);
        }
        for (kind, lines) in [
            ("ifcfg", variables.to_vec()),
            ("route", ip::route_lines(interface, &routes, Family::Ipv4)),
            ("route6", ip::route_lines(interface, &routes, Family::Ipv6)),
            ("rule", ip::rules(interface, Family::Ipv4)),
            ("rule6", ip::rules(interface, Family::Ipv6)),
        ] {
            let path = format!("/etc/sysconfig/network-scripts/{kind}-{}", interface.id);
            files.extend(sysconfig::file(path, lines));
        }
    }
    files
}

fn write_link(variables: &mut Lines, interface: &Interface, report: &mut Report) {
    variables
        .set("DEVICE", &interface.id)
        .flag("ONBOOT", interface.activation.is_none())
        .flag("HOTPLUG", interface.activation.map(|_| false))
        .each("MACADDR", interface.mac)
        .each("MTU", interface.mtu);
    match &interface.kind {
        Kind::Ethernet(_) | Kind::Loopback | Kind::Special(_) => variables.set("TYPE", "Ethernet"),
        Kind::Infiniband(nic) => variables
            .set("TYPE", "InfiniBand")
            .flag("CONNECTED_MODE", nic.infiniband_mode.map(|mode| mode == InfinibandMode::Connected)),
        Kind::Vlan(vlan) => variables
            .set("TYPE", "Vlan")
            .flag("VLAN", true)
            .set("PHYSDEV", &vlan.parent)
            .set("VID", vlan.vlan_id)
            .set("VLAN_ID", vlan.vlan_id),
        Kind::Bond(bond) => variables
            .set("TYPE", "Bond")
            .flag("BONDING_MASTER", true)
            .spaced("BONDING_OPTS", bond_options(interface, bond, report)),
        Kind::Bridge(bridge) => variables
            .set("TYPE", "Bridge")
            .flag("STP", bridge.stp == Some(true))
            .spaced("BRIDGING_OPTS", bridge_options(bridge).0),
    };
}

/// Each is written to the file of its name in sysfs.
fn bond_options(interface: &Interface, bond: &Bond, report: &mut Report) -> Vec<String> {
    let known = bond.options.0.iter().map(|(option, value)| (option.as_str(), value.to_string()));
    let unknown = bond.unknown_options.iter().map(|(option, value)| (option.as_str(), value.to_string()));
    let mut options = vec![format!("mode={}", bond.mode)];
    for (option, value) in known.chain(unknown) {
        if option == BondOption::NsIp6Target.as_str() || option.contains('/') {
            RENDERER.warn_of_bond_option(interface, option, value, report);
        } else {
            options.push(format!("{option}={value}"));
        }
    }
    options
}

/// These go to sysfs too, where times are hundredths of a second. The unit of `DELAY` varies.
fn bridge_options(bridge: &Bridge) -> Words {
    let time = |ms: Option<u32>| ms.map(|ms| ms.div_ceil(10));
    Words::default()
        .assign("priority", bridge.priority)
        .assign("forward_delay", time(bridge.forward_delay_ms))
        .assign("hello_time", time(bridge.hello_time_ms))
        .assign("max_age", time(bridge.max_age_ms))
        .assign("ageing_time", time(bridge.ageing_time_ms))
}

fn write_membership(variables: &mut Lines, used_by: &UsedBy) {
    if let Some((bond, _)) = used_by.bond {
        variables.set("MASTER", bond).flag("SLAVE", true);
    }
    if let Some((bridge, port)) = used_by.bridge {
        let options = Words::default().assign("path_cost", port.cost).assign("priority", port.priority);
        variables.set("BRIDGE", bridge).spaced("BRIDGING_OPTS", options.0);
    }
}
