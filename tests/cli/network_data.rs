//! Network data as people and platforms write it, and what the image needs to act on it.

use crate::meta_data;
use crate::scratch::{KEY_A, Ran, Scratch};

const NAME_SERVERS: &str =
    "{version: 1, config: [{type: nameserver, address: [192.0.2.53], search: [lab.example]}]}";
const STATIC: &str = "ethernets: {eth0: {addresses: [192.0.2.5/24], nameservers: {addresses: [192.0.2.53]}}}";

fn machine() -> Scratch {
    let scratch = Scratch::new();
    scratch.nic("eth0", "02:00:00:00:00:01").nic("eth1", "02:00:00:00:00:02");
    scratch
}

fn boot(scratch: &Scratch, data: &str) -> Ran {
    scratch.reboot().apply(&scratch.nocloud(&meta_data("one", "web1", &[KEY_A]), data)).exits(0)
}

fn unit(scratch: &Scratch, name: &str) -> String {
    scratch.read(&format!("etc/systemd/network/10-firstlight-{name}"))
}

fn enable(scratch: &Scratch, unit: &str) {
    scratch
        .put("usr/lib/systemd/systemd", "")
        .put(&format!("etc/systemd/system/multi-user.target.wants/{unit}"), "");
}

#[test]
fn a_subnets_mtu_wins_and_a_nic_with_no_subnets_keeps_ipv6() {
    let scratch = machine();
    let eth0 = "{type: physical, name: eth0, mtu: 1500, subnets: [{type: dhcp, mtu: 1400}]}";
    boot(&scratch, &format!("config: [{eth0}, {{type: physical, name: eth1}}]"))
        .says("`mtu` of 1500 was ignored");
    assert!(unit(&scratch, "eth0.network").contains("MTUBytes=1400"));
    assert!(unit(&scratch, "eth1.network").contains("LinkLocalAddressing=ipv6"));
}

#[test]
fn global_name_servers_are_for_nics_that_have_none() {
    let own = "{type: physical, name: eth0, subnets: [{type: dhcp, dns_nameservers: [192.0.2.1]}]}";
    let (bare, global) =
        ("{type: physical, name: eth1, subnets: [{type: dhcp}]}", "{type: nameserver, address: 192.0.2.53}");
    let scratch = machine();
    boot(&scratch, &format!("config: [{own}, {bare}, {global}]")).clean();
    assert_eq!(
        ["eth0.network", "eth1.network"].map(|name| unit(&scratch, name).contains("192.0.2.53")),
        [false, true]
    );
    boot(&scratch, &format!("config: [{own}, {global}]")).says("`192.0.2.53` was ignored");
}

#[test]
fn name_servers_alone_go_with_dhcp_and_replace_nothing() {
    let scratch = machine();
    for _ in 0..2 {
        boot(&scratch, NAME_SERVERS).clean();
        let text = unit(&scratch, "eth0.network");
        assert!(
            ["DHCP=ipv4", "DNS=192.0.2.53", "lab.example"].iter().all(|line| text.contains(line)),
            "{text}"
        );
    }
    let seed = scratch.path("seed");
    scratch.run(&["check", "--strict", seed.to_str().unwrap()]).clean();
    assert!(scratch.run(&["fetch", "network", "--seed", seed.to_str().unwrap()]).out.contains("192.0.2.53"));

    let scratch = machine();
    boot(&scratch, STATIC).clean();
    boot(&scratch, NAME_SERVERS);
    assert!(unit(&scratch, "eth0.network").contains("192.0.2.5/24"));
    boot(machine().put("etc/systemd/network/own.network", ""), NAME_SERVERS)
        .says("name servers were ignored");
}

#[test]
fn a_bond_with_no_mode_warns_in_every_format() {
    for data in [
        "{ethernets: {eth0: {}, eth1: {}}, bonds: {bond0: {interfaces: [eth0, eth1]}}}",
        "config: [{type: bond, name: bond0, bond_interfaces: [eth0, eth1]}]",
        "links: [{id: a, name: eth0}, {id: b, name: eth1}, {id: c, type: bond, name: bond0, bond_links: [a, b]}]",
        "auto bond0\niface bond0 inet dhcp\n  bond-slaves eth0 eth1\n",
    ] {
        boot(&machine(), data).says("has no mode, so it is balance-rr");
    }
}

#[test]
fn a_device_that_cannot_be_made_costs_only_what_stands_on_it() {
    let scratch = machine();
    let data = "version: 2
ethernets: {eth0: {addresses: [192.0.2.5/24]}, eth1: {}}
modems: {vx0: {}, vx1: {}}
bridges: {br0: {interfaces: [vx0]}, br1: {interfaces: [eth1, vx1], dhcp4: true}}
vlans: {top: {id: 5, link: br0}}";
    boot(&scratch, data)
        .says("`br0` was left out")
        .says("`top` was left out")
        .says("`br1` goes without `vx1`");
    assert!(
        unit(&scratch, "eth0.network").contains("192.0.2.5/24")
            && unit(&scratch, "eth1.network").contains("Bridge=br1")
    );
    assert!(!scratch.network_text().contains("br0"));

    let data = "config: [{type: tunnel, name: t0}, {type: vlan, name: v, vlan_link: t0, vlan_id: 5},
  {type: physical, name: eth0, subnets: [{type: dhcp}]}]";
    boot(&scratch, data).says("`v` was left out");
    assert!(unit(&scratch, "eth0.network").contains("DHCP=ipv4"));
}

#[test]
fn what_cloud_inits_schemas_allow_is_applied() {
    let route = "{type: route, destination: 198.51.100.0/24, gateway: 192.0.2.1}";
    let untyped =
        format!("{{type: physical, name: eth0, subnets: [{{address: 192.0.2.5/24, routes: [{route}]}}]}}");
    let bridge = "bridges: {br0: {interfaces: [eth0], dhcp4: true, parameters: {path-cost: 7}}}";
    for (data, expected) in [
        (format!("{{version: v1, config: [{untyped}]}}"), "Destination=198.51.100.0/24"),
        (format!("{{version: V2, ethernets: {{eth0: {{}}}}, {bridge}}}"), "Cost=7"),
        (
            "config: [{type: vlan, name: v, vlan_link: eth0, vlan_id: 5, subnets: [{type: dhcp}]}]".into(),
            "VLAN=v",
        ),
    ] {
        let scratch = machine();
        boot(&scratch, &data).clean();
        assert!(scratch.network_text().contains(expected), "{data}");
    }
    let bond = "config: [{type: bond, name: b, bond_interfaces: [eth0], params: {bond-mode: balance-tcp}}]";
    boot(&machine(), bond).says("so 802.3ad was used");
}

#[test]
fn networkd_must_be_enabled_and_needs_resolved_for_name_servers() {
    let with = |units: &[&str]| {
        let scratch = machine();
        units.iter().for_each(|unit| enable(&scratch, &format!("{unit}.service")));
        scratch
    };
    boot(&with(&[]), STATIC).clean();
    boot(&with(&["cron"]), STATIC).says("systemd-networkd.service is not enabled");
    boot(&with(&["systemd-networkd"]), STATIC).says("it ignores name servers without systemd-resolved");
    boot(with(&["systemd-networkd"]).put("etc/resolv.conf", "nameserver 192.0.2.53\n"), STATIC).clean();
    let both = ["systemd-networkd", "systemd-resolved"];
    boot(&with(&both), STATIC).clean();
    boot(with(&both).put("etc/resolv.conf", "nameserver 192.0.2.9\n"), STATIC)
        .says("does not lead to systemd-resolved");
}

#[test]
fn ifupdown_needs_a_client_for_each_kind_of_dhcp() {
    let with = |programs: &[&str]| {
        let scratch = machine();
        scratch.put("etc/firstlight/config.d/a.yaml", "renderer: ifupdown");
        programs.iter().for_each(|program| _ = scratch.put(&format!("usr/sbin/{program}"), ""));
        boot(&scratch, "ethernets: {eth0: {dhcp4: true, dhcp6: true}}")
    };
    with(&[]).clean();
    with(&["ifup"]).says("ignores DHCP without");
    with(&["ifup", "dhcpcd"])
        .says("it ignores DHCPv6 without the package isc-dhcp-client")
        .hides("DHCP without");
    with(&["ifup", "dhclient"]).clean();
}
