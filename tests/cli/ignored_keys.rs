//! What is said about keys that are not applied.

use crate::scratch::Scratch;

const BODY: &str = "chef: {a: b}\nrepo_update: true\nusers: [default, {name: a, doas: [b], home: /c}]";

#[test]
fn a_key_that_cloud_init_has_is_told_from_one_that_it_lacks_too() {
    let out = Scratch::new().check_file("user-data", &format!("#cloud-config\n{BODY}"), &[]).exits(0).out;
    for (key, verdict) in [
        ("chef", "is not supported"),
        ("users[1].doas", "is not supported"),
        ("repo_update", "is not a cloud-config key"),
        ("users[1].home", "is not a cloud-config key"),
    ] {
        assert!(out.contains(&format!("`{key}` {verdict}")), "{out}");
    }
}

#[test]
fn accepted_warnings_leave_the_status_as_it_is() {
    let scratch = Scratch::new();
    scratch.put("etc/firstlight/config.d/a.yaml", "accept_warnings: [chef, users.doas, repo]");
    let err = scratch.cloud_config(BODY).exits(0).err;
    assert_eq!(err.matches("warning: ").count(), 2, "{err}");
    scratch.put("etc/firstlight/config.d/a.yaml", "accept_warnings: [chef, users, repo-update]");
    scratch.reboot().cloud_config(BODY).clean();
    assert_eq!(scratch.status()["status"], "done");
}

#[test]
fn what_distributions_put_into_their_own_files_is_passed_over_in_silence() {
    let scratch = Scratch::new();
    let stock =
        "users: [default]\ndisable_root: true\npreserve_hostname: false\napt: {preserve_sources_list: true}
resize_rootfs_tmp: /dev\nssh_genkeytypes: ~\nsyslog_fix_perms: ~\ndisable_vmware_customization: false
cloud_config_modules: [snap, ssh-import-id, grub-dpkg, timezone, disable-ec2-metadata, runcmd]
system_info:
  distro: debian
  default_user: {name: debian, lock_passwd: true, gecos: Debian, shell: /bin/sh}
  network: {renderers: [netplan, eni], activators: [netplan]}
  paths: {cloud_dir: /var/lib/cloud/, upstart_dir: /etc/init/}
  package_mirrors: [{arches: [default], failsafe: {primary: 'https://deb.example'}}]";
    let logging = "_log: [a]\nlog_cfgs: [a]\nreporting: {telemetry: {type: hyperv}}\noutput: {all: '| tee -a /var/log/a.log'}";
    scratch.put("etc/cloud/cloud.cfg", stock).put("etc/cloud/cloud.cfg.d/05_logging.cfg", logging);
    scratch.cloud_config("timezone: ''").clean().hides("cloud.cfg").hides("modules");
}
