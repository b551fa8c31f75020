//! Reads the source, and decides whether the instance is new.

use anyhow::Result;
use slog::{debug, info};

use super::Run;
use super::check_in::FIRST_REPORT;
use super::schedule::{SourceState, Trigger};
use super::status_log::StepReport;
use crate::base::{Stage, quote};
use crate::instance::{Instance, NetworkData};
use crate::plan::{Frequency, Phase, Work};
use crate::provider::{self, Fetched, Request, Wants};
use crate::state::{Change, Progress, cloud_init};
use crate::steps;
use crate::steps::ssh::host_keys;
use crate::userdata::includes::Mode;

/// Requested if the run that met the instance had only some steps to do.
const FIRST_BOOT: Work = Work::new("first-boot", Frequency::OnRequest);

pub struct Reading {
    pub state: SourceState,
    /// Where the data came from, unless the source has to be read again.
    pub name: Option<String>,
    /// How to reach a source that needs the network.
    pub network: Option<NetworkData>,
    /// A copy of the instance is safely on the disk.
    pub is_stored: bool,
}

impl Run<'_> {
    /// Leaves the provider, the instance and its user-data in `self`.
    pub(super) fn read_source(&mut self, mut state_was_lost: bool) -> Reading {
        let detection = provider::detect(self.context, self.instance.as_ref())
            .map(|found| self.provider = found.map(|found| found.provider));
        let mut reading =
            Reading { state: SourceState::Applied, name: None, network: None, is_stored: false };
        // A later stage works from what an earlier one of this boot stored, unless it is told otherwise.
        // An outage that kept the report back may have kept a source back too.
        let is_read = self.status_log.status.source.is_some() && !self.is_retrying_check_in();
        if is_read && !self.context.choices.change_the_outcome() {
            self.load_user_data(Mode::Stored);
            return reading;
        }
        let mut report = StepReport::begin("fetch");
        if self.trigger.has_network() && !self.status_log.dry_run {
            self.show_as_running(&report);
        }
        let mut includes = Mode::Stored;
        let mut stored = None;
        reading.state = SourceState::NoData;
        match detection.and_then(|()| self.fetch()) {
            Ok(Fetched::Instance(instance)) => {
                report.problems(&instance.problems);
                report.effects.changed = true;
                report.summary = format!("{} from {}", instance.platform, instance.source);
                reading.name = Some(instance.source.clone());
                // With the state lost, the stored reading still tells a new instance.
                state_was_lost &=
                    self.instance.as_ref().is_none_or(|old| instance.id.is_none() || old.id == instance.id);
                includes = if self.trigger.has_network() { Mode::Online } else { Mode::Offline };
                let id = instance.id.clone();
                stored = self.instance.replace(*instance).filter(|stored| stored.id == id);
            }
            Ok(Fetched::NeedsNetwork) => reading.state = SourceState::NeedsNetwork,
            Ok(Fetched::NeedsNetworkFrom(data)) => {
                (reading.state, reading.network) = (SourceState::NeedsNetwork, Some(*data))
            }
            Ok(Fetched::Absent(why)) if self.instance.is_some() || self.executor.state.instance.is_some() => {
                report.summary = format!("{why}; keeping the earlier instance");
                reading.name = Some("the stored copy".into());
            }
            Ok(Fetched::Absent(why)) if self.context.choices.provider.is_some() => {
                report.effects.errors.push(why)
            }
            Ok(Fetched::Absent(why)) => (report.summary, reading.state) = (why, SourceState::NoPlatform),
            Err(error) => {
                report.effects.note(Err(error));
                reading.state = SourceState::Failed;
            }
        }
        if self.instance.is_none() && reading.network.is_none() {
            reading.network = provider::own_network(self.context);
        }
        if reading.state == SourceState::NeedsNetwork {
            report.summary = "waiting for the network".into();
            self.status_log.finish(report);
            return reading;
        }
        reading.is_stored = self.adopt(state_was_lost, stored.as_ref(), &mut report);
        self.recall_failures();
        self.status_log.finish(report);
        self.read_user_data(includes, stored, &mut reading);
        reading
    }

    fn fetch(&mut self) -> Result<Fetched> {
        let first_report = self.owes_first_report();
        let Some(provider) = &mut self.provider else {
            return Ok(Fetched::Absent("no platform was detected".into()));
        };
        self.status_log.status.platform = Some(provider.name().to_owned());
        let (context, network_is_up) = (self.context, self.trigger.has_network());
        if self.trigger == Trigger::Stage(Stage::Online) && self.instance.is_none() {
            info!(context.log, "fetch has started: reading {}", provider.name());
        }
        // Attributes can cost a round trip, and provisioning uses none.
        let provisioning = !self.status_log.dry_run && self.trigger != Trigger::Chosen;
        let wants = Wants {
            attributes: false,
            check_in: network_is_up && provisioning,
            provisioning,
            first_report,
            ..Wants::ALL
        };
        provider::fetch(
            &mut **provider,
            Request { context, network_is_up, wants, earlier: self.instance.as_ref() },
        )
    }

    /// Stores a new instance before anything is done about it, and says whether that worked.
    fn adopt(&mut self, state_was_lost: bool, stored: Option<&Instance>, report: &mut StepReport) -> bool {
        let earlier_errors = report.effects.errors.len();
        let is_awaited = self.reporter().is_some_and(|it| it.reports_failure() || it.reports_once());
        let (state, status) = (&mut self.executor.state, &mut self.status_log.status);
        if let Some(instance) = &self.instance {
            let is_taken_over = state.instance.is_none()
                && !state.ignores_cloud_init
                && cloud_init::finished_instance(&self.context.root)
                    .is_some_and(|theirs| instance.has_id(&theirs));
            if is_taken_over {
                report.summary.push_str("; cloud-init has provisioned this instance already");
            }
            let was_provisioned = state_was_lost || is_taken_over;
            let last = state.instance.as_ref().and_then(|current| current.id.clone());
            let is_new = state.adopt(instance, steps::release()) && !was_provisioned;
            if state_was_lost {
                state.recover(
                    stored.into_iter().chain([instance]).flat_map(|it| it.ssh_keys.clone()).collect(),
                );
            }
            if was_provisioned {
                // Running a user's commands twice could do more harm than not at all.
                for work in [
                    host_keys::REPLACE,
                    steps::OVERWRITES,
                    Phase::Accounts.user_data(),
                    Phase::Commands.user_data(),
                ] {
                    state.record(&Change::Progress(work.key, Progress::Done));
                }
            }
            for work in steps::passwords::OF_PLATFORM.into_iter().filter(|_| is_taken_over) {
                state.record(&Change::Progress(work.key, Progress::Done));
            }
            if is_new && is_awaited {
                state.record(&Change::Progress(FIRST_REPORT.key, Progress::Requested));
            }
            if let (Some(current), Some(user)) = (&mut state.instance, &self.context.choices.user) {
                current.user = Some(user.clone());
            }
            let which = which_instance(is_new, instance.id.as_deref(), last.as_deref());
            if self.status_log.dry_run {
                info!(self.context.log, "{which}");
            } else {
                debug!(self.context.log, "{which}");
            }
            self.which_instance = Some(which);
            let is_chosen = self.trigger == Trigger::Chosen;
            let was_put_off = !is_chosen && *state.progress(&FIRST_BOOT.key) == Progress::Requested;
            if is_chosen && is_new {
                report.notes.push(
                    "this is a new instance; the next boot or `apply` does the rest of its work".into(),
                );
                state.record(&Change::Progress(FIRST_BOOT.key, Progress::Requested));
            } else if was_put_off {
                state.record(&Change::Progress(FIRST_BOOT.key, Progress::Done));
            }
            status.first_boot |= is_new || was_put_off;
            // A copy of the same instance is replaced only once its documents have proved usable.
            if stored.is_none() {
                report.effects.note(self.executor.save_instance(instance));
            }
            report.effects.note(self.executor.save_state());
        }
        if let Some(current) = &self.executor.state.instance {
            status.platform = Some(current.platform.clone());
            status.instance_id.clone_from(&current.id);
        }
        report.effects.errors.len() == earlier_errors
    }
}

fn which_instance(is_new: bool, id: Option<&str>, last: Option<&str>) -> String {
    let shown = |id: Option<&str>| id.map_or("none".into(), quote);
    let kind = if is_new { "a new instance" } else { "the same instance" };
    format!("{kind}: its id is {}, and the stored id is {}", shown(id), shown(last))
}
