//! `disk_setup`, `fs_setup` and `device_aliases`, and Azure's temporary disk.

pub mod azure;
mod disk;
mod format;
pub mod names;
mod read;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, ensure};
use nix::sys::statvfs::{FsFlags, statvfs};

pub use format::TIME_LIMIT;

use super::{Inputs, Keys, Module, Step, line, mounts};
use crate::plan::{Action, Frequency, Phase, Plan, Task, Work};
use crate::state::Progress;
use crate::system::block::Block;
use crate::system::signature::Signature;
use crate::system::tool;
use disk::Disk;
use read::{FileSystem, Layout, Partition, Table};

const STATE_FOLDER: &str = "/var/lib/firstlight";
/// For each entry. Those for the temporary disk are due together, as the next.
const WORK: Work = Work::new("disk-setup", Frequency::UserData);
const TEMPORARY: Work = Work::new("temporary-disk", Frequency::UserData);
/// Marks, for each device, that its `overwrite` has been used.
const PARTITIONED: Work = Work::new("partitioned", Frequency::Instance);
const FORMATTED: Work = Work::new("formatted", Frequency::Instance);

/// Done, for one entry, once it has had its turn at overwriting: by the next boot the disk may hold the
/// owner's data. Done as a whole for an instance that was set up without us.
pub const OVERWRITES: Work = Work::new("overwrite", Frequency::Instance);

pub struct Disks {
    aliases: Vec<(String, String)>,
    tables: Vec<Table>,
    file_systems: Vec<FileSystem>,
}

impl Module for Disks {
    const STEPS: &'static [Step] = &[
        Step::new("temporary-disk", Phase::Disks, 2, temporary_disk)
            .modules(&["disk_setup"])
            .keys(&["fs_setup"]),
        Step::new("disk-setup", Phase::Disks, 2, other_disks)
            .modules(&["disk_setup"])
            .keys(&["fs_setup", "device_aliases"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self {
            aliases: read::members(keys, "device_aliases", |keys, name, alias, node| {
                Some((alias.into(), line(node).or_else(|| keys.expected(name, node, "a device"))?))
            }),
            tables: read::members(keys, "disk_setup", |keys, name, device, node| {
                keys.within(name, node, |keys| read::table(keys, device))
            }),
            file_systems: keys.each("fs_setup", read::file_system),
        }
    }
}

impl Disks {
    pub fn has_entries(&self) -> bool {
        !self.tables.is_empty() || !self.file_systems.is_empty()
    }

    pub fn alias(&self, name: &str) -> Option<&str> {
        self.aliases.iter().find(|(alias, _)| alias == name).map(|(_, device)| device.as_str())
    }

    pub fn partitions(&self, device: &str) -> bool {
        self.tables.iter().any(|table| table.device == device && table.layout != Layout::Untouched)
    }
}

/// Whether `work` is due and the machine's devices may be touched. On another root it is kept for its boot.
pub fn is_due_here(inputs: &Inputs<'_>, plan: &mut Plan, work: &Work) -> bool {
    let is_here = inputs.context.root.is_live() && inputs.context.machine.is_real();
    // The part of the user-data that is missing may say something else about the same disk.
    let is_due = inputs.engine.is_due(work) && !inputs.user_data.is_incomplete;
    if is_due && !is_here && *inputs.engine.progress(work) == Progress::NotStarted {
        plan.summary = "left for the root's own boot".into();
        plan.task([work.request()]);
    }
    is_due && is_here
}

fn temporary(inputs: &Inputs<'_>) -> Option<Block> {
    azure::is_the_platform(inputs).then(|| azure::temporary_disk(&inputs.context.machine))?
}

/// Whether `device` is on the temporary disk, and WALinuxAgent formats and mounts that.
pub fn is_waagents(inputs: &Inputs<'_>, device: &str) -> bool {
    is_on(inputs, device, temporary(inputs).as_ref()) && azure::waagent_formats(&inputs.context.root)
}

fn is_on(inputs: &Inputs<'_>, device: &str, disk: Option<&Block>) -> bool {
    disk.is_some_and(|disk| names::find(inputs, device).is_ok_and(|(found, _)| found.name == disk.name))
}

struct Entries {
    tables: Vec<Table>,
    file_systems: Vec<FileSystem>,
    /// The work that they make up, if they are all on one disk.
    whole: Option<Work>,
}

impl Table {
    fn work(&self) -> Work {
        WORK.of(&self.device)
    }
}

impl FileSystem {
    fn work(&self) -> Work {
        WORK.of(&self.name)
    }
}

fn entries(inputs: &Inputs<'_>, is_wanted: &mut dyn FnMut(&str, Work) -> bool) -> Entries {
    let Disks { tables, file_systems, .. } = &inputs.config().disks;
    Entries {
        tables: tables.iter().filter(|table| is_wanted(&table.device, table.work())).cloned().collect(),
        file_systems: file_systems.iter().filter(|it| is_wanted(&it.device, it.work())).cloned().collect(),
        whole: None,
    }
}

fn other_disks(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let mut entries = entries(inputs, &mut |device, work| {
        is_due_here(inputs, plan, &work) && !is_on(inputs, device, temporary(inputs).as_ref())
    });
    entries.tables.retain(|table| table.layout != Layout::Untouched);
    // With no record of it, a later boot would use the same `overwrite` on whatever was stored since.
    let overwrites =
        entries.tables.iter().any(|it| it.overwrite) || entries.file_systems.iter().any(|it| it.overwrite);
    ensure!(!overwrites || can_record(), "no disk was set up: {STATE_FOLDER} is full or read-only");
    set_up(inputs, plan, entries, Vec::new());
    Ok(())
}

fn can_record() -> bool {
    Path::new(STATE_FOLDER)
        .ancestors()
        .find_map(|folder| statvfs(folder).ok())
        .is_some_and(|volume| !volume.flags().contains(FsFlags::ST_RDONLY) && volume.blocks_free() >= 256)
}

fn temporary_disk(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (machine, engine) = (&inputs.context.machine, inputs.engine);
    let Some(block) = temporary(inputs) else { return Ok(()) };
    let is_new = !azure::keeps_ntfs(inputs) && azure::is_new(machine, &block);
    let work = Work { is_lost: is_new, ..TEMPORARY };
    if !is_due_here(inputs, plan, &work) {
        return Ok(());
    }
    let Entries { mut tables, mut file_systems, .. } =
        entries(inputs, &mut |device, _| is_on(inputs, device, Some(&block)));
    let is_unasked = tables.is_empty() && file_systems.is_empty();
    if azure::waagent_formats(&inputs.context.root) {
        if !is_unasked && !engine.is_done(&work) {
            plan.warn("ephemeral0", "it was left to WALinuxAgent").hint("set `ResourceDisk.Format=n`");
            plan.once(work, []);
        }
        return Ok(());
    }
    let mut disk = Disk::survey(machine, &block);
    let holds = |kind: &str| disk.volumes.iter().any(|volume| volume.holds.kind == kind);
    if azure::keeps_ntfs(inputs) && holds("ntfs") {
        disk.protection = Some("`never_destroy_ntfs` is set");
    }
    let was_cut_off = matches!(engine.progress(&work), Progress::Started { .. });
    disk.is_disposable = match disk.volumes.iter().filter(|volume| !volume.holds.kind.is_empty()).count() {
        0 => was_cut_off || disk.volumes[0].holds.is_blank(),
        1 => is_new,
        _ => false,
    };
    if is_unasked && !disk.is_disposable {
        plan.once(work, []);
        return Ok(());
    }
    if disk.is_disposable {
        // These stay due until they are done, even if the power fails and the disk no longer looks new.
        let lost = [TEMPORARY, mounts::NAMED_WORK].into_iter().chain(inputs.config().swap.work());
        plan.task(lost.flat_map(|work| [work.request(), work.start()]));
        if tables.is_empty() && file_systems.iter().all(|entry| entry.partition != Partition::None) {
            tables.push(Table { device: block.path(), is_gpt: true, layout: Layout::Any, overwrite: false });
        }
    }
    let is_partitioned = tables.iter().any(|table| matches!(table.layout, Layout::Any | Layout::Shares(_)));
    if file_systems.is_empty() && is_partitioned {
        let (name, device, kind) = ("ephemeral0".into(), block.path(), "ext4".into());
        file_systems.push(FileSystem { name, device, kind, ..FileSystem::default() });
    }
    set_up(
        inputs,
        plan,
        Entries { tables, file_systems, whole: Some(work) },
        vec![(block, disk, Vec::new())],
    );
    Ok(())
}

/// Each disk, with the actions planned for it.
type Planned = Vec<(Block, Disk, Vec<Action>)>;

/// Gives each disk a task, so that a failure costs that disk alone. A refusal is a warning, and is final.
fn set_up(inputs: &Inputs<'_>, plan: &mut Plan, entries: Entries, mut disks: Planned) {
    let machine = &inputs.context.machine;
    // Once the state has been lost, nothing tells which disks are finished.
    let is_inherited = inputs.current.predecessor.is_none()
        || inputs.current.adopted_by < Some(2)
        || inputs.engine.is_done(&OVERWRITES);
    let turn = |entry: Work| OVERWRITES.of(entry.key.item);
    let is_marked = |mark: &Work, entry: Work| {
        is_inherited
            || inputs.engine.is_done(&turn(entry))
            || *inputs.engine.progress(mark) != Progress::NotStarted
    };
    let settle = || inputs.context.root.exists("/run/udev/control").then_some(Action::AwaitUdev);
    let mut add = |name: &str, device: &str, work: Work, decide: Decide<'_>| {
        let outcome = names::find(inputs, device).map_err(String::from).and_then(|(block, number)| {
            let at = disks.iter().position(|(known, ..)| known.name == block.name).unwrap_or(disks.len());
            if at == disks.len() {
                disks.push((block.clone(), Disk::survey(machine, &block), Vec::new()));
            }
            let (_, disk, actions) = &mut disks[at];
            actions.extend(decide(&block, number, disk)?.into_iter().chain([work.record(Progress::Done)]));
            Ok(())
        });
        if let Err(cause) = outcome {
            plan.warn(name, cause);
            plan.task([work.record(Progress::Done)]);
        }
    };
    for table in &entries.tables {
        add(&format!("disk_setup.{}", table.device), &table.device, table.work(), &|block, number, disk| {
            if number.is_some() || block.attribute("dm/name").is_some() {
                return Err("it is not a whole disk".into());
            }
            let mark = PARTITIONED.of(&table.device);
            let probe = |start, bytes| Signature::within(machine, block, start, bytes);
            let mut actions = table::decide(table, disk, is_marked(&mark, table.work()), &probe)?;
            if !actions.is_empty() {
                // sfdisk succeeds even if udev kept the kernel from reading the new table.
                let tell_kernel = Action::run(&["partx", "--update", &block.path()]);
                actions.extend(
                    settle().into_iter().chain((!disk.partitions().is_empty()).then_some(tell_kernel)),
                );
            }
            actions.push(mark.start());
            Ok(actions)
        });
    }
    for entry in &entries.file_systems {
        add(&entry.name, &entry.device, entry.work(), &|_, number, disk| {
            let (device, dotted) = names::undotted(&entry.device);
            let mark = |number| {
                let mark = FORMATTED.of(device).of(number);
                (mark.clone(), is_marked(&mark, entry.work()))
            };
            let partition = dotted.filter(|_| number.is_some()).map_or(entry.partition, Partition::Number);
            let facts =
                format::Facts { number, mark: &mark, is_installed: &|name| tool::find(name).is_some() };
            format::decide(&FileSystem { partition, ..entry.clone() }, disk, &facts)
        });
    }
    for (block, _, mut actions) in disks {
        if actions.iter().any(|action| !matches!(action, Action::Record(_))) {
            plan.mention(&block.name);
            actions.extend(settle());
        }
        actions.extend(entries.whole.iter().map(|work| work.record(Progress::Done)));
        plan.tasks.push(Task { work: Some(WORK.of(&block.name)), actions: Ok(actions) });
    }
    let tables = entries.tables.iter().filter(|it| it.overwrite).map(Table::work);
    let file_systems = entries.file_systems.iter().filter(|it| it.overwrite).map(FileSystem::work);
    plan.task(tables.chain(file_systems).map(|entry| turn(entry).record(Progress::Done)));
}

type Decide<'a> = &'a dyn Fn(&Block, Option<u64>, &mut Disk) -> Result<Vec<Action>, String>;
