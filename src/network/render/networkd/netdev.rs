//! `.netdev` files, which create every device that is no NIC.

use super::{RENDERER, special};
use crate::base::Report;
use crate::network::model::{Bond, BondOption, BondValue, BondValueType, Bridge, Interface, Kind, Special};
use crate::network::render::lines::Lines;

pub fn unit(interface: &Interface, report: &mut Report) -> Option<Lines> {
    let mut unit = Lines::ini();
    unit.section("NetDev")
        .set("Name", interface.label())
        .set("Kind", interface.kind.as_str())
        .each("MACAddress", interface.mac)
        .each("MTUBytes", interface.mtu);
    match &interface.kind {
        Kind::Bond(bond) => write_bond(&mut unit, interface, bond, report),
        Kind::Bridge(bridge) => write_bridge(&mut unit, bridge),
        Kind::Vlan(vlan) => {
            unit.section("VLAN").set("Id", vlan.vlan_id);
        }
        Kind::Ethernet(_) | Kind::Infiniband(_) | Kind::Loopback | Kind::Special(Special::Wifi(_)) => {
            return None;
        }
        Kind::Special(special) => special::write(&mut unit, special),
    }
    Some(unit)
}

fn write_bond(unit: &mut Lines, interface: &Interface, bond: &Bond, report: &mut Report) {
    unit.section("Bond").set("Mode", bond.mode);
    for (key, option, value) in RENDERER.bond_options(interface, bond, report, bond_key) {
        match (option.value_type(), value) {
            // The member's own file has this key.
            (BondValueType::Member, _) => continue,
            // A bare time would be seconds.
            (BondValueType::Milliseconds(_), _) => unit.set(key, format_args!("{value}ms")),
            (_, BondValue::Flag(on)) => unit.flag(key, *on),
            (_, BondValue::Addresses(targets)) => unit.spaced(key, targets),
            _ => unit.set(key, value),
        };
    }
}

fn bond_key(option: BondOption, value: &BondValue) -> Option<&'static str> {
    use BondOption::*;
    if matches!(value, BondValue::Word("vlan+srcmac" | "filter" | "filter_active" | "filter_backup")) {
        return None;
    }
    Some(match option {
        Miimon => "MIIMonitorSec",
        Updelay => "UpDelaySec",
        Downdelay => "DownDelaySec",
        XmitHashPolicy => "TransmitHashPolicy",
        LacpRate => "LACPTransmitRate",
        AdSelect => "AdSelect",
        MinLinks => "MinLinks",
        AdActorSysPrio => "AdActorSystemPriority",
        AdActorSystem => "AdActorSystem",
        AdUserPortKey => "AdUserPortKey",
        ArpInterval => "ARPIntervalSec",
        ArpIpTarget => "ARPIPTargets",
        ArpValidate => "ARPValidate",
        ArpAllTargets => "ARPAllTargets",
        PrimaryReselect => "PrimaryReselectPolicy",
        FailOverMac => "FailOverMACPolicy",
        NumGratArp => "GratuitousARP",
        AllSlavesActive => "AllSlavesActive",
        PacketsPerSlave => "PacketsPerSlave",
        ResendIgmp => "ResendIGMP",
        LpInterval => "LearnPacketIntervalSec",
        TlbDynamicLb => "DynamicTransmitLoadBalancing",
        Primary => "PrimarySlave",
        ActiveSlave => "ActiveSlave",
        UseCarrier | PeerNotifDelay | LacpActive | NsIp6Target | ArpMissedMax => return None,
    })
}

fn write_bridge(unit: &mut Lines, bridge: &Bridge) {
    let time = |ms: u32| if ms.is_multiple_of(1000) { (ms / 1000).to_string() } else { format!("{ms}ms") };
    unit.section("Bridge")
        .flag("STP", bridge.stp)
        .each("Priority", bridge.priority)
        .each("ForwardDelaySec", bridge.forward_delay_ms.map(time))
        .each("HelloTimeSec", bridge.hello_time_ms.map(time))
        .each("MaxAgeSec", bridge.max_age_ms.map(time))
        .each("AgeingTimeSec", bridge.ageing_time_ms.map(time));
}
