//! What is built on each interface. Several backends want this said in that interface's own file.

use std::collections::HashMap;

use crate::network::model::{Bond, Id, Interface, Kind, Network, Port, Special};

#[derive(Default)]
pub struct UsedBy<'a> {
    pub bond: Option<(&'a Id, &'a Bond)>,
    pub bridge: Option<(&'a Id, &'a Port)>,
    pub vrf: Option<&'a Id>,
    pub vlans: Vec<&'a Id>,
    pub vxlans: Vec<&'a Id>,
}

/// Has an entry for every interface.
pub fn used_by(network: &Network) -> HashMap<&Id, UsedBy<'_>> {
    let mut users: HashMap<&Id, UsedBy> = HashMap::new();
    for Interface { id, kind, .. } in &network.interfaces {
        users.entry(id).or_default();
        match kind {
            Kind::Bond(bond) => {
                for member in &bond.members {
                    users.entry(member).or_default().bond = Some((id, bond));
                }
            }
            Kind::Bridge(bridge) => {
                for port in &bridge.ports {
                    users.entry(&port.id).or_default().bridge = Some((id, port));
                }
            }
            Kind::Vlan(vlan) => users.entry(&vlan.parent).or_default().vlans.push(id),
            Kind::Special(Special::Vrf(vrf)) => {
                vrf.members.iter().for_each(|it| users.entry(it).or_default().vrf = Some(id))
            }
            Kind::Special(Special::Vxlan(vxlan)) => {
                vxlan.parent.iter().for_each(|it| users.entry(it).or_default().vxlans.push(id))
            }
            Kind::Ethernet(_) | Kind::Infiniband(_) | Kind::Loopback | Kind::Special(_) => {}
        }
    }
    users
}
