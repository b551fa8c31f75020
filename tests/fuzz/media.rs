//! Images are too large to copy in each round, so they are damaged in place and then mended.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use firstlight::media::{self, Mounting};

use crate::campaign::{Tally, rounds, seed};
use crate::images::{Kind, make_image};

const FILES: [(&str, &[u8]); 3] = [
    ("meta-data", b"instance-id: one\n"),
    ("user-data", &[0; 9000]),
    ("openstack/latest/meta_data.json", b"{}"),
];

fn reads(machine: &Path, image: &Path) -> bool {
    media::scan(machine);
    let Ok(mut volume) = media::open(image, Mounting::Never) else { return false };
    let lists = ["", "openstack"].map(|folder| volume.list(folder).is_ok());
    let files = FILES.map(|(name, _)| matches!(volume.read(name), Ok(Some(_))));
    !lists.contains(&false) && !files.contains(&false)
}

#[test]
fn images() {
    let kinds =
        [Kind::Iso, Kind::IsoJoliet, Kind::IsoPlain, Kind::Udf, Kind::Fat12, Kind::Fat16, Kind::Fat32];
    if !kinds.iter().all(|kind| kind.available()) {
        return;
    }
    let images = kinds.map(|kind| {
        let machine = tempfile::tempdir().unwrap();
        let path = machine.path().join("dev/sr0");
        fs::create_dir_all(machine.path().join("sys/class/block/sr0")).unwrap();
        make_image(kind, "cidata", &FILES, &path);
        let mut bytes = fs::read(&path).unwrap();
        bytes.truncate(1 << 20);
        let in_use: Vec<usize> =
            (0..bytes.len() - 16).filter(|at| ![0, b' '].contains(&bytes[*at])).collect();
        (machine, File::options().write(true).open(&path).unwrap(), path, bytes, in_use)
    });
    let (mut rng, mut tally) = (fastrand::Rng::with_seed(seed()), Tally::default());
    for round in rounds() {
        let (machine, file, path, bytes, in_use) = &images[round % images.len()];
        let mut damaged = Vec::new();
        for _ in 0..rng.usize(1..8) {
            let at = rng.choice(in_use).unwrap() + rng.usize(..8);
            let values = [0, 1, 0x7f, 0x80, 0xff, rng.u8(..), bytes[at].wrapping_add(1)];
            let value = vec![rng.choice(values).unwrap(); 1 << rng.u8(0..4)];
            file.write_all_at(&value, at as u64).unwrap();
            damaged.push(at..at + value.len());
        }
        tally.attempt(|| reads(machine.path(), path), || fs::read(path).unwrap());
        damaged
            .into_iter()
            .for_each(|range| file.write_all_at(&bytes[range.clone()], range.start as u64).unwrap());
    }
    tally.finish();
}
