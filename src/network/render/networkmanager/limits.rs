//! What NetworkManager can do with a device, whether a keyfile or nmstate asks for it.

use std::collections::HashSet;
use std::net::Ipv6Addr;

use crate::base::Report;
use crate::network::model::*;
use crate::network::render::Renderer;
use crate::network::render::feature::{DhcpFeature, Feature, RouteFeature};

pub fn expresses(feature: Feature) -> bool {
    use RouteKind::{Blackhole, Prohibit, Unreachable};
    use {DhcpFeature as D, Feature::*, RouteFeature as R};
    match feature {
        Dhcp(_, D::UseDns | D::UseRoutes | D::SendHostname | D::Hostname | D::RouteMetric) => true,
        Dhcp(Family::Ipv4, D::Identifier) => true,
        RaUseDns | NoIpv6LinkLocal | Ipv6AddressGeneration | Ipv6Token => true,
        Route(R::AdvertisedMss | R::Kind(Blackhole | Unreachable | Prohibit)) => true,
        _ => feature.is_common(),
    }
}

keywords!(
    /// How one address family of a device is configured.
    Method {
        /// DHCPv4, or router advertisements and the DHCPv6 that they ask for.
        Auto = "auto",
        /// DHCPv6 without advertisements.
        Dhcp = "dhcp",
        Manual = "manual",
        LinkLocal = "link-local",
        Disabled = "disabled",
    }
);

impl Method {
    /// A device is taken down if all its families fail, so a static one must not depend on a router.
    pub fn of(interface: &Interface, family: Family) -> Self {
        let ip = &interface.ip;
        let is_static = ip.has_address_in(family);
        let link_local = ip.link_local_families();
        match family {
            _ if interface.kind == Kind::Loopback && is_static => Self::Manual,
            // Here it means the loopback address alone.
            _ if interface.kind == Kind::Loopback => Self::Auto,
            Family::Ipv6 if ip.dhcp6.is_some() && !ip.accepts_ra() => Self::Dhcp,
            _ if ip.is_dynamic(family) => Self::Auto,
            _ if is_static => Self::Manual,
            Family::Ipv4 if link_local.ipv4 => Self::LinkLocal,
            Family::Ipv6 if ip.accepts_ra() && ip.has_addressing() => Self::Auto,
            Family::Ipv6 if link_local.ipv6 => Self::LinkLocal,
            _ => Self::Disabled,
        }
    }

    pub fn is_dynamic(self) -> bool {
        matches!(self, Self::Auto | Self::Dhcp)
    }

    fn takes_dns(self) -> bool {
        self.is_dynamic() || self == Self::Manual
    }
}

/// The interfaces that are not started at boot. A member would start its controller, so it stays down too.
pub fn not_started(network: &Network) -> HashSet<&Id> {
    let mut not_started = HashSet::new();
    for interface in network.interfaces.iter().rev() {
        if interface.activation.is_some() || not_started.contains(&interface.id) {
            not_started.extend(interface.kind.members().into_iter().chain([&interface.id]));
        }
    }
    not_started
}

pub fn dhcp(ip: &Ip, family: Family) -> Option<&Dhcp> {
    if family == Family::Ipv4 { ip.dhcp4.as_ref() } else { ip.dhcp6.as_ref() }
}

/// Warns of the combinations of IP settings that no method gives.
pub fn check_methods(backend: &Renderer, interface: &Interface, report: &mut Report) {
    let ip = &interface.ip;
    let method = Method::of(interface, Family::Ipv6);
    if interface.kind == Kind::Loopback {
        for family in Family::ALL.iter().filter(|family| ip.is_dynamic(**family)) {
            backend.warn(interface, format_args!("a dynamic {family} address on the loopback"), report);
        }
    } else if method != Method::Disabled && !ip.link_local_families().ipv6 {
        backend.warn(interface, "`link-local` without `ipv6` beside an IPv6 address", report);
    }
    match (ip.dhcp6_mode, method) {
        (Some(mode), Method::Auto) => backend.leave_dhcp6_mode_to_router(interface, mode, report),
        (Some(mode @ Dhcp6Mode::Stateless), _) => {
            backend.warn(interface, format_args!("`dhcp6_mode: {mode}` with `accept-ra: false`"), report);
        }
        _ => {}
    }
}

/// One switch covers both the lease's name servers and those of advertisements.
pub fn ignores_learned_dns(
    backend: &Renderer,
    interface: &Interface,
    family: Family,
    report: &mut Report,
) -> bool {
    let ip = &interface.ip;
    let lease = dhcp(ip, family).map(|dhcp| dhcp.use_dns != Some(false));
    let takes_ra = family == Family::Ipv6 && Method::of(interface, family) == Method::Auto;
    match (lease, takes_ra.then_some(ip.ra.use_dns != Some(false))) {
        (Some(lease), Some(ra)) if lease != ra => {
            let place = if lease { "in `ra-overrides`" } else { "for DHCPv6" };
            backend.warn(interface, format_args!("`use-dns: false` {place} alone"), report);
            false
        }
        (lease, ra) => lease.or(ra) == Some(false),
    }
}

/// The token, if it is a host part alone and has SLAAC with EUI-64 to apply to.
pub fn token(backend: &Renderer, interface: &Interface, report: &mut Report) -> Option<Ipv6Addr> {
    let token = interface.ip.ipv6_token?;
    let applies = (1..=u128::from(u64::MAX)).contains(&token.to_bits())
        && interface.ip.ipv6_address_generation != Some(AddressGeneration::StablePrivacy)
        && interface.kind != Kind::Loopback
        && Method::of(interface, Family::Ipv6) == Method::Auto;
    if !applies {
        backend.warn(interface, format_args!("`ipv6-address-token: {token}`"), report);
    }
    applies.then_some(token)
}

/// The families in which a device can hold DNS settings.
pub fn dns_families(interface: &Interface) -> HashSet<Family> {
    Family::ALL.iter().copied().filter(|family| Method::of(interface, *family).takes_dns()).collect()
}

/// The settings that have a place when only these families take any. The rest is warned of.
pub fn usable_dns(
    backend: &Renderer,
    owner: Option<&Interface>,
    dns: &Dns,
    families: &HashSet<Family>,
    report: &mut Report,
) -> Dns {
    let mut usable = dns.clone();
    let servers = usable.servers.extract_if(.., |server| !families.contains(&Family::of(*server)));
    let domains = usable.search.extract_if(.., |_| families.is_empty());
    let servers = servers.map(|server| format!("DNS server `{server}`"));
    for what in servers.chain(domains.map(|domain| format!("DNS search domain `{domain}`"))) {
        let what = format!("{what} with no address to use it from");
        match owner {
            Some(interface) => backend.warn(interface, format_args!("the {what}"), report),
            None => {
                report.warn(None, format!("{} cannot express the global {what}", backend.name));
            }
        }
    }
    usable
}

pub fn has_arp_interval(bond: &Bond) -> bool {
    bond.options.number(BondOption::ArpInterval).is_some_and(|ms| ms > 0)
}

/// The timers that are whole seconds within the ranges that NetworkManager takes.
pub fn bridge_timers(
    backend: &Renderer,
    interface: &Interface,
    bridge: &Bridge,
    report: &mut Report,
) -> [(&'static str, Option<u32>); 4] {
    let shortest_delay = if bridge.stp != Some(true) && bridge.forward_delay_ms == Some(0) { 0 } else { 2 };
    [
        ("forward-delay", bridge.forward_delay_ms, shortest_delay..=30),
        ("hello-time", bridge.hello_time_ms, 1..=10),
        ("max-age", bridge.max_age_ms, 6..=40),
        ("ageing-time", bridge.ageing_time_ms, 0..=1_000_000),
    ]
    .map(|(field, ms, range)| {
        let fits = |ms: &u32| ms.is_multiple_of(1000) && range.contains(&(ms / 1000));
        if let Some(ms) = ms.filter(|ms| !fits(ms)) {
            backend.warn(interface, format_args!("`{field}: {ms}ms`"), report);
        }
        (field, ms.filter(fits).map(|ms| ms / 1000))
    })
}
