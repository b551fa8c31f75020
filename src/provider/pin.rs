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
    let identity = uuid.or_else(|| machine.nics().iter().filter_map(|nic| Some(nic.mac?.to_string())).min());
    let pinned = earlier.and_then(|earlier| earlier.origins.get(PINNED_TO));
    let has_moved = identity.as_ref().zip(pinned).is_some_and(|(ours, theirs)| ours != theirs);
    instance.id = match earlier {
        Some(earlier) if !has_moved => earlier.id.clone(),
        _ => identity
            .as_ref()
            .map(|identity| format!("machine-{}", crate::text::one_line(identity)))
            .or(instance.id.take()),
    };
    instance.origins.extend(identity.or(pinned.cloned()).map(|identity| (PINNED_TO.to_owned(), identity)));
}
