//! Guest Customization: its settings and its status calls.

use sha_crypt::{PasswordVerifier, ShaCrypt};

use super::*;
use crate::tools;

#[test]
fn two_nics_with_both_families() {
    let vm = Vm::new();
    let settings = format!(
        "[NIC-CONFIG]\r\nNICS = NIC1,NIC2\r
[NIC1]\nMACADDR = {MAC}\nBOOTPROTO = dhcp\nIPv4_MODE = DISABLED
IPv6ADDR|1 = 2001:db8::10\nIPv6NETMASK|1 = 64\nIPv6GATEWAY|1 = 2001:db8::1
[NIC2]\nMACADDR = {SECOND_MAC}\nPRIMARY = yes\nBOOTPROTO = static
IPADDR = 192.0.2.10\nNETMASK = 255.255.254.0\nGATEWAY = 192.0.2.1, 192.0.2.2
[DNS]\nNAMESERVER|1 = 192.0.2.53\nNAMESERVER|2 = 192.0.2.54\nSUFFIX|1 = example.org\n"
    );
    vm.hand_over("cust.cfg", &settings).boot();
    vm.assert_network(&["2001:db8::10/64", "Gateway=2001:db8::1", "192.0.2.10/23", "Gateway=192.0.2.1"]);
    vm.assert_network(&["Gateway=192.0.2.2", "192.0.2.53", "192.0.2.54", "example.org"]);
    assert!(!vm.network_text().contains("DHCP=ipv4"));
    assert_eq!(vm.get("local-ipv4").unwrap(), "192.0.2.10");
}

#[test]
fn the_nics_are_reconnected_before_the_network_starts_and_only_on_that_boot() {
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &(cust_cfg("web1", "192.0.2.10") + "[MISC]\nPOST-GC-STATUS = yes\n"));
    vm.hand_over("nics.txt", "1,2\n").run(&["apply", "--stage=early"]).clean();
    let expected = ["4 0", "4 103@1,2", "4 104@1,2", "5 0"];
    assert_eq!(vm.states(), expected);
    assert_eq!(vm.told()[0], "info-set guestinfo.gc.status Started");
    assert_eq!(vm.get("gc.status").unwrap(), "Successful");
    assert!(!vm.has_package());
    vm.run(&["apply", "--stage=online"]).clean();
    assert_eq!(vm.states(), expected);
    assert!(vm.restart().boot().states().is_empty());
}

#[test]
fn a_failure_is_reported_and_the_nics_are_still_reconnected() {
    for (settings, code) in [
        (cust_cfg("web1", "192.0.2.300"), "4 101"),
        (cust_cfg("web1", "192.0.2.10") + "[PASSWORD]\n-PASS = hunter2-secret!\n", "4 100"),
        ("[CLOUDINIT]\nMETADATA = metadata\n".to_owned(), "4 9"),
        ("[CLOUDINIT]\nMETADATA = missing\n".to_owned(), "4 9"),
    ] {
        let vm = Vm::new();
        vm.hand_over("cust.cfg", &(settings + "[MISC]\nPOST-GC-STATUS = yes\n"));
        vm.hand_over("metadata", "instance-id: [").hand_over("nics.txt", "1").provision().exits(1);
        assert_eq!(vm.states(), ["4 0", "4 103@1", "4 104@1", code]);
        assert!(vm.get("gc.status").unwrap().starts_with("Failed"));
    }
}

#[test]
fn a_host_that_never_reconnects_is_given_up_on() {
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")).hand_over("nics.txt", "1");
    vm.host_file("unplugged", "").run(&["apply", "--timeout=3s"]).exits(1).says("not reconnected");
    vm.assert_is("web1", "192.0.2.10");
    assert_eq!(vm.states().last().unwrap(), "4 101");
}

#[test]
fn a_refused_request_to_reconnect_is_repeated() {
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")).hand_over("nics.txt", "1");
    vm.host_file("refuse-once", "deployPkg.update.state 4 103").boot();
    assert_eq!(vm.states(), ["4 0", "4 103@1", "4 103@1", "4 104@1", "5 0"]);
}

#[test]
fn a_host_that_takes_no_addresses_costs_only_a_warning() {
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")).host_file("refuse-always", "info-set");
    vm.provision().exits(0).says("guestinfo.local-ipv4 was not set");
    vm.assert_is("web1", "192.0.2.10");
}

#[test]
fn settings_are_applied_with_no_channel_to_the_host() {
    let vm = Vm::without_tools();
    vm.hand_over("cust.cfg", &cust_cfg("web1", "192.0.2.10")).boot().assert_is("web1", "192.0.2.10");
}

#[test]
fn raw_metadata_replaces_the_settings() {
    let vm = Vm::new();
    let names = "[CLOUDINIT]\nMETADATA = metadata\nUSERDATA = userdata\n";
    vm.hand_over("cust.cfg", &(cust_cfg("ignored", "192.0.2.99") + names));
    vm.hand_over("metadata", &metadata("raw-1", "web1", "192.0.2.10"));
    vm.hand_over("userdata", &USER_DATA.replace('\n', "\r\n")).boot();
    assert_eq!(vm.states(), ["4 0", "5 0"]);
    vm.restart().boot().assert_is("web1", "192.0.2.10");
    assert_eq!(vm.status()["instance_id"], "raw-1");
    assert_eq!(vm.read(STORED_USER_DATA), USER_DATA);
}

#[test]
fn roots_password_is_set_once_for_each_marker() {
    let vm = Vm::new();
    let customize = |password: &str, marker: &str, reset: &str| {
        let settings = format!(
            "[PASSWORD]\n-PASS = {}\nRESET = {reset}\n[MISC]\nMARKER-ID = {marker}\n",
            base64(password)
        );
        vm.restart().hand_over("cust.cfg", &settings).boot().root_entry()
    };
    let first = customize(SECRET, "m-1", "no");
    ShaCrypt::default().verify_password(SECRET.as_bytes(), first[1].as_str()).unwrap();
    assert_ne!(first[2], "0");
    assert_eq!(customize("another", "m-1", "no"), first);
    // `chage` needs root to work in another root.
    let can_expire = nix::unistd::geteuid().is_root();
    if !can_expire {
        tools::skip("only the part with `RESET = yes`, which needs root");
    }
    let second = customize("another", "m-2", if can_expire { "yes" } else { "no" });
    ShaCrypt::default().verify_password(b"another", second[1].as_str()).unwrap();
    assert_eq!(second[2] == "0", can_expire);
    assert!(vm.texts("").values().all(|text| !text.contains(SECRET) && !text.contains(&base64(SECRET))));
}

#[test]
fn the_time_zone_is_linked_and_a_bad_one_costs_only_itself() {
    let vm = Vm::new();
    vm.put("usr/share/zoneinfo/Europe/Oslo", "TZif").put("etc/timezone", "Etc/UTC\n");
    let customize = |zone: &str| {
        let settings =
            cust_cfg("web1", "192.0.2.10") + &format!("[DATETIME]\nTIMEZONE = {zone}\nUTC = yes\n");
        vm.restart().hand_over("cust.cfg", &settings).provision()
    };
    customize("../../../etc/shadow").exits(1).says("not a time zone");
    vm.assert_is("web1", "192.0.2.10");
    customize("Europe/Oslo").clean();
    assert_eq!([vm.read("etc/localtime"), vm.read("etc/timezone")], ["TZif", "Europe/Oslo\n"]);
}

#[test]
fn a_setting_that_could_not_be_applied_is_no_success() {
    let password = format!("[PASSWORD]\n-PASS = {}\n", base64(SECRET));
    type Spoil = fn(&Vm);
    let failures: [(Spoil, &str); 6] = [
        (|vm| _ = vm.put("etc/hostname/obstacle", ""), "4 100"),
        (|vm| _ = vm.stand_in("chpasswd", "exit 1").stand_in("usermod", "exit 1"), "4 100"),
        (|vm| fs::remove_file(vm.root.join("usr/share/zoneinfo/UTC")).unwrap(), "4 100"),
        (|vm| _ = vm.put(NETWORK_DIR, ""), "4 101"),
        (|vm| _ = vm.nic("ens192", "00:50:56:00:00:09"), "4 101"),
        (|vm| _ = vm.put("etc/cloud/cloud.cfg", "network: {config: disabled}"), "4 101"),
    ];
    for (index, (spoil, code)) in failures.into_iter().enumerate() {
        let vm = Vm::new();
        vm.put("usr/share/zoneinfo/UTC", "TZif");
        spoil(&vm);
        vm.hand_over(
            "cust.cfg",
            &(cust_cfg("web1", "192.0.2.10") + &password + "[DATETIME]\nTIMEZONE = UTC\n"),
        );
        let ran = vm.provision();
        assert_eq!(vm.states().last().unwrap(), code, "case {index}");
        ran.exits(1);
        assert_eq!(vm.status()["status"], "error");
        assert!(!vm.has_package());
    }
}

#[test]
fn raw_user_data_that_cannot_be_read_is_no_success() {
    let vm = Vm::new();
    vm.hand_over("metadata", "instance-id: raw-1").hand_over("userdata", "#cloud-config\nusers: [");
    vm.hand_over("cust.cfg", "[CLOUDINIT]\nMETADATA = metadata\nUSERDATA = userdata\n").provision().exits(1);
    assert_eq!(vm.states().last().unwrap(), "4 100");
}

#[test]
fn each_package_with_no_marker_sets_its_password() {
    let vm = Vm::new();
    for password in [SECRET, "another"] {
        vm.restart().hand_over("cust.cfg", &format!("[PASSWORD]\n-PASS = {}\n", base64(password))).boot();
        ShaCrypt::default().verify_password(password.as_bytes(), vm.root_entry()[1].as_str()).unwrap();
    }
}

#[test]
fn the_packages_name_servers_replace_those_of_a_lease() {
    let settings = cust_cfg("web1", "192.0.2.10").replace("= static", "= dhcp");
    Vm::new().hand_over("cust.cfg", &settings).boot().assert_network(&["DNS=192.0.2.53", "UseDNS=no"]);
    let vm = Vm::new();
    vm.hand_over("cust.cfg", &settings.replace("NAMESERVER|1 = 192.0.2.53", "")).boot();
    assert!(!vm.network_text().contains("UseDNS=no"));
}
