//! Whether other machines can reach one that has this network.

use std::collections::{HashMap, HashSet};

use super::Nic;
use super::model::{Id, Interface, Kind, Network};

impl Network {
    /// Whether an interface has lost the address that it has in `other`, or the network its gateway.
    pub fn gives_less_than(&self, other: &Self) -> bool {
        let with_address = other.interfaces.iter().filter(|interface| interface.reaches_a_network());
        let had_address: HashSet<&Id> = with_address.map(|interface| &interface.id).collect();
        let (lower, was_lower) = (self.lower_interfaces(), other.lower_interfaces());
        // An address may move up to a new bond, bridge or VLAN.
        let has_passed_it_on = |id: &Id| lower.contains(id) && !was_lower.contains(id);
        let has_lost_it = |it: &Interface| {
            had_address.contains(&it.id) && !it.reaches_a_network() && !has_passed_it_on(&it.id)
        };
        self.interfaces.iter().any(has_lost_it) || (other.has_gateway() && !self.has_gateway())
    }

    /// DHCP counts as one.
    pub fn has_gateway(&self) -> bool {
        let mut routes =
            self.interfaces.iter().flat_map(|interface| &interface.ip.routes).chain(&self.routes);
        routes.any(|route| route.to.prefix_len() == 0)
            || self.interfaces.iter().any(|interface| interface.ip.dhcp4.is_some())
    }

    /// Whether a fault has cost an interface that has an address in `other`.
    pub fn has_left_out_part_of(&self, other: &Self) -> bool {
        other
            .interfaces
            .iter()
            .any(|interface| interface.reaches_a_network() && self.left_out.contains(&interface.id))
    }

    /// Whether this is `other` with further NICs after its own.
    pub fn adds_only_nics_to(&self, other: &Self) -> bool {
        let added = self.interfaces.strip_prefix(&other.interfaces[..]).unwrap_or_default();
        let is_nic = |interface: &Interface| matches!(interface.kind, Kind::Ethernet(_));
        !added.is_empty() && added.iter().all(is_nic) && self.dns == other.dns && self.netplan.is_none()
    }

    fn lower_interfaces(&self) -> HashSet<&Id> {
        self.interfaces.iter().flat_map(|interface| interface.kind.lower()).collect()
    }

    /// Whether some interface comes up at boot, asks for an address, and has a NIC beneath it.
    pub fn is_reachable(&self) -> bool {
        self.is_reachable_on(&[])
    }

    /// The same for a prepared network on a machine with these NICs. With none, any NIC is taken to be there.
    pub fn is_reachable_on(&self, present: &[Nic]) -> bool {
        // A member's traffic goes to its bond or bridge.
        let members: HashSet<&Id> =
            self.interfaces.iter().flat_map(|interface| interface.kind.members()).collect();
        let mut used_by: HashMap<&Id, Vec<&Interface>> = HashMap::new();
        for interface in &self.interfaces {
            interface.kind.lower().into_iter().for_each(|id| used_by.entry(id).or_default().push(interface));
        }
        let nics = self.interfaces.iter().filter(|interface| interface.kind.physical().is_some());
        let mut connected: Vec<&Interface> =
            nics.filter(|nic| present.is_empty() || !nic.select(present).is_empty()).collect();
        connected.extend(self.interfaces.iter().filter(|interface| interface.kind.is_uplink()));
        while let Some(interface) = connected.pop() {
            if interface.reaches_a_network()
                && interface.activation.is_none()
                && !members.contains(&interface.id)
            {
                return true;
            }
            connected.extend(used_by.remove(&interface.id).unwrap_or_default());
        }
        false
    }
}
