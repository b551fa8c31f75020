//! Carries out a plan's tasks, and keeps their records in step with the disk.

mod perform;

use std::io;

use anyhow::{Context as _, Result};
use slog::error;

pub use perform::run;

use super::diff;
use crate::base::{Stage, one_line};
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::{Action, Exec, Frequency, Task, Work};
use crate::run::status::Status;
use crate::state::{Change, Failure, Progress, State, Store};
use crate::system::command::Ended;
use crate::system::files::NotAFile;
use crate::system::{Place, Writer, mount_table, selinux, termination};

/// What became of a step's tasks.
#[derive(Default)]
pub struct Effects {
    pub changed: bool,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    pub commands: Vec<Ended>,
    /// Those of the errors that left their work finished.
    pub lasting: Vec<String>,
}

impl Effects {
    fn give_up(&mut self, cause: String) {
        self.lasting.push(one_line(&cause).into_owned());
        self.errors.push(cause);
    }

    pub fn note(&mut self, result: Result<()>) {
        let error = result.err().map(|error| format!("{error:#}"));
        self.errors.extend(error.filter(|error| !self.errors.contains(error)));
    }

    /// A link to `/dev/null` is how an owner turns a file off, so a device in the way is no failure.
    fn unless_device(&mut self, place: &Place, changed: io::Result<bool>) -> io::Result<bool> {
        match changed {
            Err(error) if NotAFile::caused(&error) => {
                self.warnings.push(format!("{} was not written: {error}", place.path));
                Ok(false)
            }
            other => other,
        }
    }
}

/// Carries out tasks that record nothing, each on its own, and logs what goes wrong. `next` runs once
/// their files are in place, while the names are still being flushed. Both say whether all went well.
pub fn without_state(
    context: &Context,
    tasks: impl Iterator<Item = Result<Vec<Action>>>,
    next: impl FnOnce() -> bool,
) -> bool {
    let mut executor = Executor::new(context, State::default(), false);
    let mut effects = Effects::default();
    let mut tasks: Vec<_> = tasks.map(|actions| Task { work: None, actions }).collect();
    executor.begin_step(&mut tasks, &mut effects);
    tasks.into_iter().for_each(|task| executor.task(task, &mut effects));
    executor.end_step(&mut effects);
    effects.errors.iter().for_each(|cause| error!(context.log, "{cause}"));
    let (flushed, went_well) = executor.writer.flush_during(next);
    let flushed = flushed.inspect_err(|cause| error!(context.log, "flushing to the disk: {cause}"));
    effects.errors.is_empty() && flushed.is_ok() && went_well
}

/// The only thing in a run that changes the system. In a dry run it describes instead.
pub struct Executor<'a> {
    context: &'a Context,
    pub writer: Writer<'a>,
    pub state: State,
    /// The state holds records that are not on the disk yet.
    is_unsaved: bool,
    /// One of those claims a file or says that work has begun, and must get there before anything is changed.
    has_unsaved_claim: bool,
    /// This step has done something that it would harm to repeat after later steps.
    must_save: bool,
    /// The diff so far, in a dry run.
    pub preview: Option<String>,
    /// The one origin to which a download may carry the token.
    pub seed_origin: Option<String>,
    /// Somebody can log in already, so a download must not hold up the boot.
    pub is_brief: bool,
    pub at_exit: Option<Exec>,
    /// The step whose tasks these are.
    pub step: (String, Stage),
}

impl<'a> Executor<'a> {
    pub fn new(context: &'a Context, state: State, dry_run: bool) -> Self {
        Self {
            context,
            writer: Writer::in_groups(&context.root),
            state,
            is_unsaved: false,
            has_unsaved_claim: false,
            must_save: false,
            preview: dry_run.then(String::new),
            seed_origin: None,
            is_brief: false,
            at_exit: None,
            step: (String::new(), Stage::Early),
        }
    }

    /// Makes a step cost the same few flushes however many tasks it has: their claims are saved together,
    /// and their files staged together.
    pub fn begin_step(&mut self, tasks: &mut [Task], effects: &mut Effects) {
        if self.preview.is_some() {
            return;
        }
        for task in tasks.iter_mut() {
            if self.is_ready_for(task) {
                task.take_claims().iter().for_each(|claim| self.record(claim, true));
            }
        }
        // First, so that on a disk that is nearly full no file is written without its claim.
        let has_claims = self.has_unsaved_claim;
        if has_claims {
            self.save_records(effects);
        }
        for action in tasks.iter().flat_map(|task| task.actions.iter().flatten()) {
            if let Action::Write(file) = action {
                self.writer.stage(&file.place, file.contents.expose(), file.mode);
            }
        }
        if has_claims {
            self.commit(effects);
        }
    }

    /// Other records wait for the next save, as their work can be repeated.
    pub fn end_step(&mut self, effects: &mut Effects) {
        self.writer.drop_staged();
        if std::mem::take(&mut self.must_save) {
            self.save_records(effects);
        }
    }

    pub fn record(&mut self, change: &Change, has_action_after: bool) {
        self.state.record(change);
        if !matches!(change, Change::DoneThisBoot(_)) {
            self.is_unsaved = true;
            self.has_unsaved_claim |= change.is_a_start() || has_action_after;
            self.must_save |= change.is_a_start();
        }
    }

    pub fn is_ready_for(&self, task: &Task) -> bool {
        let first = task.work.as_ref().and_then(|work| work.after.as_ref());
        first.is_none_or(|first| *self.state.progress(first) == Progress::Done)
    }

    pub fn task(&mut self, Task { work, actions }: Task, effects: &mut Effects) {
        let outcome = actions.and_then(|actions| {
            if self.preview.is_some() || !actions.iter().any(|action| matches!(action, Action::Command(_))) {
                return self.finish(work.as_ref(), &actions, effects);
            }
            // A command that reboots the machine must be recorded as done before the shutdown ends this process.
            termination::put_off_during(|| {
                self.finish(work.as_ref(), &actions, effects).map(|()| self.commit(effects))
            })
        });
        if let (Err(_), Some(work)) = (&outcome, work)
            && let Some(target) = &work.target
            // A new snapshot would take what the owner changed for ours to replace.
            && !matches!(self.state.progress(&work.key), Progress::Superseded(_))
        {
            let failure = work.record(Progress::Failed(target.snapshot(&self.context.root)));
            let _ = self.perform_all(&[failure], effects);
        }
        effects.note(outcome);
        effects.note(self.relabel());
    }

    /// A failure is noted and the work goes on: a full `/var` is no reason to lock the owner out.
    fn save_records(&mut self, effects: &mut Effects) {
        if self.is_unsaved {
            effects.note(self.relabel());
            effects.note(self.save_state());
        }
    }

    /// Puts all that is done so far on the disk, with its records.
    pub fn commit(&mut self, effects: &mut Effects) {
        self.save_records(effects);
        effects.note(self.writer.flush().context("flushing to the disk"));
    }

    /// Work that gets to its end is not tried again, so what went wrong in it has to be remembered.
    fn finish(&mut self, work: Option<&Work>, actions: &[Action], effects: &mut Effects) -> Result<()> {
        let (earlier, commands) = (effects.lasting.len(), effects.commands.len());
        if work.is_some() && actions.iter().any(|action| matches!(action, Action::Exec(_))) {
            self.commit(effects);
            self.must_save = true;
        }
        self.perform_all(actions, effects)?;
        if let Some(work) = work.filter(|work| work.frequency != Frequency::Boot && self.preview.is_none()) {
            let failure = (effects.lasting.len() > earlier).then(|| Failure {
                step: self.step.0.clone(),
                stage: self.step.1,
                errors: effects.lasting[earlier..].to_vec(),
                commands: effects.commands[commands..].to_vec(),
            });
            self.state.record(&Change::Outcome(work.key.clone(), failure));
            // What a command wrote must be on the disk before it is recorded as done.
            if effects.commands.len() > commands {
                for point in
                    mount_table::on_disks(&self.context.machine).iter().map(String::as_str).chain(["/"])
                {
                    let _ = self.writer.expect_changes_on(point);
                }
            }
        }
        Ok(())
    }

    fn perform_all(&mut self, actions: &[Action], effects: &mut Effects) -> Result<()> {
        let last = actions.iter().rposition(|action| !matches!(action, Action::Record(_)));
        for (index, action) in actions.iter().enumerate() {
            if let Action::Record(change) = action {
                self.record(change, Some(index) < last);
            } else if let Action::GiveUp(cause) = action {
                effects.give_up(cause.clone());
            } else if let Some(preview) = &mut self.preview {
                let description = diff::describe(action, &self.context.root);
                effects.changed |= !description.is_empty();
                preview.push_str(&description);
                diff::assume(action, &self.context.root);
            } else {
                if self.has_unsaved_claim || matches!(action, Action::Command(_) | Action::Post(_)) {
                    self.commit(effects);
                }
                self.perform(action, effects)?;
            }
        }
        Ok(())
    }

    pub fn save_instance(&mut self, instance: &Instance) -> Result<()> {
        self.store(|store, writer, _| store.save_instance(writer, instance))
    }

    pub fn save_state(&mut self) -> Result<()> {
        (self.is_unsaved, self.has_unsaved_claim) = (false, false);
        self.store(|store, writer, state| store.save_state(writer, state))
    }

    pub fn end_run(&mut self, effects: &mut Effects) {
        if self.state.instance.is_some() {
            self.is_unsaved = false;
            effects.note(self.store(|store, writer, state| store.save_state_and_spare(writer, state)));
        }
        self.commit(effects);
    }

    pub fn save_status(&mut self, status: &mut Status) -> Result<()> {
        self.store(|Store(root), _, _| status.save(&mut Writer::unsynced(root)))
    }

    /// Firstlight's own files inherit a label from their folder, and no other program reads them.
    fn store(&mut self, save: impl FnOnce(Store<'_>, &mut Writer<'_>, &State) -> Result<()>) -> Result<()> {
        if self.preview.is_some() {
            return Ok(());
        }
        self.writer.unlisted(|writer| save(Store(&self.context.root), writer, &self.state))
    }

    fn relabel(&mut self) -> Result<()> {
        selinux::relabel(&self.context.root, &self.writer.take_touched())
    }
}
