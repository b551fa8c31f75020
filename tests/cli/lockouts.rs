//! No slip takes away the last key or the only working network, and a clone keeps only what is the image's.

use std::fs;

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Ran, Scratch};
use crate::{meta_data, network_config};

const MAC: &str = "52:54:00:00:00:01";
const OTHER_MAC: &str = "52:54:00:00:00:02";

impl Scratch {
    pub fn only_nic(&self, name: &str, mac: &str) -> &Self {
        let _ = fs::remove_dir_all(self.machine.join("sys/class/net"));
        self.nic(name, mac)
    }

    fn boot(&self, meta_data: &str, network: &str) -> Ran {
        self.reboot().apply(&self.nocloud(meta_data, network))
    }
}

fn provisioned() -> Scratch {
    let scratch = Scratch::new();
    scratch.nic("eth0", MAC).apply(&scratch.usual_seed()).clean();
    scratch
}

#[test]
fn the_last_key_outlasts_data_that_has_none() {
    let slip = format!("public_key: [{KEY_B}]");
    for id in ["one", "two"] {
        for keys in ["", "public-keys: []", "public-keys: ''", "public-keys: [ssh-ed25519 AAAA]", &slip] {
            let scratch = provisioned();
            let ran = scratch.boot(&format!("instance-id: {id}\n{keys}"), "");
            assert!(ran.err.contains("warning: "), "{id} {keys}");
            assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"), "{id} {keys}");
            scratch.boot(&meta_data(id, "web1", &[KEY_B]), "").clean();
            assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"), "{id} {keys}");
        }
    }
}

#[test]
fn a_key_that_is_not_the_last_login_goes() {
    let scratch = provisioned();
    scratch.put(AUTHORIZED_KEYS, format!("{KEY_A}\n{KEY_B}\n")).boot("instance-id: one", "").clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"));

    let scratch = provisioned();
    scratch
        .apply_user_data("two", &[], "#cloud-config\npassword: hunter2\nchpasswd: {expire: false}")
        .clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), "");
}

#[test]
fn the_builders_key_goes_after_clean() {
    let scratch = provisioned();
    scratch.run(&["clean"]).clean();
    scratch.boot("instance-id: two", "").clean();
    assert_eq!([scratch.read(AUTHORIZED_KEYS), scratch.read("root/.ssh/authorized_keys")], ["", ""]);
}

#[test]
fn an_account_of_the_template_keeps_its_key_until_an_instance_names_it() {
    const ANSIBLE: &str = "home/ansible/.ssh/authorized_keys";
    let with =
        |key| format!("#cloud-config\nusers: [default, {{name: ansible, ssh_authorized_keys: [{key}]}}]");
    for cleans in [true, false] {
        let scratch = Scratch::new();
        scratch.apply_user_data("template", &[KEY_A], &with(KEY_A)).clean();
        for id in ["clone", "clone", "clone-of-clone"] {
            if cleans {
                scratch.run(&["clean"]).clean();
            }
            scratch.reboot().apply_user_data(id, &[KEY_B], "#cloud-config").clean();
            assert_eq!(
                [scratch.read(ANSIBLE), scratch.read(AUTHORIZED_KEYS)],
                [KEY_A, KEY_B].map(|key| format!("{key}\n"))
            );
        }
        scratch.reboot().apply_user_data("named", &[KEY_B], &with(KEY_B)).clean();
        assert_eq!(scratch.read(ANSIBLE), format!("{KEY_B}\n"));
    }
}

#[test]
fn accounts_of_the_owners_own_beside_a_platform_key_are_no_fault() {
    let scratch = Scratch::new();
    let user_data = format!("#cloud-config\nusers: [{{name: ann, ssh_authorized_keys: [{KEY_B}]}}]");
    scratch.apply_user_data("one", &[KEY_A], &user_data).clean().says("given to nobody");
    assert_eq!(scratch.status()["status"], "done");
}

#[test]
fn data_for_other_nics_leaves_the_working_network() {
    let half = "ethernets: {eth0: {}, ens9: {dhcp4: true}}";
    for id in ["one", "two"] {
        for network in [&network_config("ens9", "192.0.2.20/24"), half, "ethernets: {eth0: {adresses: []}}"] {
            let scratch = provisioned();
            let before = scratch.network_text();
            scratch.boot(&meta_data(id, "web1", &[KEY_A]), network).exits(0).says("warning: ");
            assert_eq!(scratch.network_text(), before, "{id} {network}");
        }
    }
}

#[test]
fn a_first_boot_with_useless_data_gets_dhcp() {
    for network in [
        "version: [",
        &network_config("eth0", "192.0.2.300/24"),
        &network_config("ens9", "192.0.2.20/24"),
        "ethernets: {eth0: {dchp4: true}}",
    ] {
        let scratch = Scratch::new();
        scratch.nic("eth0", MAC).boot("instance-id: one", network);
        let text = scratch.read("etc/systemd/network/10-firstlight-eth0.network");
        assert!(text.contains("DHCP=ipv4\n"), "{network}: {text}");
        scratch.boot("instance-id: one", &network_config("eth0", "192.0.2.10/24")).clean();
        assert!(!scratch.network_text().contains("DHCP=ipv4"));
    }
}

#[test]
fn a_nic_that_comes_late_gets_its_data() {
    let (scratch, network) = (Scratch::new(), network_config("ens9", "192.0.2.20/24"));
    scratch.nic("eth0", MAC).boot("instance-id: one", &network).exits(0);
    assert!(scratch.network_text().contains("192.0.2.20/24"));
    scratch.nic("ens9", OTHER_MAC).boot("instance-id: one", &network).clean();
    let whole = scratch.network_text();
    assert!(!whole.contains("DHCP=ipv4"));
    scratch.only_nic("eth0", MAC).boot("instance-id: one", &network).clean();
    assert_eq!(scratch.network_text(), whole);
}

#[test]
fn a_clone_without_network_data_gets_dhcp_in_place_of_its_templates_files() {
    for (cleans, name, mac) in
        [(true, "eth0", MAC), (true, "ens3", MAC), (false, "eth0", OTHER_MAC), (false, "ens3", MAC)]
    {
        for renderer in ["networkd", "ifupdown", "networkmanager", "netplan"] {
            let scratch = Scratch::new();
            scratch.put("etc/firstlight/config.d/a.yaml", format!("renderer: {renderer}"));
            scratch.nic("eth0", MAC).apply(&scratch.usual_seed()).exits(0);
            if cleans {
                scratch.run(&["clean"]).clean();
            }
            scratch.only_nic(name, mac).boot(&meta_data("two", "web2", &[KEY_A]), "").exits(0);
            assert_eq!(scratch.step("network")["summary"], format!("none given: DHCP on {name}"));
            assert!(
                scratch.texts("etc").values().all(|text| !text.contains("192.0.2.10")),
                "{renderer} {name}"
            );
        }
    }
}

#[test]
fn a_clone_with_a_network_of_the_images_own_only_loses_our_files() {
    let scratch = provisioned();
    scratch.put("etc/systemd/network/50-mine.network", "mine").run(&["clean"]).clean();
    scratch.boot("instance-id: two", "").clean();
    assert_eq!(scratch.network_text(), "mine");
}

#[test]
fn a_clone_gets_a_network_before_it_can_ask_its_server() {
    let scratch = provisioned();
    scratch.reboot().only_nic("ens3", OTHER_MAC).fact("proc/cmdline", "ds=nocloud;s=http://127.0.0.1:1/");
    scratch.run(&["apply", "--stage", "early"]).clean();
    assert!(scratch.network_text().contains("Name=ens3\n"));
}

#[test]
fn the_nic_that_carries_the_root_stays_as_it_is() {
    let bare = "ethernets: {eth0: {addresses: [192.0.2.10/24]}, eth1: {addresses: [198.51.100.10/24]}}";
    let bonded = "{ethernets: {eth0: {}, eth1: {}}, bonds: {bond0: {interfaces: [eth0, eth1], dhcp4: true}}}";
    let leased = "ethernets: {eth0: {dhcp4: true}, eth1: {dhcp4: true}}";
    for (cmdline, network, configured) in [
        ("root=live:http://192.0.2.1/root.img ip=dhcp", bare, &["eth1"][..]),
        ("root=192.0.2.1:/srv ip=eth1:dhcp", bare, &["eth0"]),
        ("netroot=iscsi:192.0.2.1::::a BOOTIF=01-52-54-00-00-00-02", bare, &["eth0"]),
        ("root=nfs:192.0.2.1:/srv ip=dhcp", bonded, &[]),
        ("root=nfs:192.0.2.1:/srv ip=dhcp", leased, &["eth0", "eth1"]),
        ("root=live:CDLABEL=os ip=dhcp", bare, &["eth0", "eth1"]),
    ] {
        let scratch = Scratch::new();
        scratch.nic("eth0", MAC).nic("eth1", OTHER_MAC).fact("proc/cmdline", cmdline);
        let ran = scratch.boot("instance-id: one", network).exits(0);
        assert_eq!(ran.err.contains("as the initramfs set it up"), configured.len() < 2, "{cmdline}");
        let files: Vec<_> =
            configured.iter().map(|nic| format!("etc/systemd/network/10-firstlight-{nic}.network")).collect();
        assert_eq!(scratch.texts("etc/systemd/network").into_keys().collect::<Vec<_>>(), files, "{cmdline}");
    }
}

#[test]
fn a_tunnels_file_is_no_network_of_the_images_own() {
    for (path, text) in [
        ("etc/systemd/network/wg0.network", "[Match]\nName=wg0\n"),
        ("etc/NetworkManager/system-connections/office", "[connection]\ntype=vpn\n"),
    ] {
        let scratch = provisioned();
        scratch.put(path, text).run(&["clean"]).clean();
        scratch.boot("instance-id: two", "").clean();
        assert!(scratch.network_text().contains("DHCP=ipv4"), "{path}");
    }
}

#[test]
fn the_builders_top_level_key_goes_though_the_clone_has_other_accounts() {
    let scratch = Scratch::new();
    scratch.cloud_config(&format!("disable_root: false\nssh_authorized_keys: [{KEY_A}]")).clean();
    scratch.run(&["clean"]).clean();
    let clone = format!("#cloud-config\nusers: [{{name: ann, ssh_authorized_keys: [{KEY_B}]}}]");
    scratch.apply_user_data("two", &[], &clone).clean();
    assert_eq!([scratch.read(AUTHORIZED_KEYS), scratch.read("root/.ssh/authorized_keys")], ["", ""]);
}

#[test]
fn neither_a_service_account_nor_a_password_beside_a_broken_key_is_a_login() {
    let git = format!("users: [{{name: git, shell: /usr/sbin/nologin, ssh_authorized_keys: [{KEY_B}]}}]");
    for (keys, body) in [(&["ssh-ed25519 AAAA"][..], "password: hunter2"), (&[], &git)] {
        let scratch = provisioned();
        scratch.apply_user_data("two", keys, &format!("#cloud-config\n{body}")).says("the earlier keys stay");
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
    }
}

#[test]
fn files_that_the_owner_fitted_to_a_new_nic_stay() {
    let scratch = provisioned();
    let (path, text) = scratch.texts("etc/systemd/network").pop_first().unwrap();
    let edited = text.replace("eth0", "ens3");
    scratch.put(&path, &edited).only_nic("ens3", OTHER_MAC).reboot().apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.network_text(), edited);
}

#[test]
fn a_slip_that_costs_the_gateway_or_an_address_leaves_the_working_files() {
    let good = "ethernets: {eth0: {addresses: [192.0.2.10/24], gateway4: 192.0.2.1}, eth1: {addresses: [10.0.0.2/24]}}";
    for slip in [good.replace("gateway4", "gatway4"), good.replace("addresses: [10.", "adresses: [10.")] {
        let scratch = Scratch::new();
        scratch.nic("eth0", MAC).nic("eth1", OTHER_MAC).boot("instance-id: one", good).exits(0);
        let before = scratch.network_text();
        scratch.boot("instance-id: one", &slip).exits(0).says("the earlier files stay");
        assert_eq!(scratch.network_text(), before);
    }
}

/// Takes out of the state what the first release did not store.
fn as_the_first_release_left_it(scratch: &Scratch) {
    let edit = |name: &str, edit: &dyn Fn(&mut serde_json::Value)| {
        let path = format!("var/lib/firstlight/{name}.json");
        let mut json = serde_json::from_str(&scratch.read(&path)).unwrap();
        edit(&mut json);
        scratch.put(&path, json.to_string());
    };
    edit("instance", &|json| json["origins"] = serde_json::json!({}));
    edit("state", &|json| {
        json["instance"]["network"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "macs" && key != "digest");
    });
}

#[test]
fn an_upgrade_does_not_switch_to_the_images_network() {
    let scratch = provisioned();
    as_the_first_release_left_it(&scratch);
    let before = scratch.network_text();
    scratch.put("etc/cloud/cloud.cfg.d/50.cfg", "network: {version: 2, ethernets: {eth0: {dhcp4: true}}}");
    for _ in 0..2 {
        scratch.reboot().apply(&scratch.usual_seed()).clean();
        assert_eq!(scratch.network_text(), before);
    }
    scratch.only_nic("eth0", OTHER_MAC).boot(&meta_data("two", "web2", &[KEY_A]), "").clean();
    assert!(scratch.network_text().contains("DHCP=ipv4"));
}

#[test]
fn an_upgrade_that_reads_the_data_otherwise_keeps_the_owners_edits() {
    let scratch = provisioned();
    as_the_first_release_left_it(&scratch);
    let path = scratch.texts("etc/systemd/network").into_keys().next().unwrap();
    let boot = |address| scratch.boot(&meta_data("one", "web1", &[KEY_A]), &network_config("eth0", address));
    scratch.put(&path, "edited");
    boot("192.0.2.11/24").exits(0).says("were edited and stay");
    boot("192.0.2.11/24").clean();
    assert_eq!(scratch.network_text(), "edited");
    boot("192.0.2.12/24").clean();
    assert!(scratch.network_text().contains("192.0.2.12/24"));
}

#[test]
fn an_upgrade_that_meets_another_nic_replaces_edited_files() {
    let scratch = provisioned();
    as_the_first_release_left_it(&scratch);
    let path = scratch.texts("etc/systemd/network").into_keys().next().unwrap();
    scratch.put(&path, scratch.read(&path) + "# mine\n").only_nic("ens3", OTHER_MAC);
    scratch.boot(&meta_data("one", "web1", &[KEY_A]), &network_config("ens3", "192.0.2.11/24")).clean();
    assert!(scratch.network_text().contains("192.0.2.11/24"));
}

#[test]
fn a_standing_warning_does_not_stop_an_address_from_moving_to_a_bond() {
    let address = "addresses: [192.0.2.10/24], gateway4: 192.0.2.1, colour: red";
    let scratch = Scratch::new();
    scratch
        .nic("eth0", MAC)
        .boot("instance-id: one", &format!("ethernets: {{eth0: {{{address}}}}}"))
        .exits(0);
    let bonded = format!("ethernets: {{eth0: {{}}}}\nbonds: {{bond0: {{interfaces: [eth0], {address}}}}}");
    scratch.boot("instance-id: one", &bonded).exits(0).says("colour");
    assert!(scratch.network_text().contains("Bond=bond0"));
}
