//! Random networks that use every part of the model.
//!
//! Structs are built in full, so a new field does not compile until it is generated here.

use std::fmt::Debug;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use fastrand::Rng;
use firstlight::network::model::*;
use firstlight::network::{self, Nic};
use firstlight::problem::Report;
use ipnet::IpNet;

/// A prepared network, always the same for a seed.
pub fn network(seed: u64) -> Network {
    network_on(seed, &[])
}

pub fn network_on(seed: u64, nics: &[Nic]) -> Network {
    let mut report = Report::new("model");
    let prepared = network::prepare(Dice(Rng::with_seed(seed)).network(), nics, &mut report);
    prepared.unwrap_or_else(|| panic!("seed {seed}: {:#?}", report.problems()))
}

/// NICs that some of the generated matches select.
pub fn nics() -> Vec<Nic> {
    let nic =
        |at| Nic { name: format!("en{at}p0"), mac: Some(mac(0, at)), driver: Some(format!("driver{at}")) };
    (0..3).map(nic).collect()
}

fn mac(group: u8, at: u8) -> Mac {
    Mac::Ethernet([0x52, 0x54, 0, group, 0x34, at])
}

fn parsed<T: FromStr<Err: Debug>>(text: impl AsRef<str>) -> T {
    text.as_ref().parse().unwrap()
}

struct Dice(Rng);

impl Dice {
    fn rarely(&mut self) -> bool {
        self.0.u8(..4) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn maybe<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.rarely().then(|| self.pick(choices))
    }

    fn flag(&mut self) -> Option<bool> {
        self.maybe(&[false, true])
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.pick(&[0, 0, 1, 2, 3])).map(|_| make(self)).collect()
    }

    fn network(&mut self) -> Network {
        let mut interfaces: Vec<Interface> = Vec::new();
        // Those that are no member yet.
        let mut free: Vec<Interface> = Vec::new();
        for at in 0..self.0.u8(1..8) {
            // YAML 1.1 would take the last five for something other than text.
            let name = ["eth0", "lan_1", "on", "1e3", "0x1f", "1.10", "null"][usize::from(at)];
            let kind = match self.0.u8(..if at < 2 { 1 } else { 5 }) {
                0 | 1 => Kind::nic(self.nic(at)),
                2 => Kind::Bond(self.bond(&mut free)),
                3 => Kind::Bridge(self.bridge(&mut free)),
                _ => {
                    Kind::Vlan(Vlan { parent: self.pick(&interfaces).id, vlan_id: u16::from(at - 2) * 1023 })
                }
            };
            let is_named = kind.physical().is_none_or(|nic| nic.rename || nic.matches.is_empty());
            let interface = self.interface(name, is_named, kind, at);
            free.push(interface.clone());
            interfaces.push(interface);
        }
        if self.rarely() {
            interfaces.push(self.interface("lo", true, Kind::Loopback, 9));
        }
        Network {
            interfaces,
            numbered_nics: self.rarely(),
            dns: self.dns(),
            routes: self.rarely().then(|| self.route()).into_iter().collect(),
            ..Network::default()
        }
    }

    fn interface(&mut self, id: &str, is_named: bool, kind: Kind, at: u8) -> Interface {
        Interface {
            id: parsed(id),
            name: is_named.then(|| parsed(id)),
            kind,
            mac: self.maybe(&[mac(1, at)]),
            mtu: self.maybe(&[576, 1280, 1500, 9000, 65520]),
            optional: self.rarely(),
            activation: self.maybe(Activation::ALL),
            keep_configuration: self.rarely(),
            ignore_carrier: self.rarely(),
            ip: if self.rarely() { Ip::default() } else { self.ip() },
            origin: Origin::default(),
        }
    }

    fn nic(&mut self, at: u8) -> Physical {
        let drivers =
            [vec![parsed(format!("driver{at}"))], vec![parsed(format!("?river{at}*")), parsed("ixgbe")]];
        let matches = Match {
            mac: self.pick(&[
                None,
                None,
                Some(mac(0, at)),
                Some(mac(0, at)),
                Some(Mac::Infiniband([at; 20])),
            ]),
            name: self.maybe(&[parsed(format!("en{at}*")), parsed(format!("[a-f]n{at}p?"))]),
            drivers: self.maybe(&drivers).unwrap_or_default(),
        };
        let is_infiniband = matches!(matches.mac, None | Some(Mac::Infiniband(_)));
        Physical {
            rename: !matches.is_empty() && self.0.bool(),
            matches,
            found_mac: None,
            found: Vec::new(),
            wake_on_lan: self.rarely(),
            emit_lldp: self.rarely(),
            offloads: self.some(|dice| (dice.pick(Offload::ALL), dice.0.bool())).into_iter().collect(),
            infiniband_mode: self.maybe(InfinibandMode::ALL).filter(|_| is_infiniband),
        }
    }

    fn members(&mut self, free: &mut Vec<Interface>, fits: fn(&Kind) -> bool) -> Vec<Id> {
        free.extract_if(.., |other| fits(&other.kind) && self.0.bool()).map(|member| member.id).collect()
    }

    fn bond(&mut self, free: &mut Vec<Interface>) -> Bond {
        let members = self.members(free, |_| true);
        let options = BondOption::ALL.iter().filter_map(|&option| {
            let value = self.0.bool().then(|| self.bond_value(option.value_type(), &members));
            Some((option, value??))
        });
        Bond {
            mode_origin: Default::default(),
            options: BondOptions(options.collect()),
            members,
            mode: self.pick(BondMode::ALL),
            unknown_options: self.maybe(&[(parsed("coupled_control"), parsed("0"))]).into_iter().collect(),
        }
    }

    fn bond_value(&mut self, value_type: BondValueType, members: &[Id]) -> Option<BondValue> {
        Some(match value_type {
            BondValueType::Flag => BondValue::Flag(self.0.bool()),
            BondValueType::Number(least, most) => BondValue::Number(self.pick(&[least, 2, most])),
            BondValueType::Milliseconds(_) => BondValue::Number(self.pick(&[0, 100, 250, 1000])),
            BondValueType::Seconds => BondValue::Number(self.0.u32(1..10)),
            BondValueType::Word(words) => BondValue::Word(self.pick(words)),
            BondValueType::Mac => BondValue::Mac(mac(2, 1)),
            BondValueType::Addresses(family) => {
                BondValue::Addresses(vec![self.host(family), self.far_host(family)])
            }
            BondValueType::Member => BondValue::Member(self.0.choice(members)?.clone()),
        })
    }

    fn bridge(&mut self, free: &mut Vec<Interface>) -> Bridge {
        let members = self.members(free, |kind| !matches!(kind, Kind::Bridge(_)));
        let port = |id| Port { id, cost: self.maybe(&[1, 65535]), priority: self.maybe(&[0, 32, 63]) };
        Bridge {
            ports: members.into_iter().map(port).collect(),
            stp: self.flag(),
            priority: self.maybe(&[0, 4096, 65535]),
            forward_delay_ms: self.maybe(&[0, 1000, 2500, 15_000, 60_000]),
            hello_time_ms: self.maybe(&[1000, 1500, 20_000]),
            max_age_ms: self.maybe(&[1000, 12_000]),
            ageing_time_ms: self.maybe(&[0, 300_000]),
        }
    }

    fn ip(&mut self) -> Ip {
        let dhcp6 = self.rarely().then(|| Dhcp { identifier: None, ..self.dhcp() });
        Ip {
            addresses: self.some(Self::address),
            dhcp4: self.0.bool().then(|| self.dhcp()),
            dhcp6_mode: dhcp6.as_ref().and_then(|_| self.maybe(Dhcp6Mode::ALL)),
            dhcp6,
            accept_ra: self.flag(),
            ra: RaOverrides {
                use_dns: self.flag(),
                use_domains: self.maybe(UseDomains::ALL),
                table: self.maybe(&[300]),
            },
            link_local: self.rarely().then(|| LinkLocal { ipv4: self.0.bool(), ipv6: self.0.bool() }),
            ipv6_mtu: self.maybe(&[1280, 1400]),
            ipv6_privacy: self.flag(),
            ipv6_address_generation: self.maybe(AddressGeneration::ALL),
            ipv6_token: self.maybe(&[parsed("::21"), parsed("1:2:3:4:5:6:7:8")]),
            routes: self.some(Self::route),
            rules: self.some(Self::rule),
            dns: self.dns(),
        }
    }

    fn host(&mut self, family: Family) -> IpAddr {
        let last = self.0.u8(1..200);
        match family {
            Family::Ipv4 => Ipv4Addr::new(192, 0, 2, last).into(),
            Family::Ipv6 => Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, last.into()).into(),
        }
    }

    fn far_host(&mut self, family: Family) -> IpAddr {
        parsed(if family == Family::Ipv4 { "198.51.100.1" } else { self.pick(&["2001:db8:f::1", "fe80::1"]) })
    }

    fn net(&mut self, family: Family, shortest: u8) -> IpNet {
        let lengths = if family == Family::Ipv4 { [shortest, 24, 32] } else { [shortest, 64, 128] };
        IpNet::new(self.host(family), self.pick(&lengths)).unwrap()
    }

    fn address(&mut self) -> Address {
        let family = self.pick(Family::ALL);
        Address {
            address: self.net(family, 8),
            peer: self.rarely().then(|| self.far_host(family)),
            broadcast: self.maybe(&[Ipv4Addr::new(192, 0, 2, 254)]),
            label: self.maybe(&[parsed("eth0:1"), parsed("12:30")]),
            scope: self.maybe(Scope::ALL),
            metric: self.maybe(&[0, 50]),
            deprecated: self.rarely(),
        }
    }

    fn dhcp(&mut self) -> Dhcp {
        Dhcp {
            use_dns: self.flag(),
            use_domains: self.maybe(UseDomains::ALL),
            use_ntp: self.flag(),
            use_mtu: self.flag(),
            use_routes: self.flag(),
            use_hostname: self.flag(),
            send_hostname: self.flag(),
            hostname: self.maybe(&[parsed("edge"), parsed("no"), parsed("edge.example.org")]),
            route_metric: self.maybe(&[0, 200]),
            identifier: self.maybe(DhcpIdentifier::ALL),
        }
    }

    fn route(&mut self) -> Route {
        let family = self.pick(Family::ALL);
        let gateways = [None, Some(self.host(family)), Some(self.far_host(family))];
        Route {
            to: self.net(family, 0),
            via: self.pick(&gateways),
            on_link: self.rarely(),
            metric: self.maybe(&[0, 100, 4_000_000_000]),
            table: self.maybe(&[200, 254, 70_000]),
            source: self.rarely().then(|| self.host(family)),
            kind: self.maybe(RouteKind::ALL).unwrap_or_default(),
            scope: self.maybe(Scope::ALL),
            mtu: self.maybe(&[1400]),
            congestion_window: self.maybe(&[20]),
            advertised_receive_window: self.maybe(&[30]),
            advertised_mss: self.maybe(&[1360]),
            origin: Origin::default(),
        }
    }

    fn rule(&mut self) -> Rule {
        let family = self.pick(Family::ALL);
        let from = self.0.bool().then(|| self.net(family, 0));
        Rule {
            from,
            to: (from.is_none() || self.rarely()).then(|| self.net(family, 0)),
            table: self.maybe(&[200, 70_000]),
            priority: self.maybe(&[0, 10, 40_000]),
            mark: self.maybe(&[7, 0x1000]),
            type_of_service: self.maybe(&[8, 16]),
            origin: Origin::default(),
        }
    }

    fn dns(&mut self) -> Dns {
        let server = |dice: &mut Self| {
            let family = dice.pick(Family::ALL);
            dice.host(family)
        };
        let domain = |dice: &mut Self| parsed(dice.pick(&["example.org", "lab.example.", "true"]));
        Dns { servers: self.some(server), search: self.some(domain) }
    }
}
