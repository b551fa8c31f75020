//! The Guest Proxy Agent, which must be at work before IMDS and the WireServer are asked.

use std::fs;

use crate::scratch::KEY_A;
use crate::vm::{BRIEF, PATIENT, Vm, on_azure, usual_disc};

fn ask_for_it(vm: &Vm) -> &Vm {
    vm.disc(&usual_disc().platform("ProvisionGuestProxyAgent", "true"))
}

#[test]
fn no_request_is_made_until_the_agent_is_ready_however_short_the_deadline() {
    on_azure(|vm| {
        let (called, ready) = (vm.path("called"), vm.path("ready"));
        let script =
            format!("echo \"$*\" >{called:?}; sleep 2.1; until [ -e {ready:?} ]; do sleep 0.05; done");
        vm.stand_in("azure-proxy-agent", &script);
        let run = ask_for_it(vm).start(&["apply", BRIEF]);
        vm.wait_until("call", || fs::read(&called).is_ok_and(|words| words == b"--status --wait 120\n"));
        assert_eq!(vm.fabric.order(), []);
        fs::write(ready, "").unwrap();
        assert_eq!(run.exit_code(), Some(0));
        vm.assert_provisioned("disc-name", KEY_A);
        assert_eq!(vm.status()["status"], "done");
    });
}

#[test]
fn an_agent_that_is_missing_or_fails_is_reported() {
    for (script, cause) in [(None, "is not installed"), (Some("echo no eBPF >&2; exit 1"), "no eBPF")] {
        on_azure(|vm| {
            script.map(|script| vm.stand_in("azure-proxy-agent", script));
            ask_for_it(vm).run(&["apply", "--stage=early", PATIENT]).exits(0);
            vm.run(&["apply", "--stage=online", PATIENT]).exits(1).says(cause);
            assert_eq!(vm.fabric.states(), ["NotReady"]);
            assert!(vm.kvp_report().contains(cause));
            assert_eq!(vm.keys(), [KEY_A]);
        });
    }
}

#[test]
fn a_bare_check_in_waits_for_it_too() {
    on_azure(|vm| {
        ask_for_it(vm).run(&["check-in", PATIENT]).says("ProvisioningFailed");
        assert!(vm.kvp_report().contains("azure-proxy-agent"));
    });
}
