//! For backends that cannot match a pattern: an interface for each NIC that one selects now.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::network::model::{Id, Interface, Kind, Match, Network, Physical, Port};

/// Bonds and bridges get all of a pattern's NICs. A VLAN has one parent, so it is left without.
pub fn spread(network: &Network) -> Cow<'_, Network> {
    let is_spread =
        |interface: &&Interface| interface.kind.physical().is_some_and(|nic| !nic.found.is_empty());
    let copies: HashMap<&Id, Vec<Interface>> = network
        .interfaces
        .iter()
        .filter(is_spread)
        .map(|pattern| (&pattern.id, for_each_nic(pattern)))
        .collect();
    if copies.is_empty() {
        return Cow::Borrowed(network);
    }
    let ids = |id: &Id| match copies.get(id) {
        Some(copies) => copies.iter().map(|copy| copy.id.clone()).collect(),
        None => vec![id.clone()],
    };
    let follow = |mut upper: Interface| {
        match &mut upper.kind {
            Kind::Bond(bond) => bond.members = bond.members.iter().flat_map(ids).collect(),
            Kind::Bridge(bridge) => {
                let ports = bridge.ports.iter().map(|port| (port, ids(&port.id)));
                let ports = ports.flat_map(|(port, ids)| ids.into_iter().map(|id| Port { id, ..*port }));
                bridge.ports = ports.collect();
            }
            _ => {}
        }
        vec![upper]
    };
    let each = |interface: &Interface| {
        copies.get(&interface.id).cloned().unwrap_or_else(|| follow(interface.clone()))
    };
    let interfaces = network.interfaces.iter().flat_map(each).collect();
    Cow::Owned(Network { interfaces, dns: network.dns.clone(), ..Network::default() })
}

fn for_each_nic(pattern: &Interface) -> Vec<Interface> {
    let found = pattern.kind.physical().into_iter().flat_map(|nic| &nic.found);
    let copies = found.map(|(name, mac)| {
        let mut copy = Interface { id: name.into(), name: Some(name.clone()), ..pattern.clone() };
        if let Some(nic) = copy.kind.physical_mut() {
            *nic = Physical { matches: Match::default(), found_mac: *mac, found: Vec::new(), ..nic.clone() };
        }
        copy
    });
    copies.collect()
}
