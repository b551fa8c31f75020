//! cloud-config in a scratch root. Commands really run only in the boot tests.

use std::os::unix::fs::MetadataExt;

use crate::meta_data;
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Ran, Scratch};
use crate::tools::{self, command, run};

pub const HASH: &str =
    "$6$salt$IxDD3jeSOb5eB1CX5LBsqZFVkJdido3OUILO5Ifz5iwMuTS4XMS130MTSuDDl3aCI6WouIL9AjRbLCelDCy.g.";

impl Scratch {
    pub fn apply_user_data(&self, id: &str, keys: &[&str], user_data: &str) -> Ran {
        self.apply(&self.seed(&[("meta-data", &meta_data(id, "node27", keys)), ("user-data", user_data)]))
    }

    pub fn cloud_config(&self, body: &str) -> Ran {
        self.apply_user_data("one", &[], &format!("#cloud-config\n{body}"))
    }

    /// The fields of a line in `/etc/passwd`, `shadow` or `group`.
    pub fn record(&self, database: &str, name: &str) -> Option<Vec<String>> {
        let text = self.read(&format!("etc/{database}"));
        text.lines()
            .map(|line| line.split(':').map(str::to_owned).collect::<Vec<_>>())
            .find(|fields| fields[0] == name)
    }

    pub fn hash_of(&self, name: &str) -> String {
        self.record("shadow", name).unwrap().remove(1)
    }
}

pub fn matches(password: &str, hash: &str) -> bool {
    run(command("perl").args(["-e", "print crypt($ARGV[0], $ARGV[1])", password, hash])) == hash
}

#[test]
fn a_jinja_line_may_come_before_the_header() {
    let scratch = Scratch::new();
    let user_data = "## template: jinja\n#cloud-config\nwrite_files:\n- {path: /run/kubeadm/n, content: '{{ ds.meta_data.local_hostname }}'}";
    scratch.apply_user_data("one", &[], user_data).clean();
    assert_eq!(scratch.read("run/kubeadm/n"), "node27");
}

#[test]
fn a_file_may_belong_to_a_user_of_the_same_document() {
    let scratch = Scratch::new();
    let file = r#"{path: /home/svc/conf/app.ini, content: x, owner: "svc:svc", permissions: "0640"}"#;
    scratch.cloud_config(&format!("users: [{{name: svc}}]\nwrite_files: [{file}]")).clean();
    assert_eq!(
        (scratch.read("home/svc/conf/app.ini").as_str(), scratch.mode("home/svc/conf/app.ini")),
        ("x", 0o640)
    );
    assert_eq!(scratch.record("passwd", "debian"), None);
    if !nix::unistd::geteuid().is_root() {
        return tools::skip("only root can give files away");
    }
    let owner =
        |path: &str| scratch.root.join(path).metadata().map(|found| (found.uid(), found.gid())).unwrap();
    assert_eq!(["home/svc/conf/app.ini", "home/svc/conf", "home/svc"].map(owner), [(1000, 1000); 3]);
    assert_eq!(owner("home"), (0, 0));
}

#[test]
fn permissions_are_read_as_they_were_meant() {
    for (written, mode, is_clean) in [
        ("0600", 0o600, true),
        ("384", 0o600, true),
        ("420", 0o644, true),
        ("493", 0o755, true),
        ("'644'", 0o644, true),
        ("0o755", 0o755, true),
        ("644", 0o644, false),
        ("400", 0o400, false),
        ("600", 0o600, false),
    ] {
        let scratch = Scratch::new();
        let ran =
            scratch.cloud_config(&format!("write_files: [{{path: /a, permissions: {written}}}]")).exits(0);
        assert_eq!((scratch.mode("a"), !ran.err.contains("warning")), (mode, is_clean), "{written}");
    }
}

#[test]
fn content_is_decoded_and_appended_once() {
    let scratch = Scratch::new();
    let body = "write_files:
- {path: /etc/a, content: aGk=, encoding: b64}
- {path: /etc/a, content: '!', append: true}
- {path: /etc/b, content: H4sIAAAAAAAAA8vIBACsKpPYAgAAAA==, encoding: gz+b64, append: true}
- {path: /etc/c, content: !!binary H4sIAAAAAAAAA8vIBACsKpPYAgAAAA==, encoding: gzip, defer: true}
";
    scratch.put("etc/b", "oh ");
    for _ in 0..2 {
        scratch.cloud_config(body).clean();
        assert_eq!(["etc/a", "etc/b", "etc/c"].map(|path| scratch.read(path)), ["hi!", "oh hi", "hi"]);
    }
}

#[test]
fn a_mistake_costs_only_its_own_file_and_is_not_quoted() {
    let scratch = Scratch::new();
    let body = "write_files:
- {path: /a, content: 'hunter2!', encoding: b64}
- {path: /../b, content: hunter2}
- {path: /c, content: hunter2, permissions: rw}
- {path: /d, content: hunter2, permissions: '0600'}
";
    scratch
        .cloud_config(body)
        .exits(1)
        .says("user-data:3:23: `write_files[0].content` must be base64")
        .hides("hunter2");
    assert_eq!(["a", "b", "c", "d"].map(|path| scratch.has(path)), [false, false, false, true]);
    scratch.assert_private("hunter2");
}

#[test]
fn proxmoxs_user_data_names_the_machine_and_its_user() {
    let scratch = Scratch::new();
    let body = format!(
        "hostname: vm100\nfqdn: vm100.example.org\nuser: ops\npassword: {HASH}\nssh_authorized_keys:\n  - {KEY_A}\n\
         chpasswd:\n  expire: False\nusers:\n  - default\n"
    );
    scratch.cloud_config(&body).clean().hides(HASH);
    assert_eq!([scratch.read("etc/hostname"), scratch.hash_of("ops")], ["vm100\n", HASH]);
    assert_eq!(scratch.read("home/ops/.ssh/authorized_keys"), format!("{KEY_A}\n"));
    assert!(scratch.read("etc/sudoers.d/90-firstlight-ops").contains("ops ALL=(ALL) NOPASSWD:ALL"));
    assert!(scratch.read("root/.ssh/authorized_keys").contains("exit 142\" ssh-ed25519"));
    assert_eq!(scratch.record("passwd", "debian"), None);
    scratch.assert_private(HASH);
}

#[test]
fn users_get_their_fields_groups_rules_and_keys() {
    let scratch = Scratch::new();
    let body = format!(
        "groups: [{{admins: [capv]}}]
users:
- {{name: capv, gecos: Cluster API, uid: 1500, shell: /bin/zsh, groups: 'docker, sudo', inactive: true,
   sudo: 'ALL=(ALL) NOPASSWD:ALL', ssh-authorized-keys: [{KEY_B}], passwd: '{HASH}'}}
- {{name: open, plain_text_passwd: 'pass word', lock_passwd: false, homedir: /srv/open, primary_group: admins}}
- {{name: daemon2, system: true}}
"
    );
    scratch.cloud_config(&body).clean();
    let capv = scratch.record("passwd", "capv").unwrap();
    assert_eq!([&capv[2], &capv[4], &capv[6]], ["1500", "Cluster API", "/bin/zsh"]);
    for group in ["admins", "docker", "sudo"] {
        assert_eq!(scratch.record("group", group).unwrap()[3], "capv");
    }
    assert_eq!(scratch.hash_of("capv"), format!("!{HASH}"), "passwords are locked by default");
    assert!(matches("pass word", &scratch.hash_of("open")));
    assert_eq!(scratch.record("passwd", "open").unwrap()[3], scratch.record("group", "admins").unwrap()[2]);
    assert_eq!(scratch.read("home/capv/.ssh/authorized_keys"), format!("{KEY_B}\n"));
    assert_eq!(scratch.texts("etc/sudoers.d").len(), 1);
    assert!(!scratch.has("home/daemon2"));
}

#[test]
fn the_default_user_is_made_anyway_when_nobody_else_could_log_in() {
    let scratch = Scratch::new();
    scratch
        .apply_user_data("one", &[KEY_A], "#cloud-config\nusers: [svc]")
        .exits(0)
        .says("nobody else could log in");
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
}

#[test]
fn root_gets_plain_keys_when_it_is_not_disabled_and_keeps_them_when_user_data_breaks() {
    let scratch = Scratch::new();
    let body = format!(
        "#cloud-config\ndisable_root: false\nhostname: chosen\nusers: [{{name: root, ssh_authorized_keys: ['{KEY_B}']}}]"
    );
    scratch.apply_user_data("one", &[KEY_A], &body).clean();
    let keys = scratch.read("root/.ssh/authorized_keys");
    assert_eq!(keys, format!("{KEY_B}\n{KEY_A}\n"));
    scratch.reboot().apply_user_data("one", &[KEY_A], "#cloud-config\nusers: [").exits(1);
    assert_eq!(
        [scratch.read("root/.ssh/authorized_keys"), scratch.read("etc/hostname")],
        [keys, "chosen\n".into()]
    );
    assert_eq!(scratch.record("passwd", "debian"), None);
}

#[test]
fn chpasswd_sets_and_expires_passwords() {
    if !nix::unistd::geteuid().is_root() {
        return tools::skip("`chage` needs root to work in another root");
    }
    let scratch = Scratch::new();
    let body =
        "ssh_pwauth: yes\nchpasswd:\n  list: |\n    root:hunter2:x\n  users: [{name: debian, type: RANDOM}]";
    scratch
        .put("etc/ssh/sshd_config", "PasswordAuthentication no\n")
        .cloud_config(body)
        .clean()
        .hides("hunter2");
    assert!(matches("hunter2:x", &scratch.hash_of("root")));
    assert_eq!(scratch.record("shadow", "root").unwrap()[2], "0");
    let random = scratch.read("var/lib/firstlight/passwords/debian");
    assert!(matches(random.trim(), &scratch.hash_of("debian")));
    scratch.assert_private(random.trim());
    assert!(
        scratch
            .read("etc/ssh/sshd_config")
            .ends_with("PasswordAuthentication yes\nPasswordAuthentication no\n")
    );
}

#[test]
fn given_host_keys_are_installed_and_a_broken_one_is_replaced() {
    let scratch = Scratch::new();
    run(command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(scratch.root.join("given")));
    let private = scratch.read("given");
    scratch.put("etc/ssh/ssh_host_rsa_key", "baked");
    let ran =
        scratch.cloud_config(&format!("ssh_keys: {{ed25519_private: {private:?}, ecdsa_private: hunter2}}"));
    ran.exits(0).says("`ssh_keys.ecdsa_private` is not a private key").hides("hunter2");
    assert_eq!(scratch.read("etc/ssh/ssh_host_ed25519_key"), private);
    assert_eq!(scratch.read("etc/ssh/ssh_host_ed25519_key.pub"), scratch.read("given.pub"));
    assert!(
        scratch.read("etc/ssh/ssh_host_ecdsa_key").contains("PRIVATE KEY")
            && !scratch.has("etc/ssh/ssh_host_rsa_key")
    );
}

#[test]
fn host_keys_can_be_kept_and_their_types_chosen() {
    let scratch = Scratch::new();
    scratch
        .put("etc/ssh/ssh_host_rsa_key", "baked")
        .cloud_config("ssh_deletekeys: false\nssh_genkeytypes: [rsa, ed25519]")
        .clean();
    let names: Vec<String> = scratch.texts("etc/ssh").into_keys().collect();
    assert_eq!(
        names,
        ["etc/ssh/ssh_host_ed25519_key", "etc/ssh/ssh_host_ed25519_key.pub", "etc/ssh/ssh_host_rsa_key"]
    );
    assert_eq!(scratch.read("etc/ssh/ssh_host_rsa_key"), "baked");
}

#[test]
fn the_host_name_keys_have_cloud_inits_meaning() {
    for (body, name) in [
        ("fqdn: a.example.org", "a"),
        ("hostname: b\nfqdn: a.example.org", "b"),
        ("hostname: b\nfqdn: a.example.org\nprefer_fqdn_over_hostname: true", "a.example.org"),
        ("hostname: b\npreserve_hostname: true", "baked"),
    ] {
        let scratch = Scratch::new();
        scratch.put("etc/hostname", "baked\n").cloud_config(body).clean();
        assert_eq!(scratch.read("etc/hostname"), format!("{name}\n"), "{body}");
    }
}

#[test]
fn changed_user_data_reruns_nothing_until_the_instance_is_new() {
    let scratch = Scratch::new();
    scratch.cloud_config("write_files: [{path: /a, content: first}]").clean();
    let changed = "#cloud-config\nuser: other\nwrite_files: [{path: /a, content: second}, {path: /b}]";
    scratch.reboot().apply_user_data("one", &[], changed).clean();
    assert_eq!(
        (scratch.read("a").as_str(), scratch.has("b"), scratch.has("home/other")),
        ("first", false, false)
    );
    scratch.reboot().apply_user_data("two", &[], changed).clean();
    assert_eq!((scratch.read("a").as_str(), scratch.has("b")), ("second", true));
}

#[test]
fn broken_user_data_costs_nothing_of_the_platforms() {
    for user_data in [
        "#cloud-config\nusers: [",
        "#cloud-config\n- a",
        "## template: jinja\n#cloud-config\na: {{ b.c }}",
        "#cloud-config\nhostname: a b",
    ] {
        let scratch = Scratch::new();
        scratch.apply_user_data("one", &[KEY_A], user_data).exits(1);
        assert_eq!(
            [scratch.read("etc/hostname"), scratch.read(AUTHORIZED_KEYS)],
            ["node27\n".into(), format!("{KEY_A}\n")]
        );
    }
}

#[test]
fn an_unknown_key_is_named_and_degrades_the_status() {
    let scratch = Scratch::new();
    scratch
        .cloud_config("write_file: []\nchef: {}")
        .exits(0)
        .says("user-data:2:1: `write_file`")
        .says("did you mean `write_files`?")
        .says("`chef`");
    assert_eq!(scratch.status()["status"], "degraded");
}

#[test]
fn the_image_is_the_lowest_layer_then_vendor_data() {
    let scratch = Scratch::new();
    scratch.put("etc/cloud/cloud.cfg", "cloud_init_modules: [a, set_hostname, write_files, users_groups]\napt: {}\nhostname: image\nsystem_info: {distro: x, default_user: {name: img}}");
    let vendor = "#cloud-config\nhostname: vendor\nwrite_files: [{path: /vendor}]";
    scratch
        .apply(&scratch.seed(&[
            ("meta-data", ""),
            ("vendor-data", vendor),
            ("user-data", "#cloud-config\nwrite_files: [{path: /user}]"),
        ]))
        .clean();
    assert_eq!(scratch.read("etc/hostname"), "vendor\n");
    assert_eq!(
        (scratch.has("user"), scratch.has("vendor"), scratch.record("passwd", "img").is_some()),
        (true, false, true)
    );
}

#[test]
fn no_command_runs_for_another_root_and_its_files_under_run_are_kept_ready() {
    let scratch = Scratch::new();
    let touch = format!("touch {}", scratch.path("ran").display());
    scratch.put("var/lib/cloud/scripts/per-boot/a", format!("#!/bin/sh\n{touch}"));
    let body = format!("bootcmd: [{touch}]\nruncmd: [{touch}]\nwrite_files: [{{path: /run/needed}}]");
    scratch.cloud_config(&body).clean();
    assert_eq!(scratch.step("runcmd")["summary"], "runcmd waits for this root's own boot");
    scratch.reboot().cloud_config(&body).clean();
    assert!(scratch.has("run/needed"));
    scratch.apply_user_data("two", &[], &format!("#!/bin/sh\n{touch}")).clean();
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_dry_run_shows_no_content_and_each_file_once() {
    let scratch = Scratch::new();
    let user_data = "#cloud-config\npassword: hunter2\nusers: [default, svc]\nwrite_files: [{path: /a, content: hunter2, owner: svc}]";
    let seed = scratch.seed(&[("meta-data", ""), ("user-data", user_data)]);
    let diff = scratch.run(&["apply", "--dry-run", "-vv", "--seed", &seed]).clean().hides("hunter2").out;
    assert_eq!(diff.matches("# write /a (0644, svc:root)\n#   7 bytes, not shown\n").count(), 1, "{diff}");
}

#[test]
fn a_template_that_would_use_up_the_memory_or_the_stack_costs_only_itself() {
    for body in
        ["{{ (['x' * 10**6] * 10**4) ~ '' }}", "{% set n = namespace() %}{% set n.me = n %}{{ n ~ '' }}"]
    {
        let scratch = Scratch::new();
        let user_data = format!("## template: jinja\n#cloud-config\n# {body}");
        scratch.apply_user_data("one", &[KEY_A], &user_data).exits(1).says("the limit on");
        assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"));
    }
}

#[test]
fn given_host_keys_do_not_cost_the_only_one_that_sshd_reads() {
    let scratch = Scratch::new();
    scratch
        .put("etc/ssh/sshd_config", "HostKey /etc/ssh/ssh_host_rsa_key")
        .put("etc/ssh/ssh_host_rsa_key", "baked");
    scratch.cloud_config("ssh_keys: {ed25519_private: x}").exits(0).says("the old host keys stay");
    assert_eq!(scratch.read("etc/ssh/ssh_host_rsa_key"), "baked");
}

#[test]
fn user_data_that_breaks_or_changes_later_lets_nobody_new_in() {
    let scratch = Scratch::new();
    scratch.apply_user_data("one", &[KEY_A], "#cloud-config\nallow_public_ssh_keys: false").clean();
    for later in ["users: [".to_owned(), format!("disable_root: false\nssh_authorized_keys: [{KEY_B}]")] {
        scratch.reboot().apply_user_data("one", &[KEY_A], &format!("#cloud-config\n{later}"));
        assert!(!scratch.has(AUTHORIZED_KEYS) && !scratch.has("root/.ssh"), "{later}");
    }
}

#[test]
fn an_image_can_switch_the_network_off_and_steer_cloud_init_without_a_warning() {
    let scratch = Scratch::new();
    scratch.put("etc/cloud/cloud.cfg.d/99.cfg", "network: {config: disabled}\ndatasource_list: [NoCloud]");
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.network_text(), "");
    scratch
        .cloud_config("datasource_list: [None]")
        .exits(0)
        .says("`datasource_list` is not a cloud-config key");
}
