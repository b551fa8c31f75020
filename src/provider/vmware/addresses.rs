//! The guest's own addresses: waiting for them, and telling templates and the host.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use nix::ifaddrs::getifaddrs;
use slog::info;

use crate::base::{Deadline, log, yaml};
use crate::config::Context;
use crate::instance::Instance;
use crate::transport::http::source_address;
use crate::transport::retry::poll_until;

/// The guestinfo and metadata key of each family.
pub const KEYS: [&str; 2] = ["local-ipv4", "local-ipv6"];
/// Which of IPv4 and IPv6.
pub type Families = [bool; 2];
const FAMILIES: [&str; 2] = ["ipv4", "ipv6"];
/// Addresses kept for documentation, to which only a default route leads.
const OFF_LINK: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(203, 0, 113, 255)),
    IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0xffff, 0, 0, 0, 0, 1)),
];

/// For each family, the address that the guest has now, or else the first static one that it was given.
pub fn current(context: &Context, instance: &Instance) -> [Option<IpAddr>; 2] {
    let live = live(context);
    let interfaces =
        instance.network.iter().flat_map(|data| &data.network).flat_map(|network| &network.interfaces);
    let given =
        pick(interfaces.flat_map(|interface| &interface.ip.addresses).map(|address| address.address.addr()));
    [live[0].or(given[0]), live[1].or(given[1])]
}

pub fn live(context: &Context) -> [Option<IpAddr>; 2] {
    if !context.machine.is_real() {
        return [None, None];
    }
    let by_default_route = OFF_LINK.into_iter().filter_map(|address| source_address((address, 80).into()));
    let any = getifaddrs().into_iter().flatten().filter_map(|interface| {
        let address = interface.address?;
        let v4 = address.as_sockaddr_in().map(|v4| IpAddr::from(v4.ip()));
        v4.or(address.as_sockaddr_in6().map(|v6| v6.ip().into()))
    });
    pick(by_default_route.chain(any))
}

/// The first of each family that other machines could reach.
pub fn pick(addresses: impl Iterator<Item = IpAddr>) -> [Option<IpAddr>; 2] {
    let mut picked = [None, None];
    for address in addresses.filter(|address| !address.is_loopback() && !address.is_unspecified()) {
        match address {
            IpAddr::V4(v4) if !v4.is_link_local() => _ = picked[0].get_or_insert(address),
            IpAddr::V6(v6) if !v6.is_unicast_link_local() => _ = picked[1].get_or_insert(address),
            _ => {}
        }
    }
    picked
}

/// The families that `wait-on-network` names.
pub fn awaited(instance: &Instance) -> Families {
    let wait = instance.metadata.iter().find(|(key, _)| yaml::same_key(key, "wait-on-network"));
    FAMILIES.map(|family| {
        let value = wait.and_then(|(_, wait)| wait.get(family));
        value.and_then(|value| yaml::parse_boolean(value.to_string().trim_matches('"'))) == Some(true)
    })
}

/// Waits for each of these families, or until `stop`. Gives one that has no address even then.
/// Only the real machine's addresses can be watched.
pub async fn wait(
    context: &Context,
    awaited: Families,
    deadline: Deadline,
    stop: impl Fn() -> bool,
) -> Option<&'static str> {
    let is_missing = |&at: &usize| awaited[at] && context.machine.is_real() && live(context)[at].is_none();
    let missing = || (0..2).find(is_missing).map(|at| FAMILIES[at]);
    let family = missing()?;
    if !deadline.has_passed() {
        let notice = format!("waiting for an {family} address");
        info!(context.log, "{notice}");
        log::tell_systemd(&notice);
        deadline.bound(poll_until(Duration::from_millis(100), || missing().is_none() || stop())).await;
    }
    missing()
}
