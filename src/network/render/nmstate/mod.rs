//! A state file for `nmstate.service`, which hands it to NetworkManager.

mod device;
mod ip;
mod routing;

use std::collections::{HashMap, HashSet};

use super::document::Map;
use super::feature::Feature;
use super::networkmanager::limits;
use super::{File, Renderer, networkd, patterns};
use crate::base::Report;
use crate::network::model::{Activation, Dns, Family, Id, Interface, Kind, Network};

pub const RENDERER: Renderer =
    Renderer { name: "nmstate", expresses, makes: |_, _| false, files, usable: Some(usable) };

fn expresses(feature: Feature) -> bool {
    feature == Feature::Activation(Activation::Off) || limits::expresses(feature)
}

/// The interfaces that are in the file.
type Written<'a> = HashMap<&'a Id, &'a Interface>;

fn usable(network: &Network, _: &Renderer, _: &mut Report) -> Network {
    let network = patterns::expand(network);
    let mut written = Written::new();
    let mut interfaces = Vec::new();
    for interface in &network.interfaces {
        if unsupported(interface, &written).is_none() {
            written.insert(&interface.id, interface);
            interfaces.push(interface.clone());
        }
    }
    Network { interfaces, ..Network::default() }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let network = &*patterns::expand(network);
    let ports: HashSet<&Id> =
        network.interfaces.iter().flat_map(|interface| interface.kind.members()).collect();
    let (mut files, mut devices, mut routes, mut rules) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut written, mut resolving, mut resolvers) = (Written::new(), HashSet::new(), Vec::new());
    let not_started = limits::not_started(network);
    for interface in &network.interfaces {
        files.extend(networkd::link_file(interface));
        if let Some(what) = unsupported(interface, &written) {
            RENDERER.warn(interface, format_args!("{what}, so the interface was left out"), report);
            continue;
        }
        RENDERER.check(interface, report);
        let mut device = device::settings(interface, not_started.contains(&interface.id), &written, report);
        if ports.contains(&interface.id) {
            RENDERER.warn_of_ip(interface, "on a bridge port", "`", report);
        } else {
            device = device.append(ip::settings(interface, report));
            routes.extend(routing::routes(interface, report));
            rules.extend(routing::rules(interface, report));
            resolving.extend(ip::dns_families(interface));
            resolvers.push(interface);
        }
        devices.push(device);
        written.insert(&interface.id, interface);
    }
    // There is one resolver for all, which nmstate stores on some interface of the right family.
    let mut dns = Dns::default();
    for interface in resolvers {
        dns.append(limits::usable_dns(&RENDERER, Some(interface), &interface.ip.dns, &resolving, report));
    }
    dns.append(limits::usable_dns(&RENDERER, None, &network.dns, &resolving, report));
    if devices.is_empty() {
        return Vec::new();
    }
    let state = Map::new()
        .list("interfaces", devices)
        .map("routes", Map::new().list("config", routes))
        .map("route-rules", Map::new().list("config", rules))
        .map("dns-resolver", Map::new().map("config", resolver(dns)));
    files.push(File { path: "/etc/nmstate/firstlight.yml".into(), mode: 0o644, contents: state.into_text() });
    files
}

/// Why an interface cannot be named: nmstate selects a NIC by its name or its MAC, never by a pattern.
fn unsupported(interface: &Interface, written: &Written) -> Option<String> {
    match &interface.kind {
        Kind::Vlan(vlan) if !written.contains_key(&vlan.parent) => {
            Some(format!("a VLAN on `{}`", vlan.parent))
        }
        Kind::Ethernet(nic) | Kind::Infiniband(nic)
            if interface.name.is_none() && nic.matches.mac.is_none() =>
        {
            let name = nic.matches.name.iter().map(|glob| format!("`name: {glob}`"));
            let drivers = nic.matches.drivers.iter().map(|glob| format!("`driver: {glob}`"));
            Some(format!("a `match` on {}", name.chain(drivers).collect::<Vec<_>>().join(", ")))
        }
        _ => None,
    }
}

fn resolver(mut dns: Dns) -> Map {
    dns.remove_repeats();
    // nmstate refuses a server of one family between two of the other.
    let first = dns.servers.first().copied().map(Family::of);
    dns.servers.sort_by_key(|server| Some(Family::of(*server)) != first);
    Map::new().list("server", &dns.servers).list("search", &dns.search)
}
