//! Files beneath a root. [`Root`] only reads; every change goes through [`Writer`].

mod flush;
mod staged;
mod walk;
mod write;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nix::dir::Dir;
use nix::fcntl::{OFlag, open, openat, readlinkat};
use nix::sys::stat::{FileStat, Mode, SFlag, fstat, stat};

use crate::base::limits;
use walk::{Last, Located, Parents};
pub use write::{Ids, NotAFile, Writer};

/// An absolute path inside the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    /// The home that `path` is in. Its user controls what is below it, so no link there is followed.
    home: Option<String>,
}

impl Place {
    /// `path`, guarded if it lies beneath `home`.
    pub fn guarded(path: impl Into<String>, home: &str) -> Self {
        let path = path.into();
        let home = Path::new(&path).starts_with(home).then(|| home.to_owned());
        Self { path, home }
    }
}

impl<T: AsRef<str>> From<T> for Place {
    fn from(path: T) -> Self {
        Self { path: path.as_ref().to_owned(), home: None }
    }
}

impl From<&Place> for Place {
    fn from(place: &Place) -> Self {
        place.clone()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub is_dir: bool,
    /// A device, a pipe or a socket.
    pub is_special: bool,
    pub size: u64,
    pub mode: u32,
    pub owner: Ids,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

#[derive(Debug)]
pub struct Root {
    path: PathBuf,
    dir: OwnedFd,
    owner: u32,
    live: bool,
    /// What a dry run would have made: paths, each with the text that it would have gained.
    assumed: Mutex<BTreeMap<String, String>>,
}

impl Root {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let dir = open(&path, OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, Mode::empty())?;
        let (ours, slash) = (fstat(&dir)?, stat("/")?);
        let live = (ours.st_dev, ours.st_ino) == (slash.st_dev, slash.st_ino);
        Ok(Self { path, dir, owner: ours.st_uid, live, assumed: Mutex::default() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this is the running system, rather than an image or `/sysroot`.
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// From now on `path` [exists](Self::exists), and its [text](Self::text) ends in `added`.
    pub fn assume(&self, path: &str, added: &str) {
        if let Ok(mut assumed) = self.assumed.lock() {
            assumed.entry(path.to_owned()).or_default().push_str(added);
        }
    }

    fn assumed(&self, path: &str) -> Option<String> {
        self.assumed.lock().ok()?.get(path).cloned()
    }

    /// Where an existing path is for other programs, with links resolved inside the root.
    pub fn outside_path(&self, place: impl Into<Place>) -> io::Result<Option<PathBuf>> {
        let found = self.find(&place.into(), Last::Follow)?;
        Ok(found.map(|(at, _)| self.path.join(at.path)))
    }

    /// A regular file's content, or `None` if it is absent.
    pub fn read(&self, place: impl Into<Place>) -> io::Result<Option<Vec<u8>>> {
        self.open_file(&place.into())?.map(limits::read_document).transpose()
    }

    /// As [`Self::read`] without the limit on documents, for files that Firstlight wrote itself.
    pub fn read_unbounded(&self, place: impl Into<Place>) -> io::Result<Option<Vec<u8>>> {
        let Some(mut file) = self.open_file(&place.into())? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// What a change to a file starts from: nothing if it is absent, or a device that the write will leave alone.
    pub fn read_to_change(&self, place: impl Into<Place>) -> io::Result<Vec<u8>> {
        let place = place.into();
        if self.metadata(&place)?.is_some_and(|found| found.is_special) {
            return Ok(Vec::new());
        }
        Ok(self.read(place)?.unwrap_or_default())
    }

    fn open_file(&self, place: &Place) -> io::Result<Option<File>> {
        let Some((at, found)) = self.find(place, Last::Follow)? else { return Ok(None) };
        check_readable(&found, place)?;
        let flags = OFlag::O_RDONLY | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        let file = openat(&at.dir, at.name.as_os_str(), flags, Mode::empty())?;
        // Again on what was opened: the owner of a home can swap the file meanwhile.
        check_readable(&fstat(&file)?, place)?;
        Ok(Some(file.into()))
    }

    /// A system file as text; empty if it is absent or unreadable.
    pub fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&self.read(path).ok().flatten().unwrap_or_default()).into_owned()
            + &self.assumed(path).unwrap_or_default()
    }

    pub fn metadata(&self, place: impl Into<Place>) -> io::Result<Option<Metadata>> {
        Ok(self.find(&place.into(), Last::Follow)?.map(|(_, found)| Metadata {
            is_dir: kind(&found) == SFlag::S_IFDIR,
            is_special: is_special(&found),
            size: found.st_size.unsigned_abs(),
            mode: found.st_mode & 0o7777,
            owner: Ids { uid: found.st_uid, gid: found.st_gid },
            modified: (found.st_mtime as _, found.st_mtime_nsec as _),
        }))
    }

    /// Whether there is anything of this name, a dangling link included.
    pub fn exists(&self, place: impl Into<Place>) -> bool {
        let place = place.into();
        matches!(self.find(&place, Last::Keep), Ok(Some(_))) || self.assumed(&place.path).is_some()
    }

    /// Where a link points, if this is one.
    pub fn link_target(&self, place: impl Into<Place>) -> Option<PathBuf> {
        let (at, _) = self.find(&place.into(), Last::Keep).ok()??;
        readlinkat(&at.dir, at.name.as_os_str()).ok().map(PathBuf::from)
    }

    /// The sorted names in a folder; none if it is absent or unreadable.
    pub fn list(&self, place: impl Into<Place>) -> Vec<String> {
        let Ok(Some((at, _))) = self.find(&place.into(), Last::Follow) else { return Vec::new() };
        let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        let Ok(dir) = Dir::openat(&at.dir, at.name.as_os_str(), flags, Mode::empty()) else {
            return Vec::new();
        };
        let mut names: Vec<String> = dir
            .into_iter()
            .filter_map(|entry| Some(entry.ok()?.file_name().to_str().ok()?.to_owned()))
            .filter(|name| name != "." && name != "..")
            .collect();
        names.sort();
        names
    }

    fn find(&self, place: &Place, last: Last) -> io::Result<Option<(Located, FileStat)>> {
        match walk::locate(self, place, last, Parents::MustExist) {
            Ok(at) => Ok(at.found.map(|found| (at, found))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn kind(found: &FileStat) -> SFlag {
    SFlag::from_bits_truncate(found.st_mode) & SFlag::S_IFMT
}

fn is_special(found: &FileStat) -> bool {
    ![SFlag::S_IFREG, SFlag::S_IFDIR, SFlag::S_IFLNK].contains(&kind(found))
}

fn check_readable(found: &FileStat, place: &Place) -> io::Result<()> {
    if kind(found) != SFlag::S_IFREG {
        return Err(io::Error::other("not a regular file"));
    }
    if place.home.is_some() && found.st_nlink > 1 {
        return Err(io::Error::other("a hard link inside a home, which is never followed"));
    }
    Ok(())
}
