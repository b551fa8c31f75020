//! What depends on the guest's own addresses, which a network namespace gives here.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use nix::mount::{MsFlags, mount};

use super::*;
use crate::namespace::{in_namespace, ip};
use crate::tools;

/// A VM whose machine is the namespace, with one NIC that has no address, and an empty `/run`.
fn on_its_own_network(test: impl FnOnce(&Vm)) {
    if fs::read_to_string("/sys/class/dmi/id/sys_vendor").is_ok_and(|vendor| vendor.contains("VMware")) {
        return tools::skip("it would talk to this machine's own hypervisor");
    }
    in_namespace(|| {
        mount(Some("tmpfs"), "/run", Some("tmpfs"), MsFlags::empty(), None::<&str>).unwrap();
        ip(&format!("link add ens192 address {MAC} type veth peer name other"));
        test(&Vm::new());
    });
}

fn stage(vm: &Vm, name: &str) -> Command {
    let mut command = vm.command();
    command.args(["apply", "--provider=vmware", "--machine=/", "--stage", name]);
    command
}

/// Starts the online stage, and calls `meanwhile` once that waits for an address.
fn while_it_waits(vm: &Vm, meanwhile: impl FnOnce()) {
    let mut run: Child = stage(vm, "online").stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line.contains("waiting for an")));
    meanwhile();
    let rest: Vec<String> = log.collect();
    assert!(run.wait().unwrap().success(), "{rest:#?}");
}

fn lease() {
    ip("address add 192.0.2.10/24 dev ens192");
}

fn template(text: &str) -> String {
    format!("## template: jinja\n#cloud-config\nwrite_files:\n- path: /seen\n  content: |\n    {text}\n")
}

#[test]
fn a_template_has_the_systems_name_when_no_source_gives_one() {
    let vm = Vm::new();
    vm.put("etc/hostname", "image\n");
    let user_data =
        template("{{ ds.meta_data.hostname }}") + "hostname: {{ ds.meta_data.local_hostname }}-1\n";
    assert_eq!(vm.set("userdata", user_data).boot().read("seen"), "image\n");
    assert_eq!(vm.restart().boot().read("etc/hostname"), "image-1\n");
}

#[test]
fn a_template_that_uses_an_address_waits_for_the_lease() {
    let interfaces = "ds.meta_data.network.interfaces";
    let cases = [
        ("ds.meta_data.local_ipv4".to_owned(), "192.0.2.10"),
        (format!("{interfaces}.by_mac['{MAC}'].ipv4[0].netmask"), "255.255.255.0"),
        (format!("{interfaces}['by-ipv4']['192.0.2.10'].mac"), MAC),
    ];
    on_its_own_network(|_| {
        for (expression, expected) in cases {
            let vm = &Vm::new();
            vm.set("userdata", template(&format!("{{{{ {expression} }}}}")));
            Ran::of(&mut stage(vm, "early")).clean();
            while_it_waits(vm, lease);
            assert_eq!(vm.read("seen").trim_end(), expected);
            ip("address flush dev ens192");
        }
    });
}

#[test]
fn the_final_steps_keep_their_one_run_until_there_is_an_address() {
    on_its_own_network(|vm| {
        vm.set("metadata", "wait-on-network: {ipv4: true}");
        vm.set("userdata", "#cloud-config\nwrite_files: [{path: /last, defer: true}]\n");
        Ran::of(&mut stage(vm, "early")).clean();
        for name in ["online", "final"] {
            Ran::of(stage(vm, name).arg("--timeout=1s")).exits(1).says("no ipv4 address");
        }
        assert!(!vm.has("last"));
        lease();
        vm.restart();
        for name in ["early", "online", "final"] {
            Ran::of(&mut stage(vm, name)).clean();
        }
        assert!(vm.has("last"));
    });
}

#[test]
fn a_package_interrupts_wait_on_network() {
    on_its_own_network(|vm| {
        // The lease comes only once the host has reconnected the NIC.
        let reconnect = r#"case $1 in *' 4 103 '*) PATH=$PATH:/usr/sbin:/sbin ip address add 192.0.2.10/24 dev ens192 ;; esac"#;
        let host = rpctool::script(vm.path("host").to_str().unwrap());
        vm.stand_in("vmware-rpctool", &format!("{reconnect}\n{host}"));
        vm.set("metadata", "wait-on-network: {ipv4: true}");
        Ran::of(&mut stage(vm, "early")).clean();
        while_it_waits(vm, || {
            vm.hand_over("nics.txt", "1").hand_over("cust.cfg", "[NETWORK]\nHOSTNAME = web1\n");
            std::os::unix::fs::symlink(vm.machine.join(PACKAGE), "/run/vmware-imc").unwrap();
        });
        assert_eq!(vm.states(), ["4 0", "4 103@1", "4 104@1", "5 0"]);
        assert_eq!(vm.get("local-ipv4").unwrap(), "192.0.2.10");
    });
}
