//! Addresses, DHCP, routes, rules and DNS.

use super::RENDERER;
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::iproute;
use crate::network::render::lines::Lines;

/// The scripts stop reading here.
const MOST_IPV4_ADDRESSES: usize = 256;
const MOST_NAME_SERVERS: usize = 3;

pub fn write(variables: &mut Lines, interface: &Interface, dns: &Dns, report: &mut Report) {
    write_ipv4(variables, interface, report);
    write_ipv6(variables, &interface.ip);
    for (server, number) in dns.servers.iter().zip(1..) {
        if number <= MOST_NAME_SERVERS {
            variables.set(&format!("DNS{number}"), server);
        } else {
            let what = format!("the name server {server}, as it takes only {MOST_NAME_SERVERS}");
            RENDERER.warn(interface, what, report);
        }
    }
    // Otherwise `PEERDNS=no` would keep these out of resolv.conf too.
    variables.spaced("DOMAIN", &dns.search).flag("RESOLV_MODS", (!dns.is_empty()).then_some(true));
}

fn write_ipv4(variables: &mut Lines, interface: &Interface, report: &mut Report) {
    let ip = &interface.ip;
    variables.set("BOOTPROTO", if ip.dhcp4.is_some() { "dhcp" } else { "none" });
    // The scripts would route 169.254.0.0/16, and with it the metadata service, to every interface.
    variables.flag("NOZEROCONF", true);
    for (index, given) in ip.addresses_in(Family::Ipv4).enumerate() {
        let address = given.address;
        if ip.dhcp4.is_some() {
            RENDERER.warn(interface, format!("the address {address} beside DHCPv4"), report);
        } else if index >= MOST_IPV4_ADDRESSES {
            let what = format!("the address {address}, as it takes only {MOST_IPV4_ADDRESSES}");
            RENDERER.warn(interface, what, report);
        } else {
            variables
                .set(&format!("IPADDR{index}"), address.addr())
                .set(&format!("PREFIX{index}"), address.prefix_len())
                .each(&format!("BROADCAST{index}"), given.broadcast);
        }
    }
    let Some(dhcp) = &ip.dhcp4 else { return };
    variables
        .flag("PERSISTENT_DHCLIENT", true)
        .flag("PEERDNS", dhcp.use_dns)
        .flag("PEERNTP", dhcp.use_ntp)
        .flag("PEERROUTES", dhcp.use_routes)
        .flag("DHCLIENT_IGNORE_GATEWAY", dhcp.use_routes.map(|on| !on))
        .flag("DHCP_SEND_HOSTNAME", dhcp.send_hostname)
        .each("DHCP_HOSTNAME", dhcp.hostname.as_ref())
        .each("METRIC", dhcp.route_metric)
        .each("IPV4_ROUTE_METRIC", dhcp.route_metric);
}

fn write_ipv6(variables: &mut Lines, ip: &Ip) {
    let mut addresses = ip.addresses_in(Family::Ipv6).map(|given| given.address);
    // Only `IPV6INIT=yes` makes the scripts turn advertisements off, so it is never `no`.
    variables
        .flag("IPV6INIT", true)
        .flag("IPV6_AUTOCONF", ip.accepts_ra())
        .each("IPV6ADDR", addresses.next())
        .spaced("IPV6ADDR_SECONDARIES", addresses)
        .flag("DHCPV6C", ip.dhcp6.as_ref().map(|_| true))
        .each("DHCPV6C_OPTIONS", (ip.dhcp6_mode == Some(Dhcp6Mode::Stateless)).then_some("-S"))
        .each("IPV6_MTU", ip.ipv6_mtu)
        .each("IPV6_PRIVACY", ip.ipv6_privacy.map(|on| if on { "rfc3041" } else { "no" }));
}

/// Default routes too: the scripts skip a `GATEWAY` outside the first address's subnet.
pub fn route_lines(interface: &Interface, routes: &[&Route], family: Family) -> Vec<String> {
    let line = |route: &&Route| {
        let on_link = interface.ip.is_on_link_without_peers(route);
        iproute::route(&Route { on_link, ..(*route).clone() }, interface.label())
    };
    routes.iter().filter(|route| route.family() == family).map(line).collect()
}

pub fn rules(interface: &Interface, family: Family) -> Vec<String> {
    interface.ip.rules.iter().filter(|rule| iproute::rule_family(rule) == family).map(iproute::rule).collect()
}
