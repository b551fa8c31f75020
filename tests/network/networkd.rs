//! Settings that are easily lost or changed on the way to networkd.

use crate::support::{clean, convert, eth0};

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
fn global_dns_that_no_link_can_use_is_named() {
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
