//! cloud-init's module lists, and `apply --only`.

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};

const WORK: &str = "write_files: [{path: /file, content: given}]\nlocale: C.UTF-8\nmanage_etc_hosts: true";

#[test]
fn a_list_turns_off_the_modules_that_it_drops_but_never_the_login() {
    let scratch = Scratch::new();
    let lists = "cloud_init_modules: [bootcmd]\ncloud_final_modules: [cc_update-etc-hosts]";
    let ran = scratch.apply_user_data("one", &[KEY_A], &format!("#cloud-config\n{WORK}\n{lists}"));
    ran.clean().says("`cloud_init_modules`: it lacks `write_files`");
    assert!(!scratch.has("file"));
    assert!(
        ["etc/hosts", "etc/default/locale", "etc/hostname", AUTHORIZED_KEYS]
            .iter()
            .all(|path| scratch.has(path))
    );
}

#[test]
fn only_runs_the_named_work_again_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.cloud_config(WORK).clean();
    let (seed, host_key) = (scratch.path("seed"), scratch.read("etc/ssh/ssh_host_ed25519_key"));
    let only = |names| scratch.run(&["apply", "--seed", seed.to_str().unwrap(), "--only", names]);
    for names in ["write_files", "write-files,hostname", "cc_write_files,users"] {
        scratch.put("file", "edited").put("etc/default/locale", "edited");
        only(names).clean();
        assert_eq!(
            (scratch.read("file"), scratch.read("etc/default/locale")),
            ("given".into(), "edited".into())
        );
    }
    assert_eq!(scratch.read("etc/ssh/ssh_host_ed25519_key"), host_key);
    assert_eq!(
        (&scratch.step("host-keys")["status"], &scratch.status()["status"]),
        (&"done".into(), &"done".into())
    );
    only("runcmds").exits(2).says("did you mean `runcmd`?");
}
