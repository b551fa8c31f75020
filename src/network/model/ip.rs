//! Addresses, DHCP, routes, policy rules and DNS.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};

use super::keyword::keywords;
use super::{AddressLabel, Domain, Origin, unset};

/// The IP settings of one interface. SLAAC alone is `accept_ra` without `dhcp6`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ip {
    #[serde(skip_serializing_if = "unset")]
    pub addresses: Vec<Address>,
    #[serde(skip_serializing_if = "unset")]
    pub dhcp4: Option<Dhcp>,
    #[serde(skip_serializing_if = "unset")]
    pub dhcp6: Option<Dhcp>,
    /// Unset, the router's advertisement decides.
    #[serde(skip_serializing_if = "unset")]
    pub dhcp6_mode: Option<Dhcp6Mode>,
    /// What the input said; [`Ip::accepts_ra`] has the default.
    #[serde(skip_serializing_if = "unset")]
    pub accept_ra: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub ra: RaOverrides,
    /// What the input said; [`Ip::link_local_families`] has the default.
    #[serde(skip_serializing_if = "unset")]
    pub link_local: Option<LinkLocal>,
    #[serde(skip_serializing_if = "unset")]
    pub ipv6_mtu: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub ipv6_privacy: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub ipv6_address_generation: Option<AddressGeneration>,
    /// The host part of SLAAC addresses.
    #[serde(skip_serializing_if = "unset")]
    pub ipv6_token: Option<Ipv6Addr>,
    #[serde(skip_serializing_if = "unset")]
    pub routes: Vec<Route>,
    #[serde(skip_serializing_if = "unset")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "unset")]
    pub dns: Dns,
}

impl Ip {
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub address: IpNet,
    /// The far end of a point-to-point link.
    #[serde(default, skip_serializing_if = "unset")]
    pub peer: Option<IpAddr>,
    /// Set only when it is not the subnet's last address.
    #[serde(default, skip_serializing_if = "unset")]
    pub broadcast: Option<Ipv4Addr>,
    #[serde(default, skip_serializing_if = "unset")]
    pub label: Option<AddressLabel>,
    #[serde(default, skip_serializing_if = "unset")]
    pub scope: Option<Scope>,
    /// The metric of the route to the subnet.
    #[serde(default, skip_serializing_if = "unset")]
    pub metric: Option<u32>,
    /// Not chosen as the source of new connections.
    #[serde(default, skip_serializing_if = "unset")]
    pub deprecated: bool,
}

impl From<IpNet> for Address {
    fn from(address: IpNet) -> Self {
        Self {
            address,
            peer: None,
            broadcast: None,
            label: None,
            scope: None,
            metric: None,
            deprecated: false,
        }
    }
}

/// A DHCP client. By default it uses all that the lease offers, except an MTU where one is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dhcp {
    #[serde(skip_serializing_if = "unset")]
    pub use_dns: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub use_domains: Option<UseDomains>,
    #[serde(skip_serializing_if = "unset")]
    pub use_ntp: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub use_mtu: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub use_routes: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub use_hostname: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub send_hostname: Option<bool>,
    /// The name to send instead of the machine's.
    #[serde(skip_serializing_if = "unset")]
    pub hostname: Option<Domain>,
    #[serde(skip_serializing_if = "unset")]
    pub route_metric: Option<u32>,
    /// For DHCPv4 only.
    #[serde(skip_serializing_if = "unset")]
    pub identifier: Option<DhcpIdentifier>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RaOverrides {
    #[serde(skip_serializing_if = "unset")]
    pub use_dns: Option<bool>,
    #[serde(skip_serializing_if = "unset")]
    pub use_domains: Option<UseDomains>,
    #[serde(skip_serializing_if = "unset")]
    pub table: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkLocal {
    pub ipv4: bool,
    pub ipv6: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub to: IpNet,
    #[serde(default, skip_serializing_if = "unset")]
    pub via: Option<IpAddr>,
    /// The gateway is a neighbour although no subnet holds it.
    #[serde(default, skip_serializing_if = "unset")]
    pub on_link: bool,
    #[serde(default, skip_serializing_if = "unset")]
    pub metric: Option<u32>,
    /// Unset, the main table.
    #[serde(default, skip_serializing_if = "unset")]
    pub table: Option<u32>,
    /// The preferred source address.
    #[serde(default, skip_serializing_if = "unset")]
    pub source: Option<IpAddr>,
    #[serde(default, rename = "type", skip_serializing_if = "unset")]
    pub kind: RouteKind,
    #[serde(default, skip_serializing_if = "unset")]
    pub scope: Option<Scope>,
    #[serde(default, skip_serializing_if = "unset")]
    pub mtu: Option<u32>,
    #[serde(default, skip_serializing_if = "unset")]
    pub congestion_window: Option<u32>,
    #[serde(default, skip_serializing_if = "unset")]
    pub advertised_receive_window: Option<u32>,
    #[serde(default, skip_serializing_if = "unset")]
    pub advertised_mss: Option<u32>,
    #[serde(skip)]
    pub origin: Origin,
}

impl Route {
    pub fn new(to: IpNet, via: Option<IpAddr>, origin: impl Into<Origin>) -> Self {
        Self {
            to,
            // Producers spell "no gateway" as the zero address.
            via: via.filter(|via| !via.is_unspecified()),
            on_link: false,
            metric: None,
            table: None,
            source: None,
            kind: RouteKind::Unicast,
            scope: None,
            mtu: None,
            congestion_window: None,
            advertised_receive_window: None,
            advertised_mss: None,
            origin: origin.into(),
        }
    }

    pub fn default_via(gateway: IpAddr, origin: impl Into<Origin>) -> Self {
        Self::new(Family::of(gateway).everywhere(), Some(gateway), origin)
    }

    pub fn family(&self) -> Family {
        Family::of(self.to.addr())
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

/// A routing policy rule. It has `from`, `to` or both, which give its family.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    #[serde(skip_serializing_if = "unset")]
    pub from: Option<IpNet>,
    #[serde(skip_serializing_if = "unset")]
    pub to: Option<IpNet>,
    #[serde(skip_serializing_if = "unset")]
    pub table: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub priority: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub mark: Option<u32>,
    #[serde(skip_serializing_if = "unset")]
    pub type_of_service: Option<u8>,
    #[serde(skip)]
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dns {
    #[serde(skip_serializing_if = "unset")]
    pub servers: Vec<IpAddr>,
    #[serde(skip_serializing_if = "unset")]
    pub search: Vec<Domain>,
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
