use std::fs;
use std::os::unix::fs::symlink;

use crate::scratch::{Ran, Scratch};
use crate::{meta_data, network_config};

fn enable(scratch: &Scratch, unit: &str) {
    let wants = scratch.root.join("etc/systemd/system/multi-user.target.wants");
    fs::create_dir_all(&wants).unwrap();
    symlink(format!("/usr/lib/systemd/system/{unit}.service"), wants.join(format!("{unit}.service")))
        .unwrap();
}

#[test]
fn apply_writes_for_the_backend_that_is_enabled() {
    let stanza = ("etc/network/interfaces", "source /etc/network/interfaces.d/*\niface eth9 inet dhcp\n");
    let netplan = ("usr/sbin/netplan", "");
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(&[&str], Files, &str); 10] = [
        (&[], &[], "networkd"),
        (&["systemd-networkd", "networking"], &[netplan], "networkd"),
        (&["NetworkManager", "networking"], &[], "networkmanager"),
        (&["NetworkManager", "networking"], &[stanza], "ifupdown"),
        (&["networking"], &[], "ifupdown"),
        (&["wicked"], &[], "wicked"),
        (&[], &[("etc/rc.d/rc3.d/S10network", "")], "ifcfg"),
        (&[], &[netplan], "netplan"),
        (&["NetworkManager"], &[netplan, ("etc/netplan/01.yaml", "")], "netplan"),
        (&[], &[("usr/lib/systemd/system/NetworkManager.service", "")], "networkmanager"),
    ];
    for (units, files, renderer) in cases {
        let scratch = Scratch::new();
        units.iter().for_each(|unit| enable(&scratch, unit));
        files.iter().for_each(|(path, text)| _ = scratch.put(path, text));
        scratch.apply(&scratch.usual_seed()).clean();
        assert_eq!(scratch.step("network")["summary"], renderer, "{units:?} {files:?}");
    }
}

#[test]
fn a_masked_backend_is_not_enabled() {
    let scratch = Scratch::new();
    ["NetworkManager", "systemd-networkd"].iter().for_each(|unit| enable(&scratch, unit));
    symlink("/dev/null", scratch.root.join("etc/systemd/system/NetworkManager.service")).unwrap();
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.step("network")["summary"], "networkd");
}

/// A distribution has hundreds of units there, so each search is dear.
#[test]
fn the_units_of_the_distribution_are_searched_once_for_each_backend_at_most() {
    if !crate::tools::available(&["strace"]) {
        return;
    }
    let scratch = Scratch::new();
    enable(&scratch, "systemd-networkd");
    scratch.put("usr/lib/systemd/system/sockets.target.wants/dbus.socket", "");
    symlink("usr/lib", scratch.root.join("lib")).unwrap();
    let searches = || {
        let mut strace = crate::tools::command("strace");
        strace.args(["-qqy", "-e", "trace=openat", env!("CARGO_BIN_EXE_firstlight"), "apply"]);
        strace.args(["--seed", &scratch.usual_seed(), "--root"]).arg(&scratch.reboot().root);
        let trace = Ran::of(strace.arg("--machine").arg(&scratch.machine)).exits(0).err;
        let is_a_search =
            |call: &&str| call.ends_with("/usr/lib/systemd/system>") && !call.contains("O_PATH");
        trace.lines().filter(is_a_search).count()
    };
    // For wicked and NetworkManager, which would come first. Then the files show what is in use.
    assert_eq!([searches(), searches()], [2, 0]);
}

#[test]
fn a_change_of_backend_leaves_no_file_of_the_old_one() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    scratch.run(&["apply", "--renderer", "networkmanager", "--seed", &scratch.usual_seed()]).clean();
    assert_eq!(scratch.network_text(), "");
    let (path, text) = scratch.texts("etc/NetworkManager").pop_first().unwrap();
    assert!(text.contains("192.0.2.10/24"));
    assert_eq!(scratch.mode(&path), 0o600);
}

#[test]
fn ifupdown_is_made_to_read_our_file_and_a_rival_stanza_is_named() {
    let scratch = Scratch::new();
    scratch.put("etc/network/interfaces", "iface eth0 inet dhcp");
    let ran = scratch.run(&["apply", "--renderer", "ifupdown", "--seed", &scratch.usual_seed()]);
    ran.exits(0).says("/etc/network/interfaces: this file configures `eth0` too");
    assert_eq!(
        scratch.read("etc/network/interfaces"),
        "iface eth0 inet dhcp\nsource-directory /etc/network/interfaces.d\n"
    );
}

#[test]
fn data_that_matches_no_nic_is_a_warning() {
    let scratch = Scratch::new();
    let seed = scratch.nocloud(&meta_data("one", "web1", &[]), &network_config("ens9", "192.0.2.10/24"));
    scratch
        .nic("ens3", "52:54:00:00:00:01")
        .apply(&seed)
        .exits(0)
        .says("matches none of this machine's NICs (ens3)");
}

#[test]
fn the_converter_prints_or_writes_at_the_real_paths() {
    let scratch = Scratch::new();
    let input = format!("{}/network-config", scratch.usual_seed());
    let printed = scratch.run(&["network", &input, "--renderer", "networkd"]).clean().out;
    assert!(printed.contains("Address=192.0.2.10/24\n"));
    let piped = Ran::of(scratch.command().args(["network", "-"]).stdin(fs::File::open(&input).unwrap()));
    assert_eq!(piped.clean().out, printed);

    let output = scratch.path("out");
    assert_eq!(scratch.run(&["network", &input, "--output", output.to_str().unwrap()]).clean().out, "");
    assert_eq!(
        fs::read_to_string(output.join("etc/systemd/network/10-firstlight-eth0.network")).unwrap(),
        printed
    );
}

#[test]
fn the_converter_writes_nothing_for_invalid_data() {
    let scratch = Scratch::new();
    let input = format!("{}/network-config", scratch.nocloud("", &network_config("eth0", "192.0.2.300/24")));
    let output = scratch.path("out");
    scratch
        .run(&["network", &input, "--output", output.to_str().unwrap()])
        .exits(1)
        .says("network-config:3:22");
    assert!(!output.exists());
    scratch.run(&["network", "/no/such/file"]).exits(1).says("/no/such/file: No such file");
}

fn seed_with(scratch: &Scratch, network: &str) -> String {
    scratch.seed(&[
        ("meta-data", &meta_data("one", "web1", &[])),
        ("user-data", ""),
        ("network-config", network),
    ])
}

#[test]
fn files_written_with_no_nic_in_sight_are_written_again_once_there_is_one() {
    let scratch = Scratch::new();
    let seed = seed_with(
        &scratch,
        "version: 2\nethernets: {up: {match: {macaddress: '52:54:00:00:00:01'}, dhcp4: true}}",
    );
    let interfaces = || {
        scratch.reboot().run(&["apply", "--renderer=ifupdown", "--seed", &seed]).clean();
        scratch.texts("etc/network/interfaces.d").into_values().collect::<String>()
    };
    assert!(interfaces().contains("iface enx525400000001 "));
    scratch.nic("ens18", "52:54:00:00:00:01");
    assert!(interfaces().contains("iface ens18 "));
}

#[test]
fn a_name_from_the_initramfs_is_made_to_last() {
    let scratch = Scratch::new();
    let network = "version: 2\nethernets: {up: {match: {macaddress: '52:54:00:00:00:01'}, dhcp4: true}}";
    scratch.nic("enx525400000001", "52:54:00:00:00:01");
    scratch.run(&["apply", "--renderer=ifupdown", "--seed", &seed_with(&scratch, network)]).clean();
    let links: String = scratch.texts("etc/systemd/network").into_values().collect();
    assert!(links.contains("=52:54:00:00:00:01\n") && links.contains("Name=enx525400000001\n"), "{links}");
}

#[test]
fn data_that_loses_its_last_address_leaves_the_instances_network() {
    let scratch = Scratch::new();
    let boot =
        |id, network: &str| scratch.reboot().apply(&scratch.nocloud(&meta_data(id, "web1", &[]), network));
    boot("one", &network_config("eth0", "192.0.2.10/24")).clean();
    let bare = "links: [{id: a, ethernet_mac_address: '52:54:00:00:00:01'}]";
    boot("one", bare).exits(0).says("it gives no interface an address any more");
    assert!(scratch.network_text().contains("192.0.2.10/24"));
    // A clone must not keep its parent's address.
    boot("two", bare).exits(0);
    assert!(!scratch.network_text().contains("192.0.2.10/24"));
}

/// Applies working data and then `network` to one instance, on a machine with two NICs.
/// Says whether the working files were kept.
fn after_working_data(renderer: &str, network: &str) -> (Ran, bool) {
    let scratch = Scratch::new();
    scratch.nic("eno1", "02:00:00:00:00:01").nic("eno2", "02:00:00:00:00:02");
    let boot = |network: &str| {
        let seed = scratch.nocloud(&meta_data("one", "web1", &[]), network);
        scratch.reboot().run(&["apply", "--seed", &seed, "--renderer", renderer])
    };
    boot(&network_config("eno1", "192.0.2.10/24")).exits(0);
    let working = scratch.texts("etc");
    let ran = boot(network);
    let is_kept = scratch.texts("etc") == working;
    (ran, is_kept)
}

#[test]
fn a_backend_that_leaves_out_every_address_leaves_the_working_files() {
    let absent = "gone: {match: {name: 'wl*'}";
    for network in [
        "{ethernets: {all: {match: {name: 'en*'}}}, vlans: {vlan7: {id: 7, link: all, dhcp4: true}}}".into(),
        format!("{{ethernets: {{{absent}}}}}, bonds: {{bond0: {{interfaces: [gone], dhcp4: true}}}}}}"),
        format!("ethernets: {{{absent}, dhcp4: true}}, lo: {{addresses: [10.9.9.9/32]}}, eno2: {{}}}}"),
    ] {
        for renderer in ["ifupdown", "wicked", "ifcfg", "dracut", "nmstate"] {
            let (ran, is_kept) = after_working_data(renderer, &network);
            ran.exits(0).says(&format!("{renderer} can express no interface with an address"));
            assert!(is_kept, "{renderer}: {network}");
        }
        // networkd can express them all, but only the first has its address on a NIC that is there.
        assert_eq!(after_working_data("networkd", &network).1, network.contains(absent), "{network}");
    }
}

#[test]
fn an_address_that_nobody_could_reach_does_not_replace_a_working_one() {
    for network in [
        "config: [{type: bond, name: bond0, bond_interfaces: [], subnets: [{type: dhcp}]}]",
        "{ethernets: {eno1: {}}, bridges: {br0: {addresses: [10.0.0.1/24]}}}",
        "ethernets: {eno1: {adresses: [192.0.2.11/24]}}",
        "iface eno1 inet dhcp",
    ] {
        let (ran, is_kept) = after_working_data("networkd", network);
        ran.exits(0).says("it gives no interface an address any more");
        assert!(is_kept, "{network}");
    }
    assert!(!after_working_data("networkd", "ethernets: {eno1: {accept-ra: true}}").1);
    let on_a_manual_nic = "config: [{type: physical, name: eno1, subnets: [{type: manual, control: manual}]},
        {type: vlan, name: eno1.7, vlan_link: eno1, vlan_id: 7, subnets: [{type: dhcp}]}]";
    assert!(!after_working_data("ifupdown", on_a_manual_nic).1);
    after_working_data("networkd", "bonds: {bond0: {interfaces: [eno9]}}").0.exits(1).says("`eno9`");
}
