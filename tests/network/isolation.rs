//! A fault costs its interface and what stands on it, so long as a working one remains.

use firstlight::problem::Severity;

use crate::support::{convert, convert_on, nic};

/// The interfaces that are left. The fault is still an error.
#[track_caller]
fn left(input: &str) -> String {
    let outcome = convert(input);
    assert!(!outcome.messages(Severity::Error).is_empty(), "{input}");
    let interfaces = outcome.network.iter().flat_map(|network| &network.interfaces);
    interfaces.map(|interface| interface.label()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_kind_of_fault_costs_its_interface() {
    for fault in [
        "addresses: [192.0.2.300/24]",
        "macaddress: '01:00:00:00:00:00'",
        "match: {macaddress: nonsense}",
        "set-name: eth0",
        "routes: [{to: default, via: nonsense}]",
    ] {
        let input = format!(
            "ethernets: {{eth0: {{dhcp4: true}}, bad: {{{fault}}}, eth2: {{}}}}
vlans: {{on-bad: {{id: 5, link: bad}}, on-good: {{id: 5, link: eth0}}}}
bonds: {{bond0: {{interfaces: [bad, eth2]}}}}
bridges: {{br0: {{interfaces: [on-bad]}}}}"
        );
        assert_eq!(left(&input), "eth0 eth2 bond0 on-good", "{fault}");
    }
}

#[test]
fn each_format_isolates_it() {
    for input in [
        "config: [{type: physical, name: eth0, subnets: [{type: dhcp}]}, {type: physical, name: eth1, subnets: [{type: static}]}]",
        "config: [{type: physical, name: eth0, subnets: [{type: dhcp}]}, {type: physical}]",
        "{links: [{id: a, name: eth0}, {id: b, name: eth1}], networks: [{link: a, type: ipv4_dhcp}, {link: b, type: ipv4}]}",
        "{links: [{id: a, name: eth0}], networks: [{link: a, type: ipv4_dhcp}, {link: gone, type: ipv4_dhcp}]}",
        "auto eth0 eth1\niface eth0 inet dhcp\niface eth1 inet static\n address nonsense\n",
        "ethernets: {eth0: {dhcp4: true}, eth1: {addresses: [224.0.0.1/24]}}",
        "ethernets: {eth0: {dhcp4: true}, eth1: {routes: [{to: 10.0.0.0/8, via: '2001:db8::1'}]}}",
        "ethernets: {eth0: {dhcp4: true}, eth1: {routing-policy: [{table: 5}]}}",
        "{ethernets: {eth0: {dhcp4: true}}, vlans: {v: {id: 5, link: gone}}}",
        "{ethernets: {eth0: {dhcp4: true}}, bonds: {a: {interfaces: [b]}, b: {interfaces: [a]}}}",
    ] {
        assert_eq!(left(input), "eth0", "{input}");
    }
}

#[test]
fn with_no_working_interface_left_nothing_is_applied() {
    assert_eq!(left("ethernets: {eth0: {addresses: [nonsense]}, eth1: {}}"), "");
    assert_eq!(
        left(
            "{ethernets: {eth0: {addresses: [0.0.0.0/8]}}, dummy-devices: {d: {addresses: [192.0.2.1/32]}}}"
        ),
        ""
    );
    let input = "ethernets: {eth0: {addresses: [224.0.0.1/24]}, absent: {dhcp4: true}}";
    assert!(convert_on(input, &[nic("eth0", "02:00:00:00:00:01", "e1000")]).network.is_none());
}
