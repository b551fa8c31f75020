use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use crate::meta_data;
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};
use crate::tools::{self, command, run};

fn with_existing_user() -> Scratch {
    let scratch = Scratch::new();
    scratch.put("etc/passwd", "root:x:0:0::/root:/bin/sh\ndebian:x:1000:1000::/home/debian:/bin/sh\n");
    scratch.put("home/debian/.profile", "");
    scratch
}

#[test]
fn the_default_account_is_made_with_its_groups_sudo_rule_and_private_key_file() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    assert!(scratch.read("etc/passwd").contains("debian:x:1000:1000::/home/debian:/bin/sh\n"));
    assert!(scratch.read("etc/shadow").contains("debian:*:"));
    assert!(scratch.read("etc/group").contains("sudo:x:27:debian\n"));
    let sudoers = "etc/sudoers.d/90-firstlight-debian";
    assert!(scratch.read(sudoers).ends_with("\ndebian ALL=(ALL) NOPASSWD:ALL\n"));
    assert_eq!(
        [sudoers, "home/debian/.ssh", AUTHORIZED_KEYS].map(|path| scratch.mode(path)),
        [0o440, 0o700, 0o600]
    );
    let owner = Some(nix::unistd::geteuid().as_raw()).filter(|uid| *uid != 0).unwrap_or(1000);
    for path in ["home/debian", "home/debian/.ssh", AUTHORIZED_KEYS] {
        assert_eq!(scratch.root.join(path).metadata().unwrap().uid(), owner, "{path}");
    }
}

#[test]
fn sudo_accepts_the_rule_whatever_the_name() {
    if !tools::available(&["visudo"]) {
        return;
    }
    for name in ["first.last", "ADMIN", "ALL"] {
        let scratch = Scratch::new();
        scratch.run(&["apply", "--user", name, "--seed", &scratch.usual_seed()]).clean();
        let (path, _) = scratch.texts("etc/sudoers.d").pop_first().unwrap();
        assert!(!path["etc/sudoers.d/".len()..].contains('.'), "sudo would skip {path}");
        run(command("visudo").args(["-c", "-s", "-f"]).arg(scratch.root.join(path)));
    }
}

#[test]
fn an_empty_root_is_enough() {
    let scratch = Scratch::new();
    fs::remove_dir_all(scratch.root.join("etc")).unwrap();
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.read("home/cloud-user/.ssh/authorized_keys"), format!("{KEY_A}\n"));
}

#[test]
fn a_user_chosen_by_hand_keeps_the_keys_on_later_boots() {
    let scratch = Scratch::new();
    scratch.run(&["apply", "--user", "ops", "--seed", &scratch.usual_seed()]).clean();
    scratch.reboot().apply(&scratch.nocloud(&meta_data("one", "web1", &[KEY_B]), "")).clean();
    assert_eq!(scratch.read("home/ops/.ssh/authorized_keys"), format!("{KEY_B}\n"));
    assert!(!scratch.has("home/debian"));
}

#[test]
fn key_options_stay_intact() {
    let scratch = Scratch::new();
    let line = format!(r#"command="echo \"a  b\"",no-pty {KEY_A} ops laptop"#);
    scratch.apply(&scratch.nocloud(&meta_data("one", "web1", &[&line]), "")).clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{line}\n"));
}

#[test]
fn keys_go_where_sshd_looks() {
    let scratch = Scratch::new();
    scratch.put(
        "etc/ssh/sshd_config",
        "Include sshd_config.d/*.conf\nAuthorizedKeysFile .ssh/authorized_keys\n",
    );
    scratch.put("etc/ssh/sshd_config.d/10.conf", "AuthorizedKeysFile /etc/ssh/shared /etc/ssh/keys/%u\n");
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.read("etc/ssh/keys/debian"), format!("{KEY_A}\n"));
}

#[test]
fn a_link_planted_in_a_home_is_never_followed() {
    for (link, target) in [(".ssh", "/etc"), (".ssh", "../../etc"), (".ssh/authorized_keys", "/etc/shadow")] {
        let scratch = with_existing_user();
        let link = scratch.root.join("home/debian").join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, link).unwrap();
        let before = (scratch.stamps(&["etc/shadow"]), scratch.mode("etc"));
        scratch.apply(&scratch.usual_seed()).exits(1).says("is not followed");
        assert_eq!((scratch.stamps(&["etc/shadow"]), scratch.mode("etc")), before);
        assert!(!scratch.has("etc/authorized_keys"));
        assert_eq!(scratch.read("etc/hostname"), "web1\n");
    }
}

#[test]
fn home_may_itself_be_a_link_as_on_ostree() {
    let scratch = with_existing_user();
    fs::create_dir(scratch.root.join("var")).unwrap();
    fs::rename(scratch.root.join("home"), scratch.root.join("var/home")).unwrap();
    symlink("/var/home", scratch.root.join("home")).unwrap();
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.read(&format!("var/{AUTHORIZED_KEYS}")), format!("{KEY_A}\n"));
}

#[test]
fn host_keys_are_pairs_of_the_configured_types() {
    let scratch = Scratch::new();
    scratch.apply(&scratch.usual_seed()).clean();
    assert_eq!(scratch.texts("etc/ssh").len(), 4);
    for kind in ["ed25519", "ecdsa"] {
        let path = format!("etc/ssh/ssh_host_{kind}_key");
        let derived = run(command("ssh-keygen").arg("-yf").arg(scratch.root.join(&path)));
        assert_eq!(derived.trim(), scratch.read(&format!("{path}.pub")).trim());
    }
    scratch.assert_private("PRIVATE KEY");
}

#[test]
fn an_sshd_that_uses_only_rsa_gets_an_rsa_key() {
    let scratch = Scratch::new();
    scratch
        .put("etc/ssh/sshd_config", "HostKey /etc/ssh/ssh_host_rsa_key\n")
        .apply(&scratch.usual_seed())
        .clean();
    assert!(scratch.read("etc/ssh/ssh_host_rsa_key.pub").starts_with("ssh-rsa "));
}

#[test]
fn labels_are_restored_where_selinux_is_on() {
    let scratch = Scratch::new();
    scratch.put("etc/selinux/config", "SELINUX=enforcing\nSELINUXTYPE=targeted\n");
    scratch.put("etc/selinux/targeted/contexts/files/file_contexts", "");
    scratch.stand_in("setfiles", &format!("printf '%s\\n' \"$@\" >>{}", scratch.path("labelled").display()));
    scratch.apply(&scratch.usual_seed()).clean();
    let labelled = fs::read_to_string(scratch.path("labelled")).unwrap();
    for path in
        ["etc/hostname", "etc/shadow", "home/debian/.ssh", AUTHORIZED_KEYS, "etc/ssh/ssh_host_ecdsa_key"]
    {
        assert!(labelled.contains(&format!("/root/{path}\n")), "{path} in {labelled}");
    }
}

#[test]
fn a_shell_that_nothing_installs_gets_a_warning() {
    let boot = |shell: &str, more: &str| {
        let scratch = Scratch::new();
        scratch.put("bin/sh", "").cloud_config(&format!("users: [{{name: ada, shell: {shell}}}]\n{more}"))
    };
    boot("/bin/zsh", "").exits(0).says("ada cannot log in until its `shell` is installed");
    boot("/bin/sh", "").clean();
    boot("/sbin/nologin", "").clean();
    assert!(!boot("/usr/bin/git-shell", "packages: [git]").err.contains("`shell`"));
}

#[test]
fn a_rule_that_sudo_cannot_parse_is_left_out_with_a_warning_that_does_not_quote_it() {
    if !tools::available(&["visudo"]) {
        return;
    }
    // The alias may be defined in another file.
    let (bad, good) = ("ALL=(ALL) NOPASSWD ALL", "ALL=(root) NOPASSWD: /usr/bin/id, BACKUP");
    let scratch = Scratch::new();
    let users = format!("users: [{{name: ada, sudo: ['{good}', '{bad}']}}, {{name: bo, sudo: '{bad}'}}]");
    scratch.cloud_config(&users).exits(0).hides("NOPASSWD").says("sudo cannot parse rule 2 of ada");
    assert!(scratch.read("etc/sudoers.d/90-firstlight-ada").ends_with(&format!("\nada {good}\n")));
    assert!(!scratch.has("etc/sudoers.d/90-firstlight-bo"));
}

#[test]
fn a_mistyped_ban_does_not_leave_the_right_that_it_limits() {
    if !tools::available(&["visudo"]) {
        return;
    }
    let rules_around = |slip: &str| {
        let scratch = Scratch::new();
        scratch.cloud_config(&format!(
            "users: [{{name: ada, sudo: ['ALL=(ALL) ALL', '{slip}', 'ALL=/bin/id']}}]"
        ));
        scratch.read("etc/sudoers.d/90-firstlight-ada").replace("# Written by Firstlight.\n", "")
    };
    for limit in ["ALL=(ALL) !su", "ALL=(ALL) PASSWD: su", "ALL=(ALL) NOEXEC: vi"] {
        assert_eq!(rules_around(limit), "ada ALL=/bin/id\n", "{limit}");
    }
    for other in ["ALL=(ALL) NOPASSWD: su", "Defaults:ada !requiretty", "# for now!"] {
        assert_eq!(rules_around(other), "ada ALL=(ALL) ALL\nada ALL=/bin/id\n", "{other}");
    }
}

#[test]
fn check_judges_each_rule_once_and_none_that_a_template_completes() {
    if !tools::available(&["visudo"]) {
        return;
    }
    let scratch = Scratch::new();
    let rules = ["ALL=(ALL) ALL", "ALL=(ALL) {{ ds.meta_data.command }}", "ALL=(ALL) su", ",ALL=(ALL) ALL"];
    let text = format!("## template: jinja\n#cloud-config\nuser:\n  sudo: |\n    {}\n", rules.join("\n    "));
    let file = scratch.put("user-data", text).root.join("user-data");
    let found = scratch.run(&["check", file.to_str().unwrap()]).exits(1).out;
    assert!(found.matches("cannot parse").count() == 1 && found.contains("parse line 3"), "{found}");
}

#[test]
fn a_mistyped_rule_is_found_by_check_and_mended_by_name() {
    if !tools::available(&["visudo"]) {
        return;
    }
    let scratch = Scratch::new();
    let seed = |id, rule| scratch.seed_of(id, &format!("users:\n- name: ada\n  sudo: {rule}"));
    let rules = || scratch.read("etc/sudoers.d/90-firstlight-ada");
    scratch.apply(&seed("one", "ALL=(ALL) ALL")).exits(0);
    let mistyped = seed("two", "ALL=(ALL) id");
    let found = scratch.run(&["check", &mistyped]).exits(1).out;
    assert!(found.contains("user-data:4:9") && found.contains("sudo cannot parse"), "{found}");
    scratch.apply(&mistyped).exits(0).says("the earlier ones here stay").says("--only sudo");
    assert!(rules().ends_with("ada ALL=(ALL) ALL\n"));
    scratch.run(&["apply", "--only", "sudo", "--seed", &seed("two", "ALL=(ALL) /bin/id")]).exits(0);
    assert!(rules().ends_with("\nada ALL=(ALL) /bin/id\n"));
}

#[test]
fn sudo_is_made_to_read_the_rules_or_the_owner_is_warned() {
    let boot = |sudoers: &str| {
        let scratch = Scratch::new();
        let ran = scratch.put("etc/sudoers", sudoers).cloud_config("");
        (ran, scratch.read("etc/sudoers").strip_prefix(sudoers).unwrap().to_owned())
    };
    for without in ["root ALL=(ALL) ALL", "# @includedir /etc/sudoers.d\n"] {
        let (ran, added) = boot(without);
        ran.clean();
        assert_eq!(added, "\n# Written by Firstlight.\n#includedir /etc/sudoers.d\n");
    }
    for with in ["@includedir /etc/sudoers.d\n", "#includedir /etc/sudoers.d\n"] {
        let (ran, added) = boot(with);
        ran.clean();
        assert_eq!(added, "");
    }
    let (ran, added) = boot("@include /etc/sudoers.site\n");
    ran.exits(0).says("does not include /etc/sudoers.d");
    assert_eq!(added, "");
}
