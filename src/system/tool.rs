//! Runs the system's own programs, never through a shell and never without a time limit.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::base::text;

/// Generous, because RSA keys take this order of time on an emulated CPU.
pub const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Tool {
    name: String,
    command: Command,
    input: Vec<u8>,
    time_limit: Duration,
}

impl Tool {
    pub fn new(name: &str) -> Result<Self> {
        let mut command = Command::new(find(name).ok_or_else(|| anyhow!("`{name}` is not installed"))?);
        command.env("LC_ALL", "C").env_remove("NOTIFY_SOCKET");
        Ok(Self { name: name.to_owned(), command, input: Vec::new(), time_limit: TIME_LIMIT })
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Standard input, which is where secrets go: arguments are visible to every user.
    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn time_limit(mut self, time_limit: Duration) -> Self {
        self.time_limit = time_limit;
        self
    }

    /// For a program whose work is of no use without us, and that may be ended at any point.
    pub fn ending_with_us(mut self) -> Self {
        #[allow(unsafe_code, reason = "there is no safe way to set this for a child")]
        // SAFETY: between `fork` and `exec` the closure makes one system call, and allocates nothing.
        unsafe {
            self.command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?));
        }
        self
    }

    /// Standard output, or an error with what the program said.
    pub fn run(self) -> Result<Vec<u8>> {
        let name = self.name.clone();
        let output = self.output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!("`{name}` failed ({}): {}", output.status, text::one_line(said.trim()));
        }
        Ok(output.stdout)
    }

    /// The outcome, whatever the exit code.
    pub fn output(self) -> Result<Output> {
        let Self { name, mut command, input, time_limit } = self;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it is spared the terminal's hangup and can be ended with its children.
        let mut child = command.process_group(0).spawn().with_context(|| format!("starting `{name}`"))?;
        let pid = Pid::from_raw(child.id().cast_signed());
        if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
            thread::spawn(move || stdin.write_all(&input));
        }
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output()));
        match receiver.recv_timeout(time_limit) {
            Ok(output) => output.with_context(|| format!("waiting for `{name}`")),
            Err(_) => {
                let _ = killpg(pid, Signal::SIGKILL);
                bail!("`{name}` did not finish within {:.1} s", time_limit.as_secs_f32())
            }
        }
    }
}

/// Looks on `PATH`, then in the system folders that an ordinary user's `PATH` lacks.
pub fn find(name: &str) -> Option<PathBuf> {
    let system = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"].map(Path::new);
    find_on_path(name).or_else(|| system.iter().map(|dir| dir.join(name)).find(|file| file.is_file()))
}

pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(name))
        .find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_carries_what_the_program_said() {
        let error =
            Tool::new("sh").unwrap().args(["-c", "cat >&2; exit 4"]).input("no room").run().unwrap_err();
        assert_eq!(error.to_string(), "`sh` failed (exit status: 4): no room");
    }

    #[test]
    fn a_program_that_hangs_is_ended() {
        let error = Tool::new("sleep").unwrap().args(["600"]).time_limit(Duration::ZERO).run().unwrap_err();
        assert!(error.to_string().contains("did not finish"));
    }
}
