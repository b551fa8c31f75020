//! `status` in cloud-init's words.

use crate::base::one_line;
use crate::run::status::{Overall, Status, Step};

pub fn describe(status: &Status, long: bool) -> String {
    let word = match status.status {
        Overall::NotStarted => "not started",
        Overall::Running => "running",
        Overall::Error => "error",
        // As cloud-init says when it finds no data source.
        Overall::Done if status.platform.is_none() && status.instance_id.is_none() => "disabled",
        Overall::Done | Overall::Degraded => "done",
    };
    if !long {
        return format!("status: {word}\n");
    }
    let list = |causes: fn(&Step) -> &[String]| -> String {
        let all =
            status.steps.iter().flat_map(|step| causes(step).iter().map(move |cause| (&step.name, cause)));
        all.map(|(step, cause)| format!("\n\t- {step}: {}", one_line(cause))).collect()
    };
    let (errors, warnings) = (list(|step| &step.errors), list(|step| &step.warnings));
    let degraded = if status.status == Overall::Degraded { "degraded " } else { "" };
    let errors = if errors.is_empty() { " []".to_owned() } else { errors };
    let warnings = if warnings.is_empty() { " {}".to_owned() } else { format!("\nWARNING:{warnings}") };
    let platform = status.platform.as_deref().unwrap_or("none");
    format!(
        "status: {word}\nextended_status: {degraded}{word}\ndetail: Firstlight, platform {platform}\n\
         errors:{errors}\nrecoverable_errors:{warnings}\n"
    )
}
