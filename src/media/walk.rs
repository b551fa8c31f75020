//! Path lookup, the same for every kind of volume.

use std::io;

use super::{Volume, equal_ignoring_case, invalid};
use crate::base::text;

const MOST_LINKS: usize = 40;
/// The most names in one folder.
pub const MOST_ENTRIES: usize = 10_000;

pub fn too_many_entries() -> io::Error {
    invalid(format!("a folder has more than the limit of {MOST_ENTRIES} names"))
}

pub enum Found<Node> {
    Folder(Node),
    File(Node),
    /// A symbolic link and its target, to be followed inside the volume.
    Link(String),
}

/// What a backend must do to be a [`Volume`].
pub trait Tree {
    type Node: Clone;

    /// The root, asked for once at the start of each operation.
    fn begin(&mut self) -> Self::Node;
    fn find(&mut self, folder: &Self::Node, name: &str) -> io::Result<Option<Found<Self::Node>>>;
    fn names(&mut self, folder: &Self::Node) -> io::Result<Vec<String>>;
    fn contents(&mut self, file: &Self::Node) -> io::Result<Vec<u8>>;
}

impl<T: Tree> Volume for T {
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        match resolve(self, path)? {
            Some(Found::File(file)) => self.contents(&file).map(Some),
            Some(_) => Err(io::Error::new(io::ErrorKind::IsADirectory, "a folder, not a file")),
            None => Ok(None),
        }
    }

    fn list(&mut self, dir: &str) -> io::Result<Vec<String>> {
        let Some(Found::Folder(folder)) = resolve(self, dir)? else {
            return Ok(Vec::new());
        };
        let mut names = self.names(&folder)?;
        names.sort();
        Ok(names)
    }
}

/// The position of `wanted` among `names`: exactly, or else in any letter case.
pub fn position(names: &[String], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name == wanted).or_else(|| {
        (0..names.len()).filter(|at| equal_ignoring_case(&names[*at], wanted)).min_by_key(|at| &names[*at])
    })
}

struct Step {
    name: String,
    /// A link that leads nowhere is a broken seed, not an absent file.
    from_link: bool,
}

/// The steps of a path, last first.
fn steps(path: &str, from_link: bool) -> impl Iterator<Item = Step> {
    path.rsplit('/')
        .filter(|name| !matches!(*name, "" | "."))
        .map(move |name| Step { name: name.into(), from_link })
}

/// Finds a folder or a file, never a link.
fn resolve<T: Tree>(tree: &mut T, path: &str) -> io::Result<Option<Found<T::Node>>> {
    if path.starts_with('/') || path.contains('\0') || path.split('/').any(|name| name == "..") {
        let cause = format!("{} is not a path inside the volume", text::quote(path));
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    }
    let leaves = || invalid("a symbolic link leads out of the volume");
    let mut pending: Vec<Step> = steps(path, false).collect();
    let mut folder = tree.begin();
    let mut parents = Vec::new();
    let mut links = 0;
    while let Some(step) = pending.pop() {
        if step.name == ".." {
            folder = parents.pop().ok_or_else(leaves)?;
            continue;
        }
        match tree.find(&folder, &step.name)? {
            Some(Found::Folder(child)) => parents.push(std::mem::replace(&mut folder, child)),
            Some(Found::Link(target)) if target.starts_with('/') => return Err(leaves()),
            Some(Found::Link(_)) if links == MOST_LINKS => return Err(invalid("symbolic links form a loop")),
            Some(Found::Link(target)) => {
                links += 1;
                pending.extend(steps(&target, true));
            }
            Some(file) if pending.is_empty() => return Ok(Some(file)),
            _ if step.from_link => return Err(dangling_link()),
            _ => return Ok(None),
        }
    }
    Ok(Some(Found::Folder(folder)))
}

pub fn dangling_link() -> io::Error {
    invalid("a symbolic link leads to nothing")
}

pub fn not_a_regular_file() -> io::Error {
    invalid("not a regular file")
}
