//! `network`, the offline converter.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context as _, Result};
use slog::info;

use super::{Exit, output};
use crate::base::{Report, limits, log};
use crate::config::Context;
use crate::network::{self, Config, render};
use crate::steps;
use crate::system::files::Ids;
use crate::system::{Root, Writer, accounts};

pub fn convert(context: &Context, input: &Path, output: Option<&Path>) -> Result<Exit> {
    let (name, bytes) = match input.to_str() {
        Some("-") => ("standard input".to_owned(), limits::read_document(io::stdin())),
        _ => (input.display().to_string(), File::open(input).and_then(limits::read_document)),
    };
    let bytes = bytes.with_context(|| name.clone())?;
    let mut report = Report::new(name);
    let files = render(context, &bytes, &mut report);
    log::problems(&context.log, report.problems());
    let exit = if report.has_errors() { Exit::Failed } else { Exit::Done };
    if exit == Exit::Failed && files.is_empty() {
        return Ok(exit);
    }
    match output {
        Some(dir) => {
            write(&files, dir, context).with_context(|| format!("writing beneath {}", dir.display()))?
        }
        None => output::print(&listing(&files))?,
    }
    Ok(exit)
}

fn render(context: &Context, bytes: &[u8], report: &mut Report) -> Vec<render::File> {
    // The data is usually for another machine, so this one's NICs count only if `--machine` names it.
    let nics = if context.machine.is_real() { Vec::new() } else { context.machine.nics() };
    let prepared = match network::parse(bytes, report) {
        Some(Config::Given(network)) => network::prepare(network, &nics, report),
        _ if report.has_errors() => None,
        Some(Config::Disabled) => return nothing(report, "it switches network configuration off"),
        Some(Config::NameServers(_)) => {
            report.warn(
                None,
                "its name servers are applied only at boot, with DHCP: it describes no interface",
            );
            None
        }
        None => return nothing(report, "it describes no interface"),
    };
    prepared
        .and_then(|network| steps::network::renderer(context).try_render(&network, report))
        .unwrap_or_default()
}

fn nothing(report: &mut Report, why: &str) -> Vec<render::File> {
    report.note(None, format!("there is nothing to write: {why}"));
    Vec::new()
}

/// One file is printed bare, so that it can be piped; several each get their path as a comment.
fn listing(files: &[render::File]) -> String {
    if let [only] = files {
        return only.contents.clone();
    }
    let titled = |file: &render::File| {
        format!("{}\n{}", output::paint(output::BOLD, format!("# {}", file.path)), file.contents)
    };
    files.iter().map(titled).collect::<Vec<_>>().join("\n")
}

fn write(files: &[render::File], dir: &Path, context: &Context) -> Result<()> {
    fs::create_dir_all(dir)?;
    let root = Root::open(dir)?;
    let mut writer = Writer::unsynced(&root);
    for file @ render::File { path, mode, contents } in files {
        let gid = file.group().and_then(|group| accounts::group_id(&root, group));
        writer
            .write(path, contents.as_bytes(), *mode, gid.map(|gid| Ids { uid: 0, gid }))
            .with_context(|| path.clone())?;
    }
    let plural = if files.len() == 1 { "" } else { "s" };
    info!(context.log, "wrote {} file{plural} beneath {}", files.len(), dir.display());
    Ok(())
}
