//! Which machine this is. IMDS and DMI both say, in two byte orders, and either may be missing.

use crate::instance::Instance;
use crate::system::machine::Machine;

/// Where both are kept in the instance's metadata, so that each is later compared with its like.
const KEYS: [&str; 2] = ["vm_id", "dmi_vm_id"];

pub struct Identity {
    pub from_imds: Option<String>,
    from_dmi: Option<String>,
}

impl Identity {
    pub fn of(machine: &Machine) -> Self {
        let uuid = machine.dmi("product_uuid").map(|uuid| uuid.to_ascii_lowercase());
        let is_generation_2 = machine.path("sys/firmware/efi").exists();
        Self {
            from_imds: None,
            from_dmi: uuid.map(|uuid| if is_generation_2 { uuid } else { swapped(&uuid) }),
        }
    }

    pub fn vm_id(&self) -> Option<&str> {
        self.from_imds.as_deref().or(self.from_dmi.as_deref())
    }

    /// Whether this is the earlier instance, if that can be told.
    pub fn is(&self, earlier: &Instance) -> Option<bool> {
        let stored = |key: &str| earlier.metadata.get(key)?.as_str();
        let like_with_like = KEYS
            .into_iter()
            .zip([&self.from_imds, &self.from_dmi])
            .find_map(|(key, ours)| Some(same(ours.as_ref()?, stored(key)?)));
        let by_id = self.vm_id().zip(earlier.id.as_deref()).map(|(ours, theirs)| same(ours, theirs));
        like_with_like.or(by_id)
    }

    pub fn stamp(&self, instance: &mut Instance, earlier: Option<&Instance>) {
        instance.id = match earlier.filter(|earlier| self.is(earlier) == Some(true)) {
            Some(earlier) => earlier.id.clone(),
            None => self.vm_id().map(str::to_owned),
        };
        for (key, value) in KEYS.into_iter().zip([&self.from_imds, &self.from_dmi]) {
            instance.metadata.extend(value.clone().map(|value| (key.to_owned(), value.into())));
        }
    }
}

fn same(left: &str, right: &str) -> bool {
    left.eq_ignore_ascii_case(right) || swapped(left).eq_ignore_ascii_case(right)
}

/// Reverses the bytes of the first three groups, as SMBIOS 2.3 needs.
fn swapped(uuid: &str) -> String {
    let reverse = |group: &str| {
        String::from_utf8_lossy(&group.as_bytes().rchunks(2).collect::<Vec<_>>().concat()).into_owned()
    };
    let groups = uuid
        .split('-')
        .enumerate()
        .map(|(index, group)| if index < 3 { reverse(group) } else { group.to_owned() });
    groups.collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn generation_1_has_the_other_byte_order() {
        assert_eq!(
            super::swapped("01234567-89ab-cdef-0123-456789abcdef"),
            "67452301-ab89-efcd-0123-456789abcdef"
        );
    }
}
