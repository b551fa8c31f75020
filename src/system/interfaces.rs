//! The machine's interfaces and default routes as they are now, in words.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;

use super::Machine;

/// A line for each NIC, and for each other interface that has an address.
pub fn describe(machine: &Machine) -> Vec<String> {
    let mut addresses: BTreeMap<String, Vec<String>> =
        machine.nics().into_iter().map(|nic| (nic.name, Vec::new())).collect();
    let all = machine.is_real().then(getifaddrs).and_then(Result::ok).into_iter().flatten();
    for interface in all.filter(|it| !it.flags.contains(InterfaceFlags::IFF_LOOPBACK)) {
        let Some((address, is_link_local)) = address_of(&interface) else { continue };
        // Each container's link has one of those.
        if !is_link_local || addresses.contains_key(&interface.interface_name) {
            addresses.entry(interface.interface_name).or_default().push(address);
        }
    }
    let line = |(name, addresses): (String, Vec<String>)| {
        let fact = |file: &str| machine.text(&format!("sys/class/net/{name}/{file}"));
        let facts: Vec<String> = ["address", "operstate"].into_iter().filter_map(fact).collect();
        let addresses = if addresses.is_empty() { "no address".into() } else { addresses.join(" ") };
        format!("{name} ({}): {addresses}", facts.join(", "))
    };
    addresses.into_iter().map(line).collect()
}

fn address_of(interface: &InterfaceAddress) -> Option<(String, bool)> {
    let ip = |socket: &SockaddrStorage| {
        let v4 = socket.as_sockaddr_in().map(|it| IpAddr::V4(it.ip()));
        v4.or_else(|| socket.as_sockaddr_in6().map(|it| IpAddr::V6(it.ip())))
    };
    let address = ip(interface.address.as_ref()?)?;
    let prefix = ipnet::ip_mask_to_prefix(ip(interface.netmask.as_ref()?)?).ok()?;
    Some((format!("{address}/{prefix}"), matches!(address, IpAddr::V6(it) if it.is_unicast_link_local())))
}

/// Each as `via GATEWAY on INTERFACE`.
pub fn default_routes(machine: &Machine) -> Vec<String> {
    let ipv4 = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [nic, "00000000", gateway, _, _, _, _, "00000000", ..] => {
            route(nic, Ipv4Addr::from(u32::from_str_radix(gateway, 16).ok()?.to_ne_bytes()).into())
        }
        _ => None,
    };
    let ipv6 = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "00", _, _, gateway, .., nic] => {
            route(nic, Ipv6Addr::from(u128::from_str_radix(gateway, 16).ok()?).into())
        }
        _ => None,
    };
    let [old, new] = ["proc/net/route", "proc/net/ipv6_route"].map(|it| machine.text(it).unwrap_or_default());
    old.lines().filter_map(ipv4).chain(new.lines().filter_map(ipv6)).collect()
}

/// The kernel lists "no route" as a route through `lo`.
fn route(nic: &str, gateway: IpAddr) -> Option<String> {
    let via = if gateway.is_unspecified() { String::new() } else { format!("via {gateway} ") };
    (!["lo", "*"].contains(&nic)).then(|| format!("{via}on {nic}"))
}
