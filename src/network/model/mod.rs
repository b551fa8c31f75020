//! What a network should look like, whichever format described it.
//!
//! The serialized form is public: `fetch --json` prints it and the state stores it.

mod bond;
mod ip;
mod link;
mod macros;
mod names;
mod passthrough;
mod special;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use bond::*;
pub use ip::*;
pub use link::*;
pub use names::*;
pub use passthrough::*;
pub use special::*;

pub use crate::base::Expected;
use crate::base::Position;
pub(super) use crate::base::keywords;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    /// Once prepared, each comes after those that it is built on.
    pub interfaces: Vec<Interface>,
    /// Name resolution that belongs to no one interface.
    #[serde(skip_serializing_if = "unset")]
    pub dns: Dns,
    /// Routes that name no interface. Preparing moves each to the one that reaches its gateway.
    #[serde(skip_serializing_if = "unset")]
    pub routes: Vec<Route>,
    /// `eth0` may mean the first NIC, whatever it is called. Preparing resolves that.
    #[serde(skip_serializing_if = "unset")]
    pub numbered_nics: bool,
    /// The interfaces that a fault has cost.
    #[serde(skip_serializing_if = "unset")]
    pub left_out: BTreeSet<Id>,
    #[serde(skip_serializing_if = "unset")]
    pub netplan: Option<Passthrough>,
    /// A random number that changes with the secrets, and so can stand for them in the state.
    #[serde(skip_serializing_if = "unset")]
    pub secrets_revision: Option<u32>,
}

impl Network {
    /// For whatever others may read.
    pub fn without_secrets(mut self) -> Self {
        self.secrets_mut().into_iter().for_each(|secret| *secret = Hidden("hidden".into()));
        self
    }

    /// Sets [`Self::secrets_revision`], given the reading before this one.
    pub fn revise_secrets(&mut self, earlier: Option<&Self>) {
        let mut earlier = earlier.cloned().unwrap_or_default();
        let is_same = self.secrets_mut() == earlier.secrets_mut();
        let revision = earlier.secrets_revision.filter(|_| is_same).unwrap_or_else(|| fastrand::u32(..));
        self.secrets_revision = (!self.secrets_mut().is_empty()).then_some(revision);
    }

    fn secrets_mut(&mut self) -> Vec<&mut Hidden> {
        let own = self.interfaces.iter_mut().flat_map(|interface| match &mut interface.kind {
            Kind::Special(special) => special.secrets_mut(),
            _ => Vec::new(),
        });
        own.chain(self.netplan.iter_mut().map(|passthrough| &mut passthrough.document)).collect()
    }

    /// For backends with no global DNS: an interface's own settings, then the global ones if it can use them.
    pub fn dns_for(&self, interface: &Interface) -> Dns {
        let mut dns = interface.ip.dns.clone();
        if interface.reaches_a_network() {
            dns.append(self.dns.clone());
            dns.remove_repeats();
        }
        dns
    }
}

/// Where the input described something. It is for messages only, so all origins are equal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin(pub Option<Position>);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl From<Position> for Origin {
    fn from(position: Position) -> Self {
        Self(Some(position))
    }
}

impl From<Origin> for Option<Position> {
    fn from(origin: Origin) -> Self {
        origin.0
    }
}

fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
