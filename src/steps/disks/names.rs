//! From the names that user-data has for disks to the machine's devices.

use super::azure;
use crate::steps::Inputs;
use crate::system::Machine;
use crate::system::block::Block;

/// A disk, and one of its partitions, which need not exist yet.
pub type Found = (Block, Option<u64>);

/// `ephemeral0.1` is the first partition of `ephemeral0`.
pub fn undotted(name: &str) -> (&str, Option<u64>) {
    let dotted = name.rsplit_once('.').and_then(|(disk, number)| Some((disk, Some(number.parse().ok()?))));
    dotted.unwrap_or((name, None))
}

pub fn is_the_platforms(name: &str) -> bool {
    name == "swap" || name.starts_with("ephemeral") || azure::is_link(name)
}

pub fn find(inputs: &Inputs<'_>, name: &str) -> Result<Found, &'static str> {
    let machine = &inputs.context.machine;
    // The name of a real device may itself end in a dot and digits.
    let (name, dotted) = if Block::at(machine, name).is_some() { (name, None) } else { undotted(name) };
    let name = inputs.config().disks.alias(name).unwrap_or(name);
    let block = match (name, inputs.instance.known_as()) {
        ("ephemeral" | "ephemeral0", "azure" | "azurestack") => azure::temporary_disk(machine),
        ("swap", "openstack") => swap_disk(machine),
        (_, "openstack") if name.starts_with("ephemeral") => {
            let label = if name == "ephemeral" { "ephemeral0" } else { name };
            let device = machine.devices_now().into_iter().find(|device| device.has_label(label));
            device.and_then(|device| Block::at(machine, &format!("/dev/{}", device.name)))
        }
        _ => None,
    };
    let found = block.map(split).or_else(|| at_path(machine, &device_path(name).unwrap_or(name.into())));
    let (disk, number) = found.ok_or("its device is not there")?;
    Ok((disk, dotted.filter(|number| *number > 0).or(number)))
}

fn split(block: Block) -> Found {
    (block.disk(), block.number())
}

pub(super) fn at_path(machine: &Machine, path: &str) -> Option<Found> {
    let block = |path: &str| Block::at(machine, path).or_else(|| azure::linked(machine, path));
    block(path).map(split).or_else(|| {
        let stem = path.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = path[stem.len()..].parse().ok()?;
        let by_kernel = |disk: &str| block(disk).filter(|disk| partition_path(&disk.path(), number) == path);
        let disk = stem.strip_suffix("-part").and_then(block);
        Some((disk.or_else(|| by_kernel(stem)).or_else(|| by_kernel(stem.strip_suffix('p')?))?, Some(number)))
    })
}

/// OpenStack gives a flavor's swap space as a whole disk.
fn swap_disk(machine: &Machine) -> Option<Block> {
    let is_fixed = |disk: &Block| disk.attribute("removable").as_deref() == Some("0");
    let mut disks = Block::all(machine);
    disks.retain(|disk| is_fixed(disk) && is_kernel_name(&disk.name));
    disks.sort_by(|one, other| one.name.cmp(&other.name));
    disks.into_iter().find(|disk| disk.read(machine, 4086, 10).as_deref() == Some(b"SWAPSPACE2"))
}

pub fn partition_path(disk: &str, number: u64) -> String {
    format!("{disk}{}{number}", if disk.ends_with(|c: char| c.is_ascii_digit()) { "p" } else { "" })
}

/// The path under `/dev` that `sdb`, `sdb1` or `sdb.1` is short for.
pub fn device_path(source: &str) -> Option<String> {
    let (disk, partition) = source.split_once('.').unwrap_or((source, ""));
    if !is_kernel_name(disk) || !partition.chars().all(|c| c.is_ascii_digit()) {
        return None;
    }
    Some(match partition {
        "" | "0" => format!("/dev/{disk}"),
        _ if disk.ends_with(|c: char| c.is_ascii_digit()) => format!("/dev/{disk}p{partition}"),
        _ => format!("/dev/{disk}{partition}"),
    })
}

fn is_kernel_name(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let letters = ["sd", "vd", "xvd", "hd"].iter().find_map(|bus| stem.strip_prefix(bus));
    let words: Vec<&str> = stem.split(|c: char| c.is_ascii_digit()).filter(|word| !word.is_empty()).collect();
    let is_numbered =
        matches!(words[..], ["sr"] | ["nvme", "n"] | ["nvme", "n", "p"] | ["mmcblk"] | ["mmcblk", "p"]);
    letters.is_some_and(|it| (1..=2).contains(&it.len()) && it.chars().all(|c| c.is_ascii_lowercase()))
        || (is_numbered && stem != name && name.starts_with(char::is_alphabetic))
}
