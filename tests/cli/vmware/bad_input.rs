//! Values that cannot be used are named, and cost nothing that works.

use super::*;
use crate::scratch::AUTHORIZED_KEYS;

#[test]
fn a_value_that_cannot_be_decoded_is_named_and_changes_nothing() {
    let bomb = base64(gzip(vec![b'#'; 1 << 20]).repeat(200));
    let faults = [
        ("base64", format!("{SECRET}!*"), "not base64"),
        ("rot13", SECRET.to_owned(), "rot13"),
        ("gzip+base64", base64(SECRET), "not valid gzip"),
        ("gzip+base64", bomb, "16 MiB"),
    ];
    for key in ["metadata", "userdata", "vendordata"] {
        let vm = Vm::new();
        vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).set("userdata", USER_DATA);
        vm.set("ovfEnv", cloud_director("stale", "192.0.2.99")).boot();
        let before = vm.stamps(&["etc", "home", STORED_USER_DATA]);
        for (encoding, value, cause) in &faults {
            let ran = vm.restart().encoded(key, encoding, value).provision();
            ran.exits(1).says(&format!("guestinfo.{key}")).says(cause);
            assert_eq!(vm.stamps(&["etc", "home", STORED_USER_DATA]), before, "{key}, {cause}");
            assert_eq!(vm.status()["first_boot"], false);
        }
    }
}

#[test]
fn broken_metadata_alone_fails_without_making_an_instance() {
    let vm = Vm::new();
    vm.set("metadata", "instance-id: [").provision().exits(1).says("guestinfo.metadata:");
    assert!(vm.status()["instance_id"].is_null());
}

#[test]
fn broken_user_data_does_not_cost_the_login() {
    let vm = Vm::new();
    vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).encoded("userdata", "base64", "!");
    vm.provision().exits(1);
    vm.assert_is("web1", "192.0.2.10");
    assert!(vm.read(AUTHORIZED_KEYS).contains(KEY_A));
}

#[test]
fn a_broken_network_section_leaves_the_files() {
    let vm = Vm::new();
    let before = vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).boot().settings();
    for section in ["network.encoding: base64\nnetwork: '!'".to_owned(), network("192.0.2.300")] {
        vm.restart().set("metadata", format!("instance-id: vm-1\n{section}"));
        vm.provision().exits(1).says("guestinfo.metadata");
        assert_eq!(vm.settings(), before);
    }
}

#[test]
fn a_broken_ovf_environment_does_not_hold_back_a_better_source() {
    let vm = Vm::new();
    vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).boot();
    vm.restart().set("ovfEnv", "<Environment").set("metadata", metadata("vm-2", "web2", "192.0.2.11"));
    vm.provision().exits(1).says("guestinfo.ovfEnv");
    vm.assert_is("web2", "192.0.2.11");
    assert_eq!(vm.status()["instance_id"], "vm-2");
}

#[test]
fn a_vm_whose_first_metadata_was_broken_can_still_be_told_from_its_clone() {
    let vm = Vm::new();
    vm.set("metadata", "[").set("userdata", USER_DATA).provision().exits(1);
    assert_eq!(vm.unset("metadata").restart().boot().status()["first_boot"], false);
    vm.dmi("product_uuid", CLONE_UUID);
    assert_eq!(vm.restart().boot().status()["instance_id"], CLONE_UUID);
}
