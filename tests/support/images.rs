//! Seed images made by the real tools.

use std::fs::{self, File};
use std::path::Path;

use super::tools::{self, command, run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `genisoimage -J -R`, as Nova and most guides make seeds.
    Iso,
    IsoJoliet,
    IsoRockRidge,
    /// 8.3 names only.
    IsoPlain,
    /// A bridge image whose long names are only on its UDF side.
    Udf,
    Xorriso,
    Fat12,
    Fat16,
    Fat32,
    /// FAT with 4 KiB sectors.
    Fat4k,
    Ext4,
}

impl Kind {
    /// The kinds that keep long names and are read without a mount.
    pub const READABLE: [Self; 9] = [
        Self::Iso,
        Self::IsoJoliet,
        Self::IsoRockRidge,
        Self::Udf,
        Self::Xorriso,
        Self::Fat12,
        Self::Fat16,
        Self::Fat32,
        Self::Fat4k,
    ];

    /// Whether its tools are installed; see [`tools::available`].
    pub fn available(self) -> bool {
        tools::available(match self {
            Self::Iso | Self::IsoJoliet | Self::IsoRockRidge | Self::IsoPlain | Self::Udf => &["genisoimage"],
            Self::Xorriso => &["xorriso"],
            Self::Fat12 | Self::Fat16 | Self::Fat32 | Self::Fat4k => &["mkfs.vfat", "mcopy"],
            Self::Ext4 => &["mkfs.ext4"],
        })
    }
}

/// Writes `files`, given as relative path and contents, beneath `dir`.
pub fn write_tree(dir: &Path, files: &[(&str, &[u8])]) {
    for (name, contents) in files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
}

/// Makes the image `out`, and the folders above it, replacing any earlier one.
pub fn make_image(kind: Kind, label: &str, files: &[(&str, &[u8])], out: &Path) {
    let tree = tempfile::tempdir().unwrap();
    write_tree(tree.path(), files);
    pack_tree(kind, label, tree.path(), out);
}

/// Like [`make_image`], from a folder.
pub fn pack_tree(kind: Kind, label: &str, tree: &Path, out: &Path) {
    fs::create_dir_all(out.parent().unwrap()).unwrap();
    let blank = |mebibytes: u64| File::create(out).unwrap().set_len(mebibytes << 20).unwrap();
    let disc = |program, options: &[&str]| {
        blank(0);
        run(command(program).args(options).args(["-quiet", "-V", label, "-o"]).arg(out).arg(tree));
    };
    let fat = |mebibytes, options: &[&str]| {
        blank(mebibytes);
        run(command("mkfs.vfat").args(options).args(["-n", label]).arg(out));
        for entry in fs::read_dir(tree).unwrap() {
            let mut mcopy = command("mcopy");
            run(mcopy
                .env("MTOOLS_SKIP_CHECK", "1")
                .args(["-s", "-i"])
                .arg(out)
                .arg(entry.unwrap().path())
                .arg("::"));
        }
    };
    match kind {
        Kind::Iso => disc("genisoimage", &["-J", "-R"]),
        Kind::IsoJoliet => disc("genisoimage", &["-J"]),
        Kind::IsoRockRidge => disc("genisoimage", &["-R"]),
        Kind::IsoPlain => disc("genisoimage", &[]),
        Kind::Udf => disc("genisoimage", &["-udf"]),
        Kind::Xorriso => disc("xorriso", &["-as", "mkisofs", "-J", "-R"]),
        Kind::Fat12 => fat(2, &["-F", "12"]),
        Kind::Fat16 => fat(20, &["-F", "16"]),
        Kind::Fat32 => fat(40, &["-F", "32"]),
        Kind::Fat4k => fat(64, &["-S", "4096"]),
        Kind::Ext4 => {
            blank(4);
            run(command("mkfs.ext4").args(["-q", "-F", "-L", label, "-d"]).arg(tree).arg(out));
        }
    }
}
