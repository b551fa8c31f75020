//! The host name, applied whenever the platform's value changes.

use anyhow::Result;

use super::{Action, Inputs, Plan, Step};
use crate::state::Change;

pub const STEP: Step = Step { name: "hostname", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some(hostname) = &inputs.instance.hostname else {
        plan.summary = "none given".into();
        return Ok(());
    };
    let name = if inputs.distribution.prefers_fqdn() { hostname.fitted() } else { hostname.short() };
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
