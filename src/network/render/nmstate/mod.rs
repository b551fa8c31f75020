//! A state file for `nmstate.service`, which hands it to NetworkManager.

mod device;
mod ip;
mod routing;

use std::collections::{HashMap, HashSet};

use super::document::Map;
use super::feature::{DhcpFeature, Feature, RouteFeature};
use super::networkmanager::limits;
use super::unsupported::Backend;
use super::{File, Renderer, networkd, patterns};
use crate::base::problem::Report;
use crate::network::model::{Activation, Dns, Family, Id, Interface, Kind, Network, RouteKind};

pub const RENDERER: Renderer = Renderer { name: BACKEND.name, files, kept: Some(kept) };

const BACKEND: Backend = Backend { name: "nmstate", expresses };

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    use RouteKind::{Blackhole, Prohibit, Unreachable};
    use {DhcpFeature as D, RouteFeature as R};
    match feature {
        Mac | Mtu | Activation(self::Activation::Off) | WakeOnLan | Offload | InfinibandMode => true,
        BridgeParameter | BridgePortParameter | Dhcp(Family::Ipv4, D::Identifier) => true,
        Dhcp(Family::Ipv6, D::Identifier) => false,
        Dhcp(_, D::UseDns | D::UseRoutes | D::SendHostname | D::Hostname | D::RouteMetric) => true,
        Dhcp6Mode(_) | RefuseRa | RaUseDns | NoIpv6LinkLocal | Ipv6AddressGeneration | Ipv6Token | Rule => {
            true
        }
        Route(R::OnLink | R::Metric | R::Table | R::Source | R::Scope | R::Mtu) => true,
        Route(R::CongestionWindow | R::AdvertisedReceiveWindow | R::AdvertisedMss) => true,
        Route(R::Kind(Blackhole | Unreachable | Prohibit)) => true,
        _ => false,
    }
}

/// The interfaces that are in the file.
type Written<'a> = HashMap<&'a Id, &'a Interface>;

fn kept(network: &Network, _: &mut Report) -> Network {
    let network = patterns::spread(network);
    let mut written = Written::new();
    let mut interfaces = Vec::new();
    for interface in &network.interfaces {
        if obstacle(interface, &written).is_none() {
            written.insert(&interface.id, interface);
            interfaces.push(interface.clone());
        }
    }
    Network { interfaces, ..Network::default() }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let network = &*patterns::spread(network);
    let ports: HashSet<&Id> = network.interfaces.iter().flat_map(|upper| upper.kind.members()).collect();
    let (mut files, mut devices, mut routes, mut rules) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut written, mut resolving, mut resolvers) = (Written::new(), HashSet::new(), Vec::new());
    let waiting = limits::waiting(network);
    for interface in &network.interfaces {
        files.extend(networkd::link_file(interface));
        if let Some(what) = obstacle(interface, &written) {
            BACKEND.warn(interface, format_args!("{what}, so the interface was left out"), report);
            continue;
        }
        BACKEND.check(interface, report);
        let mut device = device::settings(interface, waiting.contains(&interface.id), &written, report);
        if ports.contains(&interface.id) {
            limits::warn_of_port_settings(&BACKEND, interface, report);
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
        dns.append(limits::usable_dns(&BACKEND, Some(interface), &interface.ip.dns, &resolving, report));
    }
    dns.append(limits::usable_dns(&BACKEND, None, &network.dns, &resolving, report));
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
fn obstacle(interface: &Interface, written: &Written) -> Option<String> {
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
