//! Decides whether a stored instance was read on this machine, or came with a cloned disk.

use crate::base::one_line;
use crate::instance::Instance;
use crate::system::Machine;

// Keys in the stored state, which must not change.
pub const READ_ON: &str = "read-on";
pub const VMWARE_UUID: &str = "machine";
const PINNED_TO: &str = "pinned-to";
const AZURE_IDS: [&str; 2] = ["vm_id", "dmi_vm_id"];

/// What a platform tells machines apart by.
#[derive(Clone, Copy, Debug)]
pub enum Rule<'a> {
    /// The DMI UUID at the last reading, else the instance id: Nova gives that to a VM as its UUID.
    Service,
    /// The instance id in a local NoCloud seed.
    SeedId(Option<&'a str>),
    /// `identity: machine`: the DMI UUID or, without one, a MAC. A further NIC changes nothing.
    Pinned,
    Vmware,
    /// IMDS's id, else DMI's, each against the stored one of its kind and in either byte order.
    Azure,
}

#[derive(Default)]
pub struct Identity {
    /// From DMI, in lower case.
    pub uuid: Option<String>,
    pub imds_vm_id: Option<String>,
    macs: Vec<String>,
    is_uefi: bool,
}

impl Identity {
    pub fn of(machine: &Machine) -> Self {
        Self {
            uuid: machine.dmi("product_uuid").map(|uuid| uuid.to_ascii_lowercase()),
            imds_vm_id: None,
            macs: machine.nics().iter().filter_map(|nic| Some(nic.mac?.to_string())).collect(),
            is_uefi: machine.path("sys/firmware/efi").exists(),
        }
    }

    /// `None` if there is nothing to compare.
    pub fn is_same(&self, rule: Rule<'_>, earlier: &Instance) -> Option<bool> {
        let stored = |key| earlier.origins.get(key);
        let is_our_uuid = |uuid: &String| Some(self.uuid.as_ref()?.eq_ignore_ascii_case(uuid));
        match rule {
            Rule::Service => is_our_uuid(stored(READ_ON).or(earlier.id.as_ref())?),
            Rule::Vmware => is_our_uuid(stored(VMWARE_UUID)?),
            Rule::SeedId(id) => Some(earlier.id.as_deref() == Some(id?.trim())),
            Rule::Pinned => match stored(PINNED_TO)? {
                mac if mac.contains(':') => (!self.macs.is_empty()).then(|| self.macs.contains(mac)),
                uuid => Some(self.unique_uuid()? == uuid),
            },
            Rule::Azure => {
                let mut ids = AZURE_IDS.into_iter().zip(self.azure_ids());
                let pair = ids.find_map(|(key, ours)| ours.zip(earlier.metadata.get(key)?.as_str()));
                let (ours, theirs) = pair.or(self.azure_vm_id().zip(earlier.id.as_deref()))?;
                Some(ours.eq_ignore_ascii_case(theirs) || swapped(&ours).eq_ignore_ascii_case(theirs))
            }
        }
    }

    /// Earlier releases kept no UUID with a drive's instance. It is this machine's unless its MACs are another's.
    pub fn has_read(&self, earlier: &Instance) -> bool {
        let interfaces = earlier.network.iter().flat_map(|data| &data.network).flat_map(|it| &it.interfaces);
        let macs: Vec<_> =
            interfaces.filter_map(|interface| interface.kind.physical()?.matches.mac).collect();
        self.is_same(Rule::Service, earlier) == Some(true)
            || (!earlier.origins.contains_key(READ_ON)
                && (macs.is_empty() || macs.iter().any(|mac| self.macs.contains(&mac.to_string()))))
    }

    pub fn is_clone(&self, rule: Rule<'_>, earlier: &Instance) -> bool {
        self.is_same(rule, earlier) == Some(false)
    }

    /// Replaces the platform's instance id with one that lasts for as long as the machine is the same.
    pub fn pin(&self, instance: &mut Instance, earlier: Option<&Instance>) {
        let same = earlier.filter(|earlier| !self.is_clone(Rule::Pinned, earlier));
        let stored = same.and_then(|earlier| earlier.origins.get(PINNED_TO));
        let pinned_to = stored.or(self.unique_uuid()).or(self.macs.iter().min());
        if let Some(earlier) = same {
            instance.id.clone_from(&earlier.id);
        } else if let Some(pinned_to) = pinned_to {
            instance.id = Some(format!("machine-{}", one_line(pinned_to)));
        }
        instance.origins.extend(pinned_to.map(|value| (PINNED_TO.to_owned(), value.clone())));
    }

    pub fn azure_vm_id(&self) -> Option<String> {
        self.azure_ids().into_iter().flatten().next()
    }

    /// The same VM keeps its instance id, whichever source gives it this time. So does another VM on
    /// which the earlier instance `goes_on`, as after a restore.
    pub fn set_azure_id(&self, instance: &mut Instance, earlier: Option<&Instance>, goes_on: bool) {
        let same = earlier.filter(|earlier| goes_on || self.is_same(Rule::Azure, earlier) == Some(true));
        instance.id = same.map_or(self.azure_vm_id(), |earlier| earlier.id.clone());
        for (key, id) in AZURE_IDS.into_iter().zip(self.azure_ids()) {
            instance.metadata.extend(id.map(|id| (key.to_owned(), id.into())));
        }
    }

    /// From IMDS and from DMI. A generation 1 VM, which has a BIOS, shows the other byte order.
    fn azure_ids(&self) -> [Option<String>; 2] {
        let from_dmi = if self.is_uefi { self.uuid.clone() } else { self.uuid.as_deref().map(swapped) };
        [self.imds_vm_id.clone(), from_dmi]
    }

    /// Mainboards are shipped with a UUID of all zeros or all ones.
    fn unique_uuid(&self) -> Option<&String> {
        let is_all = |uuid: &str, digit| uuid.chars().all(|c| c == digit || c == '-');
        self.uuid.as_ref().filter(|uuid| !is_all(uuid, '0') && !is_all(uuid, 'f'))
    }
}

/// Reverses the bytes of the first three groups, as SMBIOS 2.3 needs.
pub fn swapped(uuid: &str) -> String {
    let mut groups: Vec<Vec<u8>> = uuid.split('-').map(Vec::from).collect();
    for group in groups.iter_mut().take(3) {
        *group = group.rchunks(2).flatten().copied().collect();
    }
    String::from_utf8_lossy(&groups.join(&b'-')).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "01234567-89ab-cdef-0123-456789abcdef";
    const SWAPPED: &str = "67452301-ab89-efcd-0123-456789abcdef";

    #[test]
    fn generation_1_has_the_other_byte_order() {
        assert_eq!(swapped(UUID), SWAPPED);
    }

    #[test]
    fn each_rule_compares_what_earlier_releases_stored() {
        let vm = |uuid: &str| Identity { uuid: Some(uuid.into()), ..Identity::default() };
        let with_macs = Identity { macs: vec!["02:01".into(), "02:02".into()], ..vm(UUID) };
        let with_imds = Identity { imds_vm_id: Some("b".into()), ..vm(UUID) };
        for (rule, machine, key, value, expected) in [
            (Rule::Service, &vm("ab"), "read-on", "AB", Some(true)),
            (Rule::Service, &vm("id"), "read-on", "ab", Some(false)),
            (Rule::Service, &vm("id"), "", "", Some(true)),
            (Rule::Service, &Identity::default(), "read-on", "ab", None),
            (Rule::SeedId(Some("other")), &vm(UUID), "", "", Some(false)),
            (Rule::SeedId(None), &vm(UUID), "", "", None),
            (Rule::Pinned, &with_macs, "pinned-to", "02:02", Some(true)),
            (Rule::Pinned, &with_macs, "pinned-to", SWAPPED, Some(false)),
            (Rule::Pinned, &vm(UUID), "pinned-to", "02:02", None),
            (Rule::Pinned, &vm("0000-00"), "pinned-to", UUID, None),
            (Rule::Vmware, &vm(UUID), "machine", SWAPPED, Some(false)),
            (Rule::Vmware, &vm(UUID), "", "", None),
            (Rule::Azure, &with_imds, "dmi_vm_id", UUID, Some(true)),
            (Rule::Azure, &with_imds, "vm_id", UUID, Some(false)),
            (Rule::Azure, &vm("id"), "vm_id", UUID, Some(true)),
        ] {
            let mut earlier = Instance { id: Some("id".into()), ..Instance::default() };
            match rule {
                Rule::Azure => earlier.metadata.extend([(key.into(), value.into())]),
                _ => earlier.origins.extend([(key.into(), value.into())]),
            }
            assert_eq!(machine.is_same(rule, &earlier), expected, "{rule:?} with {key}={value}");
        }
    }
}
