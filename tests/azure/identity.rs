//! Which boots are first boots.

use openssl::base64::encode_block;
use serde_json::json;

use crate::fabric::{Endpoint, MAC, SWAPPED_VM_ID, VM_ID, interface};
use crate::http::Reply;
use crate::scratch::{KEY_A, KEY_B};
use crate::vm::{Vm, on_azure, usual_disc};

const HOST_KEY: &str = "etc/ssh/ssh_host_ed25519_key";

/// Boots again, and tells whether that was taken for a new instance.
fn boots_anew(vm: &Vm) -> bool {
    let host_key = vm.read(HOST_KEY);
    vm.reboot().run(&["apply", "--timeout=5s"]).exits(0);
    let is_new = vm.read(HOST_KEY) != host_key;
    assert_eq!(vm.status()["first_boot"], is_new);
    is_new
}

#[test]
fn the_id_is_the_same_in_either_byte_order_and_case() {
    on_azure(|vm| {
        vm.apply().clean();
        vm.fabric.cloud().always(Endpoint::Instance, Reply::status(403)).has_certificates = false;
        for uuid in [VM_ID, &VM_ID.to_uppercase(), &SWAPPED_VM_ID.to_uppercase()] {
            vm.dmi("product_uuid", uuid);
            assert!(!boots_anew(vm), "{uuid}");
        }
    });
}

#[test]
fn a_later_boot_without_imds_changes_nothing_and_is_ready() {
    on_azure(|vm| {
        vm.disc(&usual_disc()).apply().clean();
        let before = vm.stamps(&["etc", "home"]);
        vm.fabric.cloud().always(Endpoint::Instance, Reply::status(500));
        assert!(!boots_anew(vm));
        assert_eq!(vm.keys(), [KEY_A]);
        assert_eq!(vm.stamps(&["etc", "home"]), before);
        assert_eq!(vm.fabric.states(), ["Ready", "Ready"]);
    });
}

#[test]
fn imds_that_returns_after_the_first_boot_is_the_same_instance() {
    on_azure(|vm| {
        vm.dmi("product_uuid", VM_ID);
        vm.fabric.cloud().always(Endpoint::Instance, Reply::status(403));
        vm.disc(&usual_disc()).apply().exits(0);
        vm.fabric.cloud().recover();
        assert!(!boots_anew(vm));
    });
}

#[test]
fn a_captured_image_is_a_new_instance_with_the_new_owners_key() {
    on_azure(|vm| {
        vm.apply().clean();
        let id = "11111111-2222-3333-4444-555555555555";
        vm.dmi("product_uuid", id);
        vm.fabric.cloud().instance["compute"]["vmId"] = id.into();
        vm.fabric.cloud().instance["compute"]["publicKeys"][0]["keyData"] = KEY_B.into();
        assert!(boots_anew(vm));
        assert_eq!(vm.keys(), [KEY_B]);
    });
}

const NEW_MAC: &str = "02:00:00:aa:00:09";

/// What a restore from a backup gives: other ids, another NIC, and no word of an owner.
fn restore(vm: &Vm) {
    let id = "11111111-2222-3333-4444-555555555555";
    vm.dmi("product_uuid", id).fact("sys/class/net/eth0/address", NEW_MAC);
    let document = &mut vm.fabric.cloud().instance;
    document["compute"]["vmId"] = id.into();
    document["compute"]["publicKeys"] = json!([]);
    document["compute"]["osProfile"] =
        json!({"adminUsername": "", "computerName": "", "disablePasswordAuthentication": ""});
    document["network"]["interface"] = json!([interface(NEW_MAC, &["10.0.0.9"], &[])]);
}

#[test]
fn a_vm_made_from_an_existing_disk_keeps_its_logins_and_name_on_a_new_network() {
    on_azure(|vm| {
        vm.disc(&usual_disc()).apply().clean();
        let accounts = vm.read("etc/passwd");
        restore(vm);
        for imds_answers in [true, true, false] {
            if !imds_answers {
                vm.fabric.cloud().always(Endpoint::Instance, Reply::status(403));
            }
            assert!(!boots_anew(vm));
            assert_eq!((vm.hostname().as_str(), vm.keys()), ("disc-name", vec![KEY_A.to_owned()]));
            assert_eq!(vm.read("etc/passwd"), accounts);
            let network = vm.network_text();
            assert!(network.contains(NEW_MAC) && !network.contains(MAC), "{network}");
        }
        assert_eq!(vm.fabric.states(), ["Ready"; 4]);
    });
}

#[test]
fn an_existing_disk_with_no_state_keeps_its_name_and_gets_no_certificate_as_a_key() {
    on_azure(|vm| {
        restore(vm);
        vm.put("etc/hostname", "migrated\n").run(&["apply", "--user=ops", "--timeout=60s"]).exits(0);
        assert_eq!(vm.hostname(), "migrated");
        assert!(vm.texts("home").values().all(|text| !text.contains("ssh-rsa")));
        vm.assert_ready();
    });
}

#[test]
fn an_existing_disk_is_a_new_instance_only_with_other_user_data() {
    let user_data = |key| encode_block(format!("#cloud-config\nssh_authorized_keys: [{key}]\n").as_bytes());
    for key in [KEY_A, KEY_B] {
        on_azure(|vm| {
            vm.fabric.cloud().instance["compute"]["userData"] = user_data(KEY_A).into();
            vm.apply().clean();
            restore(vm);
            vm.fabric.cloud().instance["compute"]["userData"] = user_data(key).into();
            assert_eq!(boots_anew(vm), key == KEY_B);
            assert!(!boots_anew(vm));
            assert_eq!((vm.hostname().as_str(), vm.keys()), ("imds-name", vec![key.to_owned()]));
        });
    }
}
