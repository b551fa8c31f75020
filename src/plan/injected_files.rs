//! Files that the platform injects, once for each instance.

use anyhow::Result;

use super::{Action, FileWrite, Inputs, Plan, Step};
use crate::system::accounts;

pub const STEP: Step = Step { name: "injected-files", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    for file in &inputs.instance.files {
        let work = format!("injected-file:{}", file.name);
        if !inputs.is_done(&work) {
            // The mode is cloud-init's.
            let write = FileWrite::new(accounts::guard_homes(root, &file.name), file.bytes.expose(), 0o660);
            plan.once(work, [Action::Write(FileWrite { public: false, ..write })]);
        }
    }
    plan.summary = inputs.instance.files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    Ok(())
}
