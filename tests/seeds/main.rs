//! Seeds and systems that could cost the owner the login.

#[path = "../support/scratch.rs"]
mod scratch;

use std::os::unix::fs::MetadataExt;

use scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};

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
