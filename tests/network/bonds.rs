//! The kernel's 30 bond options, in every spelling.

use std::collections::BTreeSet;

use firstlight::network::Network;
use firstlight::network::model::{Bond, BondOption, Kind};

use crate::support::{Outcome, clean, convert};

/// A mode, an option that suits it, its value, and networkd's line for it if there is one.
pub const OPTIONS: &[(&str, &str, &str, Option<&str>)] = &[
    ("802.3ad", "miimon", "50", Some("MIIMonitorSec=50ms")),
    ("802.3ad", "updelay", "200", Some("UpDelaySec=200ms")),
    ("802.3ad", "downdelay", "300", Some("DownDelaySec=300ms")),
    ("802.3ad", "use_carrier", "0", None),
    ("802.3ad", "peer_notif_delay", "400", None),
    ("802.3ad", "xmit_hash_policy", "layer3+4", Some("TransmitHashPolicy=layer3+4")),
    ("802.3ad", "lacp_rate", "fast", Some("LACPTransmitRate=fast")),
    ("802.3ad", "lacp_active", "0", None),
    ("802.3ad", "ad_select", "count", Some("AdSelect=count")),
    ("802.3ad", "min_links", "0", Some("MinLinks=0")),
    ("802.3ad", "ad_actor_sys_prio", "7", Some("AdActorSystemPriority=7")),
    ("802.3ad", "ad_actor_system", "02:00:00:00:00:77", Some("AdActorSystem=02:00:00:00:00:77")),
    ("802.3ad", "ad_user_port_key", "9", Some("AdUserPortKey=9")),
    ("active-backup", "arp_interval", "250", Some("ARPIntervalSec=250ms")),
    ("active-backup", "arp_ip_target", "192.0.2.1,192.0.2.2", Some("ARPIPTargets=192.0.2.1 192.0.2.2")),
    ("active-backup", "ns_ip6_target", "2001:db8::1", None),
    ("active-backup", "arp_validate", "backup", Some("ARPValidate=backup")),
    ("active-backup", "arp_all_targets", "all", Some("ARPAllTargets=all")),
    ("active-backup", "arp_missed_max", "4", None),
    ("active-backup", "primary", "a", Some("PrimarySlave=yes")),
    ("active-backup", "primary_reselect", "better", Some("PrimaryReselectPolicy=better")),
    ("active-backup", "active_slave", "a", Some("ActiveSlave=yes")),
    ("active-backup", "fail_over_mac", "follow", Some("FailOverMACPolicy=follow")),
    ("active-backup", "num_grat_arp", "3", Some("GratuitousARP=3")),
    ("balance-rr", "all_slaves_active", "1", Some("AllSlavesActive=yes")),
    ("balance-rr", "packets_per_slave", "5", Some("PacketsPerSlave=5")),
    ("balance-rr", "resend_igmp", "6", Some("ResendIGMP=6")),
    ("balance-tlb", "lp_interval", "8", Some("LearnPacketIntervalSec=8")),
    ("balance-tlb", "tlb_dynamic_lb", "0", Some("DynamicTransmitLoadBalancing=no")),
];

fn openstack(options: &str) -> String {
    let member = "{id: a, ethernet_mac_address: '02:00:00:00:00:0a'}";
    format!("links: [{{id: b, type: bond, bond_links: [a], {options}}}, {member}]")
}

fn v1(params: &str) -> String {
    format!(
        "{{version: 1, config: [{{type: bond, name: bond0, bond_interfaces: [a], params: {{{params}}}}}]}}"
    )
}

fn v2(parameters: &str) -> String {
    format!(
        "{{version: 2, ethernets: {{a: {{}}}}, bonds: {{bond0: {{interfaces: [a], parameters: {{{parameters}}}}}}}}}"
    )
}

fn bond(outcome: &Outcome) -> &Bond {
    match &outcome.network.as_ref().unwrap().interfaces[1].kind {
        Kind::Bond(bond) => bond,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_option_is_carried_or_named_in_any_spelling() {
    assert_eq!(OPTIONS.len(), BondOption::ALL.len());
    type Spelling = (fn(&str) -> String, fn(&str) -> String);
    let spellings: [Spelling; 5] = [
        (openstack, |name| format!("bond_{name}")),
        (openstack, |name| format!("bond_bond-{}", name.replace('_', "-"))),
        (v1, |name| format!("bond-{name}")),
        (v1, |name| format!("bond-{}", name.replace('_', "-"))),
        (v1, str::to_owned),
    ];
    for mode in OPTIONS.iter().map(|row| row.0).collect::<BTreeSet<_>>() {
        let rows = || OPTIONS.iter().filter(|row| row.0 == mode);
        for (document, spell) in spellings {
            let options: String =
                rows().map(|(_, name, value, _)| format!(", {}: '{value}'", spell(name))).collect();
            let outcome = convert(document(&format!("{}: {mode}{options}", spell("mode"))));
            let text = format!("{}{}", outcome.file("bond0.netdev"), outcome.file("a.network"));
            for (_, name, value, line) in rows() {
                assert_eq!(bond(&outcome).options.get(name.parse().unwrap()).unwrap().to_string(), *value);
                assert!(line.is_none_or(|line| text.contains(&format!("\n{line}\n"))), "{line:?} in {text}");
            }
            let lost: Vec<_> =
                rows().filter(|row| row.3.is_none()).map(|row| format!("`{}={}`", row.1, row.2)).collect();
            outcome.warns(&lost.iter().map(String::as_str).collect::<Vec<_>>());
            let json = serde_json::to_string(&outcome.network).unwrap();
            assert_eq!(serde_json::from_str::<Option<Network>>(&json).unwrap(), outcome.network);
        }
    }
}

#[test]
fn netplans_names_and_units_mean_the_kernels() {
    let pairs = [
        (
            "mode: 802.3ad, mii-monitor-interval: 100ms, up-delay: 1s, down-delay: 200, \
             transmit-hash-policy: layer2+3, all-members-active: true",
            "mode: 4, miimon: 100, updelay: 1000, downdelay: 200, xmit_hash_policy: 2, all_slaves_active: 1",
        ),
        (
            "mode: active-backup, arp-interval: 0.5s, arp-ip-targets: [192.0.2.1, 192.0.2.2], gratuitious-arp: 2, \
             fail-over-mac-policy: active, primary-reselect-policy: failure, resend-igmp: 3",
            "mode: 1, arp_interval: 500, arp_ip_target: 192.0.2.1 192.0.2.2, num_unsol_na: 2, \
             fail_over_mac: 1, primary_reselect: 2, resend_igmp: 3",
        ),
        ("packets-per-member: 9", "packets_per_slave: 9"),
        ("mode: balance-alb, learn-packet-interval: 12s", "mode: 6, lp_interval: 12"),
    ];
    for (netplan, kernel) in pairs {
        assert_eq!(bond(&clean(&v2(netplan))), bond(&clean(&v1(kernel))));
    }
}

#[test]
fn producers_quirks_are_taken_without_a_warning() {
    clean(&openstack("bond_mode: 802.1ad, bond_xmit_hash_policy: '', bond_mii_status: up"))
        .has("bond0.netdev", &["Mode=802.3ad\nMIIMonitorSec=100ms"]);
    clean(&v1("bond-mode: active-backup, bond-lacp-rate: slow, bond-slaves: none"))
        .lacks("bond0.netdev", &["LACP"]);
    clean("{version: 1, config: [{type: bond, name: b, bond_interfaces: [a], subnets: [{type: dhcp}]}]}")
        .has("b.netdev", &["Mode=balance-rr"])
        .has("b.network", &["DHCP=ipv4"]);
}

#[test]
fn a_monitor_is_added_only_when_none_is_given() {
    clean(&v1("miimon: 0")).has("bond0.netdev", &["MIIMonitorSec=0ms"]);
    clean(&v1("arp_interval: 100, arp_ip_target: 192.0.2.1")).lacks("bond0.netdev", &["MII"]);
    clean(&v1("updelay: 250")).has("bond0.netdev", &["MIIMonitorSec=100ms\nUpDelaySec=200ms"]);
}

#[test]
fn an_option_that_cannot_work_is_named_and_left_out() {
    let cases = [
        ("mode: 1, lacp_rate: fast", "`lacp_rate=fast` was ignored: it does not apply", "LACP"),
        ("miimon: 100, arp_interval: 50, arp_ip_target: 192.0.2.1", "cannot be combined", "ARPInterval"),
        ("arp_interval: 50", "`arp_interval=50` was ignored: with no `arp_ip_target`", "ARP"),
        ("miimon: 0, updelay: 50", "`updelay=50` was ignored", "UpDelay"),
        ("mode: 1, primary: z", "`primary=z` was ignored", "Primary"),
        ("mode: 4, ad_select: best", "cannot be `best` and was ignored; expected one of stable", "AdSelect"),
        (
            "mode: 4, xmit_hash_policy: 5",
            "cannot express the bond option `xmit_hash_policy=vlan+srcmac`",
            "Transmit",
        ),
    ];
    for (params, warning, key) in cases {
        convert(v1(params)).warns(&[warning]).lacks("bond0.netdev", &[key]);
    }
}

#[test]
fn an_unknown_option_is_kept_for_backends_that_take_free_text() {
    let outcome = convert(openstack("bond_coupled_control: 0"));
    outcome.warns(&["is not a known bond option", "cannot express the bond option `coupled_control=0`"]);
    assert_eq!(bond(&outcome).unknown_options[&"coupled_control".parse().unwrap()].as_str(), "0");
}

#[test]
fn a_bond_takes_what_it_lacks_from_its_members() {
    let input = "links: [{id: a, mtu: 9000, ethernet_mac_address: '02:00:00:00:00:0a'}, {id: b, type: bond, bond_links: [a]}]";
    clean(input).has("bond0.netdev", &["MACAddress=02:00:00:00:00:0a", "MTUBytes=9000"]);
    clean(&openstack("bond_mode: 1, bond_fail_over_mac: active")).lacks("bond0.netdev", &["MACAddress"]);
}

#[test]
fn addresses_on_a_member_are_named_and_left_out() {
    convert(openstack("") + "\nnetworks: [{link: a, type: ipv4, ip_address: 192.0.2.5/24}]")
        .warns(&["member of `bond0`, so these were ignored: address 192.0.2.5/24"])
        .lacks("a.network", &["Address="]);
}
