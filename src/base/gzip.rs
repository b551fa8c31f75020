//! Unpacks gzip within the limit on documents.

use std::io::{self, ErrorKind};

use flate2::read::MultiGzDecoder;

use crate::base::limits;

pub fn is_packed(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// The error completes "the data is ...".
pub fn unpack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    limits::read_document(MultiGzDecoder::new(bytes)).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => io::Error::new(error.kind(), format!("{error} when unpacked")),
        kind => io::Error::new(kind, format!("not valid gzip: {error}")),
    })
}
