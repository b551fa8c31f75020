//! A volume that the kernel reads: a seed folder or a mount point.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::image::open_without_waiting;
use super::mount::MountPoint;
use super::walk::{self, Found, Tree};
use crate::base::limits;

pub struct Folder {
    root: PathBuf,
    /// Unmounted when the folder is dropped.
    mount: Option<MountPoint>,
}

impl Folder {
    /// A seed folder, whose links may lead anywhere, as in a Kubernetes volume.
    pub fn following_links(root: &Path) -> Self {
        Self { root: root.into(), mount: None }
    }

    /// A read-only mount, whose links must stay inside it.
    pub fn mounted(point: MountPoint) -> Self {
        Self { root: point.path.clone(), mount: Some(point) }
    }

    fn examine(&self, path: PathBuf) -> io::Result<Option<Found<PathBuf>>> {
        let mut metadata = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            metadata => metadata?,
        };
        if metadata.is_symlink() {
            if self.mount.is_some() {
                return Ok(Some(Found::Link(path.read_link()?.to_string_lossy().into_owned())));
            }
            metadata = match path.metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(walk::dangling_link()),
                metadata => metadata?,
            };
        }
        Ok(Some(if metadata.is_dir() { Found::Folder(path) } else { Found::File(path) }))
    }
}

impl Tree for Folder {
    type Node = PathBuf;

    fn begin(&mut self) -> PathBuf {
        self.root.clone()
    }

    fn find(&mut self, folder: &PathBuf, name: &str) -> io::Result<Option<Found<PathBuf>>> {
        if let Some(found) = self.examine(folder.join(name))? {
            return Ok(Some(found));
        }
        let names = self.names(folder)?;
        walk::position(&names, name).map_or(Ok(None), |at| self.examine(folder.join(&names[at])))
    }

    fn names(&mut self, folder: &PathBuf) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(folder)? {
            if names.len() == walk::MOST_ENTRIES {
                return Err(walk::too_many_entries());
            }
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        Ok(names)
    }

    fn contents(&mut self, path: &PathBuf) -> io::Result<Vec<u8>> {
        let (file, _) =
            open_without_waiting(path, |kind| kind.is_file())?.ok_or_else(walk::not_a_regular_file)?;
        if file.metadata()?.len() > limits::DOCUMENT_BYTES as u64 {
            return Err(limits::too_large());
        }
        limits::read_document(file)
    }
}
