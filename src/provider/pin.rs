//! `identity: machine`, for servers whose instance ids change between requests.

use crate::instance::Instance;
use crate::system::machine::Machine;

const PINNED_TO: &str = "pinned-to";

/// What tells one machine from another.
struct Facts {
    uuid: Option<String>,
    macs: Vec<String>,
}

impl Facts {
    fn of(machine: &Machine) -> Self {
        // Boards are shipped with a UUID of all zeros or all ones.
        let is_real =
            |uuid: &String| ['0', 'f'].iter().all(|digit| uuid.chars().any(|c| c != *digit && c != '-'));
        Self {
            uuid: machine.dmi("product_uuid").map(|uuid| uuid.to_ascii_lowercase()).filter(is_real),
            macs: machine.nics().iter().filter_map(|nic| Some(nic.mac?.to_string())).collect(),
        }
    }

    /// Only a fact of the same kind can contradict the pin, and a further NIC does not.
    fn contradict(&self, earlier: &Instance) -> bool {
        earlier.origins.get(PINNED_TO).is_some_and(|pinned| match pinned.contains(':') {
            true => !self.macs.is_empty() && !self.macs.contains(pinned),
            false => self.uuid.as_ref().is_some_and(|uuid| uuid != pinned),
        })
    }
}

/// Whether an instance was pinned to another machine than this one.
pub fn has_moved(earlier: &Instance, machine: &Machine) -> bool {
    Facts::of(machine).contradict(earlier)
}

/// Replaces the platform's instance id with one that lasts for as long as the machine is the same.
pub fn to_machine(instance: &mut Instance, earlier: Option<&Instance>, machine: &Machine) {
    let facts = Facts::of(machine);
    let has_moved = earlier.is_some_and(|earlier| facts.contradict(earlier));
    let pinned = earlier.and_then(|earlier| earlier.origins.get(PINNED_TO));
    let identity = pinned.filter(|_| !has_moved).cloned().or(facts.uuid).or(facts.macs.into_iter().min());
    instance.id = match earlier {
        Some(earlier) if !has_moved => earlier.id.clone(),
        _ => identity
            .as_ref()
            .map(|identity| format!("machine-{}", crate::base::text::one_line(identity)))
            .or(instance.id.take()),
    };
    instance.origins.extend(identity.map(|identity| (PINNED_TO.to_owned(), identity)));
}
