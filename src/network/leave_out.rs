//! An interface that cannot be made costs only itself, and what has nothing else to stand on.

use std::collections::{HashMap, HashSet};

use super::model::{Id, Interface, Network};
use crate::base::{Problem, Report, Severity};

impl Network {
    /// Takes out these interfaces, of which a message has told already, and those that depend on them.
    pub fn leave_out(&mut self, mut lost: Vec<Id>, report: &mut Report) -> HashSet<Id> {
        let mut gone: HashSet<Id> = lost.iter().cloned().collect();
        let mut used_by: HashMap<&Id, Vec<usize>> = HashMap::new();
        let mut footing = Vec::new();
        for (at, interface) in self.interfaces.iter().enumerate() {
            let lower = interface.kind.lower();
            footing.push(lower.len());
            lower.into_iter().for_each(|id| used_by.entry(id).or_default().push(at));
        }
        while let Some(beneath) = lost.pop() {
            for at in used_by.remove(&beneath).unwrap_or_default() {
                let Interface { id, origin, .. } = &self.interfaces[at];
                footing[at] -= 1;
                if footing[at] == 0 && gone.insert(id.clone()) {
                    report.warn(
                        *origin,
                        format!("`{id}` was left out: it stands on `{beneath}`, which cannot be made"),
                    );
                    lost.push(id.clone());
                } else if !gone.contains(id) {
                    report.warn(*origin, format!("`{id}` goes without `{beneath}`, which cannot be made"));
                }
            }
        }
        self.interfaces.retain(|interface| !gone.contains(&interface.id));
        self.interfaces
            .iter_mut()
            .for_each(|interface| interface.kind.retain_members(|id| !gone.contains(id)));
        self.netplan.iter_mut().for_each(|passthrough| passthrough.leave_out(&gone));
        gone
    }

    /// Takes out the interfaces that these errors are about. `None` if one is about no interface.
    pub(super) fn leave_out_faulty(&mut self, problems: &[Problem], report: &mut Report) -> Option<()> {
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error);
        let mut faulty: Vec<Id> =
            errors.map(|error| Some(Id::from_label(error.subject.as_ref()?))).collect::<Option<_>>()?;
        let mut seen = HashSet::new();
        faulty.retain(|id| seen.insert(id.clone()));
        for interface in self.interfaces.iter().filter(|interface| seen.contains(&interface.id)) {
            report.warn(
                interface.origin,
                format!("`{}` was left out, and the other interfaces are applied", interface.id),
            );
        }
        let gone = self.leave_out(faulty, report);
        self.left_out.extend(gone);
        Some(())
    }
}
