//! The devices that only networkd, NetworkManager and netplan make.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::macros::sparse;
use super::{Endpoint, Id, Physical, keywords, unset};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Special {
    Dummy,
    Vrf(Vrf),
    Vxlan(Vxlan),
    Tunnel(Tunnel),
    Wireguard(Wireguard),
    Wifi(Wifi),
    /// One that only netplan knows. An uplink, such as a modem, needs no NIC beneath it.
    Other {
        uplink: bool,
    },
}

impl Special {
    /// The kernel's name for the kind.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Dummy => "dummy",
            Self::Vrf(_) => "vrf",
            Self::Vxlan(_) => "vxlan",
            Self::Tunnel(tunnel) => tunnel.mode.as_str(),
            Self::Wireguard(_) => "wireguard",
            Self::Wifi(_) => "wifi",
            Self::Other { .. } => "netplan-only",
        }
    }

    pub(super) fn secrets_mut(&mut self) -> Vec<&mut Hidden> {
        match self {
            Self::Wireguard(Wireguard { private_key, peers, .. }) => {
                peers.iter_mut().flat_map(|peer| &mut peer.shared_key).chain([private_key]).collect()
            }
            Self::Wifi(wifi) => {
                wifi.access_points.iter_mut().flat_map(|point| &mut point.passphrase).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Text that only the root-only copy of an instance holds. See [`super::Network::without_secrets`].
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hidden(pub String);

impl Hidden {
    /// A WireGuard key may be given as the path of its file.
    pub fn is_path(&self) -> bool {
        self.0.starts_with('/') && !self.0.ends_with('=')
    }
}

impl fmt::Debug for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vrf {
    pub table: u32,
    /// Unlike a bridge's ports, they keep their addresses.
    pub members: Vec<Id>,
}

sparse! {
    pub struct Vxlan {
        always vni: u32,
        pub parent: Option<Id>,
        pub local: Option<IpAddr>,
        /// One peer, or a multicast group.
        pub remote: Option<IpAddr>,
        pub port: Option<u16>,
        pub ttl: Option<u8>,
        pub mac_learning: Option<bool>,
    }
}

keywords!(TunnelMode {
    Gre = "gre",
    Gretap = "gretap",
    Ip6gre = "ip6gre",
    Ip6gretap = "ip6gretap",
    Ipip = "ipip",
    Sit = "sit",
});

sparse! {
    pub struct Tunnel {
        always mode: TunnelMode,
        always remote: IpAddr,
        pub local: Option<IpAddr>,
        pub ttl: Option<u8>,
        /// GRE's keys tell flows apart, and are no secret.
        pub input_key: Option<u32>,
        pub output_key: Option<u32>,
    }
}

sparse! {
    pub struct Wireguard {
        always private_key: Hidden,
        always peers: Vec<Peer>,
        pub port: Option<u16>,
        pub mark: Option<u32>,
    }
}

sparse! {
    pub struct Peer {
        always public_key: String,
        always allowed_ips: Vec<IpNet>,
        pub shared_key: Option<Hidden>,
        pub endpoint: Option<Endpoint>,
        pub keepalive: Option<u16>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wifi {
    #[serde(flatten)]
    pub nic: Physical,
    pub access_points: Vec<AccessPoint>,
}

sparse! {
    /// Its name is any text of up to 32 bytes, which a renderer must encode.
    pub struct AccessPoint {
        always ssid: String,
        /// Printable ASCII, or the key itself in hex. With none, the network is open.
        pub passphrase: Option<Hidden>,
        pub hidden: bool,
    }
}
