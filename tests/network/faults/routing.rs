use crate::backend::{backends, render, writes};
use crate::support::{eth0, openstack_network};

fn addressed(settings: &str) -> String {
    eth0(&format!("addresses: [192.0.2.5/24], {settings}"))
}

fn openstack_routes(routes: &str) -> String {
    openstack_network(&format!("type: ipv4, ip_address: 192.0.2.5/24, routes: [{routes}]"))
}

#[test]
fn f03_wicked_gets_its_routes() {
    render("wicked", &addressed("gateway4: 192.0.2.1, routes: [{to: 10.0.0.0/8, via: 192.0.2.2}]"))
        .quiet()
        .has("ifroute-eth0", &["0.0.0.0/0 192.0.2.1 - eth0", "10.0.0.0/8 192.0.2.2 - eth0"]);
}

#[test]
fn f10_a_route_in_another_table_never_lands_in_the_main_one() {
    let input = addressed(
        "routes: [{to: default, via: 192.0.2.1, table: 200}], routing-policy: [{from: 192.0.2.5, table: 200}]",
    );
    render("networkmanager", &input).has("", &["table=200", "from 192.0.2.5"]).lacks("", &["gateway="]);
    for backend in ["ifupdown", "ifcfg"] {
        let text = render(backend, &input).quiet().has("", &["from 192.0.2.5"]).text("");
        let routes: Vec<_> = text.lines().filter(|line| line.contains("192.0.2.1")).collect();
        assert!(!routes.is_empty() && routes.iter().all(|line| line.contains("table 200")), "{text}");
    }
    render("dracut", &input).warns("200").lacks("", &["192.0.2.1"]);
}

#[test]
fn f11_a_gateway_outside_the_subnet_is_on_link() {
    for input in [
        addressed("routes: [{to: default, via: 198.51.100.1, on-link: true}]"),
        openstack_routes("{network: 0.0.0.0, netmask: 0.0.0.0, gateway: 198.51.100.1}"),
    ] {
        writes(
            &input,
            &[
                ("networkd", &["GatewayOnLink=yes"]),
                ("networkmanager", &["onlink=true"]),
                ("ifupdown", &["onlink"]),
                ("ifcfg", &["onlink"]),
                ("netplan", &["on-link: true"]),
            ],
        );
    }
}

#[test]
fn f12_a_route_keeps_its_type_and_source_and_a_rule_its_mark() {
    let input = addressed(
        "routing-policy: [{from: 192.0.2.5, mark: 3, table: 200, priority: 9}],
         routes: [{to: 10.0.0.0/8, type: blackhole}, {to: default, via: 192.0.2.1, from: 192.0.2.5, table: 200}]",
    );
    let networkd = [
        "Destination=10.0.0.0/8\nType=blackhole",
        "Gateway=192.0.2.1\nPreferredSource=192.0.2.5\nTable=200",
        "FirewallMark=3",
    ];
    writes(
        &input,
        &[("networkd", &networkd), ("networkmanager", &["type=blackhole", "src=192.0.2.5", "fwmark"])],
    );
}

#[test]
fn f13_a_device_with_no_address_keeps_its_routes() {
    let input = eth0("routes: [{to: 10.0.0.0/8}]");
    writes(&input, &[("networkd", &["Destination=10.0.0.0/8\nScope=link"])]);
    // NetworkManager drops the routes of a disabled family.
    let rendered = render("networkmanager", &input);
    let is_active = !rendered.text("").contains("[ipv4]\nmethod=disabled");
    assert!(rendered.text("").contains("=10.0.0.0/8") && is_active || rendered.names("10.0.0.0/8"));
}

#[test]
fn f14_a_route_with_no_device_goes_to_the_one_that_reaches_its_gateway() {
    let with_gateway = |gateway: &str| {
        format!(
            "config: [{{type: physical, name: eth0, subnets: [{{type: static, address: 192.0.2.5/24}}]}},
              {{type: physical, name: eth1, subnets: [{{type: static, address: 198.51.100.5/24}}]}},
              {{type: route, destination: 10.0.0.0/8, gateway: {gateway}}}]"
        )
    };
    for backend in ["networkd", "networkmanager", "ifcfg", "wicked"] {
        render(backend, &with_gateway("198.51.100.1"))
            .has("eth1", &["10.0.0.0/8"])
            .lacks("eth0", &["10.0.0.0"]);
    }
    let netplan = render("netplan", &with_gateway("198.51.100.1")).text("");
    assert!(netplan.find("10.0.0.0/8") > netplan.find("eth1:"), "{netplan}");
    render("networkd", &with_gateway("203.0.113.1")).warns("the route to `10.0.0.0/8` was ignored");
}

#[test]
fn f15_a_route_needs_no_gateway() {
    let input = openstack_routes("{network: 10.0.0.0, netmask: 255.0.0.0, gateway: ''}");
    for backend in ["ifupdown", "ifcfg", "netplan"] {
        render(backend, &input).quiet().has("", &["10.0.0.0/8"]).lacks("", &["via"]);
    }
}

#[test]
fn f23_each_ipv6_mode_is_distinct() {
    let modes: [(&str, &[&str]); 4] = [
        ("ipv6_slaac", &["DHCP=no", "IPv6AcceptRA=yes", "DHCPv6Client=no"]),
        ("ipv6_dhcpv6-stateless", &["DHCP=ipv6", "IPv6AcceptRA=yes", "WithoutRA=information-request"]),
        ("ipv6_dhcpv6-stateful", &["DHCP=ipv6", "IPv6AcceptRA=yes", "WithoutRA=solicit"]),
        ("ipv6", &["DHCP=no", "IPv6AcceptRA=no", "Address=2001:db8::5/64"]),
    ];
    for (mode, lines) in modes {
        writes(
            &openstack_network(&format!("type: {mode}, ip_address: '2001:db8::5/64'")),
            &[("networkd", lines)],
        );
    }
    writes(
        &eth0("dhcp6: true, accept-ra: false"),
        &[("networkd", &["IPv6AcceptRA=no", "WithoutRA=solicit"])],
    );
}

#[test]
fn f24_bonds_and_vlans_can_refuse_advertisements() {
    let input =
        "{bonds: {b: {dhcp4: true, accept-ra: false}}, vlans: {v: {id: 1, link: b, accept-ra: false}}}";
    render("networkd", input).has("-b.network", &["IPv6AcceptRA=no"]).has("-v.network", &["IPv6AcceptRA=no"]);
}

#[test]
fn f25_only_dns_services_become_name_servers() {
    let services = "services: [{type: ntp, address: 192.0.2.123}, {type: dns, address: 192.0.2.53}]";
    for backend in backends() {
        let rendered = render(backend, &openstack_network(&format!("type: ipv4_dhcp, {services}")));
        rendered.warns("`ntp`").lacks("", &["192.0.2.123"]);
        assert!(rendered.text("").contains("192.0.2.53") || rendered.names("192.0.2.53"), "{backend}");
    }
}

#[test]
fn f26_global_dns_joins_a_links_own_and_spares_members() {
    let metal3 = include_str!("../cases/metal3/input");
    for backend in ["networkd", "networkmanager"] {
        render(backend, metal3)
            .has("oam", &["192.0.2.53", "203.0.113.53"])
            .lacks("fabric1", &["203.0.113.53"]);
    }
    let netplan = render("netplan", metal3).text("");
    // Once for each of the two VLANs.
    assert_eq!((netplan.matches("203.0.113.53").count(), netplan.matches("192.0.2.53").count()), (2, 1));
}
