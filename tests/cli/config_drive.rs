use serde_json::json;

use crate::images::{Kind, make_image};
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};

const META: &str = "openstack/latest/meta_data.json";
const NETWORK_DATA: &str = r#"{
    "links": [{"id": "tap1", "type": "ovs", "ethernet_mac_address": "FA:16:3E:00:00:01", "mtu": null}],
    "networks": [{"id": "n", "link": "tap1", "type": "ipv4", "ip_address": "192.0.2.11", "netmask": "255.255.255.0",
                  "network_id": "x", "routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "192.0.2.1"}]}],
    "services": [{"type": "dns", "address": "192.0.2.53"}]}"#;

#[test]
fn novas_drive_from_each_tool_is_detected_and_applied() {
    let meta = json!({
        "uuid": "0c5e7a52-1111-4222-8333-944455556666", "name": "Web 1", "hostname": "web-1.novalocal",
        "public_keys": {"ops": format!("{KEY_A} ops\n")}, "keys": [{"name": "ops", "type": "ssh", "data": KEY_A}],
        "launch_index": 0, "availability_zone": null, "admin_pass": "hunter2", "random_seed": "c2VlZHNlZWQ=",
        "devices": [], "files": [{"path": "/etc/motd.d/hello", "content_path": "/content/0000"}]
    })
    .to_string();
    let files: [(&str, &[u8]); 7] = [
        (META, meta.as_bytes()),
        ("openstack/2012-08-10/meta_data.json", br#"{"uuid": "old"}"#),
        ("openstack/latest/network_data.json", NETWORK_DATA.as_bytes()),
        ("openstack/latest/vendor_data.json", b"{}"),
        ("openstack/latest/vendor_data2.json", br#"{"static": {}}"#),
        ("openstack/content/0000", b"injected\n"),
        ("ec2/latest/meta-data.json", br#"{"instance-id": "i-0000002a", "public-ipv4": ""}"#),
    ];
    for kind in Kind::READABLE.into_iter().filter(|kind| kind.available()) {
        let scratch = Scratch::new();
        make_image(kind, "config-2", &files, &scratch.nic("ens3", "fa:16:3e:00:00:01").device("vda15"));
        assert_eq!(scratch.run(&["detect"]).clean().out, "openstack\n", "{kind:?}");
        let facts = scratch.run(&["fetch", "--json", "-vv"]).clean().hides("hunter2").json();
        let attributes = json!({
            "OPENSTACK_HOSTNAME": "web-1.novalocal", "OPENSTACK_INSTANCE_ID": "i-0000002a",
            "OPENSTACK_INSTANCE_UUID": "0c5e7a52-1111-4222-8333-944455556666"
        });
        assert_eq!(facts["attributes"], attributes);

        scratch.run(&["apply", "-vv"]).clean().hides("hunter2");
        assert_eq!(scratch.read("etc/hostname"), "web-1\n");
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A} ops\n"));
        assert_eq!(
            (scratch.read("etc/motd.d/hello").as_str(), scratch.mode("etc/motd.d/hello")),
            ("injected\n", 0o660)
        );
        assert!(scratch.network_text().contains("Address=192.0.2.11/24\n"));
        assert!(
            scratch.texts("").values().all(|text| !text.contains("hunter2") && !text.contains("c2VlZHNlZWQ"))
        );
    }
}

#[test]
fn a_drive_with_no_ec2_folder_needs_no_warning() {
    let scratch = Scratch::new();
    let seed =
        scratch.seed(&[(META, r#"{"uuid":"00000000-0000-4000-8000-000000000016","hostname":"metal16"}"#)]);
    let facts = scratch.run(&["fetch", "--json", "--seed", &seed]).clean().json();
    assert_eq!(
        [&facts["instance_id"], &facts["hostname"]],
        ["00000000-0000-4000-8000-000000000016", "metal16"]
    );
    assert_eq!([&facts["ssh_keys"], &facts["warnings"]], [&json!([]); 2]);
    scratch.apply(&seed).clean();
}

#[test]
fn ironic_may_fill_only_an_old_folder() {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[
        ("openstack/2012-08-10/meta_data.json", r#"{"uuid": "u"}"#),
        ("openstack/2012-08-10/network_data.json", NETWORK_DATA),
    ]);
    scratch.apply(&seed).clean();
    assert!(scratch.network_text().contains("Gateway=192.0.2.1\n"));
}

#[test]
fn metal3_and_kubevirt_have_their_own_keys() {
    let metal3 = json!({"uuid": "u", "name": "bmh", "local-hostname": "m3", "local_hostname": "m3", "metal3-name": "bmh"});
    let kubevirt = json!({"uuid": "u", "instance_id": "vm.ns", "hostname": "kv", "public_keys": {"0": KEY_A, "1": KEY_B}});
    for (meta, hostname, keys) in [(metal3, "m3", json!([])), (kubevirt, "kv", json!([KEY_A, KEY_B]))] {
        let scratch = Scratch::new();
        let seed = scratch.seed(&[(META, &meta.to_string())]);
        let facts = scratch.run(&["fetch", "--json", "--seed", &seed]).clean().json();
        assert_eq!((&facts["hostname"], &facts["ssh_keys"]), (&json!(hostname), &keys));
    }
}

#[test]
fn proxmox_points_at_an_interfaces_file() {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[
        (META, r#"{"uuid": "da39a3ee5e6b4b0d3255bfef95601890afd80709", "network_config": {"content_path": "/content/0000"}}"#),
        ("openstack/latest/vendor_data.json", ""),
        ("openstack/content/0000", "auto eth0\niface eth0 inet static\n  address 192.0.2.12\n  netmask 255.255.255.0\n"),
    ]);
    scratch.apply(&seed).clean();
    assert!(scratch.network_text().contains("Address=192.0.2.12/24\n"));
}

#[test]
fn a_bad_injected_file_costs_only_that_file() {
    let scratch = Scratch::new();
    let meta = json!({"uuid": "u", "hostname": "h", "files": [
        {"path": "/etc/a", "content_path": "/../../root/etc/shadow"},
        {"path": "/../b", "content_path": "/content/0000"},
        {"path": "/etc/c", "content_path": "/content/0009"},
        {"path": "/etc/d", "content_path": "/content/0000"},
    ]});
    let seed = scratch.seed(&[(META, &meta.to_string()), ("openstack/content/0000", "hunter2")]);
    scratch.run(&["apply", "--dry-run", "--seed", &seed]).hides("hunter2");
    scratch.apply(&seed).exits(1).says("leaves the drive").says("is not a path").says("was not found");
    assert!(!scratch.has("etc/a") && !scratch.has("b") && !scratch.has("../b") && !scratch.has("etc/c"));
    assert_eq!([scratch.read("etc/d"), scratch.read("etc/hostname")], ["hunter2", "h\n"]);
}
