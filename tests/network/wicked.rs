//! What wicked would refuse or misread.

use std::process::Command;

use crate::rendered::{bond, render};
use crate::support::eth0;

#[test]
fn nothing_is_written_that_makes_wicked_refuse_the_bond() {
    let cases: [(&str, &str, &[&str]); 7] = [
        ("mode: 802.3ad, coupled_control: 0", "mode=802.3ad miimon=100", &["coupled_control=0"]),
        ("miimon: 0", "mode=balance-rr miimon=100", &["no working link monitor", "miimon=0"]),
        (
            "arp_interval: 50, ns_ip6_target: '::1'",
            "mode=balance-rr miimon=100",
            &["no working link monitor", "arp_interval=50", "ns_ip6_target=::1"],
        ),
        ("miimon: 50, arp_ip_target: 192.0.2.1", "mode=balance-rr miimon=50", &["arp_ip_target=192.0.2.1"]),
        (
            "arp_interval: 50, arp_ip_target: 192.0.2.1, arp_validate: all",
            "mode=balance-rr arp_interval=50 arp_ip_target=192.0.2.1",
            &["arp_validate=all"],
        ),
        (
            "mode: 5, xmit_hash_policy: layer3+4",
            "mode=balance-tlb miimon=100",
            &["xmit_hash_policy=layer3+4"],
        ),
        ("mode: 6, tlb_dynamic_lb: 0", "mode=balance-alb miimon=100", &["tlb_dynamic_lb=0"]),
    ];
    for (params, options, warnings) in cases {
        render("wicked", &bond(params))
            .has("ifcfg-bond0", &[&format!("BONDING_MODULE_OPTS='{options}'")])
            .warns(warnings);
    }
}

#[test]
fn an_on_link_gateway_is_a_nexthop_after_the_other_options() {
    render("wicked", &eth0("addresses: [192.0.2.5/32], routes: [{to: default, via: 10.0.0.1, table: 200}]"))
        .has("ifroute-eth0", &["0.0.0.0/0 - - eth0 table 200 nexthop via 10.0.0.1 dev eth0 onlink\n"]);
}

#[test]
fn a_route_that_wicked_would_skip_as_a_repeat_is_warned_of() {
    let routes = "routes: [{to: default, via: 192.0.2.1}, {to: default, via: 192.0.2.2}]";
    render("wicked", &eth0(&format!("addresses: [192.0.2.5/24], {routes}"))).warns(&["via 192.0.2.2"]);
}

#[test]
fn the_dns_hook_hands_the_settings_to_netconfig() {
    let rendered =
        render("wicked", &eth0("dhcp4: true, nameservers: {addresses: [192.0.2.53], search: [example.org]}"));
    rendered.warns(&[]).has("ifcfg-eth0", &["POST_UP_SCRIPT='wicked:firstlight-dns-eth0'"]);
    let hook = rendered.file("/etc/wicked/scripts/firstlight-dns-eth0");
    assert_eq!(hook.mode, 0o755);
    let script =
        format!("mock() {{ echo \"$@\"; cat; }}\n{}", hook.contents.replace("/sbin/netconfig", "mock"));
    let output = Command::new("sh").args(["-ec", &script]).output().unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "modify -s firstlight -i eth0\nINTERFACE='eth0'\nDNSSERVERS='192.0.2.53'\nDNSSEARCH='example.org'\n"
    );
}

#[test]
fn the_loopback_and_bridge_ports_lose_their_addresses_with_a_warning() {
    let input =
        "{ethernets: {lo: {addresses: [10.0.0.1/32]}, a: {dhcp4: true}}, bridges: {br: {interfaces: [a]}}}";
    render("wicked", input)
        .warns(&["the address 10.0.0.1/32 on the loopback", "`dhcp4: true` on a bridge port"])
        .has("ifcfg-a", &["BOOTPROTO='none'"])
        .lacks("10.0.0.1");
}
