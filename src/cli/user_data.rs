//! `user-data`, the one command that shows secrets.

use std::io::{self, Write};

use anyhow::{Context as _, Result, bail};
use slog::{info, warn};

use super::{Exit, output};
use crate::base::{log, one_line, problem, yaml};
use crate::config::Context;
use crate::run::user_data::expand_stored;
use crate::state::Store;
use crate::system::Distribution;
use crate::transport::download;

pub fn show(context: &Context, raw: bool) -> Result<Exit> {
    let stored = Store(&context.root).load()?;
    if let (None, Some(cause)) = (&stored.instance, stored.warnings.last()) {
        bail!("{cause}; the stored user-data is for root only");
    }
    let instance = stored.instance.context("no instance is stored; `firstlight apply` stores one")?;
    if instance.user_data.is_none() {
        info!(context.log, "the platform gave no user-data");
    }
    if raw {
        let bytes = instance.user_data.as_ref().map_or(&[][..], |document| document.bytes.expose());
        return match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(Exit::Done),
        };
    }
    let expanded = expand_stored(context, &instance, &Distribution::of(&context.root));
    log::problems(&context.log, &expanded.problems);
    for include in &expanded.missing {
        warn!(context.log, "the include {} is missing", download::shown(&include.url));
    }
    if !expanded.merged.is_null() {
        let files: Vec<_> = expanded.parts.iter().map(|part| one_line(&part.file)).collect();
        let text = yaml::write(&expanded.merged);
        output::print(&format!("#cloud-config\n# Merged from {}\n{text}", files.join(", ")))?;
    }
    // As comments, so that the whole is still one cloud-config.
    for script in &expanded.scripts {
        let text = String::from_utf8_lossy(script.bytes.expose());
        let lines = text.lines().map(|line| format!("# | {}\n", one_line(&line.replace('\t', "    "))));
        output::print(&format!("\n# The script {}\n{}", script.name, lines.collect::<String>()))?;
    }
    Ok(if problem::has_errors(&expanded.problems) { Exit::Failed } else { Exit::Done })
}
