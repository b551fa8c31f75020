//! What a healthy Azure gives, and what becomes of it.

use std::fs;
use std::time::Duration;

use openssl::base64::encode_block;
use serde_json::json;
use sha_crypt::{PasswordVerifier, ShaCrypt};

use crate::fabric::ovf::Ovf;
use crate::fabric::{Cloud, Endpoint, VM_ID, certificates};
use crate::http::Reply;
use crate::images::Kind;
use crate::scratch::{KEY_A, KEY_B};
use crate::vm::{PATIENT, Vm, lab, on_azure, usual_disc};

const PASSWORD: &str = "c0rrect&<horse";
const USER_DATA: &str = "var/lib/firstlight/user-data";

fn shadow_hash(vm: &Vm) -> String {
    let shadow = vm.read("etc/shadow");
    shadow.lines().find_map(|line| line.strip_prefix("ops:")?.split(':').next()).unwrap().to_owned()
}

fn sshd_settings(vm: &Vm) -> String {
    vm.texts("etc/ssh/sshd_config.d").into_values().collect::<String>() + &vm.read("etc/ssh/sshd_config")
}

#[test]
fn the_asset_tag_is_detected_without_the_network() {
    on_azure(|vm| {
        assert_eq!(vm.run(&["detect"]).clean().out, "azure\n");
        vm.dmi("chassis_asset_tag", "plain Hyper-V").dmi("sys_vendor", "Microsoft Corporation");
        vm.apply().exits(3);
        assert_eq!(vm.fabric.order(), []);
    });
}

#[test]
fn imds_alone_provisions_the_machine() {
    on_azure(|vm| {
        vm.apply().clean();
        vm.assert_provisioned("imds-name", KEY_A);
        let status = vm.status();
        assert_eq!(
            [&status["status"], &status["platform"], &status["instance_id"]],
            ["done", "azure", VM_ID]
        );
    });
}

#[test]
fn the_disc_names_the_machine_in_either_file_system() {
    lab(|| {
        for kind in [Kind::Udf, Kind::Iso, Kind::IsoPlain] {
            let vm = Vm::azure();
            vm.disc_of(kind, &[("ovf-env.xml", usual_disc().xml().as_bytes())]).apply().clean();
            vm.assert_provisioned("disc-name", KEY_A);
            assert!(!vm.has("etc/not-here"), "a key's Path was written to");
        }
    });
}

#[test]
fn each_source_of_a_name_yields_to_the_one_before_it() {
    on_azure(|vm| {
        let name = || vm.run(&["fetch", "hostname", PATIENT]).exits(0).out;
        vm.disc(&Ovf::windows("windows-name", "ops"));
        assert_eq!(name(), "imds-name\n");
        vm.fabric.cloud().instance["compute"]["osProfile"]["computerName"] = "".into();
        assert_eq!(name(), "windows-name\n");
        vm.disc(&Ovf::linux("not a name!", "ops"));
        assert_eq!(name(), "resource-name\n");
    });
}

#[test]
fn a_vmware_disc_of_the_same_file_name_is_passed_over() {
    on_azure(|vm| {
        let ovf = br#"<Environment xmlns="http://schemas.dmtf.org/ovf/environment/1"><PropertySection/></Environment>"#;
        vm.disc_of(Kind::Iso, &[("ovf-env.xml", ovf)]).apply().exits(0);
        vm.assert_provisioned("imds-name", KEY_A);
    });
}

#[test]
fn a_damaged_disc_is_named_and_costs_only_itself() {
    on_azure(|vm| {
        let xml = usual_disc().with("UserPassword", "hunter2-secret").xml();
        let cut = &xml[..xml.find("</UserPassword>").unwrap()];
        vm.disc_of(Kind::Udf, &[("ovf-env.xml", cut.as_bytes())]);
        vm.apply().says("ovf-env.xml").hides("hunter2-secret");
        vm.assert_provisioned("imds-name", KEY_A);
    });
}

#[test]
fn fetch_gives_the_attributes_and_changes_nothing() {
    on_azure(|vm| {
        let before = vm.stamps(&[""]);
        let fetched = vm.run(&["fetch", "--json", PATIENT]).clean().json();
        assert_eq!(fetched["ssh_keys"], json!([KEY_A]));
        assert_eq!(fetched["attributes"]["AZURE_VMSIZE"], "Standard_D2s_v5");
        assert_eq!(fetched["attributes"]["AZURE_IPV4_DYNAMIC"], "10.0.0.4");
        assert_eq!(fetched["attributes"]["AZURE_IPV4_VIRTUAL"], "203.0.113.7");
        assert_eq!(vm.stamps(&[""]), before);
        assert_eq!(vm.fabric.count(Endpoint::Health), 0);
    });
}

#[test]
fn line_breaks_inside_a_key_are_dropped() {
    lab(|| {
        let broken =
            "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMOPpDdg\r\nPT9qCwAN0UE/wAXKTN0xS9A36GUcsblugdiS portal\r\n";
        let vm = Vm::on(Cloud::azure(&[broken]));
        vm.apply().clean();
        let file = vm.read("home/ops/.ssh/authorized_keys");
        let lines: Vec<_> = file.split_terminator('\n').filter(|line| !line.starts_with('#')).collect();
        assert_eq!(lines, [format!("{KEY_A} portal")]);
    });
}

#[test]
fn one_bad_key_costs_that_key() {
    lab(|| {
        let vm = Vm::on(Cloud::azure(&["ssh-rsa not-a-key", KEY_B]));
        vm.apply().exits(0).says("warning: ");
        vm.assert_provisioned("imds-name", KEY_B);
    });
}

#[test]
fn a_key_that_only_the_disc_gave_whole_outlasts_the_disc() {
    lab(|| {
        let vm = Vm::on(Cloud::azure(&["ssh-rsa not-a-key", KEY_B]));
        vm.disc(&usual_disc()).apply().exits(0);
        assert_eq!(vm.keys(), [KEY_B, KEY_A]);
        vm.reboot();
        vm.apply().exits(0);
        assert_eq!(vm.keys(), [KEY_B, KEY_A]);
    });
}

#[test]
fn with_no_key_in_imds_the_disc_gives_values_and_fingerprints() {
    lab(|| {
        let (vm, owner) = (Vm::on(Cloud::azure(&[])), certificates::owner());
        vm.disc(&usual_disc().fingerprint(&owner.fingerprint())).apply().clean();
        assert_eq!(vm.keys(), [KEY_A, &owner.ssh_key()]);
        assert!(
            vm.texts("")
                .iter()
                .all(|(path, text)| path.starts_with("etc/ssh/") || !text.contains("PRIVATE KEY"))
        );
    });
}

#[test]
fn the_certificates_get_their_turn_when_the_grace_is_nearly_spent() {
    lab(|| {
        let (vm, owner) = (Vm::on(Cloud::azure(&[])), certificates::owner());
        // Two of these round trips outlast the 2 s that a failing source gets.
        vm.fabric.server.set_delay(Duration::from_millis(1100));
        vm.disc(&usual_disc().fingerprint(&owner.fingerprint())).apply().exits(0);
        assert_eq!(vm.keys(), [KEY_A, &owner.ssh_key()]);
    });
}

#[test]
fn a_password_only_vm_asks_for_no_certificates() {
    lab(|| {
        let mut cloud = Cloud::azure(&[]);
        (cloud.incarnation, cloud.container, cloud.role_instance) = (1, "c-6".into(), "i-6".into());
        cloud.instance["compute"]["osProfile"]["disablePasswordAuthentication"] = "false".into();
        let goal_state = "<GoalState><Incarnation>1</Incarnation><Container><ContainerId>c-6</ContainerId>\
            <RoleInstanceList><RoleInstance>\n<InstanceId>i-6</InstanceId><Configuration/></RoleInstance>\
            </RoleInstanceList></Container></GoalState>";
        cloud.always(Endpoint::GoalState, Reply::ok(goal_state));
        let vm = Vm::on(cloud);
        assert_eq!(vm.run(&["fetch", "--json", PATIENT]).exits(0).json()["ssh_keys"], json!([]));
        vm.run(&["apply", "--timeout=6s"]).exits(0).says("the password is missing");
        vm.assert_ready();
        assert_eq!(vm.fabric.count(Endpoint::Certificates) + vm.fabric.count(Endpoint::Unknown), 0);
    });
}

#[test]
fn a_password_becomes_a_hash_and_is_shown_nowhere() {
    lab(|| {
        let linux = || Ovf::linux("web", "ops").with("DisableSshPasswordAuthentication", "false");
        for ovf in [
            linux().with("UserPassword", PASSWORD),
            linux().with("AdminPassword", PASSWORD),
            Ovf::windows("web", "ops").with("AdminPassword", PASSWORD),
        ] {
            let mut cloud = Cloud::azure(&[]);
            cloud.has_certificates = false;
            cloud.instance["compute"]["osProfile"]["disablePasswordAuthentication"] = "false".into();
            let vm = Vm::on(cloud);
            vm.disc(&ovf);
            for command in [&["fetch"][..], &["fetch", "--json"], &["apply", "--dry-run"], &["apply"]] {
                vm.run(&[command, &["-vv", PATIENT]].concat()).exits(0).hides("horse").hides("$6$");
            }
            let hash = shadow_hash(&vm);
            ShaCrypt::default().verify_password(PASSWORD.as_bytes(), hash.as_str()).unwrap();
            vm.assert_private(&hash);
            assert_eq!(vm.texts("").into_iter().find(|(_, text)| text.contains("horse")), None);
            assert!(sshd_settings(&vm).contains("PasswordAuthentication yes"));
            vm.assert_ready();
        }
    });
}

#[test]
fn a_password_that_the_owner_changed_stays() {
    on_azure(|vm| {
        vm.disc(&usual_disc().with("UserPassword", PASSWORD)).apply().exits(0);
        vm.put("etc/shadow", vm.read("etc/shadow").replace(&shadow_hash(vm), "$6$own$choice"));
        vm.reboot();
        vm.apply().exits(0);
        assert_eq!(shadow_hash(vm), "$6$own$choice");
    });
}

#[test]
fn disabled_passwords_reach_sshd_and_a_redacted_one_is_not_set() {
    on_azure(|vm| {
        vm.disc(&usual_disc().with("UserPassword", "REDACTED")).apply().exits(0);
        assert!(sshd_settings(vm).contains("PasswordAuthentication no"));
        assert!(!shadow_hash(vm).contains('$'));
    });
}

#[test]
fn custom_data_is_stored_privately_before_ready_and_outlasts_the_disc() {
    on_azure(|vm| {
        let data = "#cloud-config\n# a token: s3cret-custom-data\n";
        vm.disc(&usual_disc().custom_data(data));
        let (stored, at_ready, drive) = (vm.root.join(USER_DATA), vm.path("at-ready"), vm.device("sr0"));
        vm.fabric.cloud().on_report = Box::new(move |_| {
            fs::write(&at_ready, fs::read(&stored).unwrap_or_default()).unwrap();
            fs::write(&drive, "").unwrap();
        });
        vm.run(&["apply", "-vv", PATIENT]).exits(0).hides("s3cret");
        assert_eq!(fs::read_to_string(vm.path("at-ready")).unwrap(), data);
        assert_eq!(vm.mode(USER_DATA), 0o600);
        vm.assert_private("s3cret");

        vm.reboot();
        vm.apply().exits(0);
        assert_eq!(vm.read(USER_DATA), data);
    });
}

#[test]
fn custom_data_comes_from_the_xml_then_the_file_then_imds() {
    lab(|| {
        let file = ("CustomData.bin", &b"#from file"[..]);
        let (plain, with_data) = (usual_disc().xml(), usual_disc().custom_data("#from xml").xml());
        for (files, expected) in [
            (&[("ovf-env.xml", with_data.as_bytes()), file][..], "#from xml"),
            (&[("ovf-env.xml", plain.as_bytes()), file], "#from file"),
            (&[("ovf-env.xml", plain.as_bytes())], "#from imds"),
        ] {
            let vm = Vm::azure();
            let encoded = encode_block(b"#from imds");
            vm.fabric.cloud().instance["compute"]["userData"] = encoded.as_str().into();
            vm.run(&["fetch", "--json", PATIENT]).exits(0).hides(&encoded);
            vm.disc_of(Kind::Udf, files).apply().exits(0);
            assert_eq!(vm.read(USER_DATA), expected);
            vm.assert_private(&encoded);

            vm.reboot();
            vm.apply().exits(0);
            assert_eq!(vm.read(USER_DATA), expected, "after the disc has gone");
        }
    });
}

#[test]
fn a_disc_that_denies_preprovisioning_is_ordinary() {
    on_azure(|vm| {
        vm.disc(&usual_disc().platform("PreprovisionedVm", "false").platform("PreprovisionedVMType", "None"));
        vm.apply().clean();
        vm.assert_provisioned("disc-name", KEY_A);
    });
}

#[test]
fn the_admin_is_the_default_user_whom_a_list_of_users_can_leave_out() {
    let with_key = format!("{{name: other, ssh_authorized_keys: [{KEY_B}]}}");
    for (users, is_made) in [
        (format!("[{with_key}]"), false),
        (format!("[default, {with_key}]"), true),
        (format!("[{{name: ops}}, {with_key}]"), true),
        ("[{name: other}]".to_owned(), true),
    ] {
        on_azure(|vm| {
            vm.disc(&usual_disc().custom_data(&format!("#cloud-config\nusers: {users}\n"))).apply().exits(0);
            vm.reboot().run(&["apply", PATIENT]).exits(0);
            assert_eq!(vm.has("home/ops") && vm.keys() == [KEY_A], is_made, "{users}");
            assert_eq!(vm.read("etc/passwd").contains("\nops:"), is_made, "{users}");
            assert_eq!(vm.fabric.states(), ["Ready", "Ready"]);
        });
    }
}
