//! Intended changes, as data. A planner may read the root, and has no means to change it.
//!
//! Each step is planned just before it is carried out, so that it sees what earlier steps did.

mod action;
mod system_files;

use anyhow::Result;

pub use action::{Action, Directory, FileWrite, Owner};
pub use system_files::join_lines;

use crate::base::problem::{Problem, Report};
use crate::state::Change;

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
    Keys,
    Passwords,
    HostKeys,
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
