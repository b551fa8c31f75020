//! What a block device holds, as `blkid` finds it on the device itself.

use super::block::Block;
use super::{Machine, Tool};

/// The kind of whatever could not be read, or has several signatures.
const UNKNOWN: &str = "something that cannot be identified";

#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// Such as `ext4`, `swap` or `LVM2_member`.
    pub kind: String,
    pub label: String,
    pub uuid: String,
    /// `dos` or `gpt`, if it holds a partition table.
    pub table: String,
    /// What its own entry in the disk's table says: a number or a GUID.
    pub partition_type: String,
    pub is_file_system: bool,
    /// `mkfs.xfs` writes its signature first, with a flag that it clears at the end.
    pub is_half_made: bool,
}

impl Signature {
    pub fn of(machine: &Machine, block: &Block) -> Self {
        Self::within(machine, block, 0, block.bytes)
    }

    pub fn within(machine: &Machine, block: &Block, start: u64, bytes: u64) -> Self {
        let probe = || {
            // blkid has one exit code for a device that is blank and for one that it cannot read.
            let head = block.read(machine, start, 512)?;
            block.read(machine, (start + bytes).checked_sub(512)?, 512)?;
            let range = ["-O".to_owned(), start.to_string(), "-S".to_owned(), bytes.to_string()];
            let blkid = Tool::new("blkid").ok()?.args(["-p", "-o", "export"]);
            let blkid = blkid.args(range.iter().filter(|_| start > 0));
            let output = blkid.args([machine.path(&block.path()[1..])]).output().ok()?;
            let is_sure = matches!(output.status.code(), Some(0 | 2)) && output.stderr.is_empty();
            let is_half_made = head.starts_with(b"XFSB") && head[126] != 0;
            is_sure.then(|| Self { is_half_made, ..Self::parse(&String::from_utf8_lossy(&output.stdout)) })
        };
        probe().unwrap_or_else(|| Self { kind: UNKNOWN.into(), ..Self::default() })
    }

    pub fn parse(export: &str) -> Self {
        let value = |key: &str| {
            let found = export.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
            found.unwrap_or_default().replace('\\', "")
        };
        Self {
            kind: value("TYPE"),
            label: value("LABEL"),
            uuid: value("UUID"),
            table: value("PTTYPE"),
            partition_type: value("PART_ENTRY_TYPE"),
            is_file_system: value("USAGE") == "filesystem",
            is_half_made: false,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.kind.is_empty() && self.table.is_empty()
    }

    /// For a message.
    pub fn description(&self) -> &str {
        if self.kind.is_empty() { "a partition table" } else { &self.kind }
    }
}
