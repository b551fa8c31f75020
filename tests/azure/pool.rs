//! Pre-provisioning. The NIC's events are files here; a boot scenario has real ones.

use std::fs;

use crate::fabric::Endpoint::{Health, Instance, Reprovision};
use crate::fabric::ovf::Ovf;
use crate::http::Reply;
use crate::scratch::{KEY_A, KEY_B};
use crate::vm::{BRIEF, PATIENT, Running, Vm, on_azure, usual_disc};

const MARKER: &str = "var/lib/firstlight/azure-pool";
const CARRIER_CHANGES: &str = "sys/class/net/eth0/carrier_changes";

fn placeholder() -> Ovf {
    Ovf::linux("placeholder", "nobody-yet").key(KEY_B).platform("PreprovisionedVm", "true")
}

fn customer() -> Ovf {
    Ovf::linux("customer", "ops")
        .with("UserPassword", "hunter2-secret")
        .custom_data("#cloud-config\nwrite_files: [{path: /custom, content: data}]\n")
}

/// Starts the early stage, with a deadline that the pool outlasts, and waits for its Ready.
fn enter_pool(vm: &Vm, logged: &str) -> Running {
    vm.fact(CARRIER_CHANGES, "1\n");
    let run = vm.start(&["apply", "--stage=early", BRIEF]);
    vm.wait_for_log(logged);
    vm.assert_ready();
    run
}

fn wait_for_polls(vm: &Vm, count: usize) {
    let earlier = vm.fabric.count(Reprovision);
    vm.wait_until("polls", || vm.fabric.count(Reprovision) >= earlier + count);
    assert!(!vm.has("etc/hostname") && !vm.has("home"));
}

fn hand_over(vm: &Vm, run: Running, kind: &str) {
    vm.fabric.cloud().hand_over(&customer());
    assert_eq!(run.exit_code(), Some(0));
    vm.run(&["apply", "--stage=online", PATIENT]).clean();
    assert_eq!(vm.fabric.states(), ["Ready", "Ready"]);
    assert_eq!(
        (vm.hostname(), vm.keys(), vm.read("custom")),
        ("customer".into(), vec![KEY_A.into()], "data".into())
    );
    assert!(vm.read("etc/shadow").contains("\nops:$") && !vm.read("etc/passwd").contains("nobody-yet"));
    assert!(
        vm.kvp_report().starts_with("result=success|")
            && vm.kvp_report().contains(&format!("|pps_type={kind}|"))
    );
    assert!(!vm.has(MARKER));
    assert!(vm.texts("").values().all(|text| !text.contains("hunter2")));
}

#[test]
fn a_running_vm_polls_only_after_its_link_has_gone_down_and_up() {
    on_azure(|vm| {
        vm.disc(&placeholder()).fabric.cloud().pool("None");
        let run = enter_pool(vm, "to the customer's network");
        assert!(vm.has(MARKER));
        assert_eq!(vm.fabric.count(Reprovision), 0);
        vm.fabric
            .cloud()
            .next(Reprovision, [Reply::status(410), Reply::ok(""), Reply::cut(), Reply::status(403)]);
        vm.fact(CARRIER_CHANGES, "3\n");
        wait_for_polls(vm, 5);
        hand_over(vm, run, "Running");
    });
}

#[test]
fn savable_in_imds_beats_the_disc_and_waits_for_another_nic() {
    on_azure(|vm| {
        vm.disc(&placeholder()).fabric.cloud().pool("Savable");
        let run = enter_pool(vm, "NIC to be replaced");
        assert_eq!(vm.fabric.count(Reprovision), 0);
        vm.fact("sys/class/net/eth0/ifindex", "3\n");
        wait_for_polls(vm, 1);
        hand_over(vm, run, "Savable");
    });
}

#[test]
fn a_savable_vm_may_lose_its_nic_before_the_reply_to_ready() {
    on_azure(|vm| {
        vm.fabric.cloud().pool("Savable").always(Health, Reply::Silence);
        let mut run = vm.start(&["apply", "--stage=early", PATIENT]);
        vm.wait_until("Ready", || vm.fabric.count(Health) > 0);
        fs::remove_dir_all(vm.machine.join("sys/class/net/eth0")).unwrap();
        wait_for_polls(vm, 1);
        assert!(vm.has(MARKER) && run.goes_on());
    });
}

#[test]
fn a_restart_in_the_pool_polls_without_another_ready() {
    on_azure(|vm| {
        vm.disc(&placeholder()).fabric.cloud().pool("Running");
        drop(enter_pool(vm, "to the customer's network"));
        vm.reboot();
        let run = vm.start(&["apply", "--stage=early", BRIEF]);
        wait_for_polls(vm, 4);
        vm.assert_ready();
        hand_over(vm, run, "Running");
    });
}

#[test]
fn a_pooled_disk_waits_for_the_power_off_and_then_boots_as_any_other() {
    on_azure(|vm| {
        vm.disc(&placeholder().platform("PreprovisionedVMType", "PreprovisionedOSDisk"));
        vm.fabric.cloud().pool("Running");
        let mut run = enter_pool(vm, "powered off");
        assert!(run.goes_on() && !vm.has(MARKER) && !vm.has("home"));
        drop(run);
        vm.fabric.cloud().hand_over(&customer());
        vm.reboot();
        vm.disc(&usual_disc()).apply().clean();
        assert_eq!((vm.hostname(), vm.fabric.count(Reprovision)), ("disc-name".into(), 0));
    });
}

#[test]
fn a_vm_that_is_still_called_pooled_after_the_hand_over_is_reported_as_failed() {
    on_azure(|vm| {
        vm.disc(&placeholder()).fabric.cloud().pool("Running");
        let run = enter_pool(vm, "to the customer's network");
        vm.fabric.cloud().hand_over(&customer()).pool("Running");
        vm.fact(CARRIER_CHANGES, "3\n");
        assert_eq!(run.exit_code(), Some(1));
        vm.run(&["apply", "--stage=online", PATIENT]).exits(1).says("ppsType");
        assert_eq!(vm.fabric.states(), ["Ready", "NotReady"]);
        assert_eq!(vm.keys(), [KEY_A]);
    });
}

#[test]
fn a_vm_that_has_an_owner_never_waits_in_a_pool() {
    on_azure(|vm| {
        vm.disc(&usual_disc()).apply().clean();
        vm.put(MARKER, "Running\n");
        vm.disc(&placeholder()).fabric.cloud().pool("Running");
        vm.reboot().run(&["apply", "--timeout=6s"]).exits(0);
        assert_eq!(vm.fabric.states(), ["Ready", "Ready"]);
        assert!(!vm.has(MARKER) && !vm.read("etc/passwd").contains("nobody-yet"));
    });
}

#[test]
fn a_marker_that_came_with_the_image_is_passed_over_and_clean_removes_it() {
    on_azure(|vm| {
        vm.put(MARKER, "Savable\n").run(&["clean"]).exits(0);
        assert!(!vm.has(MARKER));
        vm.put(MARKER, "Savable\n");
        vm.disc(&usual_disc()).apply().clean();
        vm.assert_provisioned("disc-name", KEY_A);
        assert_eq!((vm.fabric.count(Reprovision), vm.has(MARKER)), (0, false));
    });
}

#[test]
fn fetch_and_the_initramfs_leave_the_pool_to_the_real_boot() {
    on_azure(|vm| {
        vm.disc(&placeholder()).run(&["fetch", PATIENT]).exits(1).says("pre-provisioned");
        vm.fact("etc/initrd-release", "").run(&["apply", "--stage=early", PATIENT]).exits(0);
        assert!(vm.fabric.states().is_empty() && !vm.has("home") && !vm.has(MARKER));
    });
}

#[test]
fn a_type_that_only_a_late_imds_names_still_holds_the_vm() {
    on_azure(|vm| {
        vm.disc(&Ovf::linux("placeholder", "nobody-yet").key(KEY_B));
        vm.fabric.cloud().pool("Running").always(Instance, Reply::status(410));
        vm.run(&["apply", "--stage=early", BRIEF]).exits(0);
        vm.fabric.cloud().recover();
        let run = vm.start(&["apply", "--stage=online", PATIENT]);
        vm.wait_for_log("waiting for a customer");
        vm.fabric.cloud().hand_over(&customer());
        assert_eq!(run.exit_code(), Some(0));
        assert_eq!((vm.hostname(), vm.keys()), ("customer".into(), vec![KEY_A.into()]));
        assert!(!vm.read("etc/passwd").contains("nobody-yet"));
    });
}

#[test]
fn after_the_hand_over_no_stage_goes_on_without_the_customers_settings() {
    on_azure(|vm| {
        vm.put(MARKER, "Running assigned\n");
        vm.fabric.cloud().hand_over(&customer()).next(Reprovision, vec![Reply::status(500); 3]);
        vm.run(&["apply", "--stage=early", BRIEF]).exits(0);
        assert!(!vm.has("home"));
        vm.run(&["apply", "--stage=online", PATIENT]).clean();
        assert_eq!(vm.read("custom"), "data");
    });
}

#[test]
fn a_type_that_nobody_knows_is_an_ordinary_boot() {
    on_azure(|vm| {
        vm.disc(&usual_disc().platform("PreprovisionedVMType", "Future")).fabric.cloud().pool("Future");
        vm.apply().exits(0);
        vm.assert_provisioned("disc-name", KEY_A);
    });
}
