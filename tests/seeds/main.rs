//! Seeds and systems that could cost the owner the login.

#[path = "../support/scratch.rs"]
mod scratch;

use std::os::unix::fs::MetadataExt;

use scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};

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
