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
}

pub struct Image {
    pub disk: PathBuf,
    pub kernel: PathBuf,
    pub initrd: PathBuf,
}

impl Image {
    /// The plain image, whose kernel and initrd every guest uses.
    pub fn get() -> &'static Self {
        Self::of(Agent::Firstlight)
    }

    /// Builds the image if it is not cached, which needs the machine's own network.
    pub fn of(agent: Agent) -> &'static Self {
        static PLAIN: OnceLock<Image> = OnceLock::new();
        static CLOUD_INIT: OnceLock<Image> = OnceLock::new();
        static FULL: OnceLock<Image> = OnceLock::new();
        let (image, name) = match agent {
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
