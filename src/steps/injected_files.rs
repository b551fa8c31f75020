//! Files that the platform injects, once for each instance.

use anyhow::Result;

use super::{Inputs, Step};
use crate::plan::{Action, FileWrite, Owner, Phase, Plan};
use crate::system::accounts;

pub const STEP: Step = Step { name: "injected-files", phase: Phase::UserFiles, plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    for file in &inputs.instance.files {
        let work = format!("injected-file:{}", file.name);
        if !inputs.is_done(&work) {
            // The mode is cloud-init's, but sshd takes no key file that its user cannot read or a group can write.
            let is_for_ssh = file.name.contains("/.ssh/");
            let mode = if is_for_ssh { 0o600 } else { 0o660 };
            let user = accounts::home_owner(root, &file.name).filter(|_| is_for_ssh);
            let owner = user.and_then(|user| user.name.parse().ok()).as_ref().map(Owner::of);
            let write = FileWrite::new(accounts::guard_homes(root, &file.name), file.bytes.expose(), mode);
            plan.once(work, [Action::Write(FileWrite { public: false, owner, ..write })]);
        }
    }
    plan.summary = inputs.instance.files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    Ok(())
}
