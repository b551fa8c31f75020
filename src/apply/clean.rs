//! Forgets the instance, so that the next boot is a first boot.

use anyhow::{Context as _, Result};
use slog::info;

use crate::context::Context;
use crate::state::Store;
use crate::status::Status;
use crate::system::files::Writer;
use crate::system::lock::Lock;

pub fn clean(context: &Context, network: bool) -> Result<()> {
    let Context { root, log, .. } = context;
    let _lock = Lock::take(root, context.deadline.remaining(), log)?;
    let store = Store(root);
    let mut state = store.load()?.state;
    let mut writer = Writer::new(root);
    if network {
        for path in std::mem::take(&mut state.owned.network_files) {
            if writer.remove(&path).with_context(|| format!("removing {path}"))? {
                info!(log, "removed {path}");
            }
        }
    }
    store.forget(&mut writer, state)?;
    Status::clear(&mut writer)?;
    info!(log, "the instance is forgotten; the next boot is a first boot");
    Ok(())
}
