//! A static address outlasts the source that gave it.

use super::*;
use crate::scratch::AUTHORIZED_KEYS;

/// Boots as `web1` at 192.0.2.10, then twice more after `withdraw`.
#[track_caller]
fn outlasts(vm: &Vm, withdraw: impl FnOnce()) {
    vm.boot().assert_is("web1", "192.0.2.10");
    let status = vm.status();
    assert_eq!(status["first_boot"], true);
    let before = (vm.settings(), vm.stamps(&["etc", "home"]));
    withdraw();
    for _ in 0..2 {
        let later = vm.restart().boot().status();
        assert_eq!(later["status"], "done");
        assert_eq!(later["first_boot"], false);
        assert_eq!(later["instance_id"], status["instance_id"]);
        assert_eq!((vm.settings(), vm.stamps(&["etc", "home"])), before);
    }
}

#[track_caller]
fn outlasts_clean(vm: &Vm) {
    let before = vm.settings();
    vm.run(&["clean"]).clean();
    for _ in 0..2 {
        let ran = vm.restart().provision();
        assert!([0, 3].contains(&ran.code), "{ran:#?}");
        assert_eq!(vm.settings(), before);
    }
}

#[test]
fn guestinfo_metadata_alone_and_beside_user_data() {
    for user_data in ["", USER_DATA] {
        let vm = Vm::new();
        vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).set("userdata", user_data);
        outlasts(&vm, || _ = vm.unset("metadata"));
        assert!(vm.read(AUTHORIZED_KEYS).contains(KEY_A));
        outlasts_clean(&vm);
    }
}

#[test]
fn cloud_directors_properties() {
    let vm = Vm::new();
    vm.set("ovfEnv", cloud_director("web1", "192.0.2.10"));
    outlasts(&vm, || _ = vm.unset("ovfEnv"));
    assert_eq!(vm.status()["instance_id"], UUID);
    outlasts_clean(&vm);
}

#[test]
fn cust_cfg_alone_and_beside_user_data() {
    for user_data in ["", USER_DATA] {
        for id in ["", "[MISC]\nINSTANCE-ID = custom-1\n"] {
            let vm = Vm::new();
            vm.hand_over("cust.cfg", &(cust_cfg("web1", "192.0.2.10") + id));
            vm.encoded("userdata", "base64", base64(user_data));
            outlasts(&vm, || ());
            assert_eq!(vm.texts(STORED_USER_DATA).into_values().collect::<String>(), user_data);
            outlasts_clean(&vm);
        }
    }
}

#[test]
fn a_worse_source_that_remains_does_not_take_over() {
    let vm = Vm::new();
    vm.set("ovfEnv", cloud_director("stale", "192.0.2.99"));
    outlasts(vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")), || ());

    let vm = Vm::new();
    vm.set("ovfEnv", cloud_director("stale", "192.0.2.99"));
    outlasts(vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")), || _ = vm.unset("metadata"));
    // After `clean` it is a first boot, and the source that is there is all there is.
    vm.run(&["clean"]).clean();
    vm.restart().boot().assert_is("stale", "192.0.2.99");
}

#[test]
fn after_clean_a_worse_source_that_agrees_gives_the_same_files() {
    let vm = Vm::new();
    vm.set("ovfEnv", cloud_director("web1", "192.0.2.10")).set("userdata", USER_DATA);
    outlasts(vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")), || ());
    outlasts_clean(&vm);
}

#[test]
fn a_second_customization_is_applied_and_kept() {
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")).set("userdata", USER_DATA).boot();
    vm.restart().hand_over("cust.cfg", &cust_cfg("web2", "192.0.2.11")).boot();
    assert_eq!(vm.status()["first_boot"], false);
    vm.restart().boot().assert_is("web2", "192.0.2.11");
}

#[test]
fn a_clone_is_new_only_once_it_has_data() {
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")).boot();
    let before = vm.settings();
    vm.dmi("product_uuid", CLONE_UUID);
    assert_eq!(vm.restart().boot().status()["first_boot"], false);

    let status = vm.restart().set("userdata", USER_DATA).boot().status();
    assert_eq!((&status["first_boot"], &status["instance_id"]), (&true.into(), &CLONE_UUID.into()));
    assert_eq!(vm.settings(), before);

    vm.restart().set("ovfEnv", cloud_director("web2", "192.0.2.11")).boot().assert_is("web2", "192.0.2.11");
    assert_eq!(vm.status()["first_boot"], false);
}

#[test]
fn changed_metadata_leaves_no_stale_file() {
    let changed = "instance-id: vm-1\nlocal-hostname: web1\n\
                   network: {version: 2, ethernets: {ens224: {addresses: [192.0.2.11/24]}}}";
    let changed = format!("{changed}\npublic-keys: [{KEY_A}]");
    for changed in [changed.clone(), changed.replace("vm-1", "vm-2")] {
        let (vm, fresh) = (Vm::new(), Vm::new());
        vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).boot();
        vm.restart().set("metadata", &changed).boot().assert_network(&["192.0.2.11/24"]);
        assert_eq!(vm.settings(), fresh.set("metadata", &changed).boot().settings());
    }
}

#[test]
fn no_data_or_only_redacted_data_is_no_instance() {
    let vm = Vm::new();
    vm.provision().exits(3);
    vm.encoded("metadata", " ", "---").encoded("userdata", " ", "---\n").provision().exits(3);
    assert!(vm.status()["instance_id"].is_null() && !vm.has("etc/hostname"));
    vm.assert_network(&["DHCP="]);
    assert!(vm.told().is_empty());
}
