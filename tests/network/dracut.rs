//! What dracut's arguments cannot say, and must not say wrongly.

use firstlight::network::render::dracut;
use firstlight::problem::Report;

use crate::rendered::{bond, render};
use crate::support::{clean, eth0};

const FILE: &str = "/etc/cmdline.d/10-firstlight.conf";

#[test]
fn the_bare_arguments_are_those_of_the_file() {
    let input = eth0("addresses: [192.0.2.5/24], gateway4: 192.0.2.1, mtu: 9000");
    let arguments = dracut::arguments(&clean(&input).network.unwrap(), &mut Report::new("in"));
    assert_eq!(
        arguments,
        ["ip=192.0.2.5::192.0.2.1:255.255.255.0::eth0:none:9000", "bootdev=eth0", "rd.neednet=1"]
    );
    let contents = format!("# Written by Firstlight\n{}\n", arguments.join("\n"));
    assert_eq!(render("dracut", &input).file(FILE).contents, contents);
}

#[test]
fn a_route_that_would_lose_its_table_or_type_is_left_out() {
    let routes = "[{to: default, via: 192.0.2.1, table: 200}, {to: 10.0.0.0/8, type: blackhole}, \
        {to: 172.16.0.0/12, via: 192.0.2.2, metric: 5}]";
    render("dracut", &eth0(&format!("addresses: [192.0.2.5/24], routes: {routes}")))
        .warns(&[
            "`table: 200` of the route to 0.0.0.0/0, so the route was left out",
            "`type: blackhole`",
            "`metric: 5`",
        ])
        .has(FILE, &["rd.route=172.16.0.0/12:192.0.2.2:eth0"])
        .lacks("192.0.2.1")
        .lacks("10.0.0.0");
}

#[test]
fn an_on_link_gateway_gets_a_route_of_its_own() {
    render("dracut", &eth0("addresses: [192.0.2.5/32], gateway4: 10.0.0.1"))
        .warns(&[])
        .has(FILE, &["ip=192.0.2.5:::", "rd.route=10.0.0.1/32::eth0", "rd.route=0.0.0.0/0:10.0.0.1:eth0"]);
}

#[test]
fn a_vlan_is_renamed_to_say_its_id() {
    let input =
        "{ethernets: {a: {}}, vlans: {vlan5: {id: 7, link: a}}, bridges: {br: {interfaces: [vlan5]}}}";
    render("dracut", input).warns(&["`name: vlan5`"]).has(FILE, &["vlan=a.7:a\n", "bridge=br:a.7\n"]);
}

#[test]
fn a_bond_option_cannot_break_the_fields() {
    let params = "arp_interval: 50, arp_ip_target: '192.0.2.1,192.0.2.2', ns_ip6_target: '::1', new: 'a,b'";
    render("dracut", &bond(params))
        .has(FILE, &["bond=bond0:a:mode=balance-rr,arp_interval=50,arp_ip_target=192.0.2.1,arp_ip_target=192.0.2.2\n"])
        .warns(&["keeps the last", "ns_ip6_target=::1", "new=a,b"]);
}

#[test]
fn an_empty_bridge_does_not_take_eth0() {
    render("dracut", "bridges: {br: {dhcp4: true}}").warns(&["`interfaces: []`"]).lacks("bridge=");
}
