//! `swap`: a swap file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use nix::sys::statfs::{BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, statfs};

use super::{Inputs, Keys, Module, Step, disks, line, mounts};
use crate::base::Node;
use crate::plan::{Action, Exec, Frequency, Phase, Plan, Work};
use crate::system::mount_table::escape;

const WORK: Work = Work::new("swap", Frequency::UserData);
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

pub struct Swap(Option<SwapFile>);

struct SwapFile {
    path: String,
    /// `None` for `auto`.
    size: Option<u64>,
    largest: Option<u64>,
}

impl Module for Swap {
    const STEPS: &'static [Step] = &[Step::new("swap", Phase::Disks, 2, plan).modules(&["mounts"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let given = keys.filled("swap").filter(|node| node.list().is_none_or(|items| !items.is_empty()));
        Self(given.and_then(|node| {
            keys.within("swap", node, |keys| {
                let is_file = |path: &String| path.starts_with('/') && !path.ends_with('/');
                let path = keys.filled("filename").map_or(Some("/swap.img".into()), |_| {
                    keys.value("filename", "a file's path that starts with `/`", |node| {
                        line(node).filter(is_file)
                    })
                });
                let largest = keys.optional("maxsize", "a size such as `2G`", bytes);
                let size = keys.optional("size", "`auto` or a size such as `2G`", |node| {
                    if node.text()?.eq_ignore_ascii_case("auto") { Some(None) } else { bytes(node).map(Some) }
                });
                Some(SwapFile { path: path?, size: size.filter(|size| *size != Some(0))?, largest })
            })
        }))
    }
}

impl Swap {
    /// What must be done again once the disk that may have held the file is lost.
    pub fn work(&self) -> Option<Work> {
        self.0.as_ref().map(|_| WORK)
    }
}

/// `1G`, `1GB` and `1GiB` are all 1024 MiB.
fn bytes(node: &Node) -> Option<u64> {
    let text = node.text()?.trim().to_ascii_uppercase();
    let text = text.strip_suffix("IB").or(text.strip_suffix('B')).unwrap_or(&text);
    let unit = ['K', 'M', 'G', 'T'].iter().position(|unit| text.ends_with(*unit)).map_or(0, |at| at + 1);
    let number: f64 = text[..text.len() - unit.min(1)].trim().parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| (number * (1_u64 << (10 * unit)) as f64) as u64)
}

fn automatic_size(memory: u64, free: u64, largest: Option<u64>) -> u64 {
    let wanted = match memory / GIB {
        ..16 => memory.min(4 * GIB),
        _ => (memory as f64 / GIB as f64).sqrt().round() as u64 * GIB,
    };
    wanted.min(largest.map_or(free / 4, |largest| largest.min(free / 10 * 9)))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some(file) = &inputs.config().swap.0 else { return Ok(()) };
    if !disks::is_due_here(inputs, plan, &WORK) {
        return Ok(());
    }
    let (root, machine) = (&inputs.context.root, &inputs.context.machine);
    plan.when_due(WORK, |plan| {
        let made = match root.metadata(&file.path).context("reading `swap.filename`")? {
            Some(found) if found.is_special => Err("`filename` is not a file"),
            Some(found) if found.size > 0 && is_swap(&file.path) => Ok(Vec::new()),
            Some(found) if found.size > 0 || found.is_dir => Err("`filename` holds something else"),
            _ => make(inputs, file),
        };
        let Ok(mut actions) =
            made.inspect_err(|cause| _ = plan.warn("swap", format!("none was made: {cause}")))
        else {
            return Ok(Vec::new());
        };
        plan.mention(&file.path);
        actions.extend(mounts::list_swap_file(root, plan, &file.path)?);
        let active = machine.text("proc/swaps").unwrap_or_default();
        if !active.split_whitespace().any(|word| word == escape(&file.path)) {
            actions.push(Action::attempt(&["swapon", &file.path]));
        }
        actions.push(Action::attempt(&["systemctl", "daemon-reload"]));
        Ok(actions)
    });
    Ok(())
}

/// The signature ends the first page, whose size depends on the kernel.
fn is_swap(path: &str) -> bool {
    [4096, 16384, 65536].iter().any(|page| {
        let mut found = [0; 10];
        File::open(path).and_then(|file| file.read_exact_at(&mut found, page - 10)).is_ok()
            && found == *b"SWAPSPACE2"
    })
}

/// Under another name until it is whole, so that a power cut leaves no file that looks like someone else's.
fn make(inputs: &Inputs<'_>, file: &SwapFile) -> Result<Vec<Action>, &'static str> {
    let draft = &format!("{}.firstlight-new", file.path);
    let volume = Path::new(&file.path).ancestors().find_map(|folder| statfs(folder).ok());
    let volume = volume.ok_or("its folder cannot be read")?;
    let left_over = inputs.context.root.metadata(draft).ok().flatten().map_or(0, |found| found.size);
    let free = volume.blocks_available().saturating_mul(volume.block_size() as u64).saturating_add(left_over);
    let memory = || {
        let facts = inputs.context.machine.text("proc/meminfo")?;
        Some(facts.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    let size = file.size.or_else(|| Some(automatic_size(memory()?, free, file.largest)));
    let size = size
        .filter(|size| (MIB..free).contains(size))
        .ok_or("its size is under 1 MiB or over the free space")?
        / MIB;

    let mut actions = vec![Action::Remove(draft.into()), Action::write(draft, "", 0o600)];
    let kind = volume.filesystem_type();
    // The kernel swaps to no file that is copied on write.
    actions.extend((kind == BTRFS_SUPER_MAGIC).then(|| Action::run(&["chattr", "+C", draft])));
    // Elsewhere, and on XFS with older kernels, it takes unwritten blocks for holes.
    let fill: &[&str] = match [BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC].contains(&kind) {
        true => &["fallocate", "--posix", "--length", &format!("{size}MiB"), draft],
        false => &["dd", "if=/dev/zero", &format!("of={draft}"), "bs=1M", &format!("count={size}")],
    };
    actions.push(Action::Exec(Exec { time_limit: disks::TIME_LIMIT, ..Exec::new(fill) }));
    let finish: [&[&str]; 3] = [&["mkswap", draft], &["mv", draft, &file.path], &["sync", "-f", &file.path]];
    actions.extend(finish.map(Action::run));
    Ok(actions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_count_in_powers_of_1024() {
        let sizes =
            ["512", "1.5K", "2MB", "1GiB", "G", "-1", "inf", "1X"].map(|text| bytes(&Node::from_text(text)));
        assert_eq!(sizes, [Some(512), Some(1536), Some(2 * MIB), Some(GIB), None, None, None, None]);
    }

    #[test]
    fn the_automatic_size_follows_the_memory_and_spares_the_disk() {
        for (memory, free, largest, size) in
            [(2, 100, None, 2), (8, 100, None, 4), (64, 100, None, 8), (8, 4, None, 1), (8, 4, Some(3), 3)]
        {
            assert_eq!(automatic_size(memory * GIB, free * GIB, largest.map(|it| it * GIB)), size * GIB);
        }
    }
}
