//! Azure Stack Hub, booted from an image made for it and from one made for Azure.

use crate::fabric::certificates::{owner, stranger};
use crate::fabric::ovf::Ovf;
use crate::fabric::{Cloud, Endpoint, Stack};
use crate::images::Kind;
use crate::scratch::KEY_A;
use crate::vm::{Vm, lab};

/// Waiting for IMDS until this deadline takes about 65 tries if it answers 500, and 8 if it is silent.
const DISTANT: &str = "--timeout=5m";

fn stack(kind: Stack, image: &str) -> Vm {
    let vm = Vm::on(Cloud::stack(kind));
    vm.fact("proc/cmdline", format!("ro ignition.platform.id={image}\n"));
    vm
}

fn provisions_from_disc_and_certificates(kind: Stack) {
    lab(|| {
        for image in ["azurestack", "azure"] {
            let vm = stack(kind, image);
            let ovf = Ovf::linux("disc-name", "ops").fingerprint(&owner().fingerprint());
            vm.disc_of(Kind::Iso, &[("ovf-env.xml", ovf.xml().as_bytes())]).run(&["apply", DISTANT]).exits(0);
            vm.assert_provisioned("disc-name", &owner().ssh_key());
            let most = if kind == Stack::Answers500 { 30 } else { 5 };
            assert!(vm.fabric.count(Endpoint::Instance) <= most, "{:?}", vm.fabric.order());
        }
    });
}

#[test]
fn imds_answers_500() {
    provisions_from_disc_and_certificates(Stack::Answers500);
}

#[test]
fn imds_is_unreachable() {
    provisions_from_disc_and_certificates(Stack::Unreachable);
}

#[test]
fn imds_appears_after_ready() {
    provisions_from_disc_and_certificates(Stack::AppearsAfterReady);
}

#[test]
fn imds_stops_at_an_older_version() {
    provisions_from_disc_and_certificates(Stack::StopsAt2021May);
}

#[test]
fn without_disc_or_imds_the_identity_endpoint_and_the_bundle_suffice() {
    lab(|| {
        for image in ["azurestack", "azure"] {
            let vm = stack(Stack::Answers500, image);
            vm.run(&["apply", "--user=ops", DISTANT]).exits(0);
            assert_eq!(vm.hostname(), "identity-name");
            // With no fingerprint to go by, every certificate but the platform's own is the owner's.
            let (mut keys, mut expected) = (vm.keys(), [stranger().ssh_key(), owner().ssh_key()]);
            keys.sort();
            expected.sort();
            assert_eq!(keys, expected);
            assert!(vm.fabric.count(Endpoint::Instance) <= 30, "{:?}", vm.fabric.order());
            vm.assert_ready();
        }
    });
}

#[test]
fn the_boot_after_the_disc_has_gone_keeps_the_name_and_adds_no_key() {
    lab(|| {
        for kind in [Stack::Answers500, Stack::AppearsAfterReady] {
            let vm = stack(kind, "azurestack");
            vm.fabric.cloud().instance["compute"]["osProfile"]["computerName"] = "disc-name".into();
            vm.disc(&Ovf::linux("disc-name", "ops").fingerprint(&owner().fingerprint())).apply().exits(0);
            vm.reboot();
            vm.apply().exits(0);
            assert_eq!(vm.status()["first_boot"], false);
            assert_eq!(vm.keys(), [owner().ssh_key()], "{kind:?}");
            assert_eq!(vm.hostname(), "disc-name", "{kind:?}");
            assert_eq!(vm.fabric.states(), ["Ready", "Ready"]);
        }
    });
}

#[test]
fn a_windows_configuration_set_names_the_machine_and_its_user() {
    lab(|| {
        let vm = stack(Stack::Answers500, "azurestack");
        vm.fabric.cloud().has_certificates = false;
        let ovf = Ovf::windows("windows-name", "ops").with("AdminPassword", "hunter2-secret");
        vm.disc_of(Kind::Iso, &[("ovf-env.xml", ovf.xml().as_bytes())]).apply().exits(0);
        assert_eq!(vm.hostname(), "windows-name");
        assert!(vm.read("etc/shadow").contains("\nops:$"));
        vm.assert_ready();
    });
}

#[test]
fn a_fingerprint_that_matches_nothing_installs_no_other_certificate() {
    lab(|| {
        let vm = stack(Stack::StopsAt2021May, "azurestack");
        let unknown = "0F".repeat(20);
        vm.disc(&Ovf::linux("web", "ops").key(KEY_A).fingerprint(&unknown)).apply().exits(0).says(&unknown);
        vm.assert_provisioned("web", KEY_A);
    });
}
