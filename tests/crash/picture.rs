//! Everything in a root that outlasts a reboot, less what is random.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::scratch::Scratch;

/// These are rewritten several times in a run, so they have whole versions between the first and the last.
const ACCOUNTS: [&str; 3] = ["etc/passwd", "etc/shadow", "etc/group"];
const STATES: [&str; 2] = ["var/lib/firstlight/state.json", "var/lib/firstlight/state.spare.json"];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    access: String,
    /// `None` for a folder.
    text: Option<String>,
}

pub struct Picture(BTreeMap<String, Entry>);

impl Picture {
    pub fn of(scratch: &Scratch) -> Self {
        let is_backup = |path: &str| path.strip_suffix('-').is_some_and(|path| ACCOUNTS.contains(&path));
        let paths = scratch.stamps(&["etc", "home", "root", "var"]).into_keys();
        let entry = |path: String| {
            let file = scratch.root.join(&path);
            let found = file.symlink_metadata().unwrap();
            let access = format!("{:o} {}:{}", found.mode(), found.uid(), found.gid());
            let text = found.is_file().then(|| without_chance(&path, fs::read_to_string(file).unwrap()));
            (path, Entry { access, text })
        };
        Self(paths.filter(|path| !is_backup(path)).map(entry).collect())
    }

    #[track_caller]
    pub fn assert_equals(&self, expected: &Self, when: &str) {
        for path in self.0.keys().chain(expected.0.keys()).collect::<BTreeSet<_>>() {
            assert_eq!(self.0.get(path), expected.0.get(path), "{when}: {path}");
        }
    }

    #[track_caller]
    pub fn assert_between(&self, before: &Self, after: &Self, when: &str) {
        // A power cut can also leave the work files and locks of `useradd`.
        let is_work_file = |path: &str| {
            let mut ends = ACCOUNTS.iter().filter_map(|file| path.strip_prefix(file));
            path.ends_with(".firstlight~") || ends.any(|end| end.starts_with(['+', '.']))
        };
        for (path, entry) in self.0.iter().filter(|(path, _)| !is_work_file(path)) {
            let Some(text) = &entry.text else { continue };
            let is_whole = [before, after].iter().any(|picture| picture.0.get(path) == Some(entry))
                || (ACCOUNTS.contains(&path.as_str()) && text.starts_with("root:") && text.ends_with('\n'))
                || (STATES.contains(&path.as_str())
                    && serde_json::from_str::<serde_json::Value>(text).is_ok());
            assert!(is_whole, "{when}: {path} is partial: {entry:?}");
        }
    }
}

fn without_chance(path: &str, text: String) -> String {
    let is_whole_key = text.ends_with("-----END OPENSSH PRIVATE KEY-----\n")
        || (path.ends_with(".pub") && text.ends_with('\n'));
    if path.starts_with("etc/ssh/ssh_host_") && is_whole_key {
        return "a host key".into();
    }
    if STATES.contains(&path) {
        // These marks say only that a file's owner came late, or that an account joined a group late.
        let is_late =
            |line: &str| ["\"waiting:", "\"owed:member:", "\"member:"].iter().any(|mark| line.contains(mark));
        return text.split_inclusive('\n').filter(|line| !is_late(line)).collect();
    }
    if !ACCOUNTS.contains(&path) {
        return text;
    }
    let line = |line: &str| {
        let mut fields: Vec<&str> = line.split(':').collect();
        if path == "etc/shadow" {
            // The salt, and the day of the last change.
            fields[1] = fields[1].split_inclusive("$6$").next().unwrap_or_default();
            fields[2] = "";
        }
        fields.join(":")
    };
    // An account that is made again moves to the end.
    let mut lines: Vec<String> = text.split_inclusive('\n').map(line).collect();
    lines[1..].sort();
    lines.concat()
}
