//! `check`, the offline validator.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use slog::{Logger, debug, info};

use super::{Exit, output};
use crate::base::{Problem, Severity, one_line};
use crate::check::Findings;
use crate::network::render::Renderer;

pub fn check(
    paths: &[PathBuf],
    renderer: Option<&Renderer>,
    strict: bool,
    json: bool,
    log: &Logger,
) -> Result<Exit> {
    let mut findings = Findings::default();
    for more in paths.iter().map(|path| crate::check::check(path, renderer)) {
        findings.problems.extend(more.problems);
        findings.unchecked.extend(more.unchecked);
        findings.notes.extend(more.notes);
    }
    let (notes, problems): (Vec<_>, Vec<_>) =
        findings.problems.iter().partition(|it| it.severity == Severity::Note);
    notes.iter().for_each(|note| debug!(log, "{note}"));
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    let ok = if strict { problems.is_empty() } else { errors == 0 };
    if json {
        let problems: Vec<_> = problems.into_iter().map(as_json).collect();
        output::print_json(
            &json!({"schema": 1, "ok": ok, "problems": problems, "unchecked": findings.unchecked, "notes": findings.notes}),
        )?;
    } else {
        output::print(&problems.iter().copied().map(as_line).collect::<String>())?;
        findings.notes.iter().for_each(|note| info!(log, "note: {note}"));
        findings.unchecked.iter().for_each(|what| info!(log, "not checked: {what}"));
        info!(log, "{}, {}", counted(errors, "error"), counted(problems.len() - errors, "warning"));
    }
    Ok(if ok { Exit::Done } else { Exit::Failed })
}

pub fn as_line(Problem { severity, file, position, message, hint, .. }: &Problem) -> String {
    let at = position.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
    let severity = match severity {
        Severity::Error => output::paint(output::RED, "error"),
        _ => output::paint(output::YELLOW, "warning"),
    };
    let fix = hint.as_deref().map(|hint| format!("; {}", one_line(hint))).unwrap_or_default();
    let place = output::paint(output::BOLD, format_args!("{}{at}", one_line(file)));
    format!("{place}: {severity}: {}{fix}\n", one_line(message))
}

fn as_json(Problem { severity, file, position, message, hint, .. }: &Problem) -> Value {
    let (line, column) = position.map(|at| (at.line, at.column)).unzip();
    json!({"severity": severity, "file": file, "line": line, "column": column, "message": message, "hint": hint})
}

fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}
