//! Makes the ids of interfaces agree with their names.

use std::collections::{HashMap, HashSet};

use super::model::{Id, Interface};

/// Afterwards a reference is a device name wherever one is known. No other id is a name, or is `reserved`.
/// Gives each old id with its new one.
pub fn rewrite(interfaces: &mut [Interface], reserved: impl IntoIterator<Item = Id>) -> HashMap<Id, Id> {
    let names = interfaces.iter().filter_map(|other| other.name.as_ref());
    let mut taken: HashSet<Id> = names.map(Id::from).chain(reserved).collect();
    let mut new_ids: HashMap<Id, Id> = HashMap::new();
    for interface in interfaces.iter_mut() {
        let mut id = interface.name.as_ref().map_or(interface.id.clone(), Id::from);
        while interface.name.is_none() && !taken.insert(id.clone()) {
            id = Id::from_label(&format!("{id}-nic"));
        }
        new_ids.insert(std::mem::replace(&mut interface.id, id.clone()), id);
    }
    interfaces.iter_mut().for_each(|interface| interface.kind.rename_references(|id| new_ids.get(id)));
    new_ids
}
