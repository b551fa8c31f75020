//! For backends that cannot match a pattern: an interface for each NIC that one selects now.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::network::ids;
use crate::network::model::{Id, Interface, InterfaceName, Kind, Mac, Match, Network, Physical, Port};

/// Bonds and bridges get all of a pattern's NICs. A VLAN has one parent, so on several it is left without.
pub fn expand(given: &Network) -> Cow<'_, Network> {
    let names: Vec<Id> = given.interfaces.iter().flat_map(found).map(|(name, _)| name.into()).collect();
    if names.is_empty() {
        return Cow::Borrowed(given);
    }
    let mut network = given.clone();
    ids::rewrite(&mut network.interfaces, names);
    let patterns = network.interfaces.iter().filter(|interface| !found(interface).is_empty());
    let copies: HashMap<&Id, Vec<Interface>> =
        patterns.map(|pattern| (&pattern.id, for_each_nic(pattern))).collect();
    let ids = |id: &Id| match copies.get(id) {
        Some(copies) => copies.iter().map(|copy| copy.id.clone()).collect(),
        None => vec![id.clone()],
    };
    let update = |mut interface: Interface| {
        match &mut interface.kind {
            Kind::Bond(bond) => bond.members = bond.members.iter().flat_map(ids).collect(),
            Kind::Bridge(bridge) => {
                let ports = bridge.ports.iter().map(|port| (port, ids(&port.id)));
                let ports = ports.flat_map(|(port, ids)| ids.into_iter().map(|id| Port { id, ..*port }));
                bridge.ports = ports.collect();
            }
            _ => {}
        }
        interface
            .kind
            .rename_references(|id| copies.get(id).filter(|all| all.len() == 1).map(|all| &all[0].id));
        vec![interface]
    };
    let each = |interface: &Interface| {
        copies.get(&interface.id).cloned().unwrap_or_else(|| update(interface.clone()))
    };
    let interfaces = network.interfaces.iter().flat_map(each).collect();
    Cow::Owned(Network { interfaces, dns: network.dns.clone(), ..Network::default() })
}

fn found(pattern: &Interface) -> &[(InterfaceName, Option<Mac>)] {
    pattern.kind.physical().map_or(&[], |nic| &nic.found)
}

fn for_each_nic(pattern: &Interface) -> Vec<Interface> {
    let copies = found(pattern).iter().map(|(name, mac)| {
        let mut copy = Interface { id: name.into(), name: Some(name.clone()), ..pattern.clone() };
        if let Some(nic) = copy.kind.physical_mut() {
            *nic = Physical { matches: Match::default(), found_mac: *mac, found: Vec::new(), ..nic.clone() };
        }
        copy
    });
    copies.collect()
}
