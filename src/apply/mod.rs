//! A run of `firstlight apply`: detect, fetch, plan, carry out, record.

mod clean;
mod diff;
mod execute;
mod journal;

use anyhow::Result;
use slog::debug;

pub use clean::clean;

use crate::context::Context;
use crate::instance::Instance;
use crate::plan::{self, Inputs, Plan, Step};
use crate::provider::{self, Fetched, Request};
use crate::state::{Change, State, Store, Stored};
use crate::status::{Stage, Status};
use crate::system::lock::Lock;
use crate::system::os_release::Distribution;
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
    let Stored { state, instance, lost, warnings } = Store(root).load()?;
    let stage = only.unwrap_or(Stage::Early);
    let status =
        if stage == Stage::Early { Status::default() } else { Status::load(root).unwrap_or_default() };
    let mut run = Run {
        context,
        distribution: Distribution::of(root),
        executor: Executor::new(context, state, dry_run),
        journal: Journal { log, status, stage, dry_run, failed: false },
        instance,
        state_was_lost: lost,
        no_platform: false,
    };

    // A later stage works from what an earlier one of this boot stored.
    let is_settled = run.journal.status.source.is_some() && context.choices.seed.is_none();
    run.journal.status.pid = Some(std::process::id().cast_signed());
    run.save_status();
    if !is_settled {
        let mut entry = Entry::begin("setup");
        entry.problems(&context.config.problems);
        entry.effects.warnings.extend(warnings);
        run.journal.finish(entry);
        run.provision(only != Some(Stage::Early));
    }

    if let Some(stage) = only.filter(|stage| *stage != Stage::Early) {
        run.journal.status.pending.retain(|pending| *pending > stage);
    }
    run.journal.status.pid = None;
    if run.executor.state != State::default() {
        let saved = run.executor.save_spare();
        run.bookkeeping(saved);
    }
    run.save_status();
    Ok(Finished { failed: run.journal.failed, no_platform: run.no_platform, preview: run.executor.preview })
}

struct Run<'a> {
    context: &'a Context,
    distribution: Distribution,
    executor: Executor<'a>,
    journal: Journal<'a>,
    /// The platform's data: this boot's if there is any, or else the stored copy.
    instance: Option<Instance>,
    state_was_lost: bool,
    no_platform: bool,
}

impl Run<'_> {
    fn provision(&mut self, network_is_up: bool) {
        let mut entry = Entry::begin("fetch");
        let fetched = self.fetch(network_is_up);
        let platform_is_known = self.journal.status.platform.is_some();
        let mut is_broken = false;
        match fetched {
            Ok(Fetched::Instance(instance)) => {
                entry.problems(&instance.problems);
                entry.effects.changed = true;
                entry.summary = format!("{} from {}", instance.platform, instance.source);
                self.journal.status.source = Some(instance.source.clone());
                self.instance = Some(*instance);
            }
            Ok(Fetched::NeedsNetwork) => {
                entry.summary = "waiting for the network".into();
                self.journal.status.pending = vec![Stage::Online];
                self.journal.finish(entry);
                return self.dhcp_fallback();
            }
            Ok(Fetched::Absent(why)) if self.instance.is_some() || self.executor.state.instance.is_some() => {
                entry.summary = format!("{why}; keeping the earlier instance");
                self.journal.status.source = Some("the stored copy".into());
            }
            Ok(Fetched::Absent(why)) if self.context.choices.provider.is_some() => {
                entry.effects.errors.push(why)
            }
            Ok(Fetched::Absent(why)) => {
                entry.summary = why;
                self.no_platform = true;
            }
            Err(error) => {
                entry.effects.note(Err(error));
                is_broken = true;
            }
        }
        self.adopt(&mut entry);
        self.journal.finish(entry);
        if self.instance.is_some() {
            plan::PROVISIONING.iter().for_each(|step| self.step(step));
        } else if platform_is_known && !is_broken {
            self.dhcp_fallback();
        }
    }

    fn fetch(&mut self, network_is_up: bool) -> Result<Fetched> {
        let Some(mut found) = provider::detect(self.context)? else {
            return Ok(Fetched::Absent("no platform was detected".into()));
        };
        self.journal.status.platform = Some(found.provider.name().to_owned());
        let request = Request { context: self.context, network_is_up, earlier: self.instance.as_ref() };
        provider::fetch(&mut *found.provider, request)
    }

    /// Decides whether the instance is new, and stores it before anything is done about it.
    fn adopt(&mut self, entry: &mut Entry) {
        let (state, status) = (&mut self.executor.state, &mut self.journal.status);
        if let Some(instance) = &self.instance {
            let is_new = state.adopt(instance) && !self.state_was_lost;
            if self.state_was_lost {
                state.record(&Change::Done(plan::host_keys::STEP.name.into()));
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
    }

    fn step(&mut self, step: &Step) {
        let (Some(instance), Some(current)) = (&self.instance, &self.executor.state.instance) else { return };
        let entry = Entry::begin(step.name);
        let owned = &self.executor.state.owned;
        let inputs =
            Inputs { context: self.context, distribution: &self.distribution, instance, current, owned };
        let mut plan = Plan::default();
        if let Err(error) = (step.plan)(&inputs, &mut plan) {
            plan.tasks.push(Err(error));
        }
        self.carry_out(entry, plan);
    }

    fn dhcp_fallback(&mut self) {
        let entry = Entry::begin(plan::network::STEP.name);
        let mut plan = Plan::default();
        plan::network::fallback(self.context, &self.executor.state.owned, &mut plan);
        self.carry_out(entry, plan);
    }

    fn carry_out(&mut self, mut entry: Entry, plan: Plan) {
        entry.summary = plan.summary;
        entry.problems(&plan.problems);
        for task in plan.tasks {
            match task {
                Ok(actions) => self.executor.task(&actions, &mut entry.effects),
                Err(error) => entry.effects.note(Err(error)),
            }
        }
        self.journal.finish(entry);
    }

    fn save_status(&mut self) {
        let saved = self.executor.save_status(&mut self.journal.status);
        self.bookkeeping(saved);
    }

    fn bookkeeping(&mut self, result: Result<()>) {
        let mut entry = Entry::begin("record");
        entry.effects.note(result);
        self.journal.finish(entry);
    }
}
