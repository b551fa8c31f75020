//! The binary under the name `cloud-init`.

use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;

use crate::scratch::{KEY_A, Ran, Scratch};
use crate::{meta_data, network_config};

const SSHD_DROP_IN: &str = "etc/ssh/sshd_config.d";

impl Scratch {
    pub fn cloud_init(&self, line: &str) -> Ran {
        Ran::of(self.command().arg0("/usr/bin/cloud-init").args(line.split_whitespace()))
    }

    pub fn apply_whole_seed(&self, user_data: &str) -> Ran {
        self.apply(&self.seed(&[
            ("meta-data", &meta_data("one", "web1", &[KEY_A])),
            ("user-data", &format!("#cloud-config\n{user_data}\n")),
            ("network-config", &network_config("eth0", "192.0.2.10/24")),
        ]))
    }
}

#[test]
fn the_first_number_of_the_version_satisfies_vmware_tools() {
    let scratch = Scratch::new();
    let out = scratch.cloud_init("-v").clean().out;
    let numbers: Vec<u32> = out.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).take(2).collect();
    assert!(numbers >= vec![21, 1], "{out}");
    assert!(out.contains(scratch.run(&["--version"]).out.trim()), "{out}");
    assert_eq!(scratch.cloud_init("--version").clean().out, out);
}

#[test]
fn status_has_cloud_inits_words_and_exit_codes() {
    let scratch = Scratch::new();
    assert_eq!(scratch.cloud_init("status").clean().out, "status: not started\n");
    scratch.run(&["apply", "--stage", "early"]).exits(3);
    assert_eq!(scratch.cloud_init("status --wait").clean().out, "status: disabled\n");

    scratch.apply_whole_seed("").clean();
    assert_eq!(scratch.cloud_init("status -w").clean().out, "status: done\n");
    let long = scratch.cloud_init("status --long").clean().out;
    assert!(long.ends_with("nocloud\nerrors: []\nrecoverable_errors: {}\n"), "{long}");

    let scratch = Scratch::new();
    scratch.apply_whole_seed("no_such_key: 1").exits(0);
    let long = scratch.cloud_init("status --wait --long").exits(2).out;
    assert!(long.starts_with("status: done\nextended_status: degraded done\n"), "{long}");
    assert!(long.contains("WARNING:\n\t- ") && long.contains("no_such_key"), "{long}");

    let scratch = Scratch::new();
    scratch.put("etc/hostname/in-the-way", "").apply_whole_seed("").exits(1);
    let long = scratch.cloud_init("status -l").exits(1).out;
    assert!(long.starts_with("status: error\n") && long.contains("errors:\n\t- hostname: "), "{long}");
}

#[test]
fn status_waits_only_when_asked() {
    let scratch = Scratch::new();
    scratch.put("etc/firstlight/config.d/short.yaml", "timeout: 200ms");
    assert_eq!(scratch.cloud_init("status --wait").exits(1).says("gave up").out, "status: not started\n");

    scratch.put("run/firstlight/status.json", r#"{"status": "running"}"#);
    assert_eq!(scratch.cloud_init("status").clean().out, "status: running\n");
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| scratch.cloud_init("status --wait"));
        scratch.run(&["apply", "--timeout=60s", "--seed", &scratch.usual_seed()]).clean();
        assert_eq!(waiter.join().unwrap().clean().out, "status: done\n");
    });
}

#[test]
fn clean_removes_only_what_its_flags_name() {
    let scratch = Scratch::new();
    scratch.put("etc/ssh/sshd_config", "Include /etc/ssh/sshd_config.d/*.conf\n");
    scratch.put("var/log/firstlight/runcmd.log", "").put("var/lib/cloud/seed/other/deep/file", "");
    scratch.put("etc/machine-id", "0123\n").put("srv/seed/keep", "");
    symlink("/srv/seed", scratch.root.join("var/lib/cloud/seed/link")).unwrap();
    scratch.apply_whole_seed("ssh_pwauth: false").exits(0);
    let left = || {
        [
            scratch.has("var/log/firstlight"),
            scratch.has("var/lib/cloud/seed"),
            scratch.read("etc/machine-id") != "uninitialized\n",
            !scratch.texts(SSHD_DROP_IN).is_empty(),
            !scratch.network_text().is_empty(),
        ]
    };

    let flags = ["", "--logs", "--seed", "--machine-id", "--configs ssh_config", "-c all"];
    for (gone, flag) in flags.into_iter().enumerate() {
        scratch.cloud_init(&format!("clean {flag}")).clean();
        assert_eq!(left(), std::array::from_fn(|index| index >= gone), "after clean {flag}");
    }
    assert!(scratch.has("srv/seed/keep"));
    assert_eq!(scratch.cloud_init("status").clean().out, "status: not started\n");
    scratch.apply_whole_seed("").exits(0);
    assert_eq!(scratch.status()["first_boot"], true);
}

#[test]
fn cleaning_another_root_does_not_reboot() {
    let scratch = Scratch::new();
    scratch.stand_in("systemctl", &format!("touch {}", scratch.path("called").display()));
    scratch.cloud_init("clean -lsr").clean().says("no reboot");
    assert!(!scratch.path("called").exists());
}

#[test]
fn anything_else_is_refused_and_changes_nothing() {
    let scratch = Scratch::new();
    scratch.apply_whole_seed("").clean();
    let before = scratch.stamps(&[""]);
    for line in ["init --local", "modules --mode=final", "analyze show", "apply"] {
        scratch.cloud_init(line).exits(2).says("is not supported: this is Firstlight");
    }
    for line in ["", "--debug init", "status --format xml", "clean --configs fstab", "-v clean"] {
        assert_eq!(scratch.cloud_init(line).exits(2).out, "");
    }
    assert_eq!(scratch.stamps(&[""]), before);
}

#[test]
fn single_repeats_a_module_only_when_told_to() {
    let scratch = Scratch::new();
    scratch.put("etc/firstlight/config.d/seed.yaml", "seed: /seed");
    scratch.put("seed/meta-data", meta_data("one", "web1", &[KEY_A]));
    scratch.put("seed/user-data", "#cloud-config\nwrite_files: [{path: /etc/app, content: fresh}]");
    scratch.run(&["apply"]).clean();
    scratch.put("etc/app", "edited").put("etc/hostname", "mine");
    scratch.cloud_init("single --name write_files").clean();
    assert_eq!(scratch.read("etc/app"), "edited");
    scratch.cloud_init("single --name cc_write_files --frequency always").clean();
    assert_eq!([scratch.read("etc/app"), scratch.read("etc/hostname")], ["fresh", "mine"]);
    scratch.cloud_init("single -n write_fils").exits(1).says("did you mean");
}

#[test]
fn schema_gives_a_verdict_and_marks_the_lines() {
    let scratch = Scratch::new();
    let file = scratch.root.join("config.yaml").display().to_string();
    scratch.put("config.yaml", "#cloud-config\nruncmd: [ls]\n");
    assert_eq!(
        scratch.cloud_init(&format!("schema -c {file}")).clean().out,
        format!("Valid schema {file}\n")
    );
    scratch.put("config.yaml", "#cloud-config\nruncmd: [ls]\nrun_cmds: [ls]\n");
    let out = scratch.cloud_init(&format!("schema -c {file} --annotate")).exits(1).says("Invalid schema").out;
    assert!(out.contains("runcmd: [ls]\nrun_cmds: [ls]\t\t# E1\n") && out.contains("\n# E1: "), "{out}");
    scratch.cloud_init("schema").exits(1);

    scratch.apply_whole_seed("ssh_pwauth: false").exits(0);
    assert_eq!(scratch.cloud_init("schema --system").clean().out, "Valid schema user-data\n");
    scratch.apply_whole_seed("no_such_key: s3cret").exits(0);
    assert!(scratch.cloud_init("schema --system").exits(1).hides("s3cret").out.contains("no_such_key"));
}
