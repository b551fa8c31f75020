//! Seed media, made by the tools that people and platforms use.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod damage;
mod folders;
mod formats;
mod mounting;
mod partitions;
mod scanning;

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use firstlight::media::{self, Mounting, Volume};
use images::Kind;
use tempfile::TempDir;

const FILES: [(&str, &[u8]); 5] = [
    ("meta-data", b"instance-id: one\n"),
    ("user-data", &[b'u'; 9000]),
    ("vendor-data", b""),
    ("openstack/latest/meta_data.json", b"{\"uuid\": \"one\"}"),
    ("openstack/2012-08-10/meta_data.json", b"{}"),
];

/// An image that is deleted with this value.
struct Seed {
    path: PathBuf,
    _dir: TempDir,
}

impl Seed {
    fn new(kind: Kind) -> Option<Self> {
        Self::holding(kind, &FILES)
    }

    fn holding(kind: Kind, files: &[(&str, &[u8])]) -> Option<Self> {
        kind.available().then(|| {
            let seed = Self::of_bytes(b"");
            images::make_image(kind, "cidata", files, &seed.path);
            seed
        })
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("seed");
        fs::write(&path, bytes).unwrap();
        Self { path, _dir: dir }
    }
}

fn open(path: &Path) -> Box<dyn Volume> {
    media::open(path, Mounting::Never).unwrap()
}

fn refusal(path: &Path) -> String {
    media::open(path, Mounting::Allowed).err().expect("it should not open").to_string()
}

fn read_error(volume: &mut dyn Volume, path: &str) -> String {
    volume.read(path).unwrap_err().to_string()
}

fn assert_holds_the_files(volume: &mut dyn Volume) {
    for (name, contents) in FILES {
        assert_eq!(volume.read(name).unwrap().as_deref(), Some(contents), "{name}");
    }
}

fn writable(path: &Path) -> File {
    File::options().read(true).write(true).open(path).unwrap()
}

fn patch(path: &Path, offset: usize, bytes: &[u8]) {
    writable(path).write_all_at(bytes, offset as u64).unwrap();
}

fn offset_of(path: &Path, needle: &[u8]) -> usize {
    fs::read(path).unwrap().windows(needle.len()).position(|window| window == needle).unwrap()
}
