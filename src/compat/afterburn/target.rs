//! Where a path on the command line leads.

use std::path::{self, Path};

use anyhow::{Context, Result};

use crate::base::log;
use crate::plan::Action;
use crate::system::accounts::guard_homes;
use crate::system::{Place, Root};

/// Beneath the root, which is not put in front of a path that already leads into it.
pub fn place(root: &Root, given: &Path) -> Result<Place> {
    let absolute = path::absolute(given).with_context(|| format!("cannot resolve {}", given.display()))?;
    let is_root = |dir: &&Path| !root.is_live() && dir.canonicalize().is_ok_and(|dir| dir == root.path());
    let prefix = absolute.ancestors().filter(is_root).last();
    let inside = prefix.and_then(|prefix| absolute.strip_prefix(prefix).ok()).unwrap_or(&absolute);
    let inside = Path::new("/").join(inside);
    Ok(guard_homes(root, inside.to_str().with_context(|| format!("{} is not UTF-8", given.display()))?))
}

/// The actions that put text into a file, which keeps its mode. Standard output gets the text at once.
pub fn deliver(root: &Root, given: &Path, text: String) -> Result<Vec<Action>> {
    match given.to_str() {
        Some("/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1") => {
            return log::print(&text).map(|()| Vec::new());
        }
        Some("/dev/null") => return Ok(Vec::new()),
        _ => {}
    }
    let place = place(root, given)?;
    let cannot = || format!("cannot replace {}", place.path);
    let existing = root.metadata(&place).with_context(cannot)?;
    if existing.is_some() {
        // This refuses a device or a pipe, which writing would replace with a file.
        root.read(&place).with_context(cannot)?;
    }
    Ok(vec![Action::write(place, text, existing.map_or(0o644, |found| found.mode & 0o777))])
}
