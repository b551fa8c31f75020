//! Settings that are easily lost or changed on the way to networkd.

use crate::support::{clean, convert, eth0, openstack_network};

#[test]
fn a_gateway_is_on_link_only_when_nothing_else_reaches_it() {
    let with_route = |settings: &str, via: &str| {
        clean(&eth0(&format!("{settings}, routes: [{{to: default, via: '{via}'}}]")))
    };
    with_route("addresses: [192.0.2.5/32]", "192.0.2.1").has("eth0.network", &["GatewayOnLink=yes"]);
    with_route("addresses: [192.0.2.5/24]", "192.0.2.1").lacks("eth0.network", &["GatewayOnLink"]);
    with_route("addresses: ['2001:db8::5/64']", "fe80::1").lacks("eth0.network", &["GatewayOnLink"]);
    with_route("dhcp4: true", "192.0.2.1").lacks("eth0.network", &["GatewayOnLink"]);
}

#[test]
fn a_route_keeps_its_type_source_and_table_and_a_rule_its_mark() {
    let settings = "addresses: [192.0.2.5/24], routing-policy: [{from: 192.0.2.5, mark: 3, table: 200}], routes: [\
        {to: 10.0.0.0/8, type: blackhole}, {to: default, via: 192.0.2.1, from: 192.0.2.5, table: 200}]";
    clean(&eth0(settings)).has(
        "eth0.network",
        &[
            "Destination=10.0.0.0/8\nType=blackhole",
            "Gateway=192.0.2.1\nPreferredSource=192.0.2.5\nTable=200",
            "From=192.0.2.5/32\nTable=200\nFirewallMark=3",
        ],
    );
}

#[test]
fn a_device_with_no_address_keeps_its_routes() {
    clean(&eth0("routes: [{to: 10.0.0.0/8}]")).has("eth0.network", &["Destination=10.0.0.0/8\nScope=link"]);
}

#[test]
fn a_route_with_no_device_goes_to_the_one_that_reaches_its_gateway() {
    let with_gateway = |gateway: &str| {
        convert(format!(
            "version: 1\nconfig:
- {{type: physical, name: a, subnets: [{{type: static, address: 192.0.2.5/24}}]}}
- {{type: physical, name: b, subnets: [{{type: static, address: 198.51.100.5/24}}]}}
- {{type: route, destination: 10.0.0.0/8, gateway: {gateway}}}"
        ))
    };
    with_gateway("198.51.100.1")
        .warns(&[])
        .has("b.network", &["Gateway=198.51.100.1"])
        .lacks("a.network", &["[Route]"]);
    with_gateway("203.0.113.1").warns(&["in:5:3: the route to `10.0.0.0/8` was ignored"]);
}

#[test]
fn each_ipv6_mode_is_distinct() {
    let modes: [(&str, &[&str]); 4] = [
        ("ipv6_slaac", &["DHCP=no", "IPv6AcceptRA=yes", "DHCPv6Client=no"]),
        ("ipv6_dhcpv6-stateless", &["DHCP=ipv6", "IPv6AcceptRA=yes", "WithoutRA=information-request"]),
        ("ipv6_dhcpv6-stateful", &["DHCP=ipv6", "IPv6AcceptRA=yes", "WithoutRA=solicit"]),
        ("ipv6", &["DHCP=no", "IPv6AcceptRA=no", "Address=2001:db8::5/64"]),
    ];
    for (mode, lines) in modes {
        clean(&openstack_network(&format!("type: {mode}, ip_address: '2001:db8::5/64'")))
            .has("a.network", lines);
    }
    clean(&eth0("dhcp6: true, accept-ra: false"))
        .has("eth0.network", &["IPv6AcceptRA=no", "WithoutRA=solicit"]);
}

#[test]
fn bonds_and_vlans_can_refuse_advertisements() {
    clean("{bonds: {b: {dhcp4: true, accept-ra: false}}, vlans: {v: {id: 1, link: b, accept-ra: false}}}")
        .has("b.network", &["IPv6AcceptRA=no"])
        .has("v.network", &["IPv6AcceptRA=no"]);
}

#[test]
fn only_dns_services_become_name_servers() {
    let services = "services: [{type: ntp, address: 192.0.2.123}, {type: dns, address: 192.0.2.53}]";
    convert(openstack_network(&format!("type: ipv4_dhcp, {services}")))
        .warns(&["`ntp`"])
        .has("a.network", &["DNS=192.0.2.53"])
        .lacks("a.network", &["DNS=192.0.2.123"]);
}

#[test]
fn global_dns_goes_to_addressed_links_and_not_to_members() {
    clean(include_str!("cases/metal3/input"))
        .has("oam.network", &["DNS=192.0.2.53\nDNS=203.0.113.53"])
        .lacks("port1.network", &["DNS="]);
    convert("config: [{type: physical, name: a}, {type: nameserver, address: 192.0.2.53}]")
        .warns(&["global DNS settings were ignored"]);
}

#[test]
fn a_pattern_sorts_after_exact_matches_and_spares_virtual_devices() {
    let outcome = clean("ethernets: {all: {match: {name: '*'}, dhcp4: true}, zz9: {}, wan: {}}");
    outcome.has("~all.network", &["Name=*\nType=!bond bridge loopback vlan"]);
    assert!(outcome.files.last().unwrap().path.ends_with("all.network"), "{:?}", outcome.files);
}

#[test]
fn a_link_file_either_renames_or_keeps_the_default_naming() {
    clean("ethernets: {id0: {match: {macaddress: '02:00:00:00:00:0a'}, set-name: lan0}}")
        .has("lan0.link", &["PermanentMACAddress=02:00:00:00:00:0a", "Name=lan0"])
        .lacks("lan0.network", &["Name=", "MACAddress="]);
    clean(&eth0("wakeonlan: true"))
        .has("eth0.link", &["NamePolicy=keep kernel database onboard slot path", "WakeOnLan=magic"])
        .lacks("eth0.link", &["Name="]);
    assert_eq!(clean(&eth0("dhcp4: true")).files.len(), 1);
}

#[test]
fn an_mtu_is_raised_through_layers_that_state_none() {
    clean("{ethernets: {a: {mtu: 1400}}, vlans: {v: {id: 1, link: a}, w: {id: 2, link: v, mtu: 1450}}}")
        .has("a.network", &["MTUBytes=1450"]);
}

#[test]
fn a_dhcpv6_host_name_of_its_own_is_named_in_a_warning() {
    convert(eth0("dhcp4: true, dhcp6: true, dhcp6-overrides: {hostname: six}")).warns(&["`hostname: six`"]);
    clean(&eth0("dhcp6: true, dhcp6-overrides: {hostname: six}")).has("eth0.network", &["Hostname=six"]);
}
