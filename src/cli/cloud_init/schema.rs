//! `cloud-init schema`: `firstlight check --strict`, with cloud-init's verdicts.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::Args;

use crate::base::{Problem, Severity, limits, one_line, text};
use crate::cli::{check, output};
use crate::state::store::USER_DATA;
use crate::system::Root;

#[derive(Debug, Args)]
pub struct Schema {
    /// The user-data or network data to check
    #[arg(short, long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// Check this instance's user-data; for root only
    #[arg(long)]
    system: bool,
    /// Print the file, with each problem beside its line
    #[arg(long)]
    annotate: bool,
    /// Has no effect: the kind of file is recognised by its content
    #[arg(short = 't', long, value_name = "KIND", value_parser = ["cloud-config", "network-config"])]
    schema_type: Option<String>,
}

pub fn schema(root: &Root, flags: &Schema) -> Result<()> {
    let (path, name) = match (&flags.config_file, flags.system) {
        (Some(path), false) => (path.clone(), one_line(&path.to_string_lossy()).into_owned()),
        (None, true) => {
            root.read_unbounded(USER_DATA).context("only root can read the user-data")?;
            let Some(path) = root.outside_path(USER_DATA)? else {
                return output::print("This instance has no user-data\n");
            };
            (path, "user-data".to_owned())
        }
        _ => bail!("give one of `--config-file` and `--system`"),
    };
    let mut problems = crate::check::check(&path, None).problems;
    problems.retain(|problem| problem.severity != Severity::Note);
    if problems.is_empty() {
        return output::print(&format!("Valid schema {name}\n"));
    }
    // A pipe cannot be read again.
    let file = (flags.annotate && path.is_file()).then(|| std::fs::File::open(&path));
    let bytes = file.and_then(|file| file.and_then(limits::read_document).ok());
    output::print(&match bytes.as_deref().and_then(|bytes| text::decode(bytes).ok()) {
        Some(text) => annotate(&text, &path.display().to_string(), &problems),
        None => problems.iter().map(check::as_line).collect(),
    })?;
    bail!("Invalid schema: {name}")
}

fn annotate(text: &str, file: &str, problems: &[Problem]) -> String {
    let mut annotated = String::new();
    for (line, number) in text.lines().zip(1..) {
        let is_here = |it: &Problem| it.file == file && it.position.is_some_and(|at| at.line == number);
        let here = problems.iter().zip(1..).filter(|(problem, _)| is_here(problem));
        let marks: Vec<String> = here.map(|(_, mark)| format!("E{mark}")).collect();
        let gap = if marks.is_empty() { "" } else { "\t\t# " };
        annotated += &format!("{line}{gap}{}\n", marks.join(","));
    }
    annotated += "\n# Errors: -------------\n";
    annotated.extend(problems.iter().zip(1..).map(|(it, mark)| format!("# E{mark}: {}", check::as_line(it))));
    annotated
}
