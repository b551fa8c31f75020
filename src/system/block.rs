//! Block devices, what they stand on, and the sizes of their free space and file systems, with no tool run.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;

use super::mount_table::Mounted;
use crate::system::Machine;

/// sysfs counts in these, whatever the disk's own sector size.
const SECTOR: u64 = 512;

#[derive(Clone)]
pub struct Block {
    pub name: String,
    pub bytes: u64,
    sysfs: PathBuf,
}

pub struct Partition {
    pub disk: String,
    pub number: u64,
    /// Up to the next partition or the end of the disk.
    pub free_bytes: u64,
}

pub struct FileSystem {
    pub bytes: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ext,
    Xfs,
    Btrfs { device_id: u64 },
}

impl Block {
    /// By number, since the source may be `/dev/root`; or else by name, since btrfs makes its numbers up.
    pub fn under(machine: &Machine, mounted: &Mounted) -> Option<Self> {
        Self::in_sysfs(&machine.path(&format!("sys/dev/block/{}", mounted.number)))
            .or_else(|| Self::at(machine, &mounted.source))
    }

    /// The device at a path under `/dev`, which may be a link.
    pub fn at(machine: &Machine, path: &str) -> Option<Self> {
        let node = machine.path(&format!("dev/{}", path.strip_prefix("/dev/")?)).canonicalize().ok()?;
        Self::in_sysfs(&machine.path("sys/class/block").join(node.file_name()?))
    }

    pub fn all(machine: &Machine) -> Vec<Self> {
        Self::each_in(&machine.path("sys/class/block"))
    }

    fn each_in(folder: &Path) -> Vec<Self> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::in_sysfs(&entry.path())).collect()
    }

    pub fn path(&self) -> String {
        format!("/dev/{}", self.name)
    }

    /// Its number, if it is a partition.
    pub fn number(&self) -> Option<u64> {
        number(&self.sysfs, "partition")
    }

    /// The disk of a partition, or else the device itself.
    pub fn disk(&self) -> Self {
        self.number().and_then(|_| Self::in_sysfs(self.sysfs.parent()?)).unwrap_or_else(|| self.clone())
    }

    pub fn partitions(&self) -> Vec<Self> {
        let mut partitions = Self::each_in(&self.sysfs);
        partitions.retain(|found| found.number().is_some());
        partitions.sort_by_key(Self::number);
        partitions
    }

    /// What a logical volume, an encrypted volume or an array is made of.
    pub fn members(&self) -> Vec<Self> {
        Self::each_in(&self.sysfs.join("slaves"))
    }

    /// Whether any of it lies on the disk of this name, through any number of layers.
    pub fn is_on(&self, disk: &str) -> bool {
        let own = self.disk();
        own.name == disk || own.members().iter().any(|member| member.is_on(disk))
    }

    pub fn attribute(&self, file: &str) -> Option<String> {
        Some(fs::read_to_string(self.sysfs.join(file)).ok()?.trim().to_owned())
    }

    /// The GUID of a Hyper-V disk's controller, and the disk's LUN on it.
    pub fn vmbus_address(&self) -> Option<(String, u64)> {
        let scsi = self.sysfs.parent()?.parent()?;
        let id =
            scsi.ancestors().take(4).find_map(|above| fs::read_to_string(above.join("device_id")).ok())?;
        let lun = name(scsi)?.rsplit(':').next()?.parse().ok()?;
        (number(scsi, "type") == Some(0)).then(|| (id.trim().trim_matches(['{', '}']).to_owned(), lun))
    }

    /// The kernel refuses this for all that is mounted in any namespace, swapped to or held by LVM, LUKS or
    /// RAID, and for a disk with such a partition.
    pub fn is_busy(&self, machine: &Machine) -> bool {
        let mut options = File::options();
        options.read(true).custom_flags(OFlag::O_EXCL.bits()).open(machine.path(&self.path()[1..])).is_err()
    }

    pub fn read(&self, machine: &Machine, offset: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(machine.path(&self.path()[1..])).ok()?.read_exact_at(&mut bytes, offset).ok()?;
        Some(bytes)
    }

    /// The size that LVM knows this physical volume by.
    pub fn physical_volume_bytes(&self, machine: &Machine) -> Option<u64> {
        let head = self.read(machine, 0, 2048)?;
        let label = head.chunks(512).find(|sector| sector.starts_with(b"LABELONE"))?;
        let header = label.get(usize::try_from(little(&label[20..24])).ok()?..)?;
        header.get(32..40).map(little)
    }

    fn in_sysfs(link: &Path) -> Option<Self> {
        let sysfs = link.canonicalize().ok()?;
        Some(Self { name: name(&sysfs)?, bytes: number(&sysfs, "size")?.checked_mul(SECTOR)?, sysfs })
    }

    /// `None` unless this is a primary or GPT partition of a disk that can be written.
    pub fn partition(&self) -> Option<Partition> {
        let (index, start, disk) =
            (number(&self.sysfs, "partition")?, number(&self.sysfs, "start")?, self.sysfs.parent()?);
        let disk_name = name(disk)?;
        let mut limit = number(disk, "size")?;
        let entries = fs::read_dir(disk).ok()?.flatten().map(|entry| entry.path());
        for other in entries.filter(|path| name(path).is_some_and(|name| name.starts_with(&disk_name))) {
            let other_start = number(&other, "start")?;
            if other_start > start {
                limit = limit.min(other_start);
            } else if index > 4 && number(&other, "size")? <= 8 {
                // The kernel shows an extended partition as a sector or two, and this one is inside it.
                return None;
            }
        }
        let free_bytes = limit.saturating_sub(start).saturating_mul(SECTOR).saturating_sub(self.bytes);
        (number(disk, "ro") != Some(1)).then_some(Partition { disk: disk_name, number: index, free_bytes })
    }

    /// What the superblock says, given the type that it is mounted as.
    pub fn file_system(&self, machine: &Machine, mounted_as: &str) -> Option<FileSystem> {
        let read = |offset: u64| self.read(machine, offset, 512);
        let big = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let (bytes, kind) = match mounted_as {
            "ext3" | "ext4" => {
                let block = read(1024).filter(|block| block[0x38..0x3a] == [0x53, 0xef])?;
                let is_64_bit = block[0x60] & 0x80 != 0;
                let count =
                    little(&block[4..8]) | if is_64_bit { little(&block[0x150..0x154]) << 32 } else { 0 };
                (count.checked_mul(1024_u64.checked_shl(block[0x18].into())?)?, Kind::Ext)
            }
            "xfs" => {
                let block = read(0).filter(|block| block.starts_with(b"XFSB"))?;
                (big(&block[4..8]).checked_mul(big(&block[8..16]))?, Kind::Xfs)
            }
            "btrfs" => {
                let block = read(0x10000).filter(|block| block[0x40..].starts_with(b"_BHRfS_M"))?;
                (little(&block[0xd1..0xd9]), Kind::Btrfs { device_id: little(&block[0xc9..0xd1]) })
            }
            _ => return None,
        };
        Some(FileSystem { bytes, kind })
    }
}

pub fn little(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

/// sysfs writes `cciss/c0d0` as `cciss!c0d0`.
fn name(sysfs: &Path) -> Option<String> {
    Some(sysfs.file_name()?.to_str()?.replace('!', "/"))
}

fn number(folder: &Path, file: &str) -> Option<u64> {
    fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok()
}
