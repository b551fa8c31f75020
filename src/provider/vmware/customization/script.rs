//! Whether the guest's administrator allows a package's script.

use anyhow::{Context, Result, bail, ensure};

use crate::system::Tool;
use crate::system::tool::find_on_path;

/// Tools puts it beside the script.
pub const LAUNCHER: &str = "post-customize-guest.sh";
const TOOLBOX: &str = "vmware-toolbox-cmd";
const SETTING: &str = "enable-custom-scripts";
/// The toolbox's exit code for a setting that is not there.
const UNSET: i32 = 69;

/// Tools' configuration decides. Only where that says nothing does the package's default count.
pub fn permission(by_default: bool) -> Result<()> {
    // A setting that cannot be read may be a refusal.
    let setting = setting().with_context(|| format!("`{SETTING}` cannot be read"))?;
    let is_allowed = setting.map_or(by_default, |value| value.eq_ignore_ascii_case("true"));
    ensure!(is_allowed, "`{TOOLBOX} config set deployPkg {SETTING} true` would allow it");
    Ok(())
}

fn setting() -> Result<Option<String>> {
    if find_on_path(TOOLBOX).is_none() {
        return Ok(None);
    }
    let output = Tool::new(TOOLBOX)?.args(["config", "get", "deployPkg", SETTING]).output()?;
    let line = String::from_utf8_lossy(&output.stdout);
    match output.status.code() {
        Some(0 | UNSET) => Ok(line.split_once('=').map(|(_, value)| value.trim().to_owned())),
        _ => bail!("`{TOOLBOX}` failed ({})", output.status),
    }
}
