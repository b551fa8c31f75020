//! Blanks the keys that the metadata's `redact` names, once there is a copy of them.

use anyhow::{Context as _, Result, ensure};

use super::guestinfo::{self, Guestinfo};
use crate::base::{Severity, quote};
use crate::instance::Instance;
use crate::transport::rpci::Rpci;

/// Says which keys were blanked, if any.
pub fn redact(rpci: &mut Rpci, stored: &Instance) -> Result<String> {
    let named = ["redact", "cleanup-guestinfo"].into_iter().filter_map(|key| stored.metadata.get(key));
    let keys = named.flat_map(|names| names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice));
    let mut redacted = Vec::new();
    for key in keys.filter_map(|key| key.as_str()).filter(|_| !guestinfo::is_in_environment()) {
        let key = key.trim_start_matches("guestinfo.");
        let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        ensure!(is_key, "`redact`: {} is not a key", quote(key));
        let name = guestinfo::name(key);
        // There is no copy of what could not be read.
        let mut errors = stored.problems.iter().filter(|problem| problem.severity == Severity::Error);
        if errors.any(|error| error.file.starts_with(&name)) || Guestinfo::new(rpci).raw(key).is_none() {
            continue;
        }
        // A key cannot be set to nothing.
        let blanked =
            rpci.set(key, guestinfo::REDACTED).and_then(|()| rpci.set(&format!("{key}.encoding"), " "));
        blanked.with_context(|| format!("redacting {name}"))?;
        redacted.push(key);
    }
    Ok(if redacted.is_empty() { String::new() } else { format!("redacted {}", redacted.join(", ")) })
}
