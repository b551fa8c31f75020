//! The host name, applied whenever the value from the platform or its user-data changes.

use anyhow::Result;

use super::{Action, Inputs, Phase, Plan, Step};
use crate::state::Change;

pub const STEP: Step = Step { name: "hostname", phase: Phase::Network, plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let names = &inputs.config().names;
    let Some((short, full)) = names.resolve(inputs.instance.hostname.as_ref()) else {
        plan.summary = "none given".into();
        return Ok(());
    };
    if names.preserve || inputs.is_in_doubt() {
        plan.summary = "left as it is".into();
        return Ok(());
    }
    let name = if names.prefer_fqdn.unwrap_or(inputs.distribution.prefers_fqdn()) {
        full.fitted()
    } else {
        short.short()
    };
    plan.summary = name.to_owned();
    if inputs.current.hostname.as_deref() == Some(name) {
        return Ok(());
    }
    // Its own task, so that a read-only `/etc` still leaves a named machine.
    if inputs.context.root.is_live() {
        plan.task([Action::SetHostname(name.to_owned())]);
    }
    plan.task([
        Action::write("/etc/hostname", format!("{name}\n"), 0o644),
        Action::Record(Change::Hostname(name.to_owned())),
    ]);
    Ok(())
}
