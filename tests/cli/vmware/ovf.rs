//! The OVF environment.

use super::*;
use crate::images::{Kind, make_image};
use crate::scratch::AUTHORIZED_KEYS;

fn cloud_image() -> String {
    ovf_env(&[
        ("instance-id", "ovf-1"),
        ("hostname", "web1"),
        ("public-keys", KEY_A),
        ("password", SECRET),
        ("seedfrom", ""),
        ("user-data", &base64(USER_DATA)),
        ("network-config", &base64(network("192.0.2.10"))),
    ])
}

#[track_caller]
fn assert_provisions(vm: &Vm) {
    vm.noting_expiry().provision().clean();
    vm.assert_is("web1", "192.0.2.10");
    assert_eq!(vm.status()["instance_id"], "ovf-1");
    assert_eq!(vm.read(STORED_USER_DATA), USER_DATA);
    assert!(vm.read(AUTHORIZED_KEYS).contains(KEY_A));
    assert!(vm.read("etc/shadow").contains("debian:$"));
}

#[test]
fn from_guestinfo_with_any_prefix() {
    assert_provisions(Vm::new().set("ovfEnv", cloud_image()));
    let renamed = cloud_image().replace(" oe:", " ovfenv:").replace("xmlns:oe", "xmlns:ovfenv");
    assert_provisions(Vm::new().set("ovfEnv", renamed));
}

#[test]
fn from_a_disc_whose_label_is_evidence_enough() {
    if !Kind::Iso.available() {
        return;
    }
    for (kind, label, file) in [
        (Kind::Iso, "OVF ENV", "ovf-env.xml"),
        (Kind::IsoPlain, "OVF-TRANSPORT", "OVF_ENV.XML"),
        (Kind::Iso, "ovfenv", "OVF-ENV.XML"),
    ] {
        let vm = Vm(Scratch::new());
        make_image(kind, label, &[(file, cloud_image().as_bytes())], &vm.device("sr0"));
        assert_provisions(&vm);
    }
}

#[test]
fn a_guestinfo_key_can_be_a_property_and_the_direct_one_wins() {
    let vm = Vm::new();
    vm.set("ovfEnv", ovf_env(&[("guestinfo.hostname", "property")]));
    assert_eq!(vm.fetched("hostname"), "property");
    assert_eq!(vm.set("hostname", "direct").fetched("hostname"), "direct");
}

#[test]
fn a_cloud_director_nic_may_use_dhcp() {
    let vm = Vm::new();
    vm.set("ovfEnv", ovf_env(&[("vCloud_macaddr_0", SECOND_MAC), ("vCloud_bootproto_0", "dhcp")]));
    vm.boot().assert_network(&[SECOND_MAC, "DHCP=ipv4"]);
}

#[test]
fn sources_rank_in_the_documented_order() {
    let vm = Vm::new();
    let director = ("vCloud_computerName", "director");
    assert_eq!(vm.set("ovfEnv", ovf_env(&[director])).fetched("hostname"), "director");
    assert_eq!(vm.set("ovfEnv", ovf_env(&[("hostname", "ovf")])).fetched("hostname"), "ovf");
    for default in ["hostname", "guestinfo.hostname"] {
        assert_eq!(vm.set("ovfEnv", ovf_env(&[director, (default, "ova")])).fetched("hostname"), "director");
    }
    assert_eq!(vm.set("hostname", "coreos").fetched("hostname"), "coreos");
    vm.hand_over("cust.cfg", &cust_cfg("custom", "192.0.2.10"));
    assert_eq!(vm.fetched("hostname"), "custom.example.org");
    vm.set("metadata", "local-hostname: web1").boot().assert_is("web1", "192.0.2.10");
}

#[test]
fn an_ovas_idle_interface_keys_do_not_hide_cloud_directors_address() {
    for dhcp in ["yes", "no"] {
        let vm = Vm::new();
        vm.set("interface.0.dhcp", dhcp).set("ovfEnv", cloud_director("web1", "192.0.2.10"));
        vm.boot().assert_is("web1", "192.0.2.10");
        vm.restart().boot().assert_is("web1", "192.0.2.10");

        let alone = Vm::new();
        alone.set("interface.0.dhcp", dhcp).set("hostname", "web1").boot().assert_network(&["DHCP=ipv4"]);
        assert_eq!(alone.network_text().contains("Name=e*"), dhcp == "yes");
    }
}

#[test]
fn a_machine_that_a_property_has_named_keeps_following_it() {
    let vm = Vm::new();
    vm.set("ovfEnv", ovf_env(&[("hostname", "ova")])).boot();
    vm.set("ovfEnv", ovf_env(&[("hostname", "ova"), ("vCloud_computerName", "director")]));
    assert_eq!(vm.restart().boot().read("etc/hostname"), "ova\n");
    vm.dmi("product_uuid", CLONE_UUID);
    assert_eq!(vm.restart().boot().read("etc/hostname"), "director\n");
}

#[test]
fn the_password_expires_once_unless_user_data_says_not() {
    for (user_data, times) in [("", 1), ("#cloud-config\nchpasswd: {expire: false}\n", 0)] {
        let vm = Vm::new();
        vm.noting_expiry().set("ovfEnv", ovf_env(&[("password", SECRET)])).set("userdata", user_data).boot();
        // Nor later, when the owner may have chosen their own.
        vm.unset("userdata").restart().provision().exits(0);
        let calls = fs::read_to_string(vm.path("chage")).unwrap_or_default();
        assert_eq!(calls.matches("--lastday 0 -- debian").count(), times, "{calls}");
    }
}
