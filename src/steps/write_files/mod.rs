//! `write_files`. Each file is written as soon as its owner and its home exist.

mod read;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::commands::Commands;
use super::{Inputs, Keys, Module, Step};
use crate::base::Secret;
use crate::plan::{Action, Destination, Engine, FileWrite, Frequency, Phase, Plan, Work};
use crate::state::Progress;
use crate::system::{Place, Target, accounts};
use read::File;
pub use read::decoded;

const WORK: Work = Work::new("write-file", Frequency::UserData);

/// The release that brought `source`.
const SOURCE_SINCE: u32 = 2;

pub struct WriteFiles(Vec<File>);

impl Module for WriteFiles {
    const STEPS: &'static [Step] = &[
        Step::new("write-files", Phase::Files, 1, plan).modules(&["write_files"]),
        Step::new("write-user-files", Phase::UserFiles, 1, plan).modules(&["write_files"]),
        Step::new("write-deferred-files", Phase::DeferredFiles, 1, plan)
            .modules(&["write_files_deferred"])
            .keys(&["write_files"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let mut unpacked = 0;
        Self(keys.each("write_files", |keys, name, node| {
            keys.within(name, node, |keys| read::file(keys, node, &mut unpacked))
        }))
    }
}

/// An entry that is due.
struct Entry<'a> {
    file: &'a File,
    work: Work,
    has_owner: bool,
}

/// The entries that are due, file by file.
fn due<'a>(inputs: &'a Inputs<'_>) -> Vec<Vec<Entry<'a>>> {
    let (root, files) = (&inputs.context.root, &inputs.config().files.0);
    let commands_are_due = !files.is_empty() && Commands::are_due(inputs);
    let mut counts: HashMap<&str, usize> = HashMap::new();
    // For each file, its place in `due` and the work of its latest entry.
    let mut latest: HashMap<&Path, (usize, Option<Work>)> = HashMap::new();
    let mut due: Vec<Vec<Entry<'_>>> = Vec::new();
    for file in files {
        let count = *counts.entry(&file.path).and_modify(|count| *count += 1).or_insert(1);
        let (place, before) = latest.entry(Path::new(&file.path)).or_insert_with(|| {
            due.push(Vec::new());
            (due.len() - 1, None)
        });
        let work = Work {
            target: Some(Target::file(&file.path)),
            after: before.take().filter(|_| file.append).map(|before| before.key),
            phase: Some(if file.defer { Phase::DeferredFiles } else { Phase::Files }),
            is_lost: commands_are_due && is_volatile(&file.path) && !root.exists(&file.path),
            ..WORK.of(count).of(&file.path)
        };
        *before = Some(work.clone());
        let since =
            if file.source.is_some() && inputs.engine.since > 0 { SOURCE_SINCE } else { inputs.engine.since };
        if (Engine { since, ..inputs.engine }).is_due(&work) {
            due[*place].push(Entry { file, work, has_owner: file.owner.ids(root).is_ok() });
        }
    }
    due.retain(|entries| !entries.is_empty());
    due
}

/// Whether a file that is due before the final stage comes over the network.
pub fn downloads(inputs: &Inputs<'_>) -> bool {
    let is_remote =
        |file: &File| !file.defer && file.source.as_ref().is_some_and(|source| !source.is_local());
    inputs.config().files.0.iter().any(is_remote)
        && due(inputs).iter().flatten().any(|entry| is_remote(entry.file))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (root, engine, due) = (&inputs.context.root, inputs.engine, due(inputs));
    let homes = if due.is_empty() { Vec::new() } else { super::accounts::future_homes(inputs) };
    let homes: HashSet<&Path> = homes.iter().map(Path::new).collect();
    let homes_above = |file: &File| -> Vec<String> {
        let above = Path::new(&file.path).ancestors().filter(|folder| homes.contains(folder));
        above.map(|home| home.display().to_string()).collect()
    };
    let is_now = |entry: &&Entry<'_>| {
        let is_ready = entry.has_owner && homes_above(entry.file).is_empty();
        engine.phase == Phase::DeferredFiles || (is_ready && !entry.file.defer)
    };

    // An entry and the appends that follow it are one write.
    let mut writes: Vec<&[Entry<'_>]> = Vec::new();
    let mut with_downloads: HashSet<&Path> = HashSet::new();
    for entries in &due {
        let (now, later) = entries.split_at(entries.iter().take_while(is_now).count());
        let are_at_hand = now.iter().all(|entry| entry.file.source.is_none());
        writes.extend(now.chunk_by(|one, next| {
            are_at_hand
                && next.work.after.as_ref() == Some(&one.work.key)
                && (next.has_owner || !one.has_owner)
        }));
        with_downloads.extend(now.first().filter(|_| !are_at_hand).map(|entry| Path::new(&entry.file.path)));
        // An owner that a package brings comes only in the final stage.
        if engine.phase == Phase::UserFiles {
            plan.task(later.iter().filter(|entry| !entry.file.defer).map(|entry| entry.work.request()));
        }
    }
    // All at once, or each file would cost a save of the whole state.
    let appends = writes.iter().filter(|entries| entries[0].file.append).copied().flatten();
    plan.task(appends.filter(|entry| !entry.has_begun(inputs)).map(|entry| entry.work.start()));

    let mut written = 0;
    for entries in writes {
        let Entry { file, work, .. } = &entries[0];
        plan.when_due(work.clone(), |_| {
            // The write would make the home as root's, and the next `useradd` would leave it so.
            if let Some(home) = homes_above(file).iter().find(|home| !root.exists(home)) {
                bail!("{} waits for the account whose home is {home}", file.path);
            }
            file.owner.ids(root)?;
            written += 1;
            let has_downloads = with_downloads.contains(Path::new(&file.path));
            Ok(vec![if has_downloads { one_by_one(inputs, &entries[0]) } else { write(inputs, entries)? }])
        });
        entries[1..].iter().for_each(|entry| plan.once(entry.work.clone(), []));
    }
    if written > 0 {
        plan.summary = format!("{written} file{}", if written == 1 { "" } else { "s" });
    }
    Ok(())
}

fn is_volatile(path: &str) -> bool {
    ["/run/", "/var/run/", "/tmp/"].iter().any(|folder| path.starts_with(folder))
}

impl Entry<'_> {
    fn has_begun(&self, inputs: &Inputs<'_>) -> bool {
        *inputs.engine.progress(&self.work) > Progress::Requested
    }
}

/// The file as these entries, of which there is at least one, leave it.
fn write(inputs: &Inputs<'_>, entries: &[Entry<'_>]) -> Result<Action> {
    let (root, first, last) = (&inputs.context.root, entries[0].file, entries[entries.len() - 1].file);
    let place = accounts::guard_homes(root, &first.path);
    let (mut added, mut begun_ends) = (Vec::new(), Vec::new());
    for entry in entries {
        added.extend(entry.file.content.iter().flat_map(Secret::expose));
        begun_ends.extend(entry.has_begun(inputs).then_some(added.len()));
    }
    let mut contents = Vec::new();
    if first.append {
        contents = root.read_to_change(&place).with_context(|| format!("reading {}", first.path))?;
        // After a power cut between the write and its record, no text must be added twice.
        let there = begun_ends.into_iter().rfind(|end| contents.ends_with(&added[..*end]));
        contents.truncate(contents.len() - there.unwrap_or(0));
    }
    contents.append(&mut added);
    Ok(Action::Write(last.write(place, contents)))
}

/// An entry of a file that a download goes into, so that what it will hold is not known yet.
fn one_by_one(inputs: &Inputs<'_>, entry @ Entry { file, .. }: &Entry<'_>) -> Action {
    let place = accounts::guard_homes(&inputs.context.root, &file.path);
    let write = file.write(place, file.content.iter().flat_map(Secret::expose).copied().collect());
    let append = file.append.then(|| entry.has_begun(inputs));
    match file.source.clone() {
        Some(source) => Action::Download(
            source,
            Destination::File { file: write, has_fallback: file.content.is_some(), append },
        ),
        None => Action::write_or_append(write, append),
    }
}

impl File {
    fn write(&self, place: Place, contents: Vec<u8>) -> FileWrite {
        FileWrite {
            public: false,
            owner: Some(self.owner.clone()),
            ..FileWrite::new(place, contents, self.mode)
        }
    }
}
