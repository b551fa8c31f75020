//! What goes onto a fresh disk before systemd first starts: this checkout's `make install`, and the
//! scenario's own files and commands. It rides in the initrd, so the image is never rebuilt for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::host::{run, shell, write_beneath};
use super::image::{Agent, Image};

#[derive(Clone, Copy)]
pub enum NetworkManager {
    Networkd,
    Nm,
    Ifupdown,
    /// With nothing enabled, as in a cloud image: netplan asks for networkd itself.
    Netplan,
}

impl NetworkManager {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Networkd | Self::Netplan => "systemd-networkd.service",
            Self::Nm => "NetworkManager.service",
            Self::Ifupdown => "networking.service",
        }
    }
}

pub struct Payload {
    dir: PathBuf,
    agent: Agent,
    pub network_manager: NetworkManager,
    pub commands: Vec<String>,
}

impl Payload {
    pub fn new(dir: &Path, agent: Agent) -> Self {
        let mut payload = Self {
            dir: dir.to_owned(),
            agent,
            network_manager: NetworkManager::Networkd,
            commands: Vec::new(),
        };
        match agent {
            Agent::Firstlight | Agent::FirstlightOnFullImage | Agent::FirstlightOn13 => {
                payload.install_firstlight()
            }
            // The initrd's tar refuses to make an empty archive.
            _ => payload.add_file("/etc/motd", b""),
        }
        payload
    }

    fn install_firstlight(&mut self) {
        let files = self.dir.join("payload/files");
        run(Command::new("make")
            .args(["-C", env!("CARGO_MANIFEST_DIR"), "install", "PREFIX=/usr"])
            .arg(concat!("BINARY=", env!("CARGO_BIN_EXE_firstlight")))
            .arg(format!("DESTDIR={}", files.display())));
        // The guest copies the binary under emulation.
        shell(&files, "strip usr/bin/firstlight");
        let enable = "(cd /usr/lib/systemd/system; systemctl --quiet preset firstlight-*.service)";
        self.commands.push(enable.to_owned());
    }

    pub fn add_file(&self, path: &str, content: &[u8]) {
        write_beneath(&self.dir.join("payload/files"), path, content);
    }

    /// Has the guest's own dracut make an initramfs from the files so far.
    pub fn make_initramfs(&self) -> PathBuf {
        let scripts = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/boot/guest"));
        let tree = PathBuf::from(run(Command::new(scripts.join("build")).arg("tree")));
        let initramfs = self.dir.join("initramfs");
        run(Command::new("unshare").arg("--mount").args([
            &scripts.join("make-initramfs"),
            &initramfs,
            &tree,
            &self.dir.join("payload/files"),
        ]));
        initramfs
    }

    /// Returns the image's initrd with the payload appended.
    pub fn into_initrd(self) -> PathBuf {
        let enable = match self.network_manager {
            NetworkManager::Netplan => String::new(),
            manager => format!("systemctl --quiet enable {}", manager.unit()),
        };
        let script = format!("{enable}\n{}", self.commands.join("\n"));
        write_beneath(&self.dir, "payload/prepare", script.as_bytes());
        let initrd = self.dir.join("initrd");
        fs::copy(&Image::plain(self.agent).initrd, &initrd).unwrap();
        shell(&self.dir, "find payload | cpio --quiet -o -H newc >>initrd");
        initrd
    }
}
