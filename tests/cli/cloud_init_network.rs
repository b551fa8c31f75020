//! The network files that cloud-init left.

use crate::scratch::{KEY_A, Scratch};
use crate::{meta_data, network_config};

const MAC: &str = "52:54:00:00:00:01";
const BUILDERS_MAC: &str = "52:54:00:00:00:99";
const COPIES: &str = "var/lib/firstlight/cloud-init-network";
const NETPLAN: &str = "etc/netplan/50-cloud-init.yaml";
const RULES: &str = "etc/udev/rules.d/70-persistent-net.rules";

/// For each backend: what shows that it is in use, and cloud-init's file for a NIC.
fn backends(name: &str, mac: &str) -> [(String, String, String); 5] {
    let enabled = |unit: &str| format!("etc/systemd/system/multi-user.target.wants/{unit}.service");
    [
        (
            "usr/sbin/netplan".into(),
            NETPLAN.into(),
            format!("network:\n  ethernets:\n    eth0: {{dhcp4: true, match: {{macaddress: '{mac}'}}}}\n"),
        ),
        (
            enabled("systemd-networkd"),
            "etc/systemd/network/10-cloud-init-eth0.network".into(),
            format!("[Match]\nMACAddress={mac}\nName=eth0\n\n[Network]\nDHCP=ipv4\n"),
        ),
        (
            enabled("NetworkManager"),
            "etc/NetworkManager/system-connections/cloud-init-eth0.nmconnection".into(),
            format!("[connection]\nid=cloud-init eth0\n[ethernet]\nmac-address={}\n", mac.to_uppercase()),
        ),
        (
            enabled("NetworkManager"),
            "etc/sysconfig/network-scripts/ifcfg-eth0".into(),
            format!("# Created by cloud-init\nDEVICE=eth0\nHWADDR={mac}\n"),
        ),
        (
            enabled("networking"),
            "etc/network/interfaces.d/50-cloud-init".into(),
            format!("auto {name}\niface {name} inet dhcp\n"),
        ),
    ]
}

fn machine(sign: &str, path: &str, text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.nic("eth0", MAC).put(sign, "").put(path, text);
    scratch
}

fn seed_without_network(scratch: &Scratch) -> String {
    scratch.seed(&[("meta-data", &meta_data("one", "web1", &[KEY_A])), ("user-data", "")])
}

#[test]
fn they_are_retired_once_ours_are_there() {
    for (sign, path, text) in backends("eth0", MAC) {
        let scratch = machine(&sign, &path, &text);
        scratch.put("etc/sysconfig/network-scripts/ifcfg-own", "DEVICE=own\n");
        let preview = scratch.run(&["apply", "--dry-run", "--seed", &scratch.usual_seed()]).exits(0).out;
        assert!(preview.contains(&format!("remove /{path}")) && scratch.has(&path), "{preview}");
        scratch.apply(&scratch.usual_seed()).clean();
        assert!(!scratch.has(&path) && scratch.has("etc/sysconfig/network-scripts/ifcfg-own"), "{path}");
        let copy = format!("{COPIES}/{path}");
        assert_eq!((scratch.read(&copy), scratch.mode(&copy)), (text, 0o600));
        assert!(scratch.texts("etc").values().any(|text| text.contains("192.0.2.10")), "{path}");
    }
}

#[test]
fn they_stay_unless_ours_are_sure_to_work() {
    let [(sign, path, text), ..] = backends("eth0", MAC);
    let whole = network_config("eth0", "192.0.2.10/24");
    for (network, renderer) in [
        ("config: disabled".to_owned(), "netplan"),
        ("version: 2\nethernets: {eth0: {}}".to_owned(), "netplan"),
        (network_config("eth7", "192.0.2.10/24"), "netplan"),
        (whole.replace("]}", "], gatewya4: 192.0.2.1}"), "netplan"),
        (whole.clone(), "ifupdown"),
    ] {
        let scratch = machine(&sign, &path, &text);
        let seed = scratch.nocloud(&meta_data("one", "web1", &[KEY_A]), &network);
        scratch.run(&["apply", "--seed", &seed, "--renderer", renderer]).exits(0);
        assert_eq!(scratch.read(&path), text, "{network}");
    }
    let scratch = machine(&sign, &path, &text);
    scratch.put(COPIES, "in the way").apply(&scratch.usual_seed()).exits(1);
    assert!(scratch.has(&path));
    std::fs::remove_file(scratch.root.join(COPIES)).unwrap();
    scratch.reboot().apply(&scratch.usual_seed()).clean();
    assert!(!scratch.has(&path));
}

#[test]
fn without_data_only_those_from_the_images_build_give_way_to_dhcp() {
    for (name, mac, stays) in [("eth0", MAC, true), ("ens3", BUILDERS_MAC, false)] {
        for (sign, path, text) in backends(name, mac) {
            let scratch = machine(&sign, &path, &text);
            scratch.apply(&seed_without_network(&scratch)).clean();
            let has_dhcp = scratch.step("network")["summary"].as_str().unwrap().contains("DHCP on eth0");
            assert_eq!((scratch.has(&path), has_dhcp), (stays, !stays), "{path} for {mac}");
        }
    }
}

#[test]
fn a_udev_rule_goes_only_if_our_files_give_the_name() {
    let [.., (sign, path, text)] = backends("eth0", MAC);
    let rule =
        format!(r#"SUBSYSTEM=="net", ACTION=="add", DRIVERS=="?*", ATTR{{address}}=="{MAC}", NAME="eth0""#);
    let renaming = format!(", match: {{macaddress: '{MAC}'}}, set-name: eth0}}");
    for (rules, end, stays) in [
        (rule.clone(), "}", true),
        (rule.clone(), &renaming, false),
        (format!("# Mine\n{rule}"), &renaming, true),
    ] {
        let scratch = machine(&sign, &path, &text);
        let network = network_config("eth0", "192.0.2.10/24").replace('}', end);
        scratch
            .put(RULES, &rules)
            .apply(&scratch.nocloud(&meta_data("one", "web1", &[KEY_A]), &network))
            .clean();
        assert_eq!((scratch.has(RULES), scratch.has(&path)), (stays, false), "{rules}\n{network}");
    }
}
