//! Asks sudo's own parser about a file of rules.

use anyhow::{Context, Result, ensure};

use super::{Root, Tool};

/// Passes if there is no `visudo` to ask. The error does not quote the rule, which is user-data.
pub fn check(root: &Root, path: &str) -> Result<()> {
    let Ok(visudo) = Tool::new("visudo") else { return Ok(()) };
    let rules = root.read(path).with_context(|| format!("reading {path}"))?.unwrap_or_default();
    let output = visudo.args(["-c", "-q", "-f", "-"]).input(rules).output()?;
    ensure!(output.status.success(), "sudo cannot parse a rule in {path}; `visudo -c` shows where");
    Ok(())
}
