use serde_json::json;

use crate::images::{Kind, make_image};
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};
use crate::{meta_data, network_config};

#[test]
fn a_volume_from_each_tool_is_detected_and_applied() {
    for kind in Kind::READABLE.into_iter().filter(|kind| kind.available()) {
        let scratch = Scratch::new();
        let (meta, network) = (meta_data("one", "web1", &[KEY_A]), network_config("eth0", "192.0.2.10/24"));
        let files =
            [("meta-data", meta.as_bytes()), ("user-data", b""), ("network-config", network.as_bytes())];
        make_image(kind, "CIDATA", &files, &scratch.device("vdb"));
        assert_eq!(scratch.run(&["detect"]).clean().out, "nocloud\n", "{kind:?}");
        scratch.run(&["apply"]).clean();
        assert_eq!(scratch.read("etc/hostname"), "web1\n");
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
        assert!(scratch.network_text().contains("Address=192.0.2.10/24\n"));
    }
}

#[test]
fn keys_come_in_every_shape() {
    let both = json!([KEY_A, KEY_B]);
    for (keys, expected) in [
        (format!("{{\"0\": {KEY_A}}}"), json!([KEY_A])),
        (format!("|\n  {KEY_A}\n  {KEY_B}"), both.clone()),
        (format!("{{ops: [{KEY_A}, {KEY_B}], again: {KEY_A}}}"), both.clone()),
        (format!("{{0: {{openssh-key: \"{KEY_A}\\n{KEY_B}\\n\"}}}}"), both),
        ("null".to_owned(), json!([])),
    ] {
        let scratch = Scratch::new();
        let seed = scratch.nocloud(&format!("public-keys: {keys}\n"), "");
        assert_eq!(scratch.run(&["fetch", "--json", "--seed", &seed]).clean().json()["ssh_keys"], expected);
    }
}

#[test]
fn a_null_host_name_is_absent_and_the_id_has_a_default() {
    let scratch = Scratch::new();
    scratch.put("etc/hostname", "baked\n").apply(&scratch.nocloud("local-hostname:\n", "")).clean();
    assert_eq!(scratch.read("etc/hostname"), "baked\n");
    assert_eq!(scratch.status()["instance_id"], "nocloud");
}

#[test]
fn the_distribution_decides_between_the_short_and_the_full_name() {
    let long = format!("web.{}.example", "d".repeat(60));
    for (id, given, written) in
        [("debian", "web.example", "web"), ("rhel", "web.example", "web.example"), ("rhel", &long, "web")]
    {
        let scratch = Scratch::new();
        scratch
            .put("etc/os-release", format!("ID={id}"))
            .apply(&scratch.nocloud(&meta_data("a", given, &[]), ""))
            .clean();
        assert_eq!(scratch.read("etc/hostname"), format!("{written}\n"));
    }
}

#[test]
fn arguments_beat_the_seed_key_by_key() {
    let scratch = Scratch::new();
    let seed = scratch.usual_seed();
    scratch
        .fact("proc/cmdline", format!("ro ds=nocloud-net;s=file://{seed}/;h=node24;i=iid-24 console=ttyS0"));
    scratch.dmi("product_serial", "ds=nocloud;h=serial");
    let facts = scratch.run(&["fetch", "--json"]).clean().json();
    assert_eq!(
        [&facts["hostname"], &facts["instance_id"], &facts["ssh_keys"][0]],
        ["serial", "iid-24", KEY_A]
    );
}

#[test]
fn a_seed_folder_can_point_at_another_beneath_the_root() {
    let scratch = Scratch::new();
    scratch.put("var/lib/cloud/seed/nocloud-net/meta-data", "seedfrom: /opt/n1-%s.yaml");
    scratch.put("opt/n1-meta-data.yaml", "local-hostname: pointed").put("opt/n1-user-data.yaml", "");
    assert_eq!(scratch.run(&["fetch", "hostname"]).clean().out, "pointed\n");
}

#[test]
fn a_file_url_is_a_seed() {
    let scratch = Scratch::new();
    let url = format!("file://{}/", scratch.usual_seed().replace("/seed", "/%73eed"));
    assert_eq!(scratch.run(&["fetch", "hostname", "--seed", &url]).clean().out, "web1\n");
}

#[test]
fn an_incomplete_volume_is_passed_over_for_a_complete_one() {
    if !Kind::Iso.available() {
        return;
    }
    let scratch = Scratch::new();
    make_image(Kind::Iso, "cidata", &[("meta-data", b"instance-id: half")], &scratch.device("vdc"));
    assert_eq!(scratch.run(&["fetch", "instance_id"]).clean().out, "half\n");
    make_image(
        Kind::Iso,
        "cidata",
        &[("meta-data", b"instance-id: whole"), ("user-data", b"")],
        &scratch.device("vdb"),
    );
    assert_eq!(scratch.run(&["fetch", "instance_id"]).says("vdc: it has no `user-data`").out, "whole\n");
}

#[test]
fn slips_in_file_names_and_keys_are_named() {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("meta-data", "public-key: x"), ("user-data.txt", "")]);
    scratch
        .run(&["fetch", "--seed", &seed])
        .exits(0)
        .says("user-data.txt: this file is not read; rename it to `user-data`")
        .says("meta-data:1:1: `public-key` has no effect; did you mean `public-keys`?");
}

#[test]
fn network_interfaces_in_meta_data_is_read() {
    let scratch = Scratch::new();
    let meta = "network-interfaces: |\n  auto eth0\n  iface eth0 inet static\n  address 192.0.2.5/24\n";
    scratch.apply(&scratch.nocloud(meta, "")).clean();
    assert!(scratch.network_text().contains("Address=192.0.2.5/24\n"));
}

#[test]
fn a_seedfrom_that_leads_nowhere_still_lets_the_owner_in() {
    let scratch = Scratch::new();
    let seed = scratch.nocloud(&format!("seedfrom: /nowhere/\npublic-keys: {KEY_A}"), "");
    scratch.apply(&seed).exits(1).says("names a place with no seed");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn a_config_drive_is_not_taken_for_an_empty_seed() {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("openstack/latest/meta_data.json", "{}")]);
    scratch.run(&["apply", "--provider", "nocloud", "--seed", &seed]).exits(1).says("this is a config drive");
}
