//! Recognises a file system and its labels from a few small reads. It works on damaged volumes
//! too, so that a broken seed is reported instead of overlooked.

mod disc;
mod fat;

use std::{fmt, io};

use super::image::{Image, little_endian};

/// Anything shorter ends before the first descriptor of a disc does.
pub const SMALLEST_DISC: u64 = 17 * 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Iso9660,
    Udf,
    /// UDF and ISO 9660 over the same files.
    Bridge,
    Fat,
    Ext,
    Xfs,
    Btrfs,
}

impl Format {
    pub fn needs_kernel(self) -> bool {
        matches!(self, Self::Ext | Self::Xfs | Self::Btrfs)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Iso9660 => "ISO 9660",
            Self::Udf | Self::Bridge => "UDF",
            Self::Fat => "FAT",
            Self::Ext => "ext2/3/4",
            Self::Xfs => "XFS",
            Self::Btrfs => "Btrfs",
        })
    }
}

pub struct Superblock {
    pub format: Format,
    pub labels: Vec<String>,
    /// The bytes that the volume says it has; 0 where only the kernel reads that.
    pub size: u64,
    /// FAT's volume serial number.
    pub serial: Option<u32>,
}

impl Superblock {
    fn new(format: Format, size: u64, found: impl IntoIterator<Item = String>) -> Self {
        let mut labels = Vec::new();
        for label in found {
            if !label.is_empty() && !labels.contains(&label) {
                labels.push(label);
            }
        }
        Self { format, labels, size, serial: None }
    }
}

/// Formats are tried from the start of the device onwards, because formatting may leave the
/// deeper signature of an earlier file system in place.
pub fn identify(image: &Image) -> io::Result<Option<Superblock>> {
    let head = image.read_padded(0, 2048)?;
    if head.starts_with(b"XFSB") {
        return Ok(Some(Superblock::new(Format::Xfs, 0, [label(&head[108..120])])));
    }
    let ext = &head[1024..];
    // The magic number is short, so the block size and the revision must be plausible too.
    if ext[56..58] == [0x53, 0xef] && little_endian(&ext[24..28]) <= 6 && little_endian(&ext[76..80]) <= 1 {
        return Ok(Some(Superblock::new(Format::Ext, 0, [label(&ext[120..136])])));
    }
    if let Some(found) = fat::identify(image, &head) {
        return Ok(Some(found));
    }
    if let Some(found) = disc::identify(image)? {
        return Ok(Some(found));
    }
    let btrfs = image.read_padded(64 << 10, 1024)?;
    Ok((&btrfs[64..72] == b"_BHRfS_M").then(|| Superblock::new(Format::Btrfs, 0, [label(&btrfs[299..555])])))
}

/// What a file is that people mistake for a raw image, and what to do about it.
pub fn wrapper(image: &Image) -> io::Result<Option<&'static str>> {
    Ok(match image.read_padded(0, 4)?[..] {
        [b'Q', b'F', b'I', 0xfb] => Some("a qcow2 image; convert it with `qemu-img convert -O raw`"),
        [0x1f, 0x8b, ..] => Some("gzip data; unpack it first"),
        [b'H', b'4', b's', b'I'] => Some("gzip data in base64; decode and unpack it first"),
        _ => None,
    })
}

/// The text of a field that is padded with NULs or spaces.
fn label(field: &[u8]) -> String {
    unpadded(&String::from_utf8_lossy(field))
}

fn unpadded(text: &str) -> String {
    text.split('\0').next().unwrap_or_default().trim_end().to_owned()
}
