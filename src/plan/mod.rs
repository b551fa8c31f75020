//! Intended changes, as data. A planner may read the root, and has no means to change it.
//!
//! Each step is planned just before it is carried out, so that it sees what earlier steps did.

mod action;
mod work;

use anyhow::Result;

pub use action::{Action, Destination, Directory, Exec, FileWrite, Owner};
pub use work::{Engine, Frequency, Work};

use crate::base::{Problem, Report};
use crate::state::{Change, Progress, WorkKey};
use crate::system::command::UserCommand;
use crate::system::tool;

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
    Repositories,
    Packages,
    DeferredFiles,
    Commands,
    Last,
    CheckIn,
    PowerState,
}

impl Phase {
    pub fn is_final(self) -> bool {
        self >= Self::Repositories
    }

    /// Done once the user-data of this stage is applied in full. Changed user-data then adds no work.
    pub fn user_data(self) -> Work {
        let work = Work::new("user-data", Frequency::Instance);
        if self.is_final() { work.of("final") } else { work }
    }
}

/// The first action that fails ends its task. The other tasks go on.
pub struct Task {
    pub work: Option<Work>,
    pub actions: Result<Vec<Action>>,
}

impl Task {
    /// The records that must be on the disk before its first action, if they may get there earlier still.
    pub fn take_claims(&mut self) -> Vec<Change> {
        let Ok(actions) = &mut self.actions else { return Vec::new() };
        // A program's record counts a try that it has had.
        if actions
            .iter()
            .any(|action| matches!(action, Action::Command(_) | Action::Exec(_) | Action::Post(_)))
        {
            return Vec::new();
        }
        let starts =
            actions.iter().take_while(|it| matches!(it, Action::Record(change) if change.is_a_start()));
        let count = actions.iter().position(|it| !matches!(it, Action::Record(_))).unwrap_or(starts.count());
        actions
            .drain(..count)
            .filter_map(|it| if let Action::Record(claim) = it { Some(claim) } else { None })
            .collect()
    }

    /// The first of its actions that can take more than a moment.
    pub fn long_action(&self) -> Option<&Action> {
        self.actions.iter().flatten().find(|action| match action {
            Action::Exec(exec) => exec.time_limit > tool::TIME_LIMIT,
            Action::Download(from, _) => !from.is_local(),
            other => matches!(other, Action::Command(_) | Action::Post(_)),
        })
    }
}

/// What one step will do.
pub struct Plan<'a> {
    pub engine: Engine<'a>,
    /// A few words for `status`, with no secret. A step with no summary and no effect is not shown.
    pub summary: String,
    pub tasks: Vec<Task>,
    pub problems: Vec<Problem>,
    /// Work that is only recorded as done, and takes with it the work that comes after it.
    dropped: Vec<WorkKey>,
}

impl<'a> Plan<'a> {
    pub fn new(engine: Engine<'a>) -> Self {
        Self { engine, summary: String::new(), tasks: Vec::new(), problems: Vec::new(), dropped: Vec::new() }
    }

    /// A task of which no progress is kept.
    pub fn task(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.try_task(Ok(actions.into_iter().collect()));
    }

    pub fn try_task(&mut self, actions: Result<Vec<Action>>) {
        self.tasks.push(Task { work: None, actions });
    }

    /// Plans the work if it is due, and has it recorded as done once its actions are.
    pub fn when_due(&mut self, work: Work, actions: impl FnOnce(&mut Self) -> Result<Vec<Action>>) {
        if !self.engine.is_due(&work) {
            return;
        }
        let mut is_dropped = false;
        if let Some(first) = &work.after {
            let is_planned = self.tasks.iter().rev().flat_map(|task| &task.work).any(|it| it.key == *first);
            if !is_planned && *self.engine.state.progress(first) != Progress::Done {
                return;
            }
            is_dropped = self.dropped.contains(first);
        }
        if let Some(target) = &work.target {
            let changed = self.engine.changed_by_owner(&work);
            for part in changed {
                self.warn(part, "left as it is: it was changed after Firstlight failed to set it");
            }
            is_dropped |= !changed.is_empty() && target.parts().iter().all(|part| changed.contains(part));
        }
        self.dropped.extend(is_dropped.then(|| work.key.clone()));
        let mut actions = if is_dropped { Ok(Vec::new()) } else { actions(self) };
        if let Ok(actions) = &mut actions {
            // Every-boot work is not repeated by a later stage, even if this one is killed.
            let at = if work.frequency == Frequency::Boot { 0 } else { actions.len() };
            actions.insert(at, work.record(Progress::Done));
        }
        self.tasks.push(Task { work: Some(work), actions });
    }

    /// As [`Self::when_due`], for actions that are at hand.
    pub fn once(&mut self, work: Work, actions: impl IntoIterator<Item = Action>) {
        self.when_due(work, |_| Ok(actions.into_iter().collect()));
    }

    /// Once a command has run to its end it is not repeated, even if it failed.
    pub fn command(&mut self, work: Work, command: UserCommand) {
        // A command that reboots the machine looks like one cut off by a crash, and must not loop for ever.
        const MOST_TRIES: u8 = 3;
        let tries = if let Progress::Started { tries } = self.engine.progress(&work) { *tries } else { 0 };
        if tries < MOST_TRIES || self.engine.again {
            let start = work.record(Progress::Started { tries: tries.saturating_add(1) });
            let start = (work.frequency != Frequency::Boot).then_some(start);
            self.once(work, start.into_iter().chain([Action::Command(command)]));
        } else {
            let cause = format!("{} was cut off {MOST_TRIES} times, and is not run again", command.name);
            self.once(work, [Action::GiveUp(cause)]);
        }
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
        self.tasks.iter().all(|task| task.actions.as_ref().is_ok_and(Vec::is_empty))
            && self.problems.is_empty()
    }
}
