//! The machine has host keys, whatever became of `/run`, of an earlier run or of the keys themselves.

use std::fs;
use std::time::{Duration, Instant};

use nix::mount::{MsFlags, mount, umount};

use crate::namespace::in_namespace;
use crate::scratch::Scratch;
use crate::tools::{command, run};

const KEYS: [&str; 2] = ["etc/ssh/ssh_host_ed25519_key", "etc/ssh/ssh_host_ecdsa_key"];

fn private_key(scratch: &Scratch) -> String {
    run(command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(scratch.path("given")));
    fs::read_to_string(scratch.path("given")).unwrap()
}

#[test]
fn a_full_run_folder_costs_no_host_key() {
    in_namespace(|| {
        for is_given in [false, true] {
            let scratch = Scratch::new();
            let folder = scratch.root.join("run");
            fs::create_dir(&folder).unwrap();
            mount(Some("tmpfs"), &folder, Some("tmpfs"), MsFlags::empty(), Some("size=4k")).unwrap();
            let given = format!("ssh_keys: {{ed25519_private: {:?}}}", private_key(&scratch));
            scratch.put("run/filler", [0; 4096]).cloud_config(if is_given { &given } else { "" });
            umount(&folder).unwrap();
            assert!(scratch.read(KEYS[0]).contains("PRIVATE KEY"));
            assert_eq!(scratch.texts("etc/ssh").len(), if is_given { 2 } else { 4 });
        }
    });
}

#[test]
fn keygen_ends_with_a_killed_run_and_what_it_left_is_cleared() {
    let scratch = Scratch::new();
    let pids = scratch.path("pids");
    let script =
        format!("for file; do :; done; echo half >$file; echo $$ >>{}; exec sleep 20", pids.display());
    scratch.stand_in("ssh-keygen", &script);
    let mut child = scratch.command().args(["apply", "-q", "--seed", &scratch.usual_seed()]).spawn().unwrap();
    let pids = || fs::read_to_string(&pids).unwrap_or_default();
    let wait_for = |is_so: &dyn Fn() -> bool| {
        let start = Instant::now();
        while !is_so() {
            assert!(start.elapsed() < Duration::from_secs(15));
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    wait_for(&|| pids().lines().count() == 2);
    child.kill().and_then(|()| child.wait()).unwrap();
    wait_for(&|| pids().lines().all(|pid| fs::read_link(format!("/proc/{pid}/exe")).is_err()));

    fs::remove_file(scratch.path("bin/ssh-keygen")).unwrap();
    scratch.apply(&scratch.usual_seed()).clean();
    assert!(KEYS.iter().all(|key| scratch.read(key).contains("PRIVATE KEY")));
    assert!(!scratch.has("run/firstlight/host-keys"));
}

#[test]
fn missing_keys_are_made_on_any_boot_and_no_others() {
    let scratch = Scratch::new();
    scratch.cloud_config("").clean();
    scratch.texts("etc/ssh").keys().for_each(|key| fs::remove_file(scratch.root.join(key)).unwrap());
    scratch.reboot().cloud_config("").clean();
    let kept = scratch.read(KEYS[1]);
    scratch.put(KEYS[0], "").reboot().cloud_config("").clean();
    assert!(scratch.read(KEYS[0]).contains("PRIVATE KEY") && scratch.read(KEYS[1]) == kept);
    scratch.stand_in("ssh-keygen", "exit 1").reboot().cloud_config("").clean();
}

#[test]
fn a_missing_key_that_was_given_is_put_back() {
    let scratch = Scratch::new();
    let private = private_key(&scratch);
    let body = format!("ssh_keys: {{ed25519_private: {private:?}}}");
    scratch.cloud_config(&body).clean();
    fs::remove_file(scratch.root.join(KEYS[0])).unwrap();
    scratch.reboot().cloud_config(&body).clean();
    assert_eq!((scratch.read(KEYS[0]), scratch.has(KEYS[1])), (private, false));
}

#[test]
fn a_type_that_cannot_be_made_is_no_error_on_later_boots_either() {
    let scratch = Scratch::new();
    scratch
        .stand_in("ssh-keygen", r#"case "$*" in *ed25519*) exit 1 ;; esac; exec /usr/bin/ssh-keygen "$@""#);
    for _ in 0..2 {
        scratch.reboot().cloud_config("").exits(0).says("no ed25519 host key");
    }
    scratch.fact("proc/sys/crypto/fips_enabled", "1\n").reboot().cloud_config("").clean();
}
