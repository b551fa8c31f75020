//! How interfaces are built on each other: references, order, and what passes between layers.

use std::collections::{HashMap, HashSet};

use super::mtu;
use crate::base::Report;
use crate::network::model::{BondOption, BondValue, Id, Interface, Ip, Kind, Mac, Special};

/// Checks every reference, and puts each interface after those that it is built on.
pub fn check_and_sort(interfaces: &mut Vec<Interface>, report: &mut Report) {
    interfaces.iter_mut().for_each(|interface| remove_repeated_members(&mut interface.kind));
    check_references(interfaces, report);
    let heights = heights(&lower_indexes(interfaces));
    for (interface, _) in interfaces.iter().zip(&heights).filter(|(_, height)| height.is_none()) {
        let message = format!("`{}` is part of a cycle of interfaces, or is built on one", interface.label());
        report.error(interface.origin, message).about(&interface.id);
    }
    let mut ranked: Vec<_> = heights.into_iter().zip(interfaces.drain(..)).collect();
    ranked.sort_by_key(|(height, _)| *height);
    interfaces.extend(ranked.into_iter().map(|(_, interface)| interface));
}

fn remove_repeated_members(kind: &mut Kind) {
    let mut seen = HashSet::new();
    kind.retain_members(|id| seen.insert(id.clone()));
}

fn check_references(interfaces: &[Interface], report: &mut Report) {
    let mut kinds: HashMap<&Id, &Kind> = HashMap::new();
    for interface in interfaces {
        if kinds.insert(&interface.id, &interface.kind).is_some() {
            report
                .error(interface.origin, format!("`{}` is defined twice", interface.id))
                .about(&interface.id);
        }
    }
    let (mut owners, mut tags) = (HashMap::new(), HashMap::new());
    for interface in interfaces {
        let label = interface.label();
        let mut refuse = |message: String| {
            report.error(interface.origin, message).about(&interface.id);
        };
        for id in interface.kind.lower() {
            match (&interface.kind, kinds.get(id)) {
                (_, None) => refuse(format!("`{label}` is built on `{id}`, which is not defined")),
                (Kind::Special(Special::Vxlan(_)), _) => {}
                (_, Some(Kind::Loopback)) => {
                    refuse(format!("`{label}` cannot be built on the loopback `{id}`"))
                }
                (Kind::Bridge(_), Some(Kind::Bridge(_))) => {
                    refuse(format!("the bridge `{id}` cannot be a port of the bridge `{label}`"));
                }
                _ => {}
            }
        }
        for id in interface.kind.owned() {
            if let Some(first) = owners.insert(id, label) {
                refuse(format!("`{id}` is a member of both `{first}` and `{label}`"));
            }
        }
        if let Kind::Vlan(vlan) = &interface.kind
            && let Some(first) = tags.insert((&vlan.parent, vlan.vlan_id), label)
        {
            refuse(format!("`{first}` and `{label}` are both VLAN {} on `{}`", vlan.vlan_id, vlan.parent));
        }
    }
}

/// For each interface, where in the list those that it is built on are.
fn lower_indexes(interfaces: &[Interface]) -> Vec<Vec<usize>> {
    let index: HashMap<&Id, usize> = interfaces.iter().map(|interface| &interface.id).zip(0..).collect();
    let lower = |interface: &Interface| {
        interface.kind.lower().iter().filter_map(|id| index.get(id).copied()).collect()
    };
    interfaces.iter().map(lower).collect()
}

/// How many layers lie beneath each interface, or `None` in and above a cycle.
fn heights(lower: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut used_by = vec![Vec::new(); lower.len()];
    for (above, below) in lower.iter().enumerate() {
        below.iter().for_each(|at| used_by[*at].push(above));
    }
    let mut waiting: Vec<usize> = lower.iter().map(Vec::len).collect();
    let mut ready: Vec<usize> = (0..lower.len()).filter(|at| waiting[*at] == 0).collect();
    let mut heights = vec![None; lower.len()];
    while let Some(at) = ready.pop() {
        let tallest = lower[at].iter().filter_map(|below| heights[*below]).max();
        heights[at] = Some(tallest.map_or(0, |height: usize| height + 1));
        for above in &used_by[at] {
            waiting[*above] -= 1;
            if waiting[*above] == 0 {
                ready.push(*above);
            }
        }
    }
    heights
}

/// Makes the layers of a sorted list agree.
pub fn repair(interfaces: &mut [Interface], report: &mut Report) {
    let lower = lower_indexes(interfaces);
    check_empty_bonds(interfaces, &lower, report);
    clear_member_ip(interfaces, &lower, report);
    assign_macs(interfaces, &lower, report);
    mtu::repair(interfaces, &lower, report);
}

fn check_empty_bonds(interfaces: &[Interface], lower: &[Vec<usize>], report: &mut Report) {
    let built_on: HashSet<usize> = lower.iter().flatten().copied().collect();
    for (at, Interface { id, kind, ip, origin, .. }) in interfaces.iter().enumerate() {
        let is_empty = matches!(kind, Kind::Bond(bond) if bond.members.is_empty());
        if is_empty && (ip.has_addressing() || built_on.contains(&at)) {
            report.warn(*origin, format!("the bond `{id}` has no members, so it carries no traffic"));
        }
    }
}

/// A member's traffic goes to its bond or bridge, so it gets no addresses by default.
fn clear_member_ip(interfaces: &mut [Interface], lower: &[Vec<usize>], report: &mut Report) {
    for (above, members) in lower.iter().enumerate() {
        let is_bond = match interfaces[above].kind {
            Kind::Bond(_) => true,
            Kind::Bridge(_) => false,
            _ => continue,
        };
        let owner = interfaces[above].id.clone();
        for at in members {
            let Interface { id, ip, origin, .. } = &mut interfaces[*at];
            if !ip.has_addressing() {
                ip.link_local = None;
            }
            if is_bond {
                let lost = describe(&std::mem::take(ip)).join(", ");
                if !lost.is_empty() {
                    let message = format!("`{id}` is a member of `{owner}`, so these were ignored: {lost}");
                    report.warn(*origin, message).hint(format!("move them to `{owner}`"));
                }
            }
        }
    }
}

fn describe(ip: &Ip) -> Vec<String> {
    let mut parts: Vec<String> =
        ip.addresses.iter().map(|given| format!("address {}", given.address)).collect();
    parts.extend(ip.routes.iter().map(|route| format!("route to {}", route.to)));
    let others = [
        (ip.dhcp4.is_some(), "DHCPv4"),
        (ip.dhcp6.is_some(), "DHCPv6"),
        (ip.accept_ra == Some(true), "router advertisements"),
        (ip.ipv6_mtu.is_some(), "IPv6 MTU"),
        (ip.ipv6_privacy == Some(true), "IPv6 privacy"),
        (ip.ipv6_token.is_some() || ip.ipv6_address_generation.is_some(), "IPv6 address generation"),
        (!ip.rules.is_empty(), "routing policy"),
        (!ip.dns.is_empty(), "DNS settings"),
    ];
    parts.extend(others.iter().filter(|(given, _)| *given).map(|(_, what)| what.to_string()));
    parts
}

/// A bond or bridge with no MAC would get an invented one, which leases and port filters do not know.
fn assign_macs(interfaces: &mut [Interface], lower: &[Vec<usize>], report: &mut Report) {
    let mut in_use: Vec<Option<Mac>> = Vec::with_capacity(interfaces.len());
    for (interface, lower) in interfaces.iter_mut().zip(lower) {
        let beneath = lower.first().and_then(|at| *in_use.get(*at)?);
        let takes_one = match &interface.kind {
            // With this policy the bond follows whichever member is active.
            Kind::Bond(bond) => bond.options.get(BondOption::FailOverMac) != Some(&BondValue::Word("active")),
            kind => matches!(kind, Kind::Bridge(_)),
        };
        let id = &interface.id;
        match (interface.mac, beneath.filter(Mac::is_assignable)) {
            (Some(mac @ Mac::Ethernet(_)), _) if !mac.is_assignable() => {
                let message = format!("`{id}` cannot be given the MAC `{mac}`");
                report
                    .error(interface.origin, message)
                    .about(id)
                    .hint("expected a unicast address other than zero");
            }
            (Some(mac @ Mac::Infiniband(_)), _) => {
                interface.mac = None;
                let message = format!("`{id}`: the InfiniBand address `{mac}` cannot be set");
                report.warn(interface.origin, message);
            }
            (None, Some(mac)) if takes_one => {
                interface.mac = Some(mac);
                report.note(interface.origin, format!("`{id}` takes its first member's MAC, {mac}"));
            }
            _ => {}
        }
        let permanent =
            interface.kind.physical().and_then(|nic| nic.permanent_mac().or_else(|| nic.found.first()?.1));
        in_use.push(interface.mac.or(permanent).or(beneath));
    }
}
