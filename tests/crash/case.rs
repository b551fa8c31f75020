//! A root, a seed, and what an undisturbed run makes of them.

use std::fs;
use std::path::Path;

use crate::picture::Picture;
use crate::scratch::{KEY_A, KEY_B, Ran, Scratch};
use crate::tools;

pub const PASSWORD: &str = "correct-horse";

pub struct Case {
    pub scratch: Scratch,
    pub seed: String,
    pub before: Picture,
    pub after: Picture,
}

fn seed(scratch: &Scratch, id: &str, hostname: &str, key: &str, nic: &str) -> String {
    let meta_data = format!("instance-id: {id}\nlocal-hostname: {hostname}\npublic-keys: [{key}]\n");
    let network = format!("version: 2\nethernets:\n  {nic}: {{addresses: [192.0.2.10/24]}}\n");
    let user_data = format!(
        "#cloud-config
users:
  - default
  - {{name: ada, groups: [staff], plain_text_passwd: {PASSWORD}, ssh_authorized_keys: [{KEY_B}]}}
write_files:
  - {{path: /etc/app/token, content: {PASSWORD}-{id}, permissions: '0600'}}
  - {{path: /etc/motd, content: \"Welcome to {id}\\n\", append: true}}
  - {{path: /etc/issue, content: \"This is {id}\\n\", append: true}}
  - {{path: /etc/motd, content: \"Enjoy {id}\\n\", append: true}}
  - {{path: /home/ada/notes/today, content: {id}, owner: 'ada:ada'}}
"
    );
    scratch.seed(&[("meta-data", &meta_data), ("network-config", &network), ("user-data", &user_data)])
}

impl Case {
    pub fn first_boot() -> Self {
        Self::of(Self::image(), ["one", "web1", KEY_A, "eth0"])
    }

    /// A provisioned root meets another name, key and network under the instance id `id`.
    pub fn changed_data(id: &str) -> Self {
        let scratch = Self::image();
        scratch.run(&["apply", "--seed", &seed(&scratch, "one", "web1", KEY_A, "eth0")]).clean();
        scratch.reboot();
        Self::of(scratch, [id, "web2", KEY_B, "eth1"])
    }

    fn image() -> Scratch {
        let scratch = Scratch::new();
        scratch.nic("eth0", "52:54:00:00:00:01").nic("eth1", "52:54:00:00:00:02");
        scratch.put("etc/motd", "Debian\n").put("etc/ssh/ssh_host_rsa_key", "the image's");
        // Real images have it. Without root, only the repair of an account would make it.
        scratch.put("etc/.pwd.lock", "");
        scratch
    }

    fn of(scratch: Scratch, [id, hostname, key, nic]: [&str; 4]) -> Self {
        let seed = seed(&scratch, id, hostname, key, nic);
        let before = Picture::of(&scratch);
        copy(&scratch.root, &scratch.path("start"));
        scratch.run(&["apply", "--seed", &seed]).clean();
        let case = Self { after: Picture::of(&scratch), scratch, seed, before };
        case.restore("start");
        case
    }

    pub fn apply(&self) -> Ran {
        self.scratch.run(&["apply", "--seed", &self.seed])
    }

    pub fn save(&self, name: &str) {
        copy(&self.scratch.root, &self.scratch.path(name));
    }

    /// Puts back a saved root. `start` is the one before the run.
    pub fn restore(&self, name: &str) {
        copy(&self.scratch.path(name), &self.scratch.root);
    }

    #[track_caller]
    pub fn assert_finished(&self, when: &str) {
        Picture::of(&self.scratch).assert_equals(&self.after, when);
    }

    #[track_caller]
    pub fn assert_nothing_partial(&self, when: &str) {
        Picture::of(&self.scratch).assert_between(&self.before, &self.after, when);
        self.scratch.assert_private(PASSWORD);
    }
}

fn copy(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    tools::run(tools::command("cp").arg("-aT").args([from, to]));
}
