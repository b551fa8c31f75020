//! `ip=`, `rd.route=` and `nameserver=`.

use std::collections::HashSet;
use std::fmt::Display;
use std::net::IpAddr;

use ipnet::IpNet;

use super::RENDERER;
use crate::base::Report;
use crate::network::model::{Dhcp6Mode, Family, Interface, Ip, Network, Route};
use crate::network::render::iproute;
use crate::network::render::stack::UsedBy;

pub fn arguments(interface: &Interface, used_by: &UsedBy, report: &mut Report) -> Vec<String> {
    let Interface { id: name, ip, .. } = interface;
    let is_bonded = used_by.bond.is_some();
    // A member gets its bond's MTU.
    let link = match (interface.mtu.filter(|_| !is_bonded), interface.mac) {
        (None, None) => String::new(),
        (Some(mtu), None) => format!(":{mtu}"),
        (mtu, Some(mac)) => format!(":{}:{mac}", mtu.map(|mtu| mtu.to_string()).unwrap_or_default()),
    };
    let unaddressed = format!("ip=:::::{name}:none{link}");
    if is_bonded || used_by.bridge.is_some() {
        RENDERER.warn_of_ip(interface, "on a bridge port", "", report);
        return Vec::from_iter((!link.is_empty()).then_some(unaddressed));
    }

    let mut routes = iproute::direct_first(RENDERER.routes(interface));
    let mut arguments = Vec::new();
    let gateways = [Family::Ipv4, Family::Ipv6].map(|family| take_gateway(&mut routes, family, ip));
    for address in ip.addresses.iter().map(|given| given.address) {
        let gateway = gateways.iter().flatten().find(|(holder, _)| *holder == address);
        let gateway = gateway.map(|(_, gateway)| field(gateway)).unwrap_or_default();
        let mask = match address {
            IpNet::V4(net) => net.netmask().to_string(),
            IpNet::V6(net) => net.prefix_len().to_string(),
        };
        arguments.push(format!("ip={}::{gateway}:{mask}::{name}:none{link}", field(address.addr())));
    }
    // After the static ones, as NetworkManager turns off a family that a later `none` finds empty.
    arguments.extend(clients(ip).map(|clients| format!("ip={name}:{clients}{link}")));
    if arguments.is_empty() {
        // With no `ip=`, it would get DHCP.
        arguments.push(unaddressed);
    }

    let mut neighbours = HashSet::new();
    for route in routes {
        // There is no flag for a gateway outside the subnet, but a route to it does the same.
        if let Some(gateway) =
            route.via.filter(|gateway| ip.is_on_link_without_peers(route) && neighbours.insert(*gateway))
        {
            arguments.push(format!("rd.route={}::{name}", field(IpNet::from(gateway))));
        }
        let gateway = route.via.map(field).unwrap_or_default();
        arguments.push(format!("rd.route={}:{gateway}:{name}", field(route.to)));
    }
    arguments
}

/// Removes the default route that an `ip=` can hold. Gives the address whose `ip=` that is, and the gateway.
fn take_gateway(routes: &mut Vec<&Route>, family: Family, ip: &Ip) -> Option<(IpNet, IpAddr)> {
    let mut addresses = ip.addresses_in(family).map(|given| given.address);
    let first = addresses.clone().next()?;
    let fits = |route: &&Route| {
        route.to == family.everywhere() && route.via.is_some() && !ip.is_on_link_without_peers(route)
    };
    let gateway = routes.remove(routes.iter().position(fits)?).via?;
    Some((addresses.find(|net| net.contains(&gateway)).unwrap_or(first), gateway))
}

fn clients(ip: &Ip) -> Option<String> {
    let is_stateful = ip.dhcp6.is_some() && ip.dhcp6_mode != Some(Dhcp6Mode::Stateless);
    let ipv6 = ip.is_dynamic(Family::Ipv6).then_some(if is_stateful { "dhcp6" } else { "auto6" });
    let clients: Vec<_> = ip.dhcp4.iter().map(|_| "dhcp").chain(ipv6).collect();
    (!clients.is_empty()).then(|| clients.join(","))
}

/// IPv6 goes in brackets, because colons part the fields.
fn field(address: impl Display) -> String {
    let text = address.to_string();
    if text.contains(':') { format!("[{text}]") } else { text }
}

pub fn name_servers(network: &Network, report: &mut Report) -> Vec<String> {
    for interface in &network.interfaces {
        for domain in &interface.ip.dns.search {
            RENDERER.warn(interface, format!("`search: {domain}`"), report);
        }
    }
    for domain in &network.dns.search {
        report.warn(None, format!("dracut cannot express the global `search: {domain}`"));
    }
    let own = network.interfaces.iter().flat_map(|interface| &interface.ip.dns.servers);
    let mut seen = HashSet::new();
    let servers = own.chain(&network.dns.servers).filter(|server| seen.insert(*server));
    servers.map(|server| format!("nameserver={server}")).collect()
}
