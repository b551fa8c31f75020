//! What this boot has done so far, as `firstlight status` shows it.

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::base::{Stage, keywords};
use crate::state::{Failure, Record};
use crate::system::command::Ended;
use crate::system::{Root, Writer};

const PATH: &str = "/run/firstlight/status.json";

keywords!(
    #[derive(Default)]
    Overall {
        #[default]
        NotStarted = "not-started",
        Running = "running",
        Done = "done",
        Degraded = "degraded",
        Error = "error",
        Disabled = "disabled",
    }
);
keywords!(Outcome { Done = "done", Unchanged = "unchanged", Degraded = "degraded", Error = "error" });

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub stage: Stage,
    pub status: Outcome,
    /// Seconds since the machine started.
    pub started: f64,
    pub duration_ms: f64,
    pub summary: String,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    pub commands: Vec<Ended>,
    /// It failed in an earlier run, and has not succeeded since.
    #[serde(default, rename = "earlier", skip_serializing_if = "std::ops::Not::not")]
    pub is_earlier: bool,
}

impl Step {
    fn failed(name: &str, stage: Stage, errors: Vec<String>) -> Self {
        Self {
            name: name.into(),
            stage,
            status: Outcome::Error,
            started: 0.0,
            duration_ms: 0.0,
            summary: String::new(),
            warnings: Vec::new(),
            errors,
            commands: Vec::new(),
            is_earlier: false,
        }
    }
}

/// A step that is at work, if it is one that can take long.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    pub step: String,
    pub started: f64,
    pub command: Option<String>,
    pub output: Option<String>,
    /// Those that have ended so far.
    pub commands: Vec<Ended>,
}

/// `text` after its step's name, unless it begins with that.
pub fn labelled(step: &str, text: &str) -> String {
    let is_labelled = text.strip_prefix(step).is_some_and(|rest| rest.starts_with([' ', ':', ',']));
    if is_labelled { text.to_owned() } else { format!("{step}: {text}") }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema(u32);

impl Default for Schema {
    fn default() -> Self {
        Self(1)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub schema: Schema,
    pub status: Overall,
    pub platform: Option<String>,
    pub instance_id: Option<String>,
    pub first_boot: bool,
    #[serde(skip)]
    pub lacks_instance: bool,
    pub source: Option<String>,
    /// The stages that still have work in this boot.
    pub pending: Vec<Stage>,
    /// The platform has yet to accept a first report, and the last try gave up.
    pub check_in_pending: bool,
    /// udev is to tell us of new NICs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_new_nics: bool,
    /// The process that is at work now.
    pub pid: Option<i32>,
    /// The stage that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
    pub steps: Vec<Step>,
    /// The every-boot commands that have run, so that a later stage does not repeat them.
    pub commands_run: Record,
}

impl Status {
    pub fn load(root: &Root) -> Result<Self> {
        let read = || -> Result<Self> {
            let Some(bytes) = root.read(PATH)? else { return Ok(Self::default()) };
            Ok(serde_json::from_slice(&bytes)?)
        };
        let mut status = read().with_context(|| format!("reading {PATH}"))?;
        if let Some(pid) = status.pid.filter(|pid| kill(Pid::from_raw(*pid), None) == Err(Errno::ESRCH)) {
            // It may have ended in good order since the file was read.
            status = read().with_context(|| format!("reading {PATH}"))?;
            if status.pid == Some(pid) {
                status.interrupted();
            }
        }
        Ok(status)
    }

    pub fn save(&mut self, writer: &mut Writer<'_>) -> Result<()> {
        self.status = self.overall();
        for (path, is_set) in self.flags() {
            if is_set { writer.write(&path, b"", 0o644, None) } else { writer.remove(&path) }
                .with_context(|| format!("writing {path}"))?;
        }
        writer
            .write(PATH, &serde_json::to_vec_pretty(self)?, 0o644, None)
            .with_context(|| format!("writing {PATH}"))?;
        Ok(())
    }

    pub fn clear(writer: &mut Writer<'_>) -> Result<()> {
        for path in [PATH.to_owned()].into_iter().chain(Self::default().flags().map(|(path, _)| path)) {
            writer.remove(&path).with_context(|| format!("removing {path}"))?;
        }
        Ok(())
    }

    /// Adds a step, in place of an earlier try at it.
    pub fn add(&mut self, step: Step) {
        // Finding its own work done must not hide what an earlier stage did, or warned of.
        let did_work = |earlier: &Step| {
            earlier.name == step.name && matches!(earlier.status, Outcome::Done | Outcome::Degraded)
        };
        if step.status == Outcome::Unchanged && self.steps.iter().any(did_work) {
            return;
        }
        self.steps.retain(|earlier| earlier.name != step.name);
        self.steps.push(step);
    }

    /// Shows the failures that the instance remembers, unless a step of this boot does.
    pub fn recall<'a>(&mut self, failures: impl Iterator<Item = &'a Failure>) {
        self.steps.retain(|step| !step.is_earlier);
        for Failure { step: name, stage, errors, commands } in failures {
            let at_work = self.running.as_ref().is_some_and(|running| running.step == *name);
            if at_work || self.steps.iter().any(|step| errors.iter().all(|it| step.errors.contains(it))) {
                continue;
            }
            self.steps.push(Step {
                summary: format!("failed earlier; `firstlight apply --only {name}` runs it again"),
                commands: commands.clone(),
                is_earlier: true,
                ..Step::failed(name, *stage, errors.clone())
            });
        }
    }

    pub fn is_over(&self) -> bool {
        !matches!(self.status, Overall::NotStarted | Overall::Running)
    }

    /// The later units start only if their flag is there.
    fn flags(&self) -> [(String, bool); 5] {
        let stage = |stage: Stage| (stage.as_str(), self.pending.contains(&stage));
        let has_error = self.steps.iter().any(|step| step.status == Outcome::Error);
        let summary = ("summary", self.first_boot || has_error || self.lacks_instance);
        let check_in = ("check-in", self.check_in_pending);
        let flag = |(unit, is_set)| (format!("/run/firstlight/{unit}-pending"), is_set);
        // Under SELinux, udev may not look into our folder.
        let hotplug = ("/run/udev/firstlight-hotplug".to_owned(), self.follows_new_nics);
        [flag(stage(Stage::Online)), flag(stage(Stage::Final)), flag(check_in), flag(summary), hotplug]
    }

    pub(super) fn overall(&self) -> Overall {
        let any = |outcome: Outcome| self.steps.iter().any(|step| step.status == outcome);
        if self.pid.is_some() || !self.pending.is_empty() {
            Overall::Running
        } else if any(Outcome::Error) {
            Overall::Error
        } else if any(Outcome::Degraded) {
            Overall::Degraded
        } else {
            Overall::Done
        }
    }

    fn interrupted(&mut self) {
        self.pid = None;
        self.status = Overall::Error;
        let step = self.running.take().map(|running| format!(" in {}", running.step)).unwrap_or_default();
        let cause = format!("the run was cut off{step}; the next `firstlight apply` or boot finishes it");
        let stage = self.stage.or(self.pending.first().copied()).unwrap_or(Stage::Early);
        let started = self.steps.iter().map(|step| step.started).fold(0.0, f64::max);
        self.add(Step { started, ..Step::failed("run", stage, vec![cause]) });
    }
}
