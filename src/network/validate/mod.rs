//! The one pass that checks and repairs a network, so that no renderer has to.

mod bond;
mod ip;
mod mtu;
mod naming;
mod numbering;
mod stack;

pub(super) use ip::MOST_GLOBAL_DNS_ENTRIES;

use super::model::Network;
use super::{Nic, unless_errors};
use crate::base::{Report, limits};

/// Fits a network to a machine's NICs, checks it and repairs it. `None` means that an error was reported.
///
/// `nics` may be incomplete or empty: a NIC that is not among them keeps its match and may lack a name.
pub fn prepare(mut network: Network, nics: &[Nic], report: &mut Report) -> Option<Network> {
    check_interface_count(&network, report)?;
    // Each step relies on what the one before it has established.
    unless_errors(report, |report| stack::check_and_sort(&mut network.interfaces, report))?;
    if std::mem::take(&mut network.numbered_nics) {
        numbering::bind(&mut network.interfaces, nics, report);
    }
    unless_errors(report, |report| naming::resolve(&mut network.interfaces, nics, report))?;
    unless_errors(report, |report| {
        network.interfaces.iter_mut().for_each(|interface| bond::repair(interface, report));
        stack::repair(&mut network.interfaces, report);
        ip::repair(&mut network, report);
    })?;
    Some(network)
}

pub(super) fn check_interface_count(network: &Network, report: &mut Report) -> Option<()> {
    let Some(excess) = network.interfaces.get(limits::INTERFACES) else {
        return Some(());
    };
    report.error(excess.origin, format!("more than the limit of {} interfaces", limits::INTERFACES));
    None
}
