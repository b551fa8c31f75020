//! Whether, where and how the file system of an `fs_setup` entry is made.

use std::time::Duration;

use super::disk::{Disk, Volume, refusal};
use super::read::{FileSystem, Partition};
use super::table::wipe;
use crate::base::Secret;
use crate::plan::{Action, Exec, Work};
use crate::system::command::{UserCommand, quote_word};
use crate::system::signature::Signature;

/// A large disk that is slow to discard, within the time that systemd gives the stage.
pub const TIME_LIMIT: Duration = Duration::from_secs(600);

/// What is known beyond the disk.
pub struct Facts<'a> {
    /// The partition that the device's name gives.
    pub number: Option<u64>,
    /// The mark of a partition on which a file system was begun, and whether it is set.
    pub mark: &'a dyn Fn(u64) -> (Work, bool),
    pub is_installed: &'a dyn Fn(&str) -> bool,
}

/// No actions if the file system is there.
pub fn decide(entry: &FileSystem, disk: &mut Disk, facts: &Facts<'_>) -> Result<Vec<Action>, String> {
    let at = place(entry, disk, facts.number)?;
    let volume = &disk.volumes[at];
    let (mark, was_begun) = (facts.mark)(volume.number);
    let is_ours_to_finish = was_begun && volume.holds.is_half_made;
    // The mark follows the wipe, so whatever is found after it is newer than the leave to overwrite.
    let is_named = matches!(entry.partition, Partition::None | Partition::Number(_));
    let may_overwrite = !volume.is_taken && (disk.is_disposable || (entry.overwrite && !was_begun));
    let is_there = has(entry, volume) && !is_ours_to_finish;
    if is_there && !(may_overwrite && is_named) {
        disk.volumes[at].is_taken = true;
        return Ok(Vec::new());
    }
    disk.check_free(at)?;
    let is_blank = volume.holds.is_blank() && (at > 0 || disk.partitions().is_empty());
    if volume.is_taken {
        return Err(format!("{} was left as it is: an earlier entry has it", volume.path));
    } else if !(is_blank || may_overwrite || is_ours_to_finish) {
        return Err(refusal(&volume.path, volume.holds.description(), entry.overwrite));
    }
    let make = match &entry.command {
        Some(command) => own_command(entry, command, &volume.path),
        None => mkfs(entry, volume, facts.is_installed)?,
    };
    let wipe = (!is_blank && (entry.command.is_none() || disk.is_disposable)).then(|| wipe(&volume.path));
    let actions = wipe.into_iter().chain([mark.start(), make]).collect();

    disk.volumes.truncate(if at == 0 { 1 } else { usize::MAX });
    let holds = Signature { kind: kind(entry).into(), label: entry.label.clone(), ..Signature::default() };
    (disk.volumes[at].holds, disk.volumes[at].is_taken) = (holds, true);
    Ok(actions)
}

/// The type as `blkid` names it.
fn kind(entry: &FileSystem) -> &str {
    if matches!(entry.kind.as_str(), "fat" | "msdos") { "vfat" } else { &entry.kind }
}

fn has(entry: &FileSystem, Volume { holds, .. }: &Volume) -> bool {
    // mkfs cuts a label that is too long: to 11 characters for FAT, 12 for XFS and 16 for ext4.
    let has_label =
        holds.label == entry.label || (holds.label.len() >= 11 && entry.label.starts_with(&holds.label));
    !holds.kind.is_empty()
        && (holds.kind == kind(entry) || entry.kind.is_empty())
        && (has_label || entry.partition == Partition::Any)
}

fn place(entry: &FileSystem, disk: &Disk, named: Option<u64>) -> Result<usize, String> {
    let path = &disk.volumes[0].path;
    let number = match entry.partition {
        Partition::Number(number) => named.or(Some(number)),
        Partition::None => named.or(Some(0)),
        Partition::Any | Partition::Auto => named,
    };
    if let Some(number) = number {
        let found = disk.volumes.iter().position(|volume| volume.number == number);
        return found.ok_or_else(|| format!("{path} has no such partition"));
    }
    let candidates = usize::from(!disk.partitions().is_empty())..disk.volumes.len();
    let first = |fits: &dyn Fn(&Volume) -> bool| candidates.clone().find(|at| fits(&disk.volumes[*at]));
    let is_replaced =
        |it: &Volume| !it.holds.kind.is_empty() && entry.replaces.as_ref() == Some(&it.holds.kind);
    first(&|volume| has(entry, volume))
        .or_else(|| {
            first(&|it| !it.is_taken && (is_replaced(it) || (disk.is_disposable && it.holds.kind == "ntfs")))
        })
        .or_else(|| first(&|volume| !volume.is_taken && volume.holds.is_blank()))
        .ok_or_else(|| format!("{path} was left as it is: it has no free place, and `partition` names none"))
}

fn mkfs(entry: &FileSystem, volume: &Volume, is_installed: &dyn Fn(&str) -> bool) -> Result<Action, String> {
    let program = if entry.kind == "swap" { "mkswap".into() } else { format!("mkfs.{}", entry.kind) };
    if !is_installed(&program) {
        return Err("the program that makes this `filesystem` is not installed".into());
    }
    let (label, whole_disk) = match kind(entry) {
        "vfat" => ("-n", Some("-I")),
        "f2fs" => ("-l", None),
        "ext2" | "ext3" | "ext4" | "ntfs" => ("-L", Some("-F")),
        _ => ("-L", None),
    };
    let mut words = vec![program.as_str()];
    words.extend([label, &entry.label].into_iter().filter(|_| !entry.label.is_empty()));
    words.extend(whole_disk.filter(|_| volume.number == 0));
    words.extend(entry.options.iter().map(String::as_str).chain([volume.path.as_str()]));
    Ok(Action::Exec(Exec { time_limit: TIME_LIMIT, ..Exec::new(&words) }))
}

/// Text is for the shell, and a list is a program's words.
fn own_command(entry: &FileSystem, command: &[String], device: &str) -> Action {
    let values =
        [("(label)s", &*entry.label), ("(filesystem)s", &entry.kind), ("(device)s", device), ("%", "%")];
    let is_plain = |value: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || "%/._-".contains(c));
    let fill = |mut rest: &str| {
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            let (name, value) =
                values.into_iter().find(|(name, _)| after.starts_with(name)).unwrap_or(("", "%"));
            filled += before;
            filled += &if command.len() > 1 || is_plain(value) { value.into() } else { quote_word(value) };
            rest = &after[name.len()..];
        }
        filled + rest
    };
    Action::Command(match command {
        [script] => UserCommand::script(&entry.name, Secret::new(fill(script))),
        words => UserCommand::program(&entry.name, words.iter().map(|word| fill(word))),
    })
}
