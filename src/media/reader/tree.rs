//! Folders and files through any of the three readers.

use std::collections::HashMap;
use std::io;

use hadris_fs::sync::FileSystem;
use hadris_fs::{DirCursor, ErrorKind, FileType, Name, NodeId, OpenMode};

use super::blocks::Blocks;
use crate::base::{limits, text};
use crate::media::probe::Format;
use crate::media::walk::{self, Found, Tree};
use crate::media::{equal_ignoring_case, invalid, short_name};

const LONGEST_LINK: usize = 4096;

/// How a volume stores names, which decides what a name that is not listed can mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Long,
    RockRidge,
    Fat,
    /// Plain ISO 9660.
    Short,
}

pub struct Reader<Fs> {
    fs: Fs,
    blocks: Blocks,
    format: Format,
    naming: Naming,
    /// The long name that each short name of a folder has been taken for.
    guesses: HashMap<(NodeId, String), String>,
    /// The folder that was listed last. A seed's files lie side by side, and each lookup needs the list.
    listed: Option<(NodeId, Vec<String>)>,
}

pub fn explain(format: Format, error: hadris_fs::Error<io::Error>) -> io::Error {
    let cause = match (error.kind(), format) {
        (ErrorKind::Unsupported, _) => format!("unsupported kind of {format}: {error}"),
        // UDF records its size in the very structures that a cut may have taken.
        (_, Format::Udf) => format!("corrupt or truncated {format} file system: {error}"),
        _ => format!("corrupt {format} file system: {error}"),
    };
    error.into_device_error().unwrap_or_else(|| invalid(cause))
}

impl<Fs: FileSystem<DeviceError = io::Error>> Reader<Fs> {
    pub fn new(fs: Fs, blocks: Blocks, format: Format, naming: Naming) -> Self {
        Self { fs, blocks, format, naming, guesses: HashMap::new(), listed: None }
    }

    fn call<T>(&mut self, call: impl FnOnce(&mut Fs) -> hadris_fs::FsResult<T, io::Error>) -> io::Result<T> {
        call(&mut self.fs).map_err(|error| explain(self.format, error))
    }

    fn corrupt(&self, cause: &str) -> io::Error {
        invalid(format!("corrupt {} file system: {cause}", self.format))
    }

    /// Looks for what is left of a name that the folder does not list.
    fn find_shortened(
        &mut self,
        folder: NodeId,
        names: &[String],
        wanted: &str,
    ) -> io::Result<Option<usize>> {
        match self.naming {
            Naming::Fat if names.iter().any(|name| short_name::is_fat_alias(name, wanted)) => {
                Err(self.corrupt(&format!("the long name of {} is lost", text::quote(wanted))))
            }
            Naming::Short => {
                let Some(at) = short_name::iso_position(names, wanted)? else {
                    return Ok(None);
                };
                // `VENDOR_D.JSO` cannot be both `vendor_data.json` and `vendor_data2.json`.
                let guess = self.guesses.entry((folder, names[at].clone())).or_insert_with(|| wanted.into());
                if equal_ignoring_case(guess, wanted) {
                    Ok(Some(at))
                } else {
                    Err(short_name::ambiguous(wanted))
                }
            }
            _ => Ok(None),
        }
    }

    fn fill(&mut self, file: NodeId, contents: &mut [u8]) -> io::Result<()> {
        let mut done = 0;
        while done < contents.len() {
            match self.call(|fs| fs.read(file, done as u64, &mut contents[done..]))? {
                0 => return Err(self.corrupt("a file ends before its recorded size")),
                count => done += count,
            }
        }
        Ok(())
    }
}

impl<Fs: FileSystem<DeviceError = io::Error>> Tree for Reader<Fs> {
    type Node = NodeId;

    fn begin(&mut self) -> NodeId {
        self.blocks.reset_read_limit();
        self.fs.root()
    }

    fn find(&mut self, folder: &NodeId, name: &str) -> io::Result<Option<Found<NodeId>>> {
        let names = self.names(folder)?;
        let at = match walk::position(&names, name) {
            None => self.find_shortened(*folder, &names, name)?,
            listed => listed,
        };
        let Some(at) = at else { return Ok(None) };
        let node = self.call(|fs| fs.lookup(*folder, Name::new(&names[at])))?;
        Ok(Some(match self.call(|fs| fs.stat(node))?.file_type() {
            FileType::Dir => Found::Folder(node),
            FileType::Symlink => {
                let mut buffer = [0; LONGEST_LINK];
                let len = self.call(|fs| fs.readlink(node, &mut buffer).map(<[u8]>::len))?;
                Found::Link(String::from_utf8_lossy(&buffer[..len]).into_owned())
            }
            _ => Found::File(node),
        }))
    }

    fn names(&mut self, folder: &NodeId) -> io::Result<Vec<String>> {
        if let Some((_, names)) = self.listed.as_ref().filter(|(listed, _)| listed == folder) {
            return Ok(names.clone());
        }
        let mut names = Vec::new();
        let mut cursor = DirCursor::START;
        while let Some(entry) = self.call(|fs| fs.readdir(*folder, cursor))? {
            if names.len() == walk::MOST_ENTRIES {
                return Err(walk::too_many_entries());
            }
            // The reader lists a damaged entry under its short name, with no mode and no owner.
            let metadata = entry.metadata();
            if self.naming == Naming::RockRidge
                && metadata.permissions().bits() == 0
                && metadata.owner().is_none()
            {
                return Err(self.corrupt("a Rock Ridge entry is damaged"));
            }
            names.push(String::from_utf8_lossy(entry.name().as_bytes()).into_owned());
            cursor = entry.next_cursor();
        }
        self.listed = Some((*folder, names.clone()));
        Ok(names)
    }

    fn contents(&mut self, file: &NodeId) -> io::Result<Vec<u8>> {
        let metadata = self.call(|fs| fs.stat(*file))?;
        if metadata.file_type() != FileType::File {
            return Err(walk::not_a_regular_file());
        }
        if metadata.len() > limits::DOCUMENT_BYTES as u64 {
            return Err(limits::too_large());
        }
        let mut contents = vec![0; metadata.len() as usize];
        self.call(|fs| fs.open(*file, OpenMode::Read))?;
        let filled = self.fill(*file, &mut contents);
        let closed = self.call(|fs| fs.close(*file));
        filled.and(closed).map(|()| contents)
    }
}
