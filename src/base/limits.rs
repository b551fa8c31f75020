//! Bounds on outside input. Each refusal names the limit that it hit.

use std::cell::Cell;
use std::io::{self, Read};
use std::time::Duration;

/// The largest document, after any unpacking.
pub const DOCUMENT_BYTES: usize = 16 << 20;
/// The most in several documents that are held together.
pub const TOTAL_BYTES: usize = 4 * DOCUMENT_BYTES;
/// The deepest nesting of lists and mappings.
pub const NESTING: usize = 128;
/// The most values in one document, copies made by aliases included. The parts of user-data
/// together may have as many written out, and as many copied.
pub const VALUES: usize = 1_000_000;
/// The most network interfaces in one description.
pub const INTERFACES: usize = 8192;
/// The longest chain of includes.
pub const INCLUDE_DEPTH: usize = 10;
/// The most includes for one instance.
pub const INCLUDES: usize = 64;
/// The most parts in user-data or in one vendor-data, wrappers included.
pub const PARTS: usize = 1024;
/// The most work for all templates together. A unit is one instruction, or 64 bytes made.
pub const TEMPLATE_FUEL: u64 = 1_000_000;
/// The most CPU time for all templates together.
pub const TEMPLATE_TIME: Duration = Duration::from_secs(3);

/// The error for a document over [`DOCUMENT_BYTES`].
pub fn too_large() -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("larger than the limit of {} MiB", DOCUMENT_BYTES >> 20),
    )
}

pub fn too_much_in_all() -> String {
    format!("more than the limit of {} MiB in all", TOTAL_BYTES >> 20)
}

/// What has been spent of [`TOTAL_BYTES`], for documents that arrive together.
#[derive(Default)]
pub struct Allowance(Cell<usize>);

impl Allowance {
    pub fn spend(&self, bytes: usize) -> Result<(), String> {
        if bytes > TOTAL_BYTES - self.0.get() {
            return Err(too_much_in_all());
        }
        self.0.set(self.0.get() + bytes);
        Ok(())
    }

    pub fn refund(&self, bytes: usize) {
        self.0.set(self.0.get().saturating_sub(bytes));
    }
}

/// Reads a whole document, giving up as soon as it passes the limit.
pub fn read_document(reader: impl Read) -> io::Result<Vec<u8>> {
    // Most fit, and growing from nothing takes a read for each doubling.
    let mut bytes = Vec::with_capacity(4096);
    reader.take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > DOCUMENT_BYTES {
        return Err(too_large());
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_stream_is_refused_by_name() {
        let error = read_document(io::repeat(b'x')).unwrap_err();
        assert_eq!(error.to_string(), "larger than the limit of 16 MiB");
    }
}
