//! Clears what `useradd` and its kin leave when they are cut off.

use std::fs::File;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use super::{Root, Writer, accounts};
use crate::instance::AccountName;

const DATABASES: [&str; 6] = ["passwd", "shadow", "group", "gshadow", "subuid", "subgid"];
const PASSWD: &str = "/etc/passwd";

/// Removes the lock files of a tool that is gone. The tools go by the process id in them, which after
/// a reboot can be another program's, and would then refuse to work.
pub fn clear_locks(root: &Root) {
    let is_leftover = |name: &String| {
        DATABASES.iter().filter_map(|database| name.strip_prefix(database)).any(|rest| match rest {
            ".lock" | "+" => true,
            // A lock in the making holds at most its own number, unlike a dated backup.
            _ => rest.strip_prefix('.').filter(|pid| pid.parse::<u32>().is_ok()).is_some_and(|pid| {
                let content = root.read(format!("/etc/{name}")).ok().flatten();
                content.is_some_and(|content| format!("{pid}\0").as_bytes().starts_with(&content))
            }),
        })
    };
    let leftovers: Vec<String> = root.list("/etc").into_iter().filter(is_leftover).collect();
    if !leftovers.is_empty()
        && let Ok(_held) = exclude_the_tools(root)
    {
        // What stays, the tool will name.
        leftovers.iter().for_each(|name| _ = Writer::new(root).remove(format!("/etc/{name}")));
    }
}

/// An account that was taken out of `/etc/passwd`.
pub struct Withdrawn {
    pub uid: u32,
    line: Vec<u8>,
}

/// Takes a half-made account out of `/etc/passwd`. `useradd` writes that file first, and will not add
/// the shadow entry, groups and home to an account that is in it.
pub fn withdraw(
    root: &Root,
    writer: &mut Writer<'_>,
    name: &AccountName,
    creates_home: bool,
) -> Result<Option<Withdrawn>> {
    let Some(user) = accounts::user(root, name) else { return Ok(None) };
    let _held = exclude_the_tools(root)?;
    // Only an empty home goes. It may not have been given to its user yet.
    if creates_home && root.link_target(&user.home).is_none() {
        let _ = writer.remove(&user.home);
    }
    let start = format!("{name}:");
    let mut line = Vec::new();
    edit_passwd(root, writer, |old| {
        let (own, others): (Vec<_>, Vec<_>) =
            old.split_inclusive(|byte| *byte == b'\n').partition(|line| line.starts_with(start.as_bytes()));
        line = own.concat();
        others.concat()
    })?;
    Ok(Some(Withdrawn { uid: user.ids.uid, line }))
}

impl Withdrawn {
    /// For when `useradd` refuses. The next try could else pick a uid that does not own the home.
    pub fn put_back(self, root: &Root, writer: &mut Writer<'_>) -> Result<()> {
        let _held = exclude_the_tools(root)?;
        edit_passwd(root, writer, |old| {
            let break_before: &[u8] = if old.is_empty() || old.ends_with(b"\n") { b"" } else { b"\n" };
            [old, break_before, &self.line].concat()
        })
    }
}

fn edit_passwd(root: &Root, writer: &mut Writer<'_>, edit: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
    let (old, found) = root.read(PASSWD)?.zip(root.metadata(PASSWD)?).context("there is no /etc/passwd")?;
    writer
        .write(PASSWD, &edit(&old), found.mode, Some(found.owner))
        .with_context(|| format!("writing {PASSWD}"))?;
    Ok(())
}

/// The lock of `lckpwdf(3)`, which the tools hold while they work and which dies with its holder.
fn exclude_the_tools(root: &Root) -> Result<File> {
    let file = Writer::new(root).open_in_place("/etc/.pwd.lock").context("opening /etc/.pwd.lock")?;
    let whole = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    fcntl(&file, FcntlArg::F_SETLK(&whole)).context("another program is changing the accounts")?;
    Ok(file)
}
