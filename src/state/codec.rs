//! The record of progress as format 1 spells it: a set of strings, `[POINT:]KIND[:ITEM]`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Progress, Record, State, WorkKey};
use crate::system::Target;
use crate::system::snapshot::Snapshot;

const STARTED: Progress = Progress::Started { tries: 1 };
/// What is not spelt by the rule. `{}` stands for the item.
const IRREGULAR: [(&str, Progress, &str); 7] = [
    ("useradd", STARTED, "begun:account:{}"),
    ("useradd", Progress::Done, "made:account:{}"),
    ("write-file", Progress::Requested, "waiting:write-file:{}"),
    ("write-file", STARTED, "begun:write-file:{}"),
    ("set-password", Progress::Done, "chpasswd:{}:set"),
    ("set-root-password", Progress::Done, "root-password:{}:set"),
    ("generate-host-keys", Progress::Done, "made:host-keys{}"),
];
/// This kind's one finished item has a field of its own.
const HOSTNAME: &str = "hostname";

fn key(kind: &str, item: &str) -> WorkKey {
    WorkKey { kind: kind.to_owned().into(), item: item.to_owned() }
}

fn encode(WorkKey { kind, item }: &WorkKey, progress: &Progress) -> Option<String> {
    if let Some((.., pattern)) = IRREGULAR.iter().find(|row| row.0 == kind && row.1 == *progress) {
        return Some(pattern.replace("{}", item));
    }
    let work = if item.is_empty() { kind.to_string() } else { format!("{kind}:{item}") };
    match progress {
        Progress::Requested => Some(format!("owed:{work}")),
        Progress::Started { tries } => Some(format!("try-{tries}:{work}")),
        Progress::Done => Some(work),
        Progress::NotStarted | Progress::Failed(_) | Progress::Superseded(_) => None,
    }
}

/// Every string means something, so that the work of a kind that this release lacks is kept.
fn decode(mark: &str) -> (WorkKey, Progress) {
    for (kind, progress, pattern) in IRREGULAR {
        let (before, after) = pattern.split_once("{}").unwrap_or_default();
        if let Some(item) = mark.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) {
            return (key(kind, item), progress);
        }
    }
    // Only read: failures are now written to `failed`.
    if let Some((name, seen)) = mark.strip_prefix("failed:account:").and_then(|rest| rest.split_once(':'))
        && let Ok(account) = name.parse()
    {
        let snapshot = Snapshot { target: Target::Account(account), seen: seen.to_owned() };
        return (key("useradd", name), Progress::Failed(snapshot));
    }
    let (first, rest) = mark.split_once(':').unwrap_or((mark, ""));
    match first.strip_prefix("try-").and_then(|tries| tries.parse().ok()) {
        Some(tries) => (decode(rest).0, Progress::Started { tries }),
        None if first == "owed" => (decode(rest).0, Progress::Requested),
        None => (key(first, rest), Progress::Done),
    }
}

impl From<BTreeSet<String>> for Record {
    fn from(marks: BTreeSet<String>) -> Self {
        let mut record = Self::default();
        for (key, progress) in marks.iter().map(|mark| decode(mark)) {
            record.0.entry(key).or_default().insert(progress);
        }
        record
    }
}

impl From<Record> for BTreeSet<String> {
    fn from(record: Record) -> Self {
        let marks = record.0.iter().flat_map(|(key, passed)| passed.iter().map(|point| encode(key, point)));
        marks.flatten().collect()
    }
}

/// The fields that hold an instance's record.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Fields {
    done: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    failed: BTreeMap<String, Snapshot>,
    hostname: Option<String>,
}

pub fn serialize<S: serde::Serializer>(record: &Record, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = Fields::default();
    for (key, passed) in &record.0 {
        for progress in passed {
            match progress {
                Progress::Done if key.kind == HOSTNAME => fields.hostname = Some(key.item.clone()),
                Progress::Failed(snapshot) => {
                    fields.failed.extend(encode(key, &Progress::Done).map(|mark| (mark, snapshot.clone())));
                }
                _ => fields.done.extend(encode(key, progress)),
            }
        }
    }
    fields.serialize(serializer)
}

pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Record, D::Error> {
    let Fields { done, failed, hostname } = Fields::deserialize(deserializer)?;
    let mut record = Record::from(done);
    for (mark, snapshot) in failed {
        record.set(&decode(&mark).0, Progress::Failed(snapshot));
    }
    if let Some(name) = hostname {
        record.set(&key(HOSTNAME, &name), Progress::Done);
    }
    Ok(record)
}

/// The first release, which stored no `adopted_by`, had one set of names for its own commands and the
/// user's scripts. What it recorded under such a name counts for both.
pub fn upgrade(state: &mut State) {
    let Some(current) = state.instance.as_mut().filter(|current| current.adopted_by.is_none()) else {
        return;
    };
    current.adopted_by = Some(1);
    let own = ["package-update", "package-upgrade", "package-install", "ntp-install"];
    let own = own.map(|name| (name, key("tool", name)));
    for (name, new) in own.into_iter().chain([("coreos-units", key("command", "coreos-units-2"))]) {
        for record in [&mut current.progress, &mut state.once] {
            record.0.extend(record.0.get(&key("command", name)).map(|passed| (new.clone(), passed.clone())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_and_written_back_as_it_was() {
        for (mark, kind, item, progress) in [
            ("user-data:final", "user-data", "final", Progress::Done),
            ("begun:account:ada", "useradd", "ada", STARTED),
            ("made:host-keys", "generate-host-keys", "", Progress::Done),
            ("owed:member:ops:ada", "member", "ops:ada", Progress::Requested),
            ("chpasswd:set", "chpasswd", "set", Progress::Done),
            ("chpasswd:ada:set", "set-password", "ada", Progress::Done),
            ("waiting:write-file:1:/a:set", "write-file", "1:/a:set", Progress::Requested),
            ("try-2:command:owed:a", "command", "owed:a", Progress::Started { tries: 2 }),
            ("of-a-later-release:a:b", "of-a-later-release", "a:b", Progress::Done),
        ] {
            assert_eq!(decode(mark), (key(kind, item), progress.clone()));
            assert_eq!(encode(&key(kind, item), &progress).unwrap(), mark);
        }
    }
}
