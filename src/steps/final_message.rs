//! `final_message`, logged at the end of every boot.

use std::time::SystemTime;

use anyhow::Result;

use super::{Inputs, Keys, Module, Step};
use crate::plan::{Action, Phase, Plan};
use crate::state::Change;

const WORK: &str = "final-message";

pub struct FinalMessage(Option<String>);

impl Module for FinalMessage {
    const STEPS: &'static [Step] = &[Step { name: WORK, phase: Phase::Last, plan }];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.text("final_message").filter(|text| !text.trim().is_empty()))
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let message = inputs.config().final_message.0.as_ref().filter(|_| !inputs.state.this_boot.contains(WORK));
    let Some(message) = message else { return Ok(()) };
    let values = [
        ("uptime", format!("{:.2}", crate::base::deadline::uptime())),
        ("timestamp", httpdate::fmt_http_date(SystemTime::now())),
        ("version", env!("CARGO_PKG_VERSION").to_owned()),
        ("datasource", inputs.instance.platform.clone()),
    ];
    let mut text = message.strip_prefix("## template: jinja\n").unwrap_or(message).trim().to_owned();
    for (name, value) in &values {
        for name in [name.to_string(), name.to_uppercase()] {
            for (before, after) in [("${", "}"), ("$", ""), ("{{", "}}"), ("{{ ", " }}")] {
                text = text.replace(&format!("{before}{name}{after}"), value);
            }
        }
    }
    plan.summary = "shown".into();
    plan.task([Action::Announce(text), Action::Record(Change::DoneThisBoot(WORK.into()))]);
    Ok(())
}
