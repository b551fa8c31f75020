//! The volume descriptors that ISO 9660 and UDF share, from sector 16 onwards.

use std::io;

use super::{Format, Superblock, label, unpadded};
use crate::media::image::{Image, little_endian};
use crate::media::reader;

const SECTOR: usize = 2048;
const FIRST_DESCRIPTOR: u64 = 16 * SECTOR as u64;
const MOST_DESCRIPTORS: usize = 16;
const PRIMARY: u8 = 1;
const SUPPLEMENTARY: u8 = 2;

pub fn identify(image: &Image) -> io::Result<Option<Superblock>> {
    if !matches!(&image.read_padded(FIRST_DESCRIPTOR, 6)?[1..], b"CD001" | b"BEA01") {
        return Ok(None);
    }
    let (mut iso, mut udf, mut size) = (false, false, 0);
    let mut labels = Vec::new();
    for descriptor in image.read_padded(FIRST_DESCRIPTOR, MOST_DESCRIPTORS * SECTOR)?.chunks_exact(SECTOR) {
        match (descriptor[0], &descriptor[1..6]) {
            (PRIMARY, b"CD001") if !iso => {
                iso = true;
                labels.push(label(&descriptor[40..72]));
                let block = match little_endian(&descriptor[128..130]) {
                    0 => SECTOR as u64,
                    block => block,
                };
                size = (little_endian(&descriptor[80..84]) * block).max(super::SMALLEST_DISC);
            }
            (SUPPLEMENTARY, b"CD001") if descriptor[88..].starts_with(b"%/") => {
                labels.push(joliet_label(&descriptor[40..72]));
            }
            (_, b"NSR02" | b"NSR03") => udf = true,
            (_, b"TEA01") => break,
            _ => {}
        }
    }
    if udf {
        labels.extend(reader::udf_labels(image));
    }
    let format = match (iso, udf) {
        (true, true) => Format::Bridge,
        (true, false) => Format::Iso9660,
        (false, true) => Format::Udf,
        (false, false) => return Ok(None),
    };
    Ok(Some(Superblock::new(format, size, labels)))
}

fn joliet_label(field: &[u8]) -> String {
    let units: Vec<u16> = field.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
    unpadded(&String::from_utf16_lossy(&units))
}
