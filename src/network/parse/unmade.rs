//! A device that cannot be made costs only itself, and what has nothing else to stand on.

use std::collections::{HashMap, HashSet};

use crate::base::Report;
use crate::network::model::{Id, Interface, Kind};

/// `unmade` are the devices that the input defines, and that have been reported as unsupported.
pub fn leave_out(interfaces: &mut Vec<Interface>, mut unmade: Vec<Id>, report: &mut Report) {
    let made: HashSet<&Id> = interfaces.iter().map(|interface| &interface.id).collect();
    unmade.retain(|id| !made.contains(id));
    let mut used_by: HashMap<&Id, Vec<usize>> = HashMap::new();
    let mut footing = Vec::new();
    for (at, interface) in interfaces.iter().enumerate() {
        let lower = interface.kind.lower();
        footing.push(lower.len());
        lower.into_iter().for_each(|id| used_by.entry(id).or_default().push(at));
    }
    let mut gone = HashSet::new();
    while let Some(lost) = unmade.pop() {
        for at in used_by.remove(&lost).unwrap_or_default() {
            let Interface { id, origin, .. } = &interfaces[at];
            footing[at] -= 1;
            if footing[at] == 0 {
                report.warn(
                    *origin,
                    format!("`{id}` was left out: it stands on `{lost}`, which cannot be made"),
                );
                unmade.push(id.clone());
            } else {
                report.warn(*origin, format!("`{id}` goes without `{lost}`, which cannot be made"));
            }
        }
        gone.insert(lost);
    }
    interfaces.retain(|interface| !gone.contains(&interface.id));
    for interface in interfaces {
        match &mut interface.kind {
            Kind::Bond(bond) => bond.members.retain(|id| !gone.contains(id)),
            Kind::Bridge(bridge) => bridge.ports.retain(|port| !gone.contains(&port.id)),
            _ => {}
        }
    }
}
