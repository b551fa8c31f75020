//! Makes the MTUs of stacked interfaces fit each other.

use crate::base::Report;
use crate::network::model::{Interface, Kind};

/// What the kernel gives an Ethernet device.
const DEFAULT_MTU: u32 = 1500;

/// The list is sorted, and `lower` says where in it each interface's lower ones are.
pub fn repair(interfaces: &mut [Interface], lower: &[Vec<usize>], report: &mut Report) {
    inherit_bond_mtus(interfaces, lower, report);
    let mut before = Vec::new();
    for (interface, lower) in interfaces.iter().zip(lower) {
        before.push(mtu_in_force(interface, lower, &before));
    }
    raise_mtus(interfaces, lower, &before, report);
    keep_inherited_mtus(interfaces, lower, &before, report);
}

/// The kernel gives members their bond's MTU, which would undo one that only they state.
fn inherit_bond_mtus(interfaces: &mut [Interface], lower: &[Vec<usize>], report: &mut Report) {
    for (at, members) in lower.iter().enumerate() {
        let smallest = members.iter().filter_map(|member| interfaces[*member].mtu).min();
        let bond = &mut interfaces[at];
        if let (Kind::Bond(_), None, Some(mtu)) = (&bond.kind, bond.mtu, smallest)
            && mtu != DEFAULT_MTU
        {
            bond.mtu = Some(mtu);
            report.note(bond.origin, format!("`{}` takes its members' MTU of {mtu}", bond.id));
        }
    }
}

fn raise_mtus(interfaces: &mut [Interface], lower: &[Vec<usize>], before: &[u32], report: &mut Report) {
    let mut needed: Vec<Option<(u32, usize)>> = vec![None; interfaces.len()];
    for at in (0..interfaces.len()).rev() {
        if let Some((mtu, needed_by)) = needed[at]
            && mtu > interfaces[at].mtu.unwrap_or(DEFAULT_MTU).min(before[at])
        {
            // Stated even where it is inherited: a bridge has its ports' MTU only once they have joined.
            interfaces[at].mtu = Some(mtu.max(before[at]));
            let (id, needed_by) = (&interfaces[at].id, &interfaces[needed_by].id);
            if mtu > before[at] {
                let message = format!("the MTU of `{id}` was raised to {mtu} to carry `{needed_by}`");
                report.note(interfaces[at].origin, message);
            }
        }
        let carried = interfaces[at].mtu.map(|mtu| (mtu, at)).or(needed[at]);
        // A VRF's MTU is no size of any frame, and a tunnel may fragment.
        for below in lower[at].iter().filter(|_| !matches!(interfaces[at].kind, Kind::Special(_))) {
            needed[*below] = needed[*below].max(carried);
        }
    }
}

/// A VLAN or bridge that states no MTU takes it from beneath. `known` has those of the earlier interfaces.
fn mtu_in_force(interface: &Interface, lower: &[usize], known: &[u32]) -> u32 {
    let inherits = matches!(interface.kind, Kind::Vlan(_) | Kind::Bridge(_));
    let beneath = lower.iter().filter_map(|at| known.get(*at).copied()).min().filter(|_| inherits);
    interface.mtu.or(beneath).unwrap_or(DEFAULT_MTU)
}

/// A parent that was raised for one VLAN must not make the others send frames that their network drops.
fn keep_inherited_mtus(
    interfaces: &mut [Interface],
    lower: &[Vec<usize>],
    before: &[u32],
    report: &mut Report,
) {
    let mut after = Vec::new();
    for ((interface, lower), before) in interfaces.iter_mut().zip(lower).zip(before) {
        if interface.mtu.is_none() && mtu_in_force(interface, lower, &after) > *before {
            interface.mtu = Some(*before);
            // The input stated none, so a lease still decides.
            for dhcp in [&mut interface.ip.dhcp4, &mut interface.ip.dhcp6].into_iter().flatten() {
                dhcp.use_mtu.get_or_insert(true);
            }
            report.note(interface.origin, format!("`{}` keeps an MTU of {before}", interface.id));
        }
        after.push(mtu_in_force(interface, lower, &after));
    }
}
