//! Removes the bond options that the kernel would refuse, and makes sure that links are monitored.

use crate::base::{Report, Severity};
use crate::network::model::BondOption::{
    self, ArpInterval, ArpIpTarget, ArpValidate, Downdelay, Miimon, NsIp6Target, PeerNotifDelay, Updelay,
};
use crate::network::model::{Bond, BondValue, BondValueType, Id, Interface, Kind, Origin};

const DEFAULT_MIIMON_MS: u32 = 100;

pub fn repair(interface: &mut Interface, report: &mut Report) {
    if let Kind::Bond(bond) = &mut interface.kind {
        let mut check = Check { bond, id: &interface.id, origin: interface.origin, report };
        check.fit_options_to_bond();
        check.choose_one_monitor();
        check.round_delays();
    }
}

struct Check<'a> {
    bond: &'a mut Bond,
    id: &'a Id,
    origin: Origin,
    report: &'a mut Report,
}

impl Check<'_> {
    fn fit_options_to_bond(&mut self) {
        let mode = self.bond.mode;
        for &option in BondOption::ALL {
            if !option.modes().contains(&mode) {
                self.remove(option, &format!("it does not apply to mode {mode}"));
            } else if self.bond.options.member(option).is_some_and(|id| !self.bond.members.contains(id)) {
                self.remove(option, "that is not one of the members");
            }
        }
    }

    /// With no monitor a dead link keeps getting traffic. With both, the kernel refuses the bond.
    fn choose_one_monitor(&mut self) {
        let has_target = [ArpIpTarget, NsIp6Target].iter().any(|key| self.bond.options.get(*key).is_some());
        if self.interval(ArpInterval) > 0 && !has_target {
            self.remove(ArpInterval, "with no `arp_ip_target`, quiet links would count as dead");
        }
        if self.bond.options.get(Miimon).is_none() && self.interval(ArpInterval) == 0 {
            self.bond.options.0.insert(Miimon, BondValue::Number(DEFAULT_MIIMON_MS));
            self.note(&format!("no link monitor was given, so `miimon={DEFAULT_MIIMON_MS}` was added"));
        }
        if self.interval(Miimon) > 0 {
            self.remove(ArpInterval, "it cannot be combined with `miimon`");
            self.remove(ArpValidate, "it cannot be combined with `miimon`");
        }
    }

    fn round_delays(&mut self) {
        let miimon = self.interval(Miimon);
        for option in [Updelay, Downdelay, PeerNotifDelay] {
            let delay = self.interval(option);
            match delay.checked_rem(miimon) {
                None => self.remove(option, "it needs `miimon`"),
                Some(0) => {}
                Some(excess) => {
                    let rounded = delay - excess;
                    self.bond.options.0.insert(option, BondValue::Number(rounded));
                    self.note(&format!(
                        "`{option}={delay}` was rounded to {rounded}, a multiple of `miimon`"
                    ));
                }
            }
        }
    }

    fn interval(&self, option: BondOption) -> u32 {
        self.bond.options.number(option).unwrap_or(0)
    }

    fn note(&mut self, message: &str) {
        self.report.note(self.origin, format!("`{}`: {message}", self.id));
    }

    fn remove(&mut self, option: BondOption, reason: &str) {
        let Some(value) = self.bond.options.0.remove(&option) else { return };
        // Templates fill in defaults whatever the mode, and dropping those loses nothing.
        let is_default = match (option.value_type(), &value) {
            (BondValueType::Word(words), BondValue::Word(word)) => words.first() == Some(word),
            (BondValueType::Milliseconds(_), BondValue::Number(ms)) => *ms == 0,
            _ => false,
        };
        let severity = if is_default { Severity::Note } else { Severity::Warning };
        let message = format!("`{}`: bond option `{option}={value}` was ignored: {reason}", self.id);
        self.report.add(severity, self.origin, message);
    }
}
