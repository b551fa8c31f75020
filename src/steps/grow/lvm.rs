//! Growth through LVM. The root gets what a larger disk adds, and the group keeps the free space it had.

use anyhow::{Context, Result};

use super::{Finding, Growth, Inputs, SLACK, add, block_of, devices, growth_of, is_installed, may_grow};
use crate::plan::{Action, Frequency, Plan, Work};
use crate::system::block::Block;
use crate::system::{Machine, Tool};

/// The root volume's UUID and its group's free extents, from before the disk's new space was added.
/// `growpart` may run `pvresize` itself, and after that nothing else tells the new space from the old.
const NOTE: &str = "/var/lib/firstlight/free-extents";

pub fn is_logical_volume(block: &Block) -> bool {
    uuid(block).starts_with("LVM-")
}

fn uuid(block: &Block) -> String {
    block.attribute("dm/uuid").unwrap_or_default()
}

fn mapper_path(volume: &Block) -> String {
    format!("/dev/mapper/{}", volume.attribute("dm/name").unwrap_or_default())
}

fn free_extents(volume: &Block) -> Result<u64> {
    let words = ["lvs", "--noheadings", "--options", "vg_free_count", &mapper_path(volume)];
    let output = Tool::new("lvm")?.args(words).run()?;
    String::from_utf8_lossy(&output).trim().parse().context("reading the volume group's free space")
}

fn noted_extents(inputs: &Inputs<'_>, volume: &Block) -> Option<u64> {
    inputs.context.root.text(NOTE).strip_prefix(&uuid(volume))?.trim().parse().ok()
}

pub fn physical_volumes(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let machine = &inputs.context.machine;
    for (device, key) in devices(inputs) {
        let Some(volume) = block_of(machine, device).ok().filter(is_logical_volume) else { continue };
        let is_root = block_of(machine, "/").is_ok_and(|root| root.name == volume.name);
        let mut needs_note = is_root
            && inputs.config().grow.resize_root != Some(false)
            && noted_extents(inputs, &volume).is_none();
        for member in volume.members() {
            let mut finding = member_growth(machine, member, is_installed);
            if let Ok(Some(growth)) = &mut finding
                && needs_note
                && inputs.engine.is_due(&growth.work)
            {
                let note = format!("{} {}\n", uuid(&volume), free_extents(&volume)?);
                growth.actions.insert(0, Action::write(NOTE, note, 0o644));
                needs_note = false;
            }
            add(inputs, plan, finding, key.clone());
        }
    }
    Ok(())
}

pub(super) fn member_growth(
    machine: &Machine,
    member: Block,
    is_installed: impl Fn(&str) -> bool,
) -> Finding {
    let known = member.physical_volume_bytes(machine).filter(|_| member.attribute("dm/name").is_none());
    let known = known.ok_or("its logical volume is thin, mirrored or encrypted")?;
    let free = member.partition().map(|partition| partition.free_bytes).filter(|free| *free >= SLACK);
    let bytes = member.bytes + free.unwrap_or(0);
    if bytes.saturating_sub(known) < SLACK {
        return Ok(None);
    }
    if !is_installed("lvm") {
        return Err("LVM's tools are not installed");
    }
    let partition = if free.is_some() { growth_of(machine, member.clone(), is_installed)? } else { None };
    let mut actions = partition.map_or(Vec::new(), |growth| growth.actions);
    actions.push(Action::attempt(&["lvm", "pvresize", &member.path()]));
    let work = Work::new("pvresize", Frequency::Instance).of(&member.name).of(bytes);
    Ok(Some(Growth { device: member.name, work, actions }))
}

pub fn root_volume(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if !may_grow(inputs) || !inputs.context.root.exists(NOTE) {
        return Ok(());
    }
    let mut actions = Vec::new();
    if let Ok(volume) = block_of(&inputs.context.machine, "/")
        && let Some(before) = noted_extents(inputs, &volume)
        && let gained @ 1.. = free_extents(&volume)?.saturating_sub(before)
    {
        let path = mapper_path(&volume);
        actions.push(Action::attempt(&["lvm", "lvextend", "--extents", &format!("+{gained}"), &path]));
        plan.mention(path);
    }
    plan.task(actions.into_iter().chain([Action::Remove(NOTE.into())]));
    Ok(())
}
