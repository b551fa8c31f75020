//! Loads the user-data, and runs the steps of a stage.

use super::Run;
use super::journal::Entry;
use crate::base::problem::Report;
use crate::instance::Instance;
use crate::plan::{Action, Phase, Plan};
use crate::run::status::Outcome;
use crate::state::Change;
use crate::steps::{self, Inputs, Step, UserData};
use crate::userdata::{Expanded, includes};

impl Run<'_> {
    /// Expands all layers. It may add the includes that it fetched to the instance.
    pub(super) fn load_user_data(&mut self, mode: includes::Mode) {
        let current = self.executor.state.instance.iter();
        let has_login = current
            .flat_map(|current| current.keys.values().flatten())
            .any(steps::ssh::authorized_keys::gives_a_login);
        let is_brief = mode == includes::Mode::Online && has_login && !self.journal.status.first_boot;
        let mode = if is_brief { includes::Mode::Brief } else { mode };
        let Some(instance) = &mut self.instance else { return };
        let baked = &self.context.config.cloud_cfg;
        let resolve = includes::resolve(self.context, instance, baked, &self.distribution, mode);
        let expanded = self.context.runtime.block_on(async { Ok(resolve.await) });
        self.user_data = Some(
            expanded
                .unwrap_or_else(|error| {
                    let mut report = Report::new("user-data");
                    report.error(None, format!("{error:#}"));
                    Expanded { problems: report.into_problems(), ..Expanded::default() }
                })
                .into(),
        );
    }

    /// Runs every step before the final stage. Returns whether most of them wait for the network instead.
    pub(super) fn provisioning_steps(&mut self, mut entry: Entry, network_is_up: bool) -> bool {
        let (Some(instance), Some(user_data)) = (&self.instance, &self.user_data) else { return false };
        // Half of the user-data could make an account that the other half forbids.
        let waits =
            !network_is_up && (user_data.is_incomplete || (instance.provisional && user_data.is_broken()));
        let is_whole = !instance.provisional;
        if waits {
            entry.summary = "waiting for the network".into();
        } else {
            entry.problems(&user_data.problems);
            let documents = instance.vendor_data.iter().chain(&instance.user_data);
            entry.summary = documents.map(|document| document.name.as_str()).collect::<Vec<_>>().join(", ");
        }
        self.journal.finish(entry);
        self.run_steps(|phase| if waits { phase == Phase::Network } else { !phase.is_final() });
        if !waits && is_whole {
            self.seal(Phase::Accounts);
        }
        waits
    }

    pub(super) fn final_steps(&mut self) {
        self.run_steps(Phase::is_final);
        if self.context.root.is_live() {
            self.seal(Phase::Commands);
        }
    }

    pub(super) fn has_final_work(&self) -> bool {
        let mut steps = steps::all().into_iter().filter(|step| step.phase.is_final());
        steps.any(|step| self.plan(step).is_some_and(|plan| !plan.is_empty()))
    }

    fn run_steps(&mut self, is_now: impl Fn(Phase) -> bool) {
        for step in steps::all().into_iter().filter(|step| is_now(step.phase)) {
            let entry = Entry::begin(step.name);
            let Some(plan) = self.plan(step) else { return };
            // A command can take long, or look at the status itself.
            if plan.tasks.iter().flatten().flatten().any(|action| matches!(action, Action::Command(_))) {
                self.save_status();
            }
            self.carry_out(entry, plan);
        }
    }

    fn plan(&self, step: &Step) -> Option<Plan> {
        let state = &self.executor.state;
        let inputs = Inputs {
            context: self.context,
            distribution: &self.distribution,
            instance: self.instance.as_ref()?,
            user_data: self.user_data.as_ref()?,
            state,
            current: state.instance.as_ref()?,
            phase: step.phase,
            is_dry_run: self.journal.dry_run,
        };
        let mut plan = Plan::default();
        if let Err(error) = (step.plan)(&inputs, &mut plan) {
            plan.tasks.push(Err(error));
        }
        Some(plan)
    }

    /// Closes the instance to changed user-data, unless some of this may have to be tried again.
    fn seal(&mut self, phase: Phase) {
        let has_user_data = self.instance.as_ref().is_some_and(Instance::has_whole_user_data);
        let is_broken = self.user_data.as_ref().is_none_or(UserData::is_broken);
        // A command that ran to its end is finished, whatever its exit code.
        let retried: Vec<&str> = steps::all()
            .into_iter()
            .filter(|step| step.phase > Phase::Network)
            .map(|step| step.name)
            .collect();
        let has_failed =
            self.journal.status.steps.iter().filter(|step| retried.contains(&step.name.as_str())).any(
                |step| {
                    step.status == Outcome::Error
                        && step.commands.iter().filter(|command| command.exit_code != 0).count()
                            < step.errors.len()
                },
            );
        if has_user_data && !is_broken && !has_failed {
            let mut plan = Plan::default();
            plan.task([Action::Record(Change::Done(phase.seal().into()))]);
            self.carry_out(Entry::begin("record"), plan);
        }
    }
}
