//! Finds the machine's volumes by their superblocks, without udev.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::image::{Image, open_without_waiting};
use super::probe::{self, Format, Superblock};

/// Memory never holds a seed, and reading an empty floppy drive takes seconds and logs errors.
const SKIPPED_DRIVERS: [&str; 3] = ["ram", "zram", "fd"];
/// The size that the kernel gives an optical drive with no disc.
const EMPTY_DRIVE_BYTES: u64 = 0x1f_ffff * 512;
const SCSI_OPTICAL: &str = "5";

/// A block device with a recognised file system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub name: String,
    pub path: PathBuf,
    pub optical: bool,
    /// It holds ISO 9660 or UDF, whatever the drive.
    pub has_disc_format: bool,
    pub labels: Vec<String>,
}

impl Device {
    /// Whether any of its labels is `label`, in any letter case.
    pub fn has_label(&self, label: &str) -> bool {
        super::has_label(&self.labels, label)
    }
}

/// The devices beneath `machine_dir` that can be read and hold a file system, in descending name
/// order, which is the order in which cloud-init prefers them.
pub fn scan(machine_dir: &Path) -> Vec<Device> {
    let entries = fs::read_dir(machine_dir.join("sys/class/block")).into_iter().flatten().flatten();
    let mut devices: Vec<Device> = entries
        .filter_map(|entry| examine(machine_dir, &entry.path(), entry.file_name().into_string().ok()?))
        .collect();
    devices.sort_by(|one, other| other.name.cmp(&one.name));
    devices
}

fn examine(machine_dir: &Path, sysfs: &Path, name: String) -> Option<Device> {
    // Partitions such as `loop0p1` keep more than the driver's name, and so match no driver.
    let driver = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if !safe_to_read(sysfs, driver) {
        return None;
    }
    let optical = driver == "sr" || attribute(sysfs, "device/type") == SCSI_OPTICAL;
    // sysfs spells `cciss/c0d0` as `cciss!c0d0`.
    let path = machine_dir.join(format!("dev/{}", name.replace('!', "/")));
    let image = Image::open(&path).ok()?;
    if optical && image.len() == EMPTY_DRIVE_BYTES {
        return None;
    }
    let Superblock { format, labels, .. } = probe::identify(&image).ok()??;
    let has_disc_format = matches!(format, Format::Iso9660 | Format::Udf | Format::Bridge);
    Some(Device { name, path, optical, has_disc_format, labels })
}

/// False where a read would find nothing, block, or put errors in the kernel's log.
fn safe_to_read(sysfs: &Path, driver: &str) -> bool {
    let attached = match driver {
        "loop" => sysfs.join("loop").exists(),
        "nbd" => sysfs.join("pid").exists(),
        _ => !SKIPPED_DRIVERS.contains(&driver),
    };
    let disk = if sysfs.join("partition").exists() { sysfs.join("..") } else { sysfs.into() };
    attached
        && attribute(sysfs, "size") != "0"
        && attribute(&disk, "hidden") != "1"
        && attribute(&disk, "dm/suspended") != "1"
        && !matches!(&*attribute(&disk, "device/state"), "offline" | "transport-offline" | "blocked" | "dead")
}

/// A short sysfs value; empty if it cannot be read.
fn attribute(sysfs: &Path, name: &str) -> String {
    let mut value = String::new();
    if let Ok(Some((file, _))) = open_without_waiting(&sysfs.join(name), |kind| kind.is_file()) {
        let _ = file.take(64).read_to_string(&mut value);
    }
    value.trim().to_owned()
}
