//! The cached guest image.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::host::run;

pub struct Image {
    pub disk: PathBuf,
    pub kernel: PathBuf,
    pub initrd: PathBuf,
}

impl Image {
    /// Builds the image if it is not cached, which needs the machine's own network.
    pub fn get() -> &'static Self {
        static IMAGE: OnceLock<Image> = OnceLock::new();
        IMAGE.get_or_init(|| {
            let build = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/boot/guest/build");
            let dir = PathBuf::from(run(Command::new(build).arg("image").stderr(Stdio::inherit())));
            Self { disk: dir.join("disk.raw"), kernel: dir.join("vmlinux"), initrd: dir.join("initrd") }
        })
    }
}
