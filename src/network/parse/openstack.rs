//! OpenStack's `network_data.json`, as Nova, Ironic and Metal3 write it.

use std::collections::{HashMap, HashSet};

use super::section::Section;
use super::subnet::{self, Method};
use super::value::{Mtu, VlanId};
use super::{Format, bond};
use crate::base::quote;
use crate::network::model::*;

pub const FORMAT: Format = Format { version: None, keys: &["links", "networks", "services"], path: "", read };

/// These name what is on the host's side. The guest sees a plain NIC, even for `bridge`.
const NIC_TYPES: &[&str] = &[
    "bgpovs",
    "bridge",
    "cascading",
    "dvs",
    "ethernet",
    "hw_veb",
    "hyperv",
    "ovs",
    "phy",
    "physical",
    "tap",
    "vhostuser",
    "vif",
];

fn read(top: &mut Section) -> Network {
    let mut declared = HashSet::new();
    let mut interfaces = top.each("links", |link| {
        let id: Id = link.require("id")?;
        declared.insert(id.clone());
        link.about("id", |link| read_link(link, id))
    });
    name_bonds(&mut interfaces);

    let mut links: HashMap<Id, &mut Interface> =
        interfaces.iter_mut().map(|interface| (interface.id.clone(), interface)).collect();
    top.each("networks", |network| {
        let id: Id = network.require("link")?;
        if !declared.contains(&id) {
            let node = network.node("link")?;
            let message = format!("there is no link with the id {}", quote(node.text()?));
            network.report.error(node.position, message).about(&id);
        }
        network.about("link", |network| read_network(network, links.get_mut(&id)?))
    });

    for ip in interfaces.iter_mut().map(|interface| &mut interface.ip) {
        // The platform has given a static IPv6 network everything, its routes included.
        if ip.has_address_in(Family::Ipv6) {
            ip.accept_ra.get_or_insert(false);
        }
    }
    Network { interfaces, dns: subnet::read_services(top), ..Network::default() }
}

fn read_link(link: &mut Section, id: Id) -> Option<Interface> {
    link.ignore(&["vif_id"]);
    let name: Option<InterfaceName> = link.get("name");
    let mtu = link.optional::<Mtu>("mtu").map(|mtu| mtu.0);
    let accept_ra = link.optional("accept-ra");
    let link_type = link.get::<String>("type").unwrap_or("phy".into()).to_ascii_lowercase();
    let (kind, mac) = match link_type.as_str() {
        "bond" => {
            let mac = link.get("ethernet_mac_address");
            let mut bond = Bond { members: link.list("bond_links"), ..Bond::default() };
            bond::read_prefixed_options(link, &mut bond);
            (Kind::Bond(bond), mac)
        }
        "vlan" => {
            let mac = link.get("vlan_mac_address");
            let own_mac = link.get("ethernet_mac_address");
            let (parent, VlanId(vlan_id)) = link.require("vlan_link").zip(link.require("vlan_id"))?;
            (Kind::Vlan(Vlan { parent, vlan_id }), mac.or(own_mac))
        }
        "infiniband" => (Kind::Infiniband(read_nic(link, name.is_some())), None),
        other => {
            if !NIC_TYPES.contains(&other) {
                let message = format!("the unknown link type {} was taken for a plain NIC", quote(other));
                link.report.warn(link.position, message);
            }
            (Kind::nic(read_nic(link, name.is_some())), None)
        }
    };
    let mut interface = Interface { mac, mtu, ..Interface::new(id, name, kind, link.position) };
    interface.ip.accept_ra = accept_ra;
    Some(interface)
}

/// A link's id is never a device name, so a NIC needs a MAC or a `name`.
fn read_nic(link: &mut Section, named: bool) -> Physical {
    let mac = if named { link.get("ethernet_mac_address") } else { link.require("ethernet_mac_address") };
    Physical::by_mac(mac, named && mac.is_some())
}

fn name_bonds(interfaces: &mut [Interface]) {
    let taken: HashSet<InterfaceName> = interfaces.iter().filter_map(|link| link.name.clone()).collect();
    let mut free = (0..).filter_map(|n| format!("bond{n}").parse().ok()).filter(|name| !taken.contains(name));
    for link in interfaces.iter_mut().filter(|link| matches!(link.kind, Kind::Bond(_))) {
        link.name = link.name.take().or_else(|| free.next());
    }
}

fn read_network(network: &mut Section, link: &mut Interface) -> Option<()> {
    network.ignore(&["id", "network_id"]);
    let method = network.require("type")?;
    if method != Method::Static {
        // Nova adds the address that DHCP or SLAAC is going to give.
        network.ignore(&["ip_address", "netmask"]);
    }
    link.ip.accept_ra = network.optional("accept-ra").or(link.ip.accept_ra);
    subnet::read(network, method, &mut link.ip)
}
