//! The keys of an interface that select or create its device.

use super::{RENDERER, Written, limits};
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::document::Map;

/// The key of the NIC itself, as opposed to a partition on it.
const DEFAULT_PARTITION: &str = "0xffff";
/// nmstate has this limit even while STP is off.
const SHORTEST_FORWARD_DELAY: u32 = 2;

pub fn settings(interface: &Interface, is_down: bool, written: &Written, report: &mut Report) -> Map {
    let kind =
        if matches!(interface.kind, Kind::Bridge(_)) { "linux-bridge" } else { interface.kind.as_str() };
    let mut mtu = interface.mtu;
    // The loopback cannot do without IPv6.
    if let Some(mtu) = mtu.take_if(|mtu| interface.kind == Kind::Loopback && *mtu < LEAST_IPV6_MTU) {
        RENDERER.warn(interface, format_args!("`mtu: {mtu}`"), report);
    }
    let device = Map::new()
        .text("name", &interface.id)
        .text("type", kind)
        .text("state", if is_down { "down" } else { "up" })
        .append(mac(interface, report))
        .number("mtu", mtu);
    match &interface.kind {
        Kind::Ethernet(_) | Kind::Loopback | Kind::Special(_) => device,
        Kind::Infiniband(nic) => {
            let mode = nic.infiniband_mode.unwrap_or(InfinibandMode::Datagram);
            device.map("infiniband", Map::new().text("mode", mode).text("pkey", DEFAULT_PARTITION))
        }
        Kind::Bond(settings) => device.map("link-aggregation", bond(interface, settings, written, report)),
        Kind::Bridge(settings) => device.map("bridge", bridge(interface, settings, written, report)),
        Kind::Vlan(Vlan { parent, vlan_id }) => {
            device.map("vlan", Map::new().text("base-iface", parent).number("id", u32::from(*vlan_id)))
        }
    }
}

/// One key either selects a NIC whose name is unknown, or assigns an address.
fn mac(interface: &Interface, report: &mut Report) -> Map {
    let selecting =
        interface.kind.physical().and_then(|nic| nic.matches.mac).filter(|_| interface.name.is_none());
    let can_assign = match &interface.kind {
        Kind::Bond(bond) => bond.options.get(BondOption::FailOverMac) != Some(&BondValue::Word("active")),
        Kind::Infiniband(_) | Kind::Loopback => false,
        _ => selecting.is_none(),
    };
    if let Some(mac) = interface.mac.filter(|mac| !can_assign && Some(*mac) != selecting) {
        RENDERER.warn(interface, format_args!("`macaddress: {mac}`"), report);
    }
    Map::new()
        .optional_text("identifier", selecting.map(|_| "mac-address"))
        .optional_text("mac-address", selecting.or(interface.mac.filter(|_| can_assign)))
}

/// Whether a member can be listed. One that is not in the file has been warned of already.
fn joins(controller: &Interface, id: &Id, written: &Written, report: &mut Report) -> bool {
    let Some(member) = written.get(id) else { return false };
    let fits = !matches!(member.kind, Kind::Infiniband(_))
        || matches!(&controller.kind, Kind::Bond(bond) if bond.mode == BondMode::ActiveBackup);
    if !fits {
        let what = format!("the InfiniBand member `{id}` outside an active-backup bond");
        RENDERER.warn(controller, what, report);
    }
    fits
}

fn bond(interface: &Interface, bond: &Bond, written: &Written, report: &mut Report) -> Map {
    use BondOption::*;
    let has_targets = bond.options.get(ArpIpTarget).or(bond.options.get(NsIp6Target)).is_some();
    let has_arp_monitor = limits::has_arp_interval(bond) && has_targets;
    let members: Vec<&Id> = bond.members.iter().filter(|id| joins(interface, id, written, report)).collect();
    let key = |option: BondOption, value: &BondValue| {
        let is_taken = match (option, value) {
            (PeerNotifDelay | ActiveSlave, _) => false,
            (ArpInterval, BondValue::Number(0)) => true,
            (ArpInterval | ArpIpTarget | NsIp6Target, _) => has_arp_monitor,
            (_, BondValue::Member(id)) => written.get(id).is_some_and(|member| member.name.is_some()),
            _ => true,
        };
        is_taken.then_some(option.as_str())
    };
    let mut options = Map::new();
    for (key, option, value) in RENDERER.bond_options(interface, bond, report, key) {
        options = match (option, value) {
            (AllSlavesActive, BondValue::Flag(on)) => {
                options.text(key, if *on { "delivered" } else { "dropped" })
            }
            (NsIp6Target, BondValue::Addresses(targets)) => options.list(key, targets),
            (_, BondValue::Flag(on)) => options.flag(key, *on),
            (_, BondValue::Number(number)) => options.number(key, *number),
            _ => options.text(key, value),
        };
    }
    Map::new().text("mode", bond.mode).map("options", options).list_even_if_empty("port", members)
}

fn bridge(interface: &Interface, bridge: &Bridge, written: &Written, report: &mut Report) -> Map {
    let [(_, mut delay), (_, hello), (_, max_age), (_, ageing)] =
        limits::bridge_timers(&RENDERER, interface, bridge, report);
    if let Some(seconds) = delay.take_if(|seconds| *seconds < SHORTEST_FORWARD_DELAY) {
        RENDERER.warn(interface, format_args!("`forward-delay: {}ms`", seconds * 1000), report);
    }
    let stp = Map::new()
        .flag("enabled", bridge.stp.unwrap_or(false))
        .number("priority", bridge.priority.map(u32::from))
        .number("forward-delay", delay)
        .number("hello-time", hello)
        .number("max-age", max_age);
    let ports = bridge.ports.iter().filter(|port| joins(interface, &port.id, written, report)).map(|port| {
        Map::new()
            .text("name", &port.id)
            .number("stp-path-cost", port.cost.map(u32::from))
            .number("stp-priority", port.priority.map(u32::from))
    });
    let options = Map::new().number("mac-ageing-time", ageing).map("stp", stp);
    Map::new().map("options", options).list_even_if_empty("port", ports)
}
