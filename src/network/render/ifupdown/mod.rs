//! Debian's ifupdown, with the hooks of ifenslave and bridge-utils.
//!
//! There is one file, because `ifup -a` goes in order and lower devices have to come first. What
//! ifupdown has no option for is done with `ip` and `sysctl`.

mod ip;
mod link;
mod stanza;

use std::collections::{HashMap, HashSet};

use super::feature::{DhcpFeature, Feature};
use super::{File, Renderer, named};
use crate::base::Report;
use crate::network::model::{Family, Id, Interface, Kind, Network};

pub const RENDERER: Renderer =
    Renderer { name: "ifupdown", expresses, makes: |_, _| false, files, usable: Some(named::network) };

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    match feature {
        Optional | Activation(_) | KeepConfiguration | IgnoreCarrier | Address(..) | Route(_) => true,
        Dhcp(Family::Ipv4, DhcpFeature::Identifier) => true,
        NoIpv6LinkLocal | Ipv6Mtu | Ipv6Privacy | Ipv6AddressGeneration | Ipv6Token => true,
        _ => feature.is_common(),
    }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let network = named::network(network, &RENDERER, report);
    let lower: HashSet<&Id> =
        network.interfaces.iter().flat_map(|interface| interface.kind.lower()).collect();
    let mtus = network.interfaces.iter().filter_map(|each| Some((&each.id, each.mtu?))).collect();
    let mut early_vlans: HashMap<&Id, Vec<String>> = HashMap::new();
    for interface in &network.interfaces {
        if let Kind::Vlan(vlan) = &interface.kind {
            early_vlans.entry(&vlan.parent).or_default().extend(link::early_vlan(interface, vlan));
        }
    }

    let mut contents = super::header();
    for interface in &network.interfaces {
        RENDERER.check(interface, report);
        contents += &activation(interface, lower.contains(&interface.id), report);
        let mut stanzas = ip::stanzas(interface);
        link::write(&mut stanzas.head, interface, report);
        link::write_mtu(&mut stanzas.head, interface, &mtus);
        ip::write(&mut stanzas, interface, &network.dns_for(interface), report);
        for command in early_vlans.get(&interface.id).into_iter().flatten() {
            stanzas.head.attempt("post-up", command);
        }
        contents += &stanzas.into_text();
    }
    RENDERER.check_global_dns(&network, report);
    if network.interfaces.is_empty() {
        return Vec::new();
    }

    let mut files = named::link_files(&network);
    files.push(File { path: "/etc/network/interfaces.d/10-firstlight".into(), mode: 0o644, contents });
    files
}

fn activation(interface: &Interface, is_built_on: bool, report: &mut Report) -> String {
    let name = interface.label();
    let mut lines = String::from("\n");
    if interface.activation.is_none() {
        // On a first boot udev has announced the NIC before this file exists, so hotplug alone will not do.
        lines += &format!("auto {name}\n");
        // A member that udev brings up at the wrong moment cannot join its bond.
        if interface.kind.physical().is_some() && !is_built_on {
            lines += &format!("allow-hotplug {name}\n");
        }
        // Boot waits for nothing but leases.
        if interface.optional && (interface.ip.dhcp4.is_some() || interface.ip.dhcp6.is_some()) {
            RENDERER.warn(interface, "`optional: true` with DHCP", report);
        }
    }
    if interface.keep_configuration {
        lines += &format!("no-auto-down {name}\n");
    }
    lines
}
