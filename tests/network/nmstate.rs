//! What nmstate would refuse, or read as something else.

use crate::rendered::{Rendered, render};
use crate::support::eth0;

fn nmstate(input: &str) -> Rendered {
    render("nmstate", input)
}

#[test]
fn an_on_link_gateway_gets_one_host_route_in_the_same_table() {
    let route = |to: &str| format!("{{to: {to}, via: 198.51.100.1, table: 200}}");
    let outcome = nmstate(&eth0(&format!(
        "addresses: [192.0.2.5/32], routes: [{}, {}]",
        route("default"),
        route("10.0.0.0/8")
    )));
    outcome
        .warns(&[])
        .has(".yml", &["- destination: 198.51.100.1/32\n    next-hop-interface: eth0\n    table-id: 200"]);
    assert_eq!(outcome.files[0].contents.matches("198.51.100.1/32").count(), 1);
}

#[test]
fn a_route_or_rule_that_would_change_its_meaning_is_left_out() {
    let rule = "routing-policy: [{from: 10.1.0.0/16, type-of-service: 8, table: 5}]";
    nmstate(&eth0(&format!("dhcp4: true, routes: [{{to: 10.0.0.0/8, type: throw}}], {rule}")))
        .warns(&["`type: throw`", "`type-of-service: 8`"])
        .lacks("10.0.0.0/8")
        .lacks("10.1.0.0/16");
}

#[test]
fn a_pattern_is_left_out_with_what_is_built_on_it() {
    nmstate("{ethernets: {nics: {match: {name: 'e*'}}, lan: {}}, vlans: {v: {id: 1, link: nics}}}")
        .warns(&["`name: e*`", "a VLAN on `nics`"])
        .has(".yml", &["name: lan"])
        .lacks("vlan");
}

#[test]
fn a_selecting_mac_is_never_replaced_by_an_assigned_one() {
    nmstate("ethernets: {a: {match: {macaddress: '02:00:00:00:00:0a'}, macaddress: '02:00:00:00:00:0b'}}")
        .warns(&["`macaddress: 02:00:00:00:00:0b`"])
        .has(".yml", &["identifier: mac-address", "mac-address: 02:00:00:00:00:0a"]);
}

#[test]
fn name_servers_are_grouped_by_family() {
    nmstate(&eth0("dhcp4: true, nameservers: {addresses: [192.0.2.53, '2001:db8::53', 192.0.2.54]}"))
        .has(".yml", &["- \"192.0.2.53\"", "- \"192.0.2.54\""]);
}
