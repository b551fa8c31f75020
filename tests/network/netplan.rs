//! What netplan would refuse, or read as something else.

use crate::rendered::{Rendered, render};
use crate::support::eth0;

fn netplan(input: &str) -> Rendered {
    render("netplan", input)
}

#[test]
fn text_that_looks_like_a_number_or_a_flag_is_quoted() {
    netplan("ethernets: {on: {match: {macaddress: 52:54:00:12:34:56}, activation-mode: off}}")
        .has(".yaml", &["\"on\":", "macaddress: \"52:54:00:12:34:56\"", "activation-mode: \"off\""]);
}

#[test]
fn a_bridge_parameter_does_not_turn_stp_on() {
    netplan("config: [{type: bridge, name: br0, params: {bridge_fd: 4}}]")
        .has(".yaml", &["stp: false", "forward-delay: 4"]);
}

#[test]
fn a_zero_that_netplan_takes_for_unset_is_warned_of() {
    netplan("{bonds: {b: {parameters: {resend-igmp: 0}}}, bridges: {br0: {parameters: {priority: 0}}}}")
        .warns(&["`resend_igmp=0`", "`priority: 0`"])
        .lacks("resend-igmp")
        .lacks("priority");
}

#[test]
fn both_dhcp_clients_get_the_same_overrides() {
    netplan(&eth0("dhcp4: true, dhcp6: true, dhcp4-overrides: {use-dns: false}"))
        .warns(&["`use-dns: true` for DHCPv6 alone"])
        .has(".yaml", &["dhcp6-overrides:", "use-domains: true", "use-dns: false"]);
}

#[test]
fn a_lease_does_not_replace_a_given_mtu() {
    netplan(&eth0("dhcp4: true, mtu: 1400")).warns(&[]).has(".yaml", &["use-mtu: false"]);
}

#[test]
fn only_tuned_ports_split_the_file() {
    let paths = |parameters: &str| -> Vec<String> {
        let bridges = format!("bridges: {{br0: {{interfaces: [a], parameters: {{{parameters}}}}}}}");
        let outcome =
            netplan(&format!("{{ethernets: {{a: {{}}}}, vlans: {{v: {{id: 1, link: br0}}}}, {bridges}}}"));
        outcome.files.into_iter().map(|file| file.path).collect()
    };
    assert_eq!(paths("stp: true"), ["/etc/netplan/50-firstlight.yaml"]);
    assert_eq!(
        paths("path-cost: {a: 5}"),
        ["/etc/netplan/50-firstlight.yaml", "/etc/netplan/51-firstlight-0001.yaml"]
    );
}

#[test]
fn a_gateway_that_is_a_peer_stays_reachable() {
    netplan("auto a\niface a inet static\n address 192.0.2.5/32\n pointopoint 198.51.100.1\n gateway 198.51.100.1\n")
        .warns(&["`peer: 198.51.100.1`"])
        .has(".yaml", &["on-link: true"]);
}
