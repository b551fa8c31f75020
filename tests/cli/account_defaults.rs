//! What an account inherits, and how user-data turns that off.

use crate::scratch::{AUTHORIZED_KEYS, KEY_A, KEY_B, Scratch};

const IMAGE: &str = "users: [default]
system_info:
  distro: debian
  default_user: {name: debian, gecos: Image, shell: /bin/zsh, groups: [sudo], sudo: 'ALL=(ALL) ALL'}
  package_mirrors: [{arches: [default]}]";

fn with_image() -> Scratch {
    let scratch = Scratch::new();
    scratch.put("etc/cloud/cloud.cfg", IMAGE);
    scratch
}

fn members(scratch: &Scratch, group: &str) -> String {
    scratch.record("group", group).unwrap().remove(3)
}

#[test]
fn null_overrides_what_is_inherited() {
    let nulls = "sudo: null, groups: null, gecos: null, shell: ~";
    for body in [
        format!("user: {{name: debian, {nulls}}}"),
        format!("users: [default, {{name: debian, {nulls}}}]"),
        format!("users: [{{name: default, {nulls}}}]"),
        format!("system_info: {{default_user: {{{nulls}}}}}"),
    ] {
        for scratch in [Scratch::new(), with_image()] {
            scratch.cloud_config(&body).clean();
            let debian = scratch.record("passwd", "debian").unwrap();
            assert!(debian[4].is_empty() && debian[6] != "/bin/zsh", "{body}");
            assert!(!scratch.has("etc/sudoers.d") && members(&scratch, "sudo").is_empty(), "{body}");
        }
    }
}

#[test]
fn null_also_overrides_a_whole_key_of_a_lower_layer() {
    let scratch = Scratch::new();
    scratch.put("etc/cloud/cloud.cfg.d/a.cfg", "user: image\nwrite_files: [{path: /a}]");
    scratch.cloud_config("user: null\nwrite_files:").clean();
    assert_eq!(["a", "home/image", "home/debian"].map(|path| scratch.has(path)), [false, false, true]);
}

#[test]
fn the_default_user_listed_again_keeps_its_usual_groups() {
    for scratch in [Scratch::new(), with_image()] {
        scratch.cloud_config("users: [default, {name: debian, groups: [docker]}]").clean();
        assert_eq!([members(&scratch, "sudo"), members(&scratch, "docker")], ["debian"; 2]);
    }
}

#[test]
fn an_empty_list_makes_nobody_now_or_later() {
    let scratch = with_image();
    for body in ["users: []", "users: []", "hostname: changed"] {
        scratch.reboot().apply_user_data("one", &[KEY_A], &format!("#cloud-config\n{body}")).exits(0);
        assert_eq!(scratch.read("etc/passwd").lines().count(), 1, "{body}");
    }
    scratch.apply_user_data("two", &[KEY_A], "#cloud-config\nusers: []\nuser: ann").clean();
    assert!(scratch.has("home/ann/.ssh/authorized_keys"));
}

#[test]
fn an_entry_with_no_name_is_the_default_user() {
    let scratch = Scratch::new();
    scratch.cloud_config(&format!("users: [{{ssh_authorized_keys: [{KEY_B}]}}]")).clean();
    assert_eq!(scratch.read(AUTHORIZED_KEYS), format!("{KEY_B}\n"));
}

#[test]
fn a_group_may_be_given_by_its_number() {
    let scratch = Scratch::new();
    let body = "users: [{name: a, primary_group: '27'}, {name: b, groups: [27, '999']}]";
    scratch.cloud_config(body).exits(0).says("b was made without one of its groups");
    assert_eq!([scratch.record("passwd", "a").unwrap().remove(3), members(&scratch, "sudo")], ["27", "b"]);
}

#[test]
fn the_rest_of_system_info_is_applied_or_named() {
    let scratch = Scratch::new();
    for unit in ["chrony", "systemd-timesyncd"] {
        scratch.put(&format!("usr/lib/systemd/system/{unit}.service"), "");
    }
    let body = "ntp: {servers: [a]}\nsystem_info: {distro: debian, ntp_client: systemd-timesyncd, paths: {cloud_dir: /x}}";
    let ran = scratch.cloud_config(body).exits(0).says("`system_info.paths` is not supported");
    assert_eq!(ran.err.matches("warning").count(), 1, "{}", ran.err);
    assert!(scratch.has("etc/systemd/timesyncd.conf.d/firstlight.conf"));
}

#[test]
fn roots_options_may_have_spaces_beside_their_commas() {
    let boot = |options: &str| {
        let scratch = Scratch::new();
        let ran =
            scratch.apply_user_data("one", &[KEY_A], &format!("#cloud-config\ndisable_root_opts: {options}"));
        (ran, scratch.read("root/.ssh/authorized_keys"))
    };
    let (ran, keys) = boot(r#"no-pty , command="echo \"a, b\"", restrict"#);
    ran.clean();
    assert_eq!(keys, format!("{} {KEY_A}\n", r#"no-pty,command="echo \"a, b\"",restrict"#));
    for options in ["no-pty restrict", "command=\"open"] {
        let (ran, keys) = boot(options);
        ran.exits(0).says("`disable_root_opts` is not a list of key options");
        assert!(keys.contains("exit 142"));
    }
}
