//! Changes beneath a root. Each is whole or not at all, even after a power cut.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::thread;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat, renameat};
use nix::sys::stat::{Mode, SFlag, fchmod, mkdirat};
use nix::unistd::{UnlinkatFlags, fchown, linkat, symlinkat, unlinkat};

use super::flush::Unflushed;
use super::staged::Staged;
use super::walk::{Last, Located, Parents, locate};
use super::{Place, Root, is_special, kind};
use crate::system::is_privileged;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ids {
    pub uid: u32,
    pub gid: u32,
}

impl Ids {
    pub const ROOT: Self = Self { uid: 0, gid: 0 };
}

/// The cause of a refusal to put a file where a device is.
#[derive(Debug, thiserror::Error)]
#[error("it is a device, a pipe or a socket, or a link to one")]
pub struct NotAFile;

impl NotAFile {
    pub fn caused(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

pub struct Writer<'a> {
    root: &'a Root,
    touched: Vec<PathBuf>,
    flushing: Flushing,
    unflushed: Unflushed,
    staged: Staged,
    has_unflushed_staging: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flushing {
    Never,
    AtOnce,
    InGroups,
}

impl<'a> Writer<'a> {
    /// Each change is on the disk when it returns.
    pub fn new(root: &'a Root) -> Self {
        let (unflushed, staged) = Default::default();
        Self {
            root,
            touched: Vec::new(),
            flushing: Flushing::AtOnce,
            unflushed,
            staged,
            has_unflushed_staging: false,
        }
    }

    /// For output that nothing depends on after a power cut. Files are still replaced whole.
    pub fn unsynced(root: &'a Root) -> Self {
        Self { flushing: Flushing::Never, ..Self::new(root) }
    }

    /// Changes are on the disk after [`Self::flush`], and before any later file that was not staged.
    pub fn in_groups(root: &'a Root) -> Self {
        Self { flushing: Flushing::InGroups, ..Self::new(root) }
    }

    /// Lets a later [`Self::write`] of the same share its flush with others. If this fails, that does its own.
    pub fn stage(&mut self, place: &Place, contents: &[u8], mode: u32) {
        if self.flushing != Flushing::Never
            && self.root.holds(place, contents, mode, None).is_ok_and(|is| !is)
        {
            match self.staged.add(self.root, place, contents).and_then(|file| self.unflushed.file(file)) {
                Ok(()) => self.has_unflushed_staging = true,
                Err(_) => drop(self.staged.take(place, &[])),
            }
        }
    }

    pub fn drop_staged(&mut self) {
        self.staged = Staged::default();
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.has_unflushed_staging = false;
        self.unflushed.flush().inspect_err(|_| self.drop_staged())
    }

    /// As [`Self::flush`], beside work that does not depend on it.
    pub fn flush_during<T>(self, work: impl FnOnce() -> T) -> (io::Result<()>, T) {
        let mut unflushed = self.unflushed;
        let flushing = thread::spawn(move || unflushed.flush());
        let outcome = work();
        (flushing.join().unwrap_or_else(|_| Err(io::Error::other("the flush died"))), outcome)
    }

    /// Counts all of the file system at `point` as changed, for what other programs have written there.
    pub fn expect_changes_on(&mut self, point: &str) -> io::Result<()> {
        let inside = locate(self.root, &format!("{point}/any").into(), Last::Keep, Parents::MustExist)?;
        self.unflushed.all_around(&inside.dir)
    }

    /// What `change` makes is not counted as touched.
    pub fn unlisted<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        let touched = self.take_touched();
        let outcome = change(self);
        self.touched = touched;
        outcome
    }

    /// What was made since the last call, relative to the root.
    pub fn take_touched(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.touched)
    }

    /// Replaces a file, making its parents. Returns false, and writes nothing, if it is already so.
    ///
    /// New parents get the `owner` too. Without one, a file that is there keeps its owner and group.
    pub fn write(
        &mut self,
        place: impl Into<Place>,
        contents: &[u8],
        mode: u32,
        owner: Option<Ids>,
    ) -> io::Result<bool> {
        let place = place.into();
        if self.root.holds(&place, contents, mode, owner)? {
            return Ok(false);
        }
        let at = self.locate(&place, Last::Follow, owner)?;
        let existing = self.root.metadata(&place)?;
        // In an image or an initramfs, the devices are not there yet.
        let is_for_a_device = at.path.starts_with("dev") && !at.path.starts_with("dev/shm");
        if is_for_a_device || existing.is_some_and(|found| found.is_special) {
            return Err(io::Error::other(NotAFile));
        }
        let owner = owner.or(existing.map(|found| found.owner));
        let temporary = temporary_name(&at.name);
        let discard = || unlinkat(&at.dir, temporary.as_os_str(), UnlinkatFlags::NoRemoveDir);
        let _ = discard();
        let mut replace = || -> io::Result<()> {
            if !self.name_staged(&place, contents, (mode, owner), &at.dir, &temporary)? {
                let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
                let mut file = File::from(openat(&at.dir, temporary.as_os_str(), flags, Mode::S_IRUSR)?);
                file.write_all(contents)?;
                set_access(&file, mode, owner)?;
                if self.flushing != Flushing::Never {
                    self.unflushed.file(file)?;
                    self.flush()?;
                }
            }
            renameat(&at.dir, temporary.as_os_str(), &at.dir, at.name.as_os_str())?;
            self.changed(&at.dir)
        };
        replace().inspect_err(|_| _ = discard())?;
        self.touched.push(at.path);
        Ok(true)
    }

    /// Gives its name to the file that was staged with these contents, if there is one.
    fn name_staged(
        &mut self,
        place: &Place,
        contents: &[u8],
        (mode, owner): (u32, Option<Ids>),
        dir: &OwnedFd,
        name: &OsStr,
    ) -> io::Result<bool> {
        let Some(file) = self.staged.take(place, contents) else { return Ok(false) };
        if self.has_unflushed_staging {
            self.flush()?;
        }
        // Only the owner of a file may link it, and something may have been mounted in the way.
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let is_named = linkat(AT_FDCWD, handle.as_str(), dir, name, AtFlags::AT_SYMLINK_FOLLOW).is_ok();
        if is_named {
            set_access(&file, mode, owner)?;
            self.unflushed.file(file)?;
        }
        Ok(is_named)
    }

    fn changed(&mut self, folder: &OwnedFd) -> io::Result<()> {
        if self.flushing != Flushing::Never {
            self.unflushed.folder(folder)?;
        }
        if self.flushing == Flushing::AtOnce { self.flush() } else { Ok(()) }
    }

    /// Makes a folder, or gives an existing one this mode and owner. Returns whether anything changed.
    pub fn directory(&mut self, place: impl Into<Place>, mode: u32, owner: Option<Ids>) -> io::Result<bool> {
        let place = place.into();
        let existing = self.root.metadata(&place)?;
        if existing.is_some_and(|found| found.is_dir && found.has_access(mode, owner)) {
            return Ok(false);
        }
        let at = self.locate(&place, Last::Follow, None)?;
        if existing.is_some() {
            let dir = open_dir(&at.dir, &at.name)?;
            set_access(&dir, mode, owner)?;
            self.changed(&dir)?;
        } else {
            make_dir(&at.dir, &at.name, mode, owner)?;
            self.changed(&at.dir)?;
        }
        self.touched.push(at.path);
        Ok(true)
    }

    /// Makes a symbolic link in place of whatever file or link has its name. Returns whether anything changed.
    pub fn link(&mut self, place: impl Into<Place>, target: &str) -> io::Result<bool> {
        let place = place.into();
        if self.root.link_target(&place).is_some_and(|old| old == *target) {
            return Ok(false);
        }
        if self.root.find(&place, Last::Keep)?.is_some_and(|(_, found)| is_special(&found)) {
            return Err(io::Error::other(NotAFile));
        }
        let at = self.locate(&place, Last::Keep, None)?;
        let temporary = temporary_name(&at.name);
        let _ = unlinkat(&at.dir, temporary.as_os_str(), UnlinkatFlags::NoRemoveDir);
        symlinkat(target, &at.dir, temporary.as_os_str())?;
        renameat(&at.dir, temporary.as_os_str(), &at.dir, at.name.as_os_str())?;
        self.changed(&at.dir)?;
        self.touched.push(at.path);
        Ok(true)
    }

    /// Removes a file, a link or an empty folder. Returns whether there was one.
    pub fn remove(&mut self, place: impl Into<Place>) -> io::Result<bool> {
        let Some((at, found)) = self.root.find(&place.into(), Last::Keep)? else { return Ok(false) };
        let is_dir = kind(&found) == SFlag::S_IFDIR;
        let how = if is_dir { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir };
        unlinkat(&at.dir, at.name.as_os_str(), how)?;
        self.changed(&at.dir)?;
        Ok(true)
    }

    /// Opens a root-only file in place, making it if need be. For locks and logs, which cannot be replaced.
    pub fn open_in_place(&mut self, path: &str) -> io::Result<File> {
        let at = self.locate(&path.into(), Last::Follow, None)?;
        let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        Ok(openat(&at.dir, at.name.as_os_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?.into())
    }

    /// Takes over what another program wrote: syncs it, and counts it as touched.
    pub fn adopt(&mut self, place: impl Into<Place>) -> io::Result<()> {
        let Some((at, _)) = self.root.find(&place.into(), Last::Follow)? else { return Ok(()) };
        let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        self.unflushed.file(openat(&at.dir, at.name.as_os_str(), flags, Mode::empty())?)?;
        self.changed(&at.dir)?;
        self.touched.push(at.path);
        Ok(())
    }

    fn locate(&mut self, place: &Place, last: Last, owner: Option<Ids>) -> io::Result<Located> {
        let unflushed = (self.flushing != Flushing::Never).then_some(&mut self.unflushed);
        locate(self.root, place, last, Parents::Create { made: &mut self.touched, unflushed, owner })
    }
}

impl Root {
    /// Whether a file already has this content, mode and owner.
    pub fn holds(&self, place: &Place, contents: &[u8], mode: u32, owner: Option<Ids>) -> io::Result<bool> {
        let Some(found) = self.metadata(place)? else { return Ok(false) };
        if found.is_dir {
            return Err(Errno::EISDIR.into());
        }
        Ok(found.has_access(mode, owner)
            && found.size == contents.len() as u64
            && self.read_unbounded(place).ok().flatten().is_some_and(|old| old == contents))
    }
}

impl super::Metadata {
    pub fn has_access(&self, mode: u32, owner: Option<Ids>) -> bool {
        self.mode == mode && settable(owner).is_none_or(|owner| owner == self.owner)
    }
}

pub(super) fn make_dir(parent: &OwnedFd, name: &OsStr, mode: u32, owner: Option<Ids>) -> io::Result<()> {
    let create = |name: &OsStr| -> io::Result<()> {
        match mkdirat(parent, name, Mode::from_bits_truncate(mode)) {
            Ok(()) | Err(Errno::EEXIST) => set_access(open_dir(parent, name)?, mode, owner),
            Err(error) => Err(error.into()),
        }
    };
    if owner.is_some() {
        // Under another name first, so that a power cut cannot leave it with the wrong owner.
        let temporary = temporary_name(name);
        create(&temporary)?;
        Ok(renameat(parent, temporary.as_os_str(), parent, name)?)
    } else {
        create(name)
    }
}

/// Only root can give a file away; an ordinary user's scratch root stays that user's.
fn settable(owner: Option<Ids>) -> Option<Ids> {
    owner.filter(|_| is_privileged())
}

fn set_access(file: impl AsFd, mode: u32, owner: Option<Ids>) -> io::Result<()> {
    if let Some(Ids { uid, gid }) = settable(owner) {
        fchown(&file, Some(uid.into()), Some(gid.into()))?;
    }
    Ok(fchmod(&file, Mode::from_bits_truncate(mode))?)
}

fn open_dir(parent: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty())?)
}

/// The same on every run, so that the next one clears what a crash left.
/// Programs that read whole folders skip names with a leading dot or a trailing `~`.
fn temporary_name(name: &OsStr) -> OsString {
    let name = name.as_bytes();
    OsString::from_vec([b".", &name[..name.len().min(200)], b".firstlight~"].concat())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn scratch() -> (tempfile::TempDir, Root) {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir_all(dir.path().join("root/var/home/u")).unwrap();
        symlink("/var/home", dir.path().join("root/home")).unwrap();
        let root = Root::open(&dir.path().join("root")).unwrap();
        (dir, root)
    }

    #[test]
    fn links_and_dots_stay_beneath_the_root() {
        let (dir, root) = scratch();
        symlink("../../..", root.path().join("up")).unwrap();
        symlink("/etc/target", root.path().join("link")).unwrap();
        let mut writer = Writer::new(&root);
        for (path, lands) in
            [("/up/a", "a"), ("/../b", "b"), ("/link", "etc/target"), ("/home/u/c", "var/home/u/c")]
        {
            writer.write(path, b"x", 0o644, None).unwrap();
            assert_eq!(fs::read(root.path().join(lands)).unwrap(), b"x", "{path}");
        }
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn no_link_of_either_kind_is_followed_in_a_home() {
        let (_dir, root) = scratch();
        let mut writer = Writer::new(&root);
        writer.write("/etc/shadow", b"secret", 0o600, None).unwrap();
        symlink("/etc", root.path().join("var/home/u/dir")).unwrap();
        symlink("/etc/shadow", root.path().join("var/home/u/file")).unwrap();
        fs::hard_link(root.path().join("etc/shadow"), root.path().join("var/home/u/hard")).unwrap();
        for path in ["/home/u/dir/shadow", "/home/u/file"] {
            assert!(writer.write(Place::guarded(path, "/home/u"), b"x", 0o600, None).is_err());
        }
        for path in ["/home/u/dir/shadow", "/home/u/file", "/home/u/hard"] {
            assert!(root.read(Place::guarded(path, "/home/u")).is_err());
        }
        assert_eq!(root.text("/etc/shadow"), "secret");
    }

    #[test]
    fn an_equal_file_is_left_alone() {
        let (_dir, root) = scratch();
        let mut writer = Writer::new(&root);
        assert!(writer.write("/a", b"x", 0o644, None).unwrap());
        assert!(!writer.write("/a", b"x", 0o644, None).unwrap());
        assert!(writer.write("/a", b"x", 0o600, None).unwrap());
    }

    #[test]
    fn a_link_loop_is_an_error() {
        let (_dir, root) = scratch();
        symlink("loop", root.path().join("loop")).unwrap();
        assert_eq!(root.read("/loop").unwrap_err().raw_os_error(), Some(Errno::ELOOP as i32));
    }
}
