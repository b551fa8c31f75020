//! The state of systemd's units, read from the root's files rather than asked of a running systemd.

use super::files::Root;

const FOLDERS: [&str; 4] =
    ["/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"];

/// The last is left out where it is only a link to the one before.
fn folders(root: &Root) -> &'static [&'static str] {
    let is_merged = root.link_target("/lib").is_some_and(|target| target.ends_with("usr/lib"));
    &FOLDERS[..FOLDERS.len() - usize::from(is_merged)]
}

pub fn is_installed(root: &Root, unit: &str) -> bool {
    folders(root).iter().any(|folder| root.exists(format!("{folder}/{unit}"))) && !is_masked(root, unit)
}

pub fn is_enabled(root: &Root, unit: &str) -> bool {
    let wants = |folder: &&str| {
        let mut targets = root.list(folder).into_iter().filter(|name| name.ends_with(".target.wants"));
        targets.any(|target| root.exists(format!("{folder}/{target}/{unit}")))
    };
    folders(root).iter().any(wants) && !is_masked(root, unit)
}

/// systemd keeps this link from the start of a unit until it has stopped.
pub fn is_active(root: &Root, unit: &str) -> bool {
    root.exists(format!("/run/systemd/units/invocation:{unit}"))
}

fn is_masked(root: &Root, unit: &str) -> bool {
    FOLDERS[..2].iter().any(|folder| {
        root.link_target(format!("{folder}/{unit}")).is_some_and(|target| target.ends_with("dev/null"))
    })
}
