//! What ifupdown has no option for, or would get wrong.

use crate::rendered::{bond, render};
use crate::support::eth0;

const FILE: &str = "interfaces.d/10-firstlight";

#[test]
fn options_that_ifenslave_lacks_are_set_through_sysfs_once_the_mode_is() {
    render("ifupdown", &bond("mode: 802.3ad, min_links: 2, peer_notif_delay: 200, coupled_control: 0"))
        .warns(&[])
        .has(FILE, &["type bond", "bonding/mode", "pre-up echo 2 > /sys/class/net/bond0/bonding/min_links"])
        .has(FILE, &["pre-up echo 0 > /sys/class/net/bond0/bonding/coupled_control", "post-up echo 200 >"]);
}

#[test]
fn a_vlan_whose_name_suggests_another_id_is_made_before_ifup_can_guess() {
    render("ifupdown", "{ethernets: {a: {}}, vlans: {a.5: {id: 7, link: a}}}")
        .has(FILE, &["iface a inet", "post-up ip link add link a name a.5 type vlan id 7", "iface a.5 inet"])
        .lacks("vlan-raw-device");
}

#[test]
fn an_absent_nic_is_named_after_its_mac() {
    render("ifupdown", "ethernets: {x: {match: {macaddress: '02:00:00:00:00:0a'}, dhcp4: true}}")
        .warns(&[])
        .has(FILE, &["iface enx02000000000a inet dhcp"])
        .has(".link", &["PermanentMACAddress=02:00:00:00:00:0a", "Name=enx02000000000a"]);
}

#[test]
fn a_pattern_is_left_out_with_what_needs_it() {
    let input = "{ethernets: {x: {match: {name: 'en*'}}, y: {match: {name: eth1}}}, \
        vlans: {v: {id: 1, link: x}}, bonds: {b: {interfaces: [x, y]}}}";
    let rendered = render("ifupdown", input);
    assert_eq!(rendered.warnings.len(), 3, "{:#?}", rendered.warnings);
    assert!(rendered.warnings[0].contains("`x`: ifupdown cannot express `match: {name: en*}`"));
    rendered.has(FILE, &["bond-slaves eth1\n"]).lacks("iface v ").lacks("iface x ");
}

#[test]
fn a_gateway_comes_after_the_route_that_reaches_it() {
    let routes = "routes: [{to: default, via: 10.0.0.1}, {to: 10.0.0.1/32}]";
    render("ifupdown", &eth0(&format!("addresses: [192.0.2.5/32], {routes}")))
        .has(FILE, &["append 10.0.0.1/32 dev eth0", "append 0.0.0.0/0 via 10.0.0.1"]);
}

#[test]
fn a_warning_names_the_interface_the_backend_the_field_and_the_value() {
    render("ifupdown", &eth0("dhcp4: true, dhcp4-overrides: {use-dns: false, use-ntp: true}"))
        .warns(&["`eth0`: ifupdown cannot express `use-dns: false` for DHCPv4"]);
}

#[test]
fn a_bridge_does_not_lower_the_mtu_of_its_port() {
    for (settings, command) in [
        ("addresses: [192.0.2.10/24]", "post-up ip link set dev br0 mtu 1500"),
        (
            "dhcp4: true",
            "post-up test $(cat /sys/class/net/br0/mtu) -le 1500 || ip link set dev br0 mtu 1500",
        ),
    ] {
        let input = format!(
            "ethernets: {{eno1: {{}}}}\nbridges: {{br0: {{interfaces: [eno1], {settings}}}}}
vlans: {{storage: {{id: 20, link: eno1, mtu: 9000}}}}"
        );
        render("ifupdown", &input).has("10-firstlight", &[command]).lacks("    mtu 1500");
    }
}
