//! Data that the platform awaits an answer to: taking it whenever it comes, and saying what became of it.

use super::Run;
use super::schedule::{SourceState, Trigger, schedule};
use super::source::Reading;
use super::status_log::StepReport;
use crate::base::Stage;
use crate::provider::{self, Applied};
use crate::steps::network;

impl Run<'_> {
    /// As `read_source`, after the early stage's work on anything that came too late for that stage.
    pub(super) fn catch_up_and_read_source(&mut self, mut state_was_lost: bool) -> Reading {
        self.catch_up(&mut state_was_lost);
        let reading = self.read_source(state_was_lost);
        // It may have come while the source was waiting for an address.
        if reading.state == SourceState::NeedsNetwork && self.catch_up(&mut state_was_lost) {
            return self.read_source(state_was_lost);
        }
        reading
    }

    /// The NICs may be disconnected until the answer, so nothing here counts on a network.
    fn catch_up(&mut self, state_was_lost: &mut bool) -> bool {
        let is_due = self.trigger.has_network()
            && self.trigger != Trigger::Chosen
            && !self.status_log.dry_run
            && provider::has_unanswered_data(self.context, self.instance.as_ref());
        if is_due {
            let trigger = std::mem::replace(&mut self.trigger, Trigger::Stage(Stage::Early));
            self.status_log.status.source = None;
            let reading = self.read_source(std::mem::take(state_was_lost));
            for job in schedule(self.trigger, reading.state, &self.boot_state()) {
                let _ = self.perform(job, &reading);
            }
            self.trigger = trigger;
        }
        is_due
    }

    pub(super) fn acknowledge(&mut self, reading: &Reading) {
        if self.reporter().is_some() {
            self.commit();
        }
        let reporter = self.provider.as_mut().and_then(|provider| provider.reporter());
        let Some(provider) = reporter.filter(|_| !self.status_log.dry_run) else { return };
        let mut report = StepReport::begin("acknowledge");
        let failed = self.status_log.status.steps.iter().filter(|step| !step.errors.is_empty());
        let failed_steps: Vec<&str> = failed.map(|step| step.name.as_str()).collect();
        // A network that would cut the owner off is refused with no more than a warning.
        let given = self.instance.as_ref().and_then(|instance| instance.network.as_ref()?.network.as_ref());
        let written = self.executor.state.instance.as_ref().and_then(|current| current.network.as_ref());
        let in_force = written.filter(|written| !written.without_nics || written.macs.is_empty());
        let applied = Applied {
            stored: self.instance.as_ref().filter(|_| reading.is_stored),
            network_failed: failed_steps.contains(&network::STEP.name)
                || given.is_some_and(|given| {
                    in_force.is_none_or(|in_force| in_force.network != given.clone().without_secrets())
                }),
            failed_steps: &failed_steps,
            steps_wait: reading.state.steps_wait(self.trigger),
            // A slow script must not use up the time for the answer.
            deadline: self.context.deadline().postponed(self.time_at_work),
        };
        report.conclude(self.context.runtime.block_on(provider.acknowledge(self.context, applied)));
        self.status_log.finish(report);
    }
}
