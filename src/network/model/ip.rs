//! Addresses, DHCP, routes, policy rules and DNS.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};

use super::macros::sparse;
use super::{AddressLabel, Domain, Origin, keywords, unset};

sparse! {
    /// The IP settings of one interface. SLAAC alone is `accept_ra` without `dhcp6`.
    #[derive(Default)]
    pub struct Ip {
        pub addresses: Vec<Address>,
        pub dhcp4: Option<Dhcp>,
        pub dhcp6: Option<Dhcp>,
        /// Unset, the router's advertisement decides.
        pub dhcp6_mode: Option<Dhcp6Mode>,
        /// What the input said; [`Ip::accepts_ra`] has the default.
        pub accept_ra: Option<bool>,
        pub ra: RaOverrides,
        /// What the input said; [`Ip::link_local_families`] has the default.
        pub link_local: Option<LinkLocal>,
        pub ipv6_mtu: Option<u32>,
        pub ipv6_privacy: Option<bool>,
        pub ipv6_address_generation: Option<AddressGeneration>,
        /// The host part of SLAAC addresses.
        pub ipv6_token: Option<Ipv6Addr>,
        pub routes: Vec<Route>,
        pub rules: Vec<Rule>,
        pub dns: Dns,
    }
}

/// Below this the kernel has no IPv6.
pub const LEAST_IPV6_MTU: u32 = 1280;

impl Ip {
    pub fn addresses_in(&self, family: Family) -> impl Iterator<Item = &Address> + Clone {
        self.addresses.iter().filter(move |given| Family::of(given.address.addr()) == family)
    }

    pub fn has_address_in(&self, family: Family) -> bool {
        self.addresses_in(family).next().is_some()
    }

    /// Whether the input asks for an address beyond the link-local one.
    pub fn has_addressing(&self) -> bool {
        !self.addresses.is_empty() || self.is_dynamic(Family::Ipv4) || self.is_dynamic(Family::Ipv6)
    }

    /// Whether the input asks for an address of this family from the network.
    pub fn is_dynamic(&self, family: Family) -> bool {
        match family {
            Family::Ipv4 => self.dhcp4.is_some(),
            Family::Ipv6 => self.dhcp6.is_some() || self.accept_ra == Some(true),
        }
    }

    /// By default, an interface that has addresses or routes has an IPv6 link-local address.
    pub fn link_local_families(&self) -> LinkLocal {
        let in_use = self.has_addressing() || !self.routes.is_empty();
        self.link_local.unwrap_or(LinkLocal { ipv4: false, ipv6: in_use })
    }

    /// For a backend that cannot give an address a peer: a route through one then has to be on-link.
    pub fn is_on_link_without_peers(&self, route: &Route) -> bool {
        route.on_link || (route.via.is_some() && self.addresses.iter().any(|given| given.peer == route.via))
    }

    /// By default, advertisements are taken wherever IPv6 is up, as the kernel does.
    pub fn accepts_ra(&self) -> bool {
        self.accept_ra.unwrap_or(self.link_local_families().ipv6)
    }
}

keywords!(Family { Ipv4 = "ipv4", Ipv6 = "ipv6" });

impl Family {
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::Ipv4 } else { Self::Ipv6 }
    }

    /// The destination of a default route.
    pub fn everywhere(self) -> IpNet {
        match self {
            Self::Ipv4 => Ipv4Net::default().into(),
            Self::Ipv6 => Ipv6Net::default().into(),
        }
    }
}

sparse! {
    #[derive(Default)]
    pub struct Address {
        always address: IpNet,
        /// The far end of a point-to-point link.
        pub peer: Option<IpAddr>,
        /// Set only when it is not the subnet's last address.
        pub broadcast: Option<Ipv4Addr>,
        pub label: Option<AddressLabel>,
        pub scope: Option<Scope>,
        /// The metric of the route to the subnet.
        pub metric: Option<u32>,
        /// Not chosen as the source of new connections.
        pub deprecated: bool,
    }
}

impl From<IpNet> for Address {
    fn from(address: IpNet) -> Self {
        Self { address, ..Self::default() }
    }
}

sparse! {
    /// A DHCP client. By default it uses all that the lease offers, except an MTU where one is set.
    #[derive(Default)]
    pub struct Dhcp {
        pub use_dns: Option<bool>,
        pub use_domains: Option<UseDomains>,
        pub use_ntp: Option<bool>,
        pub use_mtu: Option<bool>,
        pub use_routes: Option<bool>,
        pub use_hostname: Option<bool>,
        pub send_hostname: Option<bool>,
        /// The name to send instead of the machine's.
        pub hostname: Option<Domain>,
        pub route_metric: Option<u32>,
        /// For DHCPv4 only.
        pub identifier: Option<DhcpIdentifier>,
    }
}

keywords!(Dhcp6Mode { Stateless = "stateless", Stateful = "stateful" });
keywords!(DhcpIdentifier { Mac = "mac", Duid = "duid" });
keywords!(AddressGeneration { Eui64 = "eui64", StablePrivacy = "stable-privacy" });
keywords!(UseDomains {
    Yes = "yes",
    No = "no",
    /// For choosing a server, but not for searching.
    Route = "route",
});

sparse! {
    #[derive(Default)]
    pub struct RaOverrides {
        pub use_dns: Option<bool>,
        pub use_domains: Option<UseDomains>,
        pub table: Option<u32>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkLocal {
    pub ipv4: bool,
    pub ipv6: bool,
}

sparse! {
    #[derive(Default)]
    pub struct Route {
        always to: IpNet,
        pub via: Option<IpAddr>,
        /// The gateway is a neighbour although no subnet holds it.
        pub on_link: bool,
        pub metric: Option<u32>,
        /// Unset, the main table.
        pub table: Option<u32>,
        /// The preferred source address.
        pub source: Option<IpAddr>,
        #[serde(rename = "type")]
        pub kind: RouteKind,
        pub scope: Option<Scope>,
        pub mtu: Option<u32>,
        pub congestion_window: Option<u32>,
        pub advertised_receive_window: Option<u32>,
        pub advertised_mss: Option<u32>,
        #[serde(skip)]
        pub origin: Origin,
    }
}

impl Route {
    pub fn new(to: IpNet, via: Option<IpAddr>, origin: impl Into<Origin>) -> Self {
        // Producers spell "no gateway" as the zero address.
        Self { to, via: via.filter(|via| !via.is_unspecified()), origin: origin.into(), ..Self::default() }
    }

    pub fn default_via(gateway: IpAddr, origin: impl Into<Origin>) -> Self {
        Self::new(Family::of(gateway).everywhere(), Some(gateway), origin)
    }

    pub fn family(&self) -> Family {
        Family::of(self.to.addr())
    }

    /// Whether its destination is on the link.
    pub fn is_direct(&self) -> bool {
        self.via.is_none() && self.kind == RouteKind::Unicast
    }

    /// A route that forwards nothing can have neither a gateway nor a device.
    pub fn forwards(&self) -> bool {
        use RouteKind::*;
        !matches!(self.kind, Blackhole | Unreachable | Prohibit | Throw)
    }
}

keywords!(Scope { Global = "global", Link = "link", Host = "host" });
keywords!(
    #[derive(Default)]
    RouteKind {
        #[default]
        Unicast = "unicast",
        Local = "local",
        Broadcast = "broadcast",
        Anycast = "anycast",
        Multicast = "multicast",
        Blackhole = "blackhole",
        Unreachable = "unreachable",
        Prohibit = "prohibit",
        Throw = "throw",
        Nat = "nat",
        Xresolve = "xresolve",
    }
);

sparse! {
    /// A routing policy rule. It has `from`, `to` or both, which give its family.
    #[derive(Default)]
    pub struct Rule {
        pub from: Option<IpNet>,
        pub to: Option<IpNet>,
        pub table: Option<u32>,
        pub priority: Option<u32>,
        pub mark: Option<u32>,
        pub type_of_service: Option<u8>,
        #[serde(skip)]
        pub origin: Origin,
    }
}

sparse! {
    #[derive(Default)]
    pub struct Dns {
        pub servers: Vec<IpAddr>,
        pub search: Vec<Domain>,
    }
}

impl Dns {
    pub fn is_empty(&self) -> bool {
        unset(self)
    }

    pub fn append(&mut self, more: Self) {
        self.servers.extend(more.servers);
        self.search.extend(more.search);
    }

    pub fn remove_repeats(&mut self) {
        let (mut servers, mut domains) = (HashSet::new(), HashSet::new());
        self.servers.retain(|server| servers.insert(*server));
        self.search.retain(|domain| domains.insert(domain.clone()));
    }
}
