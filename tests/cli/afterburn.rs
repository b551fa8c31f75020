//! Afterburn's command lines.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::scratch::{KEY_A, KEY_B, Ran, Scratch};
use crate::{meta_data, network_config, tools};

const KEYS: &str = "home/core/.ssh/authorized_keys.d/afterburn";
const SEED: &str = "var/lib/cloud/seed/nocloud";

/// The user `core`, and a NoCloud seed folder.
fn machine() -> Scratch {
    let scratch = Scratch::new();
    scratch.put("etc/passwd", "root:x:0:0::/root:/bin/sh\ncore:x:500:501::/home/core:/bin/sh\n");
    scratch.put("home/core/.profile", "").put(&format!("{SEED}/user-data"), "");
    scratch.offer("meta-data", &meta_data("one", "web1.example", &[KEY_A, KEY_B]));
    scratch
}

impl Scratch {
    fn offer(&self, file: &str, contents: &str) -> &Self {
        self.put(&format!("{SEED}/{file}"), contents)
    }

    fn line(&self, line: &str) -> Ran {
        Ran::of(self.command().args(line.split_whitespace()))
    }

    fn jobs(&self, jobs: &str) -> Ran {
        self.line(&format!("--provider=nocloud {jobs}"))
    }
}

#[test]
fn every_spelling_writes_the_host_name() {
    let scratch = machine();
    scratch.fact("proc/cmdline", "quiet ignition.platform.id=nocloud\n");
    for line in [
        "--provider=nocloud --hostname=/name",
        "--hostname /name --provider nocloud -vv --timeout 5s",
        "multi --provider nocloud --hostname=/name",
        "-v multi --cmdline --hostname /name",
        "-provider nocloud -hostname=/name -check-in",
        "-cmdline -hostname /name",
    ] {
        scratch.line(line).clean();
        assert_eq!(scratch.read("name"), "web1.example\n", "{line}");
        fs::remove_file(scratch.root.join("name")).unwrap();
    }
}

#[test]
fn only_the_named_files_are_written() {
    let scratch = machine();
    scratch.offer("network-config", &network_config("eth0", "192.0.2.10/24"));
    let before = scratch.texts("");
    scratch.jobs("--hostname=/etc/name --ssh-keys=core --check-in").clean();
    let mut after = scratch.texts("");
    assert_eq!(after.remove(KEYS).unwrap(), format!("{KEY_A}\n{KEY_B}\n"));
    assert!(after.remove("etc/name").is_some());
    assert_eq!(after, before);
    assert!(!scratch.has("run") && !scratch.has("var/lib/firstlight"));
    assert_eq!([KEYS, "etc/name", "home/core/.ssh"].map(|path| scratch.mode(path)), [0o600, 0o644, 0o755]);
    if nix::unistd::geteuid().is_root() {
        for path in scratch.stamps(&["home/core/.ssh"]).keys() {
            let found = scratch.root.join(path).metadata().unwrap();
            assert_eq!((found.uid(), found.gid()), (500, 501), "{path}");
        }
    }
    let stamps = scratch.stamps(&[""]);
    scratch.jobs("--hostname=/etc/name --ssh-keys=core").clean();
    assert_eq!(scratch.stamps(&[""]), stamps);
}

#[test]
fn the_two_command_lines_are_told_apart() {
    let scratch = machine();
    assert_eq!(scratch.line("--provider nocloud fetch hostname").clean().out, "web1.example\n");
    scratch.jobs("--ssh-keys status").exits(1).says("there is no user `status`");
    scratch.jobs("--hostname=/name apply").exits(2);
    scratch.jobs("").exits(2);
    let renamed = |args: &[&str]| Ran::of(scratch.command().arg0("/usr/bin/afterburn").args(args));
    renamed(&["--provider=nocloud"]).exits(0).says("no job");
    assert!(renamed(&["-help"]).clean().out.contains("--network-units"));
    assert!(scratch.line("--help").clean().out.contains("Afterburn"));
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let scratch = machine();
    scratch.line("--hostname=/name").exits(2).says("--cmdline");
    scratch.jobs("--cmdline --hostname=/name").exits(2);
    scratch.jobs("--user=core --hostname=/name").exits(2).says("--user");
    scratch.line("--provider=no-such-cloud --hostname=/name").exits(2).says("azurestack");
    scratch.line("render-ignition --cmdline").exits(2).says("--render-ignition-dir");
    scratch.line("--cmdline --hostname=/name").exits(3).says("ignition.platform.id");
    scratch.fact("proc/cmdline", "ignition.platform.id=nowhere\n");
    scratch.line("--cmdline --hostname=/name").exits(3).says("`nowhere`");
    assert!(!scratch.has("name"));
}

#[test]
fn keys_go_when_withdrawn_but_not_when_unreadable() {
    let scratch = machine();
    scratch.offer("meta-data", &meta_data("one", "web1", &["nonsense", KEY_A]));
    scratch.jobs("--ssh-keys=core").exits(0).says("skipped");
    scratch.offer("meta-data", &meta_data("one", "web1", &["nonsense"]));
    scratch.jobs("--ssh-keys=core").exits(0).says("earlier ones stay");
    scratch.offer("meta-data", "public-keys: [").jobs("--ssh-keys=core").exits(1);
    assert_eq!(scratch.read(KEYS), format!("{KEY_A}\n"));
    scratch.offer("meta-data", &meta_data("one", "web1", &[])).jobs("--ssh-keys=core").clean();
    assert!(!scratch.has(KEYS));
}

#[test]
fn each_job_fails_on_its_own() {
    let scratch = machine();
    scratch.put("etc/target/keep", "").offer("network-config", "version: [");
    symlink("/etc/target", scratch.root.join("home/core/.ssh")).unwrap();
    let ran = scratch.jobs("--ssh-keys=core --network-units=/units --hostname=/name --check-in").exits(1);
    ran.says("authorized_keys.d").says("--network-units: ").says("check-in: ");
    assert_eq!(scratch.read("name"), "web1.example\n");
    assert_eq!(scratch.stamps(&["etc/target"]).len(), 2);
    scratch.jobs("--hostname=/name").exits(0);
}

#[test]
fn a_missing_source_fails_but_does_not_stop_the_check_in() {
    let scratch = Scratch::new();
    scratch.jobs("--hostname=/name --check-in").exits(1).says("check-in: ");
    assert!(!scratch.has("name"));
    scratch.jobs("--check-in").clean();
}

#[test]
fn a_shell_reads_attributes_as_text() {
    let scratch = Scratch::new();
    let odd = "m1 \"big\" 'x' $HOME `id` \\ ~;#é";
    let ec2 = json!({"instance-type": odd, "instance-id": "i-1\nPATH=/x"}).to_string();
    let meta = r#"{"uuid": "u-1", "hostname": "web1.novalocal"}"#;
    let seed =
        scratch.seed(&[("openstack/latest/meta_data.json", meta), ("ec2/latest/meta-data.json", &ec2)]);
    scratch.run(&["--seed", &seed, "--attributes=/run/metadata/afterburn"]).clean();
    let written = scratch.read("run/metadata/afterburn");
    assert!(written.starts_with("AFTERBURN_OPENSTACK_HOSTNAME=web1.novalocal\n"), "{written}");
    assert!(written.lines().all(|line| line.starts_with("AFTERBURN_OPENSTACK_")), "{written}");
    let script = r#". ./run/metadata/afterburn; printf %s "$AFTERBURN_OPENSTACK_INSTANCE_TYPE""#;
    assert_eq!(tools::run(tools::command("sh").args(["-c", script]).current_dir(&scratch.root)), odd);
    assert_eq!(scratch.run(&["--seed", &seed, "--attributes=/dev/stdout"]).clean().out, written);
}

#[test]
fn paths_stay_beneath_the_root_and_get_it_only_once() {
    let scratch = machine();
    symlink(&scratch.root, scratch.path("alias")).unwrap();
    let outside = scratch.path("").canonicalize().unwrap().join("outside");
    for (given, lands) in [
        (scratch.root.join("a"), "a"),
        (scratch.path("alias/b"), "b"),
        ("root/etc/c".into(), "etc/c"),
        ("/../d".into(), "d"),
        ("outside".into(), &outside.to_str().unwrap()[1..]),
    ] {
        let mut command = scratch.command();
        Ran::of(command.args(["--provider=nocloud", "--hostname"]).arg(given).current_dir(scratch.path("")))
            .clean();
        assert_eq!(scratch.read(lands), "web1.example\n");
    }
    assert!(!outside.exists());
}

#[test]
fn a_file_keeps_its_mode_and_a_pipe_is_not_replaced() {
    let scratch = machine();
    scratch.put("name", "old\n");
    fs::set_permissions(scratch.root.join("name"), fs::Permissions::from_mode(0o640)).unwrap();
    tools::run(tools::command("mkfifo").arg(scratch.root.join("pipe")));
    scratch.jobs("--hostname=/name --attributes=/pipe").exits(1).says("not a regular file");
    assert_eq!((scratch.read("name").as_str(), scratch.mode("name")), ("web1.example\n", 0o640));
    assert!(scratch.root.join("pipe").metadata().unwrap().file_type().is_fifo());
}

#[test]
fn network_units_replace_only_earlier_ones() {
    let scratch = machine();
    scratch.jobs("--network-units=/run/units").clean();
    assert!(scratch.has("run/units") && scratch.texts("run/units").is_empty());
    scratch.put("run/units/mine.network", "[Match]\n");
    for (nic, address) in [("eth0", "192.0.2.10/24"), ("eth1", "192.0.2.11/24")] {
        scratch
            .offer("network-config", &network_config(nic, address))
            .jobs("--network-units=/run/units")
            .clean();
        let mut units = scratch.texts("run/units");
        assert!(units.remove("run/units/mine.network").is_some());
        assert_eq!(units.len(), 1, "{units:?}");
        assert!(units.values().all(|unit| unit.contains(&format!("Address={address}"))), "{units:?}");
    }
    assert!(!scratch.has("etc/systemd"));
}
