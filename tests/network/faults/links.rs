use crate::backend::{A, backends, render, writes};
use crate::support::{clean, clean_on, nic};

const NAMED_VLANS: &str =
    "{ethernets: {eth0: {}}, vlans: {vlan100: {id: 100, link: eth0}, sig: {id: 200, link: eth0}}}";

fn openstack_vlan(fields: &str) -> String {
    format!(
        "links: [{{id: p, ethernet_mac_address: '{A}'}}, {{id: v, type: vlan, vlan_link: p, vlan_id: 1000, {fields}}}]"
    )
}

#[test]
fn f04_a_vlan_names_its_parent() {
    render("wicked", NAMED_VLANS)
        .quiet()
        .has("ifcfg-vlan100", &["ETHERDEVICE=eth0\n"])
        .has("ifcfg-sig", &["ETHERDEVICE=eth0\n", "VLAN_ID=200\n"]);
}

#[test]
fn f05_a_freely_named_vlan_keeps_its_id() {
    render("ifcfg", NAMED_VLANS).quiet().has("ifcfg-sig", &["VLAN=yes", "PHYSDEV=eth0\n", "VLAN_ID=200\n"]);
}

#[test]
fn f06_the_bridge_is_the_bridge_and_not_its_port() {
    render("wicked", "config: [{type: bridge, name: br0, bridge_interfaces: [eth0]}]")
        .has("ifcfg-br0", &["BRIDGE=yes", "BRIDGE_PORTS=eth0"])
        .lacks("ifcfg-eth0", &["BRIDGE"]);
}

#[test]
fn f07_vlans_and_bridges_keep_their_mtu_and_timers() {
    render("networkmanager", &openstack_vlan("mtu: 9000")).quiet().has("eth0.1000", &["mtu=9000"]);
    let bridge = "config: [{type: bridge, name: br0, mtu: 9000, bridge_interfaces: [eth0],
        params: {bridge_stp: on, bridge_fd: 4, bridge_hello: 3, bridge_maxage: 10, bridge_ageing: 250}}]";
    render("networkmanager", bridge).quiet().has(
        "br0",
        &["mtu=9000", "forward-delay=4\n", "hello-time=3\n", "max-age=10\n", "ageing-time=250\n"],
    );
}

#[test]
fn f08_bonds_and_vlans_keep_their_mac() {
    let bond = "links: [{id: a, name: eth0}, {id: b, type: bond, bond_links: [a], ethernet_mac_address: '02:00:00:00:00:77'}]";
    writes(bond, &[("networkmanager", &["cloned-mac-address=02:00:00:00:00:77"])]);
    let vlan = openstack_vlan("vlan_mac_address: '02:00:00:00:00:77'");
    for (backend, key) in
        [("networkmanager", "cloned-mac-address"), ("wicked", "LLADDR"), ("ifcfg", "MACADDR")]
    {
        render(backend, &vlan).quiet().has("eth0.1000", &[&format!("{key}=02:00:00:00:00:77")]);
    }
}

#[test]
fn f09_a_vlan_takes_its_given_name_and_never_an_overlong_one() {
    for backend in backends() {
        let rendered = render(backend, &openstack_vlan("name: oam"));
        let is_a_file = rendered.files.iter().any(|file| file.path.ends_with("-oam"));
        assert!(is_a_file || rendered.text("").contains("oam") || rendered.names("oam"), "{backend}");
        let long = "links: [{id: p, name: enp175s0f1np1}, {id: v, type: vlan, vlan_link: p, vlan_id: 1000}]";
        render(backend, long).lacks("", &["np1.1"]);
    }
    clean_on(&openstack_vlan(""), &[nic("enp175s0f1np1", A, "mlx5_core")])
        .has("vlan1000.netdev", &["Id=1000"]);
}

#[test]
fn f21_a_pattern_is_matched_and_not_its_id() {
    let input = "ethernets: {all: {match: {name: 'eth*'}, dhcp4: true,
        dhcp4-overrides: {use-dns: false, use-routes: false}}}";
    render("networkd", input).quiet().has("", &["Name=eth*", "UseDNS=no", "UseRoutes=no"]);
    render("networkmanager", input)
        .quiet()
        .has("", &["interface-name=eth*", "ignore-auto-dns=true", "ignore-auto-routes=true"]);
    // ifcfg has no patterns, so it can serve only a NIC that is there.
    render("ifcfg", &input.replace("eth*", "e*0"))
        .has("ifcfg-eth0", &["DEVICE=eth0", "PEERDNS=no", "PEERROUTES=no"]);
    assert!(!render("ifcfg", input).text("").contains("DEVICE=all"));
}

#[test]
fn f29_optional_fields_and_odd_scalars_are_no_obstacle() {
    writes(&openstack_vlan(""), &[("networkmanager", &["type=vlan", "id=1000"])]);
    writes(
        "config: [{type: physical, name: lan0, mac_address: 52:54:00:12:34:56}]",
        &[("networkmanager", &["mac-address=52:54:00:12:34:56"])],
    );
    let labelled =
        render("networkmanager", "ethernets: {eth0: {addresses: [192.0.2.5/24: {label: 'eth0:1'}]}}");
    labelled.has("", &["=192.0.2.5/24"]);
    assert!(labelled.text("").contains("eth0:1") || labelled.names("eth0:1"));
}

/// Shaped like cloud-init's own examples, on which it aborts.
#[test]
fn f30_a_bridge_with_every_parameter_and_a_nic_with_every_override_convert() {
    let bridge = "config: [{type: bridge, name: br0, bridge_interfaces: [eth0, eth1], params: {bridge_ageing: 200,
        bridge_bridgeprio: 20, bridge_fd: 3, bridge_hello: 2, bridge_maxage: 12, bridge_maxwait: 0, bridge_stp: 'off',
        bridge_pathcost: [eth0 40, eth1 60], bridge_portprio: [eth0 20, eth1 10], bridge_waitport: [1 eth0]}}]";
    render("networkd", bridge)
        .warns("bridge_waitport")
        .has("br0.netdev", &["STP=no", "Priority=20"])
        .has("eth1.network", &["Bridge=br0", "Cost=60", "Priority=10"]);
    let overrides = "ethernets: {id0: {match: {name: eth0}, dhcp4: true, addresses: [192.0.2.5/24],
        dhcp4-overrides: {hostname: web, route-metric: 200, send-hostname: false, use-dns: false, use-domains: route,
          use-hostname: false, use-mtu: false, use-ntp: false, use-routes: false},
        routes: [{to: 10.0.0.0/8, scope: link}, {to: 0.0.0.0/0, via: 192.0.2.1}]}}";
    for backend in ["networkmanager", "wicked", "ifcfg"] {
        let rendered = render(backend, overrides);
        rendered.has("eth0", &["10.0.0.0/8", "192.0.2.1"]);
        // Red Hat's scripts have no static address beside DHCP.
        assert!(rendered.text("eth0").contains("192.0.2.5") || rendered.names("192.0.2.5"), "{backend}");
    }
}

#[test]
fn raising_a_parent_for_one_vlan_leaves_the_others_their_mtu() {
    for (parent, kept) in [("", 1500), ("mtu: 1600", 1600)] {
        clean(&format!(
            "ethernets: {{eno1: {{{parent}}}}}
vlans: {{public: {{id: 10, link: eno1}}, storage: {{id: 20, link: eno1, mtu: 9000}}, inner: {{id: 5, link: storage}}}}
bridges: {{br0: {{interfaces: [eno1]}}}}"
        ))
        .has("eno1.network", &["MTUBytes=9000"])
        .has("public.network", &[&format!("MTUBytes={kept}")])
        .has("br0.network", &[&format!("MTUBytes={kept}")])
        .lacks("inner.network", &["MTUBytes"]);
    }
}

#[test]
fn a_vlan_that_keeps_its_mtu_still_takes_a_leases() {
    let input = "ethernets: {eno1: {}}
vlans: {public: {id: 10, link: eno1, dhcp4: true, dhcp6: true}, storage: {id: 20, link: eno1, mtu: 9000}}";
    clean(input).has("public.network", &["MTUBytes=1500", "UseMTU=yes"]);
    writes(
        input,
        &[("netplan", &["use-mtu: true"]), ("ifupdown", &["pre-up ip link set dev public mtu 1500"])],
    );
}

#[test]
fn an_inherited_mtu_is_raised_for_an_upper_vlan_and_never_lowered() {
    let with = |parent: u32, upper: u32| {
        clean(&format!(
            "ethernets: {{eno1: {{mtu: {parent}}}}}
vlans: {{outer: {{id: 10, link: eno1}}, inner: {{id: 5, link: outer, mtu: {upper}}}}}"
        ))
    };
    with(9000, 4000).has("outer.network", &["MTUBytes=9000"]);
    with(1400, 1450).has("outer.network", &["MTUBytes=1450"]).has("eno1.network", &["MTUBytes=1450"]);
}
