use crate::backend::{A, B, backends, render, writes};

fn openstack(options: &str) -> String {
    format!(
        "links: [{{id: b, type: bond, bond_links: [p, q], {options}}},
          {{id: p, ethernet_mac_address: '{A}'}}, {{id: q, ethernet_mac_address: '{B}'}}]"
    )
}

fn v2(parameters: &str) -> String {
    format!(
        "{{ethernets: {{eth0: {{}}}}, bonds: {{bond0: {{interfaces: [eth0], parameters: {{{parameters}}}}}}}}}"
    )
}

const RENAMED_MEMBER: &str = "{ethernets: {id0: {match: {macaddress: '02:00:00:00:00:0a'}, set-name: lan0}},
    bonds: {bond0: {interfaces: [id0], dhcp4: true}}}";

#[test]
fn f01_options_with_an_underscore_survive() {
    let kernel: &[&str] = &["xmit_hash_policy=layer3+4", "lacp_rate=fast", "min_links=1"];
    writes(
        &openstack(
            "bond_mode: 802.3ad, bond_xmit_hash_policy: layer3+4, bond_lacp_rate: fast, bond_min_links: 1",
        ),
        &[
            ("networkd", &["TransmitHashPolicy=layer3+4", "LACPTransmitRate=fast", "MinLinks=1"]),
            ("wicked", kernel),
            ("ifcfg", kernel),
        ],
    );
}

#[test]
fn f02_a_bond_always_has_a_link_monitor() {
    writes(&openstack("bond_mode: 802.3ad"), &[("wicked", &["mode=802.3ad", "miimon=100"])]);
}

#[test]
fn f16_netplans_own_option_names_reach_every_backend() {
    let input = v2("arp-interval: 100, arp-ip-targets: [192.0.2.9], resend-igmp: 77, packets-per-member: 88");
    for backend in backends() {
        let rendered = render(backend, &input);
        rendered.has("", &["192.0.2.9", "88"]);
        assert!(rendered.text("").contains("77") || rendered.names("resend_igmp=77"), "{backend}");
    }
}

#[test]
fn f17_netplan_gets_only_forms_that_it_accepts() {
    let options =
        "bond_mode: 1, bond_arp_interval: 100, bond_arp_ip_target: 192.0.2.9, bond_all_slaves_active: 1,
        bond_primary: q, ethernet_mac_address: 02-00-00-00-00-0B";
    let rendered = render("netplan", &openstack(options));
    rendered.quiet().has("", &["-active: true", "primary: eth1", &format!("macaddress: {B}")]);
    assert!(["[192.0.2.9]", "- 192.0.2.9"].iter().any(|list| rendered.text("").contains(list)));
    for mode in ["4", "802.1ad"] {
        writes(&openstack(&format!("bond_mode: {mode}")), &[("netplan", &["mode: 802.3ad"])]);
    }
}

#[test]
fn f18_times_with_a_unit_are_converted() {
    writes(
        &v2("mii-monitor-interval: 100ms, up-delay: 1s"),
        &[
            ("networkd", &["MIIMonitorSec=100ms\n", "UpDelaySec=1000ms\n"]),
            ("networkmanager", &["miimon=100\n", "updelay=1000\n"]),
        ],
    );
}

#[test]
fn f19_network_manager_gets_the_kernels_forms() {
    writes(
        &v2("mode: balance-rr, all-slaves-active: true"),
        &[("networkmanager", &["all_slaves_active=1\n"])],
    );
    render("networkmanager", &openstack("bond_mode: 802.3ad, bond_xmit_hash_policy: ''"))
        .quiet()
        .lacks("", &["xmit_hash_policy"]);
    writes(
        &openstack(
            "bond_mode: balance-rr, bond_arp_interval: 100, bond_arp_ip_target: [192.0.2.8, 192.0.2.9]",
        ),
        &[("networkmanager", &["arp_ip_target=192.0.2.8,192.0.2.9\n"])],
    );
}

#[test]
fn f20_a_renamed_member_joins_under_its_new_name() {
    render("wicked", RENAMED_MEMBER)
        .quiet()
        .has("ifcfg-bond0", &["=lan0\n"])
        .has("ifcfg-lan0", &["STARTMODE"]);
    render("ifcfg", RENAMED_MEMBER).quiet().has("ifcfg-lan0", &["DEVICE=lan0", "MASTER=bond0"]);
}

#[test]
fn f22_members_are_matched_by_permanent_mac_and_renamed_by_a_link_file() {
    let permanent = format!("PermanentMACAddress={A}");
    render("networkd", RENAMED_MEMBER)
        .has("lan0.link", &[&permanent, "\nName=lan0"])
        .has("lan0.network", &[&permanent, "Bond=bond0"])
        .lacks("lan0.network", &["\nName=", "\nMACAddress="]);
}

#[test]
fn f27_zero_is_a_value() {
    writes(
        "config: [{type: bridge, name: br0, bridge_interfaces: [eth0], params: {bridge_bridgeprio: 0}}]",
        &[("networkd", &["\nPriority=0\n"]), ("ifupdown", &["bridgeprio 0\n"])],
    );
    writes(&openstack("bond_mode: balance-rr, bond_packets_per_slave: 0"), &[("ifupdown", &["slave 0"])]);
}

#[test]
fn f28_a_bond_needs_no_params() {
    let input = "config: [{type: bond, name: bond0, bond_interfaces: [eth0],
        subnets: [{type: static, address: 192.0.2.5/24}]}]";
    render("networkmanager", input).quiet().has("bond0", &["type=bond", "=192.0.2.5/24"]);
}
