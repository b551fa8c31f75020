use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

#[test]
fn a_truncated_image_says_where_it_ends() {
    for kind in Kind::READABLE {
        let Some(seed) = Seed::new(kind) else { continue };
        let file = writable(&seed.path);
        let whole = file.metadata().unwrap().len();
        let mut len = whole - 1;
        while len > 40 {
            file.set_len(len).unwrap();
            let message = refusal(&seed.path);
            assert!(message.contains(&format!("truncated at {len} ")), "{kind:?}: {message}");
            assert!(len < 34_000 || message.ends_with(&format!("of {whole} bytes")), "{kind:?}: {message}");
            len = len * 15 / 16;
        }
    }
}

#[test]
fn a_damaged_name_is_not_an_absent_file() {
    let Some(seed) = Seed::new(Kind::Iso) else { return };
    patch(&seed.path, offset_of(&seed.path, b"user-data"), b"X");
    assert!(read_error(&mut *open(&seed.path), "user-data").starts_with("corrupt ISO 9660"));

    let Some(seed) = Seed::new(Kind::IsoRockRidge) else { return };
    // The length of the entry that holds the name.
    patch(&seed.path, offset_of(&seed.path, b"user-data") - 3, &[0xff]);
    assert!(read_error(&mut *open(&seed.path), "user-data").starts_with("corrupt ISO 9660"));

    let Some(seed) = Seed::new(Kind::Udf) else { return };
    patch(&seed.path, offset_of(&seed.path, b"user-data"), b"X");
    assert!(read_error(&mut *open(&seed.path), "user-data").starts_with("corrupt or truncated UDF"));

    let Some(seed) = Seed::new(Kind::Fat12) else { return };
    // The checksum that ties the long name to its alias.
    let checksum = offset_of(&seed.path, b"USER-D~1") - 32 + 13;
    patch(&seed.path, checksum, &[!fs::read(&seed.path).unwrap()[checksum]]);
    assert!(
        read_error(&mut *open(&seed.path), "user-data").ends_with("the long name of `user-data` is lost")
    );
}

#[test]
fn a_broken_cluster_chain_is_not_a_short_file() {
    // The chain ends early, reaches a free cluster, or loops.
    for next_cluster in [Some([0xff, 0xff]), Some([0, 0]), None] {
        let Some(seed) = Seed::holding(Kind::Fat16, &FILES[1..2]) else { return };
        let bytes = fs::read(&seed.path).unwrap();
        let first_cluster = bytes[offset_of(&seed.path, b"USER-D~1") + 26];
        let next_cluster = next_cluster.unwrap_or([first_cluster, 0]);
        patch(&seed.path, usize::from(bytes[14]) * 512 + usize::from(first_cluster) * 2, &next_cluster);
        assert!(read_error(&mut *open(&seed.path), "user-data").starts_with("corrupt FAT"));
    }
}

/// Without checksums, damage can change a file unnoticed. It must never panic or hang, though,
/// and where names are recorded twice or with a checksum it must not hide a file.
#[test]
fn random_damage_is_survived() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for kind in [Kind::Iso, Kind::IsoJoliet, Kind::IsoPlain, Kind::Udf, Kind::Fat12, Kind::Fat32] {
        let Some(seed) = Seed::new(kind) else { continue };
        let mut bytes = fs::read(&seed.path).unwrap();
        bytes.truncate(1 << 20);
        let in_use: Vec<usize> =
            (0..bytes.len()).filter(|at| ![0, b' ', b'u'].contains(&bytes[*at])).collect();
        let mut refused = 0;
        for _ in 0..400 {
            let at = in_use[rng.next_u32() as usize % in_use.len()] + rng.next_u32() as usize % 4;
            let value = rng.next_u32() as u8;
            patch(&seed.path, at, &[value]);
            match media::open(&seed.path, Mounting::Never) {
                Err(_) => refused += 1,
                Ok(mut volume) => {
                    for (name, _) in FILES {
                        let read = volume.read(name);
                        refused += usize::from(read.is_err());
                        let hidden = matches!(read, Ok(None)) && matches!(kind, Kind::Iso | Kind::Udf);
                        assert!(!hidden, "{kind:?}: {value} at {at} hides {name}");
                    }
                }
            }
            patch(&seed.path, at, &bytes[at..=at]);
        }
        assert!(refused > 0, "{kind:?}: the damage never reached a structure");
    }
}
