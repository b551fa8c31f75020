//! Mounts of disks whose names `/etc/fstab` does not know, such as `ephemeral0` or an alias.
//!
//! The kernel's names change from boot to boot, so each is listed by the UUID that it has now.

use std::path::Path;

use anyhow::Result;

use super::{FSTAB, Mount, activate, files, plain};
use crate::plan::{Action, Frequency, Plan, Work};
use crate::steps::Inputs;
use crate::steps::disks::{self, azure, names};
use crate::system::mount_table::mounted_at;
use crate::system::signature::Signature;

pub const WORK: Work = Work::new("named-mounts", Frequency::UserData);
pub const MARK: &str = "comment=firstlight-named";

pub fn is_named(inputs: &Inputs<'_>, mount: &Mount) -> bool {
    let (disks, (name, _)) = (&inputs.config().disks, names::undotted(&mount.source));
    mount.is_disk && (names::is_the_platforms(name) || disks.alias(name).is_some() || disks.partitions(name))
}

/// Its link went with cloud-init's package.
pub fn is_left_by_cloud_init(line: &str) -> bool {
    line.starts_with("/dev/disk/cloud/azure_resource") && line.contains("comment=cloudconfig")
}

/// Before the other lines, which may bind folders of these.
pub fn first(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    plan_if(inputs, plan, false)
}

/// After them instead, if one of these is mounted inside one of those.
pub fn last(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    plan_if(inputs, plan, true)
}

fn plan_if(inputs: &Inputs<'_>, plan: &mut Plan, nested: bool) -> Result<()> {
    let (root, others) = (&inputs.context.root, plain(inputs));
    let lines = inputs.config().mounts.lines.iter().flatten();
    let asked: Vec<&Mount> = lines.filter(|mount| is_named(inputs, mount)).collect();
    let is_nested = asked.iter().any(|mount| {
        others.iter().any(|it| it.kind != "swap" && Path::new(&mount.point).starts_with(&it.point))
    });
    let is_lost = root.text(FSTAB).lines().any(is_left_by_cloud_init) && !root.exists("/dev/disk/cloud");
    let work = Work { is_lost, ..WORK };
    if is_nested != nested || !inputs.engine.is_due(&work) {
        return Ok(());
    }
    let defaults = defaults(inputs);
    let has_work = !asked.is_empty() || !defaults.is_empty() || root.text(FSTAB).contains(MARK);
    if !has_work || !disks::is_due_here(inputs, plan, &work) {
        return Ok(());
    }
    plan.when_due(work, |plan| {
        let mut mounts = Vec::from_iter(defaults.iter().filter_map(|mount| by_uuid(inputs, mount).ok()));
        for mount in asked {
            match by_uuid(inputs, mount) {
                Ok(mount) => mounts.push(mount),
                Err(cause) => _ = plan.warn(&mount.name, format!("it was left out of {FSTAB}: {cause}")),
            }
        }
        plan.summary = format!("{} in {FSTAB}", mounts.len());
        let mut actions = files(root, plan, &mounts, MARK)?;
        actions.extend(mounts.iter().filter_map(|mount| activate(inputs, plan, mount)));
        // Last, or the job that still waits for the old UUID would mount the disk at the same time.
        actions.push(Action::attempt(&["systemctl", "daemon-reload"]));
        Ok(actions)
    });
    Ok(())
}

pub fn has_defaults(inputs: &Inputs<'_>) -> bool {
    azure::is_the_platform(inputs) || inputs.instance.known_as() == "openstack"
}

/// cloud-init's own two lines, for the devices that are there and that nobody has other plans for.
fn defaults(inputs: &Inputs<'_>) -> Vec<Mount> {
    if !has_defaults(inputs) {
        return Vec::new();
    }
    let (mounts, fstab) = (&inputs.config().mounts, inputs.context.root.text(FSTAB));
    let disk = |name: &str| names::find(inputs, name).ok().map(|(disk, _)| disk.name);
    let lines = || mounts.lines.iter().flatten();
    let is_free = |default: &Mount| {
        let found = disk(&default.source);
        let mut named = lines().map(|mount| &mount.source).chain(&mounts.unwanted);
        found.is_some()
            && !named.any(|name| disk(name) == found)
            && !lines().any(|mount| mount.point == default.point && mount.kind != "swap")
            && default.other_source(&fstab, MARK).is_none()
            && (fstab.contains(MARK) || mounted_at(&inputs.context.machine, &default.point).is_none())
    };
    let both = [Mount::of_disk("ephemeral0", "ephemeral0", "/mnt"), Mount::of_disk("swap", "swap", "none")];
    both.into_iter().filter(is_free).collect()
}

/// A disk that has partitions stands for its first.
fn by_uuid(inputs: &Inputs<'_>, mount: &Mount) -> Result<Mount, &'static str> {
    let machine = &inputs.context.machine;
    if disks::is_waagents(inputs, &mount.source) {
        return Err("WALinuxAgent mounts this disk, as `ResourceDisk.Format` is `y`");
    }
    let (disk, number) = names::find(inputs, &mount.source)?;
    let partition = disk.partitions().into_iter().find(|it| it.number() == Some(number.unwrap_or(1)));
    let block = partition.or(number.is_none().then_some(disk)).ok_or("its partition is not there")?;
    let holds = Signature::of(machine, &block);
    let fits = if mount.kind == "swap" { holds.kind == "swap" } else { holds.is_file_system };
    // Few images can mount NTFS, so that is tried only for a line that asks for it.
    if !fits || holds.uuid.is_empty() || (holds.kind == "ntfs" && mount.kind == "auto") {
        return Err("its device holds no such file system");
    }
    Ok(Mount { source: format!("UUID={}", holds.uuid), ..mount.clone() })
}
