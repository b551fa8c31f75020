//! The network as a backend sees it that knows devices only by name.

use std::collections::{HashMap, HashSet};

use super::{File, Renderer, networkd, patterns};
use crate::base::Report;
use crate::network::model::{BondValue, Id, Interface, InterfaceName, Kind, Match, Network};

/// Gives every interface a name, which is also its id.
///
/// An absent NIC with a known MAC is to be renamed after it. One that only a pattern would select
/// is left out, and so are the VLANs on it.
pub fn network(given: &Network, backend: &Renderer, report: &mut Report) -> Network {
    adapted(given, backend, report, |_, _, _| true)
}

/// As [`network`], and `adapt` may give each interface a name that is not taken, or refuse it.
pub fn adapted(
    given: &Network,
    backend: &Renderer,
    report: &mut Report,
    adapt: impl Fn(&mut Interface, &mut HashSet<InterfaceName>, &mut Report) -> bool,
) -> Network {
    let given = patterns::expand(given);
    let mut taken: HashSet<_> = given.interfaces.iter().filter_map(|other| other.name.clone()).collect();
    let mut ids: HashMap<Id, Id> = HashMap::new();
    let mut interfaces = Vec::new();
    for original in &given.interfaces {
        let mut interface = original.clone();
        if name_nic(&mut interface, &mut taken, backend, report)
            && update_references(&mut interface, &ids, backend, report)
            && adapt(&mut interface, &mut taken, report)
        {
            ids.insert(original.id.clone(), interface.id.clone());
            interfaces.push(interface);
        }
    }
    Network { interfaces, dns: given.dns.clone(), ..Network::default() }
}

/// The files with which udev renames and tunes the NICs.
pub fn link_files(network: &Network) -> Vec<File> {
    network.interfaces.iter().filter_map(networkd::link_file).collect()
}

fn name_nic(
    interface: &mut Interface,
    taken: &mut HashSet<InterfaceName>,
    backend: &Renderer,
    report: &mut Report,
) -> bool {
    let (None, Some(nic)) = (&interface.name, interface.kind.physical_mut()) else { return true };
    let matches = nic.matches.clone();
    let literal = matches.name.as_ref().and_then(|name| name.as_str().parse().ok());
    let after_mac = matches.mac.and_then(|mac| mac.as_name());
    let Some(name) =
        literal.into_iter().chain(after_mac).find(|name: &InterfaceName| taken.insert(name.clone()))
    else {
        backend.warn(interface, format!("`match: {}`, so the NIC was left out", describe(&matches)), report);
        return false;
    };
    nic.rename = matches.mac.is_some();
    if nic.rename {
        let message = format!("`{}` is to be called `{name}`: {} needs a name", interface.id, backend.name);
        report.note(interface.origin, message);
    } else if !matches.drivers.is_empty() {
        backend.warn(interface, format!("the `driver` of `match: {}`", describe(&matches)), report);
    }
    (interface.id, interface.name) = (Id::from(&name), Some(name));
    true
}

fn describe(Match { mac, name, drivers }: &Match) -> String {
    let conditions = (mac.iter().map(|mac| format!("macaddress: {mac}")))
        .chain(name.iter().map(|name| format!("name: {name}")))
        .chain(drivers.iter().map(|driver| format!("driver: {driver}")));
    format!("{{{}}}", conditions.collect::<Vec<_>>().join(", "))
}

/// Points an interface at the new ids of those beneath it. False if it cannot exist without one.
fn update_references(
    interface: &mut Interface,
    ids: &HashMap<Id, Id>,
    backend: &Renderer,
    report: &mut Report,
) -> bool {
    let mut lost = Vec::new();
    let mut keep = |id: &Id, role: String| {
        let is_kept = ids.contains_key(id);
        lost.extend((!is_kept).then_some(role));
        is_kept
    };
    let mut exists = true;
    match &mut interface.kind {
        Kind::Bond(bond) => {
            bond.members.retain(|id| keep(id, format!("the member `{id}`")));
            bond.options.0.retain(|option, value| match value {
                BondValue::Member(id) => keep(id, format!("the bond option `{option}={id}`")),
                _ => true,
            });
        }
        Kind::Bridge(bridge) => bridge.ports.retain(|port| keep(&port.id, format!("the port `{}`", port.id))),
        Kind::Vlan(vlan) => exists = keep(&vlan.parent, format!("a VLAN on `{}`", vlan.parent)),
        Kind::Ethernet(_) | Kind::Infiniband(_) | Kind::Loopback | Kind::Special(_) => {}
    }
    for what in lost {
        backend.warn(interface, format!("{what}, as that interface was left out"), report);
    }
    interface.kind.rename_references(|id| ids.get(id));
    exists
}
