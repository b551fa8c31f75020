use std::fs;

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};
use crate::{NETWORK_DIR, meta_data, network_config};

const HOST_KEY: &str = "etc/ssh/ssh_host_ed25519_key";
const FOLDER: &str = "var/lib/cloud/seed/nocloud";
const SYSTEM: [&str; 2] = ["etc", "home"];

fn provisioned() -> Scratch {
    let scratch = Scratch::new();
    scratch.nic("eth0", "52:54:00:00:00:01").apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.status()["first_boot"], true);
    scratch.reboot();
    scratch
}

#[test]
fn a_second_apply_rewrites_nothing() {
    let scratch = provisioned();
    let before = scratch.stamps(&["etc", "home", "var"]);
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.stamps(&["etc", "home", "var"]), before);
    assert_eq!(scratch.status()["first_boot"], false);
    assert_eq!(scratch.run(&["apply", "--dry-run", "--seed", &scratch.usual_seed()]).clean().out, "");
}

#[test]
fn a_boot_that_began_in_the_initramfs_stays_a_first_boot() {
    let scratch = Scratch::new();
    let seed = scratch.nic("eth0", "52:54:00:00:00:01").usual_seed();
    let early_stage_says_first_boot = || {
        scratch.run(&["apply", "--stage", "early", "--seed", &seed]).clean();
        scratch.status()["first_boot"] == true
    };
    assert!(early_stage_says_first_boot());
    assert!(early_stage_says_first_boot());
    scratch.reboot();
    assert!(!early_stage_says_first_boot());
}

#[test]
fn a_source_that_is_gone_changes_nothing() {
    for cmdline in ["", "ds=nocloud", "ds=nocloud;s=/gone/", "ds=configdrive"] {
        let scratch = provisioned();
        let before = scratch.fact("proc/cmdline", cmdline).stamps(&SYSTEM);
        scratch.run(&["apply"]).clean();
        assert_eq!(scratch.stamps(&SYSTEM), before, "{cmdline}");
        let status = scratch.status();
        assert_eq!(
            [&status["status"], &status["platform"], &status["instance_id"]],
            ["done", "nocloud", "one"]
        );
        assert_eq!(scratch.run(&["fetch", "hostname"]).exits(0).out, "web1\n");
    }
}

#[test]
fn broken_metadata_on_a_later_boot_changes_nothing() {
    for meta in ["instance-id: [", "just words", "instance-id: {a: b}\npublic-keys: nonsense"] {
        let scratch = provisioned();
        let before = scratch.stamps(&SYSTEM);
        scratch.apply(&scratch.nocloud(meta, "version: [")).exits(1);
        assert_eq!(scratch.stamps(&SYSTEM), before, "{meta}");
        assert_eq!(scratch.status()["instance_id"], "one");
    }
}

#[test]
fn local_edits_stay_until_the_platforms_value_changes() {
    let scratch = provisioned();
    let network_file = scratch.texts(NETWORK_DIR).into_keys().next().unwrap();
    scratch
        .put("etc/hostname", "node11.example.org\n")
        .put(&network_file, "edited")
        .put(AUTHORIZED_KEYS, "# none\n");
    let before = scratch.stamps(&SYSTEM);
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.stamps(&SYSTEM), before);

    scratch
        .apply(
            &scratch.nocloud(&meta_data("one", "web2", &[KEY_A]), &network_config("eth0", "192.0.2.10/24")),
        )
        .clean();
    assert_eq!([scratch.read("etc/hostname"), scratch.read(&network_file)], ["web2\n", "edited"]);
}

#[test]
fn changed_data_replaces_only_what_firstlight_wrote() {
    let scratch = provisioned();
    let host_key = scratch.nic("eth1", "52:54:00:00:00:02").read(HOST_KEY);
    scratch
        .put(AUTHORIZED_KEYS, format!("# mine\n{KEY_A}\nnot a key"))
        .put("etc/systemd/network/50-mine.network", "");
    scratch
        .apply(
            &scratch.nocloud(&meta_data("one", "web1", &[KEY_B]), &network_config("eth1", "192.0.2.20/24")),
        )
        .clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("# mine\nnot a key\n{KEY_B}\n"));
    let files: Vec<String> = scratch.texts(NETWORK_DIR).into_keys().collect();
    assert_eq!(
        files,
        ["etc/systemd/network/10-firstlight-eth1.network", "etc/systemd/network/50-mine.network"]
    );
    assert_eq!(scratch.read(HOST_KEY), host_key);
}

#[test]
fn a_new_instance_gets_new_host_keys_and_loses_the_old_owners_key() {
    let scratch = provisioned();
    let host_key =
        scratch.put("etc/ssh/ssh_host_rsa_key", "baked").put("etc/hostname", "edited\n").read(HOST_KEY);
    scratch.apply(&scratch.nocloud(&meta_data("two", "web1", &[KEY_B]), "")).clean();
    assert_ne!(scratch.read(HOST_KEY), host_key);
    assert!(!scratch.has("etc/ssh/ssh_host_rsa_key"));
    assert_eq!(
        [scratch.read("etc/hostname"), scratch.read(AUTHORIZED_KEYS)],
        ["web1\n".into(), format!("{KEY_B}\n")]
    );
    assert!(scratch.network_text().contains("192.0.2.10/24"), "missing data must not replace the network");
    assert_eq!(scratch.status()["first_boot"], true);
}

#[test]
fn clean_makes_the_next_boot_a_first_boot() {
    let scratch = provisioned();
    let host_key = scratch.read(HOST_KEY);
    scratch.run(&["clean"]).clean();
    assert_eq!(scratch.status()["status"], "not-started");
    scratch.run(&["apply"]).exits(3);
    assert!(scratch.network_text().contains("192.0.2.10/24"));

    scratch.apply(&scratch.nocloud(&meta_data("one", "web1", &[KEY_B]), "")).clean();
    assert_ne!(scratch.read(HOST_KEY), host_key);
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"));
    scratch.run(&["clean", "--network"]).clean();
    assert_eq!(scratch.network_text(), "");
}

#[test]
fn dhcp_is_written_only_where_there_is_no_configuration_at_all() {
    let blank = || {
        let scratch = Scratch::new();
        scratch
            .nic("eth10", "52:54:00:00:00:10")
            .nic("eth2", "52:54:00:00:00:02")
            .nic("lo", "00:00:00:00:00:00");
        scratch.put("etc/network/interfaces", "auto lo\niface lo inet loopback\n");
        scratch
    };
    let written = |scratch: &Scratch, network: &str| {
        scratch.run(&["apply", "--renderer", "networkd", "--seed", &scratch.nocloud("", network)]);
        scratch.network_text()
    };
    let text = written(&blank(), "");
    assert!(text.contains("Name=eth2\n") && text.contains("DHCP=ipv4\n"), "{text}");
    assert_eq!(written(blank().fact("proc/cmdline", "ip=dhcp"), ""), "");
    assert_eq!(written(blank().put("etc/netplan/50.yaml", "network: {}"), ""), "");
    assert_eq!(written(blank().put("etc/network/interfaces.d/x", "iface eth2 inet dhcp"), ""), "");
    assert_eq!(written(&blank(), "network: {config: disabled}"), "");
    assert_eq!(written(&blank(), "version: ["), text);
}

#[test]
fn a_local_seed_is_finished_by_the_early_stage() {
    let scratch = Scratch::new();
    scratch.put(&format!("{FOLDER}/meta-data"), meta_data("one", "web1", &[KEY_A]));
    scratch.run(&["apply", "--stage", "early"]).clean();
    assert!(scratch.has(AUTHORIZED_KEYS) && !scratch.has("run/firstlight/online-pending"));
    let before = scratch.stamps(&SYSTEM);
    for stage in ["online", "final"] {
        scratch.run(&["apply", "--stage", stage]).clean();
        let status = scratch.status();
        assert_eq!((status["status"].as_str(), status["first_boot"].as_bool()), (Some("done"), Some(true)));
    }
    assert_eq!(scratch.stamps(&SYSTEM), before);
}

#[test]
fn unfinished_work_is_finished_later_even_without_the_source() {
    let scratch = Scratch::new();
    scratch.put(HOST_KEY, "baked").stand_in("ssh-keygen", "echo no entropy >&2; exit 1");
    scratch.apply(&scratch.usual_seed()).exits(1).says("no entropy");
    assert_eq!(scratch.read(HOST_KEY), "baked", "old keys are better than none");
    fs::remove_dir_all(scratch.path("bin")).unwrap();
    scratch.reboot().run(&["apply"]).clean();
    assert!(scratch.read(HOST_KEY).contains("OPENSSH PRIVATE KEY"));
}

#[test]
fn a_damaged_state_is_not_a_new_instance() {
    for files in [&["state.json"][..], &["state.json", "state.spare.json", "instance.json"]] {
        let scratch = provisioned();
        let before = scratch.stamps(&SYSTEM);
        files.iter().for_each(|file| _ = scratch.put(&format!("var/lib/firstlight/{file}"), "{\"form"));
        scratch.apply(&scratch.usual_seed()).exits(0).says("state.json is damaged");
        assert_eq!(scratch.stamps(&SYSTEM), before);
        scratch.apply(&scratch.usual_seed()).clean();
    }
}

#[test]
fn a_newer_state_format_is_refused_without_damage() {
    let scratch = provisioned();
    let before =
        scratch.put("var/lib/firstlight/state.json", r#"{"format": 99}"#).stamps(&["etc", "home", "var"]);
    scratch.apply(&scratch.nocloud(&meta_data("two", "web2", &[]), "")).exits(1).says("format 99");
    assert_eq!(scratch.stamps(&["etc", "home", "var"]), before);
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let scratch = Scratch::new();
    let seed = scratch.usual_seed();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| scratch.apply(&seed).clean());
        }
    });
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
    assert_eq!(scratch.read("etc/passwd").matches("debian:x").count(), 1);
}

#[test]
fn the_online_stage_finishes_an_early_stage_that_was_killed() {
    let scratch = Scratch::new();
    scratch.put(&format!("{FOLDER}/meta-data"), meta_data("one", "web1", &[KEY_A]));
    scratch.stand_in("useradd", "kill -9 $PPID").run(&["apply", "--stage", "early"]).exits(-1);
    assert!(scratch.has("run/firstlight/online-pending"));
    fs::remove_dir_all(scratch.path("bin")).unwrap();
    scratch.run(&["apply", "--stage", "online"]).clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn a_later_stage_keeps_the_warnings_of_an_earlier_one() {
    let scratch = Scratch::new();
    let bond = "version: 2\nethernets: {eth0: {}}\nbonds: {b: {interfaces: [eth0], parameters: {peer_notif_delay: 100}}}";
    let seed = scratch.nocloud(&meta_data("one", "web1", &[]), bond);
    for stage in ["early", "online"] {
        scratch.run(&["apply", "--stage", stage, "--seed", &seed]).exits(0);
        assert_eq!(scratch.step("network")["status"], "degraded");
    }
}

#[test]
fn an_instance_that_cloud_init_finished_is_taken_over_until_clean() {
    for (theirs, marker, is_taken_over) in
        [("one", "boot-finished", true), ("one", "sem", false), ("old", "boot-finished", false)]
    {
        let scratch = Scratch::new();
        scratch.put("var/lib/cloud/data/instance-id", format!("{theirs}\n")).put(HOST_KEY, "in use");
        scratch.put(&format!("var/lib/cloud/instances/{theirs}/{marker}"), "").put("etc/app", "edited");
        let user_data = "#cloud-config\nwrite_files: [{path: /etc/app, content: fresh}]";
        let seed =
            scratch.seed(&[("meta-data", &meta_data("one", "web1", &[KEY_A])), ("user-data", user_data)]);
        let kept = || {
            scratch.reboot().apply(&seed).clean();
            [
                scratch.read(HOST_KEY) == "in use",
                scratch.read("etc/app") == "edited",
                scratch.status()["first_boot"] == false,
            ]
        };
        assert_eq!(kept(), [is_taken_over; 3], "{theirs}/{marker}");
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
        scratch.run(&["clean"]).clean();
        assert_eq!(kept(), [false; 3]);
    }
}
