//! `status`.

use std::thread;
use std::time::Duration;

use anstyle::Style;
use anyhow::Result;
use slog::error;

use super::Exit;
use super::output::{self, BOLD, DIM, GREEN, RED, YELLOW, paint};
use crate::base::deadline::uptime;
use crate::config::Context;
use crate::run::status::{Outcome, Overall, Running, Status};
use crate::system::command::Ended;

const POLL: Duration = Duration::from_millis(100);

pub fn status(context: &Context, json: bool, wait: bool, timeout_given: bool) -> Result<Exit> {
    let (status, exit) = look(context, wait, timeout_given)?;
    if json { output::print_json(&status) } else { output::print(&describe(&status)) }?;
    Ok(exit)
}

pub fn look(context: &Context, wait: bool, timeout_given: bool) -> Result<(Status, Exit)> {
    watch(context, wait, timeout_given, |_| Ok(()))
}

/// Shows `seen` each state of the status. With `wait`, a run that has begun is awaited to its end unless
/// `--timeout` was given: a user's script can take far longer than the deadline for sources.
pub fn watch(
    context: &Context,
    wait: bool,
    timeout_given: bool,
    mut seen: impl FnMut(&Status) -> Result<()>,
) -> Result<(Status, Exit)> {
    let (status, gave_up) = loop {
        let mut status = Status::load(&context.root)?;
        if status.status == Overall::NotStarted && context.off_switch().is_some() {
            status.status = Overall::Disabled;
        }
        seen(&status)?;
        if !wait || status.is_over() {
            break (status, false);
        }
        if context.deadline().has_passed() && (timeout_given || status.status == Overall::NotStarted) {
            error!(context.log, "gave up waiting: the status is still {}", status.status);
            break (status, true);
        }
        thread::sleep(POLL);
    };
    let exit = match status.status {
        _ if gave_up => Exit::Failed,
        Overall::Error => Exit::Failed,
        Overall::Degraded => Exit::Degraded,
        _ => Exit::Done,
    };
    Ok((status, exit))
}

fn at_work(Running { step, started, command, output, .. }: &Running) -> String {
    let command = command.iter().filter(|name| *name != step).map(|name| format!(" ({name})"));
    let output = output.iter().map(|log| format!(", output in {log}"));
    let time = format!(" for {:.0} s", (uptime() - started).max(0.0));
    [step.clone()].into_iter().chain(command).chain([time]).chain(output).collect()
}

fn describe(status: &Status) -> String {
    let style = match status.status {
        Overall::Done => GREEN,
        Overall::Degraded => YELLOW,
        Overall::Error => RED,
        Overall::NotStarted | Overall::Running | Overall::Disabled => Style::new(),
    };
    let mut text = format!("{} {}\n", paint(BOLD, "status:"), paint(style, status.status));
    let boot = if status.first_boot { "first boot" } else { "later boot" };
    let pending: Vec<&str> = status.pending.iter().map(|stage| stage.as_str()).collect();
    let facts = [
        ("platform:", status.platform.clone()),
        ("instance:", status.instance_id.as_ref().map(|id| format!("{id} ({boot})"))),
        ("running:", status.running.as_ref().map(at_work)),
        ("waiting for:", (!pending.is_empty()).then(|| pending.join(", "))),
    ];
    for (label, value) in facts {
        text.extend(value.map(|value| format!("{} {value}\n", paint(BOLD, label))));
    }
    if status.steps.is_empty() {
        return text;
    }

    let width = status.steps.iter().map(|step| step.name.len()).max().unwrap_or_default();
    let heading = format!("{:6}  {:width$}  {:9}  {:>9}  DETAIL", "STAGE", "STEP", "RESULT", "TIME");
    text += &format!("\n{}\n", paint(BOLD, heading));
    for step in &status.steps {
        let style = match step.status {
            Outcome::Done => GREEN,
            Outcome::Unchanged => DIM,
            Outcome::Degraded => YELLOW,
            Outcome::Error => RED,
        };
        let result = paint(style, format_args!("{:9}", step.status));
        let time = match step.duration_ms {
            _ if step.is_earlier => "-".to_owned(),
            ms if ms < 1000.0 => format!("{ms:.1} ms"),
            ms => format!("{:.2} s", ms / 1000.0),
        };
        let row = format!("{:6}  {:width$}  {result}  {time:>9}  {}", step.stage, step.name, step.summary);
        text += &format!("{}\n", row.trim_end());
        for Ended { name, exit_code, duration_ms, output } in &step.commands {
            text += &format!("        {name}: exit {exit_code} after {duration_ms} ms, output in {output}\n");
        }
        for (label, style, causes) in [("error:", RED, &step.errors), ("warning:", YELLOW, &step.warnings)] {
            text.extend(causes.iter().map(|cause| format!("        {} {cause}\n", paint(style, label))));
        }
    }
    text
}
