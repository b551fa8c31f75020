//! The options that create and tune a device. A stanza's `pre-up` lines run before the packages' hooks.

use std::collections::HashMap;

use super::RENDERER;
use super::stanza::Stanza;
use crate::base::Report;
use crate::network::model::{Bond, BondOption, BondValue, Bridge, Id, Interface, Kind, Vlan};

pub fn write(stanza: &mut Stanza, interface: &Interface, report: &mut Report) {
    let name = interface.label();
    match &interface.kind {
        Kind::Ethernet(nic) | Kind::Infiniband(nic) => {
            // ifup has raised the link by now, and some drivers take a new address only while it is down.
            if interface.mac.is_some() {
                stanza.attempt("pre-up", format_args!("ip link set dev {name} down"));
            }
            if let Some(mode) = nic.infiniband_mode {
                stanza.attempt("pre-up", format_args!("echo {mode} > /sys/class/net/{name}/mode"));
            }
        }
        Kind::Bond(bond) => write_bond(stanza, interface, bond, report),
        Kind::Bridge(bridge) => write_bridge(stanza, name, bridge),
        Kind::Vlan(vlan) => write_vlan(stanza, interface, vlan),
        Kind::Loopback | Kind::Special(_) => {}
    }
    if matches!(interface.kind, Kind::Bond(_) | Kind::Bridge(_)) && name.contains('.') {
        let what = format!("`name: {name}` safely: it takes a name with a dot for a VLAN's");
        RENDERER.warn(interface, what, report);
    }
    stanza.each("hwaddress", interface.mac);
}

/// `mtus` has those that interfaces state.
pub fn write_mtu(stanza: &mut Stanza, interface: &Interface, mtus: &HashMap<&Id, u32>) {
    let (name, Some(mtu)) = (interface.label(), interface.mtu) else { return };
    // bridge-utils would give the option's value to the ports too.
    let has_larger_port = matches!(&interface.kind, Kind::Bridge(bridge)
        if bridge.ports.iter().any(|port| mtus.get(&port.id) > Some(&mtu)));
    if !has_larger_port {
        stanza.set("mtu", mtu);
        // The `dhcp` and `loopback` methods ignore the option.
        if interface.ip.dhcp4.is_none() && interface.kind != Kind::Loopback {
            return;
        }
    }
    let set = format!("ip link set dev {name} mtu {mtu}");
    let lease_decides = interface.ip.dhcp4.as_ref().is_some_and(|dhcp| dhcp.use_mtu == Some(true));
    match (lease_decides, has_larger_port) {
        (false, _) => stanza.attempt("post-up", set),
        (true, false) => stanza.attempt("pre-up", set),
        // A bridge grows to its ports' MTU as they join, which is after `pre-up`.
        (true, true) => stanza
            .attempt("post-up", format_args!("test $(cat /sys/class/net/{name}/mtu) -le {mtu} || {set}")),
    };
}

/// The hooks would create the device too late for the `pre-up` lines that tune it.
fn create(stanza: &mut Stanza, name: &str, command: &str) {
    // Loading the bonding module may create `bond0`, and then the command fails.
    let exists = format!("test -d /sys/class/net/{name}");
    stanza.set("pre-up", format_args!("{exists} || {command} || {exists}"));
}

fn add_vlan(name: &str, vlan: &Vlan) -> String {
    format!("ip link add link {} name {name} type vlan id {}", vlan.parent, vlan.vlan_id)
}

/// Whether ifup itself makes the right device of this name, which it splits at the first dot.
fn name_says_it(name: &str, vlan: &Vlan) -> bool {
    name.split_once('.') == Some((vlan.parent.as_str(), &vlan.vlan_id.to_string()))
}

/// A command for the parent's stanza, where ifup would otherwise make the wrong VLAN of a dotted name.
pub fn early_vlan(interface: &Interface, vlan: &Vlan) -> Option<String> {
    let name = interface.label();
    (name.contains('.') && !name_says_it(name, vlan)).then(|| add_vlan(name, vlan))
}

fn write_vlan(stanza: &mut Stanza, interface: &Interface, vlan: &Vlan) {
    let name = interface.label();
    if name_says_it(name, vlan) {
        stanza.set("vlan-raw-device", &vlan.parent);
        return;
    }
    if name.contains('.') {
        // After an ifdown, the device of this name is the wrong one that ifup has just made.
        stanza.attempt("pre-up", format_args!("ip link del dev {name}"));
    } else {
        stanza.attempt("post-down", format_args!("ip link del dev {name}"));
    }
    stanza.set("pre-up", format_args!("ip link set dev {} up", vlan.parent));
    create(stanza, name, &add_vlan(name, vlan));
}

/// How a bond option gets to the kernel.
enum Mechanism {
    Ifenslave,
    /// Through sysfs, while the bond is down and empty.
    Before,
    /// Through sysfs, once it has its members and its monitor.
    After,
    /// It has no file in sysfs.
    Netlink,
}

fn mechanism(option: BondOption) -> Mechanism {
    use BondOption::*;
    match option {
        Miimon | Updelay | Downdelay | UseCarrier | XmitHashPolicy | LacpRate | AdSelect | ArpInterval
        | ArpIpTarget | ArpValidate | Primary | PrimaryReselect | FailOverMac | NumGratArp
        | PacketsPerSlave | TlbDynamicLb => Mechanism::Ifenslave,
        LacpActive | MinLinks | AdActorSysPrio | AdActorSystem | AdUserPortKey | ArpAllTargets
        | ArpMissedMax | AllSlavesActive | ResendIgmp | LpInterval => Mechanism::Before,
        // ifenslave knows `active_slave`, but sets it before there are members.
        PeerNotifDelay | ActiveSlave => Mechanism::After,
        NsIp6Target => Mechanism::Netlink,
    }
}

fn write_bond(stanza: &mut Stanza, interface: &Interface, bond: &Bond, report: &mut Report) {
    let name = interface.label();
    let sysfs =
        |option: &str, value: String| format!("echo {value} > /sys/class/net/{name}/bonding/{option}");
    // With `bond-master` on the members instead, the first would wait for the empty bond's lease.
    stanza
        .spaced("bond-slaves", &bond.members)
        .each("bond-slaves", bond.members.is_empty().then_some("none"))
        .set("bond-mode", bond.mode);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (option, value) in &bond.options.0 {
        match mechanism(*option) {
            Mechanism::Ifenslave => {
                let key = format!("bond-{}", option.as_str().replace('_', "-"));
                match value {
                    BondValue::Addresses(targets) => stanza.spaced(&key, targets),
                    _ => stanza.set(&key, value),
                };
            }
            Mechanism::Before => before.push(sysfs(option.as_str(), value.to_string())),
            Mechanism::After => after.push(sysfs(option.as_str(), value.to_string())),
            Mechanism::Netlink => before.push(format!("ip link set dev {name} type bond {option} {value}")),
        }
    }
    for (option, value) in &bond.unknown_options {
        if option.as_str().contains('/') {
            RENDERER.warn_of_bond_option(interface, option, value, report);
        } else {
            before.push(sysfs(option.as_str(), value.to_string()));
        }
    }

    create(stanza, name, &format!("ip link add name {name} type bond"));
    if !before.is_empty() {
        stanza.attempt("pre-up", format_args!("ip link set dev {name} down"));
        stanza.attempt("pre-up", sysfs("mode", bond.mode.to_string()));
    }
    for (phase, commands) in [("pre-up", before), ("post-up", after)] {
        for command in commands {
            stanza.attempt(phase, command);
        }
    }
}

fn write_bridge(stanza: &mut Stanza, name: &str, bridge: &Bridge) {
    let seconds = |ms: Option<u32>| ms.map(|ms| f64::from(ms) / 1000.0);
    stanza
        .spaced("bridge_ports", bridge.ports.iter().map(|port| &port.id))
        .each("bridge_ports", bridge.ports.is_empty().then_some("none"))
        .each("bridge_stp", bridge.stp.map(|on| if on { "on" } else { "off" }))
        .each("bridge_bridgeprio", bridge.priority)
        .each("bridge_fd", seconds(bridge.forward_delay_ms))
        .each("bridge_hello", seconds(bridge.hello_time_ms))
        .each("bridge_maxage", seconds(bridge.max_age_ms))
        .each("bridge_ageing", seconds(bridge.ageing_time_ms));
    create(stanza, name, &format!("ip link add name {name} type bridge"));
    // `bridge_pathcost` and `bridge_portprio` hold one port each.
    for port in &bridge.ports {
        for (key, value) in [("cost", port.cost), ("priority", port.priority.map(u16::from))] {
            if let Some(value) = value {
                let command = format!("ip link set dev {} type bridge_slave {key} {value}", port.id);
                stanza.attempt("post-up", command);
            }
        }
    }
}
