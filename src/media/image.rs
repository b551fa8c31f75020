//! The bytes of an image file, a block device or one partition of either.

use std::fs::{File, FileType};
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::rc::Rc;

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

use super::invalid;

#[derive(Clone)]
pub struct Image {
    file: Rc<File>,
    start: u64,
    len: u64,
    block_device: bool,
}

impl Image {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (mut file, kind) = open_without_waiting(path, |kind| kind.is_file() || kind.is_block_device())?
            .ok_or_else(|| invalid("not a folder, an image file or a block device"))?;
        let len = file.seek(SeekFrom::End(0))?;
        // Read-ahead would fetch far more than the few sectors that we need. It is only advice.
        let _ = posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_RANDOM);
        Ok(Self { file: Rc::new(file), start: 0, len, block_device: kind.is_block_device() })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_block_device(&self) -> bool {
        self.block_device
    }

    /// As much of `extent` as the image has.
    pub fn slice(&self, extent: Range<u64>) -> Self {
        let (start, end) = (extent.start.min(self.len), extent.end.min(self.len));
        Self { start: self.start + start, len: end.saturating_sub(start), ..self.clone() }
    }

    /// Fails with [`io::ErrorKind::UnexpectedEof`] unless the image has `size` bytes.
    pub fn require(&self, size: u64) -> io::Result<()> {
        if size <= self.len {
            return Ok(());
        }
        Err(io::Error::new(
            io::ErrorKind::UnexpectedEof,
            format!("truncated at {} of {size} bytes", self.len),
        ))
    }

    pub fn read_exact(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.require(offset.saturating_add(buffer.len() as u64))?;
        self.file.read_exact_at(buffer, self.start + offset)
    }

    /// Exactly `len` bytes, with zeros for those past the end, so that what is left of a truncated
    /// header can still be recognised.
    pub fn read_padded(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        let present = self.len.saturating_sub(offset).min(len as u64) as usize;
        if present > 0 {
            self.read_exact(offset, &mut bytes[..present])?;
        }
        Ok(bytes)
    }
}

/// Opens `path` if it is of an accepted kind. Opening a FIFO or an empty optical drive would
/// block, and opening a character device can have effects of its own.
pub fn open_without_waiting(
    path: &Path,
    accept: fn(FileType) -> bool,
) -> io::Result<Option<(File, FileType)>> {
    if !accept(path.metadata()?.file_type()) {
        return Ok(None);
    }
    let file =
        File::options().read(true).custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY).open(path)?;
    let kind = file.metadata()?.file_type();
    Ok(accept(kind).then_some((file, kind)))
}

/// The little-endian number in a field of at most eight bytes.
pub fn little_endian(field: &[u8]) -> u64 {
    field.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
