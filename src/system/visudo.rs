//! Asks sudo's own parser about rules.

use super::Tool;

/// Nearly every boot writes one of these, and need not wait for `visudo`.
const KNOWN_RULES: [&str; 4] =
    ["ALL=(ALL) NOPASSWD:ALL", "ALL=(ALL) NOPASSWD: ALL", "ALL=(ALL) ALL", "ALL=(ALL:ALL) ALL"];

/// A rule is a line without its user. This much keeps it from reaching another line, or another user.
pub fn looks_like_a_rule(line: &str) -> bool {
    line.contains('=')
        && !line.ends_with('\\')
        && !line.starts_with(',')
        && !line.contains(|c: char| c.is_control() && c != '\t')
}

/// Whether sudo can parse a rule. `None` if there is no `visudo` to ask, or it refuses a good one too.
pub fn accepts(rule: &str) -> Option<bool> {
    let ask = |rule: &str| {
        // Older releases of sudo-rs take `-` for a file's name.
        let visudo = Tool::new("visudo").ok()?.args(["-c", "-q", "-f", "/dev/stdin"]);
        Some(visudo.input(format!("root {rule}\n")).output().ok()?.status.success())
    };
    if KNOWN_RULES.contains(&rule) || ask(rule)? { Some(true) } else { ask(KNOWN_RULES[0])?.then_some(false) }
}
