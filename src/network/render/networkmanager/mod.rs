//! NetworkManager keyfiles, with only the keys that version 1.42 takes.

mod device;
mod ip;
pub(super) mod limits;

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use super::feature::{DhcpFeature, Feature, RouteFeature};
use super::ini::Ini;
use super::unsupported::Backend;
use super::{File, Renderer, networkd};
use crate::base::problem::Report;
use crate::base::text::hex;
use crate::network::model::{Activation, Family, Id, Interface, Kind, Network, Port, RouteKind};

pub const RENDERER: Renderer = Renderer { name: BACKEND.name, files, kept: None };

const BACKEND: Backend = Backend { name: "networkmanager", expresses };

/// Above the 0 of an image's own profiles and the -999 of the automatic "Wired connection".
const PRIORITY: u32 = 120;
/// A pattern yields to an exact match.
const PATTERN_PRIORITY: u32 = 110;
/// The value of `multi-connect` that lets one profile serve several NICs at once.
const MULTIPLE: u32 = 3;

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    use RouteKind::{Blackhole, Local, Prohibit, Throw, Unreachable};
    use {DhcpFeature as D, RouteFeature as R};
    match feature {
        Mac | Mtu | Activation(self::Activation::Manual) | WakeOnLan | Offload | InfinibandMode => true,
        BridgeParameter | BridgePortParameter | Dhcp(Family::Ipv4, D::Identifier) => true,
        Dhcp(Family::Ipv6, D::Identifier) => false,
        Dhcp(_, D::UseDns | D::UseRoutes | D::SendHostname | D::Hostname | D::RouteMetric) => true,
        Dhcp6Mode(_) | RefuseRa | RaUseDns | Ipv4LinkLocal | NoIpv6LinkLocal => true,
        Ipv6Mtu | Ipv6Privacy | Ipv6AddressGeneration | Ipv6Token | Rule => true,
        Route(R::OnLink | R::Metric | R::Table | R::Source | R::Scope | R::Mtu) => true,
        Route(R::CongestionWindow | R::AdvertisedReceiveWindow | R::AdvertisedMss) => true,
        Route(R::Kind(Local | Blackhole | Unreachable | Prohibit | Throw)) => true,
        _ => false,
    }
}

/// How the interfaces are built on each other.
#[derive(Default)]
struct Stack<'a> {
    interfaces: HashMap<&'a Id, &'a Interface>,
    /// The bond or bridge of each member.
    controllers: HashMap<&'a Id, &'a Interface>,
    ports: HashMap<&'a Id, &'a Port>,
    waiting: HashSet<&'a Id>,
}

impl<'a> Stack<'a> {
    fn of(network: &'a Network) -> Self {
        let mut stack = Self { waiting: limits::waiting(network), ..Self::default() };
        for interface in &network.interfaces {
            let members = interface.kind.members();
            stack.interfaces.insert(&interface.id, interface);
            stack.controllers.extend(members.iter().map(|member| (*member, interface)));
            if let Kind::Bridge(bridge) = &interface.kind {
                stack.ports.extend(bridge.ports.iter().map(|port| (&port.id, port)));
            }
        }
        stack
    }

    fn get(&self, id: &Id) -> Option<&'a Interface> {
        self.interfaces.get(id).copied()
    }
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let stack = Stack::of(network);
    let mut ip_writer = ip::Writer::new(network);
    let mut files = Vec::new();
    for interface in &network.interfaces {
        BACKEND.check(interface, report);
        let mut profile = Ini::new();
        write_connection(&mut profile, interface, &stack);
        device::write(&mut profile, interface, &stack, report);
        if stack.controllers.contains_key(&interface.id) {
            limits::warn_of_port_settings(&BACKEND, interface, report);
        } else {
            ip_writer.write(&mut profile, interface, report);
        }
        files.extend(networkd::link_file(interface));
        files.push(File {
            path: format!("/etc/NetworkManager/system-connections/firstlight-{}.nmconnection", interface.id),
            // NetworkManager ignores a profile that others can read.
            mode: 0o600,
            contents: profile.into_text(),
        });
    }
    ip_writer.warn_of_unused_global_dns(report);
    files
}

fn write_connection(profile: &mut Ini, interface: &Interface, stack: &Stack) {
    let is_matched = interface.kind.physical().is_some_and(|nic| !nic.matches.is_empty());
    profile
        .section("connection")
        .set("id", format_args!("firstlight-{}", interface.id))
        .set("uuid", uuid(&interface.id))
        .set("type", interface.kind.as_str())
        .each("interface-name", (!is_matched).then_some(interface.label()))
        .each("autoconnect", stack.waiting.contains(&interface.id).then_some(false))
        .set("autoconnect-priority", if interface.is_pattern() { PATTERN_PRIORITY } else { PRIORITY })
        .each("multi-connect", interface.is_pattern().then_some(MULTIPLE));
    if matches!(interface.kind, Kind::Bond(_) | Kind::Bridge(_)) {
        // Members start themselves. With this they would be started twice, or when they are to stay down.
        profile.set("autoconnect-slaves", 0);
    }
    if let Some(controller) = stack.controllers.get(&interface.id) {
        profile.set("master", controller.label()).set("slave-type", controller.kind.as_str());
    }
}

/// The same for an id on every run: a version 8 UUID from SHA-256, as in RFC 9562.
fn uuid(id: &Id) -> String {
    let mut bytes = Sha256::digest(format!("firstlight-{id}"));
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-")
}

/// A keyfile list, unless it is empty.
fn list(items: impl IntoIterator<Item: std::fmt::Display>) -> Option<String> {
    let text: String = items.into_iter().map(|item| format!("{item};")).collect();
    (!text.is_empty()).then_some(text)
}
