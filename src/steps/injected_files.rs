//! Files that the platform injects, once for each instance.

use anyhow::Result;

use super::{Inputs, Step};
use crate::plan::{Action, FileWrite, Frequency, Owner, Phase, Plan, Work};
use crate::system::{Target, accounts};

pub const STEP: Step = Step::new("injected-files", Phase::UserFiles, 1, plan);

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    for file in &inputs.instance.files {
        let work = Work::new("injected-file", Frequency::Instance).of(&file.name);
        plan.when_due(work.replacing(Target::file(&file.name)), |_| {
            // The mode is cloud-init's, but sshd takes no key file that its user cannot read or a group can write.
            let is_for_ssh = file.name.contains("/.ssh/");
            let mode = if is_for_ssh { 0o600 } else { 0o660 };
            let user = accounts::home_owner(root, &file.name).filter(|_| is_for_ssh);
            let owner =
                user.and_then(|user| user.name.parse().ok()).as_ref().map_or_else(Owner::root, Owner::of);
            let write = FileWrite::new(accounts::guard_homes(root, &file.name), file.bytes.expose(), mode);
            Ok(vec![Action::Write(FileWrite { public: false, owner: Some(owner), ..write })])
        });
    }
    plan.summary = inputs.instance.files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    Ok(())
}
