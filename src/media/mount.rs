//! The fallback for what we cannot read ourselves: a read-only mount that only root can reach.

use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};

use super::folder::Folder;
use super::probe::Format;

const FLAGS: MsFlags = MsFlags::MS_RDONLY
    .union(MsFlags::MS_NODEV)
    .union(MsFlags::MS_NOSUID)
    .union(MsFlags::MS_NOEXEC)
    .union(MsFlags::MS_SILENT);

/// Mounts `device` as `format` or, if that is unknown, with any driver that is loaded.
pub fn read_only(device: &Path, format: Option<Format>) -> io::Result<Folder> {
    let loaded;
    let drivers = match format {
        Some(Format::Iso9660) => vec!["iso9660"],
        Some(Format::Udf) => vec!["udf"],
        Some(Format::Bridge) => vec!["udf", "iso9660"],
        Some(Format::Fat) => vec!["vfat"],
        Some(Format::Ext) => vec!["ext4", "ext2"],
        Some(Format::Xfs) => vec!["xfs"],
        Some(Format::Btrfs) => vec!["btrfs"],
        None => {
            // Drivers that take no device are marked `nodev` before the tab.
            loaded = fs::read_to_string("/proc/filesystems")?;
            loaded.lines().filter_map(|line| line.strip_prefix('\t')).collect()
        }
    };
    let point = MountPoint::new()?;
    let mut refusal = None;
    for driver in drivers {
        // A read-only mount would still replay the journal, and so write to the seed.
        let options = matches!(driver, "ext3" | "ext4" | "xfs").then_some("norecovery");
        match mount(Some(device), &point.path, Some(driver), FLAGS, options) {
            Ok(()) => return Ok(Folder::mounted(point)),
            Err(Errno::ENODEV) => {}
            Err(errno) => refusal = refusal.or(Some(errno)),
        }
    }
    Err(match refusal {
        None => io::Error::other("the kernel has no driver for it"),
        Some(Errno::EINVAL) => io::Error::other("the kernel does not accept it"),
        Some(errno) => errno.into(),
    })
}

/// The mount point lies inside a private folder, because a mount hides the mode of the folder that
/// it covers and a seed's own modes usually let anyone read its user-data.
pub struct MountPoint {
    private: PathBuf,
    pub path: PathBuf,
}

impl MountPoint {
    fn new() -> io::Result<Self> {
        let private = nix::unistd::mkdtemp("/run/firstlight-media.XXXXXX")?;
        let point = Self { path: private.join("volume"), private };
        fs::create_dir(&point.path)?;
        Ok(point)
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        // Detaching cannot be refused as busy; it fails only when nothing was mounted.
        let _ = umount2(&self.path, MntFlags::MNT_DETACH);
        let _ = fs::remove_dir(&self.path);
        let _ = fs::remove_dir(&self.private);
    }
}
