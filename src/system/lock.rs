//! Makes two runs on one root take turns.

use std::fs::File;
use std::io::ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use slog::{Logger, info, warn};

use super::files::{Root, Writer};

const PATH: &str = "/run/firstlight/lock";
/// Set for a user's command, which may call `firstlight` while its parent holds the lock.
pub const HOLDER: &str = "FIRSTLIGHT_LOCK_HOLDER";

/// Held until dropped, or until the process dies.
pub struct Lock {
    _file: Option<File>,
}

impl Lock {
    pub fn take(root: &Root, time_limit: Duration, log: &Logger) -> Result<Self> {
        let file = match Writer::unsynced(root).open_in_place(PATH) {
            // `/etc` and the homes may be writable all the same, and the owner needs them.
            Err(error) if matches!(error.kind(), ReadOnlyFilesystem | StorageFull | QuotaExceeded) => {
                warn!(log, "cannot open {PATH}: {error}; going on without the lock");
                return Ok(Self { _file: None });
            }
            other => other.with_context(|| format!("cannot open {PATH}"))?,
        };
        let holder = std::env::var(HOLDER).ok().and_then(|pid| pid.parse().ok());
        if file.try_lock().is_ok() || holder.is_some_and(|pid| kill(Pid::from_raw(pid), None).is_ok()) {
            return Ok(Self { _file: Some(file) });
        }
        info!(log, "waiting for another run of firstlight to finish");
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(file.lock().map(|()| file)));
        let locked =
            receiver.recv_timeout(time_limit).ok().context("another run of firstlight is still at work")?;
        Ok(Self { _file: Some(locked.with_context(|| format!("cannot lock {PATH}"))?) })
    }
}
