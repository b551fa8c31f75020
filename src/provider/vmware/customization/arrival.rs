//! The one wait for a package, on a machine's first boot. A later package starts a run of its own.

use std::time::Duration;

use anyhow::{Context as _, Result};
use slog::info;

use super::is_present;
use crate::config::Context;
use crate::system::{Root, Writer};
use crate::transport::retry::poll_until;

/// Names the machine that has had its wait. A VM with no data has no instance that could tell.
pub const AWAITED: &str = "/var/lib/firstlight/customization-awaited";
/// As long as cloud-init waits.
const HAND_OVER_WAIT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);

/// A first boot on which a package may come.
pub struct FirstBoot(String);

impl FirstBoot {
    /// `None` if no package can come, or this VM has had its wait under this instance id.
    pub fn of(Context { root, machine, .. }: &Context, uuid: Option<&str>, id: Option<&str>) -> Option<Self> {
        // Another root's Tools is not running.
        let may_run = root.is_live() || !machine.is_real();
        let name = format!("{}\n{}\n", uuid.unwrap_or_default(), id.unwrap_or_default());
        (may_run && may_hand_over(root) && root.text(AWAITED) != name).then_some(Self(name))
    }

    pub async fn wait(&self, context: &Context) {
        if context.deadline().has_passed() || is_present(&context.machine) {
            return;
        }
        let given = context.config.image.get(&["datasource", "VMware", "vmware_cust_file_max_wait"]);
        let wait = given.and_then(|given| given.node.integer()).map_or(HAND_OVER_WAIT, Duration::from_secs);
        info!(context.log, "waiting up to {} s for VMware Tools to hand over cust.cfg", wait.as_secs());
        context.deadline().within(wait).bound(poll_until(POLL, || is_present(&context.machine))).await;
    }

    pub fn record(self, root: &Root) -> Result<()> {
        let written = Writer::new(root).write(AWAITED, self.0.as_bytes(), 0o600, None);
        written.map(drop).with_context(|| format!("writing {AWAITED}"))
    }
}

/// Whatever `disable_vmware_customization` says: Tools hands over raw metadata without asking it.
fn may_hand_over(root: &Root) -> bool {
    let has_plugin = || {
        let mut folders = vec!["lib".to_owned(), "lib64".to_owned()];
        let architectures = root.list("/usr/lib").into_iter().filter(|name| name.contains("-linux-"));
        folders.extend(architectures.map(|name| format!("lib/{name}")));
        let is_in =
            |lib, tools| root.exists(format!("/usr/{lib}/{tools}/plugins/vmsvc/libdeployPkgPlugin.so"));
        folders.iter().any(|lib| is_in(lib, "open-vm-tools") || is_in(lib, "vmware-tools"))
    };
    root.exists("/usr/bin/cloud-init") && has_plugin()
}
