//! Interfaces, and how they are stacked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::macros::sparse;
use super::{Bond, Glob, Id, InterfaceName, Ip, Mac, Origin, Special, keywords, unset};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// Unique, and safe in a file name. Once prepared, it equals `name` wherever there is one.
    pub id: Id,
    /// The kernel's name, after any rename. Once prepared, only a NIC that was not found lacks one.
    #[serde(default, skip_serializing_if = "unset")]
    pub name: Option<InterfaceName>,
    #[serde(flatten)]
    pub kind: Kind,
    /// The address to give the device. A NIC is selected by [`Match::mac`] instead.
    #[serde(default, skip_serializing_if = "unset")]
    pub mac: Option<Mac>,
    #[serde(default, skip_serializing_if = "unset")]
    pub mtu: Option<u32>,
    /// Boot does not wait for it.
    #[serde(default, skip_serializing_if = "unset")]
    pub optional: bool,
    /// Unset, it is brought up at boot.
    #[serde(default, skip_serializing_if = "unset")]
    pub activation: Option<Activation>,
    /// Addresses and routes stay when the backend restarts, as a network root disk needs.
    #[serde(default, skip_serializing_if = "unset")]
    pub keep_configuration: bool,
    /// It is configured even without a carrier.
    #[serde(default, skip_serializing_if = "unset")]
    pub ignore_carrier: bool,
    #[serde(flatten)]
    pub ip: Ip,
    #[serde(skip)]
    pub origin: Origin,
}

impl Interface {
    pub fn new(id: Id, name: Option<InterfaceName>, kind: Kind, origin: impl Into<Origin>) -> Self {
        Self {
            id,
            name,
            kind,
            mac: None,
            mtu: None,
            optional: false,
            activation: None,
            keep_configuration: false,
            ignore_carrier: false,
            ip: Ip::default(),
            origin: origin.into(),
        }
    }

    pub fn named(name: InterfaceName, kind: Kind, origin: impl Into<Origin>) -> Self {
        Self::new(Id::from(&name), Some(name), kind, origin)
    }

    /// Whether it is to have an address that other machines can answer.
    pub fn reaches_a_network(&self) -> bool {
        self.ip.has_addressing() && self.kind != Kind::Loopback
    }

    /// Whether it stands for any number of NICs.
    pub fn is_pattern(&self) -> bool {
        self.kind.physical().is_some_and(|nic| !nic.rename && nic.matches.may_select_several())
    }

    /// What to call it in a message.
    pub fn label(&self) -> &str {
        self.name.as_ref().map_or(self.id.as_str(), InterfaceName::as_str)
    }
}

keywords!(Activation {
    /// Left as it is until the administrator acts.
    Manual = "manual",
    /// Kept down.
    Off = "off",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Kind {
    Ethernet(Physical),
    Infiniband(Physical),
    Loopback,
    Bond(Bond),
    Vlan(Vlan),
    Bridge(Bridge),
    #[serde(untagged)]
    Special(Special),
}

impl Kind {
    /// A NIC, of the kind that its settings imply.
    pub fn nic(physical: Physical) -> Self {
        if physical.infiniband_mode.is_some() || matches!(physical.matches.mac, Some(Mac::Infiniband(_))) {
            Self::Infiniband(physical)
        } else {
            Self::Ethernet(physical)
        }
    }

    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Ethernet(_) => "ethernet",
            Self::Infiniband(_) => "infiniband",
            Self::Loopback => "loopback",
            Self::Bond(_) => "bond",
            Self::Vlan(_) => "vlan",
            Self::Bridge(_) => "bridge",
            Self::Special(special) => special.as_str(),
        }
    }

    pub fn physical(&self) -> Option<&Physical> {
        match self {
            Self::Ethernet(physical) | Self::Infiniband(physical) => Some(physical),
            Self::Special(Special::Wifi(wifi)) => Some(&wifi.nic),
            _ => None,
        }
    }

    pub fn physical_mut(&mut self) -> Option<&mut Physical> {
        match self {
            Self::Ethernet(physical) | Self::Infiniband(physical) => Some(physical),
            Self::Special(Special::Wifi(wifi)) => Some(&mut wifi.nic),
            _ => None,
        }
    }

    /// A bond's members or a bridge's ports.
    pub fn members(&self) -> Vec<&Id> {
        match self {
            Self::Bond(bond) => bond.members.iter().collect(),
            Self::Bridge(bridge) => bridge.ports.iter().map(|port| &port.id).collect(),
            _ => Vec::new(),
        }
    }

    /// The interfaces that this one is built on: its members, or its parent.
    pub fn lower(&self) -> Vec<&Id> {
        match self {
            Self::Vlan(vlan) => vec![&vlan.parent],
            Self::Special(Special::Vxlan(vxlan)) => vxlan.parent.iter().collect(),
            _ => self.owned(),
        }
    }

    /// The interfaces that it takes for itself: its members, or those in a VRF.
    pub fn owned(&self) -> Vec<&Id> {
        match self {
            Self::Special(Special::Vrf(vrf)) => vrf.members.iter().collect(),
            _ => self.members(),
        }
    }

    pub fn retain_members(&mut self, mut keep: impl FnMut(&Id) -> bool) {
        match self {
            Self::Bond(bond) => bond.members.retain(keep),
            Self::Bridge(bridge) => bridge.ports.retain(|port| keep(&port.id)),
            Self::Special(Special::Vrf(vrf)) => vrf.members.retain(keep),
            _ => {}
        }
    }

    /// Whether it needs nothing beneath it to lead somewhere, and is no NIC that can be looked for.
    pub fn is_uplink(&self) -> bool {
        matches!(self, Self::Special(Special::Other { uplink: true }))
    }

    /// Every mention of another interface.
    pub fn references_mut(&mut self) -> Vec<&mut Id> {
        match self {
            Self::Bond(bond) => bond.members.iter_mut().chain(bond.options.members_mut()).collect(),
            Self::Bridge(bridge) => bridge.ports.iter_mut().map(|port| &mut port.id).collect(),
            Self::Vlan(vlan) => vec![&mut vlan.parent],
            Self::Special(Special::Vrf(vrf)) => vrf.members.iter_mut().collect(),
            Self::Special(Special::Vxlan(vxlan)) => vxlan.parent.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    pub fn rename_references<'a>(&mut self, new_id: impl Fn(&Id) -> Option<&'a Id>) {
        for reference in self.references_mut() {
            *reference = new_id(reference).unwrap_or(reference).clone();
        }
    }
}

sparse! {
    #[derive(Default)]
    pub struct Physical {
        /// When empty, the interface's name selects the NIC.
        #[serde(rename = "match")]
        pub matches: Match,
        /// The matched NIC is to be given the interface's name.
        pub rename: bool,
        /// The permanent address of the one NIC of this machine that was selected.
        pub found_mac: Option<Mac>,
        /// Where a pattern selects several NICs: those that no other interface has, with their addresses.
        #[serde(skip)]
        pub found: Vec<(InterfaceName, Option<Mac>)>,
        pub wake_on_lan: bool,
        pub emit_lldp: bool,
        pub offloads: BTreeMap<Offload, bool>,
        pub infiniband_mode: Option<InfinibandMode>,
    }
}

impl Physical {
    pub fn by_mac(mac: Option<Mac>, rename: bool) -> Self {
        Self { matches: Match { mac, ..Match::default() }, rename, ..Self::default() }
    }

    pub fn permanent_mac(&self) -> Option<Mac> {
        self.matches.mac.or(self.found_mac)
    }
}

sparse! {
    /// Selects the physical NICs that meet every condition given.
    #[derive(Default, Eq, Hash)]
    pub struct Match {
        /// The permanent address: a bond overwrites the current one.
        pub mac: Option<Mac>,
        pub name: Option<Glob>,
        /// Any one of these.
        pub drivers: Vec<Glob>,
    }
}

impl Match {
    pub fn is_empty(&self) -> bool {
        unset(self)
    }

    pub fn may_select_several(&self) -> bool {
        !self.is_empty() && self.mac.is_none() && !self.name.as_ref().is_some_and(Glob::is_literal)
    }
}

keywords!(Offload {
    ReceiveChecksum = "receive-checksum-offload",
    TransmitChecksum = "transmit-checksum-offload",
    TcpSegmentation = "tcp-segmentation-offload",
    Tcp6Segmentation = "tcp6-segmentation-offload",
    GenericSegmentation = "generic-segmentation-offload",
    GenericReceive = "generic-receive-offload",
    LargeReceive = "large-receive-offload",
});

keywords!(InfinibandMode { Datagram = "datagram", Connected = "connected" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vlan {
    pub parent: Id,
    pub vlan_id: u16,
}

sparse! {
    /// Unset fields keep the kernel's defaults, which have STP off.
    #[derive(Default)]
    #[serde(default)]
    pub struct Bridge {
        always ports: Vec<Port>,
        pub stp: Option<bool>,
        pub priority: Option<u16>,
        pub forward_delay_ms: Option<u32>,
        pub hello_time_ms: Option<u32>,
        pub max_age_ms: Option<u32>,
        pub ageing_time_ms: Option<u32>,
    }
}

sparse! {
    pub struct Port {
        always id: Id,
        pub cost: Option<u16>,
        pub priority: Option<u8>,
    }
}

impl From<Id> for Port {
    fn from(id: Id) -> Self {
        Self { id, cost: None, priority: None }
    }
}
