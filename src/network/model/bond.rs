//! Bonds, and the one table of the kernel's bonding options.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::macros::sparse;
use super::{Expected, Family, Id, Mac, Origin, Token, keywords, unset};
use crate::base::yaml::parse_boolean;

sparse! {
    #[derive(Default)]
    #[serde(default)]
    pub struct Bond {
        always members: Vec<Id>,
        always mode: BondMode,
        /// Where the input gave the mode, if it did.
        #[serde(skip)]
        pub mode_origin: Origin,
        pub options: BondOptions,
        /// For backends that hand free text to the kernel.
        pub unknown_options: BTreeMap<Token, Token>,
    }
}

keywords!(
    /// In the kernel's numbering, from 0.
    #[derive(Default)]
    BondMode {
        #[default]
        RoundRobin = "balance-rr",
        ActiveBackup = "active-backup",
        Xor = "balance-xor",
        Broadcast = "broadcast",
        Lacp = "802.3ad",
        Tlb = "balance-tlb",
        Alb = "balance-alb",
    }
);

/// The values that an option takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BondValueType {
    Flag,
    /// From the first to the second, inclusive.
    Number(u32, u32),
    /// Up to this many.
    Milliseconds(u32),
    Seconds,
    /// In the kernel's numbering, from 0. The first is the default.
    Word(&'static [&'static str]),
    Mac,
    Addresses(Family),
    Member,
}

macro_rules! bond_options {
    ($($option:ident = $name:literal, $value_type:expr, $modes:expr;)+) => {
        keywords!(
            /// Every option but the mode, by its kernel name.
            BondOption { $($option = $name),+ }
        );

        impl BondOption {
            pub fn value_type(self) -> BondValueType {
                use BondValueType::*;
                match self {
                    $(Self::$option => $value_type),+
                }
            }

            /// The modes in which it has an effect.
            pub fn modes(self) -> &'static [BondMode] {
                use BondMode::*;
                match self {
                    $(Self::$option => $modes),+
                }
            }
        }
    };
}

const INT_MAX: u32 = i32::MAX as u32;
const MOST_TARGETS: usize = 16;
const ARP_MODES: &[BondMode] =
    &[BondMode::RoundRobin, BondMode::ActiveBackup, BondMode::Xor, BondMode::Broadcast];
const HASH_POLICIES: &[&str] = &["layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac"];
const ARP_VALIDATIONS: &[&str] =
    &["none", "active", "backup", "all", "filter", "filter_active", "filter_backup"];

bond_options! {
    Miimon = "miimon", Milliseconds(INT_MAX), BondMode::ALL;
    Updelay = "updelay", Milliseconds(INT_MAX), BondMode::ALL;
    Downdelay = "downdelay", Milliseconds(INT_MAX), BondMode::ALL;
    UseCarrier = "use_carrier", Flag, BondMode::ALL;
    PeerNotifDelay = "peer_notif_delay", Milliseconds(300_000), BondMode::ALL;
    XmitHashPolicy = "xmit_hash_policy", Word(HASH_POLICIES), &[Xor, Lacp, Tlb];
    LacpRate = "lacp_rate", Word(&["slow", "fast"]), &[Lacp];
    LacpActive = "lacp_active", Flag, &[Lacp];
    AdSelect = "ad_select", Word(&["stable", "bandwidth", "count"]), &[Lacp];
    MinLinks = "min_links", Number(0, INT_MAX), &[Lacp];
    AdActorSysPrio = "ad_actor_sys_prio", Number(1, 65535), &[Lacp];
    AdActorSystem = "ad_actor_system", Mac, &[Lacp];
    AdUserPortKey = "ad_user_port_key", Number(0, 1023), &[Lacp];
    ArpInterval = "arp_interval", Milliseconds(INT_MAX), ARP_MODES;
    ArpIpTarget = "arp_ip_target", Addresses(Family::Ipv4), ARP_MODES;
    NsIp6Target = "ns_ip6_target", Addresses(Family::Ipv6), ARP_MODES;
    ArpValidate = "arp_validate", Word(ARP_VALIDATIONS), ARP_MODES;
    ArpAllTargets = "arp_all_targets", Word(&["any", "all"]), &[ActiveBackup];
    ArpMissedMax = "arp_missed_max", Number(1, 255), ARP_MODES;
    Primary = "primary", Member, &[ActiveBackup, Tlb, Alb];
    PrimaryReselect = "primary_reselect", Word(&["always", "better", "failure"]), &[ActiveBackup, Tlb, Alb];
    ActiveSlave = "active_slave", Member, &[ActiveBackup, Tlb, Alb];
    FailOverMac = "fail_over_mac", Word(&["none", "active", "follow"]), &[ActiveBackup];
    NumGratArp = "num_grat_arp", Number(0, 255), &[ActiveBackup];
    AllSlavesActive = "all_slaves_active", Flag, BondMode::ALL;
    PacketsPerSlave = "packets_per_slave", Number(0, 65535), &[RoundRobin];
    ResendIgmp = "resend_igmp", Number(0, 255), &[RoundRobin, ActiveBackup, Tlb, Alb];
    LpInterval = "lp_interval", Seconds, &[Tlb, Alb];
    TlbDynamicLb = "tlb_dynamic_lb", Flag, &[Tlb, Alb];
}

/// Displayed as the kernel takes it. A time is a number, in the unit of its option.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum BondValue {
    Flag(bool),
    Number(u32),
    Word(&'static str),
    Mac(Mac),
    Addresses(Vec<IpAddr>),
    Member(Id),
}

impl fmt::Display for BondValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => u8::from(*flag).fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Word(word) => word.fmt(f),
            Self::Mac(mac) => mac.fmt(f),
            Self::Addresses(list) => list.iter().map(IpAddr::to_string).collect::<Vec<_>>().join(",").fmt(f),
            Self::Member(id) => id.fmt(f),
        }
    }
}

impl BondValueType {
    /// Takes the kernel's words or numbers, and times with or without a unit.
    pub fn parse(self, text: &str) -> Result<BondValue, Expected> {
        let within = |number: Option<u32>, least, most| {
            number.filter(|number| (least..=most).contains(number)).map(BondValue::Number)
        };
        let value = match self {
            Self::Flag => parse_boolean(text).map(BondValue::Flag),
            Self::Number(least, most) => within(text.parse().ok(), least, most),
            Self::Milliseconds(most) => within(parse_milliseconds(text, 1), 0, most),
            Self::Seconds => {
                let whole = parse_milliseconds(text, 1000).filter(|ms| ms.is_multiple_of(1000));
                within(whole.map(|ms| ms / 1000), 1, INT_MAX)
            }
            Self::Word(words) => {
                let named = words.iter().find(|word| word.eq_ignore_ascii_case(text));
                named.or_else(|| words.get(text.parse::<usize>().ok()?)).copied().map(BondValue::Word)
            }
            Self::Mac => text.parse().ok().filter(Mac::is_assignable).map(BondValue::Mac),
            Self::Addresses(family) => parse_targets(text, family).map(BondValue::Addresses),
            Self::Member => Some(BondValue::Member(Id::from_label(text))),
        };
        value.ok_or_else(|| self.expected())
    }

    fn expected(self) -> Expected {
        match self {
            Self::Flag => Expected::new("0 or 1"),
            Self::Number(least, most) => Expected::new(format!("a number from {least} to {most}")),
            Self::Milliseconds(most) => Expected::new(format!("0 to {most} milliseconds")),
            Self::Seconds => Expected::new("1 or more whole seconds"),
            Self::Word(words) => Expected::one_of(words),
            Self::Mac => Expected::new("a unicast MAC address"),
            Self::Addresses(family) => Expected::new(format!("1 to {MOST_TARGETS} {family} addresses")),
            Self::Member => Expected::new("a member of the bond"),
        }
    }
}

fn parse_targets(text: &str, family: Family) -> Option<Vec<IpAddr>> {
    let words = text.split([',', ';', ' ']).filter(|word| !word.is_empty());
    let address = |word: &str| word.parse().ok().filter(|address| Family::of(*address) == family);
    let targets: Vec<IpAddr> = words.map(address).collect::<Option<_>>()?;
    (1..=MOST_TARGETS).contains(&targets.len()).then_some(targets)
}

/// A time with `ms` or `s` after it, or a bare number of `unit_ms` milliseconds each.
pub fn parse_milliseconds(text: &str, unit_ms: u32) -> Option<u32> {
    let (number, unit_ms) = match (text.strip_suffix("ms"), text.strip_suffix('s')) {
        (Some(number), _) => (number, 1),
        (None, Some(number)) => (number, 1000),
        (None, None) => (text, unit_ms),
    };
    let ms = number.trim().parse::<f64>().ok()? * f64::from(unit_ms);
    (0.0..=f64::from(u32::MAX)).contains(&ms).then_some(ms.round() as u32)
}

/// The options that are set, in the order of the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<BondOption, Json>")]
pub struct BondOptions(pub BTreeMap<BondOption, BondValue>);

impl BondOptions {
    pub fn get(&self, option: BondOption) -> Option<&BondValue> {
        self.0.get(&option)
    }

    pub fn number(&self, option: BondOption) -> Option<u32> {
        match self.get(option)? {
            BondValue::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn member(&self, option: BondOption) -> Option<&Id> {
        match self.get(option)? {
            BondValue::Member(id) => Some(id),
            _ => None,
        }
    }

    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        self.0.values_mut().filter_map(|value| match value {
            BondValue::Member(id) => Some(id),
            _ => None,
        })
    }
}

/// JSON does not tell a word from a MAC or a member, so stored values go through the table again.
impl TryFrom<BTreeMap<BondOption, Json>> for BondOptions {
    type Error = Expected;

    fn try_from(stored: BTreeMap<BondOption, Json>) -> Result<Self, Expected> {
        let typed = stored.into_iter().map(|(option, value)| {
            let text = match value {
                Json::String(text) => text,
                Json::Array(items) => items.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(","),
                other => other.to_string(),
            };
            Ok((option, option.value_type().parse(&text)?))
        });
        typed.collect::<Result<_, _>>().map(Self)
    }
}
