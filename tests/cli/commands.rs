use serde_json::json;

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};

#[test]
fn fetch_prints_json_a_table_or_one_value_and_changes_nothing() {
    let scratch = Scratch::new();
    let seed = scratch.usual_seed();
    let before = scratch.stamps(&[""]);
    let fetch = |args: &[&str]| scratch.run(&[&["fetch", "--seed", &seed], args].concat());

    let facts = fetch(&["--json"]).clean().json();
    let expected = json!({"schema": 1, "platform": "nocloud", "instance_id": "one", "hostname": "web1",
        "ssh_keys": [KEY_A], "attributes": {}, "warnings": []});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&facts[key], value));
    assert!(facts["network"].to_string().contains("192.0.2.10/24"));

    let table = fetch(&[]).clean().out;
    assert!(table.contains("\nhostname     web1\n") && !table.contains('\u{1b}'), "{table}");
    assert_eq!(fetch(&["instance-id"]).clean().out, "one\n");
    assert_eq!(fetch(&["ssh_keys"]).clean().out, format!("{KEY_A}\n"));
    fetch(&["hostnam"]).exits(2).says("did you mean `hostname`?");
    assert_eq!(scratch.stamps(&[""]), before);
}

#[test]
fn a_dry_run_writes_nothing_and_shows_what_apply_then_writes() {
    let scratch = Scratch::new();
    let seed = scratch.put("etc/hostname", "baked\n").usual_seed();
    let before = scratch.stamps(&[""]);
    let diff = scratch.run(&["apply", "--dry-run", "--seed", &seed]).clean().out;
    assert_eq!(scratch.stamps(&[""]), before);
    assert!(diff.contains("--- a/etc/hostname\n+++ b/etc/hostname\n@@ -1 +1 @@\n-baked\n+web1\n"), "{diff}");
    assert!(diff.contains("# create the user debian") && diff.contains(&format!("+++ b/{AUTHORIZED_KEYS}")));

    scratch.apply(&seed).clean();
    for file in diff.split("\n+++ b/").skip(1) {
        let added = file.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix('+')?)));
        assert_eq!(scratch.read(file.lines().next().unwrap()), added.collect::<String>());
    }
}

#[test]
fn status_shows_each_step() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["status"]).clean().out, "status: not-started\n");
    scratch.run(&["status", "--wait", "--timeout", "0"]).exits(1).says("still not-started");
    scratch.apply(&scratch.usual_seed()).clean();
    let text = scratch.run(&["status", "--wait"]).clean().out;
    assert!(text.starts_with("status: done\nplatform: nocloud\ninstance: one (first boot)\n"), "{text}");
    assert_eq!(scratch.status()["schema"], 1);
    for name in ["fetch", "hostname", "network", "account", "ssh-keys", "host-keys"] {
        assert_eq!(scratch.step(name)["status"], "done");
        assert!(text.contains(name));
    }
}

#[test]
fn a_run_that_was_killed_is_an_error_and_not_awaited() {
    let scratch = Scratch::new();
    scratch.stand_in("useradd", "kill -9 $PPID").apply(&scratch.usual_seed()).exits(-1);
    assert!(scratch.run(&["status", "--wait"]).exits(1).out.contains("cut off"));
}

#[test]
fn user_data_is_stored_for_root_alone_and_never_shown() {
    let scratch = Scratch::new();
    let seed = scratch.seed(&[("meta-data", ""), ("user-data", "#cloud-config\n# hunter2\n")]);
    for args in [&["fetch"][..], &["fetch", "--json"], &["apply", "--dry-run"], &["apply"], &["status"]] {
        scratch.run(&[args, &["-vv", "--seed", &seed]].concat()).hides("hunter2");
    }
    assert_eq!(scratch.read("var/lib/firstlight/user-data"), "#cloud-config\n# hunter2\n");
    assert_eq!(scratch.mode("var/lib/firstlight/instance.json"), 0o600);
    scratch.assert_private("hunter2");
}

#[test]
fn usage_errors_exit_with_2() {
    let scratch = Scratch::new();
    for args in [
        &["bogus"][..],
        &["apply", "--stage", "late"],
        &["apply", "--user", "a b"],
        &["detect", "--provider", "x"],
        &["apply", "--timeout", "soon"],
    ] {
        scratch.run(args).exits(2);
    }
}
