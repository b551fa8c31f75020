//! Gives new files their SELinux labels. Without them sshd may not read its keys.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::os_release::shell_variable;
use super::{Root, Tool};

/// Relabels `paths`, which are relative to the root. Does nothing where SELinux is off.
pub fn relabel(root: &Root, paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let Some(tool) = labeller(root).context("restoring SELinux labels")? else { return Ok(()) };
    tool.args(paths.iter().map(|path| root.path().join(path))).run().context("restoring SELinux labels")?;
    Ok(())
}

/// Whether it is on for the programs that are run for this root.
pub fn confines(root: &Root) -> bool {
    root.is_live() && Path::new("/sys/fs/selinux/enforce").exists()
}

fn labeller(root: &Root) -> Result<Option<Tool>> {
    if root.is_live() {
        return confines(root).then(|| Ok(Tool::new("restorecon")?.args(["-F", "-i"]))).transpose();
    }
    let config = root.text("/etc/selinux/config");
    if !matches!(shell_variable(&config, "SELINUX"), Some("enforcing" | "permissive")) {
        return Ok(None);
    }
    let policy = shell_variable(&config, "SELINUXTYPE").unwrap_or("targeted");
    let contexts = root.outside_path(format!("/etc/selinux/{policy}/contexts/files/file_contexts"))?;
    let Some(contexts) = contexts else { return Ok(None) };
    Ok(Some(Tool::new("setfiles")?.args(["-F", "-i", "-r"]).args([root.path(), &contexts])))
}
