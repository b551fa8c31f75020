//! Entries with fields of their own, in the journal's native protocol.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixDatagram;

use super::Machine;
use crate::base::one_line;

/// A machine with no journal is no failure.
pub fn send(machine: &Machine, fields: &[(&str, String)]) -> io::Result<()> {
    let entry: String = fields.iter().map(|(name, value)| format!("{name}={}\n", one_line(value))).collect();
    let sender = UnixDatagram::unbound()?;
    sender.set_nonblocking(true)?;
    match sender.send_to(entry.as_bytes(), machine.path("run/systemd/journal/socket")) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}
