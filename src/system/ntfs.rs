//! The names at the top of an NTFS volume, read from its file table: most images cannot mount NTFS.

use super::block::little;

const ROOT_FOLDER: u64 = 5;
/// The records before this one are the file system's own.
const FIRST_FILE: usize = 16;
/// A table grows with its files and never shrinks, so a volume with a larger one has been used.
const LARGEST_TABLE: u64 = 4 << 20;
const FILE_NAME: u64 = 0x30;
const DATA: u64 = 0x80;
/// The second, short name of a file that has a long one.
const DOS_NAME: u64 = 2;

/// `None` unless it is NTFS with a small table, all of which could be read.
pub fn top_names(read: &dyn Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Vec<String>> {
    let boot = read(0, 512).filter(|boot| boot.get(3..11) == Some(b"NTFS    "))?;
    let cluster = field(&boot, 11, 2)? * field(&boot, 13, 1)?;
    let size = match field(&boot, 64, 1)? {
        clusters @ ..128 => clusters * cluster,
        shift => 1_u64.checked_shl(256 - shift as u32)?,
    };
    let size = (512..=4096).contains(&size).then_some(size as usize)?;
    let first = mended(&read(field(&boot, 48, 8)?.checked_mul(cluster)?, size)?)?;
    let data = *attributes(&first, DATA)?.first()?;
    let length = field(data, 56, 8).filter(|length| *length <= LARGEST_TABLE)? as usize;

    let (mut table, mut start) = (Vec::new(), 0_i64);
    let mut runs = data.get(field(data, 32, 2)? as usize..)?;
    while table.len() < length {
        let (counted, moved) = (usize::from(runs.first()? & 15), usize::from(runs.first()? >> 4));
        let bytes = field(runs, 1, counted)?.checked_mul(cluster).filter(|bytes| *bytes > 0)?;
        // Each run's place is a signed distance from the one before.
        let unused_bits = (1..=8).contains(&moved).then(|| 64 - 8 * moved)?;
        start = start
            .checked_add(field(runs, 1 + counted, moved)?.cast_signed() << unused_bits >> unused_bits)?;
        let offset = u64::try_from(start).ok()?.checked_mul(cluster)?;
        table.extend(read(offset, bytes.min((length - table.len()) as u64) as usize)?);
        runs = runs.get(1 + counted + moved..)?;
    }

    let mut names = Vec::new();
    for record in table.get(FIRST_FILE * size..)?.chunks(size) {
        if field(record, 22, 2)? & 1 == 0 {
            continue;
        }
        for attribute in attributes(&mended(record)?, FILE_NAME)? {
            let name = attribute.get(field(attribute, 20, 2)? as usize..)?;
            if field(name, 0, 6)? == ROOT_FOLDER && field(name, 65, 1)? != DOS_NAME {
                let units = name.get(66..66 + 2 * field(name, 64, 1)? as usize)?.chunks(2);
                names.push(String::from_utf16_lossy(&Vec::from_iter(units.map(|unit| little(unit) as u16))));
            }
        }
    }
    Some(names)
}

fn field(bytes: &[u8], at: usize, length: usize) -> Option<u64> {
    bytes.get(at..at + length).map(little)
}

/// On the disk, the last two bytes of each sector are a check value, and the real ones are in the header.
fn mended(record: &[u8]) -> Option<Vec<u8>> {
    let mut saved = record.get(field(record, 4, 2)? as usize..)?.chunks_exact(2);
    let (check, mut mended) = (saved.next()?, record.to_vec());
    for sector in mended.chunks_exact_mut(512) {
        (sector[510..] == *check).then_some(())?;
        sector[510..].copy_from_slice(saved.next()?);
    }
    record.starts_with(b"FILE").then_some(mended)
}

fn attributes(record: &[u8], kind: u64) -> Option<Vec<&[u8]>> {
    let (mut rest, mut found) = (record.get(field(record, 20, 2)? as usize..)?, Vec::new());
    while field(rest, 0, 4)? != 0xffff_ffff {
        let attribute;
        (attribute, rest) = rest.split_at_checked(field(rest, 4, 4)? as usize)?;
        found.extend((field(attribute, 0, 4)? == kind).then_some(attribute));
    }
    Some(found)
}
