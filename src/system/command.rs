//! Runs a user's command on the running system, with its output in a file that only root can read.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::output::{Follower, Sink};
use super::{Root, Writer, lock};
use crate::base::Secret;

const SCRIPTS: &str = "/run/firstlight/scripts";
pub const LOGS: &str = "/var/log/firstlight";

#[derive(Clone, Debug)]
pub struct UserCommand {
    pub name: String,
    /// The name of its script and its log, which is `name` unless another command has that.
    pub file_name: String,
    program: Program,
    pub environment: Vec<(String, String)>,
    pub limit: Option<Duration>,
    /// Where its standard output and its standard error go, besides its log.
    pub sinks: [Option<Sink>; 2],
    /// If it fails, the end of its output is logged.
    pub shows_failure: bool,
}

#[derive(Clone, Debug)]
enum Program {
    Script(Secret),
    Words(Vec<String>),
}

/// How a command ended, as `status` shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub name: String,
    /// 128 and the signal's number if it was killed, as in a shell.
    pub exit_code: i32,
    pub duration_ms: u64,
    pub output: String,
}

impl UserCommand {
    pub fn script(name: impl Into<String>, text: Secret) -> Self {
        Self::new(name.into(), Program::Script(text))
    }

    pub fn program(name: impl Into<String>, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(name.into(), Program::Words(words.into_iter().map(Into::into).collect()))
    }

    fn new(name: String, program: Program) -> Self {
        let name = name.replace(|c: char| c == '/' || c.is_control(), "_");
        Self {
            file_name: name.clone(),
            name,
            program,
            environment: Vec::new(),
            limit: None,
            sinks: [None, None],
            shows_failure: false,
        }
    }

    pub fn log(&self) -> String {
        format!("{LOGS}/{}.log", self.file_name)
    }

    /// An error means that it could not be started.
    pub fn run(&self, root: &Root, warnings: &mut Vec<String>) -> Result<Ended> {
        ensure!(root.is_live(), "a user's command runs only on its own system");
        let mut writer = Writer::unsynced(root);
        let mut open = |path: &str| {
            let log = writer.open_in_place(path).and_then(|log| log.set_len(0).map(|()| log));
            log.with_context(|| format!("opening {path}"))
        };
        let [output, errors] = logs(&self.log());
        let log = open(&output)?;
        let [for_output, for_errors] = self.sinks.clone();
        let is_split = for_errors != for_output;
        let error_log = if is_split { open(&errors)? } else { log.try_clone()? };
        let followers = [(output.clone(), for_output), (errors, for_errors.filter(|_| is_split))];
        let followers = followers.map(|(log, sink)| Some(Follower::start(log, sink?)));
        let mut command = match &self.program {
            Program::Words(words) => {
                let (program, args) = words.split_first().context("an empty command")?;
                let mut command = Command::new(program);
                command.args(args);
                command
            }
            Program::Script(text) => {
                let path = format!("{SCRIPTS}/{}", self.file_name);
                writer.write(&path, text.expose(), 0o700, None).with_context(|| format!("writing {path}"))?;
                interpreter(text.expose(), &path)
            }
        };
        command.envs(self.environment.iter().cloned()).env(lock::HOLDER, std::process::id().to_string());
        for name in ["NOTIFY_SOCKET", "JOURNAL_STREAM", "CREDENTIALS_DIRECTORY"] {
            command.env_remove(name);
        }
        command.current_dir("/").stdin(Stdio::null()).stdout(log).stderr(error_log).process_group(0);

        let started = Instant::now();
        let mut child = command.spawn().context("it cannot be started")?;
        let group = Pid::from_raw(child.id().cast_signed());
        let (ended, watch) = mpsc::channel::<()>();
        if let Some(limit) = self.limit {
            thread::spawn(move || {
                if watch.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let _ = killpg(group, Signal::SIGKILL);
                }
            });
        }
        let status = child.wait().context("waiting for it")?;
        drop(ended);
        warnings.extend(
            followers.into_iter().flatten().filter_map(|it| Some(format!("{:#}", it.finish().err()?))),
        );
        let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
        let duration_ms = started.elapsed().as_millis() as u64;
        Ok(Ended { name: self.name.clone(), exit_code, duration_ms, output })
    }
}

/// A command's log, and the one that has its standard error if `output` sends that elsewhere.
pub fn logs(log: &str) -> [String; 2] {
    [log.to_owned(), format!("{}.errors.log", log.strip_suffix(".log").unwrap_or(log))]
}

/// The end of a log on the running system, as much as a console shows at once.
pub fn last_lines(log: &str) -> io::Result<Vec<String>> {
    const LINES: usize = 20;
    const BYTES: u64 = 4096;
    let (mut file, mut end) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
    file.take(BYTES).read_to_end(&mut end)?;
    let text = String::from_utf8_lossy(&end);
    let lines: Vec<&str> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    Ok(lines[lines.len().saturating_sub(LINES)..].iter().map(|line| line.replace('\t', "    ")).collect())
}

/// Reads the `#!` line as the kernel would, since `/run` is mounted `noexec`.
fn interpreter(script: &[u8], path: &str) -> Command {
    let first_line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let line = first_line
        .strip_prefix(b"#!")
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
        .unwrap_or(b"/bin/sh");
    let mut words = line.splitn(2, u8::is_ascii_whitespace).map(|word| OsStr::from_bytes(word.trim_ascii()));
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).arg(path);
    command
}

/// One word for a shell, whatever it holds.
pub fn quote_word(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_names_the_interpreter_and_one_argument() {
        for (script, words) in [
            ("#! /usr/bin/env  -S a b\nx", &["/usr/bin/env", "-S a b", "f"][..]),
            ("echo", &["/bin/sh", "f"]),
        ] {
            let command = interpreter(script.as_bytes(), "f");
            assert_eq!(
                [command.get_program()].into_iter().chain(command.get_args()).collect::<Vec<_>>(),
                words
            );
        }
    }

    #[test]
    fn a_quoted_word_stays_one_word() {
        let word = "it's $HOME; `x` \"y\"\n\\";
        let output =
            Command::new("sh").args(["-c", &format!("printf %s {}", quote_word(word))]).output().unwrap();
        assert_eq!(output.stdout, word.as_bytes());
    }
}
