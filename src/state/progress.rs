//! How far each piece of work has got.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Change;
use crate::system::Root;
use crate::system::snapshot::Snapshot;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkKey {
    /// It is stored, so it must not change. It has no `:`.
    pub kind: Cow<'static, str>,
    /// Which file, account or command, if the kind has several.
    pub item: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    NotStarted,
    /// A step has left it to a later one.
    Requested,
    Started {
        tries: u8,
    },
    /// With what it was to change, as the failure left that.
    Failed(Snapshot),
    /// It failed, and somebody else has since changed these parts of its target. Found anew by each run.
    Superseded(Vec<String>),
    Done,
}

/// Each piece of work, with the points that it has passed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "BTreeSet<String>", into = "BTreeSet<String>")]
pub struct Record(pub(super) BTreeMap<WorkKey, BTreeSet<Progress>>);

impl Record {
    pub fn get(&self, key: &WorkKey) -> &Progress {
        self.0.get(key).and_then(BTreeSet::last).unwrap_or(&Progress::NotStarted)
    }

    pub fn was_requested(&self, key: &WorkKey) -> bool {
        self.0.get(key).is_some_and(|passed| passed.contains(&Progress::Requested))
    }

    pub fn has_done_any(&self, kind: &str) -> bool {
        self.0.iter().any(|(key, passed)| key.kind == kind && passed.contains(&Progress::Done))
    }

    /// Any news of an attempt replaces the outcome of the one before.
    pub fn set(&mut self, key: &WorkKey, progress: Progress) {
        let passed = self.0.entry(key.clone()).or_default();
        if progress != Progress::Requested {
            passed.retain(|point| matches!(point, Progress::Requested | Progress::Started { .. }));
        }
        passed.insert(progress);
    }

    pub(super) fn forget_all(&mut self, kind: &str) {
        self.0.retain(|key, _| key.kind != kind);
    }

    /// To be called before a run changes anything, so that its own changes do not pass for the owner's.
    pub fn notice_changes(&mut self, root: &Root) {
        for passed in self.0.values_mut() {
            if let Some(Progress::Failed(snapshot)) = passed.last() {
                let changes = snapshot.changes(root);
                passed.extend((!changes.is_empty()).then_some(Progress::Superseded(changes)));
            }
        }
    }

    /// To be called after steps that may have changed the target of failed work, as `useradd` fills a home.
    pub fn retake_snapshots(&self, root: &Root) -> Vec<Change> {
        let retake = |(key, passed): (&WorkKey, &BTreeSet<Progress>)| {
            let Some(Progress::Failed(old)) = passed.last() else { return None };
            Some(Change::Progress(key.clone(), Progress::Failed(old.target.snapshot(root))))
        };
        self.0.iter().filter_map(retake).collect()
    }
}
