//! Makes one instance of VMware's sources, field by field.
//!
//! Most of them exist for one boot only. The instance therefore remembers which source gave each
//! field, and while that source is gone the stored value is used, at the same rank.

use crate::base::problem::has_errors;
use crate::instance::{Field, Instance};
use crate::provider::identity::{Identity, Rule, VMWARE_UUID};

/// One source's reading. `name` is stored, and must not change.
pub struct Part {
    pub name: &'static str,
    pub data: Instance,
}

impl Part {
    pub fn is_present(&self) -> bool {
        let data = &self.data;
        FIELDS.iter().any(|field| (field.has)(data))
            || !data.metadata.is_empty()
            || data.password.is_some()
            || data.root_password.is_some()
    }
}

struct Slot {
    name: &'static str,
    has: fn(&Instance) -> bool,
    copy: fn(&Instance, &mut Instance),
    /// How a source says that it has this field but cannot read it.
    unknown: Option<Field>,
}

macro_rules! slot {
    ($field:ident, $unknown:expr) => {
        Slot {
            name: stringify!($field),
            has: |instance| instance.$field.iter().next().is_some(),
            copy: |from, to| to.$field.clone_from(&from.$field),
            unknown: $unknown,
        }
    };
}

const FIELDS: [Slot; 8] = [
    slot!(id, Some(Field::Metadata)),
    slot!(hostname, None),
    slot!(ssh_keys, Some(Field::SshKeys)),
    slot!(network, Some(Field::Network)),
    slot!(user_data, Some(Field::UserData)),
    slot!(vendor_data, Some(Field::VendorData)),
    slot!(timezone, None),
    slot!(custom_script, None),
];

/// `parts` are best first.
pub fn combine(
    mut instance: Instance,
    parts: Vec<Part>,
    earlier: Option<&Instance>,
    identity: Identity,
) -> Instance {
    let this_vm = earlier.filter(|earlier| !identity.is_clone(Rule::Vmware, earlier));
    let uuid = identity.uuid;
    fill(&FIELDS[0], &mut instance, &parts, this_vm);
    let id_is_unreadable = instance.unknown.contains(&Field::Metadata)
        || parts.iter().any(|part| part.data.unknown.contains(&Field::Metadata));
    if instance.id.is_none() && !id_is_unreadable {
        instance.id = match this_vm {
            Some(earlier) => earlier.id.clone(),
            None => Some(uuid.clone().unwrap_or_else(|| "vmware".to_owned())),
        };
    }
    let same = earlier.filter(|earlier| instance.id.is_none() || instance.id == earlier.id);
    FIELDS[1..].iter().for_each(|field| fill(field, &mut instance, &parts, same));

    let present: Vec<&str> = parts.iter().filter(|part| part.is_present()).map(|part| part.name).collect();
    instance.source = present.join(", ");
    let stored_uuid = || same?.origins.get(VMWARE_UUID).cloned();
    // While the id cannot be read, a clone must still look like one on its next boot.
    let uuid = if instance.id.is_some() { uuid.or_else(stored_uuid) } else { stored_uuid().or(uuid) };
    instance.origins.extend(uuid.map(|uuid| (VMWARE_UUID.to_owned(), uuid)));
    let gave_a_field =
        |part: &Part| same.is_some_and(|earlier| earlier.origins.values().any(|origin| origin == part.name));
    if parts.iter().any(|part| !part.is_present() && gave_a_field(part)) {
        instance.unknown.insert(Field::Metadata);
    }
    for Part { data, .. } in parts {
        instance.password = instance.password.or(data.password);
        instance.password_expires |= data.password_expires;
        instance.root_password = instance.root_password.or(data.root_password);
        instance.name_servers.append(data.name_servers);
        instance.problems.extend(data.problems);
        for (key, value) in data.metadata {
            instance.metadata.entry(key).or_insert(value);
        }
    }
    instance
}

fn fill(field: &Slot, instance: &mut Instance, parts: &[Part], earlier: Option<&Instance>) {
    for part in parts {
        let is_unreadable = field.unknown.filter(|unknown| part.data.unknown.contains(unknown));
        let is_gone = !part.is_present() || has_errors(&part.data.problems) || is_unreadable.is_some();
        let gave_it =
            |earlier: &&Instance| earlier.origins.get(field.name).is_some_and(|origin| origin == part.name);
        let Some(from) =
            Some(&part.data).filter(|data| (field.has)(data)).or(earlier.filter(|_| is_gone).filter(gave_it))
        else {
            instance.unknown.extend(is_unreadable);
            continue;
        };
        // A better source that is broken may be hiding this field, so a worse one does not get to set it.
        let is_hidden = field.unknown.is_some_and(|unknown| instance.unknown.contains(&unknown));
        let (from, origin) = match earlier.filter(|earlier| is_hidden && (field.has)(earlier)) {
            Some(earlier) => (earlier, earlier.origins.get(field.name).cloned()),
            None => (from, Some(part.name.to_owned())),
        };
        (field.copy)(from, instance);
        instance.origins.extend(origin.map(|origin| (field.name.to_owned(), origin)));
        return;
    }
}

/// Whether these sources, or the VM's UUID, show another machine than the earlier one.
pub fn is_first_boot(parts: &[Part], earlier: Option<&Instance>, identity: &Identity) -> bool {
    let Some(earlier) = earlier else { return true };
    let id = parts.iter().find_map(|part| part.data.id.as_ref());
    if id.is_some() && id == earlier.id.as_ref() {
        return false;
    }
    let was_customized = earlier.origins.get("id").is_some_and(|origin| origin == super::customization::NAME);
    identity.is_clone(Rule::Vmware, earlier) || (id.is_some() && !was_customized)
}
