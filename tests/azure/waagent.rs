//! The files that keep WALinuxAgent from provisioning again.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fabric::SWAPPED_VM_ID;
use crate::fabric::ovf::Ovf;
use crate::vm::{PATIENT, on_azure, usual_disc};

const PROGRAM: &str = "usr/sbin/waagent";
const FOLDER: &str = "var/lib/waagent";
const ENVIRONMENT: &str = "var/lib/waagent/ovf-env.xml";
const PROVISIONED: &str = "var/lib/waagent/provisioned";
const DISABLED: &str = "var/lib/waagent/disable_agent";

#[test]
fn the_disc_is_kept_privately_without_its_password_and_outlasts_a_reboot() {
    on_azure(|vm| {
        let disc =
            |password| Ovf::linux("web", "ops").with("UserPassword", password).custom_data("#cloud-config\n");
        vm.put(PROGRAM, "");
        vm.disc(&disc("hunter2 <&> secret")).run(&["apply", "--stage=early", PATIENT]).exits(0);
        assert_eq!(vm.read(PROVISIONED), SWAPPED_VM_ID);
        assert!(disc("REDACTED").xml().trim_end().ends_with(&vm.read(ENVIRONMENT)));
        assert!(vm.read(ENVIRONMENT).starts_with("<Environment") && !vm.has(DISABLED));
        let mode = |path| fs::metadata(vm.root.join(path)).unwrap().permissions().mode() & 0o777;
        assert_eq!([FOLDER, ENVIRONMENT].map(mode), [0o700, 0o600]);

        vm.run(&["apply", "--stage=online", PATIENT]).exits(0);
        let before = vm.stamps(&[FOLDER]);
        vm.reboot().run(&["apply", PATIENT]).exits(0);
        assert_eq!(vm.stamps(&[FOLDER]), before);
    });
}

#[test]
fn without_a_disc_one_is_made_up_and_another_machines_id_stays() {
    on_azure(|vm| {
        vm.put(PROGRAM, "").put(PROVISIONED, "another");
        vm.apply().clean();
        let text = vm.read(ENVIRONMENT);
        assert!(text.contains("<HostName>imds-name</HostName><UserName>ops</UserName>"), "{text}");
        assert_eq!(vm.read(PROVISIONED), "another");
    });
}

#[test]
fn a_disc_can_switch_the_agent_off() {
    on_azure(|vm| {
        vm.put(PROGRAM, "");
        vm.disc(&usual_disc().platform("ProvisionGuestAgent", "false")).apply().clean();
        assert!(vm.has(DISABLED));
    });
}

#[test]
fn nothing_is_written_by_a_dry_run_or_where_the_agent_is_not_installed() {
    on_azure(|vm| {
        vm.put(PROGRAM, "");
        vm.disc(&usual_disc()).run(&["apply", "--dry-run", PATIENT]).exits(0);
        fs::remove_file(vm.root.join(PROGRAM)).unwrap();
        vm.apply().clean();
        assert!(!vm.has(FOLDER));
    });
}

#[test]
fn a_vm_that_wants_the_agent_does_not_inherit_its_images_refusal() {
    on_azure(|vm| {
        vm.put(PROGRAM, "");
        for (wanted, is_disabled) in [("false", true), ("true", false)] {
            vm.disc(&usual_disc().platform("ProvisionGuestAgent", wanted)).apply().clean();
            assert_eq!(vm.has(DISABLED), is_disabled);
            vm.run(&["clean"]).exits(0);
        }
    });
}
