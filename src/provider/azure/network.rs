//! IMDS's list of NICs as a network: DHCP for the first address of each family, the rest static.

use serde_json::{Value, json};

use crate::base::{Node, Report, quote};
use crate::config::Context;
use crate::instance::Instance;
use crate::network::{self, Config, Mac, Nic};
use crate::provider::image;
use crate::system::Machine;
use crate::system::machine::{self, SYNTHETIC_DRIVER};
use crate::transport::dhcp::lease::PLATFORM;

pub fn from_imds(document: &Node, machine: &Machine, report: &mut Report) -> Option<Config> {
    let nics = machine.nics();
    let primary = primary_nic(machine).and_then(|nic| nic.mac);

    let unlisted = Node::default();
    let mut listed: Vec<(Mac, &Node)> = Vec::new();
    for interface in document.items_at("network.interface") {
        let given = interface.text_at("macAddress").unwrap_or_default();
        let Ok(mac) = given.parse() else {
            report.error(interface.position, format!("{} is not a MAC address", quote(given)));
            return None;
        };
        listed.push((mac, interface));
    }
    // The list can lack the primary NIC, and its order is not promised.
    if !listed.is_empty() && listed.iter().all(|(mac, _)| Some(*mac) != primary) {
        listed.extend(primary.map(|mac| (mac, &unlisted)));
    }
    listed.sort_by_key(|(mac, interface)| (Some(*mac) != primary, !has_address(interface)));
    // A further NIC with no address would wait for a lease, and hold up network-online.target.
    listed.truncate(1 + listed.iter().skip(1).filter(|(_, interface)| has_address(interface)).count());

    let mut ethernets = serde_json::Map::new();
    for (index, (mac, interface)) in listed.into_iter().enumerate() {
        let mut settings = settings(interface, index);
        settings["match"] = json!({ "macaddress": mac.to_string() });
        // Keeps the accelerated twin, which has the same MAC and may appear at any time, unmatched.
        if nics.iter().any(machine::is_synthetic) {
            settings["match"]["driver"] = SYNTHETIC_DRIVER.into();
        }
        ethernets.insert(format!("nic{index}"), settings);
    }
    network::parse_generated(&json!({ "version": 2, "ethernets": ethernets }), report)
}

/// The primary NIC's lease has host routes to the platform's services. IMDS's counts first: the
/// WireServer is also the name server, to which networkd routes on every NIC that takes DNS.
pub fn primary_nic(machine: &Machine) -> Option<Nic> {
    let routes = machine.ipv4_routes();
    let (name, _) = PLATFORM.iter().rev().find_map(|service| routes.iter().find(|(_, to)| to == service))?;
    machine.nics().into_iter().find(|nic| nic.name == *name)
}

/// Takes away as much as the image does not want.
pub fn restrict(instance: &mut Instance, context: &Context) {
    image::restrict_network(instance, context, "Azure");
    if image::is_off(context, "Azure", "apply_network_config_for_secondary_ips") {
        let networks = instance.network.iter_mut().flat_map(|data| &mut data.network);
        networks.flat_map(|network| &mut network.interfaces).for_each(|nic| nic.ip.addresses.clear());
    }
}

fn addresses<'a>(interface: &'a Node, family: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    interface.items_at(&format!("{family}.ipAddress")).filter_map(|entry| entry.text_at("privateIpAddress"))
}

fn has_address(interface: &Node) -> bool {
    addresses(interface, "ipv4").chain(addresses(interface, "ipv6")).next().is_some()
}

fn settings(interface: &Node, index: usize) -> Value {
    let mut overrides = json!({ "route-metric": 100 * (index + 1) });
    if index > 0 {
        overrides["use-dns"] = false.into();
    }
    let mut settings = json!({ "dhcp4": true, "dhcp4-overrides": overrides });
    let mut secondary = Vec::new();
    for (family, usual_prefix) in [("ipv4", "24"), ("ipv6", "128")] {
        let prefix =
            interface.items_at(&format!("{family}.subnet")).find_map(|subnet| subnet.text_at("prefix"));
        let mut addresses = addresses(interface, family);
        if addresses.next().is_some() && family == "ipv6" {
            settings["dhcp6"] = true.into();
            settings["dhcp6-overrides"] = overrides.clone();
        }
        secondary.extend(addresses.map(|address| format!("{address}/{}", prefix.unwrap_or(usual_prefix))));
    }
    settings["addresses"] = secondary.into();
    settings
}
