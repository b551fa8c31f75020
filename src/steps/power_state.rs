//! `power_state`: a reboot or a shutdown once everything else is done and recorded.

use anyhow::Result;

use super::commands::shell_line;
use super::reader::is_boolean;
use super::{Inputs, Keys, Module, Step, line};
use crate::base::Secret;
use crate::base::problem::has_errors;
use crate::plan::{Action, Exec, Frequency, Phase, Plan, Work};
use crate::system::command::quote_word;

const WORK: Work = Work::new("power-state", Frequency::UserData);
const MODES: [(&str, &str); 3] = [("reboot", "-r"), ("poweroff", "-P"), ("halt", "-H")];

/// The mode, and a script that brings it about.
pub struct PowerState(Option<(&'static str, Secret)>);

impl Module for PowerState {
    const STEPS: &'static [Step] =
        &[Step::new("power-state", Phase::PowerState, 2, plan).modules(&["power_state_change"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.section("power_state", request))
    }
}

/// With a mistake in any part, the machine stays on.
fn request(keys: &mut Keys<'_>) -> Option<(&'static str, Secret)> {
    let earlier = keys.report.problems().len();
    let mode = keys.optional("mode", "`reboot`, `poweroff` or `halt`", |node| {
        MODES.into_iter().find(|(name, _)| line(node).as_deref() == Some(name))
    });
    let delay = keys.optional("delay", "`now` or a number of minutes", |node| match line(node)?.as_str() {
        "now" => Some(0),
        minutes => minutes.trim_start_matches('+').parse::<u32>().ok(),
    });
    let message = keys.text("message").map_or(String::new(), |text| quote_word(text.trim()));
    // How long cloud-init waits for itself to end. Here nothing is left to wait for.
    keys.optional("timeout", "a number of seconds", |node| line(node)?.parse::<f64>().ok());
    let condition = keys.optional("condition", "true, false or a command", |node| match node.boolean() {
        Some(holds) if is_boolean(node) => Some(holds.then(|| "true".to_owned())),
        _ => shell_line(node).map(Some),
    });
    let condition = quote_word(&condition.unwrap_or(Some("true".into()))?);
    let (name, flag) = keys.required("mode", mode)?;
    // Unlike `now`, `+0` needs logind.
    let when = delay.filter(|minutes| *minutes > 0).map_or("now".into(), |minutes| format!("+{minutes}"));
    let script = format!(
        "/bin/sh -c {condition} </dev/null >/dev/null 2>&1\n\
         case $? in 0) ;; 1) exit 0 ;; *) echo \"its condition exited with $?\" >&2; exit 1 ;; esac\n\
         exec shutdown {flag} -- {when} {message}\n"
    );
    (!has_errors(&keys.report.problems()[earlier..])).then(|| (name, Secret::new(script)))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Some((mode, script)) = &inputs.config().power_state.0 else { return Ok(()) };
    if !inputs.engine.is_due(&WORK) {
        return Ok(());
    }
    if !inputs.context.root.is_live() || !inputs.context.machine.is_real() {
        plan.summary = format!("{mode} waits for this root's own boot");
    } else if inputs.user_data.is_incomplete {
        plan.summary = format!("{mode} waits for the missing include");
    } else {
        plan.summary = (*mode).into();
        plan.once(WORK, [Action::AtExit(Exec { input: script.clone(), ..Exec::new(&["sh"]) })]);
    }
    Ok(())
}
