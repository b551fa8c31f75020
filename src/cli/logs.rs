//! `logs`: the steps of this boot and their commands' output, as one story.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use anyhow::Result;
use slog::{info, warn};

use super::output::{self, BOLD, RED, YELLOW, paint};
use super::{Exit, status};
use crate::base::one_line;
use crate::config::Context;
use crate::run::status::{Status, Step, labelled};
use crate::system::command;

/// A longer line is shown in pieces.
const LINE_BYTES: u64 = 64 * 1024;

/// A step's name and when it started, which tells one run of it from the next.
type StepRun = (String, u64);

pub fn logs(context: &Context, follow: bool, timeout_given: bool) -> Result<Exit> {
    let mut shown = Shown { context, steps: HashSet::new(), bytes: HashMap::new() };
    let (status, _) = status::watch(context, follow, timeout_given, |status| shown.news(status))?;
    if shown.steps.is_empty() && shown.bytes.is_empty() {
        info!(context.log, "nothing has run in this boot; the status is {}", status.status);
    }
    Ok(if follow && !status.is_over() { Exit::Failed } else { Exit::Done })
}

struct Shown<'a> {
    context: &'a Context,
    steps: HashSet<StepRun>,
    /// How far each log has been read.
    bytes: HashMap<(StepRun, String), u64>,
}

impl Shown<'_> {
    fn news(&mut self, status: &Status) -> Result<()> {
        // What an earlier boot left is told once it is known that this one does not mend it.
        let steps = status.steps.iter().filter(|step| !step.is_earlier || status.is_over());
        for step in steps {
            let run = (step.name.clone(), step.started.to_bits());
            for ended in &step.commands {
                self.output(&run, &ended.name, &ended.output, true)?;
            }
            if self.steps.insert(run) {
                output::print(&describe(step))?;
            }
        }
        let Some(running) = &status.running else { return Ok(()) };
        let run = (running.step.clone(), running.started.to_bits());
        for ended in &running.commands {
            self.output(&run, &ended.name, &ended.output, true)?;
        }
        let command = running.command.iter().zip(&running.output);
        command.into_iter().try_for_each(|(name, log)| self.output(&run, name, log, false))
    }

    fn output(&mut self, run: &StepRun, name: &str, log: &str, has_ended: bool) -> Result<()> {
        for path in command::logs(log) {
            let key = (run.clone(), path.clone());
            let is_new = !self.bytes.contains_key(&key);
            let offset = self.bytes.entry(key).or_default();
            let opened = self.context.root.outside_path(&path).and_then(|it| it.map(File::open).transpose());
            match opened {
                Ok(Some(file)) => copy_lines(file, offset, name, has_ended)?,
                Err(error) if is_new && path == log && error.kind() != io::ErrorKind::NotFound => {
                    warn!(self.context.log, "the output of {name} is left out: {path}: {error}");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn copy_lines(mut file: File, offset: &mut u64, name: &str, has_ended: bool) -> Result<()> {
    file.seek(SeekFrom::Start(*offset))?;
    // A command that never pauses must not keep the other news back.
    let mut reader = BufReader::new((&file).take(file.metadata()?.len().saturating_sub(*offset)));
    loop {
        let mut line = Vec::new();
        let length = (&mut reader).take(LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if length == 0 || !(has_ended || line.ends_with(b"\n") || length == LINE_BYTES) {
            return Ok(());
        }
        *offset += length;
        let text = String::from_utf8_lossy(&line).replace('\t', "    ");
        output::print(&format!("{name}| {}\n", one_line(text.trim_end_matches(['\n', '\r']))))?;
    }
}

fn describe(step: &Step) -> String {
    let time = if step.is_earlier { "earlier".to_owned() } else { format!("{:.2}", step.started) };
    let headline =
        if step.summary.is_empty() { step.name.clone() } else { labelled(&step.name, &step.summary) };
    let mut text = format!("{}\n", paint(BOLD, format_args!("[{time:>8}] {headline} ({})", step.status)));
    for (label, style, causes) in [("warning:", YELLOW, &step.warnings), ("error:", RED, &step.errors)] {
        text.extend(causes.iter().map(|cause| format!("{:11}{} {cause}\n", "", paint(style, label))));
    }
    text
}
