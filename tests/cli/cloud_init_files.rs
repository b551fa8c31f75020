//! `cloud_init_files: true`, and the commands that read those files.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::meta_data;
use crate::scratch::{KEY_A, Ran, Scratch};

const KEY: &str = "etc/firstlight/config.d/files.yaml";
const CLOUD: &str = "var/lib/cloud";
const BOOT_FINISHED: &str = "var/lib/cloud/instance/boot-finished";
const RESULT: &str = "run/cloud-init/result.json";
const HOST_KEY: &str = "etc/ssh/ssh_host_ed25519_key";

fn with_files() -> Scratch {
    let scratch = Scratch::new();
    scratch.put(KEY, "cloud_init_files: true");
    scratch
}

impl Scratch {
    pub fn seed_of(&self, id: &str, user_data: &str) -> String {
        let user_data = format!("#cloud-config\n{user_data}\n");
        self.seed(&[("meta-data", &meta_data(id, "web1", &[KEY_A])), ("user-data", &user_data)])
    }

    fn boots_as_new(&self, seed: &str) -> bool {
        self.reboot().apply(seed).exits(0);
        self.status()["first_boot"] == true
    }

    fn v1_of(&self, path: &str) -> Value {
        serde_json::from_str::<Value>(&self.read(path)).unwrap()["v1"].take()
    }

    fn shell(&self, script: &str) {
        Ran::of(Command::new("sh").args(["-ec", script]).current_dir(&self.root)).clean();
    }

    fn end_marks(&self) -> [bool; 3] {
        [BOOT_FINISHED, RESULT, "var/lib/cloud/data/result.json"].map(|path| self.has(path))
    }
}

#[test]
fn a_boot_leaves_the_files_and_no_secret_for_others() {
    let scratch = with_files();
    let more = "site: north\ndb: {admin-password: s3cret, api_key: s3cret}\nhook: https://a:s3cret@h/\n";
    let meta_data = meta_data("one", "web1", &[KEY_A]) + more;
    let seed = scratch.seed(&[("meta-data", &meta_data), ("user-data", "#cloud-config\n# s3cret\n")]);
    scratch.put("etc/cloud/cloud.cfg.d/a.cfg", "final_message: s3cret").shell("chmod 600 etc/cloud/*/a.cfg");
    scratch.run(&["apply", "--dry-run", "--seed", &seed]).clean();
    assert!(!scratch.has(CLOUD) && !scratch.has("run/cloud-init"));

    scratch.apply(&seed).clean();
    scratch.assert_private("s3cret");
    assert_eq!(scratch.end_marks(), [true; 3]);
    assert_eq!(scratch.read("var/lib/cloud/instances/one/user-data.txt"), "#cloud-config\n# s3cret\n");
    assert_eq!(scratch.read("var/lib/cloud/data/instance-id"), "one\n");
    assert_eq!(scratch.read("run/cloud-init/cloud-id"), "nocloud\n");
    assert_eq!(scratch.v1_of(RESULT), json!({"datasource": "DataSourceNoCloud", "errors": []}));
    assert_eq!(scratch.v1_of("run/cloud-init/instance-data.json")["public_ssh_keys"], json!([KEY_A]));
    assert!(scratch.read("run/cloud-init/instance-data.json").contains("north"));

    let query = |words: &str| scratch.cloud_init(&format!("query {words}"));
    assert_eq!(query("ds.meta_data.db.admin_password").clean().out, "s3cret\n");
    assert_eq!(query("instance-id").clean().out, "one\n");
    assert_eq!(query("--list-keys ds.meta_data.db").clean().out, "admin-password\napi_key\n");
    assert_eq!(query("-f {{v1.local_hostname|upper}}/{{ds.meta_data.site}}").clean().out, "WEB1/north\n");
    assert_eq!(query("--all").clean().json()["userdata"], "#cloud-config\n# s3cret\n");
    for wrong in ["", "v1.nothing", "-l v1.instance_id", "-f {{nothing}}", "-a -i /nonexistent"] {
        assert_eq!(query(wrong).exits(1).out, "");
    }
}

#[test]
fn without_the_key_there_are_none_and_the_folder_means_nothing() {
    let scratch = Scratch::new();
    let seed = scratch.seed_of("one", "");
    assert!(scratch.boots_as_new(&seed) && !scratch.has(CLOUD) && !scratch.has("run/cloud-init"));
    scratch.cloud_init("query --all").exits(1).says("cloud_init_files");
    // The package comes, goes, and comes again.
    assert!(!scratch.put(KEY, "cloud_init_files: true").boots_as_new(&seed) && scratch.has(BOOT_FINISHED));
    scratch.put(KEY, "").shell("rm -r var/lib/cloud");
    assert!(!scratch.boots_as_new(&seed));
    assert!(!scratch.put(KEY, "cloud_init_files: true").boots_as_new(&seed));
}

#[test]
fn the_end_is_marked_only_once_this_boot_is_over() {
    let scratch = with_files();
    let stage = |name: &str, seed: &str| scratch.run(&["apply", "--stage", name, "--seed", seed]);
    let seed = scratch.seed_of("one", "");
    stage("early", &seed).clean();
    assert_eq!(scratch.end_marks(), [true; 3], "no later stage has work");

    let seed = scratch.seed_of("two", "write_files: [{path: /etc/passwd/x, defer: true}]");
    scratch.reboot();
    stage("early", &seed).exits(0);
    assert_eq!(scratch.end_marks(), [false; 3]);
    assert!(!scratch.has("var/lib/cloud/instances/one/boot-finished"));
    let v1 = scratch.v1_of("run/cloud-init/status.json");
    assert!(v1["init-local"]["finished"].is_f64() && v1["modules-final"]["start"].is_null(), "{v1:#}");

    stage("final", &seed).exits(1);
    assert_eq!(scratch.end_marks(), [true; 3]);
    let errors = scratch.v1_of(RESULT)["errors"].take();
    assert!(errors[0].as_str().unwrap().contains("/etc/passwd/x"), "{errors}");
    let status = scratch.cloud_init("status --format json").exits(1).json();
    assert_eq!([&status["errors"], &status["modules-final"]["errors"]], [&errors; 2]);
    assert_eq!([&status["status"], &status["datasource"]], ["error", "nocloud"]);
    let yaml = scratch.cloud_init("status --format yaml").exits(1).out;
    assert_eq!(firstlight::yaml::parse_or_null(yaml.as_bytes()).to_json()["errors"], errors);
    assert!(yaml.contains("\nstatus: error\n"), "{yaml}");
}

#[test]
fn those_who_wait_are_released_without_an_instance_too() {
    let scratch = with_files();
    scratch.apply("/nonexistent").exits(1);
    assert_eq!(scratch.end_marks(), [true; 3]);
    assert!(scratch.boots_as_new(&scratch.seed_of("one", "")));

    scratch.reboot().put("var/lib/firstlight/state.json", r#"{"format": 99}"#).run(&["apply"]).exits(1);
    assert!(scratch.read(RESULT).contains("format 99"));
}

#[test]
fn removing_the_instances_folder_resets_the_machine() {
    let scratch = with_files();
    let seed = scratch.seed_of("one", "");
    assert!(scratch.boots_as_new(&seed));
    for (script, resets) in [
        ("rm -r var/lib/cloud", true),
        ("rm -r var/lib/cloud/*", true),
        ("rm -r var/lib/cloud/instance*", true),
        ("rm -r var/lib/cloud/instances/*", true),
        // Our `boot-finished` is no sign that cloud-init did the work.
        ("rm -r var/lib/firstlight", true),
        ("rm -r var/lib/cloud/instance var/lib/cloud/data", false),
        ("rm -r var/lib/cloud/*; echo LABEL=cloud /var/lib/cloud xfs nofail >etc/fstab", false),
        ("rm etc/fstab; mv var/lib/cloud away; ln -s ../../volume/cloud var/lib/cloud", false),
    ] {
        let host_key = scratch.read(HOST_KEY);
        scratch.shell(script);
        let before = scratch.stamps(&["var"]);
        let preview = scratch.reboot().run(&["apply", "--dry-run", "--seed", &seed]).exits(0).out;
        assert_eq!((preview.contains(HOST_KEY), scratch.stamps(&["var"])), (resets, before), "{script}");
        assert_eq!(
            [scratch.boots_as_new(&seed), scratch.read(HOST_KEY) != host_key],
            [resets; 2],
            "{script}"
        );
        assert!(!scratch.boots_as_new(&seed) && scratch.has(BOOT_FINISHED), "{script}");
    }
}

#[test]
fn a_removal_between_the_stages_waits_for_the_next_boot() {
    let scratch = with_files();
    let seed = scratch.seed_of("one", "");
    scratch.apply(&seed).clean();
    scratch.shell("rm -r var/lib/cloud");
    let host_key = scratch.read(HOST_KEY);
    scratch.run(&["apply", "--stage", "final", "--seed", &seed]).clean();
    assert_eq!(scratch.read(HOST_KEY), host_key);
    assert!(scratch.boots_as_new(&seed));
}

#[test]
fn files_that_could_not_be_written_were_not_removed() {
    let scratch = with_files();
    let seed = scratch.seed_of("one", "");
    scratch
        .put("var/lib/cloud/instances", "in the way")
        .apply(&seed)
        .exits(0)
        .says("/var/lib/cloud/instances");
    scratch.shell("rm var/lib/cloud/instances");
    assert!(!scratch.boots_as_new(&seed) && scratch.has(BOOT_FINISHED));
}

#[test]
fn a_takeover_outlasts_a_boot_that_found_no_source() {
    let scratch = with_files();
    scratch
        .put("var/lib/cloud/data/instance-id", "ONE\n")
        .put("var/lib/cloud/instances/ONE/boot-finished", "");
    scratch.shell("ln -s instances/ONE var/lib/cloud/instance");
    scratch.apply("/nonexistent").exits(1);
    assert!(!scratch.boots_as_new(&scratch.seed_of("one", "")));
    assert!(scratch.has("var/lib/cloud/instances/ONE/user-data.txt"));
}

#[test]
fn an_id_is_one_name_and_clean_spares_the_owners_files() {
    let scratch = with_files();
    scratch.put("var/lib/cloud/scripts/per-boot/README", "");
    let ids = ["'..'", "../../../etc/x", &"long".repeat(70)];
    for id in ids {
        scratch.apply(&scratch.seed_of(id, "")).exits(0);
        assert!(scratch.has(BOOT_FINISHED), "{id}");
    }
    assert_eq!(fs::read_dir(scratch.root.join("var/lib/cloud/instances")).unwrap().count(), ids.len());
    scratch.put(KEY, "").run(&["clean"]).clean();
    assert_eq!(Vec::from_iter(scratch.texts(CLOUD).keys()), ["var/lib/cloud/scripts/per-boot/README"]);
    assert!(!scratch.has("run/cloud-init") && !scratch.has("var/lib/cloud/instance"));
}

#[test]
fn a_later_boot_flushes_nothing_for_them() {
    if !crate::tools::available(&["strace"]) {
        return;
    }
    let flushes = |scratch: Scratch| {
        let seed = scratch.seed_of("one", "");
        scratch.apply(&seed).clean();
        let mut strace = crate::tools::command("strace");
        strace.args(["-fqq", "-e", "trace=fsync,fdatasync,sync,syncfs", "-e", "signal=none"]);
        strace.args([env!("CARGO_BIN_EXE_firstlight"), "apply", "--stage", "early", "--seed", &seed]);
        strace.arg("--root").arg(&scratch.reboot().root).arg("--machine").arg(&scratch.machine);
        Ran::of(&mut strace).exits(0).err.matches("sync").count()
    };
    assert_eq!(flushes(with_files()), flushes(Scratch::new()));
}

#[test]
fn cloud_id_has_cloud_inits_exit_codes() {
    let scratch = with_files();
    let cloud_id = |words: &[&str]| Ran::of(scratch.command().arg0("cloud-id").args(words));
    assert_eq!(cloud_id(&[]).exits(3).out, "not started\n");
    scratch.run(&["apply"]).exits(3);
    assert_eq!(cloud_id(&[]).exits(2).out, "disabled\n");
    scratch.apply(&scratch.seed_of("one", "")).clean();
    assert_eq!(cloud_id(&[]).clean().out, "nocloud\n");
    scratch.put("other.json", r#"{"v1": {"cloud_name": "aws", "region": "cn-north-1"}}"#);
    let other = scratch.root.join("other.json");
    assert_eq!(cloud_id(&["-l", "-i", other.to_str().unwrap()]).clean().out, "aws-china\tcn-north-1\n");
}

#[test]
fn cloud_init_per_runs_as_often_as_it_is_told() {
    let scratch = with_files();
    let per = |frequency: &str| {
        let mut per = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/compat/cloud-init-per"));
        per.env("FIRSTLIGHT_ROOT", &scratch.root).args([frequency, "my-job *", "sh", "-c", "exit 7"]);
        Ran::of(&mut per).code
    };
    assert_eq!([per("instance"), per("weekly")], [1, 1]);
    for (id, codes) in [("one", [7, 7, 7]), ("one", [0, 0, 7]), ("two", [0, 7, 7])] {
        scratch.apply(&scratch.seed_of(id, "")).clean();
        assert_eq!(["once", "instance", "always"].map(per), codes, "{id}");
    }
    assert!(scratch.has("var/lib/cloud/instance/sem/bootper.my_job *.instance"));
}
