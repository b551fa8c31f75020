//! Gets changes onto the disk with as few flushes as their order allows.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::{fsync, syncfs};

/// What has been changed and not yet flushed, by file system.
#[derive(Default)]
pub(super) struct Unflushed(BTreeMap<u64, Changed>);

struct Changed {
    first: OwnedFd,
    /// Its inode, while it is the only thing.
    alone: Option<u64>,
}

impl Unflushed {
    pub fn file(&mut self, file: impl AsFd) -> io::Result<()> {
        self.add(file, true)
    }

    /// The names in it.
    pub fn folder(&mut self, folder: &OwnedFd) -> io::Result<()> {
        self.add(readable(folder)?, true)
    }

    /// Anything on the file system that holds it.
    pub fn all_around(&mut self, folder: &OwnedFd) -> io::Result<()> {
        self.add(readable(folder)?, false)
    }

    fn add(&mut self, it: impl AsFd, is_alone: bool) -> io::Result<()> {
        let found = fstat(&it)?;
        let alone = is_alone.then_some(found.st_ino);
        if let Some(changed) = self.0.get_mut(&found.st_dev) {
            changed.alone = alone.filter(|_| changed.alone == alone);
        } else {
            self.0.insert(found.st_dev, Changed { first: it.as_fd().try_clone_to_owned()?, alone });
        }
        Ok(())
    }

    /// One call for each file system. One that fails is not tried again, or it would fail all later work.
    pub fn flush(&mut self) -> io::Result<()> {
        let flush = |Changed { first, alone }| if alone.is_some() { fsync(first) } else { syncfs(first) };
        Ok(std::mem::take(&mut self.0).into_values().map(flush).fold(Ok(()), Result::and)?)
    }
}

/// A handle that only names a folder cannot be flushed.
fn readable(folder: &OwnedFd) -> io::Result<OwnedFd> {
    Ok(openat(folder, ".", OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())?)
}
