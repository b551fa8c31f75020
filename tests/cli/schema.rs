//! `check` against what cloud-init's schema allows and refuses.

use crate::scratch::{Ran, Scratch};

fn check(body: &str, options: &[&str]) -> Ran {
    Scratch::new().check_file("user-data", &format!("#cloud-config\n{body}\n"), options)
}

#[test]
fn what_is_allowed_or_asks_for_nothing_passes_and_boots_cleanly() {
    let body = "version: v1
users:
- {name: a, passwd: '', hashed_passwd: '', plain_text_passwd: '', shell: '', homedir: '', uid: '', inactive: ''}
- {name: b, primary_group: '27', groups: {sudo: null}, sudo: [null], ssh_redirect_user: false, no_log_init: true}
packages: [curl, {apt: [git, [vim, '9']], snap: []}]
password: ''
timezone: ''
ssh_pwauth: unchanged
write_files: [{path: /a, permissions: '', owner: ''}]
swap: {filename: /swap.img, size: 0}
locale: false
apt: {preserve_sources_list: true}
ntp: {enabled: false, peers: [], ntp_client: ''}
ssh: {emit_keys_to_console: false}
ssh_import_id: []
grub-dpkg: {}
power_state: {mode: reboot, condition: false}
updates: {network: {when: [boot-new-instance]}}
manage_resolv_conf: false
create_hostname_file: true";
    assert_eq!(check(body, &["--strict"]).exits(0).out, "");
    let scratch = Scratch::new();
    scratch.put("usr/bin/apt-get", "").cloud_config(body).clean();
}

#[test]
fn what_is_allowed_but_not_done_is_a_warning() {
    for body in [
        "drivers: {nvidia: {license-accepted: true}}",
        "users: [{name: a, sudo: true}]",
        "users: [{snapuser: a@example.org}]",
        "users: [{name: a, passwd: '', lock_passwd: false}]",
        "chpasswd: {users: [{name: a, password: ''}]}",
        "ssh_pwauth: maybe",
        "growpart: {mode: gpart}",
        "ntp: {ntp_client: openntpd}",
    ] {
        assert!(check(body, &[]).exits(0).out.contains("warning"), "{body}");
    }
}

#[test]
fn what_is_refused_and_cannot_be_meant_is_an_error() {
    for body in [
        "users: true",
        "user: false",
        "groups: [yes]",
        "users: [{name: true}]",
        "users: [{name: a, no_log_init: [a]}]",
        "packages: true",
        "packages: [5]",
        "runcmd: 5",
        "ssh_authorized_keys: false",
        "ssh_quiet_keygen: loud",
        "system_info: 5",
        "timezone: 2",
        "apt: {proxy: 'http://a\"; Evil \"b'}",
        "apt: {sources: {a: {key: not a key}}}",
        "apt: {sources: {a: {keyid: xyz}}}",
        "apt: {sources: {a: {source: b, filename: ../c}}}",
        "yum_repos: {a: {name: no address}}",
        "yum_repos: {../a: {baseurl: b}}",
        "zypper: {repos: [{baseurl: b}]}",
        "locale: \"en\\nEVIL=1\"",
        "keyboard: {layout: 'us\"; reboot'}",
        "power_state: {mode: sleep}",
        "power_state: {mode: reboot, delay: soon}",
        "output: {all: nowhere}",
        "write_files: [{path: /a, source: {uri: 'ftp://a/'}}]",
        "wireguard: {interfaces: [{name: 'a; b', config_path: /a, content: b}]}",
        "ansible: {install_method: snap}",
        "byobu_by_default: maybe",
    ] {
        assert!(check(body, &[]).exits(1).out.contains("must be"), "{body}");
    }
}

#[test]
fn what_is_refused_but_clear_is_applied_and_only_check_warns() {
    for body in ["runcmd: echo a", "bootcmd: [true]", "write_files: {path: /a}"] {
        assert!(check(body, &["--strict"]).exits(1).out.contains("cloud-init's schema refuses"), "{body}");
        Scratch::new().cloud_config(body).clean();
    }
}

#[test]
fn a_hint_does_not_lead_to_another_meaning() {
    let body = "enable_root: true\nssh_keys: {dsa_private: a}\nusers: [{name: a, create_home: true, gid: 5}]";
    let out = check(body, &[]).exits(0).out;
    assert!(out.lines().count() == 4 && !out.contains("did you mean"), "{out}");
    assert_eq!(check("uncmd: [a]\nsuers: [a]\nbootcdm: [a]", &[]).out.matches("did you mean").count(), 3);
}

#[test]
fn content_comes_before_the_name() {
    let network = "version: 2\nethernets: {eth0: {dhcp4: true}}";
    for (name, text, code) in [
        ("metadata.yaml", "#cloud-config\nusers: 5", 1),
        ("meta-data", "#cloud-config\ntimezone: 5", 1),
        ("network-config.yaml", "#cloud-config\nruncmd: [a]", 0),
        ("metadata.yaml", "runcmd: [a]", 1),
        ("cloud-config-eth0.yaml", network, 0),
        ("network-config", &format!("#cloud-config\n{network}"), 0),
        ("meta-data", "#cloud-config\ninstance-id: a", 0),
        ("user-data", network, 1),
    ] {
        let ran = Scratch::new().check_file(name, text, &["--strict"]);
        assert_eq!(ran.code, code, "{name}: {text}: {}", ran.out);
    }
}
