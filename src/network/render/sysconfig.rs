//! What SUSE's and Red Hat's `ifcfg` files have in common.

use super::stack::used_by;
use super::{File, Renderer, named};
use crate::base::Report;
use crate::network::model::{Interface, Ip, Kind, Network};

/// Both take a file with such an ending for a backup.
const SKIPPED_ENDINGS: &[&str] = &[".old", ".bak", ".orig", ".rpmnew", ".rpmsave", ".rpmorig", ".scpmbackup"];

/// What of a network these files can hold. The rest is warned of.
pub fn network(given: &Network, backend: &Renderer, report: &mut Report) -> Network {
    let mut network = named::adapted(given, backend, report, |interface, _, report| {
        let name = interface.label();
        if interface.kind == Kind::Loopback {
            // `ifcfg-lo` belongs to the distribution.
            backend.warn_of_loopback(interface, report);
            return false;
        }
        let is_skipped = SKIPPED_ENDINGS.iter().any(|ending| name.ends_with(ending));
        if is_skipped {
            backend.warn(interface, format!("`name: {name}`, so the interface was left out"), report);
        }
        !is_skipped
    });
    let used_by = used_by(&network);
    let is_port = |lower: &Interface| used_by[&lower.id].bridge.is_some();
    let ports: Vec<bool> = network.interfaces.iter().map(is_port).collect();
    for (interface, is_port) in network.interfaces.iter_mut().zip(ports) {
        backend.check(interface, report);
        if is_port {
            backend.warn_of_ip(interface, "on a bridge port", "", report);
            interface.ip = Ip::default();
        }
    }
    backend.check_global_dns(&network, report);
    network
}

/// A file of lines after the marker, unless there are none.
pub fn file(path: String, lines: impl IntoIterator<Item = String>) -> Option<File> {
    let body: String = lines.into_iter().map(|line| line + "\n").collect();
    (!body.is_empty()).then(|| File { path, mode: 0o644, contents: super::header() + &body })
}
