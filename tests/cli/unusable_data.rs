//! A document is read, absent or unusable. Only the first closes an instance or replaces the stored copy.

use std::fs;

use crate::meta_data;
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Ran, Scratch};

const PAGE: &str = "<!DOCTYPE html>\n<html><body>Please wait</body></html>\n";
const SYSTEM: [&str; 3] = ["etc", "home", "root"];
const INCLUDE: &str = "#include\nfile:///srv/part\n";

fn boot(scratch: &Scratch, keys: &[&str], files: &[(&str, &str)]) -> Ran {
    let meta_data = meta_data("one", "web1", keys);
    scratch.reboot().apply(&scratch.seed(&[&[("meta-data", meta_data.as_str())], files].concat()))
}

#[test]
fn data_that_could_not_be_read_leaves_the_instance_open() {
    let right =
        format!("#cloud-config\nssh_authorized_keys: [{KEY_A}]\nwrite_files: [{{path: /etc/mine}}]\n");
    for wrong in [
        PAGE,
        "",
        " \n",
        "#cloud-config\n",
        &right.replace("authorized", "authorised"),
        right.trim_start_matches("#cloud-config\n"),
        "#cloud-config\na: [",
    ] {
        for (file, is_included) in [("user-data", false), ("user-data", true), ("vendor-data", true)] {
            let scratch = Scratch::new();
            let boot = |text: &str| {
                let other = if file == "user-data" { "vendor-data" } else { "user-data" };
                let files =
                    [(file, if is_included { INCLUDE } else { text }), (other, "#cloud-config\nhostname: a")];
                boot(scratch.put("srv/part", text), &[], &files)
            };
            boot(wrong);
            boot(&right).clean();
            assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"), "{file} {wrong:?}");
            assert!(scratch.has("etc/mine"), "{file} {wrong:?}");
        }
    }
}

#[test]
fn data_that_becomes_unusable_changes_nothing() {
    // The time zone fails, so that the instance is also tried while it is still open.
    for more in ["", "timezone: Nowhere/Else"] {
        let good = format!(
            "#cloud-config\nhostname: mine\nnetwork: {{config: disabled}}\nusers: [{{name: ann, ssh_authorized_keys: [{KEY_B}]}}]\n{more}"
        );
        for (file, is_included) in [("user-data", false), ("vendor-data", false), ("user-data", true)] {
            let scratch = Scratch::new();
            let boot = |text: &str| {
                let files = [(file, if is_included { INCLUDE } else { text })];
                boot(scratch.nic("eth0", "52:54:00:00:00:01").put("srv/part", text), &[KEY_A], &files)
            };
            boot(&good);
            let stored = || scratch.read("var/lib/firstlight/instance.json");
            let before = (scratch.stamps(&SYSTEM), stored());
            for wrong in [
                PAGE,
                "",
                "#cloud-config",
                "#cloud-config\na: [",
                "#cloud-config\nusers: 5",
                "## template: jinja\n{{ gone }}",
            ] {
                let ran = boot(wrong);
                let says_why = |line: &str| line.starts_with("warning: ") && line.contains("the stored copy");
                assert!(ran.err.lines().any(says_why), "{file} {wrong:?}: {}", ran.err);
                assert_eq!((scratch.stamps(&SYSTEM), stored()), before, "{file} {wrong:?}");
            }
        }
    }
}

#[test]
fn changed_user_data_under_the_same_id_gets_a_note() {
    let scratch = Scratch::new();
    let with = |key: &str| format!("#cloud-config\nssh_authorized_keys: [{key}]");
    for _ in 0..2 {
        boot(&scratch, &[], &[("user-data", &with(KEY_A))]).clean().hides("user-data changed");
    }
    boot(&scratch, &[], &[("user-data", &with(KEY_B))])
        .clean()
        .says("user-data changed and the instance id did not");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
    assert_eq!(scratch.status()["status"], "done");
}

#[test]
fn a_deleted_state_gives_way_to_its_spare() {
    let scratch = Scratch::new();
    boot(&scratch, &[KEY_A], &[]).clean();
    let before = scratch.stamps(&SYSTEM);
    fs::remove_file(scratch.root.join("var/lib/firstlight/state.json")).unwrap();
    boot(&scratch, &[KEY_A], &[]).exits(0).says("state.json is missing; using its spare copy");
    assert_eq!(scratch.stamps(&SYSTEM), before);
    assert_eq!(scratch.status()["first_boot"], false);
}

#[test]
fn a_key_can_be_withdrawn_though_both_copies_were_lost() {
    for (damage, boots_first) in [(Some(""), false), (Some(""), true), (None, false), (None, true)] {
        let scratch = Scratch::new();
        boot(&scratch, &[KEY_A], &[]).clean();
        for file in ["state.json", "state.spare.json"].map(|name| format!("var/lib/firstlight/{name}")) {
            match damage {
                Some(text) => _ = scratch.put(&file, text),
                None => fs::remove_file(scratch.root.join(file)).unwrap(),
            }
        }
        if boots_first {
            boot(&scratch, &[KEY_A], &[]).exits(0);
        }
        boot(&scratch, &[KEY_B], &[]).exits(0);
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"), "{damage:?} {boots_first}");
    }
}

#[test]
fn one_document_that_recovers_does_not_make_up_for_another() {
    let scratch = Scratch::new();
    boot(&scratch, &[KEY_A], &[("user-data", "#cloud-config\nhostname: mine"), ("vendor-data", PAGE)]);
    boot(&scratch, &[KEY_A], &[("user-data", PAGE), ("vendor-data", "#cloud-config\nruncmd: []")])
        .says("the stored copy");
    assert_eq!(scratch.read("etc/hostname"), "mine\n");
}

#[test]
fn user_datas_keys_are_still_ours_after_the_state_was_lost() {
    let scratch = Scratch::new();
    let user_data = format!("#cloud-config\nssh_authorized_keys: [{KEY_A}]");
    boot(&scratch, &[], &[("user-data", &user_data)]).clean();
    scratch.put("var/lib/firstlight/state.json", "").put("var/lib/firstlight/state.spare.json", "");
    boot(&scratch, &[], &[("user-data", &user_data)]).exits(0);
    scratch.run(&["clean"]).clean();
    boot(&scratch, &[KEY_B], &[]).clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"));
}
