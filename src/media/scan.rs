//! Finds the machine's volumes by their superblocks, without udev.

use std::fs;
use std::io::{self, Read};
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
    pub fat_serial: Option<u32>,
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
    survey(machine_dir).into_iter().filter_map(|(_, found)| found.ok()).collect()
}

/// Those devices and the others, each with why it cannot hold a seed.
pub fn survey(machine_dir: &Path) -> Vec<(PathBuf, Result<Device, String>)> {
    let entries = fs::read_dir(machine_dir.join("sys/class/block")).into_iter().flatten().flatten();
    let mut names: Vec<(String, PathBuf)> =
        entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path()))).collect();
    names.retain(|(name, sysfs)| is_attached(sysfs, driver(name)));
    names.sort_by(|one, other| other.cmp(one));
    let examined = |(name, sysfs): (String, PathBuf)| {
        // sysfs spells `cciss/c0d0` as `cciss!c0d0`.
        let path = machine_dir.join(format!("dev/{}", name.replace('!', "/")));
        (path.clone(), examine(&sysfs, name, path))
    };
    names.into_iter().map(examined).collect()
}

/// Partitions such as `loop0p1` keep more than the driver's name, and so match no driver.
fn driver(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}

fn examine(sysfs: &Path, name: String, path: PathBuf) -> Result<Device, String> {
    if !safe_to_read(sysfs) {
        return Err("it is empty, hidden, suspended or offline".into());
    }
    let optical = driver(&name) == "sr" || attribute(sysfs, "device/type") == SCSI_OPTICAL;
    let unreadable = |error: io::Error| format!("it cannot be read: {error}");
    let image = Image::open(&path).map_err(unreadable)?;
    if optical && image.len() == EMPTY_DRIVE_BYTES {
        return Err("the drive has no disc".into());
    }
    let found = probe::identify(&image).map_err(unreadable)?;
    let Superblock { format, labels, serial, .. } =
        found.ok_or("it holds no file system that a seed can have")?;
    let has_disc_format = matches!(format, Format::Iso9660 | Format::Udf | Format::Bridge);
    Ok(Device { name, path, optical, has_disc_format, labels, fat_serial: serial })
}

fn is_attached(sysfs: &Path, driver: &str) -> bool {
    match driver {
        "loop" => sysfs.join("loop").exists(),
        "nbd" => sysfs.join("pid").exists(),
        _ => !SKIPPED_DRIVERS.contains(&driver),
    }
}

/// False where a read would find nothing, block, or put errors in the kernel's log.
fn safe_to_read(sysfs: &Path) -> bool {
    let disk = if sysfs.join("partition").exists() { sysfs.join("..") } else { sysfs.into() };
    attribute(sysfs, "size") != "0"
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
