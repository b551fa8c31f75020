//! The manual's table of what each backend can express, checked by trying every row on every backend.

use std::fs;
use std::path::Path;

use crate::backend::{A, backends, render};
use crate::bond_options::network_data;
use crate::bonds::OPTIONS;
use crate::expected::compare;

const HEADING: &str = "Every backend can express ";

/// What a backend does without being told, so that it has nothing to write.
const BY_NATURE: &[(&str, &str)] = &[("ifupdown", "`ignore-carrier`")];

/// Two inputs that differ only in one setting.
struct Probe {
    label: String,
    without: String,
    with: String,
}

/// Version 2 documents, each with rows of a label and what to put in place of `@`.
const SETTINGS: &[(&str, &[(&str, &str)])] = &[
    (
        "ethernets: {eth0: {addresses: [192.0.2.5/24, '2001:db8::5/64'], @}}",
        &[
            ("an MTU", "mtu: 9000"),
            ("a MAC to assign", "macaddress: '02:00:00:00:00:77'"),
            ("a new name", "set-name: lan0"),
            ("name servers", "nameservers: {addresses: [192.0.2.53]}"),
            ("search domains", "nameservers: {search: [example.org]}"),
            ("a default route", "gateway4: 192.0.2.1"),
            ("a route with no gateway", "routes: [{to: 10.0.0.0/8}]"),
            ("an on-link gateway", "gateway4: 198.51.100.1"),
            ("a blackhole route", "routes: [{to: 10.0.0.0/8, type: blackhole}]"),
            ("a policy rule", "routing-policy: [{from: 192.0.2.5, table: 200, priority: 9}]"),
            ("`activation-mode`", "activation-mode: manual"),
            ("`critical`", "critical: true"),
            ("`ignore-carrier`", "ignore-carrier: true"),
            ("`wakeonlan`", "wakeonlan: true"),
            ("offloads", "generic-receive-offload: false"),
            ("`emit-lldp`", "emit-lldp: true"),
            ("`ipv6-mtu`", "ipv6-mtu: 1400"),
        ],
    ),
    (
        "ethernets: {eth0: {addresses: [192.0.2.5/24], routes: [{to: 10.0.0.0/8, via: 192.0.2.1, @}]}}",
        &[
            ("a route's `metric`", "metric: 7"),
            ("a route's `table`", "table: 200"),
            ("a route's source", "from: 192.0.2.5"),
            ("a route's `mtu`", "mtu: 1400"),
            ("a route's `congestion-window`", "congestion-window: 20"),
        ],
    ),
    ("ethernets: {eth0: {addresses: [192.0.2.5/24: {@}]}}", &[("an address label", "label: 'eth0:1'")]),
    (
        "ethernets: {eth0: {addresses: [192.0.2.5/24], @}}",
        &[("DHCPv4 beside static addresses", "dhcp4: true")],
    ),
    (
        "{links: [{id: a, name: eth0}], networks: [{link: a, type: ipv6, ip_address: '2001:db8::5/64'}, @]}",
        &[("DHCPv6", "{link: a, type: ipv6_dhcpv6-stateful}"), ("SLAAC", "{link: a, type: ipv6_slaac}")],
    ),
    (
        "ethernets: {eth0: {dhcp6: true, @}}",
        &[
            ("`ipv6-privacy`", "ipv6-privacy: true"),
            ("`ipv6-address-token`", "ipv6-address-token: '::5'"),
            ("`ra-overrides`", "ra-overrides: {use-dns: false}"),
        ],
    ),
    (
        "ethernets: {eth0: {dhcp4: true, dhcp4-overrides: {@}}}",
        &[
            ("DHCP `route-metric`", "route-metric: 200"),
            ("DHCP `use-dns`", "use-dns: false"),
            ("DHCP `use-routes`", "use-routes: false"),
            ("DHCP `use-ntp`", "use-ntp: false"),
            ("DHCP `hostname`", "hostname: web"),
        ],
    ),
    (
        "ethernets: {eth1: {dhcp4: true}, @}",
        &[
            ("the MAC of an absent NIC", "x: {match: {macaddress: '02:00:00:00:00:ff'}, dhcp4: true}"),
            ("a name pattern for absent NICs", "x: {match: {name: 'wan*'}, dhcp4: true}"),
            ("the driver of absent NICs", "x: {match: {driver: ixgbe}, dhcp4: true}"),
        ],
    ),
    (
        "{ethernets: {eth0: {}, eth1: {dhcp4: true}}, @}",
        &[
            ("a VLAN", "vlans: {eth0.7: {id: 7, link: eth0, dhcp4: true}}"),
            ("a VLAN with any name", "vlans: {oam: {id: 7, link: eth0, dhcp4: true}}"),
            ("a bridge", "bridges: {br0: {interfaces: [eth0], dhcp4: true}}"),
        ],
    ),
    (
        "{ethernets: {eth0: {}}, bridges: {br0: {interfaces: [eth0], dhcp4: true, @}}}",
        &[("STP and its timers", "parameters: {stp: true, priority: 4096, forward-delay: 4}")],
    ),
    (
        "{ethernets: {eth0: {}}, bridges: {br0: {interfaces: [eth0], dhcp4: true, parameters: {stp: false, @}}}}",
        &[("a bridge port's cost", "path-cost: {eth0: 50}")],
    ),
];

fn probes() -> Vec<Probe> {
    let mut probes = Vec::new();
    for (document, rows) in SETTINGS {
        probes.extend(rows.iter().map(|(label, setting)| Probe {
            label: label.to_string(),
            without: document.replace('@', ""),
            with: document.replace('@', setting),
        }));
    }
    for (mode, option, ..) in OPTIONS {
        // The other ARP options mean nothing without these two.
        let monitor = |name: &str| {
            option.contains("_ip") && name == "arp_interval" || {
                option.starts_with("arp_") && ["arp_interval", "arp_ip_target"].contains(&name)
            }
        };
        probes.push(Probe {
            label: format!("bond `{option}`") + if *option == "arp_ip_target" { ", two of them" } else { "" },
            without: network_data(mode, |name| monitor(name) && name != *option),
            with: network_data(mode, |name| monitor(name) || name == *option),
        });
    }
    let bond = |option: &str| {
        format!(
            "links: [{{id: a, ethernet_mac_address: '{A}'}}, {{id: b, type: bond, bond_links: [a], bond_mode: 4, {option}}}]"
        )
    };
    for (label, option) in [
        ("bond `xmit_hash_policy=vlan+srcmac`", "bond_xmit_hash_policy: vlan+srcmac"),
        ("an unknown bond option", "bond_coupled_control: 0"),
    ] {
        probes.push(Probe { label: label.into(), without: bond(""), with: bond(option) });
    }
    probes
}

fn cell(backend: &str, probe: &Probe) -> &'static str {
    let (without, with) = (render(backend, &probe.without), render(backend, &probe.with));
    // The parser warns about an unknown option whatever the backend does with it.
    let is_new = |warning: &&String| !without.warnings.contains(warning) && !warning.contains("not a known");
    match (with.warnings.iter().find(is_new), with.files != without.files) {
        (Some(_), _) => "no",
        (None, true) => "yes",
        (None, false) if BY_NATURE.contains(&(backend, &probe.label)) => "yes",
        (None, false) => "DROPPED WITHOUT A WARNING",
    }
}

/// A paragraph for the settings that all backends have, then a row for each of the others.
fn table() -> String {
    let names: Vec<_> = backends().collect();
    let mut rows = format!("| Setting | {} |\n|{}\n", names.join(" | "), "---|".repeat(names.len() + 1));
    let mut everywhere = Vec::new();
    for probe in probes() {
        let cells: Vec<_> = backends().map(|backend| cell(backend, &probe)).collect();
        if cells.iter().any(|cell| *cell != "yes") {
            rows += &format!("| {} | {} |\n", probe.label, cells.join(" | ").replace("no", "**no**"));
        } else {
            everywhere.push(probe.label);
        }
    }
    let lines: Vec<_> = everywhere.chunks(4).map(|chunk| chunk.join(", ")).collect();
    format!("{HEADING}{}.\n\n{rows}", lines.join(",\n"))
}

#[test]
fn the_manual_says_what_each_backend_can_express() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/network.md");
    let manual = fs::read_to_string(&path).unwrap();
    let (before, rest) = manual.split_once(HEADING).unwrap();
    let (_, after) = rest.split_once("|\n\n").unwrap();
    let table = table();
    assert!(!table.contains("DROPPED"), "{table}");
    compare(path, &format!("{before}{table}\n{after}"));
}
