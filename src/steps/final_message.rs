//! `final_message`, logged at the end of every boot.

use std::time::SystemTime;

use anyhow::Result;

use super::{Inputs, Keys, Module, Step};
use crate::base::text::fill_in;
use crate::plan::{Action, Frequency, Phase, Plan, Work};

const WORK: Work = Work::new("final-message", Frequency::Boot);

pub struct FinalMessage(Option<String>);

impl Module for FinalMessage {
    const STEPS: &'static [Step] =
        &[Step::new("final-message", Phase::Last, 1, plan).modules(&["final_message"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.text("final_message").filter(|text| !text.trim().is_empty()))
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let message = inputs.config().final_message.0.as_ref().filter(|_| inputs.engine.is_due(&WORK));
    let Some(message) = message else { return Ok(()) };
    let values = [
        ("uptime", &*format!("{:.2}", crate::base::deadline::uptime())),
        ("timestamp", &httpdate::fmt_http_date(SystemTime::now())),
        ("version", env!("CARGO_PKG_VERSION")),
        ("datasource", &inputs.instance.platform),
    ];
    let text = fill_in(message.strip_prefix("## template: jinja\n").unwrap_or(message).trim(), &values);
    plan.summary = "shown".into();
    plan.once(WORK, [Action::Announce(text)]);
    Ok(())
}
