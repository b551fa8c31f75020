//! `iface` stanzas. The model's types hold nothing that a shell would need quoted.

use std::fmt::Display;

use crate::network::render::lines::Lines;

pub type Stanza = Lines;

impl Stanza {
    pub fn iface(name: &str, family: &str, method: &str) -> Self {
        Self::new(format!("iface {name} {family} {method}\n"), |key, value| format!("    {key} {value}\n"))
    }

    /// A command whose failure is logged. Otherwise ifup would give up on the rest of the interface.
    pub fn attempt(&mut self, phase: &str, command: impl Display) -> &mut Self {
        self.set(phase, format_args!("{command} || true"))
    }
}

/// The stanzas of one interface, in the order in which ifup runs them.
pub struct Stanzas {
    /// An `inet` stanza, which also sets up the link.
    pub head: Stanza,
    pub more_ipv4: Vec<Stanza>,
    pub static_ipv6: Vec<Stanza>,
    /// Last, as it may fail, and because a static stanza flushes SLAAC addresses.
    pub dynamic_ipv6: Option<Stanza>,
}

impl Stanzas {
    pub fn after_ipv4(&mut self) -> &mut Stanza {
        self.more_ipv4.last_mut().unwrap_or(&mut self.head)
    }

    pub fn after_static_ipv6(&mut self) -> &mut Stanza {
        self.static_ipv6.last_mut().or(self.more_ipv4.last_mut()).unwrap_or(&mut self.head)
    }

    pub fn into_text(self) -> String {
        let rest = self.more_ipv4.into_iter().chain(self.static_ipv6).chain(self.dynamic_ipv6);
        [self.head].into_iter().chain(rest).map(Stanza::into_text).collect()
    }
}
