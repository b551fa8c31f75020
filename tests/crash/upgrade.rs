//! Instances that the first release left finished, cut off in `useradd`, and with failed steps.
//! The fixtures never change.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};

const STATE: &str = "var/lib/firstlight/state.json";
/// What the fixtures' user-data writes. None of it is in the root, so whatever is there was written again.
const WRITTEN: [&str; 8] = [
    "etc/motd",
    "etc/fstab",
    "etc/hostname",
    "etc/localtime",
    "etc/ssh",
    "home/ada/notes",
    "etc/sudoers.d/90-firstlight-debian",
    "etc/sudoers.d/90-firstlight-ada",
];

fn left(how: &str) -> Scratch {
    let scratch = Scratch::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/state-1").join(how);
    for name in ["state.json", "instance.json", "passwd", "shadow", "group"] {
        let folder = if name.ends_with(".json") { "var/lib/firstlight" } else { "etc" };
        scratch.put(&format!("{folder}/{name}"), fs::read(fixture.join(name)).unwrap());
    }
    scratch.put("usr/share/zoneinfo/Europe/Oslo", "").put("usr/bin/apt-get", "").put("home/ada/.profile", "");
    scratch
}

fn written(scratch: &Scratch) -> Vec<&'static str> {
    WRITTEN.into_iter().filter(|path| scratch.has(path)).collect()
}

fn edit_state(scratch: &Scratch, edit: impl FnOnce(&mut Value)) {
    let mut state: Value = serde_json::from_str(&scratch.read(STATE)).unwrap();
    edit(&mut state["instance"]);
    scratch.put(STATE, state.to_string());
}

fn marks(scratch: &Scratch) -> Value {
    serde_json::from_str::<Value>(&scratch.read(STATE)).unwrap()["instance"]["done"].take()
}

#[test]
fn a_finished_instance_repeats_nothing() {
    let scratch = left("finished");
    let before = (scratch.stamps(&["etc", "home", "root"]), marks(&scratch));
    scratch.run(&["apply"]).clean();
    assert_eq!((scratch.stamps(&["etc", "home", "root"]), marks(&scratch)), before);
}

#[test]
fn an_instance_that_was_cut_off_gets_only_the_rest() {
    let scratch = left("cut-off");
    let accounts = scratch.read("etc/passwd");
    scratch.run(&["apply"]).clean();
    assert_eq!(written(&scratch), WRITTEN[3..]);
    let ids = |passwd: &str| -> Vec<String> {
        passwd.lines().map(|line| line.split(':').take(4).collect::<Vec<_>>().join(":")).collect()
    };
    assert_eq!(ids(&scratch.read("etc/passwd"))[..3], ids(&accounts));
    assert!(scratch.has("home/bob"));
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn an_instance_with_failed_steps_retries_only_those() {
    let scratch = left("failed");
    let shadow = scratch.read("etc/shadow").replace("$6$salt$second", "$6$salt$owners");
    scratch.put("etc/shadow", &shadow).put("etc/group", scratch.read("etc/group") + "staff:x:50:\n");
    scratch.run(&["apply"]).clean();
    assert_eq!(written(&scratch), WRITTEN[7..]);
    assert!(scratch.read("etc/shadow").strip_prefix(&shadow).unwrap().starts_with("bob:"));
}

#[test]
fn an_account_that_the_owner_made_after_its_failure_stays_theirs() {
    let scratch = left("failed");
    let passwd = scratch.read("etc/passwd") + "bob:x:1500:1500::/home/bob:/bin/sh\n";
    scratch.put("etc/shadow", scratch.read("etc/shadow") + "bob:*:19000:0:99999:7:::\n");
    scratch.put("etc/passwd", &passwd).run(&["apply"]).clean();
    assert_eq!(scratch.read("etc/passwd"), passwd);
}

#[test]
fn a_step_that_is_newer_than_the_instance_starts_nothing() {
    let scratch = left("cut-off");
    // No release has the number 0, so every step is newer.
    edit_state(&scratch, |instance| instance["adopted_by"] = json!(0));
    scratch.run(&["apply"]);
    assert_eq!(written(&scratch), WRITTEN[7..], "only the rule that had been asked for");
    assert!(!scratch.status().to_string().contains("package-install"));

    let seed = scratch
        .seed(&[("meta-data", "instance-id: two"), ("user-data", "#cloud-config\ntimezone: Europe/Oslo")]);
    scratch.run(&["apply", "--seed", &seed]).exits(0);
    assert!(scratch.has("etc/localtime"));
}

#[test]
fn a_name_that_a_script_shared_with_our_own_command_counts_for_both() {
    let is_due = |adopted_by: Value, step: &str| {
        let scratch = left("finished");
        edit_state(&scratch, |instance| {
            instance["adopted_by"] = adopted_by;
            instance["done"].as_array_mut().unwrap().push(json!("command:package-install"));
        });
        let archive = "#cloud-config-archive
- {type: text/cloud-config, content: 'packages: [git]'}
- {filename: package-install, content: '#!/bin/sh'}";
        let seed = scratch.seed(&[("meta-data", "instance-id: one"), ("user-data", archive)]);
        scratch.run(&["apply", "--seed", &seed]).exits(0);
        let status = scratch.status();
        let mut steps = status["steps"].as_array().unwrap().iter();
        steps.any(|it| it["name"] == step && it["summary"].as_str().unwrap().contains("package-install"))
    };
    assert_eq!([is_due(Value::Null, "packages"), is_due(Value::Null, "scripts")], [false, false]);
    assert_eq!([is_due(json!(1), "packages"), is_due(json!(1), "scripts")], [true, false]);
}
