//! What ifupdown and its helpers take an `interfaces` file to mean, where it does not say so.

use firstlight::problem::Severity;

use crate::rendered::render;
use crate::support::{clean, convert};

#[test]
fn a_port_with_a_vlans_name_is_that_vlan() {
    for parent in ["", "iface eno1 inet manual\n"] {
        clean(&format!("{parent}auto br0\niface br0 inet dhcp\n bridge_ports eno1.100"))
            .has("eno1.100.netdev", &["Id=100"])
            .has("eno1.100.network", &["Bridge=br0"])
            .has("eno1.network", &["VLAN=eno1.100"])
            .lacks("eno1.network", &["ActivationPolicy"]);
    }
}

#[test]
fn ports_that_are_given_by_a_pattern_are_refused() {
    for ports in ["all", "regex eno.* noregex eth0"] {
        let outcome = convert(format!("auto br0\niface br0 inet dhcp\n bridge_ports {ports}"));
        assert!(outcome.messages(Severity::Error)[0].contains("bridge_ports"), "{ports}");
        assert_eq!(outcome.files, []);
    }
}

#[test]
fn a_route_with_no_device_goes_where_its_gateway_is() {
    let with = |command: &str| {
        clean(&format!(
            "auto eno1 eno2\niface eno1 inet static\n address 192.0.2.10/24
             iface eno2 inet static\n address 10.0.0.10/24\n up ip route add 172.16.0.0/12 {command}"
        ))
    };
    with("via 192.0.2.1")
        .has("eno1.network", &["Destination=172.16.0.0/12\nGateway=192.0.2.1"])
        .lacks("eno1.network", &["GatewayOnLink"])
        .lacks("eno2.network", &["[Route]"]);
    for stays in ["via 192.0.2.1 dev eno2", "via 10.0.0.1", "via 203.0.113.1"] {
        with(stays).has("eno2.network", &["Destination=172.16.0.0/12"]).lacks("eno1.network", &["[Route]"]);
    }
}

#[test]
fn a_peer_that_is_the_gateway_stays_in_reach_where_peers_cannot_be_expressed() {
    let input = "auto eno1\niface eno1 inet static\n address 192.0.2.10/32
        pointopoint 198.51.100.1\n gateway 198.51.100.1";
    render("ifcfg", input).has("route-eno1", &["0.0.0.0/0 via 198.51.100.1 dev eno1 onlink"]);
    render("dracut", input)
        .has(".conf", &["rd.route=198.51.100.1/32::eno1", "rd.route=0.0.0.0/0:198.51.100.1:eno1"]);
}

#[test]
fn a_route_moves_only_between_interfaces_that_come_up_at_boot() {
    let with = |auto: &str| {
        convert(format!(
            "auto {auto}\niface eno1 inet static\n address 192.0.2.10/24
             iface eno2 inet static\n address 192.0.2.11/32\n up ip route add default via 192.0.2.254"
        ))
    };
    with("eno1")
        .warns(&["the route to `0.0.0.0/0` was left out: `eno2` is down at boot"])
        .lacks("eno1.network", &["[Route]"])
        .lacks("eno2.network", &["[Route]"]);
    with("eno2").warns(&[]).has("eno2.network", &["GatewayOnLink=yes"]).lacks("eno1.network", &["[Route]"]);
}

#[test]
fn a_routes_own_table_and_source_count_when_it_is_placed() {
    let with = |commands: &str| {
        convert(format!(
            "auto eno1 eno2\niface eno1 inet static\n address 192.0.2.10/24
             iface eno2 inet static\n address 192.0.2.11/32\n {commands}"
        ))
    };
    let policy = "up ip route add default via 192.0.2.1 table 100";
    with(policy).warns(&[]).has("eno1.network", &["Table=100"]);
    with(&format!("up ip route add 192.0.2.0/24 dev eno2 table 100\n {policy}"))
        .has("eno2.network", &["Gateway=192.0.2.1"])
        .lacks("eno1.network", &["[Route]"]);
    with("up ip route add default via 192.0.2.1 src 192.0.2.10").warns(&[]);
    with("up ip route add default via 192.0.2.1 src 192.0.2.11")
        .warns(&["fails if `src 192.0.2.11` is not up"]);
}
