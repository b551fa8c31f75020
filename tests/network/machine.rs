//! Fitting a description to the NICs that are there.

use firstlight::network::model::Glob;
use firstlight::network::{Mac, Network, Nic};
use firstlight::problem::{Report, Severity};

use crate::support::{clean, clean_on, convert_on, networkd, nic};

const A: &str = "02:00:00:00:00:0a";
const B: &str = "02:00:00:00:00:0b";

fn two_nics() -> [Nic; 2] {
    [nic("ens3", A, "virtio_net"), nic("enp175s0f1np1", B, "mlx5_core")]
}

fn names(network: Option<Network>) -> Vec<String> {
    let interfaces = network.unwrap().interfaces.into_iter();
    interfaces.map(|interface| interface.name.map_or("?".into(), |name| name.to_string())).collect()
}

fn rename(from: &str, to: &str) -> (String, String) {
    (from.into(), to.into())
}

#[test]
fn vlans_are_named_after_their_real_parent_where_that_fits() {
    let input = format!(
        "links: [{{id: a, ethernet_mac_address: {A}}}, {{id: b, ethernet_mac_address: {B}}},
          {{id: va, type: vlan, vlan_link: a, vlan_id: 1000}}, {{id: vb, type: vlan, vlan_link: b, vlan_id: 1000}}]"
    );
    assert_eq!(
        names(clean_on(&input, &two_nics()).network),
        ["ens3", "enp175s0f1np1", "ens3.1000", "vlan1000"]
    );
    assert_eq!(names(clean(&input).network), ["?", "?", "vlan1000", "vlan1000-2"]);
}

#[test]
fn an_absent_nic_keeps_its_match_and_does_not_borrow_a_name() {
    let input = format!(
        "links: [{{id: ens3, ethernet_mac_address: '02:00:00:00:00:ff'}}, {{id: x, ethernet_mac_address: {A}}}]"
    );
    clean_on(&input, &two_nics())
        .has("ens3-nic.network", &["PermanentMACAddress=02:00:00:00:00:ff"])
        .has("ens3.network", &[&format!("PermanentMACAddress={A}")]);
}

#[test]
fn references_follow_a_rename() {
    let input = "{ethernets: {id0: {match: {driver: 'virtio*'}, set-name: lan0}},
        bonds: {bond0: {interfaces: [id0], parameters: {mode: active-backup, primary: id0}}}}";
    let outcome = clean_on(input, &two_nics());
    outcome
        .has("lan0.network", &["Bond=bond0\nPrimarySlave=yes"])
        .has("bond0.netdev", &[&format!("MACAddress={A}")]);
    assert_eq!(outcome.network.unwrap().renames(&two_nics()), [rename("ens3", "lan0")]);
}

#[test]
fn a_rename_by_name_is_pinned_to_the_mac_and_gives_the_same_files_once_done() {
    let input = "ethernets: {ens3: {set-name: lan0, dhcp4: true}}";
    let renamed = [nic("lan0", A, "virtio_net")];
    let (before, after) = (clean_on(input, &two_nics()), clean_on(input, &renamed));
    assert_eq!(before.has("lan0.link", &[&format!("PermanentMACAddress={A}")]).files, after.files);
    assert_eq!(after.network.unwrap().renames(&renamed), []);
}

#[test]
fn two_nics_may_swap_names_but_one_may_not_take_a_name_in_use() {
    let nics = [nic("eth0", A, "e1000"), nic("eth1", B, "e1000")];
    let first = format!("config:\n- {{type: physical, name: eth1, mac_address: {A}}}");
    let swap = clean_on(&format!("{first}\n- {{type: physical, name: eth0, mac_address: {B}}}"), &nics);
    assert_eq!(swap.network.unwrap().renames(&nics), [rename("eth0", "eth1"), rename("eth1", "eth0")]);
    let blocked = convert_on(first, &nics);
    blocked.warns(&["`eth0` was not renamed"]).has("eth0.network", &[&format!("PermanentMACAddress={A}")]);
    assert_eq!(blocked.network.unwrap().renames(&nics), []);
}

#[test]
fn a_pattern_for_several_nics_renames_none() {
    let outcome = convert_on("ethernets: {any: {match: {name: 'en*'}, set-name: lan0}}", &two_nics());
    assert_eq!(outcome.warns(&["2 NICs match"]).has("~any.network", &["Name=en*"]).files.len(), 1);
}

#[test]
fn a_driver_tells_apart_nics_that_share_a_mac() {
    let nics = [nic("enP1s1", A, "mlx5_core"), nic("eth0", A, "hv_netvsc")];
    let input = format!("ethernets: {{main: {{match: {{macaddress: {A}, driver: hv_netvsc}}}}}}");
    assert_eq!(names(clean_on(&input, &nics).network), ["eth0"]);
}

#[test]
fn debian_text_counts_nics_only_when_none_has_its_names() {
    let proxmox = include_str!("cases/proxmox/input");
    let outcome = clean_on(proxmox, &[nic("ens18", A, "virtio_net"), nic("ens19", B, "virtio_net")]);
    outcome
        .has("ens18.network", &["Name=ens18", "Address=192.0.2.41/24"])
        .has("ens19.network", &["DHCP=ipv4"]);
    assert!(outcome.messages(Severity::Note)[0].contains("`eth0` was taken to mean `ens18`"));

    let on = |input: &str, first: &str, second: &str| {
        names(clean_on(input, &[nic(first, A, "e1000"), nic(second, B, "e1000")]).network)
    };
    assert_eq!(on(proxmox, "ens18", "eth1"), ["eth0", "eth1"]);
    assert_eq!(on("iface eth1 inet dhcp\niface eth2 inet dhcp", "ens18", "ens19"), ["ens19", "eth2"]);
    assert_eq!(on("iface eth0 inet dhcp\niface ens18 inet dhcp", "ens18", "ens19"), ["eth0", "ens18"]);
    assert_eq!(on("iface eth0.7 inet dhcp", "ens18", "ens19"), ["ens18", "ens18.7"]);
    assert_eq!(on("ethernets: {eth0: {}}", "ens18", "ens19"), ["eth0"]);
}

#[test]
fn two_entries_for_one_nic_are_an_error() {
    let outcome =
        convert_on(format!("ethernets: {{ens3: {{}}, b: {{match: {{macaddress: {A}}}}}}}"), &two_nics());
    assert!(outcome.messages(Severity::Error)[0].contains("are both the NIC `ens3`"));
}

#[test]
fn the_fallback_is_dhcp_on_one_nic() {
    let mut report = Report::new("fallback");
    for (nic, selector) in
        [(nic("ens3", A, "e1000"), "PermanentMACAddress="), (nic("ens3", "", "veth"), "Name=ens3")]
    {
        let files = networkd(&Network::dhcp_on(&nic), &mut report);
        assert_eq!(files.len(), 1);
        assert!(files[0].contents.contains(selector) && files[0].contents.contains("DHCP=ipv4"));
    }
    assert_eq!(report.problems(), []);
}

#[test]
fn macs_are_read_in_each_usual_form() {
    for text in ["02:00:00:AA:00:0b", "02-00-00-aa-00-0B", "020000AA000B"] {
        assert_eq!(text.parse::<Mac>().unwrap().to_string(), "02:00:00:aa:00:0b");
    }
    assert_eq!(["80"; 20].join(":").parse::<Mac>().unwrap().bytes().len(), 20);
    for text in ["", "02:00:00:aa:00", "+2:00:00:aa:00:0b", "02000éaa000", "02:00:00:aa:00:0b:"] {
        assert!(text.parse::<Mac>().is_err(), "{text}");
    }
}

#[test]
fn patterns_match_as_in_the_shell() {
    let matches = |pattern: &str, name| pattern.parse::<Glob>().unwrap().matches(name);
    assert!(matches("en*f1*", "enp1f0f1np") && matches("eth[0-3]", "eth2") && matches("e?h[!0]", "eth1"));
    assert!(!matches("en*0", "ens01") && !matches("eth[0-3]", "eth4") && !matches("eth[", "eth0"));
}
