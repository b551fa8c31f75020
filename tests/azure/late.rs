//! A disc or IMDS that is not there yet.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::fabric::ovf::Ovf;
use crate::fabric::{Cloud, Endpoint, Stack};
use crate::http::Reply;
use crate::images::{Kind, make_image};
use crate::scratch::KEY_A;
use crate::vm::{PATIENT, Vm, lab, on_azure, usual_disc};

const WAITING: &str = "for the provisioning disc";

fn route_to_imds(vm: &Vm) {
    let imds = u32::from_ne_bytes([169, 254, 169, 254]);
    vm.fact("proc/net/route", format!("Iface\tDestination\neth0\t{imds:08X}\n"));
}

#[test]
fn a_late_disc_gives_its_password_before_ready() {
    lab(|| {
        let vm = Vm::on(Cloud::azure(&[]));
        vm.fabric.cloud().instance["compute"]["osProfile"]["disablePasswordAuthentication"] = "false".into();
        vm.run(&["apply", "--stage=early", PATIENT]).exits(0);
        let mut run =
            vm.command().args(["apply", "--stage=online", PATIENT]).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(run.stderr.take().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains(WAITING)));
        let ovf = Ovf::linux("disc-name", "ops").with("UserPassword", "hunter2-secret");
        make_image(Kind::Udf, "late", &[("ovf-env.xml", ovf.xml().as_bytes())], &vm.path("disc"));
        fs::rename(vm.path("disc"), vm.device("sr0")).unwrap();
        assert!(run.wait().unwrap().success());
        assert!(vm.read("etc/shadow").contains("\nops:$"));
        assert!(vm.texts("home").values().all(|text| !text.contains("ssh-rsa")));
        vm.assert_ready();
    });
}

#[test]
fn a_disc_that_never_comes_is_named_with_what_was_lost_and_only_once() {
    on_azure(|vm| {
        vm.fabric.cloud().instance["extended"]["compute"]["hasCustomData"] = true.into();
        assert!(!vm.run(&["fetch", PATIENT]).err.contains(WAITING));
        vm.run(&["apply", "--timeout=6s"]).exits(0).says(WAITING).says("the custom data is missing");
        vm.assert_provisioned("imds-name", KEY_A);
        assert!(!vm.reboot().run(&["apply", PATIENT]).clean().err.contains(WAITING));
    });
}

/// Seven failures outlast the grace period even with the shortest pauses.
#[test]
fn a_first_boot_waits_for_an_imds_that_is_on_its_way() {
    for status in [410, 500] {
        on_azure(|vm| {
            if status == 500 {
                route_to_imds(vm);
            }
            vm.fabric.cloud().next(Endpoint::Instance, vec![Reply::status(status); 7]);
            vm.disc(&usual_disc()).apply().clean();
            assert_eq!(vm.fabric.count(Endpoint::Instance), 8);
            vm.assert_provisioned("disc-name", KEY_A);
        });
    }
}

#[test]
fn a_stack_does_not_wait_for_imds_even_with_a_route_to_it() {
    lab(|| {
        let vm = Vm::on(Cloud::stack(Stack::Answers500));
        route_to_imds(&vm);
        vm.disc(&usual_disc()).run(&["apply", "--timeout=5m"]).exits(0);
        assert!(vm.fabric.count(Endpoint::Instance) <= 30, "{:?}", vm.fabric.order());
        vm.assert_provisioned("disc-name", KEY_A);
    });
}
