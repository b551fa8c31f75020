//! systemd-networkd, with only the keys that the manuals of systemd 252 list.

mod ip;
mod link;
mod netdev;
mod network;
mod special;

use super::feature::{DhcpFeature, Feature};
use super::lines::Lines;
use super::stack::used_by;
use super::{File, Renderer, holds_secret};
use crate::base::Report;
use crate::network::model::{Family, Interface, Network};

pub const RENDERER: Renderer =
    Renderer { name: "networkd", expresses, makes: special::makes, files, usable: None };

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    match feature {
        Optional | Activation(_) | KeepConfiguration | IgnoreCarrier | EmitLldp => true,
        Address(..) | Route(_) | RaUseDns | RaUseDomains | RaTable => true,
        Ipv4LinkLocal | NoIpv6LinkLocal | Ipv6Mtu | Ipv6Privacy | Ipv6AddressGeneration | Ipv6Token => true,
        Dhcp(family, feature) => family == Family::Ipv4 || feature != DhcpFeature::Identifier,
        _ => feature.is_common(),
    }
}

/// The `.link` file for a NIC's rename, wake-on-LAN and offloads, if it has any. udev applies it
/// whichever backend runs.
pub fn link_file(interface: &Interface) -> Option<File> {
    link::unit(interface).map(|unit| file(interface, "link", unit))
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let used_by = used_by(network);
    let mut files = Vec::new();
    for interface in &network.interfaces {
        RENDERER.check(interface, report);
        files.extend(link_file(interface));
        files.extend(netdev::unit(interface, report).map(|unit| file(interface, "netdev", unit)));
        files.extend(special::supplicant_files(interface, report));
        let unit = network::unit(network, interface, &used_by[&interface.id], report);
        files.push(file(interface, "network", unit));
    }
    RENDERER.check_global_dns(network, report);
    files
}

fn file(interface: &Interface, extension: &str, unit: Lines) -> File {
    // The first file that matches wins, so a pattern has to sort after the exact matches.
    let rank = if interface.is_pattern() { "~" } else { "" };
    let contents = unit.into_text();
    File {
        path: format!("/etc/systemd/network/10-firstlight-{rank}{}.{extension}", interface.id),
        mode: if holds_secret(&contents) { 0o640 } else { 0o644 },
        contents,
    }
}

/// A pattern such as `en*` or `*` must not catch the devices that are built on the NICs.
const NOT_VIRTUAL: &str = "!bond bridge loopback vlan";
