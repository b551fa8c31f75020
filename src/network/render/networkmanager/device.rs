//! The sections of a profile that select or create its device.

use super::{ById, RENDERER, limits, list, special, uuid};
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::lines::Lines;

pub fn write(profile: &mut Lines, interface: &Interface, by_id: &ById, report: &mut Report) {
    write_link(profile, interface, report);
    // The name of a matched NIC may be unknown, or its rename may fail.
    let reference = |parent: &Id| {
        let nic = by_id.get(parent).and_then(|parent| parent.kind.physical());
        if nic.is_some_and(|nic| !nic.matches.is_empty()) { uuid(parent) } else { parent.to_string() }
    };
    match &interface.kind {
        Kind::Bond(bond) => write_bond(profile, interface, bond, by_id, report),
        Kind::Bridge(bridge) => write_bridge(profile, interface, bridge, report),
        Kind::Vlan(vlan) => {
            _ = profile.section("vlan").set("id", vlan.vlan_id).set("parent", reference(&vlan.parent))
        }
        Kind::Special(device) => special::write(profile, device, reference),
        Kind::Ethernet(_) | Kind::Infiniband(_) | Kind::Loopback => {}
    }
    interface.kind.physical().into_iter().for_each(|nic| write_match(profile, interface, nic));
}

/// The permanent address by which a NIC is selected.
fn selecting_mac(nic: &Physical) -> Option<Mac> {
    if nic.rename { nic.permanent_mac() } else { nic.matches.mac }
}

fn write_link(profile: &mut Lines, interface: &Interface, report: &mut Report) {
    let mut assigned = interface.mac;
    match &interface.kind {
        Kind::Infiniband(nic) => {
            let mode = nic.infiniband_mode.unwrap_or(InfinibandMode::Datagram);
            profile.section("infiniband").set("transport-mode", mode)
        }
        Kind::Loopback | Kind::Special(Special::Tunnel(_) | Special::Wireguard(_)) => {
            profile.section(special::connection_type(&interface.kind))
        }
        Kind::Special(Special::Wifi(_)) => {
            profile.section("wifi").each("cloned-mac-address", assigned.take())
        }
        _ => profile.section("ethernet").each("cloned-mac-address", assigned.take()),
    };
    profile.each("mac-address", interface.kind.physical().and_then(selecting_mac)).each("mtu", interface.mtu);
    if let Some(mac) = assigned {
        RENDERER.warn(interface, format_args!("`macaddress: {mac}`"), report);
    }
}

fn write_match(profile: &mut Lines, interface: &Interface, nic: &Physical) {
    // Either name will do, so that the NIC comes up even if its rename fails.
    let new_name = nic.rename.then_some(interface.label());
    let old_name = nic.matches.name.iter().filter(|_| !(nic.rename && selecting_mac(nic).is_some()));
    let names = old_name.flat_map(|glob| new_name.into_iter().chain([glob.as_str()]));
    profile.section("match").each("interface-name", list(names)).each("driver", list(&nic.matches.drivers));
}

fn write_bond(profile: &mut Lines, interface: &Interface, bond: &Bond, by_id: &ById, report: &mut Report) {
    use BondOption::*;
    let has_arp_monitor = limits::has_arp_interval(bond) && bond.options.get(ArpIpTarget).is_some();
    profile.section("bond").set("mode", bond.mode);
    let key = |option: BondOption, value: &BondValue| {
        let is_taken = match (option, value) {
            // NetworkManager would take `active_slave` for `primary`.
            (LacpActive | NsIp6Target | ArpMissedMax | ActiveSlave, _) => false,
            (ArpInterval, BondValue::Number(0)) => true,
            // It refuses the whole profile over either of these without the other.
            (ArpInterval | ArpIpTarget, _) => has_arp_monitor,
            (_, BondValue::Member(id)) => by_id.get(id).is_some_and(|member| member.name.is_some()),
            _ => true,
        };
        is_taken.then_some(option.as_str())
    };
    for (key, _, value) in RENDERER.bond_options(interface, bond, report, key) {
        profile.set(key, value);
    }
}

fn write_bridge(profile: &mut Lines, interface: &Interface, bridge: &Bridge, report: &mut Report) {
    // NetworkManager's default is on.
    profile.section("bridge").set("stp", bridge.stp.unwrap_or(false)).each("priority", bridge.priority);
    for (key, seconds) in limits::bridge_timers(&RENDERER, interface, bridge, report) {
        profile.each(key, seconds);
    }
}
