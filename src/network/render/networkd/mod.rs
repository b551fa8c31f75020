//! systemd-networkd, with only the keys that the manuals of systemd 252 list.

mod ip;
mod link;
mod netdev;
mod network;

use super::feature::{DhcpFeature, Feature};
use super::ini::Ini;
use super::unsupported::Backend;
use super::uppers::uppers;
use super::{File, Renderer};
use crate::base::problem::Report;
use crate::network::model::{Family, Interface, Network};

pub const RENDERER: Renderer = Renderer { name: BACKEND.name, files, kept: None };

const BACKEND: Backend = Backend { name: "networkd", expresses };

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    match feature {
        Dhcp(family, DhcpFeature::Identifier) => family == Family::Ipv4,
        Mac | Mtu | Optional | Activation(_) | KeepConfiguration | IgnoreCarrier | WakeOnLan | EmitLldp => {
            true
        }
        Offload | InfinibandMode | BridgeParameter | BridgePortParameter | Address(..) | Dhcp(..) => true,
        Dhcp6Mode(_) | RefuseRa | RaUseDns | RaUseDomains | RaTable | Ipv4LinkLocal | NoIpv6LinkLocal => true,
        Ipv6Mtu | Ipv6Privacy | Ipv6AddressGeneration | Ipv6Token | Route(_) | Rule => true,
    }
}

/// The `.link` file for a NIC's rename, wake-on-LAN and offloads, if it has any. udev applies it
/// whichever backend runs.
pub fn link_file(interface: &Interface) -> Option<File> {
    link::unit(interface).map(|unit| file(interface, "link", unit))
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let uppers = uppers(network);
    let mut files = Vec::new();
    for interface in &network.interfaces {
        BACKEND.check(interface, report);
        files.extend(link_file(interface));
        files.extend(netdev::unit(interface, report).map(|unit| file(interface, "netdev", unit)));
        let unit = network::unit(network, interface, uppers.get(&interface.id), report);
        files.push(file(interface, "network", unit));
    }
    BACKEND.check_global_dns(network, report);
    files
}

fn file(interface: &Interface, extension: &str, unit: Ini) -> File {
    // The first file that matches wins, so a pattern has to sort after the exact matches.
    let rank = if interface.is_pattern() { "~" } else { "" };
    File {
        path: format!("/etc/systemd/network/10-firstlight-{rank}{}.{extension}", interface.id),
        mode: 0o644,
        contents: unit.into_text(),
    }
}

/// A pattern such as `en*` or `*` must not catch the devices that are built on the NICs.
const NOT_VIRTUAL: &str = "!bond bridge loopback vlan";
