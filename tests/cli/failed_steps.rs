//! A step fails on the first boot. The owner can still log in, and later boots undo nothing.

use std::fs;

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};
use crate::tools;
use crate::user_data::{HASH, matches};

const ADAS_RULES: &str = "etc/sudoers.d/90-firstlight-ada";

impl Scratch {
    /// Replaces or adds an account's line, as its owner would by hand.
    pub fn edit_record(&self, database: &str, line: &str) -> &Self {
        let (path, start) = (format!("etc/{database}"), line.split_inclusive(':').next().unwrap());
        let old = self.read(&path);
        let others: String = old.split_inclusive('\n').filter(|old| !old.starts_with(start)).collect();
        self.put(&path, format!("{others}{line}\n"))
    }

    pub fn set_hash(&self, name: &str, hash: &str) -> &Self {
        self.edit_record("shadow", &format!("{name}:{hash}:19000:0:99999:7:::"))
    }

    /// Makes a file unwritable, even for root, by putting a folder in its place.
    pub fn block(&self, path: &str) -> &Self {
        fs::create_dir_all(self.root.join(path)).unwrap();
        self
    }

    pub fn unblock(&self, path: &str) -> &Self {
        fs::remove_dir(self.root.join(path)).unwrap();
        self
    }

    pub fn without_stand_ins(&self) -> &Self {
        fs::remove_dir_all(self.path("bin")).unwrap();
        self
    }

    fn members_of(&self, group: &str) -> String {
        self.record("group", group).unwrap()[3].clone()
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
        let body = "users: [default, {name: ada, uid: 1500, primary_group: staff, create_groups: false}]";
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
    let body = "users: [default, {name: ada, uid: 1500, primary_group: staff, create_groups: false}]";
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

#[test]
fn a_sudo_rule_that_cannot_be_written_costs_no_password_now_or_later() {
    let own = "users: [{name: ada, sudo: 'ALL=(ALL) ALL', plain_text_passwd: hunter2, lock_passwd: false}]";
    let listed = "users: [{name: ada, sudo: 'ALL=(ALL) ALL'}]\n\
                  chpasswd: {expire: false, users: [{name: ada, password: hunter2, type: text}]}";
    for body in [own, listed] {
        let scratch = Scratch::new();
        scratch.block(ADAS_RULES).cloud_config(body).exits(1).says("90-firstlight-ada");
        assert!(matches("hunter2", &scratch.hash_of("ada")), "{body}");

        scratch.set_hash("ada", HASH).unblock(ADAS_RULES).reboot().cloud_config(body).clean();
        assert_eq!(scratch.hash_of("ada"), HASH, "{body}");
        assert!(scratch.read(ADAS_RULES).ends_with("\nada ALL=(ALL) ALL\n"));
    }
}

#[test]
fn a_password_that_cannot_be_set_costs_no_sudo_rule_and_later_replaces_none() {
    let scratch = Scratch::new();
    let body = "users: [{name: ada, sudo: 'ALL=(ALL) ALL', plain_text_passwd: hunter2}]";
    scratch.stand_in("chpasswd", "exit 1").stand_in("usermod", "exit 1").cloud_config(body).exits(1);
    fs::remove_file(scratch.root.join(ADAS_RULES)).unwrap();

    scratch.without_stand_ins().set_hash("ada", HASH).reboot().cloud_config(body).clean();
    assert_eq!(scratch.hash_of("ada"), HASH);
    assert!(!scratch.has(ADAS_RULES));
}

#[test]
fn a_file_waits_for_the_home_of_an_account_that_could_not_be_made() {
    for defer in [false, true] {
        let scratch = Scratch::new();
        let body = format!(
            "users: [{{name: ada}}]\nwrite_files:\n\
             - {{path: /home/ada/notes, content: one, defer: {defer}}}\n\
             - {{path: /etc/notes, content: two, defer: {defer}}}"
        );
        let ran = scratch.stand_in("useradd", "exit 1").cloud_config(&body);
        assert!(!scratch.has("home/ada"), "it would never become hers");
        ran.exits(1).says("/home/ada/notes waits for the account whose home is /home/ada");
        assert_eq!(scratch.read("etc/notes"), "two");

        scratch.without_stand_ins().reboot().cloud_config(&body).clean();
        assert_eq!(scratch.read("home/ada/notes"), "one");
    }
}

#[test]
fn a_group_that_cannot_be_made_costs_only_itself_and_is_joined_later() {
    let fields = format!("name: ada, uid: 1500, groups: [sudo, docker], ssh_authorized_keys: ['{KEY_B}']");
    for body in [format!("users: [{{{fields}}}]"), format!("user: {{{fields}}}")] {
        let scratch = Scratch::new();
        scratch.stand_in("groupadd", "exit 10").cloud_config(&body).exits(1).says("adding ada to docker");
        assert_eq!(scratch.read("home/ada/.ssh/authorized_keys"), format!("{KEY_B}\n"), "{body}");
        assert_eq!(scratch.record("passwd", "ada").unwrap()[2], "1500");
        assert_eq!(scratch.members_of("sudo"), "ada");

        scratch.edit_record("group", "sudo:x:27:").without_stand_ins().reboot().cloud_config(&body).clean();
        assert_eq!([scratch.members_of("docker"), scratch.members_of("sudo")], ["ada", ""]);
    }
}

#[test]
fn a_group_that_the_owner_removes_stays_away_while_other_work_fails() {
    let scratch = Scratch::new();
    let body = "groups: [ops]\nusers: [{name: ada, sudo: 'ALL=(ALL) ALL'}]";
    scratch.block(ADAS_RULES).cloud_config(body).exits(1);
    let line = scratch.record("group", "ops").unwrap().join(":") + "\n";
    scratch
        .put("etc/group", scratch.read("etc/group").replace(&line, ""))
        .reboot()
        .cloud_config(body)
        .exits(1);
    assert_eq!(scratch.record("group", "ops"), None);
}

#[test]
fn the_only_account_with_credentials_is_made_plainly_if_its_uid_is_taken() {
    let ada = "name: ada, uid: 1000, groups: [sudo]";
    let with_key = format!("users: [{{{ada}, ssh_authorized_keys: ['{KEY_B}']}}, {{name: bob, uid: 1000}}]");
    let with_password =
        format!("users: [{{{ada}}}]\nchpasswd: {{users: [{{name: ada, password: hunter2, type: text}}]}}");
    for body in [&with_key, &with_password] {
        let scratch = Scratch::new();
        scratch.edit_record("passwd", "builder:x:1000:1000::/home/builder:/bin/sh");
        scratch.cloud_config(body).exits(1).says("ada, made plainly");
        assert_eq!(scratch.members_of("sudo"), "ada");
        assert_eq!(scratch.record("passwd", "bob"), None);
        if body == &with_key {
            assert_eq!(scratch.read("home/ada/.ssh/authorized_keys"), format!("{KEY_B}\n"));
        } else {
            assert!(matches("hunter2", &scratch.hash_of("ada")));
        }
    }
}

#[test]
fn an_account_is_not_made_plainly_while_another_lets_the_owner_in() {
    let keys = format!("ssh_authorized_keys: ['{KEY_B}']");
    let ada = format!("{{name: ada, uid: 0, {keys}}}");
    for body in [format!("users: [{ada}, {{name: bob, {keys}}}]"), format!("users: [{ada}, default]\n{keys}")]
    {
        let scratch = Scratch::new();
        scratch.cloud_config(&body).exits(1);
        assert_eq!(scratch.record("passwd", "ada"), None, "{body}");
    }
}

#[test]
fn a_refused_users_password_does_not_keep_the_platforms_keys_from_an_account() {
    let scratch = Scratch::new();
    let user_data = "#cloud-config\nusers: [{name: ada, uid: 0}]\n\
                     chpasswd: {users: [{name: ada, password: hunter2, type: text}]}";
    scratch.apply_user_data("one", &[KEY_A], user_data).exits(1);
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn an_sshd_setting_that_cannot_be_written_does_not_put_the_given_host_keys_back() {
    const SETTING: &str = "etc/ssh/sshd_config.d/00-firstlight-hostcertificate.conf";
    const OWNERS: [&str; 2] = ["etc/ssh/ssh_host_ed25519_key", "etc/ssh/ssh_host_ecdsa_key"];
    let scratch = Scratch::new();
    let key = scratch.path("key");
    tools::run(tools::command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key));
    let public = key.with_extension("pub");
    tools::run(tools::command("ssh-keygen").args(["-q", "-h", "-I", "host", "-s"]).args([&key, &public]));
    let [private, certificate] =
        [key, scratch.path("key-cert.pub")].map(|path| fs::read_to_string(path).unwrap());
    let body = format!("ssh_keys: {{ed25519_private: {private:?}, ed25519_certificate: {certificate:?}}}");
    scratch.block(SETTING).cloud_config(&body).exits(1);
    assert_eq!(scratch.read(OWNERS[0]), private);

    OWNERS.iter().for_each(|path| _ = scratch.put(path, "the owner's"));
    scratch.unblock(SETTING).reboot().cloud_config("broken: [").exits(1);
    scratch.reboot().cloud_config(&body).clean();
    assert_eq!(OWNERS.map(|path| scratch.read(path)), ["the owner's"; 2]);
    assert!(scratch.read(SETTING).contains("HostCertificate"));
}

#[test]
fn an_account_that_is_made_plainly_keeps_its_expiry_date() {
    let scratch = Scratch::new();
    scratch.cloud_config("user: {uid: 0, expiredate: '2030-01-01'}").exits(1).says("made plainly");
    assert_eq!(scratch.record("shadow", "debian").unwrap()[7], "21915");
}

#[test]
fn credentials_that_nobody_gets_do_not_count_as_a_login() {
    let ada = format!("{{name: ada, uid: 0, ssh_authorized_keys: ['{KEY_B}']}}");
    let refused = format!("users: [{ada}, default]\nallow_public_ssh_keys: false");
    let ghost = format!("users: [{ada}]\nchpasswd: {{users: [{{name: ghost, password: x, type: text}}]}}");
    for (body, keys) in [(refused, &[KEY_A][..]), (ghost, &[])] {
        let scratch = Scratch::new();
        scratch.apply_user_data("one", keys, &format!("#cloud-config\n{body}")).exits(1);
        assert_eq!(scratch.read("home/ada/.ssh/authorized_keys"), format!("{KEY_B}\n"), "{body}");
    }
}

#[test]
fn a_retry_writes_no_other_sudo_rule_than_the_one_that_failed() {
    let scratch = Scratch::new();
    let narrow = "user: {name: ada, sudo: 'ALL=(root) /usr/bin/uptime'}";
    scratch.block(ADAS_RULES).cloud_config(narrow).exits(1);
    scratch.unblock(ADAS_RULES);
    for other in ["user: [broken", "user: {name: ada, sudo: 'ALL=(ALL) NOPASSWD:ALL'}"] {
        scratch.reboot().cloud_config(other);
        assert!(!scratch.has(ADAS_RULES), "{other}");
    }
    scratch.reboot().cloud_config(narrow).clean();
    assert!(scratch.read(ADAS_RULES).ends_with("\nada ALL=(root) /usr/bin/uptime\n"));
}

#[test]
fn the_line_that_makes_sudo_read_the_rules_is_retried() {
    const STAGED: &str = "etc/.sudoers.firstlight~";
    let scratch = Scratch::new();
    scratch.put("etc/sudoers", "root ALL=(ALL) ALL\n").block(STAGED).cloud_config("").exits(1);
    scratch.unblock(STAGED).reboot().cloud_config("").clean();
    assert!(scratch.read("etc/sudoers").ends_with("\n#includedir /etc/sudoers.d\n"));
}

#[test]
fn an_account_that_the_owner_removes_gets_no_late_rule_or_group() {
    let scratch = Scratch::new();
    let body = "users: [{name: ada, groups: [dev], create_groups: false, sudo: 'ALL=(ALL) ALL'}]";
    scratch.block(ADAS_RULES).cloud_config(body).exits(1);
    let line = scratch.record("passwd", "ada").unwrap().join(":") + "\n";
    scratch.put("etc/passwd", scratch.read("etc/passwd").replace(&line, "")).unblock(ADAS_RULES);
    scratch.reboot().cloud_config(body).clean();
    assert!(!scratch.has(ADAS_RULES));
}
