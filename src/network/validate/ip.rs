//! Checks addresses, routes and rules, and makes every gateway reachable.

use std::collections::HashSet;
use std::net::IpAddr;

use crate::base::Report;
use crate::network::model::{Family, Interface, Kind, LEAST_IPV6_MTU, Network, Route, Rule, Special};
use crate::network::subnets::Subnets;

/// Backends copy the global list to every interface, so its length multiplies.
pub const MOST_GLOBAL_DNS_ENTRIES: usize = 64;

pub fn repair(network: &mut Network, report: &mut Report) {
    place_routes(network, report);
    for interface in &mut network.interfaces {
        let earlier = report.problems().len();
        check_addresses(interface, report);
        check_ipv6(interface, report);
        interface.ip.routes.iter_mut().for_each(|route| check_route(route, report));
        interface.ip.rules.iter_mut().for_each(|rule| check_rule(rule, report));
        report.blame(earlier, &interface.id);
        // A VRF's gateways are on its members.
        if !matches!(interface.kind, Kind::Special(Special::Vrf(_))) {
            reach_gateways(interface, report);
        }
        interface.ip.dns.remove_repeats();
    }
    network.dns.remove_repeats();
    if network.dns.servers.len() + network.dns.search.len() > MOST_GLOBAL_DNS_ENTRIES {
        let limit = MOST_GLOBAL_DNS_ENTRIES;
        report.error(None, format!("more than the limit of {limit} global name servers and search domains"));
    }
}

/// Gives a route with no interface to the one that holds its gateway, or to the only one that could.
fn place_routes(network: &mut Network, report: &mut Report) {
    let subnets = Subnets::of(&network.interfaces);
    let [only_ipv4, only_ipv6] = [Family::Ipv4, Family::Ipv6].map(|family| {
        only(&network.interfaces, |interface| interface.ip.is_dynamic(family)).or_else(|| {
            only(&network.interfaces, |Interface { ip, .. }| {
                ip.is_dynamic(family) || ip.has_address_in(family)
            })
        })
    });
    for route in network.routes.drain(..) {
        let fallback = if route.family() == Family::Ipv4 { only_ipv4 } else { only_ipv6 };
        match route.via.and_then(|gateway| subnets.owner(gateway)).or(fallback) {
            Some(at) => network.interfaces[at].ip.routes.push(route),
            None => {
                let message = format!("the route to `{}` was ignored: its interface is not clear", route.to);
                report.warn(route.origin, message).hint("move it to the `routes` of a subnet");
            }
        }
    }
}

fn only(interfaces: &[Interface], qualifies: impl Fn(&Interface) -> bool) -> Option<usize> {
    let mut found = (0..interfaces.len()).filter(|at| {
        let interface = &interfaces[*at];
        interface.kind != Kind::Loopback && qualifies(interface)
    });
    found.next().filter(|_| found.next().is_none())
}

fn check_addresses(Interface { id, ip, origin, .. }: &mut Interface, report: &mut Report) {
    let mut seen = HashSet::new();
    ip.addresses.retain(|given| seen.insert(given.address));
    for given in &mut ip.addresses {
        let (net, address) = (given.address, given.address.addr());
        if address.is_unspecified() || address.is_multicast() {
            report.error(*origin, format!("`{id}` cannot have the address `{net}`"));
        }
        if let Some(peer) = given.peer.filter(|peer| Family::of(*peer) != Family::of(address)) {
            report.error(*origin, format!("the address `{net}` cannot have the peer `{peer}`"));
        }
        if let Some(label) = given.label.take_if(|_| address.is_ipv6()) {
            report.warn(*origin, format!("the `label` of `{net}`, `{label}`, was ignored: IPv6 has none"));
        }
        if let Some(broadcast) = given.broadcast.take_if(|_| address.is_ipv6()) {
            let message = format!("the `broadcast` of `{net}`, `{broadcast}`, was ignored: IPv6 has none");
            report.warn(*origin, message);
        }
    }
}

fn check_ipv6(Interface { id, ip, origin, mtu, .. }: &mut Interface, report: &mut Report) {
    let is_dynamic = ip.is_dynamic(Family::Ipv6);
    if let Some(link_local) = ip.link_local.as_mut().filter(|families| is_dynamic && !families.ipv6) {
        link_local.ipv6 = true;
        report.warn(*origin, format!("`{id}` keeps IPv6 in `link-local`, because DHCPv6 and SLAAC need it"));
    }
    let uses_ipv6 = is_dynamic || ip.has_address_in(Family::Ipv6);
    if let Some(mtu) = mtu.filter(|mtu| uses_ipv6 && *mtu < LEAST_IPV6_MTU) {
        report.warn(*origin, format!("`{id}` has an `mtu` of {mtu}, but IPv6 needs {LEAST_IPV6_MTU}"));
    }
}

fn check_route(route: &mut Route, report: &mut Report) {
    let to = route.to;
    for (role, address) in [("gateway", route.via), ("source", route.source)] {
        if let Some(bad) =
            address.filter(|given| Family::of(*given) != route.family() || given.is_multicast())
        {
            report.error(route.origin, format!("the route to `{to}` cannot have the {role} `{bad}`"));
        }
    }
    if to != to.trunc() {
        route.to = to.trunc();
        report.note(route.origin, format!("the destination `{to}` was taken as `{}`", route.to));
    }
    let forwards = route.forwards();
    if let Some(gateway) = route.via.take_if(|_| !forwards) {
        let message = format!("the gateway `{gateway}` was ignored: a {} route has none", route.kind);
        report.warn(route.origin, message);
    }
    route.on_link &= route.via.is_some();
}

fn check_rule(rule: &mut Rule, report: &mut Report) {
    match (rule.from, rule.to) {
        (None, None) => {
            report.error(rule.origin, "a routing policy rule needs `from` or `to`");
        }
        (Some(from), Some(to)) if Family::of(from.addr()) != Family::of(to.addr()) => {
            let message = format!("a rule cannot be from `{from}` to `{to}`: the families differ");
            report.error(rule.origin, message);
        }
        (from, to) => (rule.from, rule.to) = (from.map(|net| net.trunc()), to.map(|net| net.trunc())),
    }
}

/// The kernel refuses a gateway outside every subnet unless the route says that it is on the link.
fn reach_gateways(interface: &mut Interface, report: &mut Report) {
    let subnets = Subnets::of(std::slice::from_ref(interface));
    let Interface { id, ip, .. } = interface;
    // A subnet that is learned at run time may well hold the gateway.
    let dynamic: Vec<Family> = Family::ALL.iter().copied().filter(|family| ip.is_dynamic(*family)).collect();
    for route in ip.routes.iter_mut().filter(|route| !route.on_link && !dynamic.contains(&route.family())) {
        let Some(gateway) = route.via else { continue };
        let link_local = matches!(gateway, IpAddr::V6(gateway) if gateway.is_unicast_link_local());
        if !link_local && subnets.owner(gateway).is_none() {
            route.on_link = true;
            let message = format!("the gateway {gateway} is outside the subnets of `{id}`, so it is on-link");
            report.note(route.origin, message);
        }
    }
}
