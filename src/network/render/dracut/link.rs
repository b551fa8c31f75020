//! The arguments that name and create devices.

use std::collections::HashSet;

use super::RENDERER;
use crate::base::Report;
use crate::network::model::{Bond, BondOption, BondValue, Id, Interface, InterfaceName, Kind, Vlan};

/// Fits an interface to what the arguments can say. False if it has to be left out.
pub fn adapt(interface: &mut Interface, taken: &mut HashSet<InterfaceName>, report: &mut Report) -> bool {
    let unsupported = match (&interface.kind, interface.activation) {
        (Kind::Loopback, _) => {
            RENDERER.warn_of_loopback(interface, report);
            return false;
        }
        (_, Some(mode)) => format!("`activation-mode: {mode}`"),
        // An empty list would mean eth0.
        (Kind::Bond(_) | Kind::Bridge(_), _) if interface.kind.members().is_empty() => {
            "`interfaces: []`".into()
        }
        (Kind::Ethernet(nic) | Kind::Infiniband(nic), _) if nic.rename && nic.permanent_mac().is_none() => {
            format!("`set-name: {}` without a MAC", interface.id)
        }
        (Kind::Vlan(vlan), _) if !names_its_id(interface.label(), vlan) => match vlan_name(vlan, taken) {
            Some(name) => {
                let what = format!("`name: {}`, so the VLAN is called `{name}`", interface.id);
                RENDERER.warn(interface, what, report);
                (interface.id, interface.name) = (Id::from(&name), Some(name));
                return true;
            }
            None => format!("`name: {}`", interface.id),
        },
        (kind, _) => {
            if kind.physical().is_some_and(|nic| nic.rename)
                && let Some(mac) = interface.mac.take()
            {
                RENDERER.warn(interface, format!("`macaddress: {mac}` on a NIC that it renames"), report);
            }
            return true;
        }
    };
    RENDERER.warn(interface, format!("{unsupported}, so the interface was left out"), report);
    false
}

/// dracut takes the id from what follows `vlan`, or else the last dot.
fn names_its_id(name: &str, vlan: &Vlan) -> bool {
    let digits = name.strip_prefix("vlan").or_else(|| Some(name.rsplit_once('.')?.1));
    digits.and_then(|digits| digits.parse().ok()) == Some(vlan.vlan_id)
}

fn vlan_name(vlan: &Vlan, taken: &mut HashSet<InterfaceName>) -> Option<InterfaceName> {
    let Vlan { parent, vlan_id } = vlan;
    let names =
        [format!("{parent}.{vlan_id}"), format!("vlan{vlan_id}"), format!("v{}.{vlan_id}", taken.len())];
    let mut valid =
        names.into_iter().filter(|name| names_its_id(name, vlan)).filter_map(|name| name.parse().ok());
    valid.find(|name: &InterfaceName| taken.insert(name.clone()))
}

pub fn argument(interface: &Interface, report: &mut Report) -> Option<String> {
    let name = &interface.id;
    let members = interface.kind.members().into_iter().map(Id::as_str).collect::<Vec<_>>().join(",");
    match &interface.kind {
        Kind::Ethernet(nic) | Kind::Infiniband(nic) => {
            nic.permanent_mac().filter(|_| nic.rename).map(|mac| format!("ifname={name}:{mac}"))
        }
        Kind::Bond(bond) => {
            let mtu = interface.mtu.map(|mtu| format!(":{mtu}")).unwrap_or_default();
            Some(format!("bond={name}:{members}:{}{mtu}", bond_options(interface, bond, report)))
        }
        Kind::Vlan(vlan) => Some(format!("vlan={name}:{}", vlan.parent)),
        Kind::Bridge(_) => Some(format!("bridge={name}:{members}")),
        Kind::Loopback | Kind::Special(_) => None,
    }
}

fn bond_options(interface: &Interface, bond: &Bond, report: &mut Report) -> String {
    let mut given = Vec::new();
    for (option, value) in &bond.options.0 {
        match value {
            // dracut also takes a list with `;`, but NetworkManager 1.42 would then have no target at all.
            BondValue::Addresses(targets) if *option == BondOption::ArpIpTarget => {
                given.extend(targets.iter().map(|target| (option.as_str(), target.to_string())));
                if targets.len() > 1 {
                    let what =
                        format!("the bond option `{option}={value}` to NetworkManager, which keeps the last");
                    RENDERER.warn(interface, what, report);
                }
            }
            _ => given.push((option.as_str(), value.to_string())),
        }
    }
    given.extend(bond.unknown_options.iter().map(|(option, value)| (option.as_str(), value.to_string())));
    let mut options = vec![format!("mode={}", bond.mode)];
    for (option, value) in given {
        let text = format!("{option}={value}");
        // Colons part the fields and commas the options, and the name becomes that of a file in sysfs.
        if text.contains([':', ',']) || option.contains('/') {
            RENDERER.warn_of_bond_option(interface, option, value, report);
        } else {
            options.push(text);
        }
    }
    options.join(",")
}
