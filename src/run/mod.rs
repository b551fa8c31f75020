//! A run of `firstlight apply`: detect, fetch, plan, carry out, record, check in.

mod check_in;
mod clean;
mod diff;
mod execute;
mod journal;
mod source;
pub mod status;
mod user_data;

use std::time::{Duration, Instant};

use anyhow::Result;

pub use check_in::check_in;
pub use clean::{Also, clean};
pub use execute::without_state;

use crate::base::Stage;
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::Plan;
use crate::provider::{self, Provider};
use crate::run::status::Status;
use crate::state::{Store, Stored};
use crate::steps::UserData;
use crate::system::files::Writer;
use crate::system::lock::Lock;
use crate::system::os_release::Distribution;
use crate::userdata::includes;
use execute::Executor;
use journal::{Entry, Journal};

pub struct Finished {
    pub failed: bool,
    /// There is no source and no earlier instance.
    pub no_platform: bool,
    /// The diff, after a dry run.
    pub preview: Option<String>,
}

/// Runs one stage, or all of them. An error means that the run could not start.
pub fn apply(context: &Context, only: Option<Stage>, dry_run: bool) -> Result<Finished> {
    let Context { root, log, .. } = context;
    let _lock = if dry_run { None } else { Some(Lock::take(root, context.deadline.remaining(), log)?) };
    let stage = only.unwrap_or(Stage::Early);
    let Stored { mut state, instance, lost, warnings } = Store(root).load().inspect_err(|error| {
        if !dry_run {
            // The caller reports the error itself, which matters more than this copy of it.
            let _ = journal::refusal(stage, error).save(&mut Writer::unsynced(root));
        }
    })?;
    let so_far = || Status::load(root).unwrap_or_default();
    let status = match only {
        None => Status::default(),
        // The initramfs may have met the instance first, in this same boot.
        Some(Stage::Early) => Status { first_boot: so_far().first_boot, ..Status::default() },
        Some(_) => so_far(),
    };
    state.this_boot.clone_from(&status.commands_run);
    let mut run = Run {
        context,
        distribution: Distribution::of(root),
        executor: Executor::new(context, state, dry_run),
        journal: Journal { log, status, stage, dry_run, failed: false },
        provider: None,
        instance,
        user_data: None,
        state_was_lost: lost,
        no_platform: false,
        time_at_work: Duration::ZERO,
    };
    if only == Some(Stage::Early) {
        // Should this run be killed, the later stages start and finish its work.
        run.journal.status.pending = vec![Stage::Online, Stage::Final];
    }
    run.journal.status.pid = Some(std::process::id().cast_signed());
    run.save_status();

    let mut entry = Entry::begin("setup");
    entry.problems(&context.config.problems);
    entry.effects.warnings.extend(warnings);
    run.journal.finish(entry);
    run.stages(only);

    if run.executor.state.instance.is_some() {
        let saved = run.executor.save_spare();
        run.bookkeeping(saved);
    }
    run.journal.status.pid = None;
    run.save_status();
    Ok(Finished { failed: run.journal.failed, no_platform: run.no_platform, preview: run.executor.preview })
}

struct Run<'a> {
    context: &'a Context,
    distribution: Distribution,
    executor: Executor<'a>,
    journal: Journal<'a>,
    provider: Option<Box<dyn Provider>>,
    /// The platform's data: this boot's if there is any, or else the stored copy.
    instance: Option<Instance>,
    user_data: Option<UserData>,
    state_was_lost: bool,
    no_platform: bool,
    /// Spent on the steps, as opposed to waiting for sources.
    time_at_work: Duration,
}

impl Run<'_> {
    fn stages(&mut self, only: Option<Stage>) {
        let detection =
            provider::detect(self.context).map(|found| self.provider = found.map(|found| found.provider));
        // A later stage works from what an earlier one of this boot stored, unless it is told otherwise.
        let is_settled = self.journal.status.source.is_some() && !self.context.choices.change_the_outcome();
        let needs_network = !is_settled && self.provision(detection, only);
        if is_settled {
            self.load_user_data(includes::Mode::Stored);
        }

        let last = only.unwrap_or(Stage::Final);
        self.journal.status.pending.clear();
        for stage in [Stage::Online, Stage::Final] {
            if stage > last {
                let has_work = self.checks_in_at(stage)
                    || if stage == Stage::Online { needs_network } else { self.has_final_work() };
                self.journal.status.pending.extend(has_work.then_some(stage));
                if stage == Stage::Final && !needs_network && !has_work {
                    // That stage will not run, and user-data that changes later must not give it work.
                    self.final_steps();
                }
            } else if only.is_none_or(|only| only == stage) {
                self.journal.stage = stage;
                if stage == Stage::Final {
                    self.final_steps();
                }
                if self.checks_in_at(stage) {
                    self.check_in();
                }
            }
        }
    }

    fn carry_out(&mut self, mut entry: Entry, plan: Plan) {
        let started = Instant::now();
        entry.summary = plan.summary;
        entry.problems(&plan.problems);
        for task in plan.tasks {
            match task {
                Ok(actions) => self.executor.task(&actions, &mut entry.effects),
                Err(error) => entry.effects.note(Err(error)),
            }
        }
        self.executor.settle(&mut entry.effects);
        self.time_at_work += started.elapsed();
        self.journal.finish(entry);
    }

    fn save_status(&mut self) {
        self.journal.status.commands_run.clone_from(&self.executor.state.this_boot);
        let saved = self.executor.save_status(&mut self.journal.status);
        self.bookkeeping(saved);
    }

    fn bookkeeping(&mut self, result: Result<()>) {
        let mut entry = Entry::begin("record");
        entry.effects.note(result);
        self.journal.finish(entry);
    }
}
