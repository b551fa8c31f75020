//! The `ipv4` and `ipv6` keys of an interface.

use std::collections::HashSet;
use std::net::IpAddr;

use super::RENDERER;
use super::limits::{self, Method};
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::document::Map;

pub fn is_enabled(interface: &Interface, family: Family) -> bool {
    match (family, Method::of(interface, family)) {
        _ if interface.kind == Kind::Loopback => true,
        (_, Method::Disabled) | (Family::Ipv4, Method::LinkLocal) => false,
        (Family::Ipv4, _) => true,
        // nmstate refuses the whole file over IPv6 on a link that is too small for it.
        (Family::Ipv6, _) => interface.mtu.is_none_or(|mtu| mtu >= LEAST_IPV6_MTU),
    }
}

pub fn dns_families(interface: &Interface) -> HashSet<Family> {
    let is_usable = interface.activation.is_none() && interface.reaches_a_network();
    let mut families = limits::dns_families(interface);
    families.retain(|family| is_usable && is_enabled(interface, *family));
    families
}

pub fn settings(interface: &Interface, report: &mut Report) -> Map {
    limits::check_methods(&RENDERER, interface, report);
    let token = limits::token(&RENDERER, interface, report);
    Family::ALL.iter().fold(Map::new(), |device, &family| {
        if !is_enabled(interface, family) {
            return device.map(family.as_str(), Map::new().flag("enabled", false));
        }
        let is_loopback = interface.kind == Kind::Loopback;
        let method = if is_loopback { Method::Manual } else { Method::of(interface, family) };
        let mut settings = Map::new().flag("enabled", true).flag("dhcp", method.is_dynamic());
        if family == Family::Ipv6 && !is_loopback {
            // Clouds filter on the EUI-64 address.
            let generation = interface.ip.ipv6_address_generation.unwrap_or(AddressGeneration::Eui64);
            settings = settings
                .flag("autoconf", method == Method::Auto)
                .text("addr-gen-mode", generation)
                .optional_text("token", token);
        }
        if method.is_dynamic() {
            settings = settings.append(lease_use(interface, family, report));
        }
        device.map(family.as_str(), settings.list("address", addresses(interface, family, report)))
    })
}

fn lease_use(interface: &Interface, family: Family, report: &mut Report) -> Map {
    let ignores_dns = limits::ignores_learned_dns(&RENDERER, interface, family, report);
    let settings = Map::new().flag("auto-dns", ignores_dns.then_some(false));
    let Some(dhcp) = limits::dhcp(&interface.ip, family) else { return settings };
    let identifier = dhcp.identifier.filter(|_| family == Family::Ipv4).map(|identifier| match identifier {
        DhcpIdentifier::Mac => "ll",
        DhcpIdentifier::Duid => "iaid+duid",
    });
    settings
        .flag("auto-gateway", dhcp.use_routes)
        .flag("auto-routes", dhcp.use_routes)
        .number("auto-route-metric", dhcp.route_metric)
        .flag("dhcp-send-hostname", dhcp.send_hostname)
        .optional_text("dhcp-custom-hostname", dhcp.hostname.as_ref())
        .optional_text("dhcp-client-id", identifier)
}

fn addresses(interface: &Interface, family: Family, report: &mut Report) -> Vec<Map> {
    let mut addresses = Vec::new();
    for Address { address: net, .. } in interface.ip.addresses_in(family) {
        if matches!(net.addr(), IpAddr::V6(address) if address.is_unicast_link_local()) {
            RENDERER.warn(interface, format_args!("the link-local address `{net}`"), report);
        } else {
            addresses
                .push(Map::new().text("ip", net.addr()).number("prefix-length", u32::from(net.prefix_len())));
        }
    }
    addresses
}
