//! What is asked of the host, through which program, and what a refusal means.

use super::*;

#[test]
fn a_denial_is_an_error_where_a_missing_key_is_none() {
    let vm = Vm::new();
    let before = vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).boot().settings();
    vm.unset("metadata").restart().provision().clean();
    for refusal in ["Permission denied", "Unable to send command to VMware hypervisor."] {
        vm.host_file("refuse-vmware-rpctool", refusal).restart().provision().exits(1).says(refusal);
        assert_eq!(vm.settings(), before);
        assert_eq!(vm.status()["first_boot"], false);
    }
}

#[test]
fn vmtoolsd_serves_alone_or_where_rpctool_is_denied() {
    for vm in [Vm::without_tools(), Vm::new()] {
        vm.install("vmtoolsd").host_file("refuse-vmware-rpctool", "Permission denied");
        vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10")).boot().assert_is("web1", "192.0.2.10");
        assert_eq!(vm.get("local-ipv4").unwrap(), "192.0.2.10");
    }
}

#[test]
fn the_host_is_not_asked_without_evidence_of_vmware() {
    let vm = Vm::new();
    assert_eq!(vm.run(&["detect"]).clean().out, "vmware\n");
    vm.dmi("product_name", "Standard PC");
    vm.set("metadata", "instance-id: vm-1").provision().exits(3);
    assert!(!vm.path("host/requests").exists());
}

#[test]
fn looking_tells_the_host_nothing_and_no_command_shows_a_secret() {
    let vm = Vm::new();
    let encoded = base64(SECRET);
    let package = format!("[PASSWORD]\n-PASS = {encoded}\n[MISC]\nMARKER-ID = 1\nPOST-GC-STATUS = yes\n");
    vm.hand_over("cust.cfg", &package).hand_over("nics.txt", "1");
    vm.noting_expiry().set("ovfEnv", ovf_env(&[("password", SECRET)])).set("userdata", USER_DATA);
    vm.set("metadata", metadata("vm-1", "web1", "192.0.2.10") + "redact: [userdata]");
    let run = |line: &str| {
        let words: Vec<&str> = line.split(' ').chain(["-vv"]).collect();
        vm.run(&words).clean().hides(SECRET).hides(&encoded)
    };
    let before = vm.stamps(&[""]);
    for line in ["fetch", "fetch --json", "--provider=vmware --hostname=/dev/null"] {
        run(line);
    }
    assert!(run("apply --dry-run").out.contains("192.0.2.10/24"));
    assert_eq!((vm.told(), vm.stamps(&[""])), (vec![], before));

    run("apply");
    run("status --json");
    vm.assert_private(SECRET);
    vm.assert_private(&encoded);
    assert!(vm.told().iter().all(|request| !request.contains(SECRET)));
}

#[test]
fn afterburns_jobs_succeed_with_no_data_but_not_when_denied() {
    let vm = Vm::new();
    let jobs = ["--provider=vmware", "--hostname=/name", "--netplan-config=/netplan", "--check-in"];
    vm.run(&jobs).exits(0);
    vm.host_file("refuse-vmware-rpctool", "Permission denied").run(&jobs).exits(1);
    assert!(vm.texts("netplan").is_empty() && !vm.has("name"));
}

#[test]
fn afterburns_netplan_file_and_profiles_hold_the_metadatas_network() {
    let vm = Vm::new();
    vm.set("metadata", network("192.0.2.10"));
    vm.run(&["--provider=vmware", "--netplan-config=/netplan", "--networkmanager-profiles=/nm"]).clean();
    assert!(vm.read("netplan/50-afterburn.yaml").contains("192.0.2.10/24"));
    let profiles = Vec::from_iter(vm.texts("nm"));
    let [(path, profile)] = &profiles[..] else { panic!("{profiles:?}") };
    assert!(path.ends_with(".nmconnection") && profile.contains("192.0.2.10/24"), "{path}: {profile}");
    assert_eq!([vm.mode(path), vm.mode("netplan/50-afterburn.yaml")], [0o600; 2]);
}
