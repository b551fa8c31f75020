//! The contents of several files, written ahead so that one flush serves them all.
//!
//! They have no name until they are put in place, so a crash leaves none behind and nobody else can read one.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use nix::fcntl::{OFlag, openat};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::Mode;

use super::walk::{Last, Parents, locate};
use super::{Place, Root};

/// Well within the usual limit on open files.
const MANY: usize = 500;

#[derive(Default)]
pub(super) struct Staged {
    files: HashMap<String, File>,
    /// The limits on open files as they were, which a user's commands must inherit.
    limits: Option<(u64, u64)>,
}

impl Staged {
    pub fn add(&mut self, root: &Root, place: &Place, contents: &[u8]) -> io::Result<&File> {
        if self.files.len() == MANY && self.limits.is_none() {
            let (_, most) = *self.limits.insert(getrlimit(Resource::RLIMIT_NOFILE)?);
            setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
        }
        // The rest of the run needs some too.
        if self.limits.is_some_and(|(_, most)| (self.files.len() + MANY) as u64 > most) {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let flags = OFlag::O_TMPFILE | OFlag::O_RDWR | OFlag::O_CLOEXEC;
        let mut file = File::from(openat(nearest_folder(root, place)?, ".", flags, Mode::S_IRUSR)?);
        file.write_all(contents)?;
        Ok(self.files.entry(place.path.clone()).insert_entry(file).into_mut())
    }

    /// The file that was written ahead for this place, if it holds just that.
    pub fn take(&mut self, place: &Place, contents: &[u8]) -> Option<File> {
        let (mut file, mut held) = (self.files.remove(&place.path)?, Vec::new());
        file.rewind().and_then(|()| file.read_to_end(&mut held)).ok()?;
        (held == contents).then_some(file)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.limits.into_iter().for_each(|(usual, most)| _ = setrlimit(Resource::RLIMIT_NOFILE, usual, most));
    }
}

/// Folders that are yet to be made will be on its file system, and inherit what it hands down.
fn nearest_folder(root: &Root, place: &Place) -> io::Result<OwnedFd> {
    let at = |path: &Path| {
        let place = Place { path: path.to_string_lossy().into_owned(), ..place.clone() };
        locate(root, &place, Last::Follow, Parents::MustExist).ok()
    };
    Path::new(&place.path)
        .ancestors()
        .find_map(at)
        .map(|found| found.dir)
        .ok_or(io::ErrorKind::NotFound.into())
}
