//! The addressing that OpenStack's networks, version 1's subnets and Debian's stanzas share.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::section::Section;
use super::value::{Destination, Mask, Prefixed, Table, Value};
use crate::base::{Node, Severity};
use crate::network::model::{Address, Dhcp6Mode, Dns, Expected, Family, Ip, Route};

/// How a subnet gets its address.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Static,
    Dhcp4,
    Dhcp6(Dhcp6Mode),
    Slaac,
    Manual,
}

impl Value for Method {
    fn read(text: &str) -> Result<Self, Expected> {
        Ok(match text.to_ascii_lowercase().replace('-', "_").as_str() {
            "static" | "static6" | "ipv4" | "ipv6" => Self::Static,
            "dhcp" | "dhcp4" | "ipv4_dhcp" => Self::Dhcp4,
            "dhcp6" | "ipv6_dhcp" | "ipv6_dhcpv6_stateful" => Self::Dhcp6(Dhcp6Mode::Stateful),
            "ipv6_dhcpv6_stateless" => Self::Dhcp6(Dhcp6Mode::Stateless),
            "ipv6_slaac" => Self::Slaac,
            "manual" | "loopback" => Self::Manual,
            _ => {
                return Err(Expected::new("a type of addressing, such as static, dhcp4, ipv4 or ipv6_slaac"));
            }
        })
    }
}

/// Adds one subnet's address, gateway, routes and DNS to an interface.
pub fn read(subnet: &mut Section, method: Method, ip: &mut Ip) -> Option<()> {
    let metric = subnet.optional("metric");
    let gateway = subnet.get::<IpAddr>("gateway").filter(|gateway| !gateway.is_unspecified());
    let mut routes = Vec::from_iter(gateway.map(|gateway| Route::default_via(gateway, subnet.position)));
    ip.dns.append(subnet.dns("dns_nameservers", "dns_search"));
    ip.dns.append(read_services(subnet));
    routes.extend(subnet.each("routes", |route| {
        ip.dns.append(read_services(route));
        read_route(route)
    }));
    for route in &mut routes {
        route.metric = route.metric.or(metric);
    }
    match method {
        Method::Static => {
            let metric = metric.filter(|_| routes.is_empty());
            ip.addresses.push(Address { metric, ..read_address(subnet)? });
        }
        Method::Dhcp4 => ip.dhcp4.get_or_insert_default().route_metric = metric,
        Method::Dhcp6(mode) => {
            ip.dhcp6.get_or_insert_default().route_metric = metric;
            ip.dhcp6_mode = ip.dhcp6_mode.max(Some(mode));
        }
        Method::Slaac | Method::Manual => {
            if let Some(metric) = subnet.node("metric").filter(|_| routes.is_empty()) {
                subnet.unsupported("metric", metric);
            }
        }
    }
    // DHCPv6 gives no route, so it needs advertisements as much as SLAAC does.
    if matches!(method, Method::Dhcp6(_) | Method::Slaac) {
        ip.accept_ra.get_or_insert(true);
    }
    ip.routes.append(&mut routes);
    Some(())
}

fn read_address(subnet: &mut Section) -> Option<Address> {
    let given = subnet.require_any(&["address", "ip_address"])?;
    let net = with_mask(subnet, given)?;
    Some(Address {
        peer: subnet.get("pointopoint"),
        broadcast: subnet.optional::<Ipv4Addr>("broadcast").filter(|given| net.broadcast() != *given),
        scope: subnet.optional("scope"),
        ..Address::from(net)
    })
}

pub fn read_route(route: &mut Section) -> Option<Route> {
    // Version 1 allows this in a subnet's routes too.
    if route.peek("type").and_then(Node::text) == Some("route") {
        route.ignore(&["type"]);
    }
    let via: Option<IpAddr> = route.get("gateway");
    let to = match route.require_any(&["destination", "network"])? {
        Destination::Default => via.map_or(Family::Ipv4, Family::of).everywhere(),
        Destination::Network(given) => with_mask(route, given)?,
    };
    Some(Route {
        metric: route.optional("metric"),
        on_link: route.optional("on-link").or_else(|| route.optional("onlink")).unwrap_or(false),
        table: route.get("table").map(|Table(table)| table),
        ..Route::new(to, via, route.position)
    })
}

/// Completes an address with the section's `netmask` or `prefix`.
fn with_mask(section: &mut Section, given: Prefixed) -> Option<IpNet> {
    let mut net = given.net();
    for key in ["prefix", "netmask"] {
        let Some(node) = section.node(key) else { continue };
        let mask: Mask = section.convert(key, node, Severity::Error)?;
        match (net, mask.apply(given.address)) {
            (None, Some(masked)) => net = Some(masked),
            (None, None) => {
                let expected = Expected::new(format!("a mask that fits {}", given.address));
                section.refuse(key, node, Severity::Error, &expected);
                return None;
            }
            (Some(net), masked) if masked == Some(net) => {}
            (Some(net), _) => {
                let expected = Expected::new(format!("a mask that agrees with {net}"));
                section.refuse(key, node, Severity::Warning, &expected);
            }
        }
    }
    net.or_else(|| assume_mask(section, given.address))
}

/// Existing seeds rely on cloud-init's guess.
fn assume_mask(section: &mut Section, address: IpAddr) -> Option<IpNet> {
    if address.is_unspecified() {
        return Some(Family::of(address).everywhere());
    }
    let length = if address.is_ipv4() { 24 } else { 64 };
    section.report.note(section.position, format!("`{address}` has no netmask, so /{length} was assumed"));
    IpNet::new(address, length).ok()
}

/// OpenStack's `services`, which occur at the top, in networks and in routes.
pub fn read_services(section: &mut Section) -> Dns {
    let services = section.items("services").into_iter().enumerate();
    let servers = services.filter_map(|(index, item)| {
        section.optional_mapping(&format!("services[{index}]"), item, read_server)
    });
    Dns { servers: servers.collect(), search: Vec::new() }
}

fn read_server(service: &mut Section) -> Option<IpAddr> {
    let is_dns = |kind: &Node| kind.text().is_some_and(|kind| kind.eq_ignore_ascii_case("dns"));
    if let Some(kind) = service.node("type").filter(|kind| !is_dns(kind)) {
        service.unsupported("type", kind);
        return None;
    }
    if service.node("address").is_none() {
        service.report.warn(service.position, format!("`{}` is missing", service.path_to("address")));
    }
    service.optional("address")
}
