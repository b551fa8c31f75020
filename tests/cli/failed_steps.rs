//! A step fails on the first boot. The owner can still log in, and later boots undo nothing.

use std::fs;

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};
use crate::tools;
use crate::user_data::{HASH, matches};

impl Scratch {
    /// Replaces or adds an account's line, as its owner would by hand.
    fn edit_record(&self, database: &str, line: &str) -> &Self {
        let (path, start) = (format!("etc/{database}"), line.split_inclusive(':').next().unwrap());
        let old = self.read(&path);
        let others: String = old.split_inclusive('\n').filter(|old| !old.starts_with(start)).collect();
        self.put(&path, format!("{others}{line}\n"))
    }

    fn set_hash(&self, name: &str, hash: &str) -> &Self {
        self.edit_record("shadow", &format!("{name}:{hash}:19000:0:99999:7:::"))
    }
}

#[test]
fn the_platforms_keys_get_an_account_even_if_useradd_refuses_the_user_datas() {
    let svc = format!("users: [{{name: svc, uid: 0, ssh_authorized_keys: ['{KEY_B}']}}]");
    for body in ["user: {expiredate: soon}", "user: {uid: 0}", &svc] {
        let scratch = Scratch::new();
        scratch
            .apply_user_data("one", &[KEY_A], &format!("#cloud-config\n{body}"))
            .exits(1)
            .says("`useradd` failed");
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"), "{body}");
    }
}

#[test]
fn an_account_that_was_made_plainly_keeps_its_uid_on_later_boots() {
    let scratch = Scratch::new();
    let user_data = "#cloud-config\nuser: {expiredate: soon}";
    scratch.apply_user_data("one", &[KEY_A], user_data).exits(1);
    let passwd = scratch.read("etc/passwd") + "later:x:1500:1500::/home/later:/bin/sh\n";
    scratch.put("etc/passwd", &passwd).reboot().apply_user_data("one", &[KEY_A], user_data);
    assert_eq!(scratch.read("etc/passwd"), passwd);
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn an_account_that_is_made_plainly_gets_its_password_at_once_and_only_once() {
    let scratch = Scratch::new();
    let body = "user: {uid: 0, lock_passwd: false, plain_text_passwd: hunter2}";
    scratch.cloud_config(body).exits(1).says("made plainly");
    assert!(matches("hunter2", &scratch.hash_of("debian")));

    fs::remove_file(scratch.root.join("etc/sudoers.d/90-firstlight-debian")).unwrap();
    scratch.set_hash("debian", HASH).reboot().cloud_config(body).exits(0);
    assert_eq!(scratch.hash_of("debian"), HASH);
    assert!(!scratch.has("etc/sudoers.d/90-firstlight-debian"));
}

#[test]
fn a_home_that_cannot_be_made_gives_way_to_the_usual_one() {
    if !nix::unistd::geteuid().is_root() {
        return tools::skip("`useradd` makes homes only for root");
    }
    let scratch = Scratch::new();
    let user_data = "#cloud-config\nuser: {homedir: /data/debian}";
    scratch.put("data", "a file").apply_user_data("one", &[KEY_A], user_data).exits(1).says("made plainly");
    assert_eq!(scratch.record("passwd", "debian").unwrap()[5], "/home/debian");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn an_account_that_the_owner_makes_after_a_failure_stays_theirs() {
    for hash in ["*", HASH] {
        let scratch = Scratch::new();
        let body = "users: [default, {name: ada, uid: 1500, groups: [staff], create_groups: false}]";
        scratch.cloud_config(body).exits(1);
        scratch.reboot().cloud_config(body).exits(1);

        let line = "ada:x:1001:1001::/home/ada:/bin/sh";
        scratch.edit_record("group", "staff:x:50:").edit_record("passwd", line).set_hash("ada", hash);
        scratch.reboot().cloud_config(body).exits(0);
        assert_eq!(scratch.record("passwd", "ada").unwrap().join(":"), line);
        assert_eq!(scratch.hash_of("ada"), hash);
    }
}

#[test]
fn an_account_that_failed_is_made_once_the_cause_is_gone() {
    let scratch = Scratch::new();
    let body = "users: [default, {name: ada, uid: 1500, groups: [staff], create_groups: false}]";
    scratch.cloud_config(body).exits(1);
    scratch.edit_record("group", "staff:x:50:").reboot().cloud_config(body).clean();
    assert_eq!(scratch.record("passwd", "ada").unwrap()[2], "1500");
}

#[test]
fn the_stand_in_for_a_failed_user_goes_on_getting_the_platforms_keys() {
    let scratch = Scratch::new();
    let user_data =
        format!("#cloud-config\nusers: [{{name: ada, uid: 0, ssh_authorized_keys: ['{KEY_B}']}}]");
    scratch.apply_user_data("one", &[KEY_A], &user_data).exits(1);
    scratch.edit_record("passwd", "ada:x:1001:1001::/home/ada:/bin/sh").set_hash("ada", "*");
    scratch.reboot().apply_user_data("one", &[KEY_B], &user_data).exits(0);
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"));
}

#[test]
fn a_failing_chage_does_not_put_the_password_back() {
    let scratch = Scratch::new();
    scratch.stand_in("chage", "exit 1");
    scratch.cloud_config("password: hunter2").exits(1).says("`chage` failed");
    assert!(matches("hunter2", &scratch.hash_of("debian")));
    scratch.set_hash("debian", HASH).reboot().cloud_config("password: hunter2").exits(1);
    assert_eq!(scratch.hash_of("debian"), HASH);
}

#[test]
fn a_folder_of_old_host_keys_is_left_alone() {
    let scratch = Scratch::new();
    scratch.put("etc/ssh/ssh_host_keys.bak/ssh_host_rsa_key", "old").cloud_config("").clean();
    let keys = scratch.texts("etc/ssh");
    scratch.reboot().cloud_config("").clean();
    assert_eq!(scratch.texts("etc/ssh"), keys);
    assert!(scratch.has("etc/ssh/ssh_host_keys.bak/ssh_host_rsa_key"));
}
