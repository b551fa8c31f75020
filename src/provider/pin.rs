//! `identity: machine`, for servers whose instance ids change between requests.

use crate::instance::Instance;
use crate::machine::Machine;

const PINNED_TO: &str = "pinned-to";

/// Replaces the platform's instance id with one that lasts for as long as the machine is the same.
pub fn to_machine(instance: &mut Instance, earlier: Option<&Instance>, machine: &Machine) {
    // Boards are shipped with a UUID of all zeros or all ones.
    let is_real =
        |uuid: &String| ['0', 'f'].iter().all(|digit| uuid.chars().any(|c| c != *digit && c != '-'));
    let uuid = machine.dmi("product_uuid").map(|uuid| uuid.to_ascii_lowercase()).filter(is_real);
    let macs: Vec<String> = machine.nics().iter().filter_map(|nic| Some(nic.mac?.to_string())).collect();
    let pinned = earlier.and_then(|earlier| earlier.origins.get(PINNED_TO));
    // Only a fact of the same kind can contradict the pin, and a further NIC does not.
    let has_moved = pinned.is_some_and(|pinned| match pinned.contains(':') {
        true => !macs.is_empty() && !macs.contains(pinned),
        false => uuid.as_ref().is_some_and(|uuid| uuid != pinned),
    });
    let identity = pinned.filter(|_| !has_moved).cloned().or(uuid).or(macs.into_iter().min());
    instance.id = match earlier {
        Some(earlier) if !has_moved => earlier.id.clone(),
        _ => identity
            .as_ref()
            .map(|identity| format!("machine-{}", crate::text::one_line(identity)))
            .or(instance.id.take()),
    };
    instance.origins.extend(identity.map(|identity| (PINNED_TO.to_owned(), identity)));
}
