//! Seeds and systems that could cost the owner the login.

#[path = "../support/mod.rs"]
mod support;
use support::*;

use std::fs;
use std::os::unix::fs::MetadataExt;

use scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};

const USER_DATA: &str = "#cloud-config\n{}\n";

fn meta_data() -> String {
    format!("instance-id: one\npublic-keys: {KEY_A}\n")
}

#[test]
fn an_injected_key_file_and_its_home_belong_to_the_user() {
    let scratch = Scratch::new();
    let meta = format!(
        r#"{{"uuid": "u", "files": [{{"path": "/{AUTHORIZED_KEYS}", "content_path": "/content/0"}}]}}"#
    );
    let seed = scratch.seed(&[("openstack/latest/meta_data.json", &meta), ("openstack/content/0", KEY_A)]);
    scratch.run(&["apply", "--seed", &seed]).clean();
    assert_eq!((scratch.read(AUTHORIZED_KEYS).as_str(), scratch.mode(AUTHORIZED_KEYS)), (KEY_A, 0o600));
    for path in ["home/debian", "home/debian/.ssh", AUTHORIZED_KEYS] {
        assert_ne!(scratch.root.join(path).metadata().unwrap().uid(), 0, "{path}");
    }
}

#[test]
fn the_only_host_key_that_sshd_reads_is_never_removed() {
    let scratch = Scratch::new();
    scratch
        .put("etc/ssh/sshd_config", "HostKey /etc/ssh/ssh_host_site_key\n")
        .put("etc/ssh/ssh_host_site_key", "site");
    let seed = scratch.seed(&[("meta-data", &meta_data())]);
    scratch.run(&["apply", "--seed", &seed]).exits(0).says("the host keys were not replaced");
    assert_eq!(scratch.read("etc/ssh/ssh_host_site_key"), "site");
}

#[test]
fn a_network_stays_switched_off_when_only_the_kernel_argument_is_left() {
    for cmdline in ["ds=nocloud", "ds=nocloud;i=one"] {
        let scratch = Scratch::new();
        scratch.nic("eth0", "52:54:00:00:00:01").fact("proc/cmdline", cmdline);
        scratch.put("var/lib/cloud/seed/nocloud/meta-data", meta_data());
        scratch.put("var/lib/cloud/seed/nocloud/network-config", "config: disabled");
        scratch.run(&["apply"]).clean();
        let before = scratch.stamps(&["etc", "home"]);
        fs::remove_dir_all(scratch.root.join("var/lib/cloud")).unwrap();
        scratch.reboot().run(&["apply"]).clean();
        assert_eq!(scratch.stamps(&["etc", "home"]), before, "{cmdline}");
    }
}

#[test]
fn emptied_metadata_is_a_new_instance_only_with_other_user_data() {
    let scratch = Scratch::new();
    let apply = |meta: &str, user: &str| {
        scratch.reboot().run(&["apply", "--seed", &scratch.seed(&[("meta-data", meta), ("user-data", user)])])
    };
    apply(&meta_data(), USER_DATA).clean();
    let before = scratch.stamps(&["etc", "home"]);
    for user_data in ["", USER_DATA] {
        apply("", user_data).exits(0).says("gives no id, name or keys");
        assert_eq!(scratch.stamps(&["etc", "home"]), before);
        assert_eq!(scratch.status()["instance_id"], "one");
    }
    apply("", "#cloud-config\n# another\n").exits(0);
    assert_eq!(scratch.status()["instance_id"], "nocloud");
}
