//! Work that failed is tried again on later boots, unless the owner has changed what it would replace.

use std::fs;
use std::os::unix::fs::symlink;

use crate::scratch::Scratch;
use crate::user_data::{HASH, matches};

const LEFT: &str = "left as it is: it was changed after Firstlight failed to set it";

/// Fails `body` twice and mends the cause. Then `change` is either left out, or must outlast two boots.
fn retry(
    body: &str,
    spoil: fn(&Scratch),
    mend: fn(&Scratch),
    change: fn(&Scratch),
    look: fn(&Scratch) -> String,
) {
    for owner_changes_it in [false, true] {
        let scratch = Scratch::new();
        spoil(&scratch);
        (0..2).for_each(|_| _ = scratch.reboot().cloud_config(body).exits(1));
        mend(&scratch);
        if owner_changes_it {
            change(&scratch);
        }
        let (before, ran) = (look(&scratch), scratch.reboot().cloud_config(body));
        if owner_changes_it {
            ran.exits(0).says(LEFT);
        } else {
            ran.clean();
        }
        scratch.reboot().cloud_config(body).clean();
        assert_eq!(look(&scratch) == before, owner_changes_it, "{before}");
    }
}

fn add_ada(scratch: &Scratch) {
    scratch.edit_record("passwd", "ada:x:1500:1500::/home/ada:/bin/sh").set_hash("ada", "!");
}

fn text(scratch: &Scratch, path: &str) -> String {
    fs::read_to_string(scratch.root.join(path)).unwrap_or_default()
}

#[test]
fn a_password_for_a_missing_user() {
    let body = "chpasswd: {expire: false, users: [{name: ada, password: hunter2, type: text}]}";
    retry(body, |_| {}, add_ada, |it| _ = it.set_hash("ada", HASH), |it| it.hash_of("ada"));
}

#[test]
fn the_password_of_an_account_in_the_image() {
    let spoil = |it: &Scratch| add_ada(it.stand_in("chpasswd", "exit 1").stand_in("usermod", "exit 1"));
    let body = "users: [{name: ada, plain_text_passwd: hunter2}]";
    retry(
        body,
        spoil,
        |it| _ = it.without_stand_ins(),
        |it| _ = it.set_hash("ada", HASH),
        |it| it.hash_of("ada"),
    );
}

#[test]
fn a_file_with_a_missing_owner() {
    let body = "write_files: [{path: /etc/app, content: ours, owner: ada}]";
    let change = |it: &Scratch| _ = it.put("etc/app", "the owner's");
    retry(body, |_| {}, add_ada, change, |it| text(it, "etc/app"));
    retry(body, |it| _ = it.put("etc/app", "the image's"), add_ada, change, |it| text(it, "etc/app"));
}

#[test]
fn sshds_setting() {
    const STAGED: &str = "etc/ssh/.sshd_config.firstlight~";
    retry(
        "ssh_pwauth: true",
        |it| _ = it.put("etc/ssh/sshd_config", "").block(STAGED),
        |it| _ = it.unblock(STAGED),
        |it| _ = it.put("etc/ssh/sshd_config", "PasswordAuthentication no\n"),
        |it| text(it, "etc/ssh/sshd_config"),
    );
}

#[test]
fn a_sudo_rule() {
    const RULES: &str = "etc/sudoers.d/90-firstlight-debian";
    retry(
        "",
        |it| _ = it.block(RULES),
        |it| _ = it.unblock(RULES),
        |it| _ = it.put(RULES, "# none"),
        |it| text(it, RULES),
    );
}

#[test]
fn the_host_name() {
    const NAME: &str = "etc/hostname";
    retry(
        "",
        |it| _ = it.block(NAME),
        |it| _ = it.unblock(NAME),
        |it| _ = it.put(NAME, "mine"),
        |it| text(it, NAME),
    );
}

#[test]
fn host_keys() {
    const KEY: &str = "etc/ssh/ssh_host_ed25519_key";
    let spoil = |it: &Scratch| _ = it.put(KEY, "the image's").stand_in("ssh-keygen", "exit 1");
    retry("", spoil, |it| _ = it.without_stand_ins(), |it| _ = it.put(KEY, "mine"), |it| text(it, KEY));
}

#[test]
fn a_time_zone() {
    fn choose(scratch: &Scratch, zone: &str) {
        let _ = fs::remove_file(scratch.root.join("etc/localtime"));
        symlink(format!("/usr/share/zoneinfo/{zone}"), scratch.root.join("etc/localtime")).unwrap();
    }
    retry(
        "timezone: Europe/Oslo",
        |_| {},
        |it| choose(it.put("usr/share/zoneinfo/Europe/Oslo", ""), "Etc/UTC"),
        |it| choose(it, "Asia/Tokyo"),
        |it| it.root.join("etc/localtime").read_link().unwrap().display().to_string(),
    );
}

#[test]
fn what_the_retrying_boot_itself_changes_is_not_the_owners() {
    let scratch = Scratch::new();
    let body = "users: [{name: ada, passwd: $6$salt$first}]
chpasswd: {expire: false, users: [{name: ada, password: hunter2, type: text}]}
write_files: [{path: /home/ada/.profile, content: ours, defer: true}]";
    scratch
        .put("etc/skel/.profile", "the skeleton's")
        .stand_in("useradd", "exit 1")
        .cloud_config(body)
        .exits(1);
    scratch.without_stand_ins().reboot();
    for stage in ["early", "final"] {
        scratch.run(&["apply", "--stage", stage]).clean();
    }
    assert!(matches("hunter2", &scratch.hash_of("ada")));
    assert_eq!(scratch.read("home/ada/.profile"), "ours");
}

#[test]
fn only_the_host_keys_that_the_owner_made_are_spared() {
    let key = |kind: &str| format!("etc/ssh/ssh_host_{kind}_key");
    for (owners, others) in [("ecdsa", ["ed25519", "rsa"]), ("rsa", ["ed25519", "ecdsa"])] {
        let scratch = Scratch::new();
        others.iter().for_each(|kind| _ = scratch.put(&key(kind), "the image's"));
        scratch.stand_in("ssh-keygen", "exit 1").cloud_config("").exits(1);
        scratch.put(&key(owners), "mine").without_stand_ins().reboot().cloud_config("").exits(0).says(LEFT);
        assert_eq!(scratch.read(&key(owners)), "mine");
        assert!(scratch.texts("etc/ssh").values().all(|text| text != "the image's"));
    }
}

#[test]
fn an_append_is_dropped_with_the_write_before_it() {
    let body =
        "write_files: [{path: /etc/app, content: a, owner: ada}, {path: /etc/app, content: b, append: true}]";
    retry(body, |_| {}, add_ada, |it| _ = it.put("etc/app", "mine"), |it| text(it, "etc/app"));
}

#[test]
fn a_changed_selection_costs_no_trusted_certificate() {
    const OURS: &str = "usr/local/share/ca-certificates/firstlight-1.crt";
    let scratch = Scratch::new();
    let body = "ca_certs: {remove_defaults: true, trusted: ['-----BEGIN CERTIFICATE-----']}";
    scratch.block(OURS).cloud_config(body).exits(1);
    scratch
        .unblock(OURS)
        .put("etc/ca-certificates.conf", "mine\n")
        .reboot()
        .cloud_config(body)
        .exits(0)
        .says(LEFT);
    assert!(scratch.has(OURS) && scratch.read("etc/ca-certificates.conf") == "mine\n");
}
