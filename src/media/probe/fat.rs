//! FAT keeps a label in its boot sector and another in its root directory. Tools set either.

use std::ops::Range;

use super::{Format, Superblock, label};
use crate::media::image::{Image, little_endian};

/// How much of the root directory is searched: all of it on a usual FAT12 or FAT16 volume.
const ROOT_BYTES: u64 = 16 << 10;
const ENTRY_BYTES: u64 = 32;
const DELETED: u8 = 0xe5;
const VOLUME_LABEL: u8 = 0x08;
const DIRECTORY: u8 = 0x10;
const LONG_NAME: u8 = 0x0f;

pub fn identify(image: &Image, boot: &[u8]) -> Option<Superblock> {
    let number = |at: usize, len: usize| little_endian(&boot[at..at + len]);
    let (sector, per_cluster, reserved, copies) =
        (number(11, 2), number(13, 1), number(14, 2), number(16, 1));
    let fat32 = number(22, 2) == 0;
    let table_sectors = if fat32 { number(36, 4) } else { number(22, 2) };
    let sectors = if number(19, 2) == 0 { number(32, 4) } else { number(19, 2) };
    // FAT has no magic number, only fields that must make sense.
    let plausible = matches!(sector, 512 | 1024 | 2048 | 4096)
        && per_cluster.is_power_of_two()
        && (1..=4).contains(&copies)
        && matches!(boot[21], 0xf0 | 0xf8..)
        && ![reserved, table_sectors, sectors].contains(&0);
    if !plausible {
        return None;
    }
    let (tables, tables_end) = (reserved * sector, (reserved + copies * table_sectors) * sector);
    let (root, extension) = if fat32 {
        (chained_root(image, tables..tables_end, per_cluster * sector, number(44, 4)), &boot[66..])
    } else {
        let len = (number(17, 2) * ENTRY_BYTES).min(ROOT_BYTES);
        (image.read_padded(tables_end, len as usize).ok(), &boot[38..])
    };
    let in_boot_sector = (extension[0] == 0x29).then(|| label(&extension[5..16]));
    let labels = [root.as_deref().and_then(root_label), in_boot_sector];
    let labels = labels.into_iter().flatten().filter(|label| label != "NO NAME");
    let serial = u32::try_from(little_endian(&extension[1..5])).ok();
    Some(Superblock { serial, ..Superblock::new(Format::Fat, sectors * sector, labels) })
}

/// The start of a FAT32 root directory, which is a chain of clusters like any file.
fn chained_root(image: &Image, tables: Range<u64>, cluster_bytes: u64, mut cluster: u64) -> Option<Vec<u8>> {
    let mut root = Vec::new();
    while (2..0x0fff_fff7).contains(&cluster) && (root.len() as u64) < ROOT_BYTES {
        let start = tables.end + (cluster - 2) * cluster_bytes;
        root.extend(image.read_padded(start, cluster_bytes.min(ROOT_BYTES) as usize).ok()?);
        cluster = little_endian(&image.read_padded(tables.start + cluster * 4, 4).ok()?) & 0x0fff_ffff;
    }
    Some(root)
}

fn root_label(root: &[u8]) -> Option<String> {
    root.chunks_exact(ENTRY_BYTES as usize)
        .take_while(|entry| entry[0] != 0)
        .filter(|entry| entry[0] != DELETED && entry[11] & LONG_NAME != LONG_NAME)
        .find(|entry| entry[11] & (VOLUME_LABEL | DIRECTORY) == VOLUME_LABEL)
        .map(|entry| label(&entry[..11]))
}
