use std::fs;

use crate::images::{Kind, make_image};
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};
use crate::{meta_data, network_config};

#[test]
fn a_bad_key_costs_that_key() {
    let scratch = Scratch::new();
    let private = "-----BEGIN OPENSSH PRIVATE KEY-----\naHVudGVyMg\n-----END OPENSSH PRIVATE KEY-----";
    let seed = scratch.nocloud(&meta_data("one", "web1", &[&KEY_A[..40], private, KEY_A]), "");
    scratch.apply(&seed).exits(0).says("meta-data:3:15: SSH key skipped").hides("aHVudGVyMg");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
    assert_eq!(scratch.run(&["status", "--json"]).exits(2).json()["status"], "degraded");
}

#[test]
fn a_key_that_breaks_on_a_later_boot_does_not_lock_the_owner_out() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    scratch.apply(&scratch.nocloud(&meta_data("one", "web1", &[&KEY_A[..40]]), "")).says("SSH key skipped");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn a_host_name_with_a_newline_costs_the_host_name() {
    let scratch = Scratch::new();
    let seed =
        scratch.nocloud(&meta_data("one", r#""a\nb""#, &[KEY_A]), &network_config("eth0", "192.0.2.10/24"));
    scratch
        .apply(&seed)
        .exits(1)
        .says(r"meta-data:2:17: `a\nb` is not a valid host name: it has a line break");
    assert!(!scratch.has("etc/hostname") && scratch.has(AUTHORIZED_KEYS));
    assert!(scratch.network_text().contains("192.0.2.10/24"));
    assert_eq!(scratch.run(&["status", "--json"]).exits(1).json()["status"], "error");
}

#[test]
fn a_bad_address_leaves_the_earlier_network() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    let seed =
        scratch.nocloud(&meta_data("one", "web2", &[KEY_A]), &network_config("eth0", "192.0.2.300/24"));
    scratch.apply(&seed).exits(1).says("network-config:3:22:").says("192.0.2.300");
    assert!(scratch.network_text().contains("192.0.2.10/24"));
    assert_eq!(scratch.read("etc/hostname"), "web2\n");
}

#[test]
fn malformed_metadata_leaves_the_other_steps_running() {
    let network = network_config("eth0", "192.0.2.10/24");
    for (meta, network_file) in [
        ("meta-data", "network-config"),
        ("openstack/latest/meta_data.json", "openstack/latest/network_data.json"),
    ] {
        let scratch = Scratch::new();
        let seed = scratch.seed(&[(meta, "{\"uuid\": \"u\",\n \"hostname\": "), (network_file, &network)]);
        scratch.apply(&seed).exits(1).says(&format!("{meta}:")).says("not valid YAML or JSON");
        assert!(scratch.network_text().contains("192.0.2.10/24"));
    }
}

#[test]
fn a_truncated_image_is_named_and_nothing_is_written() {
    for kind in [Kind::Iso, Kind::Fat16].into_iter().filter(|kind| kind.available()) {
        let scratch = Scratch::new();
        let device = scratch.nic("eth0", "52:54:00:00:00:01").device("vdb");
        make_image(kind, "cidata", &[("meta-data", b"local-hostname: a"), ("user-data", b"")], &device);
        fs::File::options().write(true).open(&device).unwrap().set_len(50_000).unwrap();
        let before = scratch.stamps(&["etc", "home", "var"]);
        scratch.run(&["apply"]).exits(1).says("dev/vdb: ").says("truncated");
        scratch.apply(device.to_str().unwrap()).exits(1).says("dev/vdb: ").says("truncated");
        assert_eq!(scratch.stamps(&["etc", "home", "var"]), before);
    }
}

#[test]
fn what_is_not_a_seed_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    scratch.apply("/no/such/seed").exits(1).says("/no/such/seed: No such file");
    scratch.apply(&scratch.seed(&[("readme", "")])).exits(1).says("not a seed");
    scratch.apply("ftp://192.0.2.1/").exits(1).says("cannot be read over `ftp`");
}

#[test]
fn a_mistake_in_the_configuration_costs_that_key() {
    let scratch = Scratch::new();
    scratch.put("usr/lib/firstlight/config.d/90-vendor.yaml", "user: vendor\nsudo: false\n");
    scratch.put("etc/firstlight/config.d/10-site.yaml", "user: site\ntimeout: soon\nrendrer: x\n");
    scratch.put("etc/firstlight/config.d/20-broken.yaml", "user: [");
    let ran = scratch.apply(&scratch.usual_seed()).exits(0);
    ran.says("10-site.yaml:2:10: `timeout` was ignored")
        .says("did you mean `renderer`?")
        .says("20-broken.yaml:");
    assert!(scratch.has("home/site/.ssh/authorized_keys") && !scratch.has("etc/sudoers.d"));
}
