//! Addresses, routes, rules and DNS.

use std::fmt::Display;
use std::net::IpAddr;

use super::RENDERER;
use super::stanza::{Stanza, Stanzas};
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::iproute;

/// One stanza for each DHCP client and each plain address.
pub fn stanzas(interface: &Interface) -> Stanzas {
    let (name, ip) = (interface.label(), &interface.ip);
    let mut ipv4 = Vec::new();
    let mut static_ipv6 = Vec::new();
    if interface.kind == Kind::Loopback {
        ipv4.push(Stanza::iface(name, "inet", "loopback"));
    }
    if let Some(dhcp) = &ip.dhcp4 {
        let mut stanza = Stanza::iface(name, "inet", "dhcp");
        // By default dhclient is told to send a DUID.
        let by_mac = dhcp.identifier == Some(DhcpIdentifier::Mac);
        stanza.each("metric", dhcp.route_metric).each("client", by_mac.then_some("no"));
        ipv4.push(stanza);
    }
    for given in ip.addresses.iter().filter(|given| has_stanza(interface, given)) {
        let is_ipv4 = given.address.addr().is_ipv4();
        let mut stanza = Stanza::iface(name, if is_ipv4 { "inet" } else { "inet6" }, "static");
        stanza.set("address", given.address);
        if is_ipv4 {
            ipv4.push(stanza);
        } else {
            // Detection times out while LACP or STP still holds the link, and that would fail the stanza.
            write_ra(stanza.set("dad-attempts", 0), "static", ip);
            static_ipv6.push(stanza);
        }
    }
    let mut ipv4 = ipv4.into_iter();
    let head = ipv4.next().unwrap_or_else(|| Stanza::iface(name, "inet", "manual"));
    Stanzas { head, more_ipv4: ipv4.collect(), static_ipv6, dynamic_ipv6: dynamic_ipv6(name, ip) }
}

fn has_stanza(interface: &Interface, given: &Address) -> bool {
    *given == Address::from(given.address) && interface.kind != Kind::Loopback
}

fn dynamic_ipv6(name: &str, ip: &Ip) -> Option<Stanza> {
    let is_stateless = ip.dhcp6_mode == Some(Dhcp6Mode::Stateless);
    let method = match ip.dhcp6 {
        Some(_) if !is_stateless => "dhcp",
        _ if ip.is_dynamic(Family::Ipv6) => "auto",
        _ => return None,
    };
    let mut stanza = Stanza::iface(name, "inet6", method);
    write_ra(stanza.each("dhcp", (ip.dhcp6.is_some() && is_stateless).then_some(1)), method, ip);
    Some(stanza)
}

/// 2 takes advertisements even on a machine that forwards packets.
fn accept_ra(ip: &Ip) -> u8 {
    if ip.accepts_ra() { 2 } else { 0 }
}

fn write_ra(stanza: &mut Stanza, method: &str, ip: &Ip) {
    stanza.set("accept_ra", accept_ra(ip));
    if method != "auto" {
        stanza.set("autoconf", u8::from(ip.accepts_ra()));
    }
}

/// What the stanzas themselves cannot say.
pub fn write(stanzas: &mut Stanzas, interface: &Interface, dns: &Dns, report: &mut Report) {
    if interface.kind != Kind::Loopback {
        prepare_ipv6(&mut stanzas.head, interface, report);
    }
    // resolvconf keeps one record for each family, which the last stanza sets.
    stanzas.after_ipv4().spaced("dns-nameservers", &dns.servers).spaced("dns-search", &dns.search);
    write_commands(stanzas.after_ipv4(), interface, Family::Ipv4);
    write_commands(stanzas.after_static_ipv6(), interface, Family::Ipv6);
    if let Some(mtu) = interface.ip.ipv6_mtu {
        stanzas.after_static_ipv6().attempt("post-up", sysctl(interface, "mtu", mtu));
    }
}

/// With slashes, the name may have dots.
fn sysctl(interface: &Interface, key: &str, value: impl Display) -> String {
    format!("sysctl -qew net/ipv6/conf/{}/{key}={value}", interface.label())
}

/// An `inet6` stanza would be too late: the link is up from the first stanza on.
fn prepare_ipv6(stanza: &mut Stanza, interface: &Interface, report: &mut Report) {
    let (name, ip) = (interface.label(), &interface.ip);
    stanza.attempt("pre-up", sysctl(interface, "accept_ra", accept_ra(ip)));
    if let Some(on) = ip.ipv6_privacy {
        stanza.attempt("pre-up", sysctl(interface, "use_tempaddr", if on { 2 } else { 0 }));
    }
    if let Some(token) = ip.ipv6_token {
        stanza.attempt("pre-up", format_args!("ip token set {token} dev {name}"));
    }
    let generation = match ip.ipv6_address_generation {
        _ if ip.link_local.is_some_and(|families| !families.ipv6) => Some("none"),
        Some(AddressGeneration::Eui64) => Some("eui64"),
        Some(mode @ AddressGeneration::StablePrivacy) => {
            RENDERER.warn(interface, format!("`ipv6-address-generation: {mode}`"), report);
            None
        }
        None => None,
    };
    if let Some(mode) = generation {
        stanza.attempt("pre-up", format_args!("ip link set dev {name} down addrgenmode {mode}"));
    }
}

fn write_commands(stanza: &mut Stanza, interface: &Interface, family: Family) {
    let (name, ip) = (interface.label(), &interface.ip);
    let program = if family == Family::Ipv4 { "ip" } else { "ip -6" };
    for given in ip.addresses_in(family).filter(|given| !has_stanza(interface, given)) {
        let words = iproute::address(given, name);
        stanza.attempt("post-up", format_args!("{program} address replace {words}"));
    }
    // The `gateway` option fails its stanza when another interface has a default route too.
    for route in iproute::direct_first(RENDERER.routes(interface).filter(|route| route.family() == family)) {
        // The advertisement with this gateway's subnet may not have come yet.
        let is_early = ip.is_dynamic(family)
            && matches!(route.via, Some(IpAddr::V6(gateway)) if !gateway.is_unicast_link_local());
        let words = iproute::route(&Route { on_link: route.on_link || is_early, ..route.clone() }, name);
        stanza.attempt("post-up", format_args!("{program} route append {words}"));
        if !route.forwards() {
            stanza.attempt("pre-down", format_args!("{program} route del {words}"));
        }
    }
    for words in ip.rules.iter().filter(|rule| iproute::rule_family(rule) == family).map(iproute::rule) {
        stanza.attempt("post-up", format_args!("{program} rule add {words}"));
        stanza.attempt("pre-down", format_args!("{program} rule del {words}"));
    }
}
