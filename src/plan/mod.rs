//! Intended changes, as data. A planner may read the root, and has no means to change it.
//!
//! Each step is planned just before it is carried out, so that it sees what earlier steps did.

pub mod account;
mod action;
mod command;
pub mod host_keys;
pub mod hostname;
mod injected_files;
pub mod keys;
pub mod network;
pub mod password;
pub mod sshd;
mod system_files;

use anyhow::Result;

pub use action::{Action, Directory, FileWrite, Owner};
pub use command::Frequency;
pub use system_files::join_lines;

use crate::base::problem::{Problem, Report};
use crate::cloudconfig::{CloudConfig, UserData};
use crate::config::Context;
use crate::instance::Instance;
use crate::state::{Change, Current, State};
use crate::system::os_release::Distribution;

pub struct Step {
    pub name: &'static str,
    pub phase: Phase,
    pub plan: fn(&Inputs<'_>, &mut Plan) -> Result<()>,
}

/// The order of the steps, which is cloud-init's where that matters to user-data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// What fetching the rest of the user-data may depend on.
    Network,
    BootCommands,
    Files,
    Disks,
    Accounts,
    UserFiles,
    Login,
    Settings,
    // From here on, the final stage.
    Packages,
    DeferredFiles,
    Commands,
    Last,
    CheckIn,
}

impl Phase {
    pub fn is_final(self) -> bool {
        self >= Self::Packages
    }

    /// Recorded once the user-data of these phases is applied in full. Changed user-data then reruns nothing.
    pub fn seal(self) -> &'static str {
        if self.is_final() { "user-data:final" } else { "user-data" }
    }
}

/// The steps that every platform needs. Those of cloud-config keys come from their modules.
const PROVISIONING: &[Step] = &[
    hostname::STEP,
    network::STEP,
    account::groups::STEP,
    account::STEP,
    account::RESCUE_STEP,
    account::groups::MEMBERS_STEP,
    account::sudo::STEP,
    injected_files::STEP,
    keys::STEP,
    password::STEP,
    host_keys::STEP,
];

/// Every step, in order. Each succeeds or fails on its own.
pub fn steps() -> Vec<&'static Step> {
    let mut steps: Vec<&Step> = PROVISIONING.iter().chain(CloudConfig::steps()).collect();
    steps.sort_by_key(|step| step.phase);
    steps
}

pub struct Inputs<'a> {
    pub context: &'a Context,
    pub distribution: &'a Distribution,
    pub instance: &'a Instance,
    pub user_data: &'a UserData,
    pub state: &'a State,
    pub current: &'a Current,
    pub phase: Phase,
    /// Earlier steps changed nothing, so what they would have made is not there.
    pub is_dry_run: bool,
}

impl Inputs<'_> {
    pub fn config(&self) -> &CloudConfig {
        &self.user_data.config
    }

    pub fn is_done(&self, work: &str) -> bool {
        self.current.done.contains(work)
    }

    /// Whether once-per-instance work that user-data asks for has yet to be done.
    pub fn is_due(&self, work: &str) -> bool {
        self.is_due_in(self.phase, work)
    }

    pub fn is_due_in(&self, phase: Phase, work: &str) -> bool {
        self.is_open_in(phase) && !self.is_done(work)
    }

    /// Whether what is in force may have come from a part of the user-data that is missing now.
    pub fn is_in_doubt(&self) -> bool {
        let was_applied = !self.is_open_in(Phase::Network)
            || (self.user_data.is_incomplete && self.current.hostname.is_some());
        self.user_data.is_broken() && was_applied
    }

    /// Whether user-data can still ask for once-per-instance work in this phase.
    pub fn is_open_in(&self, phase: Phase) -> bool {
        !self.is_done(phase.seal())
    }
}

/// What one step will do. The first action that fails ends its task, and the other tasks go on.
#[derive(Debug, Default)]
pub struct Plan {
    /// A few words for `status`, with no secret. A step with no summary and no effect is not shown.
    pub summary: String,
    pub tasks: Vec<Result<Vec<Action>>>,
    pub problems: Vec<Problem>,
}

impl Plan {
    pub fn task(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.tasks.push(Ok(actions.into_iter().collect()));
    }

    /// A task that is done once for each instance, under the name `work`.
    pub fn once(&mut self, work: impl Into<String>, actions: impl IntoIterator<Item = Action>) {
        self.task(actions.into_iter().chain([Action::Record(Change::Done(work.into()))]));
    }

    /// A warning about `subject`, a file or a key, that has no position.
    pub fn warn(&mut self, subject: &str, message: impl Into<String>) -> &mut Problem {
        let problem = Report::new(subject).warn(None, message).clone();
        self.problems.push_mut(problem)
    }

    /// Adds to the summary.
    pub fn mention(&mut self, words: impl AsRef<str>) {
        if !self.summary.is_empty() {
            self.summary.push_str(", ");
        }
        self.summary.push_str(words.as_ref());
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.iter().all(|task| task.as_ref().is_ok_and(Vec::is_empty)) && self.problems.is_empty()
    }
}
