//! The cached guest images.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::host::run;

/// What provisions the guest.
#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    Firstlight,
    /// On the image that has WALinuxAgent, LVM and the other programs of `more-packages`.
    FirstlightOnFullImage,
    /// Debian's, on that image, reading only NoCloud and rendering for networkd. Firstlight is not installed.
    CloudInit,
    /// The plain image, for a scenario that installs a package.
    Absent,
    /// On Debian 13, installed as a cloud image is.
    FirstlightOn13,
    /// That with Debian's cloud-init in place of Firstlight.
    CloudInitOn13,
    AbsentOn13,
}

impl Agent {
    pub fn is_on_13(self) -> bool {
        matches!(self, Self::FirstlightOn13 | Self::CloudInitOn13 | Self::AbsentOn13)
    }
}

pub struct Image {
    pub disk: PathBuf,
    pub kernel: PathBuf,
    pub initrd: PathBuf,
}

impl Image {
    /// The plain image of the agent's Debian release, whose kernel and initrd all its guests use.
    pub fn plain(agent: Agent) -> &'static Self {
        Self::of(if agent.is_on_13() { Agent::AbsentOn13 } else { Agent::Absent })
    }

    /// Builds the image if it is not cached, which needs the machine's own network.
    pub fn of(agent: Agent) -> &'static Self {
        static PLAIN: OnceLock<Image> = OnceLock::new();
        static CLOUD_INIT: OnceLock<Image> = OnceLock::new();
        static FULL: OnceLock<Image> = OnceLock::new();
        static NEWER: OnceLock<Image> = OnceLock::new();
        static NEWER_CLOUD_INIT: OnceLock<Image> = OnceLock::new();
        let (image, name) = match agent {
            Agent::FirstlightOn13 | Agent::AbsentOn13 => (&NEWER, "image-13"),
            Agent::CloudInitOn13 => (&NEWER_CLOUD_INIT, "cloud-init-image-13"),
            Agent::Firstlight | Agent::Absent => (&PLAIN, "image"),
            Agent::FirstlightOnFullImage => (&FULL, "full-image"),
            Agent::CloudInit => (&CLOUD_INIT, "cloud-init-image"),
        };
        image.get_or_init(|| {
            let build = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/boot/guest/build");
            let dir = PathBuf::from(run(Command::new(build).arg(name).stderr(Stdio::inherit())));
            Self { disk: dir.join("disk.raw"), kernel: dir.join("vmlinux"), initrd: dir.join("initrd") }
        })
    }
}
