//! A run of `firstlight apply`: detect, fetch, plan, carry out, record, check in.

mod acknowledge;
mod check_in;
mod clean;
pub mod cloud_init;
mod devices;
mod diff;
mod download;
mod execute;
mod hotplug;
mod schedule;
mod source;
pub mod status;
mod status_log;
mod steps;
pub mod user_data;

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;

pub use check_in::check_in;
pub use clean::{Also, clean, reboot};
pub use execute::without_state;
pub use hotplug::hotplug;
pub use schedule::Trigger;

use crate::base::Stage;
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::Phase;
use crate::provider::{Provider, Reporter};
use crate::run::status::Status;
use crate::state::{Store, Stored};
use crate::steps::UserData;
use crate::system::lock::Lock;
use crate::system::{Distribution, Writer};
use crate::transport::tunnel;
use execute::Executor;
use schedule::{BootState, Job, SourceState, schedule};
use source::Reading;
use status_log::{StatusLog, StepReport};

pub struct Finished {
    pub failed: bool,
    /// There is no source and no earlier instance.
    pub no_platform: bool,
    /// The diff, after a dry run.
    pub preview: Option<String>,
    /// Whether the instance is new, in words.
    pub which_instance: Option<String>,
    /// The steps that failed in an earlier run, and that this one has passed over.
    pub failed_earlier: Vec<status::Step>,
}

/// Runs one stage, or all of them. An error means that the run could not start.
pub fn apply(context: &Context, trigger: Trigger, dry_run: bool) -> Result<Finished> {
    let Context { root, log, .. } = context;
    let lock = if dry_run { None } else { Some(Lock::take(root, context.deadline().remaining(), log)?) };
    let stage = match trigger {
        Trigger::Stage(stage) => stage,
        Trigger::AllStages => Stage::Early,
        Trigger::Chosen => Stage::Final,
    };
    let mut stored = Store(root).load().inspect_err(|error| {
        if !dry_run {
            // The caller reports the error itself, which matters more than this copy of it.
            let mut status = status_log::refusal(stage, error);
            let _ = status.save(&mut Writer::unsynced(root));
            cloud_init::publish_refusal(context, &status);
        }
    })?;
    cloud_init::heed_removal(context, trigger, dry_run, &mut stored);
    let Stored { mut state, instance, mut lost, warnings } = stored;
    let so_far = || Status::load(root).unwrap_or_default();
    let status = match trigger {
        Trigger::AllStages => Status::default(),
        // The initramfs may have met the instance first, in this same boot.
        Trigger::Stage(Stage::Early) => Status { first_boot: so_far().first_boot, ..Status::default() },
        Trigger::Stage(_) | Trigger::Chosen => so_far(),
    };
    state.this_boot.clone_from(&status.commands_run);
    if let Some(current) = &mut state.instance {
        current.progress.notice_changes(root);
    }
    let mut run = Run {
        context,
        trigger,
        distribution: Distribution::of(root),
        executor: Executor::new(context, state, dry_run),
        status_log: StatusLog { log, status, stage, dry_run, failed: false },
        provider: None,
        instance,
        user_data: None,
        time_at_work: Duration::ZERO,
        which_instance: None,
        has_all_devices: false,
    };
    if !trigger.has_network() {
        // Should this run be killed, the later stages start and finish its work.
        run.status_log.status.pending = vec![Stage::Online, Stage::Final];
    }
    // A user's command may run chosen steps, and the stage that started it is not over then.
    let caller = run.status_log.status.pid.filter(|_| trigger == Trigger::Chosen);
    let callers_step = run.status_log.status.running.take().filter(|_| caller.is_some());
    run.status_log.status.pid = Some(std::process::id().cast_signed());
    run.save_status();

    let mut report = StepReport::begin("setup");
    report.problems(&context.config.problems);
    report.effects.warnings.extend(warnings);
    run.status_log.finish(report);

    if run.status_log.status.source.is_none() {
        run.await_seed();
    }
    let reading = loop {
        let reading = run.catch_up_and_read_source(std::mem::take(&mut lost));
        run.publish_instance();
        let jobs = schedule(trigger, reading.state, &run.boot_state());
        if jobs.into_iter().try_for_each(|job| run.perform(job, &reading)).is_continue() {
            break reading;
        }
    };

    let mut report = StepReport::begin("record");
    run.executor.end_run(&mut report.effects);
    if !dry_run && trigger != Trigger::Chosen && run.status_log.status.pending.is_empty() {
        report.effects.note(tunnel::close(context));
    }
    run.status_log.finish(report);
    (run.status_log.status.pid, run.status_log.status.running) = (caller, callers_step);
    run.save_status();
    drop(lock);
    if let Some(Err(error)) = run.executor.at_exit.as_ref().map(execute::run) {
        let mut report = StepReport::begin("power-state");
        report.effects.note(Err(error));
        run.status_log.finish(report);
        run.save_status();
    }
    let no_platform = reading.state == SourceState::NoPlatform;
    Ok(Finished {
        failed: run.status_log.failed,
        no_platform,
        preview: run.executor.preview,
        which_instance: run.which_instance,
        failed_earlier: run.status_log.status.steps.into_iter().filter(|step| step.is_earlier).collect(),
    })
}

struct Run<'a> {
    context: &'a Context,
    trigger: Trigger,
    distribution: Distribution,
    executor: Executor<'a>,
    status_log: StatusLog<'a>,
    provider: Option<Box<dyn Provider>>,
    /// The platform's data: this boot's if there is any, or else the stored copy.
    instance: Option<Instance>,
    user_data: Option<UserData>,
    /// Spent on the steps, as opposed to waiting for sources.
    time_at_work: Duration,
    has_all_devices: bool,
    which_instance: Option<String>,
}

impl Run<'_> {
    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        self.provider.as_mut()?.reporter()
    }

    fn boot_state(&mut self) -> BootState {
        let is_owed = self.owes_first_report();
        let reporter = self.provider.as_mut().and_then(|provider| provider.reporter());
        let reporter = reporter.filter(|reporter| is_owed || !reporter.reports_once());
        let mut check_ins = vec![Stage::Online, Stage::Final];
        check_ins.retain(|stage| {
            reporter.as_ref().is_some_and(|it| it.checks_in_at(*stage, self.instance.as_ref()))
        });
        BootState {
            has_provider: self.provider.is_some(),
            check_ins,
            disc_may_come: self.context.machine.is_real(),
        }
    }

    /// Breaks if the source has to be read again first.
    fn perform(&mut self, job: Job, reading: &Reading) -> ControlFlow<()> {
        match job {
            Job::FirstNetwork => self.first_network(reading.network.as_ref()),
            Job::NetworkSteps => self.network_steps(),
            Job::SetupSteps => {
                self.network_steps();
                self.wait_for_network()?;
                self.run_steps(|step| step.phase > Phase::Network && !step.phase.is_final());
                self.retake_snapshots();
            }
            Job::ChosenSteps => {
                let only = &self.context.choices.only;
                self.run_steps(|step| only.iter().any(|name| step.answers_to(name)));
            }
            Job::CloseSetup => self.close_user_data(Phase::Accounts),
            Job::Acknowledge => self.acknowledge(reading),
            Job::NoteSource => {
                // The stored copy has no password, so to report on a run that failed takes the source again.
                let must_report =
                    self.status_log.failed && self.reporter().is_some_and(|it| it.reports_failure());
                self.status_log.status.source =
                    reading.name.clone().filter(|_| self.trigger.has_network() || !must_report);
            }
            Job::SetPending(stages) => self.status_log.status.pending = stages,
            Job::Enter(stage) => self.status_log.stage = stage,
            Job::DeferFinalSteps | Job::DeferOrCloseFinalSteps if self.has_final_work() => {
                self.status_log.status.pending.push(Stage::Final);
            }
            Job::DeferFinalSteps => {}
            Job::FinalSteps if !self.await_final_steps() => {}
            Job::FinalSteps | Job::DeferOrCloseFinalSteps => {
                self.run_steps(|step| step.phase.is_final());
                if self.context.root.is_live() {
                    self.close_user_data(Phase::Commands);
                }
            }
            Job::CheckIn => self.check_in(),
        }
        ControlFlow::Continue(())
    }

    fn recall_failures(&mut self) {
        let current = self.executor.state.instance.iter();
        self.status_log.status.recall(current.flat_map(|current| current.failures.values()));
    }

    fn show_as_running(&mut self, report: &StepReport) {
        self.status_log.status.running = Some(report.running());
        self.save_status();
    }

    fn save_status(&mut self) {
        self.recall_failures();
        self.status_log.status.lacks_instance = self.executor.state.instance.is_none();
        self.status_log.status.commands_run.clone_from(&self.executor.state.this_boot);
        self.status_log.status.stage = self.status_log.status.pid.map(|_| self.status_log.stage);
        // First, so that whoever sees the status `done` finds cloud-init's files too.
        self.publish_status();
        let saved = self.executor.save_status(&mut self.status_log.status);
        self.note_saving(saved);
    }

    fn note_saving(&mut self, result: Result<()>) {
        let mut report = StepReport::begin("record");
        report.effects.note(result);
        self.status_log.finish(report);
    }
}
