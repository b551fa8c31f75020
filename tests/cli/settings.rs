//! Repositories for RPMs, and the keys that write one of the system's settings.

use std::os::unix::fs::symlink;

use crate::scratch::Scratch;

const REPOSITORIES: &str = "apt: {proxy: 'http://p'}
yum_repos:
  site tools: {name: Tools, baseurl: 'http://a/$releasever', Repo-GPGcheck: false, enabled: true, gpgkey: ['http://k', 'http://l']}
  kept: {metalink: 'http://b'}
  private: {baseurl: 'http://c', password: hunter2}
zypper:
  config: {download.use_deltarpm: false, solver.onlyRequires: true}
  repos: [{id: oss, baseurl: 'http://z', autorefresh: 0}]";

#[test]
fn each_system_takes_the_repositories_of_its_own_package_manager() {
    let fedora = Scratch::new();
    fedora
        .put("etc/os-release", "ID=fedora")
        .put("etc/yum.repos.d/kept.repo", "mine")
        .cloud_config(REPOSITORIES)
        .clean();
    assert_eq!(
        fedora.read("etc/yum.repos.d/site-tools.repo"),
        "[site-tools]\nname=Tools\nbaseurl=http://a/$releasever\nrepo_gpgcheck=0\nenabled=1\ngpgkey=http://k\n\thttp://l\n"
    );
    assert_eq!(
        (fedora.read("etc/yum.repos.d/kept.repo"), fedora.mode("etc/yum.repos.d/site-tools.repo")),
        ("mine".into(), 0o644)
    );
    fedora.assert_private("hunter2");
    assert!(!fedora.has("etc/apt") && !fedora.has("etc/zypp"));

    let suse = Scratch::new();
    suse.put("etc/os-release", "ID=sles")
        .put("etc/zypp/zypp.conf", "[main]\ndownload.use_deltarpm = true\na = b");
    suse.cloud_config(REPOSITORIES).clean().says("this system has no dnf");
    assert_eq!(suse.read("etc/zypp/repos.d/oss.repo"), "[oss]\nbaseurl=http://z\nautorefresh=0\nenabled=1\n");
    assert_eq!(
        suse.read("etc/zypp/zypp.conf"),
        "[main]\na = b\ndownload.use_deltarpm=false\nsolver.onlyRequires=true\n"
    );
}

#[test]
fn the_locale_is_chosen_and_selected_and_other_lines_stay() {
    let debian = Scratch::new();
    debian
        .put("etc/default/locale", "LANG=C\nLC_TIME=C\n")
        .put("etc/locale.gen", "# Choose.\n# de_DE ISO-8859-1\n# de_DE.UTF-8 UTF-8\n");
    debian.cloud_config("locale: de_DE.utf8\nkeyboard: {layout: de, options: 'ctrl:nocaps'}").clean();
    assert_eq!(debian.read("etc/default/locale"), "LC_TIME=C\nLANG=de_DE.utf8\n");
    assert_eq!(debian.read("etc/locale.gen"), "# Choose.\n# de_DE ISO-8859-1\nde_DE.UTF-8 UTF-8\n");
    assert!(
        debian.read("etc/default/keyboard").starts_with(
            "XKBMODEL=\"pc105\"\nXKBLAYOUT=\"de\"\nXKBVARIANT=\"\"\nXKBOPTIONS=\"ctrl:nocaps\"\n"
        )
    );

    let fedora = Scratch::new();
    fedora
        .put("etc/os-release", "ID=fedora")
        .cloud_config("locale: en_GB.UTF-8\nkeyboard: {layout: gb}")
        .clean();
    assert_eq!(fedora.read("etc/locale.conf"), "LANG=en_GB.UTF-8\n");
    assert_eq!(fedora.step("localectl")["summary"], "localectl waits for this root's own boot");
}

#[test]
fn resolv_conf_is_written_only_when_managed_and_never_through_a_link() {
    let settings = "resolv_conf: {nameservers: [192.0.2.1, 192.0.2.2], searchdomains: [a, b], options: {rotate: true, edns0: false, timeout: 1}}";
    let managed = format!("manage_resolv_conf: true\n{settings}");
    let scratch = Scratch::new();
    scratch.put("run/resolvconf/resolv.conf", "theirs");
    symlink("../run/resolvconf/resolv.conf", scratch.root.join("etc/resolv.conf")).unwrap();
    scratch.cloud_config(settings).clean();
    assert_eq!(scratch.read("etc/resolv.conf"), "theirs");
    scratch.apply_user_data("two", &[], &format!("#cloud-config\n{managed}")).clean();
    assert_eq!(
        scratch.read("etc/resolv.conf"),
        "nameserver 192.0.2.1\nnameserver 192.0.2.2\nsearch a b\noptions rotate timeout:1\n"
    );
    assert_eq!(scratch.read("run/resolvconf/resolv.conf"), "theirs");

    let scratch = Scratch::new();
    symlink("../run/systemd/resolve/stub-resolv.conf", scratch.root.join("etc/resolv.conf")).unwrap();
    scratch.cloud_config(&managed).exits(0).says("`options` were ignored");
    assert_eq!(
        scratch.read("etc/systemd/resolved.conf.d/firstlight.conf"),
        "[Resolve]\nDNS=192.0.2.1 192.0.2.2\nDomains=a b\n"
    );
}

#[test]
fn resolv_conf_without_name_servers_takes_none_away() {
    let body = "manage_resolv_conf: true\nresolv_conf: {searchdomains: [a]}";
    let scratch = Scratch::new();
    scratch.put("etc/resolv.conf", "search old\nnameserver 192.0.2.1\n").cloud_config(body).clean();
    assert_eq!(scratch.read("etc/resolv.conf"), "nameserver 192.0.2.1\nsearch a\n");

    let scratch = Scratch::new();
    symlink("../run/resolvconf/resolv.conf", scratch.root.join("etc/resolv.conf")).unwrap();
    scratch.cloud_config(body).exits(0).says("no name would resolve");
    assert!(scratch.root.join("etc/resolv.conf").is_symlink());
}

#[test]
fn rsyslog_gets_rules_and_remotes_in_either_form() {
    let scratch = Scratch::new();
    let body = "rsyslog: {configs: [first, {content: apart, filename: 30-b.conf}], remotes: {udp: 192.0.2.1, tcp: 'auth.* @@[::1]:514', off: ''}}";
    scratch.cloud_config(body).clean();
    assert_eq!(
        scratch.read("etc/rsyslog.d/20-cloud-config.conf"),
        "first\n*.* @192.0.2.1 # udp\nauth.* @@[::1]:514 # tcp\n"
    );
    assert_eq!(scratch.read("etc/rsyslog.d/30-b.conf"), "apart\n");
    scratch.apply_user_data("two", &[], "#cloud-config\nrsyslog: [old]\nrsyslog_filename: c.conf").clean();
    assert_eq!(scratch.read("etc/rsyslog.d/c.conf"), "old\n");
}

#[test]
fn without_create_hostname_file_only_an_existing_one_is_written() {
    let scratch = Scratch::new();
    scratch.cloud_config("create_hostname_file: false").clean();
    assert!(!scratch.has("etc/hostname"));
    scratch.put("etc/hostname", "old\n").reboot().cloud_config("create_hostname_file: false").clean();
    assert_eq!(scratch.read("etc/hostname"), "node27\n");
}

#[test]
fn what_acts_on_the_running_system_waits_for_the_roots_own_boot() {
    let scratch = Scratch::new();
    for tool in ["shutdown", "snap", "systemctl", "sh", "debconf-set-selections"] {
        scratch.stand_in(tool, &format!("touch {}", scratch.path("ran").display()));
    }
    let body = format!(
        "power_state: {{mode: poweroff}}\nsnap: {{commands: [[install, a]]}}\nansible: {{pull: {{url: a, playbook_name: b}}}}
wireguard: {{interfaces: [{{name: wg0, config_path: /etc/wireguard/wg0.conf, content: hunter2}}]}}
apt: {{debconf_selections: {{a: b}}}}\nbyobu_by_default: user\nrandom_seed: {{data: a, file: {:?}}}",
        scratch.path("ran")
    );
    scratch.put("usr/bin/apt-get", "").cloud_config(&body).clean();
    assert!(!scratch.path("ran").exists());
    for step in ["power-state", "snap", "ansible", "wireguard", "byobu"] {
        assert!(
            scratch.step(step)["summary"].as_str().unwrap().ends_with("waits for this root's own boot"),
            "{step}"
        );
    }
    assert_eq!(
        (scratch.read("etc/wireguard/wg0.conf"), scratch.mode("etc/wireguard/wg0.conf")),
        ("hunter2".into(), 0o600)
    );
}

#[test]
fn an_instance_of_the_first_release_gets_none_of_it() {
    let scratch = Scratch::new();
    scratch.put(
        "var/lib/firstlight/state.json",
        r#"{"format": 1, "instance": {"platform": "nocloud", "id": "one"}}"#,
    );
    let body = "apt: {proxy: 'http://p', sources: {a: {source: deb http://a b c}}}\nlocale: de_DE.UTF-8\nkeyboard: {layout: de}
rsyslog: [a]\npower_state: {mode: poweroff}\nssh_import_id: ['gh:a']\nwrite_files: [{path: /a, source: {uri: 'file:///etc/passwd'}}]";
    scratch
        .put("etc/firstlight/config.d/a.yaml", "github_url: http://127.0.0.1:1")
        .cloud_config(body)
        .clean();
    assert!(["etc/apt", "etc/default", "etc/rsyslog.d", "a"].iter().all(|path| !scratch.has(path)));
    assert!(!scratch.status().to_string().contains("power-state"));
}
