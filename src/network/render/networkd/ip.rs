//! The IP settings in a `.network` file.

use super::RENDERER;
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::lines::Lines;

/// The keys that go in `[Network]`.
pub fn write_network_keys(unit: &mut Lines, interface: &Interface, dns: &Dns) {
    let ip = &interface.ip;
    let is_loopback = interface.kind == Kind::Loopback;
    let link_local = if is_loopback { LinkLocal::default() } else { ip.link_local_families() };
    let plain = ip.addresses.iter().filter(|address| is_plain(address));
    unit.set("DHCP", families(ip.dhcp4.is_some(), ip.dhcp6.is_some()))
        .set("LinkLocalAddressing", families(link_local.ipv4, link_local.ipv6))
        // The default depends on whether the machine forwards packets.
        .flag("IPv6AcceptRA", ip.accepts_ra() && !is_loopback)
        .each("IPv6LinkLocalAddressGenerationMode", ip.ipv6_address_generation)
        .flag("IPv6PrivacyExtensions", ip.ipv6_privacy)
        .each("IPv6MTUBytes", ip.ipv6_mtu)
        .each("Address", plain.map(|address| address.address))
        .each("DNS", &dns.servers)
        .spaced("Domains", &dns.search);
}

pub fn write_sections(unit: &mut Lines, interface: &Interface, report: &mut Report) {
    let ip = &interface.ip;
    ip.addresses.iter().filter(|address| !is_plain(address)).for_each(|address| write_address(unit, address));
    write_dhcp4(unit, interface, report);
    write_dhcp6(unit, ip);
    write_ra(unit, ip);
    ip.routes.iter().for_each(|route| write_route(unit, route));
    ip.rules.iter().for_each(|rule| write_rule(unit, rule));
}

fn families(ipv4: bool, ipv6: bool) -> &'static str {
    match (ipv4, ipv6) {
        (true, true) => "yes",
        (true, false) => "ipv4",
        (false, true) => "ipv6",
        (false, false) => "no",
    }
}

fn is_plain(address: &Address) -> bool {
    *address == Address::from(address.address)
}

fn write_address(unit: &mut Lines, address: &Address) {
    unit.section("Address")
        .set("Address", address.address)
        .each("Peer", address.peer.map(ipnet::IpNet::from))
        .each("Broadcast", address.broadcast)
        .each("Label", &address.label)
        .each("Scope", address.scope)
        .each("RouteMetric", address.metric)
        .each("PreferredLifetime", address.deprecated.then_some(0));
}

fn write_dhcp4(unit: &mut Lines, interface: &Interface, report: &mut Report) {
    let Ip { dhcp4, dhcp6, .. } = &interface.ip;
    unit.section("DHCPv4");
    if let Some(dhcp) = dhcp4 {
        write_lease_use(unit, dhcp);
        // networkd ignores the lease's MTU by default, and overlay networks depend on it.
        unit.flag("UseMTU", dhcp.use_mtu.unwrap_or(interface.mtu.is_none()))
            .flag("UseRoutes", dhcp.use_routes)
            .each("RouteMetric", dhcp.route_metric)
            .each("ClientIdentifier", dhcp.identifier);
    }
    // Both clients take the name to send from this section.
    let Some(sender) = dhcp4.as_ref().or(dhcp6.as_ref()) else { return };
    unit.flag("SendHostname", sender.send_hostname).each("Hostname", &sender.hostname);
    let Some(dhcp6) = dhcp6 else { return };
    if let Some(send) = dhcp6.send_hostname.filter(|send| *send != sender.send_hostname.unwrap_or(true)) {
        RENDERER.warn(interface, format!("`send-hostname: {send}` for DHCPv6 alone"), report);
    }
    if let Some(name) = dhcp6.hostname.as_ref().filter(|_| dhcp6.hostname != sender.hostname) {
        RENDERER.warn(interface, format!("`hostname: {name}` for DHCPv6 alone"), report);
    }
}

fn write_dhcp6(unit: &mut Lines, ip: &Ip) {
    let Some(dhcp) = &ip.dhcp6 else { return };
    let start = match ip.dhcp6_mode {
        Some(Dhcp6Mode::Stateless) => Some("information-request"),
        Some(Dhcp6Mode::Stateful) => Some("solicit"),
        None => (!ip.accepts_ra()).then_some("solicit"),
    };
    unit.section("DHCPv6").each("WithoutRA", start);
    write_lease_use(unit, dhcp);
}

fn write_lease_use(unit: &mut Lines, dhcp: &Dhcp) {
    unit.flag("UseDNS", dhcp.use_dns)
        .set("UseDomains", dhcp.use_domains.unwrap_or(UseDomains::Yes))
        .flag("UseNTP", dhcp.use_ntp)
        .flag("UseHostname", dhcp.use_hostname);
}

fn write_ra(unit: &mut Lines, ip: &Ip) {
    let stable = ip.ipv6_address_generation == Some(AddressGeneration::StablePrivacy);
    let token =
        ip.ipv6_token.map(|token| format!("static:{token}")).or(stable.then(|| "prefixstable".into()));
    // Otherwise a router's flags would start DHCPv6 on a link that asked for SLAAC.
    let slaac_only = ip.accept_ra == Some(true) && ip.dhcp6.is_none();
    unit.section("IPv6AcceptRA")
        .flag("DHCPv6Client", slaac_only.then_some(false))
        .each("Token", token)
        .flag("UseDNS", ip.ra.use_dns)
        .each("UseDomains", ip.ra.use_domains)
        .each("RouteTable", ip.ra.table);
    // In IPv6, routes and the MTU come from advertisements, never from the lease.
    if let Some(dhcp) = &ip.dhcp6 {
        unit.each("RouteMetric", dhcp.route_metric)
            .flag("UseGateway", dhcp.use_routes)
            .flag("UseRoutePrefix", dhcp.use_routes)
            .flag("UseMTU", dhcp.use_mtu);
    }
}

fn write_route(unit: &mut Lines, route: &Route) {
    let is_unicast = route.kind == RouteKind::Unicast;
    let is_direct = route.is_direct() && route.family() == Family::Ipv4;
    unit.section("Route")
        .set("Destination", route.to)
        .each("Gateway", route.via)
        .enable("GatewayOnLink", route.on_link)
        .each("Type", (!is_unicast).then_some(route.kind))
        .each("Scope", route.scope.or(is_direct.then_some(Scope::Link)))
        .each("PreferredSource", route.source)
        .each("Metric", route.metric)
        .each("Table", route.table)
        .each("MTUBytes", route.mtu)
        .each("InitialCongestionWindow", route.congestion_window)
        .each("InitialAdvertisedReceiveWindow", route.advertised_receive_window)
        .each("TCPAdvertisedMaximumSegmentSize", route.advertised_mss);
}

fn write_rule(unit: &mut Lines, rule: &Rule) {
    unit.section("RoutingPolicyRule")
        .each("From", rule.from)
        .each("To", rule.to)
        .each("Table", rule.table)
        .each("Priority", rule.priority)
        .each("FirewallMark", rule.mark)
        .each("TypeOfService", rule.type_of_service);
}
