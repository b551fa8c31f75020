//! Ready, ProvisioningFailed and the KVP report.

use std::sync::mpsc;

use crate::fabric::Endpoint::{Certificates, GoalState, Health, Instance, SharedConfig};
use crate::fabric::{Cloud, VM_ID};
use crate::http::Reply;
use crate::scratch::KEY_A;
use crate::vm::{BRIEF, KVP_POOL, PATIENT, Vm, lab, on_azure, usual_disc};

#[test]
fn a_healthy_boot_asks_for_each_thing_once() {
    on_azure(|vm| {
        vm.disc(&usual_disc()).apply().clean();
        let counts =
            [GoalState, Instance, Health, SharedConfig, Certificates].map(|asked| vm.fabric.count(asked));
        assert_eq!(counts, [1, 1, 1, 0, 0], "{:?}", vm.fabric.order());
        assert_eq!(vm.fabric.order().last(), Some(&Health));
        assert_eq!(vm.fabric.order().len(), 3);
    });
}

#[test]
fn ready_comes_after_everything_is_applied() {
    on_azure(|vm| {
        let (root, (sender, missing)) = (vm.root.clone(), mpsc::channel());
        vm.disc(&usual_disc()).fabric.cloud().on_report = Box::new(move |_| {
            let files = [
                "etc/hostname",
                "home/ops/.ssh/authorized_keys",
                "etc/ssh/ssh_host_ed25519_key",
                "etc/systemd/network",
                "var/lib/firstlight/state.json",
                KVP_POOL,
            ];
            sender
                .send(files.into_iter().filter(|file| !root.join(file).exists()).collect::<Vec<_>>())
                .unwrap();
        });
        vm.apply().clean();
        assert_eq!(missing.try_recv(), Ok(Vec::new()));
    });
}

#[test]
fn every_boot_reports_ready_from_the_online_stage() {
    on_azure(|vm| {
        vm.disc(&usual_disc());
        for boot in 0..2 {
            vm.reboot().run(&["apply", "--stage=early", PATIENT]).exits(0);
            assert_eq!(vm.fabric.states().len(), boot);
            assert!(vm.has("run/firstlight/online-pending"));
            vm.run(&["apply", "--stage=online", PATIENT]).exits(0);
            vm.run(&["apply", "--stage=final", PATIENT]).exits(0);
            assert_eq!(vm.fabric.states(), ["Ready"].repeat(boot + 1));
            assert_eq!(vm.status()["first_boot"], boot == 0);
            assert_eq!(vm.keys(), [KEY_A]);
        }
    });
}

#[test]
fn a_stale_goal_state_is_fetched_again_before_each_report() {
    on_azure(|vm| {
        vm.fabric.cloud().moves_left = 2;
        vm.apply().exits(0);
        let order: Vec<_> = vm.fabric.order().into_iter().filter(|asked| *asked != Instance).collect();
        assert_eq!(order, [GoalState, Health].repeat(3));
        let statuses: Vec<_> = vm.fabric.requests(Health).iter().map(|exchange| exchange.status).collect();
        assert_eq!(statuses, [410, 410, 200].map(Some));
    });
}

#[test]
fn any_refusal_of_ready_fetches_the_goal_state_again() {
    lab(|| {
        for refusal in [Reply::status(500), Reply::status(400), Reply::cut()] {
            let vm = Vm::azure();
            vm.fabric.cloud().next(Health, [refusal.clone()]);
            vm.run(&["check-in", PATIENT]).exits(0);
            assert_eq!(vm.fabric.order(), [GoalState, Health].repeat(2), "{refusal:?}");
            vm.assert_ready();
        }
    });
}

#[test]
fn a_ready_that_is_never_accepted_fails_the_run_but_not_the_login() {
    on_azure(|vm| {
        vm.fabric.cloud().always(Health, Reply::status(410));
        vm.run(&["apply", BRIEF]).exits(1).says("410");
        assert_eq!(vm.keys(), [KEY_A]);
        assert_eq!(vm.status()["status"], "error");
    });
}

#[test]
fn check_in_only_reports() {
    on_azure(|vm| {
        vm.run(&["check-in", PATIENT]).clean();
        vm.assert_ready();
        assert_eq!(vm.fabric.order(), [GoalState, Health]);
        assert!(!vm.has("etc/hostname") && !vm.has("home"));
    });
}

#[test]
fn a_dry_run_neither_writes_nor_checks_in() {
    on_azure(|vm| {
        let before = vm.stamps(&[""]);
        let plan = vm.run(&["apply", "--dry-run", PATIENT]).clean().out;
        assert!(plan.contains("+imds-name") && plan.contains(KEY_A), "{plan}");
        vm.disc(&usual_disc().platform("PreprovisionedVm", "true"));
        vm.run(&["apply", "--dry-run", PATIENT]).exits(1);
        assert_eq!(vm.stamps(&[""]), before);
        assert_eq!(vm.fabric.count(Health), 0);
    });
}

#[test]
fn success_is_written_to_the_kvp_pool() {
    on_azure(|vm| {
        vm.apply().clean();
        let report = vm.kvp_report();
        assert!(report.starts_with("result=success|"), "{report}");
        for pair in ["|agent=", "|pps_type=None|", "|timestamp=20", &format!("|vm_id={VM_ID}")] {
            assert!(report.contains(pair), "{report}");
        }
    });
}

#[test]
fn a_kvp_pool_that_cannot_be_written_does_not_stop_ready() {
    on_azure(|vm| {
        vm.put("var/lib/hyperv", "a file in the folder's place");
        vm.apply().exits(0);
        vm.assert_ready();
    });
}

#[test]
fn with_no_login_the_cause_is_reported() {
    on_azure(|vm| {
        vm.stand_in("useradd", "echo 'cannot lock <passwd> & | give up' >&2; exit 1");
        vm.apply().exits(1);
        assert_eq!(vm.fabric.states(), ["NotReady"]);
        let report = vm.fabric.cloud().reports[0].clone();
        assert_eq!(report.sub_status.as_deref(), Some("ProvisioningFailed"));
        assert!(report.description.as_ref().unwrap().contains("cannot lock <passwd> &"), "{report:?}");
        let row = vm.kvp_report();
        assert!(row.starts_with("result=error|") && row.split('|').all(|pair| pair.contains('=')), "{row}");
        assert!(row.ends_with("|documentation_url=https://aka.ms/linuxprovisioningerror"), "{row}");
        assert_eq!(report.description, Some(row));
    });
}

#[test]
fn a_vm_with_only_a_bad_key_and_no_passwords_is_reported_as_failed() {
    lab(|| {
        let mut cloud = Cloud::azure(&["ssh-rsa not-a-key"]);
        cloud.has_certificates = false;
        let vm = Vm::on(cloud);
        vm.apply().exits(1);
        assert_eq!(vm.fabric.states(), ["NotReady"]);
    });
}

#[test]
fn a_failure_that_leaves_the_login_still_reports_ready() {
    on_azure(|vm| {
        vm.put("etc/hostname/in-the-way", "");
        vm.apply().exits(1);
        assert_eq!(vm.keys(), [KEY_A]);
        vm.assert_ready();
    });
}

#[test]
fn a_key_that_is_refused_on_purpose_is_no_failure() {
    for refusal in ["allow_public_ssh_keys: false", "users: []"] {
        on_azure(|vm| {
            let user_data = openssl::base64::encode_block(format!("#cloud-config\n{refusal}\n").as_bytes());
            vm.fabric.cloud().instance["compute"]["userData"] = user_data.into();
            vm.apply().exits(0);
            assert!(vm.texts("home").values().all(|text| !text.contains(KEY_A)));
            vm.assert_ready();
        });
    }
}

const RETRY_FLAG: &str = "run/firstlight/check-in-pending";

/// What `firstlight-check-in.service` runs, if its condition holds.
fn retry(vm: &Vm) {
    let unit = include_str!("../../systemd/firstlight-check-in.service");
    assert!(unit.contains(&format!("ConditionPathExists=/{RETRY_FLAG}\n")) && vm.has(RETRY_FLAG));
    let command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/bin/firstlight ")).unwrap();
    vm.run(&command.split(' ').collect::<Vec<_>>()).exits(0);
    assert!(!vm.has(RETRY_FLAG));
}

#[test]
fn ready_is_owed_across_reboots_until_it_is_accepted_once() {
    on_azure(|vm| {
        let boot = || {
            vm.fabric.cloud().always(Health, Reply::status(503));
            vm.reboot().run(&["apply", "--stage=early", PATIENT]).exits(0);
            vm.run(&["apply", "--stage=online", BRIEF]).exits(1);
            vm.fabric.cloud().recover();
        };
        boot();
        assert!(vm.has(RETRY_FLAG));
        boot();
        retry(vm);
        vm.assert_provisioned("imds-name", KEY_A);
        assert_eq!(vm.status()["status"], "done");
        boot();
        assert!(!vm.has(RETRY_FLAG));

        // Restored into another VM, the instance goes on, but that deployment waits for a report too.
        vm.dmi("product_uuid", "11111111-2222-3333-4444-555555555555");
        boot();
        assert!(vm.has(RETRY_FLAG));
    });
}

#[test]
fn a_fabric_that_was_down_altogether_still_provisions_the_vm() {
    on_azure(|vm| {
        for endpoint in [GoalState, Instance] {
            vm.fabric.cloud().always(endpoint, Reply::status(500));
        }
        vm.run(&["apply", "--stage=early", BRIEF]);
        vm.run(&["apply", "--stage=online", BRIEF]).exits(1);
        vm.fabric.cloud().recover();
        retry(vm);
        vm.assert_provisioned("imds-name", KEY_A);
    });
}
