//! The stack of interfaces, seen from below.

use std::collections::HashMap;

use crate::network::model::{Bond, Id, Interface, Kind, Network, Port};

/// What is built on one interface. Several backends want this said in the lower device's file.
#[derive(Default)]
pub struct Uppers<'a> {
    pub bond: Option<(&'a Id, &'a Bond)>,
    pub bridge: Option<(&'a Id, &'a Port)>,
    pub vlans: Vec<&'a Id>,
}

pub fn uppers(network: &Network) -> HashMap<&Id, Uppers<'_>> {
    let mut uppers: HashMap<&Id, Uppers> = HashMap::new();
    for Interface { id, kind, .. } in &network.interfaces {
        match kind {
            Kind::Bond(bond) => {
                for member in &bond.members {
                    uppers.entry(member).or_default().bond = Some((id, bond));
                }
            }
            Kind::Bridge(bridge) => {
                for port in &bridge.ports {
                    uppers.entry(&port.id).or_default().bridge = Some((id, port));
                }
            }
            Kind::Vlan(vlan) => uppers.entry(&vlan.parent).or_default().vlans.push(id),
            Kind::Ethernet(_) | Kind::Infiniband(_) | Kind::Loopback => {}
        }
    }
    uppers
}
