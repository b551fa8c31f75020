//! What NetworkManager would refuse, take down, or read as something else.

use crate::rendered::{Rendered, render};
use crate::support::eth0;

fn keyfiles(input: &str) -> Rendered {
    render("networkmanager", input)
}

fn bond(settings: &str) -> Rendered {
    keyfiles(&format!("{{ethernets: {{a: {{}}}}, bonds: {{b: {{interfaces: [a], {settings}}}}}}}"))
}

#[test]
fn a_uuid_depends_on_the_id_alone() {
    let uuid = |outcome: Rendered| {
        outcome.files[0].contents.lines().find(|line| line.starts_with("uuid=")).unwrap().to_owned()
    };
    assert_eq!(uuid(keyfiles(&eth0("dhcp4: true"))), uuid(keyfiles(&eth0("mtu: 9000"))));
    assert_ne!(uuid(keyfiles(&eth0(""))), uuid(keyfiles("ethernets: {eth1: {}}")));
}

#[test]
fn a_pattern_serves_many_nics_and_yields_to_an_exact_match() {
    keyfiles("ethernets: {all: {match: {name: 'e*'}}, eth0: {}}")
        .has("all.nmconnection", &["autoconnect-priority=110\nmulti-connect=3"])
        .has("eth0.nmconnection", &["autoconnect-priority=120"]);
}

#[test]
fn members_start_with_their_bond_and_never_before_it() {
    bond("dhcp4: true")
        .has("b.nmconnection", &["autoconnect-slaves=0"])
        .has("a.nmconnection", &["master=b\nslave-type=bond"])
        .lacks("autoconnect=");
    bond("activation-mode: manual")
        .has("a.nmconnection", &["autoconnect=false"])
        .has("b.nmconnection", &["autoconnect=false"]);
}

#[test]
fn a_missing_router_or_dhcp_server_takes_nothing_static_down() {
    keyfiles(&eth0("addresses: ['2001:db8::5/64']")).has("eth0.nmconnection", &["[ipv6]\nmethod=manual"]);
    keyfiles(&eth0("")).has("eth0.nmconnection", &["[ipv4]\nmethod=disabled", "[ipv6]\nmethod=link-local"]);
    keyfiles(&eth0("dhcp4: true, addresses: [192.0.2.5/24]"))
        .has("eth0.nmconnection", &["dhcp-timeout=2147483647"]);
}

#[test]
fn an_arp_interval_without_an_ipv4_target_is_left_out() {
    bond("parameters: {arp-interval: 100, ns_ip6_target: '2001:db8::1'}")
        .warns(&["`arp_interval=100`", "`ns_ip6_target=2001:db8::1`"])
        .lacks("arp_interval");
}

#[test]
fn the_active_member_does_not_become_the_primary() {
    bond("parameters: {mode: active-backup, active_slave: a}")
        .warns(&["`active_slave=a`"])
        .lacks("active_slave");
}

#[test]
fn rules_without_a_priority_get_the_kernels() {
    keyfiles(&eth0("dhcp4: true, routing-policy: [{from: 10.0.0.0/8, table: 5}, {to: 10.0.0.0/8}]")).has(
        "eth0.nmconnection",
        &[
            "routing-rule1=priority 32765 from 10.0.0.0/8 table 5",
            "routing-rule2=priority 32764 to 10.0.0.0/8 table 254",
        ],
    );
}

#[test]
fn what_needs_an_address_of_its_family_is_warned_of() {
    keyfiles(&eth0(
        "addresses: ['2001:db8::5/64'], routes: [{to: 10.0.0.0/8}], nameservers: {addresses: [192.0.2.53]}",
    ))
    .warns(&["`192.0.2.53`", "`10.0.0.0/8`"]);
    keyfiles("{ethernets: {a: {addresses: [192.0.2.5/24]}}, bridges: {br0: {interfaces: [a]}}}")
        .warns(&["`192.0.2.5/24` on a bridge port"])
        .has("br0.nmconnection", &["stp=false"]);
}
