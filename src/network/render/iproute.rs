//! Addresses, routes and rules in the words of the `ip` command, which several backends borrow.

use std::fmt::Display;

use crate::network::model::{Family, Rule};

/// Words that are joined by spaces.
#[derive(Default)]
pub struct Words(Vec<String>);

impl Words {
    pub fn word(mut self, word: Option<impl Display>) -> Self {
        self.0.extend(word.map(|word| word.to_string()));
        self
    }

    pub fn pair(self, key: &str, value: Option<impl Display>) -> Self {
        self.word(value.map(|value| format!("{key} {value}")))
    }

    pub fn join(self) -> String {
        self.0.join(" ")
    }
}

pub fn rule_family(rule: &Rule) -> Family {
    rule.from.or(rule.to).map_or(Family::Ipv4, |net| Family::of(net.addr()))
}

/// What follows `ip rule add`.
pub fn rule(rule: &Rule) -> String {
    let Rule { from, to, table, priority, mark, type_of_service, origin: _ } = *rule;
    Words::default()
        .pair("pref", priority)
        .pair("from", from)
        .pair("to", to)
        // `ip` reads this one as hexadecimal, with or without the prefix.
        .pair("tos", type_of_service.map(|tos| format!("{tos:#04x}")))
        .pair("fwmark", mark)
        .pair("table", Some(table.map_or("main".into(), |table| table.to_string())))
        .join()
}
