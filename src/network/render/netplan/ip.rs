//! The IP settings of one device.

use super::RENDERER;
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::document::{Map, Value};

pub fn settings(network: &Network, interface: &Interface, report: &mut Report) -> Map {
    let ip = &interface.ip;
    let dns = network.dns_for(interface);
    let addresses: Vec<Value> =
        ip.addresses.iter().filter_map(|given| address(interface, given, report)).collect();
    let routes: Vec<Map> = RENDERER.routes(interface).map(|given| route(interface, given, report)).collect();
    dhcp(interface, report)
        .append(autoconfiguration(interface, report))
        .list("addresses", addresses)
        .map("nameservers", Map::new().list("addresses", &dns.servers).list("search", &dns.search))
        .list("routes", routes)
        .list("routing-policy", ip.rules.iter().map(rule))
}

fn address(interface: &Interface, given: &Address, report: &mut Report) -> Option<Value> {
    let net = &given.address;
    if net.prefix_len() == 0 {
        RENDERER.warn(interface, format_args!("the address `{net}`"), report);
        return None;
    }
    let options = Map::new()
        .optional_text("label", given.label.as_ref())
        .number("lifetime", given.deprecated.then_some(0));
    Some(if options.is_empty() { net.into() } else { Map::new().map(&net.to_string(), options).into() })
}

/// netplan refuses a device whose two clients differ, so DHCPv4's overrides serve both.
fn dhcp(interface: &Interface, report: &mut Report) -> Map {
    let Ip { dhcp4, dhcp6, dhcp6_mode, .. } = &interface.ip;
    let Some(first) = dhcp4.as_ref().or(dhcp6.as_ref()) else { return Map::new() };
    if let Some(dhcp6) = dhcp6 {
        for ((field, written), (_, wanted)) in
            effects(interface, first).into_iter().zip(effects(interface, dhcp6))
        {
            if written != wanted {
                RENDERER.warn(interface, format_args!("`{field}: {wanted}` for DHCPv6 alone"), report);
            }
        }
        if !interface.ip.accepts_ra() {
            let what = "`dhcp6: true` with `accept-ra: false`: a router has to start DHCPv6";
            RENDERER.warn(interface, what, report);
        } else if let Some(mode) = dhcp6_mode {
            RENDERER.leave_dhcp6_mode_to_router(interface, *mode, report);
        }
    }
    let overrides = match first.use_domains.unwrap_or(UseDomains::Yes) {
        UseDomains::Route => Map::new().text("use-domains", UseDomains::Route),
        other => Map::new().flag("use-domains", other == UseDomains::Yes),
    };
    let overrides = overrides
        .flag("use-dns", first.use_dns)
        .flag("use-ntp", first.use_ntp)
        .flag("use-mtu", first.use_mtu.or(interface.mtu.map(|_| false)))
        .flag("use-routes", first.use_routes)
        .flag("use-hostname", first.use_hostname)
        .flag("send-hostname", first.send_hostname)
        .optional_text("hostname", first.hostname.as_ref())
        .number("route-metric", first.route_metric);
    let mut device = Map::new();
    if let Some(dhcp4) = dhcp4 {
        device = device.flag("dhcp4", true).map("dhcp4-overrides", overrides.clone());
        device = device.optional_text("dhcp-identifier", dhcp4.identifier);
    }
    if dhcp6.is_some() {
        device = device.flag("dhcp6", true).map("dhcp6-overrides", overrides);
    }
    device
}

/// What a client does, with the defaults filled in.
fn effects(interface: &Interface, dhcp: &Dhcp) -> [(&'static str, String); 9] {
    let flag = |given: Option<bool>| given.unwrap_or(true).to_string();
    [
        ("use-dns", flag(dhcp.use_dns)),
        ("use-domains", dhcp.use_domains.unwrap_or(UseDomains::Yes).to_string()),
        ("use-ntp", flag(dhcp.use_ntp)),
        ("use-mtu", dhcp.use_mtu.unwrap_or(interface.mtu.is_none()).to_string()),
        ("use-routes", flag(dhcp.use_routes)),
        ("use-hostname", flag(dhcp.use_hostname)),
        ("send-hostname", flag(dhcp.send_hostname)),
        ("hostname", dhcp.hostname.as_ref().map_or("(default)".into(), Domain::to_string)),
        ("route-metric", dhcp.route_metric.map_or("(default)".into(), |metric| metric.to_string())),
    ]
}

fn autoconfiguration(interface: &Interface, report: &mut Report) -> Map {
    let ip = &interface.ip;
    let is_loopback = interface.kind == Kind::Loopback;
    let LinkLocal { ipv4, ipv6 } = if is_loopback { LinkLocal::default() } else { ip.link_local_families() };
    let mut device = Map::new().flag("accept-ra", ip.accepts_ra() && !is_loopback);
    if ipv4 || !ipv6 {
        let families = [ipv4.then_some(&Family::Ipv4), ipv6.then_some(&Family::Ipv6)];
        device = device.list_even_if_empty("link-local", families.into_iter().flatten());
    }
    let generation = match ip.ipv6_address_generation {
        Some(mode @ AddressGeneration::StablePrivacy) => {
            RENDERER.warn(interface, format_args!("`ipv6-address-generation: {mode}`"), report);
            None
        }
        // EUI-64 is the default, and netplan refuses to be told so beside a token.
        mode => mode.filter(|_| ip.ipv6_token.is_none()),
    };
    device
        .number("ipv6-mtu", ip.ipv6_mtu)
        .flag("ipv6-privacy", ip.ipv6_privacy)
        .optional_text("ipv6-address-generation", generation)
        .optional_text("ipv6-address-token", ip.ipv6_token)
}

fn route(interface: &Interface, route: &Route, report: &mut Report) -> Map {
    let is_unicast = route.kind == RouteKind::Unicast;
    let mut scope = route.scope;
    if route.is_direct() {
        if scope.take_if(|scope| *scope == Scope::Global).is_some() {
            RENDERER.warn(interface, format_args!("`scope: global` of the route to {}", route.to), report);
        }
        scope.get_or_insert(Scope::Link);
    }
    Map::new()
        .text("to", route.to)
        .optional_text("via", route.via)
        .enable("on-link", interface.ip.is_on_link_without_peers(route))
        .optional_text("type", (!is_unicast).then_some(route.kind))
        .optional_text("scope", scope)
        .optional_text("from", route.source)
        .number("metric", route.metric)
        .number("table", route.table)
        .number("mtu", route.mtu)
        .number("congestion-window", route.congestion_window)
        .number("advertised-receive-window", route.advertised_receive_window)
}

fn rule(rule: &Rule) -> Map {
    Map::new()
        .optional_text("from", rule.from)
        .optional_text("to", rule.to)
        .number("table", rule.table)
        .number("priority", rule.priority)
        .number("mark", rule.mark)
        .number("type-of-service", rule.type_of_service.map(u32::from))
}
