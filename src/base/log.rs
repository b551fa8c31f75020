//! Logs to standard error, one line a record, with priorities when that is the journal.

use std::io::{self, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use anyhow::{Context, Result};
use slog::{Drain, Level, Logger, Never, OwnedKVList, Record};

use crate::base::{Problem, Severity, text};

struct Stderr {
    level: Level,
    journal: bool,
}

impl Drain for Stderr {
    type Ok = ();
    type Err = Never;

    fn log(&self, record: &Record<'_>, _: &OwnedKVList) -> Result<(), Never> {
        if !record.level().is_at_least(self.level) {
            return Ok(());
        }
        let (priority, label) = match record.level() {
            Level::Critical | Level::Error => ("<3>", "error: "),
            Level::Warning => ("<4>", "warning: "),
            Level::Info => ("<6>", ""),
            Level::Debug | Level::Trace => ("<7>", ""),
        };
        let priority = if self.journal { priority } else { "" };
        let line = format!("{priority}{label}{}\n", text::one_line(&record.msg().to_string()));
        // A closed standard error is no reason to stop provisioning.
        let _ = io::stderr().write_all(line.as_bytes());
        Ok(())
    }
}

pub fn to_stderr(level: Level) -> Logger {
    Logger::root(Stderr { level, journal: stderr_is_journal() }, slog::o!())
}

fn stderr_is_journal() -> bool {
    let Ok(stream) = std::env::var("JOURNAL_STREAM") else { return false };
    nix::sys::stat::fstat(io::stderr())
        .is_ok_and(|stderr| stream == format!("{}:{}", stderr.st_dev, stderr.st_ino))
}

/// Shows what the run is doing in `systemctl status`, when systemd started it.
pub fn tell_systemd(status: &str) {
    notify(&format!("STATUS={}", text::one_line(status)));
}

/// Gives the unit its 15 minutes again, from now.
pub fn extend_unit_limit() {
    notify("EXTEND_TIMEOUT_USEC=900000000");
}

fn notify(message: &str) {
    let Some(socket) = std::env::var_os("NOTIFY_SOCKET") else { return };
    let address = match socket.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name),
        None => SocketAddr::from_pathname(&socket),
    };
    let _ = address.and_then(|address| {
        let sender = UnixDatagram::unbound()?;
        sender.set_nonblocking(true)?;
        sender.send_to_addr(message.as_bytes(), &address)
    });
}

pub fn problems(log: &Logger, problems: &[Problem]) {
    for problem in problems {
        match problem.severity {
            Severity::Note => slog::info!(log, "{problem}"),
            Severity::Warning => slog::warn!(log, "{problem}"),
            Severity::Error => slog::error!(log, "{problem}"),
        }
    }
}

/// Writes data to standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("writing to standard output"),
    }
}
