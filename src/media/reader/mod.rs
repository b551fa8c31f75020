//! The user-space readers. This is the only code that names the hadris crates.

mod blocks;
mod tree;

use std::io;

use hadris_fat::sync::FatFs;
use hadris_fs::MountOptions;
use hadris_iso::Namespace;
use hadris_iso::sync::IsoFs;
use hadris_udf::UdfId;
use hadris_udf::sync::UdfFs;

use super::image::Image;
use super::probe::{Format, Superblock};
use super::{Volume, invalid};
use blocks::Blocks;
use tree::{Naming, Reader, explain};

const READ_ONLY: MountOptions = MountOptions::new().read_only();

pub fn open(image: &Image, superblock: &Superblock) -> io::Result<Box<dyn Volume>> {
    image.require(superblock.size)?;
    match superblock.format {
        Format::Iso9660 => iso(image),
        Format::Udf => udf(image),
        // The ISO side of a bridge often lacks the long names.
        Format::Bridge => udf(image).or_else(|cause| iso(image).map_err(|_| cause)),
        Format::Fat => fat(image),
        other => Err(io::Error::new(
            io::ErrorKind::Unsupported,
            format!("holds {other}, which can be read only by mounting a block device"),
        )),
    }
}

/// The labels of a UDF volume; none if it is too damaged to open.
pub fn udf_labels(image: &Image) -> Vec<String> {
    let Ok(fs) = UdfFs::mount(Blocks::new(image), READ_ONLY) else {
        return Vec::new();
    };
    [UdfId::LogicalVolume, UdfId::Volume].map(|id| fs.info().id(id).trim_end().to_owned()).into()
}

fn udf(image: &Image) -> io::Result<Box<dyn Volume>> {
    let blocks = Blocks::new(image);
    let fs = UdfFs::mount(blocks.clone(), READ_ONLY)
        .map_err(|failed| explain(Format::Udf, failed.into_error()))?;
    for partition in fs.info().partitions() {
        let end = u64::from(partition.start()) + u64::from(partition.len());
        image.require(end * u64::from(fs.info().block_size()))?;
    }
    Ok(Box::new(Reader::new(fs, blocks, Format::Udf, Naming::Long)))
}

fn fat(image: &Image) -> io::Result<Box<dyn Volume>> {
    let blocks = Blocks::new(image);
    let fs = FatFs::mount(blocks.clone(), READ_ONLY)
        .map_err(|failed| explain(Format::Fat, failed.into_error()))?;
    Ok(Box::new(Reader::new(fs, blocks, Format::Fat, Naming::Fat)))
}

fn iso(image: &Image) -> io::Result<Box<dyn Volume>> {
    let open_tree = |namespace| {
        let blocks = Blocks::new(image);
        let fs = IsoFs::mount_namespace(blocks.clone(), READ_ONLY, namespace)
            .map_err(|failed| explain(Format::Iso9660, failed.into_error()))?;
        let naming = match fs.namespace() {
            Namespace::Primary => Naming::Short,
            Namespace::RockRidge => Naming::RockRidge,
            _ => Naming::Long,
        };
        let has_both = naming == Naming::RockRidge && fs.namespaces().contains(Namespace::Joliet);
        io::Result::Ok((Reader::new(fs, blocks, Format::Iso9660, naming), has_both))
    };
    Ok(match open_tree(Namespace::Preferred)? {
        (rock_ridge, true) => Box::new(TwoTrees { rock_ridge, joliet: open_tree(Namespace::Joliet)?.0 }),
        (only, false) => Box::new(only),
    })
}

/// ISO 9660 has no checksums, so a damaged name looks like an absent file. Most seeds list their
/// files twice, though, and the second list can confirm an absence.
struct TwoTrees {
    rock_ridge: Reader<IsoFs<Blocks>>,
    joliet: Reader<IsoFs<Blocks>>,
}

fn trees_disagree() -> io::Error {
    invalid("corrupt ISO 9660 file system: listed under Joliet but not under Rock Ridge")
}

impl Volume for TwoTrees {
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        match self.rock_ridge.read(path)? {
            None if matches!(self.joliet.read(path), Ok(Some(_))) => Err(trees_disagree()),
            contents => Ok(contents),
        }
    }

    fn list(&mut self, dir: &str) -> io::Result<Vec<String>> {
        let names = self.rock_ridge.list(dir)?;
        if names.is_empty() && self.joliet.list(dir).is_ok_and(|names| !names.is_empty()) {
            return Err(trees_disagree());
        }
        Ok(names)
    }
}
