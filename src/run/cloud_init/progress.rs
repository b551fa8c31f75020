//! This boot's status in the shape of cloud-init's `status.json`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::base::Stage;
use crate::base::deadline::uptime;
use crate::run::status::{Overall, Status, Step, labelled};

/// cloud-init's stages, each with ours that does its work.
const STAGES: [(&str, Stage); 4] = [
    ("init-local", Stage::Early),
    ("init", Stage::Online),
    ("modules-config", Stage::Online),
    ("modules-final", Stage::Final),
];

/// The members of `v1`.
pub fn stages(status: &Status) -> Value {
    let running = status.pid.and(status.stage);
    let first_open =
        running.or(status.pending.first().copied()).filter(|_| status.status == Overall::Running);
    let first_open = STAGES.iter().position(|(_, stage)| Some(*stage) == first_open);
    let at_work = first_open.filter(|_| running.is_some());
    let mut v1 = json!({"datasource": datasource(status), "stage": at_work.map(|index| STAGES[index].0)});
    let mut clock = 0.0;
    for (index, (name, stage)) in STAGES.into_iter().enumerate() {
        // What the online stage has to say is said once, under `init`.
        let is_echo = index > 0 && STAGES[index - 1].1 == stage;
        let steps = || status.steps.iter().filter(|step| step.stage == stage && !is_echo && !step.is_earlier);
        let start = steps().next().map_or(clock, |step| step.started);
        clock = steps().map(end_of).fold(start, f64::max);
        let is_over = status.status != Overall::NotStarted && first_open.is_none_or(|open| index < open);
        v1[name] = json!({
            "start": (is_over || at_work == Some(index)).then_some(start),
            "finished": is_over.then_some(clock),
            "errors": if is_echo { Vec::new() } else { errors(status, Some(stage)) },
            "recoverable_errors": by_level(if is_echo { Vec::new() } else { warnings(status, Some(stage)) }),
        });
    }
    v1
}

pub fn end_of(step: &Step) -> f64 {
    step.started + step.duration_ms / 1000.0
}

pub fn errors(status: &Status, stage: Option<Stage>) -> Vec<String> {
    causes(status, stage, |step| &step.errors)
}

pub fn warnings(status: &Status, stage: Option<Stage>) -> Vec<String> {
    causes(status, stage, |step| &step.warnings)
}

pub fn by_level(warnings: Vec<String>) -> Value {
    if warnings.is_empty() { json!({}) } else { json!({"WARNING": warnings}) }
}

fn causes(status: &Status, stage: Option<Stage>, of: fn(&Step) -> &[String]) -> Vec<String> {
    let steps = status.steps.iter().filter(|step| stage.is_none_or(|stage| step.stage == stage));
    steps.flat_map(|step| of(step).iter().map(|cause| labelled(&step.name, cause))).collect()
}

/// The name of cloud-init's class for the platform.
pub fn datasource(status: &Status) -> Option<String> {
    let platform = status.platform.as_deref()?;
    Some(format!("DataSource{}", crate::provider::cloud_init_source(platform).unwrap_or(platform)))
}

/// A moment of this boot, given in seconds of uptime, as `Thu, 01 Jan 1970 00:00:00 +0000`.
pub fn date_of(moment: f64) -> String {
    let ago = Duration::try_from_secs_f64(uptime() - moment).unwrap_or_default();
    let then = SystemTime::now().checked_sub(ago).unwrap_or(UNIX_EPOCH).max(UNIX_EPOCH);
    httpdate::fmt_http_date(then).replace("GMT", "+0000")
}
