//! Network data with secrets, with what only netplan takes, and with a fault in one interface.

use crate::scratch::{KEY_A, Ran, Scratch};

const WIFI: &str = "ethernets: {eth0: {dhcp4: true}}
wifis: {wlan0: {dhcp4: true, access-points: {home: {password: hunter2hunter2}}}}
tunnels: {wg0: {mode: wireguard, key: hunter2hunter2hunter2hunter2hunter2hunter2A=}}";

fn machine() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .put("etc/firstlight/config.d/a.yaml", "user: root\nhost_key_types: []")
        .nic("eth0", "02:00:00:00:00:01");
    scratch
}

fn run(scratch: &Scratch, data: &str, command: &[&str]) -> Ran {
    let meta_data = format!("instance-id: one\npublic-keys: [{KEY_A}]");
    let seed = scratch.seed(&[("meta-data", &meta_data), ("network-config", data)]);
    scratch.reboot().run(&[command, &["--seed", &seed, "-vv"]].concat()).hides("hunter2")
}

#[test]
fn they_reach_only_their_files_and_a_change_is_followed() {
    for renderer in ["--renderer=networkd", "--renderer=networkmanager", "--renderer=netplan"] {
        let scratch = machine();
        run(&scratch, WIFI, &["fetch", "--json"]).clean();
        run(&scratch, WIFI, &["apply", renderer, "--dry-run"]).clean();
        run(&scratch, WIFI, &["apply", renderer]).clean();
        let (first, stamps, state) =
            (scratch.texts("etc"), scratch.stamps(&["etc"]), scratch.read("var/lib/firstlight/state.json"));
        for (path, _) in scratch.texts("").iter().filter(|(_, text)| text.contains("hunter2")) {
            assert_eq!(scratch.mode(path), if path.ends_with(".netdev") { 0o640 } else { 0o600 }, "{path}");
        }
        run(&scratch, WIFI, &["apply", renderer]).clean();
        assert_eq!(scratch.stamps(&["etc"]), stamps);

        run(&scratch, &WIFI.replace("password: ", "password: new"), &["apply", renderer]).clean();
        assert_ne!(scratch.texts("etc"), first);
        let digest = |state: &str| state.lines().find(|line| line.contains("digest")).unwrap().to_owned();
        assert_eq!(digest(&scratch.read("var/lib/firstlight/state.json")), digest(&state));
        run(&scratch, "ethernets: {eth0: {dhcp4: true}}", &["apply", renderer, "--dry-run"]).clean();
    }
}

#[test]
fn netplan_is_not_asked_for_a_program_that_the_image_lacks() {
    for (setting, why) in
        [("renderer: NetworkManager", "NetworkManager"), ("openvswitch: {}", "Open vSwitch")]
    {
        let scratch = machine();
        scratch.put("usr/lib/systemd/systemd", "").put("usr/sbin/netplan", "");
        let data = format!("ethernets: {{eth0: {{dhcp4: true, {setting}}}}}");
        run(&scratch, &data, &["apply", "--renderer=netplan"]).exits(0).says(why);
        let file = scratch.read("etc/netplan/50-firstlight.yaml");
        assert!(file.contains("dhcp4: true") && !file.contains("renderer") && !file.contains("openvswitch"));
    }
}

#[test]
fn a_fault_costs_its_interface_but_not_one_that_is_working() {
    let scratch = machine();
    scratch.nic("eth1", "02:00:00:00:00:02");
    let data = |first, second| {
        format!(
            "ethernets: {{eth0: {{addresses: [{first}], gateway4: 192.0.2.254}}, eth1: {{addresses: [{second}]}}}}"
        )
    };
    let written = || scratch.texts("etc/systemd/network").into_values().collect::<String>();
    run(&scratch, &data("192.0.2.1/24", "slip"), &["apply"]).exits(1).says("`eth1` was left out");
    assert!(written().contains("192.0.2.1/24") && !written().contains("eth1"));

    for slip in ["slip", "224.0.0.1/24"] {
        run(&scratch, &data(slip, "198.51.100.1/24"), &["apply"]).exits(1).says("the earlier files stay");
        assert!(written().contains("192.0.2.1/24") && !written().contains("eth1"));
    }
    run(&scratch, &data("192.0.2.1/24", "198.51.100.1/24"), &["apply"]).clean();
    assert!(written().contains("198.51.100.1/24"));
}

#[test]
fn a_fault_that_leaves_no_way_out_brings_dhcp() {
    for via in ["10.0.0.300", "'2001:db8::1'"] {
        let scratch = machine();
        scratch.nic("eth1", "02:00:00:00:00:02");
        let uplink = format!("{{dhcp4: true, routes: [{{to: 10.1.0.0/16, via: {via}}}]}}");
        let data = format!("ethernets: {{eth0: {uplink}, eth1: {{addresses: [192.168.50.2/24]}}}}");
        for _ in 0..2 {
            run(&scratch, &data, &["apply"]).exits(1);
            let written: String = scratch.texts("etc/systemd/network").into_values().collect();
            assert!(written.contains("DHCP=ipv4") && written.contains("192.168.50.2/24"), "{written}");
        }
    }
}

#[test]
fn wi_fi_outlasts_a_missing_network_manager() {
    let scratch = machine();
    scratch.put("usr/lib/systemd/systemd", "").put("usr/sbin/netplan", "");
    let data = "{renderer: NetworkManager, wifis: {wlan0: {dhcp4: true, access-points: {home: {}}}}}";
    run(&scratch, data, &["apply", "--renderer=netplan"]).exits(0).says("so netplan uses networkd");
    assert!(scratch.read("etc/netplan/50-firstlight.yaml").contains("home"));
}
