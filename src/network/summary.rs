//! A network in a few lines, for people.

use super::model::{Id, Interface, Kind, Network, Physical};

impl Network {
    /// One line for each interface, and one for the global name servers if there are any.
    pub fn summary(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.interfaces.iter().map(line).collect();
        if !self.dns.servers.is_empty() {
            lines.push(format!("DNS {}", spaced(&self.dns.servers)));
        }
        lines
    }
}

fn line(interface: &Interface) -> String {
    let ip = &interface.ip;
    let mut parts: Vec<String> = ip.addresses.iter().map(|address| address.address.to_string()).collect();
    let methods = [
        (ip.dhcp4.is_some(), "DHCPv4"),
        (ip.dhcp6.is_some(), "DHCPv6"),
        (ip.dhcp6.is_none() && ip.accept_ra == Some(true), "SLAAC"),
    ];
    parts.extend(methods.iter().filter(|(on, _)| *on).map(|(_, method)| method.to_string()));
    if parts.is_empty() {
        parts.push("no address".into());
    }
    let defaults = ip.routes.iter().filter(|route| route.to.prefix_len() == 0 && route.table.is_none());
    parts.extend(defaults.filter_map(|route| route.via).map(|gateway| format!("gateway {gateway}")));
    if !ip.dns.servers.is_empty() {
        parts.push(format!("DNS {}", spaced(&ip.dns.servers)));
    }
    parts.extend(interface.mtu.map(|mtu| format!("MTU {mtu}")));
    match device(&interface.kind) {
        Some(device) => format!("{} ({device}): {}", interface.label(), parts.join(", ")),
        None => format!("{}: {}", interface.label(), parts.join(", ")),
    }
}

fn device(kind: &Kind) -> Option<String> {
    let of = |members: Vec<&Id>| if members.is_empty() { "nothing".into() } else { spaced(&members) };
    match kind {
        Kind::Ethernet(nic) | Kind::Infiniband(nic) => selector(nic),
        Kind::Loopback => None,
        Kind::Bond(bond) => Some(format!("{} bond of {}", bond.mode, of(kind.members()))),
        Kind::Vlan(vlan) => Some(format!("VLAN {} on {}", vlan.vlan_id, vlan.parent)),
        Kind::Bridge(_) => Some(format!("bridge of {}", of(kind.members()))),
        Kind::Special(special) => Some(special.as_str().to_owned()),
    }
}

fn selector(Physical { matches, .. }: &Physical) -> Option<String> {
    let driver = || (!matches.drivers.is_empty()).then(|| format!("driver {}", spaced(&matches.drivers)));
    matches.mac.map(String::from).or(matches.name.as_ref().map(ToString::to_string)).or_else(driver)
}

fn spaced(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}
