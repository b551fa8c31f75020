//! Asks sudo's own parser about rules.

use super::Tool;

/// True if there is no `visudo` to ask.
pub fn accepts(rules: &str) -> bool {
    let ask = |visudo: Tool| visudo.args(["-c", "-q", "-f", "-"]).input(rules.as_bytes().to_vec()).output();
    Tool::new("visudo").and_then(ask).map_or(true, |output| output.status.success())
}
