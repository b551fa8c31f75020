use super::*;

const MIB: usize = 1 << 20;

/// A disk with an EFI partition at 1 MiB, a config drive at 4 MiB, and no table yet.
fn disk() -> Option<Seed> {
    if !(Kind::Fat12.available() && Kind::Iso.available()) {
        return None;
    }
    let (disk, part) = (Seed::of_bytes(b""), Seed::of_bytes(b""));
    writable(&disk.path).set_len(6 << 20).unwrap();
    images::make_image(Kind::Fat12, "EFI", &[("meta-data", b"decoy")], &part.path);
    patch(&disk.path, MIB, &fs::read(&part.path).unwrap());
    images::make_image(Kind::Iso, "config-2", &FILES, &part.path);
    patch(&disk.path, 4 * MIB, &fs::read(&part.path).unwrap());
    Some(disk)
}

/// Writes a boot record whose entries are a type, and a start and a length in MiB.
fn boot_record(disk: &Seed, offset: usize, entries: &[(u8, u32, u32)]) {
    for (index, (kind, start, len)) in entries.iter().enumerate() {
        let entry = [[0; 4], [*kind, 0, 0, 0], (start * 2048).to_le_bytes(), (len * 2048).to_le_bytes()];
        patch(&disk.path, offset + 446 + index * 16, entry.as_flattened());
    }
    patch(&disk.path, offset + 510, &[0x55, 0xaa]);
}

#[test]
fn the_labelled_partition_is_chosen_whatever_its_type() {
    let Some(disk) = disk() else { return };
    boot_record(&disk, 0, &[(0xef, 1, 2)]);
    assert_eq!(open(&disk.path).read("meta-data").unwrap().unwrap(), b"decoy");
    boot_record(&disk, 0, &[(0xef, 1, 2), (0x0c, 4, 2)]);
    assert_holds_the_files(&mut *open(&disk.path));
    writable(&disk.path).set_len(4 << 20).unwrap();
    assert_eq!(refusal(&disk.path), "truncated at 4194304 of 6291456 bytes");
}

#[test]
fn a_logical_partition_is_found_even_if_its_chain_loops() {
    let Some(disk) = disk() else { return };
    boot_record(&disk, 0, &[(0xef, 1, 2), (0x05, 3, 3)]);
    boot_record(&disk, 3 * MIB, &[(0x83, 1, 2), (0x05, 0, 3)]);
    assert_holds_the_files(&mut *open(&disk.path));
}

#[test]
fn gpt_is_read_with_either_sector_size() {
    for sector in [512, 4096] {
        let Some(disk) = disk() else { return };
        boot_record(&disk, 0, &[(0xee, 0, 6)]);
        patch(&disk.path, sector, b"EFI PART");
        patch(&disk.path, sector + 72, [2u32, 0, 128, 128].map(u32::to_le_bytes).as_flattened());
        for (index, (start, end)) in [(MIB, 3 * MIB), (4 * MIB, 6 * MIB)].into_iter().enumerate() {
            let entry =
                [1, 1, 1, 1, start / sector, end / sector - 1].map(|field| (field as u64).to_le_bytes());
            patch(&disk.path, 2 * sector + index * 128, entry.as_flattened());
        }
        assert_holds_the_files(&mut *open(&disk.path));
        patch(&disk.path, sector + 72, &[0xff; 8]);
        assert!(refusal(&disk.path).starts_with("truncated"));
    }
}
