//! The one pass that checks and repairs a network, so that no renderer has to.

mod bond;
mod ip;
mod mtu;
mod naming;
mod numbering;
mod stack;

pub(super) use ip::MOST_GLOBAL_DNS_ENTRIES;

use std::collections::HashMap;

use super::model::{Id, Network};
use super::{Nic, ids, unless_errors};
use crate::base::{Problem, Report, Severity, limits};

/// Fits a network to a machine's NICs, checks it and repairs it. An error costs the interface that it is about.
/// `None` means that no working one is left.
///
/// `nics` may be incomplete or empty: a NIC that is not among them keeps its match and may lack a name.
pub fn prepare(mut network: Network, nics: &[Nic], report: &mut Report) -> Option<Network> {
    check_interface_count(&network, report)?;
    let (mut first_round, mut losses) = (None, Report::new(report.file()));
    // A round ends at the first step that finds faults, and with all that it finds, so there are few.
    let mut prepared = loop {
        let (mut round, mut given_ids) = (Report::new(report.file()), HashMap::new());
        if let Some(prepared) = attempt(network.clone(), nics, &mut given_ids, &mut round) {
            losses.extend(round.into_problems());
            break Some(prepared);
        }
        first_round.get_or_insert_with(|| round.problems().to_vec());
        let as_given = |error: Problem| {
            let subject = error.subject.as_deref().map(Id::from_label);
            Problem { subject: subject.map(|id| given_ids.get(&id).unwrap_or(&id).to_string()), ..error }
        };
        let errors: Vec<_> = round
            .into_problems()
            .into_iter()
            .filter(|it| it.severity == Severity::Error)
            .map(as_given)
            .collect();
        let count = network.interfaces.len();
        losses.extend(errors.iter().cloned());
        if network.leave_out_faulty(&errors, &mut losses).is_none() || network.interfaces.len() == count {
            break None;
        }
    };
    prepared.take_if(|prepared| first_round.is_some() && !prepared.is_reachable_on(nics));
    report.extend(first_round.filter(|_| prepared.is_none()).unwrap_or_else(|| losses.into_problems()));
    prepared
}

/// `given_ids` gets the id that the input has for each new one.
fn attempt(
    mut network: Network,
    nics: &[Nic],
    given_ids: &mut HashMap<Id, Id>,
    report: &mut Report,
) -> Option<Network> {
    // Each step relies on what the one before it has established.
    unless_errors(report, |report| stack::check_and_sort(&mut network.interfaces, report))?;
    if std::mem::take(&mut network.numbered_nics) {
        numbering::bind(&mut network.interfaces, nics, report);
    }
    unless_errors(report, |report| naming::resolve(&mut network.interfaces, nics, report))?;
    *given_ids =
        ids::rewrite(&mut network.interfaces, []).into_iter().map(|(given, new)| (new, given)).collect();
    unless_errors(report, |report| {
        network.interfaces.iter_mut().for_each(|interface| bond::repair(interface, report));
        stack::repair(&mut network.interfaces, report);
        ip::repair(&mut network, report);
    })?;
    if let Some(passthrough) = &mut network.netplan {
        passthrough.given_ids = given_ids.clone().into_iter().filter(|(new, given)| new != given).collect();
    }
    Some(network)
}

pub(super) fn check_interface_count(network: &Network, report: &mut Report) -> Option<()> {
    let Some(excess) = network.interfaces.get(limits::INTERFACES) else {
        return Some(());
    };
    report.error(excess.origin, format!("more than the limit of {} interfaces", limits::INTERFACES));
    None
}
