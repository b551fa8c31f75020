//! `growpart` and `resize_rootfs`: on by default, on every boot, and with no process if nothing can grow.

mod lvm;
#[cfg(test)]
mod tests;

use anyhow::Result;

use super::{Inputs, Keys, Module, Step, line};
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::block::{Block, Kind};
use crate::system::mount_table::{mounted_at, without_end_slash};
use crate::system::{Machine, tool};

/// Alignment, a backup GPT and a last block group that is too short leave less than this unused.
const SLACK: u64 = 4 << 20;

pub struct Grow {
    /// `None` where user-data does not say, and what cannot grow is then no cause for a warning.
    partitions: Option<Partitions>,
    resize_root: Option<bool>,
}

struct Partitions {
    /// Mount points and paths under `/dev`. There are none if it is off.
    devices: Vec<String>,
    ignores_disabling_file: bool,
}

impl Grow {
    pub fn names_a_device(&self) -> bool {
        self.partitions.iter().flat_map(|it| &it.devices).any(|device| device != "/")
    }
}

impl Module for Grow {
    const STEPS: &'static [Step] = &[
        Step::new("grow-physical-volumes", Phase::Disks, 2, lvm::physical_volumes).modules(&["growpart"]),
        Step::new("growpart", Phase::Disks, 1, partitions).modules(&["growpart"]),
        Step::new("grow-root-volume", Phase::Disks, 2, lvm::root_volume).modules(&["resizefs"]),
        Step::new("resize-rootfs", Phase::Disks, 1, root_file_system).modules(&["resizefs"]),
    ];

    /// Growth cannot be undone, so a value that is not understood turns it off.
    fn read(keys: &mut Keys<'_>) -> Self {
        let partitions = keys.take("growpart").map(|node| {
            let off = Partitions { devices: Vec::new(), ignores_disabling_file: false };
            keys.within("growpart", node, Partitions::read).unwrap_or(off)
        });
        let resize_root = keys.take("resize_rootfs").map(|node| {
            let is_on = node.boolean().or((node.text() == Some("noblock")).then_some(true));
            is_on
                .or_else(|| keys.expected("resize_rootfs", node, "true, false or `noblock`"))
                .unwrap_or(false)
        });
        Self { partitions, resize_root }
    }
}

impl Partitions {
    fn read(keys: &mut Keys<'_>) -> Option<Self> {
        let ignores_disabling_file = keys.boolean("ignore_growroot_disabled").unwrap_or(false);
        let mut devices = keys.each("devices", |keys, name, node| {
            line(node)
                .filter(|path| path.starts_with('/'))
                .or_else(|| keys.expected(name, node, "a mount point or a device's path"))
        });
        if keys.take("devices").is_none() {
            devices.push("/".into());
        }
        let is_on = keys.take("mode").map_or(Some(true), |node| match node.text() {
            Some("auto" | "growpart") => Some(true),
            Some("gpart") => {
                keys.warn("mode", node, "names FreeBSD's tool, so nothing is grown").hint("use `auto`");
                Some(false)
            }
            _ => node.boolean().or_else(|| keys.expected("mode", node, "`auto`, `growpart` or `off`")),
        })?;
        is_on.then_some(Self { devices, ignores_disabling_file })
    }
}

struct Growth {
    device: String,
    /// Has the size aimed at in it, so that what a tool cannot use is not tried on every boot.
    work: Work,
    actions: Vec<Action>,
}

/// The growth that is called for, if any, or why none is possible.
type Finding = Result<Option<Growth>, &'static str>;

fn may_grow(inputs: &Inputs<'_>) -> bool {
    // The part of the user-data that is missing may forbid it.
    inputs.context.root.is_live() && inputs.context.machine.is_real() && !inputs.user_data.is_incomplete
}

fn is_installed(name: &str) -> bool {
    tool::find(name).is_some()
}

/// What `growpart` is to grow, each with its key if user-data gave that.
fn devices<'a>(inputs: &'a Inputs<'_>) -> Vec<(&'a str, Option<String>)> {
    let asked = inputs.config().grow.partitions.as_ref();
    let heeds_file = asked.is_none_or(|asked| !asked.ignores_disabling_file);
    if !may_grow(inputs) || (heeds_file && inputs.context.root.exists("/etc/growroot-disabled")) {
        return Vec::new();
    }
    let Some(asked) = asked else { return vec![("/", None)] };
    let devices = asked.devices.iter().enumerate();
    devices.map(|(index, device)| (device.as_str(), Some(format!("growpart.devices[{index}]")))).collect()
}

fn partitions(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    for (device, key) in devices(inputs) {
        add(inputs, plan, partition_growth(&inputs.context.machine, device, is_installed), key);
    }
    Ok(())
}

fn root_file_system(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let asked = inputs.config().grow.resize_root;
    if may_grow(inputs) && asked != Some(false) {
        add(
            inputs,
            plan,
            root_growth(&inputs.context.machine, is_installed),
            asked.map(|_| "resize_rootfs".into()),
        );
    }
    Ok(())
}

fn add(inputs: &Inputs<'_>, plan: &mut Plan, finding: Finding, asked_by: Option<String>) {
    match (finding, asked_by) {
        (Ok(Some(growth)), _) if inputs.engine.is_due(&growth.work) => {
            plan.mention(growth.device);
            plan.once(growth.work, growth.actions);
        }
        (Err(cause), Some(key)) => _ = plan.warn(&key, format!("it cannot grow: {cause}")),
        _ => {}
    }
}

fn block_of(machine: &Machine, path: &str) -> Result<Block, &'static str> {
    let block = match mounted_at(machine, without_end_slash(path)) {
        Some(mounted) if mounted.is_read_only => return Err("it is read-only"),
        Some(mounted) => Block::under(machine, &mounted),
        None => Block::at(machine, path),
    };
    block.ok_or("it is not on a block device")
}

fn partition_growth(machine: &Machine, path: &str, is_installed: impl Fn(&str) -> bool) -> Finding {
    let block = block_of(machine, path)?;
    if lvm::is_logical_volume(&block) { Ok(None) } else { growth_of(machine, block, is_installed) }
}

fn growth_of(machine: &Machine, block: Block, is_installed: impl Fn(&str) -> bool) -> Finding {
    let partition = block.partition().ok_or("it is not on a primary or GPT partition")?;
    if partition.free_bytes < SLACK {
        return Ok(None);
    }
    let (disk, number) = (format!("/dev/{}", partition.disk), partition.number.to_string());
    let has_sfdisk = is_installed("sfdisk") && is_installed("partx");
    // Debian's policy does not let sfdisk write to growpart's temporary files.
    let has_selinux = machine.path("sys/fs/selinux/enforce").exists();
    let actions = if !machine.path(&disk[1..]).exists() {
        // As in a container.
        return Err("its disk is not in /dev");
    } else if is_installed("growpart") && !(has_sfdisk && has_selinux) {
        vec![Action::attempt(&["growpart", &disk, &number])]
    } else if has_sfdisk {
        let sfdisk = ["sfdisk", "--no-reread", "--no-tell-kernel", "-N", &number, &disk];
        vec![
            Action::attempt_with_input(&sfdisk, ",+\n"),
            Action::attempt(&["partx", "--update", "--nr", &number, &disk]),
        ]
    } else {
        return Err("neither growpart nor sfdisk with partx is installed");
    };
    let work =
        Work::new("growpart", Frequency::Instance).of(&block.name).of(block.bytes + partition.free_bytes);
    Ok(Some(Growth { device: block.name, work, actions }))
}

fn root_growth(machine: &Machine, is_installed: impl Fn(&str) -> bool) -> Finding {
    let mounted = mounted_at(machine, "/")
        .filter(|mounted| !mounted.is_read_only)
        .ok_or("it is not mounted for writing")?;
    let block = Block::under(machine, &mounted).ok_or("it is not on a block device")?;
    let file_system = block
        .file_system(machine, &mounted.kind)
        .ok_or("no ext3, ext4, XFS or btrfs was found on its device")?;
    if block.bytes.saturating_sub(file_system.bytes) < SLACK {
        return Ok(None);
    }
    let words: &[&str] = match file_system.kind {
        Kind::Ext => &["resize2fs", &format!("/dev/{}", block.name)],
        Kind::Xfs => &["xfs_growfs", "/"],
        Kind::Btrfs { device_id } => &["btrfs", "filesystem", "resize", &format!("{device_id}:max"), "/"],
    };
    if !is_installed(words[0]) {
        return Err("the tool that resizes this file system is not installed");
    }
    let work = Work::new("resize-rootfs", Frequency::Instance).of(&block.name).of(block.bytes);
    Ok(Some(Growth { actions: vec![Action::attempt(words)], device: block.name, work }))
}
