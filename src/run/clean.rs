//! Forgets the instance, so that the next boot is a first boot.

use std::io;

use anyhow::{Context as _, Result};
use slog::{info, warn};

use crate::config::Context;
use crate::instance::AccountName;
use crate::run::status::Status;
use crate::ssh::PublicKey;
use crate::state::Store;
use crate::steps::output::CLOUD_INIT_LOG;
use crate::steps::ssh::authorized_keys::gives_a_login;
use crate::steps::ssh::sshd;
use crate::system::command::LOGS;
use crate::system::lock::Lock;
use crate::system::sshd_config::{KeysFile, Login, SshdConfig};
use crate::system::{Place, Root, Tool, Writer, accounts, password, selinux};

const SEED_FOLDERS: &str = "/var/lib/cloud/seed";
const MACHINE_ID: &str = "/etc/machine-id";

/// What goes along with the instance.
#[derive(Clone, Copy, Default)]
pub struct Also {
    pub network_files: bool,
    pub sshd_drop_ins: bool,
    pub logs: bool,
    pub seed_folders: bool,
    pub machine_id: bool,
}

pub fn clean(context: &Context, also: Also) -> Result<()> {
    let Context { root, log, .. } = context;
    let _lock = Lock::take(root, context.deadline().remaining(), log)?;
    let store = Store(root);
    let mut state = store.load()?.state;
    let mut writer = Writer::new(root);

    let mut paths = if also.sshd_drop_ins { sshd::drop_ins(root) } else { Vec::new() };
    if also.network_files {
        paths.extend(std::mem::take(&mut state.owned.network_files));
    }
    paths.extend([LOGS, CLOUD_INIT_LOG].into_iter().filter(|_| also.logs).map(str::to_owned));
    paths.extend(also.seed_folders.then(|| SEED_FOLDERS.to_owned()));
    paths.extend(super::cloud_init::to_clean(context));
    for path in paths {
        if remove_tree(root, &mut writer, &path).with_context(|| format!("removing {path}"))? {
            info!(log, "removed {path}");
        }
    }
    if also.machine_id {
        writer
            .write(MACHINE_ID, b"uninitialized\n", 0o444, None)
            .with_context(|| format!("writing {MACHINE_ID}"))?;
        if let Err(error) = selinux::relabel(root, &writer.take_touched()) {
            warn!(log, "{error:#}");
        }
    }
    let written = state.owned.keys.clone();
    store.forget(&mut writer, state)?;
    Status::clear(&mut writer)?;
    info!(log, "the instance is forgotten; the next boot is a first boot");
    for user in accounts::with_a_shell(root) {
        let logins = logins(root, &user, written.get(&user).map_or(&[], Vec::as_slice));
        logins.iter().for_each(|login| info!(log, "stays in the image: {user}, {login}"));
    }
    if root.list("/etc/ssh").iter().any(|name| name.starts_with("ssh_host_") && name.ends_with("_key")) {
        info!(log, "stays in the image: the SSH host keys, which a first boot replaces by default");
    }
    Ok(())
}

/// The ways into an account. `written` are the keys that Firstlight put there.
fn logins(root: &Root, user: &AccountName, written: &[PublicKey]) -> Vec<String> {
    let (KeysFile::Read(path) | KeysFile::SometimesRead(path) | KeysFile::Unread(path)) =
        SshdConfig::of(root).authorized_keys(&Login::of(root, user));
    let file =
        root.read(Place::guarded(&path, &accounts::home(root, user))).ok().flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&file);
    let keys = text.lines().filter_map(|line| PublicKey::parse(line).ok()).filter(gives_a_login);
    let describe = |key: PublicKey| {
        let origin = if written.contains(&key) { "written by Firstlight" } else { "not Firstlight's" };
        format!("with the key {} {} ({origin})", key.fingerprint(), key.comment())
    };
    let mut logins: Vec<String> = keys.map(describe).collect();
    if password::present_hash(root, user).is_some_and(|hash| !hash.starts_with(['!', '*'])) {
        logins.push("with a password".into());
    }
    if logins.is_empty() && accounts::user(root, user).is_some_and(|it| (1000..60000).contains(&it.ids.uid)) {
        logins.push("with no key and no password".into());
    }
    logins
}

/// A link goes, and what it points to stays.
fn remove_tree(root: &Root, writer: &mut Writer<'_>, path: &str) -> io::Result<bool> {
    if root.link_target(path).is_none() {
        for name in root.list(path) {
            remove_tree(root, writer, &format!("{path}/{name}"))?;
        }
    }
    writer.remove(path)
}

pub fn reboot(Context { root, log, .. }: &Context) -> Result<()> {
    if !root.is_live() {
        info!(log, "no reboot, as the root is not the running system");
        return Ok(());
    }
    Tool::new("systemctl")?.args(["--no-block", "reboot"]).run().map(drop)
}
