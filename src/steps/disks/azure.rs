//! Azure's disks, found by their place on the VMBus: the udev rules that name them come with other agents.

use crate::steps::Inputs;
use crate::system::block::Block;
use crate::system::{Machine, Root, ntfs};

const LINKS: [&str; 2] = ["/dev/disk/azure/resource", "/dev/disk/cloud/azure_resource"];
const FILES_WHEN_NEW: [&str; 2] = ["dataloss_warning_readme.txt", "system volume information"];

pub fn is_link(path: &str) -> bool {
    path.starts_with("/dev/disk/azure/") || path.starts_with(LINKS[1])
}

/// The link that WALinuxAgent's rules would give a disk.
fn link(disk: &Block) -> Option<String> {
    let (controller, lun) = disk.vmbus_address()?;
    let scsi =
        controller.strip_prefix("f8b3781").and_then(|id| id.strip_suffix("-1e82-4818-a1c3-63d806ec15bb"));
    match scsi.and_then(|letter| "abcd".find(letter)) {
        Some(0) => (lun == 1).then(|| LINKS[0].into()),
        Some(number) => Some(format!("/dev/disk/azure/scsi{number}/lun{lun}")),
        None => controller.starts_with("00000000-0001-").then(|| LINKS[0].into()),
    }
}

pub fn linked(machine: &Machine, path: &str) -> Option<Block> {
    let path = Some(if path == LINKS[1] { LINKS[0] } else { path }).filter(|path| is_link(path))?;
    Block::all(machine).into_iter().find(|disk| link(disk).as_deref() == Some(path))
}

pub fn temporary_disk(machine: &Machine) -> Option<Block> {
    LINKS.iter().find_map(|link| Block::at(machine, link)).or_else(|| linked(machine, LINKS[0]))
}

pub fn is_the_platform(inputs: &Inputs<'_>) -> bool {
    matches!(inputs.instance.platform.as_str(), "azure" | "azurestack")
}

/// Whether it is as Azure hands it out, which it is again after each deallocation.
pub fn is_new(machine: &Machine, disk: &Block) -> bool {
    let partitions = disk.partitions();
    let volume = match &partitions[..] {
        [volume] => volume,
        // A disk with a GPT begins with Microsoft's reserved partition.
        [reserved, volume] if reserved.bytes <= 128 << 20 => volume,
        _ => return false,
    };
    ntfs::top_names(&|offset, length| volume.read(machine, offset, length))
        .is_some_and(|names| names.iter().all(|name| FILES_WHEN_NEW.contains(&name.to_lowercase().as_str())))
}

pub fn keeps_ntfs(inputs: &Inputs<'_>) -> bool {
    let setting = inputs.context.config.image.get(&["datasource", "Azure", "never_destroy_ntfs"]);
    setting.is_some_and(|setting| setting.node.boolean() != Some(false))
}

pub fn waagent_formats(root: &Root) -> bool {
    let says_yes = |line: &str| {
        line.split_once('=').is_some_and(|(key, value)| {
            key.trim() == "ResourceDisk.Format"
                && value.trim_start_matches([' ', '"']).starts_with(['y', 'Y'])
        })
    };
    ["/usr/sbin/waagent", "/usr/bin/waagent"].iter().any(|program| root.exists(program))
        && root.text("/etc/waagent.conf").lines().any(says_yes)
}
