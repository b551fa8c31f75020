//! A disc or IMDS that is not there yet.

use std::fs;

use openssl::base64::encode_block;

use crate::fabric::ovf::Ovf;
use crate::fabric::{Cloud, Endpoint, IMDS, Stack};
use crate::http::Reply;
use crate::images::{Kind, make_image};
use crate::scratch::KEY_A;
use crate::vm::{BRIEF, PATIENT, Vm, lab, on_azure, usual_disc};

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
        let run = vm.start(&["apply", "--stage=online", PATIENT]);
        vm.wait_for_log(WAITING);
        let ovf = Ovf::linux("disc-name", "ops").with("UserPassword", "hunter2-secret");
        make_image(Kind::Udf, "late", &[("ovf-env.xml", ovf.xml().as_bytes())], &vm.path("disc"));
        fs::rename(vm.path("disc"), vm.device("sr0")).unwrap();
        assert_eq!(run.exit_code(), Some(0));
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

#[test]
fn with_a_disc_but_no_imds_yet_no_account_is_made_that_user_data_forbids() {
    on_azure(|vm| {
        let user_data = format!("#cloud-config\nusers: [{{name: only, ssh_authorized_keys: [{KEY_A}]}}]\n");
        vm.fabric.cloud().instance["compute"]["userData"] = encode_block(user_data.as_bytes()).into();
        vm.fabric.cloud().always(Endpoint::Instance, Reply::status(410));
        vm.disc(&usual_disc()).run(&["apply", "--stage=early", BRIEF]).exits(0);
        assert_eq!(vm.hostname(), "disc-name");
        vm.fabric.cloud().recover();
        vm.run(&["apply", "--stage=online", PATIENT]).exits(0);
        let accounts = vm.read("etc/passwd");
        assert!(accounts.contains("\nonly:") && !accounts.contains("\nops:"), "{accounts}");
        vm.assert_ready();
    });
}

#[test]
fn custom_data_needs_no_imds_since_it_wins() {
    on_azure(|vm| {
        vm.fabric.cloud().always(Endpoint::Instance, Reply::status(410));
        vm.disc(&usual_disc().custom_data("#cloud-config\nssh_pwauth: false\n"));
        vm.run(&["apply", "--stage=early", BRIEF]).exits(0);
        assert_eq!(vm.keys(), [KEY_A]);
    });
}

#[test]
fn a_disc_that_is_attached_as_a_hard_disk_is_read() {
    on_azure(|vm| {
        make_image(Kind::Iso, "any", &[("ovf-env.xml", usual_disc().xml().as_bytes())], &vm.device("sdb"));
        vm.apply().clean();
        vm.assert_provisioned("disc-name", KEY_A);
    });
}

#[test]
fn retries_stay_within_five_requests_a_second_to_imds() {
    on_azure(|vm| {
        vm.fabric.cloud().next(Endpoint::Instance, vec![Reply::status(400); 9]);
        vm.apply().exits(0);
        let to_imds = vm.fabric.server.log().into_iter().filter(|it| it.request.to.ip().to_string() == IMDS);
        let mut times: Vec<_> = to_imds.map(|it| it.request.arrived).collect();
        times.sort();
        // A lower bound, which a slow machine cannot break.
        assert!(
            times.len() >= 10 && times.windows(6).all(|six| (six[5] - six[0]).as_secs() >= 1),
            "{times:?}"
        );
    });
}
