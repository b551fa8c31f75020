//! Which interface reaches an address directly.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;

use super::model::{Interface, RouteKind};

/// The networks that interfaces reach without a gateway, each with the first interface that does.
pub struct Subnets {
    owners: HashMap<IpNet, usize>,
    lengths: BTreeSet<u8>,
}

impl Subnets {
    pub fn of(interfaces: &[Interface]) -> Self {
        let mut owners = HashMap::new();
        for (at, Interface { ip, .. }) in interfaces.iter().enumerate() {
            let addressed = ip.addresses.iter().map(|given| given.peer.map_or(given.address, IpNet::from));
            let direct = ip.routes.iter().filter(|route| {
                route.via.is_none() && route.kind == RouteKind::Unicast && route.table.is_none()
            });
            for net in addressed.chain(direct.map(|route| route.to)) {
                owners.entry(net.trunc()).or_insert(at);
            }
        }
        Self { lengths: owners.keys().map(IpNet::prefix_len).collect(), owners }
    }

    pub fn owner(&self, address: IpAddr) -> Option<usize> {
        let mut narrowest_first =
            self.lengths.iter().rev().filter_map(|length| IpNet::new(address, *length).ok());
        narrowest_first.find_map(|net| self.owners.get(&net.trunc()).copied())
    }
}
