//! The scalars of network data, in each spelling that occurs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use crate::base::Node;
use crate::base::yaml::parse_boolean;
use crate::network::model::*;

pub trait Value: Sized {
    fn read(text: &str) -> Result<Self, Expected>;
}

macro_rules! read_with_from_str {
    ($($name:ty),+) => {$(
        impl Value for $name {
            fn read(text: &str) -> Result<Self, Expected> {
                text.parse()
            }
        }
    )+};
}

read_with_from_str!(Mac, InterfaceName, AddressLabel, Domain, Glob, Token, Family, Scope, RouteKind);
read_with_from_str!(Activation, AddressGeneration, DhcpIdentifier, InfinibandMode, Endpoint, TunnelMode);

macro_rules! read_as {
    ($($name:ty: $expected:literal, $read:expr;)+) => {$(
        impl Value for $name {
            fn read(text: &str) -> Result<Self, Expected> {
                let read: fn(&str) -> Option<Self> = $read;
                read(text).ok_or_else(|| Expected::new($expected))
            }
        }
    )+};
}

read_as! {
    String: "text", |text| Some(text.to_owned());
    Id: "the id of an interface", |text| Some(Id::from_label(text));
    bool: "true or false", parse_boolean;
    u8: "a number from 0 to 255", integer;
    u16: "a number from 0 to 65535", integer;
    u32: "a number from 0 to 4294967295", integer;
    VlanId: "a number from 0 to 4094", |text| integer(text).filter(|id| *id <= 4094).map(VlanId);
    IpAddr: "an IP address", |text| text.parse().ok();
    Ipv4Addr: "an IPv4 address", |text| text.parse().ok();
    Ipv6Addr: "an IPv6 address", |text| text.parse().ok();
    IpNet: "an address with a prefix length, such as 192.0.2.10/24", |text| Prefixed::parse(text)?.net();
    Prefixed: "an IP address, with or without a prefix length", Prefixed::parse;
    Mask: "a netmask or a prefix length", Mask::parse;
    Seconds: "a time in seconds", |text| parse_milliseconds(text, 1000).map(|ms| Seconds { ms });
    Destination: "a network such as 192.0.2.0/24, or `default`", |text| match text.to_ascii_lowercase().as_str() {
        "default" => Some(Destination::Default),
        _ => Prefixed::parse(text).map(Destination::Network),
    };
    Table: "a table number from 1 to 4294967295", |text| match text.to_ascii_lowercase().as_str() {
        "default" => Some(Table(253)),
        "main" => Some(Table(254)),
        "local" => Some(Table(255)),
        _ => integer(text).filter(|number| *number != 0).map(Table),
    };
    UseDomains: "true, false or `route`", |text| match parse_boolean(text) {
        Some(true) => Some(UseDomains::Yes),
        Some(false) => Some(UseDomains::No),
        None => text.parse().ok(),
    };
    BondMode: "a bonding mode such as 802.3ad or active-backup, or its number", |text| match text {
        // Ironic's schema has this typo for 802.3ad.
        "802.1ad" => Some(BondMode::Lacp),
        _ => text.parse().ok().or_else(|| BondMode::ALL.get(integer::<usize>(text)?).copied()),
    };
}

fn integer<T: TryFrom<i64>>(text: &str) -> Option<T> {
    Node::from_text(text).integer()
}

pub struct Within<const LEAST: u32, const MOST: u32>(pub u32);

impl<const LEAST: u32, const MOST: u32> Value for Within<LEAST, MOST> {
    fn read(text: &str) -> Result<Self, Expected> {
        let number = integer(text).filter(|number| (LEAST..=MOST).contains(number));
        number.map(Self).ok_or_else(|| Expected::new(format!("a number from {LEAST} to {MOST}")))
    }
}

pub type Mtu = Within<68, 65536>;

pub struct VlanId(pub u16);

pub struct Seconds {
    pub ms: u32,
}

pub struct Table(pub u32);

pub enum Destination {
    /// Its family is that of the gateway.
    Default,
    Network(Prefixed),
}

/// An address that may have `/length` or `/netmask` after it.
#[derive(Clone, Copy)]
pub struct Prefixed {
    pub address: IpAddr,
    pub length: Option<u8>,
}

impl Prefixed {
    fn parse(text: &str) -> Option<Self> {
        let Some((address, mask)) = text.split_once('/') else {
            return Some(Self { address: text.parse().ok()?, length: None });
        };
        let address = address.parse().ok()?;
        Some(Self { address, length: Some(Mask::parse(mask)?.apply(address)?.prefix_len()) })
    }

    pub fn net(self) -> Option<IpNet> {
        IpNet::new(self.address, self.length?).ok()
    }

    /// Without a length it is one host, as it is for `ip route`.
    pub fn net_or_host(self) -> IpNet {
        self.net().unwrap_or(self.address.into())
    }
}

#[derive(Clone, Copy)]
pub struct Mask {
    length: u8,
    family: Option<Family>,
}

impl Mask {
    fn parse(text: &str) -> Option<Self> {
        match text.parse::<IpAddr>() {
            Ok(mask) => {
                Some(Self { length: ipnet::ip_mask_to_prefix(mask).ok()?, family: Some(Family::of(mask)) })
            }
            Err(_) => Some(Self { length: integer(text.trim_start_matches('/'))?, family: None }),
        }
    }

    /// `None` if the mask is of the other family, or too long for this one.
    pub fn apply(self, address: IpAddr) -> Option<IpNet> {
        let fits = self.family.is_none_or(|family| family == Family::of(address));
        IpNet::new(address, self.length).ok().filter(|_| fits)
    }
}
