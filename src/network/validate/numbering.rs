//! Proxmox writes `eth0` for the first NIC, with no MAC, for guests that call it `ens18`.

use std::collections::{HashMap, HashSet};

use crate::base::Report;
use crate::network::Nic;
use crate::network::model::{Id, Interface, InterfaceName, Kind};

/// Takes `ethN` to mean the machine's Nth NIC, unless some NIC really has one of those names.
///
/// The NIC is not renamed: a second run would then find `eth0`, and drop the rule that names it.
pub fn bind(interfaces: &mut [Interface], nics: &[Nic], report: &mut Report) {
    let mut claimed = HashSet::new();
    for interface in interfaces.iter() {
        let selected = interface.select(nics);
        if number(interface).is_some() && !selected.is_empty() {
            return;
        }
        claimed.extend(selected.into_iter().map(|nic| nic.name.as_str()));
    }
    let mut moved: HashMap<Id, &str> = HashMap::new();
    for interface in interfaces {
        let nic = number(interface).and_then(|at| nics.get(at));
        if let Some(nic) = nic.filter(|nic| !claimed.contains(nic.name.as_str()))
            && let Ok(name) = nic.name.parse()
        {
            let message = format!("`{}` was taken to mean `{name}`: no NIC has that name", interface.id);
            report.note(interface.origin, message);
            moved.insert(interface.id.clone(), &nic.name);
            set_name(interface, name);
        } else if let Kind::Vlan(vlan) = &interface.kind
            && interface.label() == format!("{}.{}", vlan.parent, vlan.vlan_id)
            && let Some(parent) = moved.get(&vlan.parent)
        {
            // ifupdown reads the parent from such a name.
            match format!("{parent}.{}", vlan.vlan_id).parse() {
                Ok(name) => set_name(interface, name),
                Err(_) => interface.name = None,
            }
        }
    }
}

fn number(interface: &Interface) -> Option<usize> {
    interface.kind.physical().filter(|nic| nic.matches.is_empty())?;
    interface.label().strip_prefix("eth")?.parse().ok()
}

/// An address label such as `eth0:1` has to start with its device's name.
fn set_name(interface: &mut Interface, name: InterfaceName) {
    for address in &mut interface.ip.addresses {
        let relabel = |label: &str| format!("{name}:{}", label.split_once(':')?.1).parse().ok();
        address.label = address.label.as_ref().and_then(|label| relabel(label.as_str()));
    }
    interface.name = Some(name);
}
