//! Keeps up the files that tools expect of cloud-init, if `cloud_init_files` is set.
//!
//! Each boot writes what is missing or differs, so only the instance's folder has to be flushed.

pub mod instance_data;
pub mod progress;

use std::io;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use slog::{info, warn};

use super::status::{Overall, Status};
use super::status_log::StepReport;
use super::{Run, Trigger};
use crate::base::deadline::uptime;
use crate::base::{Stage, one_line};
use crate::config::Context;
use crate::state::cloud_init::{self, FOLDER, INSTANCE_ID, INSTANCES, OUR_MARK, file_name};
use crate::state::{Change, Store, Stored};
use crate::system::{Root, Writer, selinux};
use crate::userdata::Sources;

const RUN: &str = "/run/cloud-init";
const DATA: &str = "/var/lib/cloud/data";
const INSTANCE: &str = "/var/lib/cloud/instance";
const BOOT_FINISHED: &str = "/var/lib/cloud/instance/boot-finished";
const NO_INSTANCE: &str = "instances/iid-datasource-none";
pub const USER_DATA: &str = "/var/lib/cloud/instance/user-data.txt";
pub const VENDOR_DATA: &str = "/var/lib/cloud/instance/vendor-data.txt";

/// What `clean` removes. The owner's seeds and scripts are not among it.
pub(super) fn to_clean(Context { root, config, .. }: &Context) -> Vec<String> {
    let all = [INSTANCES, INSTANCE, DATA, "/var/lib/cloud/sem", RUN];
    let are_ours = config.cloud_init_files || cloud_init::has_our_files(root);
    all.into_iter().filter(|_| are_ours).map(str::to_owned).collect()
}

/// Does as `clean` does if the instance's folder was removed, but never between the stages of a boot.
pub(super) fn heed_removal(context: &Context, trigger: Trigger, dry_run: bool, stored: &mut Stored) {
    let Context { root, config, log, .. } = context;
    let begins_a_boot = matches!(trigger, Trigger::AllStages | Trigger::Stage(Stage::Early));
    if !(config.cloud_init_files && begins_a_boot && cloud_init::was_removed(root, &stored.state)) {
        // Such a folder counts again only once it has been written again.
        let is_void =
            |folder: &mut String| !config.cloud_init_files || (begins_a_boot && !root.exists(folder));
        stored.state.instance.iter_mut().for_each(|current| _ = current.cloud_folder.take_if(is_void));
        return;
    }
    info!(log, "the instance's folder in {INSTANCES} was removed, so this is a first boot");
    if !dry_run && let Err(error) = Store(root).forget(&mut Writer::new(root), stored.state.clone()) {
        stored.warnings.push(format!("{error:#}"));
    }
    stored.state.clean();
    stored.instance = None;
}

/// For a run that could not start, which those who wait must hear of too.
pub(super) fn publish_refusal(context: &Context, status: &Status) {
    if context.config.cloud_init_files
        && let Err(error) = Files::change(&context.root, |files| files.status(status))
    {
        warn!(context.log, "{error:#}");
    }
}

impl Run<'_> {
    fn keeps_cloud_init_files(&self) -> bool {
        self.context.config.cloud_init_files && !self.status_log.dry_run && self.trigger != Trigger::Chosen
    }

    /// The machine works without these files, so a failure is only a warning.
    fn warn_of(&mut self, outcome: Result<()>) {
        let mut report = StepReport::begin("cloud-init-files");
        report.effects.warnings.extend(outcome.err().map(|error| format!("{error:#}")));
        self.status_log.finish(report);
    }

    pub(super) fn publish_status(&mut self) {
        // A step that has been mended changes the outcome of a boot that is over.
        let Status { pid, source, .. } = &self.status_log.status;
        let is_amended = self.context.config.cloud_init_files
            && !self.status_log.dry_run
            && pid.is_none()
            && source.is_some();
        if self.keeps_cloud_init_files() || is_amended {
            self.status_log.status.status = self.status_log.status.overall();
            self.warn_of(Files::change(&self.context.root, |files| files.status(&self.status_log.status)));
        }
    }

    /// Before the steps, as the owner's commands read these files.
    pub(super) fn publish_instance(&mut self) {
        if !self.keeps_cloud_init_files() || self.executor.state.instance.is_none() {
            return;
        }
        let Context { root, config, .. } = self.context;
        let folder = self.claim_folder();
        let data = self.instance.as_ref().map(|instance| {
            let (baked, distribution) = (&config.cloud_cfg, &self.distribution);
            instance_data::of(&Sources { baked, instance, distribution, unknown_variables: false })
        });
        let in_run = Files::change(root, |files| data.map_or(Ok(()), |data| files.instance_data(data)));
        let in_var = Files::change(root, |files| {
            let Some(folder) = folder? else { return Ok(()) };
            files.link(INSTANCE, folder.strip_prefix("/var/lib/cloud/").unwrap_or(&folder))?;
            files.remove(BOOT_FINISHED)?;
            let Some(instance) = &self.instance else { return Ok(()) };
            let id = one_line(instance.id.as_ref().unwrap_or(&instance.platform));
            files.write(INSTANCE_ID, format!("{id}\n").as_bytes(), 0o644)?;
            for (path, document) in
                [(USER_DATA, instance.user_data.as_ref()), (VENDOR_DATA, instance.vendor_data.last())]
            {
                files.write(path, document.map_or(&[], |document| document.bytes.expose()), 0o600)?;
            }
            Ok(())
        });
        self.warn_of(in_var.and(in_run));
    }

    /// The instance's folder. One that was removed in this boot stays away, for the next boot to see.
    fn claim_folder(&mut self) -> Result<Option<String>> {
        let root = &self.context.root;
        let Some(current) = &self.executor.state.instance else { return Ok(None) };
        if let Some(folder) = &current.cloud_folder {
            return Ok(root.exists(folder).then(|| folder.clone()));
        }
        let id = current.id.as_ref().unwrap_or(&current.platform);
        // cloud-init may have spelt the id in other letters, and `cloud-init-per` has its records there.
        let theirs = cloud_init::finished_instance(root).filter(|theirs| theirs.eq_ignore_ascii_case(id));
        let folder = format!("{INSTANCES}/{}", file_name(theirs.as_ref().unwrap_or(id)));
        // The mark voids what cloud-init remembers, so our own record has to be safe first.
        self.executor.save_state()?;
        let (writer, mark) = (&mut self.executor.writer, format!("{folder}/{OUR_MARK}"));
        let text = b"If this folder is removed, the next boot is a first boot.\n";
        let written = writer.write(&mark, text, 0o644, None);
        // Others may have made the folders above it, and not flushed them.
        let adopted = written.and_then(|_| [&folder, FOLDER].into_iter().try_for_each(|it| writer.adopt(it)));
        adopted.with_context(|| format!("writing {mark}"))?;
        selinux::relabel(root, &writer.take_touched())?;
        self.executor.record(&Change::CloudFolder(folder.clone()), false);
        Ok(Some(folder))
    }
}

struct Files<'a> {
    root: &'a Root,
    writer: Writer<'a>,
}

impl<'a> Files<'a> {
    fn change(root: &'a Root, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut files = Self { root, writer: Writer::unsynced(root) };
        change(&mut files)?;
        // Later files inherit the right label from this folder, and `restorecon` would cost every boot.
        let made = files.writer.take_touched();
        if made.iter().any(|path| *path == FOLDER[1..]) { selinux::relabel(root, &made) } else { Ok(()) }
    }

    fn status(&mut self, status: &Status) -> Result<()> {
        let is_over = status.status != Overall::Running;
        let is_linked = self.root.link_target(INSTANCE).is_some();
        let is_ours = self.root.exists(format!("{INSTANCE}/{OUR_MARK}"));
        // Removals come first, as they work on a full disk too.
        if !is_over {
            // cloud-init's own `boot-finished` is the evidence for a takeover, so only the link to it goes.
            self.remove(if is_linked && !is_ours { INSTANCE } else { BOOT_FINISHED })?;
            self.remove(&format!("{RUN}/result.json"))?;
            self.remove(&format!("{DATA}/result.json"))?;
        }
        let mut outcome = self.shared("status.json", progress::stages(status));
        if is_over {
            let errors = progress::errors(status, None);
            let result = json!({"datasource": progress::datasource(status), "errors": errors});
            outcome = outcome.and(self.shared("result.json", result));
        }
        // Those who wait must be released where no source gave an instance too.
        let has_no_instance = is_over && !is_ours && status.instance_id.is_none() && !is_linked;
        if has_no_instance {
            self.write(&format!("{FOLDER}/{NO_INSTANCE}/{OUR_MARK}"), b"", 0o644)?;
            self.link(INSTANCE, NO_INSTANCE)?;
        }
        if is_over && (is_ours || has_no_instance) {
            let line = format!("{:.2} - {} - v. firstlight\n", uptime(), progress::date_of(uptime()));
            // An empty file needs no room.
            let written = self.write(BOOT_FINISHED, line.as_bytes(), 0o644);
            outcome = outcome.and(written.or_else(|_| self.write(BOOT_FINISHED, b"", 0o644)));
        }
        outcome
    }

    fn shared(&mut self, name: &str, v1: Value) -> Result<()> {
        self.json(&format!("{DATA}/{name}"), &json!({"v1": v1}), 0o644)?;
        self.link(&format!("{RUN}/{name}"), &format!("../..{DATA}/{name}"))
    }

    fn instance_data(&mut self, mut data: Value) -> Result<()> {
        self.json(instance_data::SENSITIVE, &data, 0o600)?;
        instance_data::redact(&mut data);
        self.json(instance_data::PUBLIC, &data, 0o644)?;
        let cloud = instance_data::cloud_id(&data["v1"]);
        let name = format!("cloud-id-{}", file_name(&cloud));
        self.write(&format!("{RUN}/{name}"), format!("{cloud}\n").as_bytes(), 0o644)?;
        self.link(&format!("{RUN}/cloud-id"), &name)
    }

    fn json(&mut self, path: &str, value: &Value, mode: u32) -> Result<()> {
        self.write(path, format!("{value:#}\n").as_bytes(), mode)
    }

    fn write(&mut self, path: &str, contents: &[u8], mode: u32) -> Result<()> {
        named(path, self.writer.write(path, contents, mode, None))
    }

    fn link(&mut self, path: &str, target: &str) -> Result<()> {
        // A script that touched `boot-finished` to release its waiters may have made a folder here.
        if self.root.link_target(path).is_none() {
            self.remove(path)?;
        }
        named(path, self.writer.link(path, target))
    }

    fn remove(&mut self, path: &str) -> Result<()> {
        named(path, self.writer.remove(path))
    }
}

fn named(path: &str, outcome: io::Result<bool>) -> Result<()> {
    outcome.map(drop).with_context(|| format!("updating {path}"))
}
