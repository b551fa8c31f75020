//! Resolves a path one directory handle at a time, so that no link or `..` leaves the root.
//!
//! `openat2` is only a shortcut for a path without links. It needs Linux 5.6, and can neither make
//! parents nor tell whose link it is about to follow.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, OpenHow, ResolveFlag, openat, openat2, readlinkat};
use nix::sys::stat::{FileStat, Mode, SFlag, fstat, fstatat};
use nix::unistd::geteuid;

use super::flush::Unflushed;
use super::write::{Ids, make_dir};
use super::{Place, Root, kind};

const MOST_LINKS: usize = 40;

/// What to do when the last name is a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    Follow,
    Keep,
}

pub(super) enum Parents<'a> {
    MustExist,
    /// Makes missing ones, and lists them in `made`.
    Create {
        made: &'a mut Vec<PathBuf>,
        unflushed: Option<&'a mut Unflushed>,
        owner: Option<Ids>,
    },
}

/// A name in an open directory. The name need not exist.
pub(super) struct Located {
    pub dir: OwnedFd,
    pub name: OsString,
    /// The resolved path, relative to the root.
    pub path: PathBuf,
    pub found: Option<FileStat>,
}

struct Name {
    text: OsString,
    in_home: bool,
}

pub(super) fn locate(root: &Root, place: &Place, last: Last, parents: Parents<'_>) -> io::Result<Located> {
    match without_links(root, place) {
        Ok(at) if last == Last::Keep || at.found.is_none_or(|found| kind(&found) != SFlag::S_IFLNK) => Ok(at),
        Err(Errno::ENOENT) if matches!(parents, Parents::MustExist) => Err(Errno::ENOENT.into()),
        _ => walk(root, place, last, parents),
    }
}

/// Fails unless the way to the last name leads only down, through plain folders.
fn without_links(root: &Root, place: &Place) -> nix::Result<Located> {
    let path: PathBuf = names(Path::new(&place.path)).collect();
    let leads_down = path.components().all(|part| part != Component::ParentDir);
    let (parent, name) = path.parent().zip(path.file_name()).filter(|_| leads_down).ok_or(Errno::EINVAL)?;
    let how = OpenHow::new()
        .flags(OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC)
        .resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    let dir = openat2(&root.dir, &Path::new(".").join(parent), how)?;
    Ok(Located { found: look_up(&dir, name)?, dir, name: name.into(), path })
}

fn look_up(dir: &OwnedFd, name: &OsStr) -> nix::Result<Option<FileStat>> {
    match fstatat(dir, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
        Err(Errno::ENOENT) => Ok(None),
        other => other.map(Some),
    }
}

fn walk(root: &Root, place: &Place, last: Last, mut parents: Parents<'_>) -> io::Result<Located> {
    let home_depth = place.home.as_ref().map_or(usize::MAX, |home| names(Path::new(home)).count());
    let mut ahead: Vec<Name> = names(Path::new(&place.path))
        .enumerate()
        .map(|(depth, text)| Name { text, in_home: depth >= home_depth })
        .collect();
    ahead.reverse();
    let mut dirs: Vec<OwnedFd> = Vec::new();
    let mut path = PathBuf::new();
    let mut links = 0;

    while let Some(name) = ahead.pop() {
        if name.text == ".." {
            dirs.pop();
            path.pop();
            continue;
        }
        let dir = dirs.last().unwrap_or(&root.dir);
        let found = look_up(dir, &name.text)?;
        let link = found.filter(|found| kind(found) == SFlag::S_IFLNK);
        if let Some(link) = link.filter(|_| !ahead.is_empty() || last == Last::Follow) {
            let trusted = [0, geteuid().as_raw(), root.owner].contains(&link.st_uid);
            if name.in_home || !trusted {
                let link = Path::new("/").join(path).join(name.text);
                return Err(io::Error::other(format!(
                    "{} is a link that a user could have planted, so it is not followed",
                    link.display()
                )));
            }
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::ELOOP.into());
            }
            let target = PathBuf::from(readlinkat(dir, name.text.as_os_str())?);
            if target.is_absolute() {
                dirs.clear();
                path.clear();
            }
            ahead.extend(names(&target).rev().map(|text| Name { text, in_home: false }));
            continue;
        }
        path.push(&name.text);
        if ahead.is_empty() {
            return Ok(Located { dir: dir.try_clone()?, name: name.text, path, found });
        }
        if let (None, Parents::Create { made, unflushed, owner }) = (found, &mut parents) {
            let above = fstat(dir)?;
            // A folder of root's would shut the user out of part of their own home.
            let owner = match *owner {
                None | Some(Ids { uid: 0, .. }) if name.in_home => {
                    Some(Ids { uid: above.st_uid, gid: above.st_gid })
                }
                // A link to `/dev/null` leads here in an image that has no devices yet.
                _ if path == *"dev" => None,
                owner => owner.filter(|owner| *owner != Ids::ROOT),
            };
            make_dir(dir, &name.text, 0o755, owner)?;
            if let Some(unflushed) = unflushed {
                unflushed.folder(dir)?;
            }
            made.push(path.clone());
        }
        let flags = OFlag::O_PATH | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        dirs.push(openat(dir, name.text.as_os_str(), flags, Mode::empty())?);
    }
    let dir = dirs.last().unwrap_or(&root.dir).try_clone()?;
    Ok(Located { found: Some(fstat(&dir)?), dir, name: ".".into(), path })
}

fn names(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    path.components()
        .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir))
        .map(|part| OsStr::to_owned(part.as_os_str()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_shortcut_changes_no_outcome() {
        let dir = tempfile::tempdir().unwrap();
        for folder in [dir.path().to_owned(), dir.path().join("dir"), dir.path().join("dir/dir")] {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("file"), "").unwrap();
            for (name, target) in [("link", "/dir"), ("up", ".."), ("dangling", "absent")] {
                symlink(target, folder.join(name)).unwrap();
            }
        }
        let root = Root::open(dir.path()).unwrap();
        let names = ["", "..", "dir", "file", "link", "up", "dangling", "absent"];
        let extend = |path: String| names.map(|name| format!("{path}/{name}"));
        let outcome = |at: io::Result<Located>| {
            at.map(|at| (fstat(&at.dir).unwrap().st_ino, at.name, at.path, at.found.map(|it| it.st_ino)))
                .map_err(|error| error.to_string())
        };
        for path in extend(String::new()).into_iter().flat_map(extend).flat_map(extend) {
            for place in [Place::from(&path), Place::guarded(&path, "/dir")] {
                for last in [Last::Follow, Last::Keep] {
                    assert_eq!(
                        outcome(locate(&root, &place, last, Parents::MustExist)),
                        outcome(walk(&root, &place, last, Parents::MustExist)),
                        "{place:?}"
                    );
                }
            }
        }
    }
}
