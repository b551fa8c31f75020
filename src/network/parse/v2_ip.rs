//! network-config version 2: the IP settings that any device may have.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::section::{Section, text_at};
use super::value::{Destination, Mtu, Prefixed, Table, Within};
use crate::base::{Node, Severity};
use crate::network::model::*;

pub fn read(device: &mut Section) -> Ip {
    let identifier = device.optional("dhcp-identifier");
    let gateway4 = device.get::<Ipv4Addr>("gateway4").map(IpAddr::from);
    let gateway6 = device.get::<Ipv6Addr>("gateway6").map(IpAddr::from);
    let gateways = [gateway4, gateway6].into_iter().flatten().filter(|gateway| !gateway.is_unspecified());
    let mut routes: Vec<Route> =
        gateways.map(|gateway| Route::default_via(gateway, device.position)).collect();
    routes.extend(device.each("routes", read_route));
    Ip {
        addresses: device
            .items("addresses")
            .into_iter()
            .filter_map(|item| read_address(device, item))
            .collect(),
        dhcp4: read_dhcp(device, "dhcp4", "dhcp4-overrides").map(|dhcp| Dhcp { identifier, ..dhcp }),
        dhcp6: read_dhcp(device, "dhcp6", "dhcp6-overrides"),
        dhcp6_mode: None,
        accept_ra: device.optional("accept-ra"),
        ra: device.optional_child("ra-overrides", read_ra_overrides).unwrap_or_default(),
        link_local: read_link_local(device),
        ipv6_mtu: device.optional::<Within<1280, 65536>>("ipv6-mtu").map(|mtu| mtu.0),
        ipv6_privacy: device.optional("ipv6-privacy"),
        ipv6_address_generation: device.optional("ipv6-address-generation"),
        ipv6_token: device.optional("ipv6-address-token"),
        routes,
        rules: device.each("routing-policy", read_rule),
        dns: device
            .optional_child("nameservers", |dns| Some(dns.dns("addresses", "search")))
            .unwrap_or_default(),
    }
}

fn read_link_local(device: &mut Section) -> Option<LinkLocal> {
    device.node("link-local")?;
    let items = device.items("link-local").into_iter();
    let families: Vec<Family> =
        items.map(|item| device.convert("link-local", item, Severity::Warning)).collect::<Option<_>>()?;
    Some(LinkLocal { ipv4: families.contains(&Family::Ipv4), ipv6: families.contains(&Family::Ipv6) })
}

/// An address is text, or a mapping from that text to its options.
fn read_address(device: &mut Section, item: &Node) -> Option<Address> {
    let Some([entry]) = item.entries() else {
        return device.convert::<IpNet>("addresses", item, Severity::Error).map(Address::from);
    };
    let net: IpNet = device.convert("addresses", &text_at(&entry.key, entry.position), Severity::Error)?;
    Section::read(&entry.value, device.path_to("addresses"), device.report, |options| {
        let lifetime = options.node("lifetime");
        if let Some(node) = lifetime.filter(|node| !matches!(node.text(), Some("0" | "forever"))) {
            options.refuse("lifetime", node, Severity::Warning, &Expected::one_of(&["0", "forever"]));
        }
        let deprecated = lifetime.and_then(Node::text) == Some("0");
        Some(Address { label: options.optional("label"), deprecated, ..Address::from(net) })
    })
}

fn read_dhcp(device: &mut Section, switch: &'static str, overrides_key: &'static str) -> Option<Dhcp> {
    let overrides = device.optional_child(overrides_key, |overrides| {
        Some(Dhcp {
            use_dns: overrides.optional("use-dns"),
            use_domains: overrides.optional("use-domains"),
            use_ntp: overrides.optional("use-ntp"),
            use_mtu: overrides.optional("use-mtu"),
            use_routes: overrides.optional("use-routes"),
            use_hostname: overrides.optional("use-hostname"),
            send_hostname: overrides.optional("send-hostname"),
            hostname: overrides.optional("hostname"),
            route_metric: overrides.optional("route-metric"),
            identifier: None,
        })
    });
    if device.get(switch) == Some(true) {
        return overrides.or(Some(Dhcp::default()));
    }
    if overrides.is_some() {
        let message = format!("`{overrides_key}` has no effect while `{switch}` is off");
        device.report.note(device.position, message);
    }
    None
}

fn read_ra_overrides(overrides: &mut Section) -> Option<RaOverrides> {
    Some(RaOverrides {
        use_dns: overrides.optional("use-dns"),
        use_domains: overrides.optional("use-domains"),
        table: table(overrides),
    })
}

fn read_route(route: &mut Section) -> Option<Route> {
    let via: Option<IpAddr> = route.get("via");
    let source = route.get::<Prefixed>("from").map(|from| from.address);
    let to = match route.require("to")? {
        Destination::Default => via.or(source).map_or(Family::Ipv4, Family::of).everywhere(),
        Destination::Network(Prefixed { address, length: None }) if address.is_unspecified() => {
            Family::of(address).everywhere()
        }
        Destination::Network(network) => network.net_or_host(),
    };
    Some(Route {
        on_link: route.optional("on-link").unwrap_or(false),
        metric: route.optional("metric"),
        table: table(route),
        source,
        kind: route.get("type").unwrap_or_default(),
        scope: route.optional("scope"),
        mtu: route.optional::<Mtu>("mtu").map(|mtu| mtu.0),
        congestion_window: route.optional("congestion-window"),
        advertised_receive_window: route.optional("advertised-receive-window"),
        advertised_mss: route.optional("advertised-mss"),
        ..Route::new(to, via, route.position)
    })
}

fn read_rule(rule: &mut Section) -> Option<Rule> {
    Some(Rule {
        from: rule.get("from").map(Prefixed::net_or_host),
        to: rule.get("to").map(Prefixed::net_or_host),
        table: table(rule),
        priority: rule.get("priority"),
        mark: rule.get("mark"),
        type_of_service: rule.get("type-of-service"),
        origin: rule.position.into(),
    })
}

fn table(section: &mut Section) -> Option<u32> {
    section.get("table").map(|Table(table)| table)
}
