//! The script of a VMware customization: before anything is set, and again in the final stage.

use anyhow::Result;

use super::{Inputs, Step, commands};
use crate::base::Secret;
use crate::plan::{Action, Directory, Frequency, Phase, Plan, Work};
use crate::system::command::UserCommand;

pub const BEFORE: Step = Step::new("precustomization", Phase::Network, 2, before);
pub const AFTER: Step = Step::new("postcustomization", Phase::Commands, 2, after);

// VMware's launcher has these paths in it. It does nothing without the last, and removes that.
const FOLDER: &str = "/root/.customization";
const SCRIPT: &str = "/root/.customization/customize.sh";
const PENDING: &str = "/.guest-customization-post-reboot-pending";

// Each has the marker for its item.
const WRITE: Work = Work::new("custom-script", Frequency::OnChange);
const RUN_BEFORE: Work = Work::new(BEFORE.name, Frequency::OnChange);
const QUEUE: Work = Work::new("custom-script-pending", Frequency::OnChange);
const RUN_AFTER: Work = Work::new(AFTER.name, Frequency::OnChange);

fn before(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some(script) = &inputs.instance.custom_script else { return Ok(()) };
    let [write, run, queue] = [WRITE, RUN_BEFORE, QUEUE].map(|work| work.of(&script.marker));
    let folder = Action::Directory(Directory { place: FOLDER.into(), mode: 0o700, owner: None });
    plan.once(write.clone(), [folder, Action::write_unshown(SCRIPT, script.text.expose(), 0o700)]);
    // Through a shell, which also runs a script that has no `#!` line.
    let command = UserCommand::script(BEFORE.name, Secret::new(format!("exec {SCRIPT} precustomization\n")));
    commands::run(inputs, plan, run.clone().after(&write), command);
    // Not earlier: some scripts do nothing while this file is there.
    plan.once(queue.after(&run.of(BEFORE.name)), [Action::write(PENDING, "", 0o644)]);
    Ok(())
}

fn after(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let has_failed = |marker: &str| inputs.current.has_failed(&RUN_BEFORE.of(marker).of(BEFORE.name).key);
    if let Some(script) = inputs.instance.custom_script.as_ref().filter(|it| !has_failed(&it.marker)) {
        let work = RUN_AFTER.of(&script.marker).after(&QUEUE.of(&script.marker));
        commands::run(inputs, plan, work, UserCommand::script(AFTER.name, script.launcher.clone()));
    }
    Ok(())
}
