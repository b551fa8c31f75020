//! Turns each finished step into log lines and an entry in the status.

use std::time::Instant;

use slog::{Logger, debug, error, info, warn};

use super::execute::Effects;
use crate::base::deadline::uptime;
use crate::base::{Problem, Severity, Stage, one_line};
use crate::plan::{Plan, Task};
use crate::run::status::{self, Outcome, Running, Status};

/// A step under way.
pub struct StepReport {
    pub name: String,
    started: f64,
    clock: Instant,
    pub summary: String,
    pub effects: Effects,
    pub notes: Vec<String>,
}

impl StepReport {
    pub fn begin(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            started: uptime(),
            clock: Instant::now(),
            summary: String::new(),
            effects: Effects::default(),
            notes: Vec::new(),
        }
    }

    pub fn running(&self) -> Running {
        let (step, commands) = (self.name.clone(), self.effects.commands.clone());
        Running { step, started: self.started, command: None, output: None, commands }
    }

    /// Takes the outcome of a step that is one call, which says what it did.
    pub fn conclude(&mut self, outcome: anyhow::Result<String>) {
        self.effects.note(outcome.map(|summary| self.summary = summary));
        self.effects.changed |= !self.summary.is_empty();
    }

    /// Keeps what a plan says, and gives what it does.
    pub fn take(&mut self, plan: Plan) -> Vec<Task> {
        self.summary = plan.summary;
        self.problems(&plan.problems);
        plan.tasks
    }

    pub fn problems(&mut self, problems: &[Problem]) {
        for problem in problems {
            let list = match problem.severity {
                Severity::Note => &mut self.notes,
                Severity::Warning => &mut self.effects.warnings,
                Severity::Error => &mut self.effects.errors,
            };
            list.push(problem.to_string());
        }
    }
}

/// The status of a run that could not start.
pub fn refusal(stage: Stage, cause: &anyhow::Error) -> Status {
    let log = &Logger::root(slog::Discard, slog::o!());
    let mut status_log = StatusLog { log, status: Status::default(), stage, dry_run: false, failed: false };
    let mut report = StepReport::begin("setup");
    report.effects.errors.push(format!("{cause:#}"));
    status_log.finish(report);
    status_log.status
}

pub struct StatusLog<'a> {
    pub log: &'a Logger,
    pub status: Status,
    pub stage: Stage,
    pub dry_run: bool,
    /// Whether anything failed in this run, as opposed to an earlier stage's.
    pub failed: bool,
}

impl StatusLog<'_> {
    pub fn finish(&mut self, report: StepReport) {
        let StepReport { name, started, clock, mut summary, effects, notes } = report;
        let Effects { changed, warnings, errors, commands, .. } = effects;
        self.status.running.take_if(|running| running.step == name);
        if summary == name && !commands.is_empty() {
            summary = format!("ran for {:.1} s", clock.elapsed().as_secs_f64());
        }
        let status = match (errors.is_empty(), warnings.is_empty(), changed) {
            (false, ..) => Outcome::Error,
            (_, false, _) => Outcome::Degraded,
            (.., true) => Outcome::Done,
            _ => Outcome::Unchanged,
        };
        if status == Outcome::Unchanged && summary.is_empty() {
            return;
        }
        notes.iter().for_each(|note| info!(self.log, "{note}"));
        warnings.iter().for_each(|warning| warn!(self.log, "{warning}"));
        errors.iter().for_each(|error| error!(self.log, "{}", status::labelled(&name, error)));
        if changed && errors.is_empty() && !self.dry_run {
            info!(self.log, "{}", status::labelled(&name, &summary));
        } else {
            debug!(self.log, "{name}: {summary} ({status})");
        }
        self.failed |= status == Outcome::Error;
        let escape = |lines: Vec<String>| lines.iter().map(|line| one_line(line).into_owned()).collect();
        self.status.add(status::Step {
            name,
            stage: self.stage,
            status,
            started,
            duration_ms: (clock.elapsed().as_secs_f64() * 1e4).round() / 10.0,
            summary: one_line(&summary).into_owned(),
            warnings: escape(warnings),
            errors: escape(errors),
            commands,
            is_earlier: false,
        });
    }
}
