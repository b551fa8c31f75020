//! Seed media: folders, image files and block devices.
//!
//! ISO 9660, FAT and UDF are read in user space, so they need neither root nor a kernel driver.

mod folder;
mod image;
mod mount;
mod partition;
mod probe;
mod reader;
mod scan;
mod short_name;
mod walk;

use std::io;
use std::path::Path;

use folder::Folder;
use image::Image;
use probe::Superblock;
pub use scan::{Device, scan, survey};

/// The labels that single out a seed among the partitions of a disk image.
pub const SEED_LABELS: [&str; 2] = ["cidata", "config-2"];

/// A read-only tree of files.
///
/// Paths are relative and `/`-separated, and `..` is refused. A name matches exactly or, failing
/// that, in any letter case. Errors give the cause; the caller adds the path.
pub trait Volume {
    /// A whole file of at most [`DOCUMENT_BYTES`](crate::base::limits::DOCUMENT_BYTES), or `None` if it
    /// or a folder above it is absent.
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>>;

    /// The sorted names in a folder, or none if there is no such folder. The root is `""`.
    fn list(&mut self, dir: &str) -> io::Result<Vec<String>>;
}

/// Whether the kernel may be asked to mount a block device that we cannot read ourselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mounting {
    Allowed,
    Never,
}

/// Opens a folder, an image file or a block device, recognised by content.
pub fn open(path: &Path, mounting: Mounting) -> io::Result<Box<dyn Volume>> {
    if path.metadata()?.is_dir() {
        return Ok(Box::new(Folder::following_links(path)));
    }
    let image = Image::open(path)?;
    let superblock = probe::identify(&image)?;
    let opened = match &superblock {
        Some(superblock) => reader::open(&image, superblock),
        None => open_partition(&image),
    };
    match opened {
        // The kernel mounts a truncated volume, and then shows its lost folders as empty.
        Err(cause)
            if mounting == Mounting::Allowed
                && image.is_block_device()
                && cause.kind() != io::ErrorKind::UnexpectedEof =>
        {
            drop(image);
            match mount::read_only(path, superblock.map(|found| found.format)) {
                Ok(mounted) => Ok(Box::new(mounted)),
                Err(error) => Err(io::Error::new(cause.kind(), format!("{cause}; mounting failed: {error}"))),
            }
        }
        opened => opened,
    }
}

/// The labels of the file system in an image, or of those in its partitions.
pub fn labels(path: &Path) -> io::Result<Vec<String>> {
    let disk = Image::open(path)?;
    if let Some(superblock) = probe::identify(&disk)? {
        return Ok(superblock.labels);
    }
    let mut labels = Vec::new();
    for extent in partition::table(&disk)? {
        labels.extend(probe::identify(&disk.slice(extent))?.into_iter().flat_map(|found| found.labels));
    }
    Ok(labels)
}

/// Opens the partition with a seed's label or, if there is none, the first that we can read.
fn open_partition(disk: &Image) -> io::Result<Box<dyn Volume>> {
    const UNKNOWN: &str = "not a known file system (ISO 9660, FAT or UDF)";
    let extents = partition::table(disk)?;
    let mut volumes: Vec<(Image, Superblock)> = Vec::new();
    for extent in &extents {
        let image = disk.slice(extent.clone());
        volumes.extend(probe::identify(&image)?.map(|superblock| (image, superblock)));
    }
    let labelled =
        volumes.iter().find(|(_, found)| SEED_LABELS.iter().any(|seed| has_label(&found.labels, seed)));
    if labelled.is_none() {
        // The seed may have been in the part that is lost.
        disk.require(extents.iter().map(|extent| extent.end).max().unwrap_or(0))?;
    }
    match labelled.or_else(|| volumes.iter().find(|(_, found)| !found.format.needs_kernel())) {
        Some((image, superblock)) => reader::open(image, superblock),
        None if !extents.is_empty() => Err(invalid("no partition holds ISO 9660, FAT or UDF")),
        None if disk.len() == 0 => Err(invalid("empty, so not a known file system")),
        None => Err(invalid(match probe::wrapper(disk)? {
            Some(wrapper) => format!("not a known file system but {wrapper}"),
            None if disk.len() < probe::SMALLEST_DISC => {
                format!("{UNKNOWN}, or truncated at {} bytes", disk.len())
            }
            None => UNKNOWN.into(),
        })),
    }
}

pub fn has_label(labels: &[String], wanted: &str) -> bool {
    labels.iter().any(|label| equal_ignoring_case(label, wanted))
}

fn equal_ignoring_case(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}
