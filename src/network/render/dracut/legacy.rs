//! dracut's `network-legacy` module, which halts the boot on some arguments that NetworkManager takes.

use std::collections::HashSet;

use crate::problem::Report;

/// Leaves out each `ip=` that has neither an address nor a client, and each but a device's first.
pub fn restrict(arguments: &mut Vec<String>, report: &mut Report) {
    let mut devices = HashSet::new();
    arguments.retain(|argument| {
        let Some(value) = argument.strip_prefix("ip=") else { return true };
        let why = match device(value) {
            _ if value.starts_with(':') => "it takes no `ip=` without an address",
            Some(device) if !devices.insert(device.to_owned()) => "it takes only one `ip=` for a device",
            _ => return true,
        };
        report
            .warn(None, format!("`{argument}` was left out for dracut's network-legacy: {why}"))
            .hint("build the initramfs with the network-manager module");
        false
    });
}

/// The field before `none` in the static form, and the first in the short one.
fn device(value: &str) -> Option<&str> {
    match value.rsplit_once(":none") {
        Some((fields, _)) => fields.rsplit(':').next(),
        None => value.split(':').next(),
    }
}
