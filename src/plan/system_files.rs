//! Edits to the system's own files, and the tools that put them into effect.

use anyhow::{Context, Result};

use super::{Action, FileWrite};
use crate::system::files::Root;

impl Action {
    /// A root-owned file with something from user-data in it, which a dry run does not show.
    pub fn write_unshown(path: &str, contents: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self::Write(FileWrite { public: false, ..FileWrite::new(path, contents, mode) })
    }

    /// Changes a text file and keeps its mode. One that cannot be read is not replaced.
    pub fn edit(root: &Root, path: &str, change: impl FnOnce(&str) -> String) -> Result<Self> {
        let old = root.read(path).with_context(|| format!("reading {path}"))?.unwrap_or_default();
        let old = String::from_utf8(old).ok().with_context(|| format!("{path} is not UTF-8 text"))?;
        let mode = root.metadata(path)?.map_or(0o644, |found| found.mode);
        Ok(Self::write_unshown(path, change(&old), mode))
    }
}

/// The lines as a file, each with its end.
pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("{}\n", line.as_ref())).collect()
}
