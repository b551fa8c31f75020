//! Which interface reaches an address directly.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;

use super::model::{Interface, Route};

/// The networks that interfaces reach without a gateway, each with the first interface that does.
pub struct Subnets {
    /// By routing table too. `None` is the main one.
    owners: HashMap<(Option<u32>, IpNet), usize>,
    lengths: BTreeSet<u8>,
}

impl Subnets {
    pub fn of(interfaces: &[Interface]) -> Self {
        Self::among(interfaces, |_| true)
    }

    pub fn among(interfaces: &[Interface], counts: impl Fn(&Interface) -> bool) -> Self {
        let mut owners = HashMap::new();
        for (at, Interface { ip, .. }) in interfaces.iter().enumerate().filter(|(_, each)| counts(each)) {
            let addressed = ip.addresses.iter().map(|given| given.peer.map_or(given.address, IpNet::from));
            let direct =
                ip.routes.iter().filter(|route| route.is_direct()).map(|route| (route.table, route.to));
            for (table, net) in addressed.map(|net| (None, net)).chain(direct) {
                owners.entry((table, net.trunc())).or_insert(at);
            }
        }
        Self { lengths: owners.keys().map(|(_, net)| net.prefix_len()).collect(), owners }
    }

    pub fn owner(&self, address: IpAddr) -> Option<usize> {
        self.owner_in(None, address)
    }

    /// The kernel looks for a gateway in the route's own table first.
    pub fn owner_of_gateway(&self, route: &Route) -> Option<usize> {
        let gateway = route.via?;
        self.owner_in(route.table, gateway).or_else(|| self.owner(gateway))
    }

    fn owner_in(&self, table: Option<u32>, address: IpAddr) -> Option<usize> {
        let mut narrowest_first =
            self.lengths.iter().rev().filter_map(|length| IpNet::new(address, *length).ok());
        narrowest_first.find_map(|net| self.owners.get(&(table, net.trunc())).copied())
    }
}
