//! Inputs that broke other agents.

use crate::backend::{A, B, backends, render, writes};
use crate::support::{clean, convert};

#[test]
fn an_unknown_top_level_key_costs_only_itself() {
    let input = "network:
  version: 2
  ethernets:
    ens192: {addresses: [192.0.2.20/24], gateway4: 192.0.2.1}
  routes:
    - {to: 198.51.100.7, via: 192.0.2.2, metric: 50}
";
    convert(input)
        .warns(&["in:5:3: `network.routes` is not supported"])
        .has("ens192.network", &["Address=192.0.2.20/24", "Destination=0.0.0.0/0\nGateway=192.0.2.1"])
        .lacks("ens192.network", &["Destination=198"]);
    for backend in backends() {
        let rendered = render(backend, input);
        rendered.has("", &["192.0.2.20", "192.0.2.1"]).lacks("", &["198.51.100.7"]);
        assert_eq!(rendered.warns("`network.routes`").warnings.len(), 1, "{backend}");
    }
}

#[test]
fn bond_members_need_no_names() {
    let input = r#"{"links":[{"id":"p1","type":"phy","ethernet_mac_address":"02:00:00:aa:00:13"},
            {"id":"p2","type":"phy","ethernet_mac_address":"02:00:00:bb:00:13"},
            {"id":"agg","type":"bond","bond_links":["p1","p2"],"bond_mode":"802.3ad","bond_miimon":100,
             "ethernet_mac_address":"02:00:00:bb:00:13"}],
            "networks":[{"id":"n","link":"agg","type":"ipv4","ip_address":"192.0.2.23","netmask":"255.255.255.0"}]}"#;
    let outcome = clean(input);
    assert!(outcome.file("bond0.netdev").ends_with("[Bond]\nMode=802.3ad\nMIIMonitorSec=100ms\n"));
    outcome
        .has("bond0.netdev", &["MACAddress=02:00:00:bb:00:13"])
        .has("bond0.network", &["[Match]\nName=bond0\n", "Address=192.0.2.23/24"])
        .has("p1.network", &["[Match]\nPermanentMACAddress=02:00:00:aa:00:13\n", "Bond=bond0"])
        .has("p2.network", &["[Match]\nPermanentMACAddress=02:00:00:bb:00:13\n", "LinkLocalAddressing=no"])
        .lacks("p2.network", &["Address="]);

    // Backends that know NICs only by name need a machine that has them.
    let present = input.replace("02:00:00:aa:00:13", A).replace("02:00:00:bb:00:13", B);
    for backend in backends() {
        let rendered = render(backend, &present);
        rendered.quiet().has("", &["802.3ad", "100"]).lacks("", &["lacp", "LACP", "hash", "Hash", "delay"]);
        let text = rendered.text("").to_lowercase();
        assert!(text.contains(B) && text.matches("192.0.2.23").count() == 1, "{backend}: {text}");
    }
}

#[test]
fn an_all_digit_mac_is_not_a_number() {
    let input = "version: 1\nconfig:\n- {type: physical, name: lan0, mac_address: 52:54:00:12:07:33, subnets: [{type: dhcp}]}";
    clean(input).has("lan0.network", &["PermanentMACAddress=52:54:00:12:07:33", "DHCP=ipv4"]);
    for backend in backends() {
        let rendered = render(backend, input);
        rendered.has("", &["52:54:00:12:07:33"]);
        assert!(rendered.text("").to_lowercase().contains("dhcp") || backend == "networkmanager");
        // Our own YAML must not set the same trap for its reader.
        assert!(rendered.files.iter().all(|file| !file.contents.contains(": 52:54")), "{backend}");
    }
}

#[test]
fn the_network_wrapper_makes_no_difference() {
    let bare = "{version: 2, ethernets: {eth0: {addresses: [192.0.2.29/24]}}}";
    let wrapped = clean(&format!("network: {bare}"));
    assert_eq!(wrapped.has("eth0.network", &["Address=192.0.2.29/24"]).files, clean(bare).files);
    for backend in backends() {
        let wrapped = render(backend, &format!("network: {bare}"));
        assert_eq!(wrapped.quiet().has("", &["192.0.2.29"]).files, render(backend, bare).files);
    }
}

#[test]
fn a_default_route_takes_its_family_from_the_gateway() {
    let input = r#"version: 2
ethernets:
  eth0:
    dhcp4: "no"
    addresses: [192.0.2.30/24, "2001:db8::30/64"]
    routes:
      - {to: default, via: 192.0.2.1}
      - {to: default, via: "2001:db8::1"}
"#;
    clean(input).has(
        "eth0.network",
        &["DHCP=no", "Destination=0.0.0.0/0\nGateway=192.0.2.1", "Destination=::/0\nGateway=2001:db8::1"],
    );
    let explicit =
        input.replacen("default", "0.0.0.0/0", 1).replacen("default", "'::/0'", 1).replace("\"no\"", "false");
    for backend in backends() {
        let rendered = render(backend, input);
        assert_eq!(
            rendered.quiet().has("", &["192.0.2.1", "2001:db8::1"]).files,
            render(backend, &explicit).files
        );
    }
}

#[test]
fn slaac_is_not_dhcpv6() {
    let input = "version: 1\nconfig:\n- {type: physical, name: eth0, subnets: [{type: ipv6_slaac}]}";
    writes(input, &[("networkd", &["DHCP=no", "IPv6AcceptRA=yes", "DHCPv6Client=no"])]);
    let forms: [(&str, &str, &[&str]); 7] = [
        ("netplan", "accept-ra: true", &["dhcp6: true", "dhcp4: true"]),
        ("ifupdown", "inet6 auto", &["dhcp"]),
        ("wicked", "auto6", &["dhcp"]),
        ("ifcfg", "IPV6_AUTOCONF=yes", &["DHCPV6C=yes", "=dhcp"]),
        ("dracut", "auto6", &["dhcp"]),
        // These two leave it to the advertisement whether DHCPv6 runs.
        ("networkmanager", "[ipv6]\nmethod=auto", &["[ipv4]\nmethod=auto"]),
        ("nmstate", "autoconf: true", &["ipv4:\nenabled: true"]),
    ];
    for (backend, slaac, dhcp) in forms {
        render(backend, input).has("", &[slaac]).lacks("", dhcp);
    }
}

#[test]
fn route_keywords_are_read_in_either_letter_case() {
    clean("version: 2\nethernets:\n  eth0: {addresses: [192.0.2.30/24], routes: [{to: DEFAULT, via: 192.0.2.1, table: Main}]}")
        .has("eth0.network", &["Destination=0.0.0.0/0\nGateway=192.0.2.1"]);
}
