//! Whether and how a disk gets the partition table that `disk_setup` asks for.

use super::disk::{Disk, Volume, refusal};
use super::names::partition_path;
use super::read::{Layout, Table, partition_type};
use crate::base::Secret;
use crate::plan::{Action, Exec};
use crate::system::signature::Signature;

const MIB: u64 = 1 << 20;

/// No actions if the disk is as asked. `probe` looks at a range of its bytes.
pub fn decide(
    table: &Table,
    disk: &mut Disk,
    was_set_up: bool,
    probe: &dyn Fn(u64, u64) -> Signature,
) -> Result<Vec<Action>, String> {
    let shares = match &table.layout {
        Layout::Untouched => return Ok(Vec::new()),
        Layout::Remove => &[][..],
        Layout::Any => &[(100, None)],
        Layout::Shares(shares) => shares,
    };
    if !disk.is_disposable && is_met(&table.layout, disk) {
        return Ok(Vec::new());
    }
    disk.check_free(0)?;
    let path = disk.volumes[0].path.clone();
    let may_overwrite = disk.is_disposable || (table.overwrite && !was_set_up);
    let refuse = |holds: &str| Err(refusal(&path, holds, table.overwrite));
    if !may_overwrite && (!disk.volumes[0].holds.is_blank() || !disk.partitions().is_empty()) {
        return refuse(disk.volumes[0].holds.description());
    }

    let (total, mut start) = (disk.bytes / MIB, 1);
    let mut script = format!("label: {}\n", if table.is_gpt { "gpt" } else { "dos" });
    for (at, (percent, kind)) in shares.iter().enumerate() {
        let is_last = at + 1 == shares.len();
        let size = if is_last { total.saturating_sub(start + 1) } else { total * percent / 100 };
        if size == 0 {
            return Err(format!("{path} is too small for this layout"));
        }
        // A disk that has only lost its table still has its data.
        if !may_overwrite
            && let found = probe(start * MIB, size * MIB)
            && !found.is_blank()
        {
            return refuse(found.description());
        }
        let limit = if is_last { String::new() } else { format!("{size}MiB") };
        // sfdisk reads a bare `e` as a name.
        let prefix = if table.is_gpt { "" } else { "0x" };
        let kind = kind.as_ref().map_or("L".into(), |kind| format!("{prefix}{kind}"));
        script += &format!("{start}MiB,{limit},{kind}\n");
        start += size;
    }

    let actions = if shares.is_empty() {
        disk.volumes.iter().rev().map(|volume| wipe(&volume.path)).collect()
    } else {
        let when = if may_overwrite { "always" } else { "never" };
        let words = ["sfdisk", "--quiet", "--wipe", when, "--wipe-partitions", when, &path];
        vec![Action::Exec(Exec { input: Secret::new(script), ..Exec::new(&words) })]
    };
    disk.volumes.truncate(1);
    let table_name = if shares.is_empty() {
        ""
    } else if table.is_gpt {
        "gpt"
    } else {
        "dos"
    };
    disk.volumes[0].holds = Signature { table: table_name.into(), ..Signature::default() };
    let volume = |number| Volume { path: partition_path(&path, number), number, ..Volume::default() };
    disk.volumes.extend((1..=shares.len() as u64).map(volume));
    Ok(actions)
}

/// As in cloud-init, the number and types of the partitions count, and not their sizes or the kind of table.
fn is_met(layout: &Layout, disk: &Disk) -> bool {
    let (whole, found) = (&disk.volumes[0].holds, disk.partitions());
    let has_type = |volume: &Volume, kind: &String| {
        let is_gpt = kind.contains('-');
        is_gpt != (whole.table == "gpt")
            || partition_type(&volume.holds.partition_type, is_gpt).as_ref() == Some(kind)
    };
    match layout {
        Layout::Shares(shares) => {
            shares.len() == found.len()
                && shares
                    .iter()
                    .zip(found)
                    .all(|((_, kind), volume)| kind.iter().all(|kind| has_type(volume, kind)))
        }
        Layout::Remove => found.is_empty() && whole.table.is_empty(),
        Layout::Any | Layout::Untouched => !found.is_empty(),
    }
}

pub fn wipe(path: &str) -> Action {
    Action::run(&["wipefs", "--all", path])
}
