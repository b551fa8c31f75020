//! The members and `parameters` of bonds and bridges.

use super::{Keys, RENDERER};
use crate::base::Report;
use crate::network::model::{Bond, BondOption, BondValue, Bridge, Interface, Port};
use crate::network::render::document::Map;

pub fn bond(interface: &Interface, bond: &Bond, keys: &Keys, report: &mut Report) -> Map {
    let mut parameters = Map::new().text("mode", bond.mode);
    for (key, _, value) in RENDERER.bond_options(interface, bond, report, bond_key) {
        parameters = match value {
            BondValue::Flag(on) => parameters.flag(key, *on),
            BondValue::Number(number) => parameters.number(key, *number),
            BondValue::Addresses(targets) => parameters.list(key, targets),
            BondValue::Member(id) => parameters.text(key, keys.of(id)),
            BondValue::Word(_) | BondValue::Mac(_) => parameters.text(key, value),
        };
    }
    Map::new().list("interfaces", &keys.list(&bond.members)).map("parameters", parameters)
}

fn bond_key(option: BondOption, value: &BondValue) -> Option<&'static str> {
    use BondOption::*;
    match (option, value) {
        (_, BondValue::Word("vlan+srcmac" | "filter" | "filter_active" | "filter_backup")) => return None,
        // netplan takes zero for unset, and the kernel's default for these is 1.
        (NumGratArp | PacketsPerSlave | ResendIgmp, BondValue::Number(0)) => return None,
        _ => {}
    }
    Some(match option {
        Miimon => "mii-monitor-interval",
        Updelay => "up-delay",
        Downdelay => "down-delay",
        XmitHashPolicy => "transmit-hash-policy",
        LacpRate => "lacp-rate",
        AdSelect => "ad-select",
        MinLinks => "min-links",
        ArpInterval => "arp-interval",
        ArpIpTarget => "arp-ip-targets",
        ArpValidate => "arp-validate",
        ArpAllTargets => "arp-all-targets",
        Primary => "primary",
        PrimaryReselect => "primary-reselect-policy",
        FailOverMac => "fail-over-mac-policy",
        NumGratArp => "gratuitous-arp",
        AllSlavesActive => "all-slaves-active",
        PacketsPerSlave => "packets-per-slave",
        ResendIgmp => "resend-igmp",
        LpInterval => "learn-packet-interval",
        UseCarrier | PeerNotifDelay | LacpActive | AdActorSysPrio | AdActorSystem | AdUserPortKey
        | NsIp6Target | ArpMissedMax | ActiveSlave | TlbDynamicLb => return None,
    })
}

pub fn bridge(interface: &Interface, bridge: &Bridge, keys: &Keys, report: &mut Report) -> Map {
    // netplan takes zero for unset.
    let mut unless_zero = |field: &str, place: &str, value: Option<u32>| {
        if value == Some(0) {
            RENDERER.warn(interface, format_args!("`{field}: 0`{place}"), report);
        }
        value.filter(|value| *value != 0)
    };
    let mut parameters =
        Map::new().number("priority", unless_zero("priority", "", bridge.priority.map(u32::from)));
    for (key, ms) in [
        ("forward-delay", bridge.forward_delay_ms),
        ("hello-time", bridge.hello_time_ms),
        ("max-age", bridge.max_age_ms),
        ("ageing-time", bridge.ageing_time_ms),
    ] {
        parameters = match ms {
            Some(ms) if !ms.is_multiple_of(1000) => parameters.text(key, format_args!("{ms}ms")),
            _ => parameters.number(key, ms.map(|ms| ms / 1000)),
        };
    }
    let (mut costs, mut priorities) = (Map::new(), Map::new());
    for Port { id, cost, priority } in &bridge.ports {
        let priority = unless_zero("port-priority", &format!(" of the port `{id}`"), priority.map(u32::from));
        costs = costs.number(&keys.of(id), cost.map(u32::from));
        priorities = priorities.number(&keys.of(id), priority);
    }
    // With any parameter, netplan's default is on.
    let stp = Map::new().flag("stp", bridge.stp.unwrap_or(false));
    let parameters = stp.append(parameters).map("path-cost", costs).map("port-priority", priorities);
    Map::new().list("interfaces", &keys.list(interface.kind.members())).map("parameters", parameters)
}
