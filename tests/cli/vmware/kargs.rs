//! `exp rd-network-kargs`.

use super::*;
use crate::images::{Kind, make_image};

const KEY: &str = "afterburn.initrd.network-kargs";
const FRAGMENT: &str = "etc/cmdline.d/50-afterburn-network-kargs.conf";
const ENVIRONMENT: &str = "run/afterburn/network-generator.env";
const DEFAULT: &str = "ip=dhcp,dhcp6\n";

impl Vm {
    /// The fragment that Afterburn's own unit would get.
    #[track_caller]
    fn kargs(&self, cmdline: &str) -> String {
        self.fact("proc/cmdline", format!("{cmdline}\n"));
        self.run(&["exp", "rd-network-kargs", "--cmdline", "--default-value", DEFAULT.trim()]).exits(0);
        self.texts(FRAGMENT).into_values().collect()
    }
}

#[test]
fn the_key_beats_the_metadata_which_beats_the_default() {
    let (vm, cmdline) = (Vm::new(), "ro ignition.platform.id=vmware");
    assert_eq!(vm.kargs(cmdline), DEFAULT);
    let rendered = vm.set("metadata", network("192.0.2.10")).kargs(cmdline);
    assert!(rendered.contains("ip=192.0.2.10::192.0.2.1:") && rendered.lines().count() == 1, "{rendered}");
    assert_eq!(
        vm.set(KEY, "ip=ens192:dhcp\r\nrd.neednet=1\n").kargs(cmdline),
        "ip=ens192:dhcp rd.neednet=1\n"
    );
    assert_eq!(vm.read(ENVIRONMENT), format!("SYSTEMD_PROC_CMDLINE={cmdline} ip=ens192:dhcp rd.neednet=1\n"));
    assert!(vm.told().is_empty() && !vm.has("var") && !vm.has("etc/systemd"));
}

#[test]
fn the_kernels_own_arguments_win() {
    let vm = Vm::new();
    vm.set(KEY, "ip=ens192:dhcp").kargs("ignition.platform.id=vmware ip=dhcp");
    assert!(!vm.has(FRAGMENT) && !vm.has(ENVIRONMENT));
}

#[test]
fn a_missing_or_broken_source_gives_the_default() {
    for platform in ["no-such-cloud", "metal", "nocloud", "nocloud ds=nocloud;s=/gone/"] {
        assert_eq!(Vm::new().kargs(&format!("ignition.platform.id={platform}")), DEFAULT, "{platform}");
    }
    assert_eq!(Vm::new().kargs("ro"), DEFAULT);
    for (file, contents) in [
        ("guestinfo.metadata", "network: ["),
        ("guestinfo.metadata", &network("192.0.2.300")),
        ("guestinfo.metadata", "network: {config: disabled}"),
        ("refuse-vmware-rpctool", "Permission denied"),
    ] {
        assert_eq!(Vm::new().host_file(file, contents).kargs("ignition.platform.id=vmware"), DEFAULT);
    }
}

#[test]
fn proxmoxs_drive_is_read() {
    if Kind::Iso.available() {
        let (vm, config) = (Vm::new(), network("192.0.2.10"));
        let files = [("meta-data", &b"instance-id: a"[..]), ("network-config", config.as_bytes())];
        make_image(Kind::Iso, "cidata", &files, &vm.device("sr0"));
        assert!(vm.kargs("ignition.platform.id=proxmoxve").contains("ip=192.0.2.10:"));
    }
}

#[test]
fn a_platform_that_is_not_named_is_detected() {
    let (vm, blank) = (Vm::new(), Scratch::new());
    let unnamed = ["exp", "rd-network-kargs", "--default-value="];
    vm.set(KEY, "ip=ens192:dhcp").run(&unnamed).clean();
    assert_eq!(vm.read(FRAGMENT), "ip=ens192:dhcp\n");
    blank.run(&unnamed).clean();
    assert_eq!(blank.read(FRAGMENT), "\n");
}

#[test]
fn the_flags_are_afterburns() {
    let vm = Vm::new();
    vm.run(&["exp", "rd-network-kargs", "--cmdline"]).exits(2).says("--default-value");
    vm.run(&["exp", "other"]).exits(2).says("rd-network-kargs");
    vm.run(&["exp", "rd-network-kargs", "-provider", "nowhere", "-default-value", ""]).clean();
    assert_eq!(vm.read(FRAGMENT), "\n");
    assert!(!vm.has(ENVIRONMENT));
}

#[test]
fn network_data_can_be_on_demand_or_switched_off() {
    let vm = Vm::new();
    vm.host_file("guestinfo.metadata", network("192.0.2.10"));
    assert!(vm.kargs("ignition.platform.id=vmware").contains("rd.neednet=1"));
    vm.run(&["exp", "rd-network-kargs", "--on-demand", "--default-value="]).clean();
    let arguments = vm.read(FRAGMENT);
    assert!(arguments.contains("ip=192.0.2.10:") && !arguments.contains("neednet"), "{arguments}");

    assert_eq!(vm.kargs("ignition.platform.id=vmware network-config=disabled"), DEFAULT);
    vm.put("etc/firstlight/config.d/off.yaml", "manage_network: false");
    assert_eq!(vm.kargs("ignition.platform.id=vmware"), DEFAULT);
}

#[test]
fn what_would_halt_dracuts_legacy_module_is_left_out_only_for_it() {
    let vm = Vm::new();
    vm.host_file(
        "guestinfo.metadata",
        "network: {version: 2, ethernets: {eno1: {}}, vlans: {eno1.7: {id: 7, link: eno1, mtu: 1400,
            addresses: [192.0.2.10/24, '2001:db8::a/64'], dhcp6: true}}}",
    );
    let lines = || {
        let arguments = vm.kargs("ignition.platform.id=vmware");
        arguments.split(' ').filter(|word| word.starts_with("ip=")).map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(lines().len(), 4);
    vm.put("usr/lib/dracut/hooks/cmdline/98-parse-ip-opts.sh", "");
    assert_eq!(lines(), ["ip=192.0.2.10:::255.255.255.0::eno1.7:none:1400"]);
    vm.run(&["exp", "rd-network-kargs", "--default-value="]).says("`ip=:::::eno1:none` was left out");
}

#[test]
fn dracuts_legacy_module_gets_the_argument_that_reaches_furthest() {
    let (fixed, routed) =
        ("ip=192.0.2.10:::255.255.255.0::eno1:none", "ip=192.0.2.10::192.0.2.1:255.255.255.0::eno1:none");
    for (settings, kept) in [
        ("addresses: ['fd00::5/64', 192.0.2.10/24], gateway4: 192.0.2.1", routed),
        ("addresses: [10.9.9.9/24, 192.0.2.10/24], gateway4: 192.0.2.1, dhcp4: true", routed),
        ("addresses: [10.9.9.9/32], dhcp4: true", "ip=eno1:dhcp"),
        ("addresses: ['fd00::5/64', 192.0.2.10/24], accept-ra: true", fixed),
        (
            "addresses: [10.9.9.9/32, 'fd00::5/64'], gateway6: 'fd00::1'",
            "ip=[fd00::5]::[fd00::1]:64::eno1:none",
        ),
    ] {
        let vm = Vm::new();
        vm.host_file(
            "guestinfo.metadata",
            format!("network: {{version: 2, ethernets: {{eno1: {{{settings}}}}}}}"),
        );
        vm.put("usr/lib/dracut/hooks/cmdline/98-parse-ip-opts.sh", "");
        assert_eq!(vm.kargs("ignition.platform.id=vmware"), format!("{kept} bootdev=eno1 rd.neednet=1\n"));
    }
}

#[test]
fn data_whose_addresses_dracut_cannot_express_gives_the_default() {
    let vm = Vm::new();
    vm.host_file(
        "guestinfo.metadata",
        "network: {version: 2, ethernets: {eno1: {}, gone: {match: {name: 'wl*'}, dhcp4: true}}}",
    );
    assert_eq!(vm.kargs("ignition.platform.id=vmware"), DEFAULT);
}

#[test]
fn a_gateway_on_the_link_counts_for_dracuts_legacy_module() {
    let vm = Vm::new();
    vm.host_file(
        "guestinfo.metadata",
        "network: {version: 2, ethernets: {eno1: {addresses: [192.0.2.10/32, '2001:db8::2/64'],
            gateway4: 192.0.2.1, gateway6: 'fe80::1'}}}",
    );
    vm.put("usr/lib/dracut/hooks/cmdline/98-parse-ip-opts.sh", "");
    let arguments = vm.kargs("ignition.platform.id=vmware");
    assert!(arguments.starts_with("ip=192.0.2.10:::255.255.255.255::eno1:none rd.route="), "{arguments}");
}
