//! Asks sudo's own parser about rules.

use super::Tool;

/// Nearly every boot writes one of these, and need not wait for `visudo`.
const KNOWN_RULES: [&str; 4] =
    ["ALL=(ALL) NOPASSWD:ALL", "ALL=(ALL) NOPASSWD: ALL", "ALL=(ALL) ALL", "ALL=(ALL:ALL) ALL"];

/// Whether sudo can parse a rule, which is a line without its user. `None` if there is no `visudo` to ask.
pub fn accepts(rule: &str) -> Option<bool> {
    if KNOWN_RULES.contains(&rule) {
        return Some(true);
    }
    let visudo = Tool::new("visudo").ok()?.args(["-c", "-q", "-f", "-"]).input(format!("root {rule}\n"));
    Some(visudo.output().ok()?.status.success())
}
