//! A step declares its work. The engine alone decides whether that is due.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Action, Phase};
use crate::state::{Change, Progress, Record, State, WorkKey};
use crate::system::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Boot,
    /// Whenever its item is another than last time.
    OnChange,
    Instance,
    /// Once for each instance, and only until the user-data has been applied in full.
    UserData,
    /// Once, after [`Work::request`].
    OnRequest,
    /// Even a new instance does not repeat it.
    Once,
}

#[derive(Clone, Debug)]
pub struct Work {
    pub key: WorkKey,
    pub frequency: Frequency,
    /// What it replaces. Once it has failed, it is dropped if somebody else changes all of that.
    pub target: Option<Target>,
    /// It waits until this is done.
    pub after: Option<WorkKey>,
    /// Where it belongs, if that is not the phase of the step that plans it.
    pub phase: Option<Phase>,
    /// What it made is gone, and is still needed.
    pub is_lost: bool,
}

impl Work {
    pub const fn new(kind: &'static str, frequency: Frequency) -> Self {
        let key = WorkKey { kind: Cow::Borrowed(kind), item: String::new() };
        Self { key, frequency, target: None, after: None, phase: None, is_lost: false }
    }

    /// This work for one file, account or the like. A second call narrows it further.
    pub fn of(mut self, item: impl Display) -> Self {
        let separator = if self.key.item.is_empty() { "" } else { ":" };
        self.key.item += &format!("{separator}{item}");
        self
    }

    pub fn replacing(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    pub fn after(self, other: &Self) -> Self {
        Self { after: Some(other.key.clone()), ..self }
    }

    /// Keeps it due until it is done, whatever its frequency.
    pub fn request(&self) -> Action {
        self.record(Progress::Requested)
    }

    /// For work that must know, after a power cut, that it had begun.
    pub fn start(&self) -> Action {
        self.record(Progress::Started { tries: 1 })
    }

    pub fn record(&self, progress: Progress) -> Action {
        let key = self.key.clone();
        Action::Record(match (self.frequency, progress) {
            (Frequency::Boot, Progress::Done) => Change::DoneThisBoot(key),
            (Frequency::Once, Progress::Done) => Change::DoneOnce(key),
            (Frequency::OnChange, Progress::Done) => Change::DoneInstead(key),
            (_, progress) => Change::Progress(key, progress),
        })
    }
}

/// The state, as one step sees it.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub state: &'a State,
    pub phase: Phase,
    /// The release that brought the step.
    pub since: u32,
    /// Work that is done is due all the same, as the owner has asked.
    pub again: bool,
    /// The step has work that failed, so what it has done well is not repeated.
    pub is_mending: bool,
}

impl<'a> Engine<'a> {
    pub fn is_due(self, work: &Work) -> bool {
        let progress = self.progress(work);
        let is_once = matches!(work.frequency, Frequency::Instance | Frequency::UserData | Frequency::Once);
        // An upgrade must not, say, format a disk of a machine that is in service.
        let is_too_new =
            self.state.instance.as_ref().is_some_and(|current| current.adopted_by < Some(self.since));
        if is_once && is_too_new && *progress == Progress::NotStarted {
            return false;
        }
        if self.again && work.frequency != Frequency::OnRequest {
            let has_failed =
                self.state.instance.as_ref().is_some_and(|current| current.has_failed(&work.key));
            return !self.is_mending || has_failed || *progress != Progress::Done;
        }
        if work.is_lost || *progress == Progress::Done {
            return work.is_lost;
        }
        let was_requested = self.record().is_some_and(|record| record.was_requested(&work.key));
        match work.frequency {
            Frequency::OnRequest => was_requested,
            Frequency::UserData => was_requested || self.takes_user_data(work.phase.unwrap_or(self.phase)),
            _ => true,
        }
    }

    /// Whether a value that follows the platform differs from the one that was last applied.
    pub fn has_changed(self, value: &Change) -> bool {
        self.again || !self.state.holds(value)
    }

    /// Whether user-data can still ask for once-per-instance work in this phase.
    pub fn takes_user_data(self, phase: Phase) -> bool {
        self.again || !self.is_done(&phase.user_data())
    }

    pub fn is_done(self, work: &Work) -> bool {
        *self.progress(work) == Progress::Done
    }

    /// The parts of its target that somebody else has changed since it failed. A step leaves them alone.
    pub fn changed_by_owner(self, work: &Work) -> &'a [String] {
        match self.progress(work) {
            Progress::Superseded(parts) if !work.is_lost && !self.again => parts,
            _ => &[],
        }
    }

    pub fn has_done_any(self, work: &Work) -> bool {
        self.record().is_some_and(|record| record.has_done_any(&work.key.kind))
    }

    pub fn progress(self, work: &Work) -> &'a Progress {
        match work.frequency {
            Frequency::Boot => self.state.this_boot.get(&work.key),
            Frequency::Once => self.state.once.get(&work.key).max(self.state.progress(&work.key)),
            _ => self.state.progress(&work.key),
        }
    }

    fn record(self) -> Option<&'a Record> {
        Some(&self.state.instance.as_ref()?.progress)
    }
}

#[cfg(test)]
mod tests {
    use super::Frequency::*;
    use super::*;

    #[test]
    fn what_is_due() {
        // The marks of an instance that release 1 adopted, the step's release, and what is then due.
        for (marks, since, due) in [
            (&[][..], 1, &[Boot, OnChange, Instance, UserData, Once][..]),
            (&["user-data"], 1, &[Boot, OnChange, Instance, Once]),
            (&["user-data", "owed:a"], 1, &[Boot, OnChange, Instance, UserData, OnRequest, Once]),
            (&["owed:a", "a"], 1, &[Boot]),
            (&[], 2, &[Boot, OnChange]),
            (&["try-1:a"], 2, &[Boot, OnChange, Instance, UserData, Once]),
        ] {
            let state = serde_json::json!({"instance": {"adopted_by": 1, "done": marks}});
            let engine = Engine {
                state: &serde_json::from_value(state).unwrap(),
                phase: Phase::Disks,
                since,
                again: false,
                is_mending: false,
            };
            let mut found = vec![Boot, OnChange, Instance, UserData, OnRequest, Once];
            found.retain(|frequency| engine.is_due(&Work::new("a", *frequency)));
            assert_eq!(found, due, "{marks:?}, since {since}");
        }
    }
}
