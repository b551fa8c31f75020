//! Addresses, DHCP, routes, rules and DNS.

use ipnet::IpNet;

use super::RENDERER;
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::iproute::{self, Words};
use crate::network::render::lines::Lines;
use crate::network::render::{File, sysconfig};

/// `BOOTPROTO=none` turns both families off.
fn uses_ip(ip: &Ip) -> bool {
    ip.has_addressing() || ip.link_local_families().ipv6 || !ip.routes.is_empty() || !ip.rules.is_empty()
}

pub fn write(variables: &mut Lines, interface: &Interface) {
    let ip = &interface.ip;
    let clients = [
        ip.dhcp4.as_ref().map(|_| "dhcp4"),
        ip.dhcp6.as_ref().map(|_| "dhcp6").or(ip.is_dynamic(Family::Ipv6).then_some("auto6")),
    ];
    let clients = clients.into_iter().flatten().collect::<Vec<_>>().join("+");
    let otherwise = if uses_ip(ip) { "static" } else { "none" };
    variables.set("BOOTPROTO", if clients.is_empty() { otherwise } else { &clients });
    for (index, given) in ip.addresses.iter().enumerate() {
        // The peer is read only beside a host prefix.
        let address = given.peer.map_or(given.address, |_| IpNet::from(given.address.addr()));
        variables
            .set(&format!("IPADDR_{index}"), address)
            .each(&format!("REMOTE_IPADDR_{index}"), given.peer)
            .each(&format!("BROADCAST_{index}"), given.broadcast)
            .each(&format!("LABEL_{index}"), given.label.as_ref())
            .each(&format!("SCOPE_{index}"), given.scope);
    }
    if let Some(dhcp) = &ip.dhcp4 {
        write_client(variables, "DHCLIENT", dhcp, dhcp.use_mtu);
        let identifier = dhcp.identifier.map(|identifier| match identifier {
            DhcpIdentifier::Mac => "rfc2132",
            DhcpIdentifier::Duid => "rfc4361",
        });
        variables
            .flag("DHCLIENT_SET_DEFAULT_ROUTE", dhcp.use_routes)
            .each("DHCLIENT_ROUTE_PRIORITY", dhcp.route_metric)
            .each("DHCLIENT_CREATE_CID", identifier);
    }
    if let Some(dhcp) = &ip.dhcp6 {
        write_client(variables, "DHCLIENT6", dhcp, None);
        let mode = match ip.dhcp6_mode {
            Some(Dhcp6Mode::Stateless) => "info",
            None if ip.accepts_ra() => "auto",
            Some(Dhcp6Mode::Stateful) | None => "managed",
        };
        variables.set("DHCLIENT6_MODE", mode);
    }
}

fn write_client(variables: &mut Lines, prefix: &str, dhcp: &Dhcp, use_mtu: Option<bool>) {
    let uses = [(",-dns", dhcp.use_dns), (",-ntp", dhcp.use_ntp), (",-mtu", use_mtu)];
    let refused: String =
        uses.into_iter().filter(|(_, on)| *on == Some(false)).map(|(flag, _)| flag).collect();
    let sent_name = match dhcp.send_hostname {
        Some(false) => Some(""),
        _ => dhcp.hostname.as_ref().map(Domain::as_str),
    };
    variables
        .each(&format!("{prefix}_UPDATE"), (!refused.is_empty()).then(|| format!("default{refused}")))
        .flag(&format!("{prefix}_SET_HOSTNAME"), dhcp.use_hostname)
        .each(&format!("{prefix}_HOSTNAME_OPTION"), sent_name);
}

/// The static DNS variables are in a file of the distribution's, so a hook gives netconfig ours.
pub fn dns_script(variables: &mut Lines, interface: &Interface, dns: &Dns) -> Option<File> {
    if dns.is_empty() {
        return None;
    }
    let name = interface.label();
    let script = format!("firstlight-dns-{name}");
    variables.set("POST_UP_SCRIPT", format_args!("wicked:{script}"));
    let mut data = Lines::shell();
    data.set("INTERFACE", name).spaced("DNSSERVERS", &dns.servers).spaced("DNSSEARCH", &dns.search);
    // The marker takes the place of `#!`. wicked starts hooks from a shell, which does without.
    let command = format!("/sbin/netconfig modify -s firstlight -i {name} <<'END'");
    let lines = [command].into_iter().chain(data.to_vec()).chain(["END".into()]);
    sysconfig::file(format!("/etc/wicked/scripts/{script}"), lines).map(|file| File { mode: 0o755, ..file })
}

pub fn routes(interface: &Interface, report: &mut Report) -> Vec<String> {
    let routes = RENDERER.distinct_routes(interface, report);
    routes.into_iter().map(|route| route_line(route, interface.label())).collect()
}

fn route_line(route: &Route, name: &str) -> String {
    // `onlink` is read only as part of a `nexthop`.
    let (hop, gateway) = if route.on_link { (route.via, None) } else { (None, route.via) };
    let gateway = gateway.map_or("-".into(), |gateway| gateway.to_string());
    let device = if route.forwards() { name } else { "-" };
    Words::default()
        .word(Some(format_args!("{} {gateway} - {device}", route.to)))
        .pair("type", (route.kind != RouteKind::Unicast).then_some(route.kind))
        .route_options(&Route { on_link: false, ..route.clone() })
        .word(hop.map(|gateway| format!("nexthop via {gateway} dev {name} onlink")))
        .join()
}

pub fn rules(interface: &Interface) -> Vec<String> {
    let line = |rule| format!("{} {}", iproute::rule_family(rule), iproute::rule(rule));
    interface.ip.rules.iter().map(line).collect()
}

pub fn sysctls(interface: &Interface) -> Vec<String> {
    let ip = &interface.ip;
    // 2 takes advertisements even when forwarding, and prefers temporary addresses.
    let line = |(key, on): (&str, Option<bool>)| {
        Some(format!("net/ipv6/conf/{}/{key} = {}", interface.id, if on? { 2 } else { 0 }))
    };
    let settings = [("accept_ra", uses_ip(ip).then(|| ip.accepts_ra())), ("use_tempaddr", ip.ipv6_privacy)];
    settings.into_iter().filter_map(line).collect()
}
