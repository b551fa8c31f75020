//! Finds out what each interface is called.

use std::collections::{HashMap, HashSet};

use crate::base::Report;
use crate::network::Nic;
use crate::network::model::{Id, Interface, InterfaceName, Kind, Match, Special};

/// The interfaces must be sorted, so that a VLAN's parent is named before it.
pub fn resolve(interfaces: &mut [Interface], nics: &[Nic], report: &mut Report) {
    check_matches(interfaces, report);
    let mut bound: Vec<(&mut Interface, &Nic)> = Vec::new();
    for interface in interfaces.iter_mut().filter(|interface| interface.kind.physical().is_some()) {
        bound.extend(bind(interface, nics, report).map(|nic| (interface, nic)));
    }
    check_bound_once(&bound, report);
    cancel_blocked_renames(&mut bound, nics, report);
    let claimed = bound.iter().map(|(_, nic)| nic.name.clone()).collect();
    name_vlans(interfaces, report);
    check_names(interfaces, report);
    assign_to_patterns(interfaces, nics, claimed);
}

fn check_matches(interfaces: &[Interface], report: &mut Report) {
    let mut seen: HashMap<&Match, &str> = HashMap::new();
    for interface in interfaces {
        let label = interface.label();
        match interface.kind.physical().map(|nic| &nic.matches).filter(|matches| !matches.is_empty()) {
            Some(matches) => {
                if let Some(first) = seen.insert(matches, label) {
                    let mac = matches.mac.map(|mac| format!(", `{mac}`")).unwrap_or_default();
                    let message = format!("`{first}` and `{label}` match the same NIC{mac}");
                    report.error(interface.origin, message).about(&interface.id);
                }
            }
            None if interface.name.is_none()
                && !matches!(interface.kind, Kind::Vlan(_) | Kind::Special(Special::Other { .. })) =>
            {
                report
                    .error(interface.origin, format!("`{label}` has neither a name nor a match"))
                    .about(&interface.id);
            }
            None => {}
        }
    }
}

/// Records the NIC that an interface selects, if that is exactly one.
fn bind<'a>(interface: &mut Interface, nics: &'a [Nic], report: &mut Report) -> Option<&'a Nic> {
    let selected = interface.select(nics);
    let label = interface.label().to_owned();
    let physical = interface.kind.physical_mut()?;
    match selected[..] {
        [nic] => {
            physical.found_mac = nic.mac;
            if !physical.rename {
                interface.name = nic.name.parse().ok();
                // Our arguments for the initramfs may have given it this name, for this boot only.
                let after_mac = physical.matches.mac.and_then(|mac| mac.as_name());
                physical.rename = after_mac.is_some() && after_mac == interface.name;
            }
            return Some(nic);
        }
        [] if !nics.is_empty() => {
            report.note(interface.origin, format!("no NIC matches `{label}` yet"));
        }
        [_, _, ..] if physical.rename => {
            let message = format!("{} NICs match, so none was renamed to `{label}`", selected.len());
            report.warn(interface.origin, message);
            (physical.rename, interface.name) = (false, None);
        }
        _ => {}
    }
    None
}

fn check_bound_once(bound: &[(&mut Interface, &Nic)], report: &mut Report) {
    let mut owners: HashMap<&str, &Interface> = HashMap::new();
    // A pattern may also cover a NIC that has an entry of its own, which then comes first.
    for (interface, nic) in bound.iter().filter(|(interface, _)| !interface.is_pattern()) {
        if let Some(first) = owners.insert(&nic.name, interface) {
            let message = format!("`{}` and `{}` are both the NIC `{}`", first.id, interface.id, nic.name);
            report.error(interface.origin, message).about(&interface.id);
        }
    }
}

/// A NIC cannot take a name that another one keeps. It then keeps its own, which may block a third.
fn cancel_blocked_renames(bound: &mut [(&mut Interface, &Nic)], nics: &[Nic], report: &mut Report) {
    let moves = |interface: &Interface, nic: &Nic| {
        interface.kind.physical().is_some_and(|physical| physical.rename) && interface.label() != nic.name
    };
    let mut kept: HashSet<&str> = nics.iter().map(|nic| nic.name.as_str()).collect();
    for (_, nic) in bound.iter().filter(|(interface, nic)| moves(interface, nic)) {
        kept.remove(nic.name.as_str());
    }
    while let Some((interface, nic)) =
        bound.iter_mut().find(|(interface, nic)| moves(interface, nic) && kept.contains(interface.label()))
    {
        let message =
            format!("`{}` was not renamed: another NIC is called `{}`", nic.name, interface.label());
        report.warn(interface.origin, message);
        kept.insert(&nic.name);
        interface.name = nic.name.parse().ok();
        if let Some(physical) = interface.kind.physical_mut() {
            physical.rename = false;
        }
    }
}

/// Names a VLAN `<parent>.<id>` where that is possible, and else `vlan<id>`. Nothing is truncated.
fn name_vlans(interfaces: &mut [Interface], report: &mut Report) {
    let mut taken: HashSet<InterfaceName> =
        interfaces.iter().filter_map(|other| other.name.clone()).collect();
    let mut names: HashMap<Id, InterfaceName> = HashMap::new();
    let mut repeats: HashMap<u16, usize> = HashMap::new();
    for interface in interfaces {
        if let (Kind::Vlan(vlan), None) = (&interface.kind, &interface.name) {
            let tag = vlan.vlan_id;
            let dotted = names.get(&vlan.parent).map(|parent| format!("{parent}.{tag}"));
            let numbered = std::iter::repeat_with(|| {
                let count = repeats.entry(tag).and_modify(|count| *count += 1).or_insert(1);
                if *count == 1 { format!("vlan{tag}") } else { format!("vlan{tag}-{count}") }
            });
            let mut valid = dotted.into_iter().chain(numbered).filter_map(|name| name.parse().ok());
            interface.name = valid.find(|name: &InterfaceName| taken.insert(name.clone()));
            if !interface.label().contains('.') {
                let message = format!("VLAN {tag} on `{}` is called `{}`", vlan.parent, interface.label());
                report.note(interface.origin, message);
            }
        }
        names.extend(interface.name.clone().map(|name| (interface.id.clone(), name)));
    }
}

fn check_names(interfaces: &mut [Interface], report: &mut Report) {
    let mut names = HashSet::new();
    for interface in interfaces.iter().filter(|interface| !interface.is_pattern()) {
        if let Some(name) = interface.name.as_ref().filter(|name| !names.insert((*name).clone())) {
            report
                .error(interface.origin, format!("two interfaces are called `{name}`"))
                .about(&interface.id);
        }
    }
    for pattern in interfaces.iter_mut().filter(|interface| interface.is_pattern()) {
        if pattern.name.take_if(|name| !names.insert(name.clone())).is_some()
            && let Some(physical) = pattern.kind.physical_mut()
        {
            physical.found_mac = None;
        }
    }
}

/// Gives each NIC that is not yet `claimed` to the first pattern that selects it among others.
fn assign_to_patterns(interfaces: &mut [Interface], nics: &[Nic], mut claimed: HashSet<String>) {
    claimed.extend(interfaces.iter().filter_map(|interface| Some(interface.name.as_ref()?.to_string())));
    for pattern in
        interfaces.iter_mut().filter(|interface| interface.is_pattern() && interface.name.is_none())
    {
        let free = pattern.select(nics).into_iter().filter(|nic| claimed.insert(nic.name.clone()));
        let found = free.filter_map(|nic| Some((nic.name.parse().ok()?, nic.mac))).collect();
        if let Some(physical) = pattern.kind.physical_mut() {
            physical.found = found;
        }
    }
}
