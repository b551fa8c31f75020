//! Plans each step just before it is carried out, so that it sees what earlier steps did.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slog::info;

use super::status::{self, Outcome};
use super::status_log::StepReport;
use super::{Run, Trigger, diff};
use crate::base::Stage;
use crate::config::{Choices, Context};
use crate::instance::{Instance, NetworkData};
use crate::plan::{Action, Engine, Phase, Plan, Task};
use crate::provider;
use crate::state::{Change, Current, Progress};
use crate::steps::{self, Inputs, Step, UserData, network};
use crate::system::{Writer, command};
use crate::transport::retry::poll_until;
use crate::transport::routes;

impl Run<'_> {
    pub(super) fn run_steps(&mut self, is_now: impl Fn(&Step) -> bool) {
        let blank = self.executor.state.instance.as_ref().map(|_| Current::default());
        for step in steps::all().into_iter().filter(|step| is_now(step)) {
            let mut report = StepReport::begin(step.name);
            // A template's build runs `clean` from a command, and still ends with its `power_state`.
            let if_forgotten = blank.as_ref().filter(|_| step.phase >= Phase::Last);
            let Some(inputs) = self.inputs(step, if_forgotten) else { continue };
            let tasks = report.take(step.plan(&inputs));
            // Its failed work is now either tried again, or no longer asked for.
            let Choices { only, again, .. } = &self.context.choices;
            let is_whole =
                *again && only.iter().any(|name| name == step.name) && !inputs.user_data.is_broken();
            if is_whole && self.context.root.is_live() && !self.status_log.dry_run {
                self.executor.record(&Change::Retried(step.name), false);
                self.status_log.status.steps.retain(|earlier| earlier.name != step.name);
            }
            self.carry_out(report, tasks);
        }
    }

    pub(super) fn has_final_work(&self) -> bool {
        let mut steps = steps::all().into_iter().filter(|step| step.phase.is_final());
        steps.any(|step| self.inputs(step, None).is_some_and(|inputs| !step.plan(&inputs).is_empty()))
    }

    /// Whether they may run now. A command has only one run, so it does not start without what it needs.
    pub(super) fn await_final_steps(&mut self) -> bool {
        if self.reporter().is_some() {
            self.commit();
        }
        let reporter = self.provider.as_mut().and_then(|provider| provider.reporter());
        let Some((provider, instance)) = reporter.zip(self.instance.as_ref()) else { return true };
        let mut report = StepReport::begin("wait");
        if !self.status_log.dry_run {
            report
                .conclude(self.context.runtime.block_on(provider.before_final_steps(self.context, instance)));
        }
        let may_run = report.effects.errors.is_empty();
        self.status_log.finish(report);
        may_run
    }

    /// Not after the final stage: by then the owner can log in, and their commands run.
    pub(super) fn retake_snapshots(&mut self) {
        let Some(current) = &self.executor.state.instance else { return };
        let actions = Ok(current
            .progress
            .retake_snapshots(&self.context.root)
            .into_iter()
            .map(Action::Record)
            .collect());
        self.carry_out(StepReport::begin("record"), vec![Task { work: None, actions }]);
    }

    pub(super) fn network_steps(&mut self) {
        if self.inputs(&network::STEP, None).is_some_and(|inputs| inputs.need_every_device()) {
            self.await_all_devices();
        }
        self.await_nics(self.instance.as_ref().and_then(|instance| instance.network.clone()).as_ref());
        self.run_steps(|step| step.phase == Phase::Network);
        let inputs = self.inputs(&network::STEP, None);
        self.status_log.status.follows_new_nics = inputs
            .is_some_and(|inputs| inputs.config().network.follows_new_nics(self.context, inputs.instance));
    }

    /// From `data`, or else the DHCP fallback.
    pub(super) fn first_network(&mut self, data: Option<&NetworkData>) {
        self.await_nics(data);
        let mut report = StepReport::begin(network::STEP.name);
        let mut plan = Plan::new(self.engine(&network::STEP));
        network::first(self.context, data, &mut plan);
        let tasks = report.take(plan);
        self.carry_out(report, tasks);
    }

    /// Closes the instance to changed user-data, unless some of this may have to be tried again.
    pub(super) fn close_user_data(&mut self, phase: Phase) {
        let has_user_data = self.instance.as_ref().is_some_and(Instance::has_whole_user_data);
        // While nobody can log in, the key may be in whatever drew a warning.
        let is_read = self.user_data.as_ref().is_some_and(if self.has_login() {
            UserData::is_read
        } else {
            UserData::is_flawless
        });
        let will_be_retried = |done: &status::Step| {
            // A command that ran to its end is finished, whatever its exit code.
            let failed_commands = done.commands.iter().filter(|command| command.exit_code != 0).count();
            done.status == Outcome::Error
                && !done.is_earlier
                && failed_commands < done.errors.len()
                && steps::all().iter().any(|step| step.name == done.name && step.phase > Phase::Network)
        };
        if has_user_data && is_read && !self.status_log.status.steps.iter().any(will_be_retried) {
            self.record(phase.user_data().record(Progress::Done));
        }
    }

    pub(super) fn record(&mut self, record: Action) {
        self.carry_out(StepReport::begin("record"), vec![Task { work: None, actions: Ok(vec![record]) }]);
    }

    /// Before the platform is told anything, or is waited for.
    pub(super) fn commit(&mut self) {
        let mut report = StepReport::begin("record");
        self.executor.commit(&mut report.effects);
        self.status_log.finish(report);
    }

    pub(super) fn engine(&self, step: &Step) -> Engine<'_> {
        let Choices { only, again, .. } = &self.context.choices;
        // Work that is asked for by name does not start because of an upgrade.
        let since = if only.is_empty() { step.since } else { 0 };
        let state = &self.executor.state;
        let is_mending =
            state.instance.iter().flat_map(|it| it.failures.values()).any(|it| it.step == step.name);
        Engine { state, phase: step.phase, since, again: *again, is_mending }
    }

    pub(super) fn steps_need_network(&self) -> bool {
        self.inputs(&network::STEP, None).is_some_and(|inputs| inputs.need_the_network())
    }

    /// The online stage starts as soon as the network does, and only a source is retried until it is up.
    /// Breaks if the platform hands over data meanwhile, which may be what brings the network.
    pub(super) fn wait_for_network(&mut self) -> ControlFlow<()> {
        if self.trigger != Trigger::Stage(Stage::Online)
            || self.status_log.dry_run
            || !self.steps_need_network()
        {
            return ControlFlow::Continue(());
        }
        let mut report = StepReport::begin("wait-for-network");
        self.show_as_running(&report);
        let (context, instance) = (self.context, self.instance.as_ref());
        let had_data = provider::has_unanswered_data(context, instance);
        let has_news = || !had_data && provider::has_unanswered_data(context, instance);
        let outcome = context.runtime.block_on(async {
            Ok(tokio::select! {
                is_up = routes::wait_for_gateway(context) => ControlFlow::Continue(is_up),
                () = poll_until(Duration::from_millis(250), has_news) => ControlFlow::Break(()),
            })
        });
        if let Ok(ControlFlow::Continue(false)) = outcome {
            let cause = "no network came up, so boot commands and downloads go on without one";
            report.effects.warnings.push(cause.into());
        }
        self.status_log.status.running = None;
        self.status_log.finish(report);
        outcome.map_or(ControlFlow::Continue(()), |flow| flow.map_continue(drop))
    }

    fn inputs<'a>(&'a self, step: &Step, if_forgotten: Option<&'a Current>) -> Option<Inputs<'a>> {
        Some(Inputs {
            context: self.context,
            distribution: &self.distribution,
            instance: self.instance.as_ref()?,
            user_data: self.user_data.as_ref()?,
            current: self.executor.state.instance.as_ref().or(if_forgotten)?,
            engine: self.engine(step),
        })
    }

    fn carry_out(&mut self, mut report: StepReport, mut tasks: Vec<Task>) {
        let started = Instant::now();
        self.executor.seed_origin = self.instance.as_ref().and_then(|instance| instance.seed_origin.clone());
        self.executor.step = (report.name.clone(), self.status_log.stage);
        self.executor.begin_step(&mut tasks, &mut report.effects);
        for task in tasks {
            if self.executor.is_ready_for(&task) {
                task.long_action().into_iter().for_each(|action| self.announce(&report, action));
                self.executor.task(task, &mut report.effects);
            }
        }
        self.executor.end_step(&mut report.effects);
        self.time_at_work += started.elapsed();
        self.status_log.finish(report);
    }

    fn announce(&mut self, report: &StepReport, action: &Action) {
        if self.status_log.dry_run {
            return;
        }
        let Context { root, log, .. } = self.context;
        let mut running = report.running();
        if let Action::Command(command) = action {
            info!(log, "{} has started; its output goes to {}", command.name, command.log());
            // Whoever follows the log must not be shown that of an earlier run.
            command::logs(&command.log()).iter().for_each(|old| _ = Writer::unsynced(root).remove(old));
            (running.command, running.output) = (Some(command.name.clone()), Some(command.log()));
        } else {
            info!(log, "{} has started: {}", report.name, diff::headline(action));
        }
        self.status_log.status.running = Some(running);
        self.save_status();
    }
}
