//! MBR and GPT partition tables. Partition types are ignored: Ironic puts ISO 9660 into a
//! partition typed FAT32.

use std::io;
use std::ops::Range;

use super::image::{Image, little_endian};

const MOST_PARTITIONS: usize = 128;
const SECTOR: u64 = 512;
const EXTENDED_TYPES: [u8; 3] = [0x05, 0x0f, 0x85];

/// Where each partition lies, in bytes. Empty if there is no table.
pub fn table(disk: &Image) -> io::Result<Vec<Range<u64>>> {
    for sector in [SECTOR, 4096] {
        let header = disk.read_padded(sector, 92)?;
        if header.starts_with(b"EFI PART") {
            return gpt(disk, &header, sector);
        }
    }
    let mut extents = Vec::new();
    for entry in boot_record(disk, 0)? {
        if entry.extended {
            logical_partitions(disk, entry.start, &mut extents)?;
        } else {
            extents.push(entry.start..entry.start + entry.len);
        }
    }
    Ok(extents)
}

fn gpt(disk: &Image, header: &[u8], sector: u64) -> io::Result<Vec<Range<u64>>> {
    let count = (little_endian(&header[80..84]) as usize).min(MOST_PARTITIONS);
    let entry_size = little_endian(&header[84..88]) as usize;
    if !(128..=4096).contains(&entry_size) {
        return Err(super::invalid("corrupt GPT partition table"));
    }
    let bytes_at = |field: &[u8]| little_endian(field).saturating_mul(sector);
    let mut entries = vec![0; count * entry_size];
    disk.read_exact(bytes_at(&header[72..80]), &mut entries)?;
    Ok(entries
        .chunks_exact(entry_size)
        .filter(|entry| entry[..16] != [0; 16])
        .map(|entry| bytes_at(&entry[32..40])..bytes_at(&entry[40..48]).saturating_add(sector))
        .collect())
}

struct MbrEntry {
    extended: bool,
    start: u64,
    len: u64,
}

fn boot_record(disk: &Image, offset: u64) -> io::Result<Vec<MbrEntry>> {
    let record = disk.read_padded(offset, SECTOR as usize)?;
    let entries = record[446..510].chunks_exact(16);
    if record[510..] != [0x55, 0xaa] || entries.clone().any(|entry| entry[0] & 0x7f != 0) {
        return Ok(Vec::new());
    }
    Ok(entries
        .map(|entry| MbrEntry {
            extended: EXTENDED_TYPES.contains(&entry[4]),
            start: little_endian(&entry[8..12]) * SECTOR,
            len: little_endian(&entry[12..16]) * SECTOR,
        })
        .filter(|entry| entry.len > 0)
        .collect())
}

/// Follows the chain of boot records in an extended partition, which may be corrupt and loop.
fn logical_partitions(disk: &Image, container: u64, extents: &mut Vec<Range<u64>>) -> io::Result<()> {
    let mut record = container;
    for _ in 0..MOST_PARTITIONS {
        disk.require(record + SECTOR)?;
        let entries = boot_record(disk, record)?;
        if let Some(data) = entries.iter().find(|entry| !entry.extended) {
            extents.push(record + data.start..record + data.start + data.len);
        }
        match entries.iter().find(|entry| entry.extended) {
            Some(next) => record = container + next.start,
            None => break,
        }
    }
    Ok(())
}
