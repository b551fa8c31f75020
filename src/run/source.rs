//! Fetches, decides whether the instance is new, and runs the provisioning steps.

use anyhow::Result;
use slog::debug;

use super::Run;
use super::journal::Entry;
use crate::base::Stage;
use crate::instance::NetworkData;
use crate::plan::{Phase, Plan};
use crate::provider::{self, Fetched, Request, Wants};
use crate::state::{Change, cloud_init};
use crate::steps;
use crate::userdata::includes::Mode;

impl Run<'_> {
    /// Returns whether the source has to be read, or looked for, again once the network is up.
    pub(super) fn provision(&mut self, detection: Result<()>, only: Option<Stage>) -> bool {
        let mut entry = Entry::begin("fetch");
        let fetched = detection.and_then(|()| self.fetch(only));
        let is_broken = fetched.is_err();
        let has_earlier = self.instance.is_some() || self.executor.state.instance.is_some();
        let network_is_up = only != Some(Stage::Early);
        let earlier_id = self.instance.as_ref().map(|earlier| earlier.id.clone());
        let mut includes = Mode::Stored;
        let mut source = None;
        match fetched {
            Ok(Fetched::Instance(instance)) => {
                entry.problems(&instance.problems);
                entry.effects.changed = true;
                entry.summary = format!("{} from {}", instance.platform, instance.source);
                source = (!instance.provisional).then(|| instance.source.clone());
                // With the state lost, the stored reading still tells a new instance.
                self.state_was_lost &=
                    earlier_id.is_none_or(|earlier| instance.id.is_none() || earlier == instance.id);
                includes = if network_is_up { Mode::Online } else { Mode::Offline };
                self.instance = Some(*instance);
            }
            Ok(Fetched::NeedsNetwork) => return self.await_network(entry, None),
            Ok(Fetched::NeedsNetworkFrom(data)) => return self.await_network(entry, Some(&data)),
            Ok(Fetched::Absent(why)) if has_earlier => {
                entry.summary = format!("{why}; keeping the earlier instance");
                source = Some("the stored copy".into());
            }
            Ok(Fetched::Absent(why)) if self.context.choices.provider.is_some() => {
                entry.effects.errors.push(why)
            }
            Ok(Fetched::Absent(why)) => {
                entry.summary = why;
                self.no_platform = true;
            }
            Err(error) => entry.effects.note(Err(error)),
        }
        let mut is_stored = self.adopt(&mut entry);
        self.journal.finish(entry);
        let mut waits = false;
        if self.instance.is_some() {
            let mut entry = Entry::begin("user-data");
            self.load_user_data(includes);
            // A power cut came before the includes were fetched.
            if includes == Mode::Stored
                && network_is_up
                && self.user_data.as_ref().is_some_and(|data| data.is_incomplete)
            {
                self.load_user_data(Mode::Online);
            }
            if let Some(instance) =
                self.instance.as_ref().filter(|instance| is_stored && !instance.includes.is_empty())
            {
                entry.effects.note(self.executor.save_instance(instance));
                is_stored = entry.effects.errors.is_empty();
            }
            waits = self.provisioning_steps(entry, network_is_up);
        } else if self.provider.is_some() && (!is_broken || self.checks_in_at(Stage::Online)) {
            // Even a failure is to be reported, and that takes a network.
            self.first_network(None);
        }
        self.acknowledge(is_stored);
        // The stored copy has no password, so a verdict on a run that failed needs the source again.
        let reports_failure = self
            .provider
            .as_mut()
            .and_then(|provider| provider.reporter())
            .is_some_and(|provider| provider.reports_failure());
        let tries_again = !network_is_up && reports_failure && self.journal.failed;
        // Set only now: if this run is killed, the next stage must not take its work for done.
        self.journal.status.source = source.filter(|_| !waits && !tries_again);
        // A USB disc, such as a BMC's virtual media, can appear after udev has settled.
        let may_come_late = self.no_platform && !network_is_up && self.context.machine.is_real();
        waits || may_come_late || self.instance.as_ref().is_some_and(|instance| instance.provisional)
    }

    fn fetch(&mut self, only: Option<Stage>) -> Result<Fetched> {
        let Some(provider) = &mut self.provider else {
            return Ok(Fetched::Absent("no platform was detected".into()));
        };
        self.journal.status.platform = Some(provider.name().to_owned());
        let network_is_up = only != Some(Stage::Early);
        // Attributes can cost a round trip, and provisioning uses none.
        let wants =
            Wants { attributes: false, check_in: network_is_up && !self.journal.dry_run, ..Wants::ALL };
        provider::fetch(
            &mut **provider,
            Request { context: self.context, network_is_up, wants, earlier: self.instance.as_ref() },
        )
    }

    /// Stores the instance before anything is done about it, and says whether that worked.
    fn adopt(&mut self, entry: &mut Entry) -> bool {
        let earlier_errors = entry.effects.errors.len();
        let (state, status) = (&mut self.executor.state, &mut self.journal.status);
        if let Some(instance) = &self.instance {
            let is_taken_over = state.instance.is_none()
                && !state.ignores_cloud_init
                && cloud_init::finished_instance(&self.context.root)
                    .zip(instance.id.as_ref())
                    .is_some_and(|(theirs, ours)| theirs.eq_ignore_ascii_case(ours));
            if is_taken_over {
                entry.summary.push_str("; cloud-init has provisioned this instance already");
            }
            let was_provisioned = self.state_was_lost || is_taken_over;
            let is_new = state.adopt(instance) && !was_provisioned;
            if was_provisioned {
                // Running a user's commands twice could do more harm than not at all.
                for work in [steps::ssh::host_keys::STEP.name, Phase::Accounts.seal(), Phase::Commands.seal()]
                {
                    state.record(&Change::Done(work.into()));
                }
            }
            if let (Some(current), Some(user)) = (&mut state.instance, &self.context.choices.user) {
                current.user = Some(user.clone());
            }
            debug!(self.context.log, "{} instance", if is_new { "a new" } else { "the same" });
            status.first_boot |= is_new;
            entry.effects.note(self.executor.save_instance(instance));
            entry.effects.note(self.executor.save_state());
        }
        if let Some(current) = &self.executor.state.instance {
            status.platform = Some(current.platform.clone());
            status.instance_id.clone_from(&current.id);
        }
        entry.effects.errors.len() == earlier_errors
    }

    fn await_network(&mut self, mut entry: Entry, data: Option<&NetworkData>) -> bool {
        entry.summary = "waiting for the network".into();
        self.journal.finish(entry);
        self.first_network(data);
        true
    }

    /// A network for a machine that has no instance yet: from `data`, or else the DHCP fallback.
    fn first_network(&mut self, data: Option<&NetworkData>) {
        let entry = Entry::begin(steps::network::STEP.name);
        let mut plan = Plan::default();
        steps::network::first(self.context, &self.executor.state.owned, data, &mut plan);
        self.carry_out(entry, plan);
    }
}
