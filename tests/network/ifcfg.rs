//! What Red Hat's network scripts would misread.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::expected::cases;
use crate::rendered::{bond, render};
use crate::support::eth0;

#[test]
fn a_shell_reads_back_every_variable() {
    for (case, backend) in cases().iter().flat_map(|case| [(case, "ifcfg"), (case, "wicked")]) {
        let files = render(backend, &fs::read_to_string(case.join("input")).unwrap()).files;
        let sourced: Vec<_> = files.iter().filter(|file| file.path.contains("/ifcfg-")).collect();
        assert!(!sourced.is_empty());
        for file in sourced {
            let script = format!("{}/usr/bin/env", file.contents);
            let output = Command::new("/bin/sh").args(["-aeuc", &script]).env_clear().output().unwrap();
            assert!(output.status.success() && output.stderr.is_empty(), "{file:?}: {output:?}");
            let variables = String::from_utf8(output.stdout).unwrap();
            let variables: BTreeSet<_> = variables.lines().collect();
            for line in file.contents.lines().skip(1) {
                assert!(variables.contains(line.replace('\'', "").as_str()), "{line} in {}", file.path);
            }
        }
    }
}

#[test]
fn an_unknown_bond_option_is_passed_on() {
    render("ifcfg", &bond("mode: 1, arp_interval: 50, ns_ip6_target: '2001:db8::1', coupled_control: 0"))
        .has("ifcfg-bond0", &["BONDING_OPTS='mode=active-backup arp_interval=50 coupled_control=0'"])
        .has("ifcfg-a", &["MASTER='bond0'"])
        .warns(&["ns_ip6_target=2001:db8::1"]);
}

#[test]
fn a_freely_named_vlan_states_its_id_for_both_readers() {
    render("ifcfg", "{ethernets: {a: {}}, vlans: {sig: {id: 200, link: a}}}")
        .has("ifcfg-sig", &["PHYSDEV='a'", "VID='200'", "VLAN_ID='200'"]);
}

#[test]
fn routes_and_rules_go_to_the_file_of_their_family() {
    let settings = "addresses: [192.0.2.5/24, '2001:db8::5/64'], routing-policy: [{from: '2001:db8::5', table: 200}], \
        routes: [{to: default, via: 192.0.2.1, table: 200}, {to: default, via: '2001:db8::1'}]";
    render("ifcfg", &eth0(settings))
        .has("route-eth0", &["0.0.0.0/0 via 192.0.2.1 dev eth0 table 200\n"])
        .has("route6-eth0", &["::/0 via 2001:db8::1 dev eth0\n"])
        .has("rule6-eth0", &["from 2001:db8::5/128 table 200\n"])
        .lacks("GATEWAY");
}

#[test]
fn an_address_that_the_scripts_would_ignore_is_warned_of() {
    render("ifcfg", &eth0("dhcp4: true, addresses: [192.0.2.5/24]")).warns(&["192.0.2.5/24 beside DHCPv4"]);
}

#[test]
fn routes_that_would_replace_each_other_get_a_warning() {
    let nic = |name: &str, gateways: &[u8]| {
        let subnet = |n| format!("{{type: static, address: 10.0.{n}.9/24, gateway: 10.0.{n}.1}}");
        format!(
            "- {{type: physical, name: {name}, subnets: [{}]}}\n",
            Vec::from_iter(gateways.iter().map(subnet)).join(", ")
        )
    };
    render("ifcfg", &format!("config:\n{}", nic("eth0", &[1, 2])))
        .has("route-eth0", &["via 10.0.1.1"])
        .lacks("via 10.0.2.1")
        .warns(&["a second route with the same metric, `0.0.0.0/0 via 10.0.2.1"]);
    render("ifcfg", &format!("config:\n{}{}", nic("eth0", &[1]), nic("eth1", &[2])))
        .has("route-eth1", &["via 10.0.2.1"])
        .warns(&["a route to 0.0.0.0/0 beside another interface's"]);
}

#[test]
fn a_route_that_is_given_twice_loses_nothing() {
    let subnet = |host: u8| format!("{{type: static, address: 192.0.2.{host}/24, gateway: 192.0.2.1}}");
    let input =
        format!("config: [{{type: physical, name: eth0, subnets: [{}, {}]}}]", subnet(10), subnet(11));
    for (backend, file) in [("ifcfg", "route-eth0"), ("wicked", "ifroute-eth0")] {
        assert_eq!(render(backend, &input).warns(&[]).file(file).contents.matches("192.0.2.1 ").count(), 1);
    }
}
