//! sshd's settings: what they mean for a plan, and changes to them.

use anyhow::{Context, Result};

use crate::instance::AccountName;
use crate::plan::{Action, FileWrite, Plan, Work};
use crate::system::sshd_config::{KeysFile, Login, SshdConfig};
use crate::system::{Root, Target};

const MAIN: &str = "/etc/ssh/sshd_config";
const DROP_INS: &str = "/etc/ssh/sshd_config.d";
const DROP_IN_PREFIX: &str = "00-firstlight-";
const MARK: &str = "# Written by Firstlight.";

/// The file for a user's keys, with a warning if sshd may not look there.
pub fn keys_file(root: &Root, plan: &mut Plan, user: &AccountName) -> String {
    let (path, cause) = match SshdConfig::of(root).authorized_keys(&Login::of(root, user)) {
        KeysFile::Read(path) => return path,
        KeysFile::SometimesRead(path) => (path, "depends on the connection"),
        KeysFile::Unread(path) => (path, "names no file of the user's own"),
    };
    plan.warn(MAIN, format!("`AuthorizedKeysFile` {cause}, so sshd may not see the keys in {path}"));
    path
}

/// Makes sshd use `values` for `keyword`, if that work is due.
pub fn set(root: &Root, plan: &mut Plan, work: Work, keyword: &str, values: &[&str]) {
    let work = work.replacing(Target::SshdSetting(keyword.to_ascii_lowercase()));
    plan.when_due(work, |_| actions(root, keyword, values));
}

/// sshd takes the first value that it reads, so ours goes first.
fn actions(root: &Root, keyword: &str, values: &[&str]) -> Result<Vec<Action>> {
    let ours: String = values.iter().map(|value| format!("{MARK}\n{keyword} {value}\n")).collect();
    let config = SshdConfig::of(root);
    let mut actions = Vec::new();
    if !root.exists(MAIN) || config.reads_drop_ins_before(&keyword.to_ascii_lowercase()) {
        let path = format!("{DROP_INS}/{DROP_IN_PREFIX}{}.conf", keyword.to_ascii_lowercase());
        actions.push(Action::write(path, ours, 0o644));
    } else {
        let old = root.read(MAIN).with_context(|| format!("reading {MAIN}"))?.unwrap_or_default();
        let mut lines: Vec<&[u8]> = old.split_inclusive(|byte| *byte == b'\n').collect();
        let is_ours =
            |pair: &[&[u8]]| pair[0].starts_with(MARK.as_bytes()) && pair[1].starts_with(keyword.as_bytes());
        while let Some(at) = lines.windows(2).position(is_ours) {
            lines.drain(at..at + 2);
        }
        let mode = root.metadata(MAIN)?.map_or(0o644, |found| found.mode);
        actions.push(Action::Write(FileWrite::new(MAIN, [ours.into_bytes(), lines.concat()].concat(), mode)));
    }
    actions.extend(reload(root));
    Ok(actions)
}

/// The files that [`set`] has made.
pub fn drop_ins(root: &Root) -> Vec<String> {
    let ours = root.list(DROP_INS).into_iter().filter(|name| name.starts_with(DROP_IN_PREFIX));
    ours.map(|name| format!("{DROP_INS}/{name}")).collect()
}

/// Needed only when Firstlight runs by hand: at boot, sshd has not started yet.
pub fn reload(root: &Root) -> Option<Action> {
    (root.is_live() && root.exists("/run/sshd.pid"))
        .then(|| Action::run(&["systemctl", "--no-block", "try-reload-or-restart", "sshd.service"]))
}
