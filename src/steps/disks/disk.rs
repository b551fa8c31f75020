//! A disk as it was found, and as the plan so far will leave it.

use crate::system::Machine;
use crate::system::block::Block;
use crate::system::mount_table::mounted_at;
use crate::system::signature::Signature;

#[derive(Default)]
pub struct Disk {
    pub bytes: u64,
    /// The disk itself, then its partitions.
    pub volumes: Vec<Volume>,
    /// Why nothing may be written to it.
    pub protection: Option<&'static str>,
    /// It is Azure's temporary disk, with nothing of the owner's on it.
    pub is_disposable: bool,
}

#[derive(Default)]
pub struct Volume {
    pub path: String,
    /// 0 for the whole disk.
    pub number: u64,
    pub holds: Signature,
    pub is_busy: bool,
    /// An earlier entry has it.
    pub is_taken: bool,
}

impl Disk {
    pub fn survey(machine: &Machine, disk: &Block) -> Self {
        let volume = |block: &Block| Volume {
            path: block.path(),
            number: block.number().unwrap_or(0),
            holds: Signature::of(machine, block),
            is_busy: block.is_busy(machine),
            is_taken: false,
        };
        // Where the root is an overlay or on ZFS, the others give its disk away.
        let system = ["/", "/usr", "/boot", "/boot/efi", "/sysroot"].iter();
        let mut system = system.filter_map(|point| Block::under(machine, &mounted_at(machine, point)?));
        Self {
            bytes: disk.bytes,
            volumes: [disk].into_iter().chain(&disk.partitions()).map(volume).collect(),
            protection: system.any(|block| block.is_on(&disk.name)).then_some("it is the root's disk"),
            is_disposable: false,
        }
    }

    pub fn partitions(&self) -> &[Volume] {
        &self.volumes[1..]
    }

    /// Refuses what no `overwrite` allows.
    pub fn check_free(&self, at: usize) -> Result<(), String> {
        let volume = &self.volumes[at];
        match self.protection {
            Some(cause) => Err(format!("{} was left as it is: {cause}", volume.path)),
            None if volume.is_busy => Err(format!("{} was left as it is: it is in use", volume.path)),
            None => Ok(()),
        }
    }
}

pub fn refusal(path: &str, holds: &str, was_set_up: bool) -> String {
    let cause = if was_set_up { "it may have been set up before" } else { "`overwrite: true` is not set" };
    format!("{path} was left as it is: it holds {holds}, and {cause}")
}
