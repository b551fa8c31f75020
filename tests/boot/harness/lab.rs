//! The host's side of a scenario: a network with no route out, a scratch folder and the owner's key.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use nix::sched::{CloneFlags, unshare};
use tempfile::TempDir;

use super::host::shell;
use super::image::{Agent, Image};

pub struct Lab {
    dir: TempDir,
    pub(super) agent: Agent,
    /// Emulated guests starve each other, so the labs of one Debian release take turns, also across checkouts.
    _turn: File,
}

impl Lab {
    /// Moves this thread, and all that it starts from now on, to a new network namespace.
    /// There the bridge `br0` holds 192.0.2.1/24 and 2001:db8::1/64.
    pub fn enter() -> Self {
        Self::enter_with(Agent::Firstlight)
    }

    /// Like [`Self::enter`], for a guest that `agent` provisions.
    pub fn enter_with(agent: Agent) -> Self {
        // While there is still a network to build it with.
        Image::of(agent);
        let turn = File::open(&Image::plain(agent).kernel).unwrap();
        turn.lock().unwrap();
        unshare(CloneFlags::CLONE_NEWNET)
            .expect("the boot tests need root, for a network namespace with taps");

        let lab = Self { dir: TempDir::with_prefix("firstlight-boot-").unwrap(), agent, _turn: turn };
        lab.run(
            "ip link set lo up
             ip link add br0 address 02:00:00:00:00:01 up type bridge
             ip address add 192.0.2.1/24 dev br0
             ip address add 2001:db8::1/64 dev br0 nodad
             ssh-keygen -q -t ed25519 -N '' -C owner -f owner",
        );
        lab
    }

    /// Runs a shell script on the host, in the lab's network and folder.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        shell(self.dir(), script)
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// The line for `authorized_keys` that lets the harness log in.
    pub fn public_key(&self) -> String {
        fs::read_to_string(self.dir().join("owner.pub")).unwrap().trim_end().to_owned()
    }

    pub(super) fn private_key(&self) -> PathBuf {
        self.dir().join("owner")
    }
}
