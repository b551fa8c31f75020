//! The platforms that have a drive, and the machines that had them under a more general name.

use std::fs;

use crate::clouds::drives::{self, Drive};
use crate::clouds::{self, MAC, SECRET};
use crate::images::{Kind, make_image};
use crate::namespace::in_namespace;
use crate::scratch::{KEY_A, Scratch};
use crate::vm::{AFTERBURN_KEYS, JOBS, KEYS, start};

fn each_drive(check: impl Fn(&Drive, Scratch)) {
    if Kind::Iso.available() && Kind::Fat16.available() {
        drives::ALL.into_iter().for_each(|drive| check(drive, drive.bare_machine()));
    }
}

#[test]
fn apply_needs_no_option() {
    each_drive(|drive, vm| {
        drive.show_evidence(&vm).apply().clean();
        assert_eq!([&vm.status()["platform"], &vm.status()["instance_id"]], [drive.name, "d-1"]);
        assert_eq!([vm.read("etc/hostname"), vm.read("etc/mine")], ["web-1\n", SECRET]);
        assert!(vm.read(KEYS).contains(KEY_A) && vm.network().contains("Address=192.0.2.10/24"));

        let before = vm.stamps(&["etc", "root"]);
        fs::remove_file(vm.device("sr0")).unwrap();
        vm.apply().exits(0);
        assert_eq!(vm.stamps(&["etc", "root"]), before);
    });
}

#[test]
fn afterburns_flags_give_what_it_gives() {
    each_drive(|drive, vm| {
        let afterburn = || vm.run(&[&["--provider", drive.name], &JOBS[..]].concat());
        afterburn().exits(0);
        assert_eq!(vm.lines("attributes"), drive.attribute_lines());
        assert_eq!(vm.has("name").then(|| vm.read("name")), drive.hostname.map(|name| format!("{name}\n")));
        assert_eq!(vm.lines(AFTERBURN_KEYS), [KEY_A]);

        fs::remove_file(vm.device("sr0")).unwrap();
        afterburn().exits(i32::from(!["kubevirt", "proxmoxve"].contains(&drive.name)));
        assert_eq!(vm.lines(AFTERBURN_KEYS), [KEY_A]);
    });
}

#[test]
fn a_more_exact_name_keeps_the_instance_and_the_old_one_still_selects_it() {
    each_drive(|drive, vm| {
        let general = drive.general_name();
        vm.run(&["apply", "--provider", general]).exits(0);
        vm.put("etc/mine", "edited");
        let assert_kept_as = |name: &str| {
            assert_eq!((&vm.status()["platform"], &vm.status()["first_boot"]), (&name.into(), &false.into()));
            assert_eq!(vm.read("etc/mine"), "edited");
        };
        drive.show_evidence(&vm).apply().exits(0);
        assert_kept_as(drive.name);
        vm.reboot().run(&["apply", "--provider", general]).exits(0);
        assert_kept_as(general);
        vm.put("etc/firstlight/config.d/only.yaml", format!("platforms: [{general}]")).apply().exits(0);
        assert_kept_as(general);
    });
}

#[test]
fn templates_go_on_seeing_the_general_name() {
    each_drive(|drive, vm| {
        let template =
            "## template: jinja\n#cloud-config\ntimezone: UTC\nfinal_message: on {{ v1.platform }}\n";
        drive.show_evidence(&vm).put("etc/cloud/cloud.cfg.d/site.cfg", template).apply();
        assert!(vm.run(&["user-data"]).out.contains(&format!("on {}", drive.general_name())));
    });
}

#[test]
fn a_drive_beats_a_service_even_once_it_is_gone_but_not_on_a_clone() {
    if !Kind::Iso.available() {
        return;
    }
    in_namespace(|| {
        for cloud in [&clouds::HETZNER, &clouds::DIGITALOCEAN] {
            let (vm, mock) = start(cloud);
            drives::PROXMOX.make(&vm.device("sr0"));
            vm.apply().clean();
            vm.fact("proc/cmdline", format!("ignition.platform.id={}", cloud.name)).apply().clean();
            fs::remove_file(vm.device("sr0")).unwrap();
            vm.apply().exits(0);
            assert_eq!((&vm.status()["instance_id"], mock.server.connections()), (&"d-1".into(), 0));

            vm.dmi("product_uuid", "another").apply().exits(0);
            assert_eq!(vm.status()["instance_id"], cloud.id);
        }
    });
}

#[test]
fn the_first_releases_instance_stays_on_a_cloud_that_it_did_not_know() {
    in_namespace(|| {
        let (vm, mock) = start(&clouds::HETZNER);
        vm.run(&["apply", "--seed", &vm.seed(&[("meta-data", "instance-id: old")])]).exits(0);
        let stored = vm.read("var/lib/firstlight/instance.json");
        assert!(stored.contains("read-on"));
        vm.put("var/lib/firstlight/instance.json", stored.replace("read-on", "unknown")).apply().exits(0);
        assert_eq!((&vm.status()["instance_id"], mock.server.connections()), (&"old".into(), 0));
    });
}

#[test]
fn a_droplet_is_one_instance_by_its_drive_and_by_its_service() {
    if !Kind::Iso.available() {
        return;
    }
    in_namespace(|| {
        for (has_drive_first, id) in [(true, "d-1"), (false, clouds::DIGITALOCEAN.id)] {
            let (vm, _mock) = start(&clouds::DIGITALOCEAN);
            for (boot, has_drive) in [true, false, false, true, true].into_iter().enumerate() {
                drives::POWER_VS.make(&vm.device("sr0"));
                if has_drive != has_drive_first {
                    fs::remove_file(vm.device("sr0")).unwrap();
                }
                vm.apply().exits(0);
                assert_eq!([&vm.status()["platform"], &vm.status()["instance_id"]], ["digitalocean", id]);
                assert_eq!(vm.status()["first_boot"], boot == 0);
            }
        }
    });
}

#[test]
fn cloudstacks_own_files_suffice_and_an_upgrade_sets_no_password() {
    let own = [
        ("cloudstack/metadata/vm-id.txt", "d-1"),
        ("cloudstack/metadata/local-hostname.txt", "web-1"),
        ("cloudstack/metadata/public-keys.txt", KEY_A),
        ("cloudstack/userdata/user_data.txt", clouds::USER_DATA),
        ("cloudstack/password/vm_password.txt", "s3cret"),
    ];
    for before in ["nothing", "an earlier release", "cloud-init"] {
        let vm = Scratch::new();
        vm.put("etc/firstlight/config.d/vm.yaml", "user: root\nhost_key_types: []").put("root/.profile", "");
        if before == "cloud-init" {
            vm.put("var/lib/cloud/data/instance-id", "d-1")
                .put("var/lib/cloud/instances/d-1/boot-finished", "");
        } else if before != "nothing" {
            let seed = vm.seed(&[("openstack/latest/meta_data.json", r#"{"uuid": "d-1"}"#)]);
            vm.run(&["apply", "--seed", &seed]).exits(0);
        }
        own.iter().for_each(|(name, text)| _ = vm.put(&format!("media/ConfigDrive/{name}"), text));
        for _ in 0..2 {
            vm.reboot().run(&["apply", "--provider=cloudstack-configdrive"]).exits(0).hides("s3cret");
        }
        assert!(vm.read(KEYS).contains(KEY_A) && vm.read("etc/hostname") == "web-1\n");
        assert_eq!(vm.read("etc/shadow").starts_with("root:$6$"), before == "nothing", "{before}");

        let shadow = vm.read("etc/shadow");
        vm.put("media/ConfigDrive/cloudstack/password/vm_password.txt", "r3set");
        vm.reboot().run(&["apply", "--provider=cloudstack-configdrive"]).exits(0);
        assert_ne!(vm.read("etc/shadow"), shadow);
    }
}

#[test]
fn ibm_classic_leaves_a_templates_network_and_its_own_installation_alone() {
    if !Kind::Fat16.available() {
        return;
    }
    let vm = drives::IBM_CLASSIC.bare_machine();
    let files = (drives::IBM_CLASSIC.files)();
    let files: Vec<_> = files.iter().map(|(name, body)| (name.as_str(), body.as_bytes())).collect();
    make_image(Kind::Fat16, "METADATA", &files, &vm.nic("eth0", MAC).device("sr0"));
    drives::IBM_CLASSIC.show_evidence(&vm).put("root/provisioningConfiguration.cfg", "").apply();
    assert!(!vm.has("etc/hostname"));

    let log = fs::File::create(vm.root.join("root/swinstall.log")).unwrap();
    log.set_modified(std::time::UNIX_EPOCH).unwrap();
    let network = vm.network();
    vm.apply().clean();
    assert!(vm.read(KEYS).contains(KEY_A) && vm.network() == network);
}
