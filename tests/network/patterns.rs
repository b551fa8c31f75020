//! A pattern that selects several NICs, on the backends that know devices only by name.

use firstlight::network::Nic;

use crate::rendered::{Rendered, render, render_on};
use crate::support::nic;

const BY_NAME: [&str; 5] = ["ifupdown", "wicked", "ifcfg", "dracut", "nmstate"];

fn nics() -> Vec<Nic> {
    (1..=3).map(|n| nic(&format!("eno{n}"), &format!("02:00:00:00:00:0{n}"), "igb")).collect()
}

fn on_three_nics(backend: &str, more: &str) -> Rendered {
    render_on(backend, &more.replace("PATTERN", "match: {name: 'en*'}"), &nics())
}

#[test]
fn it_gives_what_naming_each_nic_would() {
    let uppers = "bonds: {bond0: {interfaces: [MEMBERS], dhcp4: true}}";
    for (settings, uppers) in [
        ("dhcp4: true, mtu: 1400", ""),
        ("", uppers),
        ("", &uppers.replace("bonds: {bond0", "bridges: {br0")),
    ] {
        let pattern =
            format!("ethernets: {{all: {{PATTERN, {settings}}}}}\n{}", uppers.replace("MEMBERS", "all"));
        let each = format!(
            "ethernets: {{eno1: {{{settings}}}, eno2: {{{settings}}}, eno3: {{{settings}}}}}\n{}",
            uppers.replace("MEMBERS", "eno1, eno2, eno3")
        );
        for backend in BY_NAME {
            let (spread, named) = (on_three_nics(backend, &pattern), on_three_nics(backend, &each));
            assert!(!named.files.is_empty());
            assert_eq!(
                (spread.files, spread.warnings.len()),
                (named.files, named.warnings.len()),
                "{backend}"
            );
        }
    }
}

#[test]
fn a_nic_with_an_entry_of_its_own_is_not_the_patterns() {
    let input = "ethernets:
      eno2: {PATTERN, dhcp4: true}
      again: {match: {driver: igb}, mtu: 1400}
      lan: {match: {macaddress: '02:00:00:00:00:01'}, set-name: lan0, addresses: [192.0.2.10/24]}";
    on_three_nics("ifupdown", input)
        .has("10-firstlight", &["iface eno2 inet dhcp", "iface eno3 inet dhcp", "iface lan0 inet static"])
        .lacks("eno1")
        .warns(&["`match: {driver: igb}`, so the NIC was left out"]);
}

#[test]
fn a_vlan_on_several_nics_is_left_out_with_a_warning() {
    let input = "ethernets: {all: {PATTERN}}\nvlans: {vlan7: {id: 7, link: all}}";
    for backend in BY_NAME {
        on_three_nics(backend, input).lacks("vlan7").warns(&["a VLAN on `all`"]);
    }
}

#[test]
fn with_every_interface_left_out_there_is_no_file_to_replace_a_working_one() {
    for backend in BY_NAME {
        let rendered = render(backend, "ethernets: {all: {match: {name: 'en*'}, dhcp4: true}}");
        assert_eq!(rendered.warns(&["left out"]).files, [], "{backend}");
    }
}

#[test]
fn a_vlan_follows_a_pattern_that_is_left_with_one_nic() {
    let input = "ethernets: {eno1: {}, eno2: {}, rest: {PATTERN}}\nvlans: {vlan7: {id: 7, link: rest}}";
    let named = "ethernets: {eno1: {}, eno2: {}, eno3: {}}\nvlans: {vlan7: {id: 7, link: eno3}}";
    for backend in BY_NAME {
        assert_eq!(on_three_nics(backend, input).files, on_three_nics(backend, named).files, "{backend}");
    }
}

#[test]
fn a_pattern_with_the_id_of_one_of_its_nics_is_not_that_nic() {
    let input = "ethernets: {eno1: {match: {name: 'en*'}, dhcp4: true}}\nvlans: {vlan7: {id: 7, link: eno1}}";
    for backend in BY_NAME {
        on_three_nics(backend, input).lacks("vlan7").warns(&["a VLAN on `eno1"]);
    }
    for backend in ["networkd", "networkmanager", "netplan"] {
        assert_eq!(on_three_nics(backend, input).files, render(backend, input).files, "{backend}");
    }
}
