//! What is refused, what is only warned about, and what counts as nothing.

use firstlight::network::{self, Config, Network};
use firstlight::problem::{Report, Severity};

use crate::support::{clean, convert, eth0, openstack_network};

#[track_caller]
fn refused(input: &str, fragment: &str) {
    let outcome = convert(input);
    let errors = outcome.messages(Severity::Error);
    assert!(outcome.network.is_none(), "{input} was accepted");
    assert!(errors.first().is_some_and(|error| error.contains(fragment)), "{input}: {errors:#?}");
    assert!(outcome.problems.iter().all(|problem| problem.position.is_some()), "{:#?}", outcome.problems);
}

#[test]
fn empty_input_is_nothing_and_no_problem() {
    let forms = ["", "# none\n", "{}", "network:", "network: {}", "config: []", "version: 2", "links: []"];
    for input in forms.into_iter().chain(["auto lo\niface lo inet loopback\n"]) {
        let mut report = Report::new("in");
        assert_eq!(network::parse(input.as_bytes(), &mut report), None, "{input}");
        assert_eq!(report.problems(), [], "{input}");
    }
}

#[test]
fn networking_can_be_switched_off() {
    for input in ["config: disabled", "network: {config: disabled}", "{version: 1, config: Disabled}"] {
        assert_eq!(network::parse(input.as_bytes(), &mut Report::new("in")), Some(Config::Disabled));
    }
}

#[test]
fn an_earlier_error_in_the_same_report_does_not_count() {
    let mut report = Report::new("in");
    report.error(None, "about another part of the file");
    assert!(network::parse(eth0("dhcp4: true").as_bytes(), &mut report).is_some());
}

#[test]
fn other_encodings_give_the_same_network() {
    for input in [include_str!("cases/proxmox/input"), include_str!("cases/v1/input")] {
        let windows = format!("\u{feff}{}", input.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(convert(utf16).network, clean(input).network);
    }
}

#[test]
fn an_error_has_the_position_the_value_and_a_remedy() {
    assert_eq!(
        convert("version: 2\nethernets:\n  eth0:\n    addresses: [192.0.2.300/24]\n")
            .messages(Severity::Error),
        ["in:4:17: `network.ethernets.eth0.addresses` cannot be `192.0.2.300/24`; \
          expected an address with a prefix length, such as 192.0.2.10/24"]
    );
}

#[test]
fn a_value_that_the_network_depends_on_is_an_error() {
    refused(&eth0("addresses: [192.0.2.5/33]"), "`192.0.2.5/33`");
    refused(&eth0("addresses: [0.0.0.0/24]"), "`0.0.0.0/24`");
    refused(&eth0("gateway4: '2001:db8::1'"), "`2001:db8::1`");
    refused(&eth0("dhcp4: maybe"), "`maybe`");
    refused(&eth0("match: {macaddress: '02:00'}"), "`02:00`");
    refused(&eth0("macaddress: '01:00:00:00:00:01'"), "`01:00:00:00:00:01`");
    refused(&eth0("set-name: a-name-of-16-char"), "`a-name-of-16-char`");
    refused(&eth0("routes: [{to: '::/0', via: 192.0.2.1}]"), "gateway `192.0.2.1`");
    refused(&eth0("routes: [{to: default, via: 192.0.2.1, table: mine}]"), "`mine`");
    refused(&eth0("routes: [{via: 192.0.2.1}]"), "routes[0].to` is missing");
    refused(&eth0("routing-policy: [{table: 5}]"), "needs `from` or `to`");
    refused(&openstack_network("type: ipv4, ip_address: 192.0.2.5, netmask: 255.0.255.0"), "`255.0.255.0`");
    refused(&openstack_network("type: ipv4, ip_address: 192.0.2.5, netmask: 'ffff::'"), "`ffff::`");
    refused(&openstack_network("type: ipv4"), "is missing");
    refused(&openstack_network("type: ipv5"), "`ipv5`");
    refused("links: [{id: a, type: phy}]", "ethernet_mac_address` is missing");
    refused("bonds: {b: {parameters: {mode: fastest}}}", "`fastest`");
    refused("{ethernets: {a: {}}, vlans: {v: {link: a, id: 4096}}}", "`4096`");
    refused("iface eth0 inet static\n address 192.0.2\n", "in:2:2: `eth0.address` cannot be `192.0.2`");
    refused("iface eth0 inet ppp\n", "`inet ppp`");
    refused("iface eth0\n", "does not start a stanza");
}

#[test]
fn a_bad_optional_value_costs_only_itself() {
    let v2 = |setting: &str| eth0(&format!("addresses: [192.0.2.5/24], {setting}"));
    let v1 = |setting: &str| {
        format!(
            "config: [{{type: physical, name: eth0, subnets: [{{type: static, address: 192.0.2.5/24, {setting}}}]}}]"
        )
    };
    let openstack =
        |setting: &str| openstack_network(&format!("type: ipv4, ip_address: 192.0.2.5/24, {setting}"));
    let debian =
        |setting: &str| format!("auto eth0\niface eth0 inet static\n address 192.0.2.5/24\n {setting}\n");
    let cases = [
        (v2("mtu: n/a"), "`n/a`"),
        (v2("mtu: 70000"), "`70000`"),
        (v2("accept-ra: often"), "`often`"),
        (v2("activation-mode: later"), "`later`"),
        (v2("link-local: [ipv5]"), "`ipv5`"),
        (v2("nameservers: {addresses: [dns.example]}"), "`dns.example`"),
        (v2("nameservers: {search: ['a=b']}"), "`a=b`"),
        (v2("nameservers: [192.0.2.53]"), "nameservers` cannot be a list"),
        (v2("dhcp4-overrides: none"), "`none`"),
        (v2("routes: [{to: default, via: 192.0.2.1, metric: low}]"), "`low`"),
        (v1("mtu: 0"), "`0`"),
        (v1("dns_nameservers: [192.0.2.353]"), "`192.0.2.353`"),
        (openstack("services: [{type: dns, address: None1}]"), "`None1`"),
        (openstack("services: [{type: dns}]"), "services[0].address` is missing"),
        (openstack("services: [192.0.2.53]"), "`192.0.2.53`"),
        (openstack("gateway: 192.0.2.1, metric: -1"), "`-1`"),
        (debian("mtu big"), "`big`"),
        (debian("dns-nameservers 192.0.2"), "`192.0.2`"),
    ];
    for (input, warning) in cases {
        let outcome = convert(&input);
        outcome.warns(&[warning]);
        assert!(outcome.files[0].contents.contains("Address=192.0.2.5/24"), "{input}");
    }
    convert(v2("nameservers: {addresses: [bad, 192.0.2.53]}")).has("eth0.network", &["DNS=192.0.2.53"]);
}

#[test]
fn a_document_of_the_wrong_shape_is_an_error() {
    refused("version: 3", "`version` cannot be `3`");
    refused("instance-id: a", "not network data");
    refused("[1, 2]", "not network data");
    refused("{version: 2, ethernets: [eth0]}", "cannot be a list");
    refused("{version: 1, config: [eth0]}", "cannot be `eth0`");
    refused("{\"links\": [", "not valid YAML or JSON");
}

#[test]
fn an_impossible_stack_is_an_error() {
    refused("vlans: {v: {id: 1, link: gone}}", "built on `gone`, which is not defined");
    refused("networks: [{link: gone, type: ipv4_dhcp}]", "no link with the id `gone`");
    refused("{bonds: {b: {interfaces: [v]}}, vlans: {v: {id: 1, link: b}}}", "cycle");
    refused("bonds: {b: {interfaces: [b]}}", "cycle");
    refused("{ethernets: {a: {}}, bonds: {a: {}}}", "`a` is defined twice");
    refused("{ethernets: {a: {set-name: b}}, bonds: {b: {}}}", "two interfaces are called `b`");
    refused("{ethernets: {a: {}}, bonds: {b: {interfaces: [a]}, c: {interfaces: [a]}}}", "member of both");
    refused("{ethernets: {a: {}}, vlans: {v: {id: 1, link: a}, w: {id: 1, link: a}}}", "both VLAN 1");
    refused("bridges: {a: {}, b: {interfaces: [a]}}", "cannot be a port");
    refused("ethernets: {a: {match: &m {macaddress: '020000000001'}}, b: {match: *m}}", "match the same NIC");
}

#[test]
fn what_is_not_applied_is_named_and_the_rest_is_kept() {
    let input =
        "version: 2\nwires: {wl0: {}}\nethernets:\n  eth0: {dhcp4: true, adresses: [], optional: perhaps}\n";
    convert(input)
        .warns(&["`perhaps` and was ignored", "did you mean `addresses`?", "in:2:1: `network.wires`"])
        .has("eth0.network", &["DHCP=ipv4"]);
    convert("config: [{type: tunnel, name: t}, {type: physical, name: a}]")
        .warns(&["`tunnel`"])
        .file("a.network");
    convert("config: [{type: route, destination: 192.0.2.0/24, gateway: 192.0.2.1}]")
        .warns(&["no interface is described"]);
}

#[test]
fn outside_text_never_reaches_a_file_or_its_name() {
    refused(&eth0(r#"set-name: "a\nEvil=1""#), r"`a\nEvil=1`");
    refused(&eth0(r#"match: {name: "a Evil"}"#), "`a Evil`");
    refused("bonds: {../Evil: {}}", "`../Evil`");
    let input = r#"{ethernets: {"../\nEvil=1": {match: {driver: e1000}, nameservers: {search: ["Evil=1"]}}},
        bonds: {b: {parameters: {"x\nEvil": 1, y: "\nEvil=1"}}}}"#;
    let outcome = convert(input);
    assert_eq!(outcome.files.len(), 3);
    for file in outcome.files {
        assert!(!file.contents.contains("Evil"), "{}", file.contents);
        assert!(!file.path.strip_prefix("/etc/systemd/network/").unwrap().contains(['/', '\n']));
    }
}

#[test]
fn stored_state_is_checked_like_input() {
    let stored = |id: &str| {
        serde_json::from_str::<Network>(&format!(r#"{{"interfaces":[{{"id":"{id}","type":"ethernet"}}]}}"#))
    };
    assert!(stored("eth0").is_ok());
    assert!(stored("../eth0").is_err());
}

#[test]
fn the_interface_limit_is_exact_and_depth_costs_no_stack() {
    let tower = |count: usize| {
        let vlans: String = (1..count).map(|n| format!("  v{n}: {{id: 1, link: v{}}}\n", n - 1)).collect();
        format!("ethernets: {{v0: {{}}}}\nvlans:\n{vlans}")
    };
    assert_eq!(clean(&tower(8192)).files.len(), 2 * 8192 - 1);
    refused(&tower(8193), "more than the limit of 8192 interfaces");
}

#[test]
fn a_bond_that_is_in_use_without_members_gets_a_warning() {
    for input in [
        "{links: [{id: agg, type: bond}], networks: [{link: agg, type: ipv4_dhcp}]}",
        "config: [{type: bond, name: bond0, bond_interfaces: [], subnets: [{type: dhcp}]}]",
        "{bonds: {bond0: {}}, vlans: {v: {id: 7, link: bond0}}}",
        "auto bond0\niface bond0 inet dhcp\n bond-slaves none",
    ] {
        convert(input).warns(&["the bond `bond0` has no members"]).file("bond0.netdev");
    }
    clean("links: [{id: agg, type: bond, bond_links: []}]");
}
