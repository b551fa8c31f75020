//! Bonds. wicked refuses the whole bond over one option that it dislikes, so those are left out.

use super::RENDERER;
use crate::base::Report;
use crate::network::model::{Bond, BondMode, BondOption, BondValue, Interface};
use crate::network::render::lines::Lines;

/// wicked demands exactly one, and ARP only with a target.
#[derive(Clone, Copy, PartialEq)]
enum Monitor {
    Mii,
    Arp,
    Neither,
}

const FALLBACK_MONITOR: &str = "miimon=100";

pub fn write(variables: &mut Lines, interface: &Interface, bond: &Bond, report: &mut Report) {
    let monitor = monitor(bond);
    let mut options = vec![format!("mode={}", bond.mode)];
    if monitor == Monitor::Neither {
        options.push(FALLBACK_MONITOR.into());
        let what = format!("a bond with no working link monitor, so `{FALLBACK_MONITOR}` was added");
        RENDERER.warn(interface, what, report);
    }
    let key = |option, value: &_| is_accepted(option, value, bond.mode, monitor).then_some(option.as_str());
    for (key, _, value) in RENDERER.bond_options(interface, bond, report, key) {
        options.push(format!("{key}={value}"));
    }
    variables.flag("BONDING_MASTER", true).spaced("BONDING_MODULE_OPTS", options);
    for (index, member) in bond.members.iter().enumerate() {
        variables.set(&format!("BONDING_SLAVE_{index}"), member);
    }
}

fn monitor(bond: &Bond) -> Monitor {
    let is_on = |option| bond.options.number(option).is_some_and(|ms| ms > 0);
    if is_on(BondOption::Miimon) {
        Monitor::Mii
    } else if is_on(BondOption::ArpInterval) && bond.options.get(BondOption::ArpIpTarget).is_some() {
        Monitor::Arp
    } else {
        Monitor::Neither
    }
}

fn is_accepted(option: BondOption, value: &BondValue, mode: BondMode, monitor: Monitor) -> bool {
    use BondOption::*;
    let is = |word| *value == BondValue::Word(word);
    match option {
        PeerNotifDelay | LacpActive | NsIp6Target | ArpMissedMax => false,
        Miimon => monitor != Monitor::Neither,
        ArpInterval | ArpIpTarget => monitor == Monitor::Arp,
        ArpValidate => monitor == Monitor::Arp && (mode == BondMode::ActiveBackup || is("none")),
        XmitHashPolicy => is("layer2") || (mode != BondMode::Tlb && !is("vlan+srcmac")),
        TlbDynamicLb => mode == BondMode::Tlb || *value == BondValue::Flag(true),
        Updelay | Downdelay | UseCarrier | LacpRate | AdSelect | MinLinks | AdActorSysPrio
        | AdActorSystem | AdUserPortKey | ArpAllTargets | Primary | PrimaryReselect | ActiveSlave
        | FailOverMac | NumGratArp | AllSlavesActive | PacketsPerSlave | ResendIgmp | LpInterval => true,
    }
}
