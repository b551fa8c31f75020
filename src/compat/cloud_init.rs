//! `status` in cloud-init's words.

use serde_json::{Value, json};

use crate::base::one_line;
use crate::run::cloud_init::progress;
use crate::run::status::{Overall, Status};

pub fn word(status: &Status) -> &'static str {
    match status.status {
        Overall::NotStarted => "not started",
        Overall::Running => "running",
        Overall::Error => "error",
        Overall::Disabled => "disabled",
        // As cloud-init says when it finds no data source.
        Overall::Done if status.platform.is_none() && status.instance_id.is_none() => "disabled",
        Overall::Done | Overall::Degraded => "done",
    }
}

/// What `--format json` prints.
pub fn details(status: &Status) -> Value {
    let (word, source) = (word(status), progress::datasource(status));
    let extended = match status.status {
        Overall::Degraded => "degraded done",
        Overall::Error => "error - done",
        _ => word,
    };
    let last_update = status.steps.iter().map(progress::end_of).reduce(f64::max).map(progress::date_of);
    let boot_code = match word {
        "disabled" => "disabled-by-generator",
        "not started" => "unknown",
        _ => "enabled-by-generator",
    };
    let platform = status.platform.as_deref().unwrap_or("none");
    let mut details = progress::stages(status);
    for (key, value) in [
        ("status", word.into()),
        ("extended_status", extended.into()),
        ("boot_status_code", boot_code.into()),
        ("datasource", source.unwrap_or_default().to_lowercase().replacen("datasource", "", 1).into()),
        ("detail", format!("Firstlight, platform {platform}").into()),
        ("last_update", last_update.unwrap_or_default().into()),
        ("errors", json!(progress::errors(status, None))),
        ("recoverable_errors", progress::by_level(progress::warnings(status, None))),
    ] {
        details[key] = value;
    }
    details
}

pub fn as_table(details: &Value, long: bool) -> String {
    let line = |key: &str| match details[key].as_str().unwrap_or_default() {
        "" => String::new(),
        text => format!("{key}: {text}\n"),
    };
    if !long {
        return line("status");
    }
    let list = |causes: &Value| -> String {
        let causes = causes.as_array().into_iter().flatten().filter_map(Value::as_str);
        causes.map(|cause| format!("\n\t- {}", one_line(cause))).collect()
    };
    let (errors, warnings) = (list(&details["errors"]), list(&details["recoverable_errors"]["WARNING"]));
    let errors = if errors.is_empty() { " []".to_owned() } else { errors };
    let warnings = if warnings.is_empty() { " {}".to_owned() } else { format!("\nWARNING:{warnings}") };
    let facts = ["status", "extended_status", "boot_status_code", "last_update", "detail"].map(line).concat();
    format!("{facts}errors:{errors}\nrecoverable_errors:{warnings}\n")
}

/// Our keys need no quotes, and any JSON is a YAML value.
pub fn as_yaml(details: &Value, indent: &str) -> String {
    let member = |(key, value): (&String, &Value)| match value {
        Value::Object(members) if !members.is_empty() => {
            format!("{indent}{key}:\n{}", as_yaml(value, &format!("{indent}    ")))
        }
        // Scripts search for `status: done`.
        Value::String(word) if key.contains("status") => format!("{indent}{key}: {word}\n"),
        _ => format!("{indent}{key}: {value}\n"),
    };
    details.as_object().into_iter().flatten().map(member).collect()
}
