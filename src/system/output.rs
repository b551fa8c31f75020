//! Passes a command's output on to where `output` says, as it is written to the command's log.
//!
//! The command itself writes only to a file, so a daemon that it starts never holds a pipe of ours.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::libc::O_NOCTTY;

const POLL: Duration = Duration::from_millis(100);
/// A reader that has stopped must not stop the boot.
const DRAIN_LIMIT: Duration = Duration::from_secs(10);

/// The files that `>` has emptied. That happens once in a run, not for each command.
static EMPTIED: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sink {
    Replace(String),
    Append(String),
    Pipe(String),
}

pub struct Follower {
    stop: mpsc::Sender<()>,
    outcome: mpsc::Receiver<io::Result<()>>,
}

impl Follower {
    pub fn start(log: String, sink: Sink) -> Self {
        let ((stop, stopped), (report, outcome)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || report.send(sink.follow(&log, &stopped)));
        Self { stop, outcome }
    }

    pub fn finish(self) -> Result<()> {
        drop(self.stop);
        let Ok(outcome) = self.outcome.recv_timeout(DRAIN_LIMIT) else {
            bail!("the place that `output` names does not read")
        };
        outcome.context("writing to the place that `output` names")
    }
}

impl Sink {
    fn follow(&self, log: &str, stopped: &mpsc::Receiver<()>) -> io::Result<()> {
        let copy = |to: &mut dyn Write| {
            let mut log = File::open(log)?;
            loop {
                let has_ended = stopped.recv_timeout(POLL) != Err(mpsc::RecvTimeoutError::Timeout);
                io::copy(&mut log, to)?;
                if has_ended {
                    return Ok(());
                }
            }
        };
        match self {
            Self::Pipe(command) => {
                // The files that it makes are no more readable than those that we make.
                let mut shell = Command::new("/bin/sh");
                let mut child =
                    shell.args(["-c", &format!("umask 027\n{command}")]).stdin(Stdio::piped()).spawn()?;
                let copied = child.stdin.take().map_or(Ok(()), |mut input| copy(&mut input));
                child.wait().and(copied)
            }
            Self::Replace(path) | Self::Append(path) => {
                let mut file = File::options()
                    .create(true)
                    .append(true)
                    .mode(0o640)
                    .custom_flags(O_NOCTTY)
                    .open(path)?;
                if let (Self::Replace(_), Ok(mut emptied)) = (self, EMPTIED.lock())
                    && !emptied.contains(path)
                    && file.metadata()?.is_file()
                {
                    emptied.push(path.clone());
                    file.set_len(0)?;
                }
                copy(&mut file)
            }
        }
    }
}
