//! systemd-networkd, with only the keys that the manuals of systemd 252 list.

mod ip;
mod link;
mod netdev;
mod network;

use super::ini::Ini;
use super::{File, Renderer};
use crate::network::model::{Interface, Network};
use crate::problem::Report;

pub const RENDERER: Renderer = Renderer { name: "networkd", files };

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let uppers = network::uppers(network);
    let mut files = Vec::new();
    for interface in &network.interfaces {
        files.extend(link::unit(interface).map(|unit| file(interface, "link", unit)));
        files.extend(netdev::unit(interface, report).map(|unit| file(interface, "netdev", unit)));
        let unit = network::unit(network, interface, uppers.get(&interface.id), report);
        files.push(file(interface, "network", unit));
    }
    if !network.dns.is_empty() && !network.interfaces.iter().any(Interface::reaches_a_network) {
        report
            .warn(None, "the global DNS settings were ignored: networkd needs an interface with an address");
    }
    files
}

fn file(interface: &Interface, extension: &str, unit: Ini) -> File {
    // The first file that matches wins, so a pattern has to sort after the exact matches.
    let is_pattern =
        interface.kind.physical().is_some_and(|nic| !nic.rename && nic.matches.may_select_several());
    let rank = if is_pattern { "~" } else { "" };
    File {
        path: format!("/etc/systemd/network/10-firstlight-{rank}{}.{extension}", interface.id),
        mode: 0o644,
        contents: unit.into_text(),
    }
}

/// A pattern such as `en*` or `*` must not catch the devices that are built on the NICs.
const NOT_VIRTUAL: &str = "!bond bridge loopback vlan";

fn unsupported(interface: &Interface, what: &str, report: &mut Report) {
    report.warn(interface.origin, format!("`{}`: networkd cannot express {what}", interface.label()));
}
