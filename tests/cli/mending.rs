//! What an owner does when something has gone wrong: look, check, turn off, clean.

use serde_json::{Value, json};

use crate::images::{Kind, make_image};
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};

#[test]
fn a_failure_that_is_not_retried_stays_until_it_succeeds_or_the_instance_changes() {
    let scratch = Scratch::new();
    let apply = |id| scratch.apply_user_data(id, &[], "#cloud-config\nhostname: a");
    apply("one").clean();
    // Commands run only on a live root, so the state says what the boot tests see happen.
    let mut state: Value = serde_json::from_str(&scratch.read("var/lib/firstlight/state.json")).unwrap();
    state["instance"]["failures"] = json!({"command:runcmd": {"step": "runcmd", "stage": "final", "errors": ["it broke"], "commands": []}});
    scratch.put("var/lib/firstlight/state.json", state.to_string());

    apply("one").exits(1).says("`firstlight apply --only runcmd` runs it again");
    let seed = scratch.path("seed").display().to_string();
    for more in [["--stage", "early"], ["--only", "hostname"], ["--dry-run", "-v"]] {
        scratch.reboot().run(&[&["apply", "--seed", &seed][..], &more].concat()).exits(0);
    }
    scratch.run(&["apply", "--stage", "early"]).exits(0);
    assert_eq!(
        [&scratch.step("runcmd")["errors"], &scratch.step("runcmd")["earlier"]],
        [&json!(["it broke"]), &json!(true)]
    );
    assert!(scratch.run(&["status"]).exits(1).out.contains("error: it broke"));
    assert!(scratch.run(&["logs"]).clean().out.contains("[ earlier] runcmd: failed earlier"));
    assert!(scratch.run(&["summary"]).clean().out.ends_with("error in runcmd; see `firstlight status`\n"));
    assert!(scratch.has("run/firstlight/summary-pending"));

    apply("two").clean();
    assert_eq!(scratch.status()["status"], "done");
}

#[test]
fn a_missing_package_manager_is_remembered() {
    let scratch = Scratch::new();
    scratch.cloud_config("packages: [git]").exits(1);
    scratch.reboot().run(&["apply"]).exits(1).says("--only packages");
}

#[test]
fn the_step_for_login_keys_is_not_the_key_for_host_keys() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    let host_key = scratch.read("etc/ssh/ssh_host_ed25519_key");
    scratch.put(AUTHORIZED_KEYS, "").run(&["apply", "--only", "ssh-keys"]).clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
    assert_eq!(scratch.read("etc/ssh/ssh_host_ed25519_key"), host_key);
}

#[test]
fn a_new_instance_that_one_step_has_met_still_has_its_first_boot() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    let seed = scratch.reboot().seed(&[("meta-data", &format!("instance-id: two\npublic-keys: [{KEY_A}]"))]);
    scratch.run(&["apply", "--only", "hostname", "--seed", &seed]).exits(0).says("this is a new instance");
    for is_first in [true, false] {
        scratch.reboot().apply(&seed).exits(0);
        assert_eq!(scratch.status()["first_boot"], is_first);
    }
}

#[test]
fn the_summary_is_due_on_a_first_boot_only() {
    let scratch = Scratch::new();
    scratch.nic("eth0", "52:54:00:00:00:01").fact("sys/class/net/eth0/operstate", "down\n");
    let gateway = u32::from_ne_bytes([192, 0, 2, 1]);
    scratch.fact(
        "proc/net/route",
        format!("Iface\neth0\t00000000\t{gateway:08X}\t0003\t0\t0\t0\t00000000\t0\n"),
    );
    let (any, rest) = (format!("{0:032} 00 {0:032} 00", 0), "00000400 00000001 00000000 00000003");
    scratch
        .fact("proc/net/ipv6_route", format!("{any} fe80{:028} {rest} eth0\n{any} {:032} {rest} lo\n", 1, 0));
    scratch.apply(&scratch.usual_seed()).clean();
    assert!(scratch.has("run/firstlight/summary-pending"));
    let text = scratch.run(&["summary", "--wait"]).clean().out;
    let facts = "instance: one on nocloud\ninterface eth0 (52:54:00:00:00:01, down): no address\n\
        default route: via 192.0.2.1 on eth0\ndefault route: via fe80::1 on eth0\nfinished ";
    assert!(text.starts_with(facts) && text.ends_with(" s into the boot: done\n"), "{text}");
    scratch.reboot().apply(&scratch.usual_seed()).clean();
    assert!(!scratch.has("run/firstlight/summary-pending"));
}

#[test]
fn user_data_is_printed_merged_and_rendered_or_as_it_came() {
    let scratch = Scratch::new();
    scratch.run(&["user-data"]).exits(1).says("no instance is stored");
    let raw = "## template: jinja\r\n#cloud-config\r\nwrite_files: [{path: /a, permissions: '0600', content: \"{{ v1.instance_id }}\\nb\\n\"}]";
    let seed = scratch.seed(&[
        ("meta-data", "instance-id: one"),
        ("user-data", raw),
        ("vendor-data", "#!/bin/sh\necho hi\n"),
    ]);
    scratch.put("etc/cloud/cloud.cfg", "hostname: image").apply(&seed).clean();
    assert_eq!(scratch.run(&["user-data", "--raw"]).clean().out, raw);
    let merged = scratch.run(&["user-data"]).clean().out;
    let body = "hostname: image\nwrite_files:\n  - path: /a\n    permissions: \"0600\"\n    content: |\n      one\n      b\n";
    assert!(merged.contains(body) && merged.ends_with("# | #!/bin/sh\n# | echo hi\n"), "{merged}");
    scratch.check_file("merged", &merged, &["--strict"]).clean();
}

#[test]
fn a_dry_run_begins_with_whether_the_instance_is_new() {
    let scratch = Scratch::new();
    let first_lines = |id: &str| {
        let seed = scratch.seed(&[("meta-data", &format!("instance-id: {id}\nlocal-hostname: new"))]);
        let ran = scratch.run(&["apply", "--dry-run", "--seed", &seed]).exits(0);
        let first = ran.err.lines().next().unwrap().to_owned();
        assert!(ran.out.starts_with(&format!("# {first}\n")), "{}", ran.out);
        first
    };
    assert_eq!(first_lines("one"), "a new instance: its id is `one`, and the stored id is none");
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(first_lines("one"), "the same instance: its id is `one`, and the stored id is `one`");
    assert_eq!(first_lines("two"), "a new instance: its id is `two`, and the stored id is `one`");
}

#[test]
fn fetch_says_when_the_name_and_keys_come_from_user_data() {
    let scratch = Scratch::new();
    let user_data = format!(
        "#cloud-config\nhostname: web9\npassword: hunter2\nusers: [{{name: a, ssh_authorized_keys: [{KEY_A}]}}]"
    );
    let seed = scratch.seed(&[("meta-data", "instance-id: one"), ("user-data", &user_data)]);
    let fetch = |args: &[&str]| scratch.run(&[&["fetch", "--seed", &seed], args].concat()).hides("hunter2");
    let table = fetch(&[]).clean().out;
    assert!(
        table.contains("web9 (from user-data)\nssh_keys ") && table.matches("(from user-data)").count() == 2,
        "{table}"
    );
    assert_eq!(fetch(&["--json"]).json()["from_user_data"], json!({"hostname": "web9", "ssh_keys": [KEY_A]}));
    fetch(&["hostname"]).exits(1).says("user-data sets the host name web9");
}

#[test]
fn a_disc_with_the_wrong_label_is_named_by_detect_and_check() {
    let scratch = Scratch::new();
    let disc = scratch.device("sr0");
    make_image(Kind::Iso, "SEED", &[("meta-data", b"instance-id: a"), ("user-data", b"")], &disc);
    std::fs::write(scratch.device("vda"), [0; 65536]).unwrap();
    scratch.device("vdb");
    let ran = scratch
        .run(&["detect", "-v"])
        .exits(3)
        .says("sr0: its label is `SEED`, and a seed's is cidata or config-2");
    ran.says("vda: it holds no file system").says("vdb: it cannot be read");
    let out = scratch.run(&["check", disc.to_str().unwrap()]).exits(1).out;
    assert!(out.contains("it has the label `SEED`, so boot would not find it; label it `cidata`"), "{out}");

    make_image(
        Kind::Iso,
        "CIDATA",
        &[("meta-data", b"instance-id: a"), ("user-data", b"")],
        &scratch.device("sr1"),
    );
    scratch.run(&["detect", "-v"]).exits(0).hides("sr1: ").says("passed over");
    scratch.run(&["check", scratch.device("sr1").to_str().unwrap()]).clean();
}

#[test]
fn check_takes_several_files_and_knows_the_time_zones() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path("b"), "#cloud-config\ntimezone: oslo").unwrap();
    let out =
        scratch.check_file("a", "#cloud-config\ntimezone: Europe/Olso", &["b"]).exits(1).says("2 errors").out;
    let line = ":2:11: error: `timezone` is not a known time zone; did you mean `Europe/Oslo`?\n";
    assert_eq!(out, format!("a{line}b{line}"));
    for zone in ["UTC", "US/Eastern", "Etc/GMT+1", "{{ ds.meta_data.zone }}"] {
        scratch
            .check_file("a", &format!("## template: jinja\n#cloud-config\ntimezone: {zone}"), &["--strict"])
            .clean();
    }
}

#[test]
fn check_notes_a_seed_that_lets_nobody_in() {
    let scratch = Scratch::new();
    let keys = format!("ssh_authorized_keys: [{KEY_A}]");
    for (body, notes) in [
        ("hostname: a", 1),
        (&format!("{keys}\nusers: [{{name: a}}]"), 1),
        (&keys, 0),
        ("password: a", 0),
        ("users: [{name: a, ssh_import_id: ['gh:a']}]", 0),
    ] {
        let seed = scratch
            .seed(&[("meta-data", "instance-id: a"), ("user-data", &format!("#cloud-config\n{body}"))]);
        let report = scratch.run(&["check", "--strict", "--json", &seed]).clean().json();
        assert_eq!(report["notes"].as_array().unwrap().len(), notes, "{body}");
    }
}

#[test]
fn either_off_switch_stops_every_stage() {
    let (by_file, by_kernel) = (Scratch::new(), Scratch::new());
    by_file.put("etc/firstlight/disabled", "");
    by_kernel.fact("proc/cmdline", "quiet firstlight=disabled\n");
    for scratch in [by_file, by_kernel] {
        let (seed, before) = (scratch.usual_seed(), scratch.stamps(&[""]));
        scratch.run(&["apply", "--stage", "early", "--seed", &seed]).clean().says("turned off by");
        scratch.apply(&seed).exits(1).says("turned off by");
        assert_eq!(scratch.run(&["status", "--wait"]).clean().out, "status: disabled\n");
        assert_eq!(scratch.stamps(&[""]), before);
    }
}

#[test]
fn clean_removes_what_it_is_asked_to_and_says_who_can_still_log_in() {
    let scratch = Scratch::new();
    scratch
        .apply_user_data(
            "one",
            &[KEY_A],
            "#cloud-config\nusers: [default, {name: ann, plain_text_passwd: a, lock_passwd: false}]",
        )
        .clean();
    scratch.put(AUTHORIZED_KEYS, format!("{}{KEY_B}\n", scratch.read(AUTHORIZED_KEYS)));
    let (log, seed) = ("var/log/firstlight/a.log", "var/lib/cloud/seed/nocloud/meta-data");
    scratch.put(log, "").put(seed, "").put("etc/machine-id", "1234");

    let ran = scratch
        .run(&["clean", "--seed", "elsewhere.iso"])
        .clean()
        .says("ann, with a password")
        .hides("root,");
    let keys: Vec<_> = ran.err.lines().filter(|line| line.contains("debian, with the key SHA256:")).collect();
    assert!(
        keys[0].ends_with("(written by Firstlight)") && keys[1].ends_with("(not Firstlight's)"),
        "{keys:?}"
    );
    assert_eq!((scratch.has(log), scratch.has(seed), &*scratch.read("etc/machine-id")), (true, true, "1234"));

    scratch.run(&["clean", "--seed", "--logs", "--machine-id", "--reboot"]).clean().says("no reboot");
    assert_eq!(
        (scratch.has(log), scratch.has(seed), &*scratch.read("etc/machine-id")),
        (false, false, "uninitialized\n")
    );
}

#[test]
fn each_commands_help_has_its_own_options_first_and_an_example() {
    let scratch = Scratch::new();
    let [definition, ..] = firstlight::cli::definitions();
    for name in definition.get_subcommands().map(|command| command.get_name()) {
        let help = scratch.run(&[name, "--help"]).clean().out;
        let [own, common, example] =
            ["\nOptions:", "\nCommon options:", "\nExample"].map(|it| help.find(it).unwrap());
        assert!(own < common && help[example..].contains(&format!("firstlight {name}")), "{help}");
    }
}
