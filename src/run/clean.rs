//! Forgets the instance, so that the next boot is a first boot.

use std::io;

use anyhow::{Context as _, Result};
use slog::{info, warn};

use crate::config::Context;
use crate::run::status::Status;
use crate::state::Store;
use crate::steps::output::CLOUD_INIT_LOG;
use crate::steps::ssh::sshd;
use crate::system::command::LOGS;
use crate::system::lock::Lock;
use crate::system::{Root, Writer, selinux};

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
    store.forget(&mut writer, state)?;
    Status::clear(&mut writer)?;
    info!(log, "the instance is forgotten; the next boot is a first boot");
    Ok(())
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
