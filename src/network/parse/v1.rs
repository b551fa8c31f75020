//! cloud-init's network-config, version 1.

use std::collections::HashMap;

use super::section::Section;
use super::value::{Mtu, Value, VlanId};
use super::{Format, bond, bridge, declare_mentioned, subnet};
use crate::base::{Position, Severity};
use crate::network::model::*;

pub const FORMAT: Format = Format { version: Some(1), keys: &["config"], path: "network", read };

const TYPES: &[&str] =
    &["physical", "infiniband", "loopback", "bond", "vlan", "bridge", "nameserver", "route"];

fn read(top: &mut Section) -> Network {
    let mut network = Network::default();
    let mut interface_dns = Vec::new();
    top.each("config", |item| {
        match item.require::<String>("type")?.to_ascii_lowercase().as_str() {
            "route" => network.routes.push(subnet::read_route(item)?),
            "nameserver" => match (item.dns("address", "search"), item.get::<Id>("interface")) {
                (dns, Some(id)) => interface_dns.push((id, dns, item.position)),
                (dns, None) => network.dns.append(dns),
            },
            item_type => network.interfaces.push(read_interface(item, item_type)?),
        }
        Some(())
    });
    declare_mentioned(&mut network.interfaces, Kind::members, |_| Kind::Ethernet(Physical::default()));
    attach_dns(top, &mut network.interfaces, interface_dns);
    network
}

fn read_interface(item: &mut Section, item_type: &str) -> Option<Interface> {
    if !TYPES.contains(&item_type) {
        let node = item.node("type")?;
        item.refuse("type", node, Severity::Warning, &Expected::one_of(TYPES));
        return None;
    }
    // MAAS repeats the name as `id`.
    item.ignore(&["id"]);
    let name: InterfaceName = item.require("name")?;
    let mut mac = item.get("mac_address");
    let kind = match item_type {
        "bond" => {
            let mut bond = Bond { members: item.list("bond_interfaces"), ..Bond::default() };
            item.child("params", |params| bond::read_options(params, &mut bond));
            Kind::Bond(bond)
        }
        "bridge" => {
            let ports = item.list::<Id>("bridge_interfaces").into_iter().map(Port::from).collect();
            let mut bridge = Bridge { ports, ..Bridge::default() };
            item.child("params", |params| {
                mac = params.get("bridge_hw").or(mac);
                bridge::read_bridge_utils(params, &mut bridge);
                Some(())
            });
            Kind::Bridge(bridge)
        }
        "vlan" => {
            let (parent, VlanId(vlan_id)) = item.require("vlan_link").zip(item.require("vlan_id"))?;
            Kind::Vlan(Vlan { parent, vlan_id })
        }
        "infiniband" => Kind::Infiniband(read_nic(item, mac.take())),
        "physical" if name.as_str() != "lo" => Kind::nic(read_nic(item, mac.take())),
        _ => Kind::Loopback,
    };
    let mut interface = Interface {
        mac,
        mtu: item.optional::<Mtu>("mtu").map(|mtu| mtu.0),
        optional: item.optional("optional").unwrap_or(false),
        keep_configuration: item.optional("keep_configuration").unwrap_or(false),
        ..Interface::named(name, kind, item.position)
    };
    interface.ip.accept_ra = item.optional("accept-ra");
    let controls = item.each("subnets", |subnet| read_subnet(subnet, &mut interface));
    if !controls.is_empty() && controls.iter().all(|control| *control == Control::Manual) {
        interface.activation = Some(Activation::Manual);
    } else if controls.contains(&Control::Manual) {
        let message = format!("`control: manual` was ignored: other subnets bring `{}` up", interface.id);
        item.report.warn(item.position, message);
    }
    interface.optional |= controls.contains(&Control::Hotplug) && !controls.contains(&Control::Auto);
    Some(interface)
}

fn read_nic(item: &mut Section, mac: Option<Mac>) -> Physical {
    Physical {
        wake_on_lan: item.optional("wakeonlan").unwrap_or(false),
        ..Physical::by_mac(mac, mac.is_some())
    }
}

/// When a subnet is brought up.
#[derive(PartialEq)]
enum Control {
    Auto,
    Hotplug,
    Manual,
}

impl Value for Control {
    fn read(text: &str) -> Result<Self, Expected> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "hotplug" | "allow-hotplug" => Ok(Self::Hotplug),
            "manual" => Ok(Self::Manual),
            _ => Err(Expected::one_of(&["auto", "hotplug", "manual"])),
        }
    }
}

fn read_subnet(subnet: &mut Section, interface: &mut Interface) -> Option<Control> {
    // These repeat what the type or the address says.
    subnet.ignore(&["ipv4", "ipv6"]);
    let method = subnet.require("type")?;
    let earlier = interface.ip.addresses.len();
    subnet::read(subnet, method, &mut interface.ip)?;
    if let Some(mtu) = subnet.optional::<Mtu>("mtu").map(|mtu| mtu.0) {
        let is_ipv6 = matches!(method, subnet::Method::Dhcp6(_) | subnet::Method::Slaac)
            || interface.ip.addresses.get(earlier).is_some_and(|added| added.address.addr().is_ipv6());
        let slot = if is_ipv6 { &mut interface.ip.ipv6_mtu } else { &mut interface.mtu };
        if *slot.get_or_insert(mtu) != mtu {
            let message = format!("the subnet's `mtu` of {mtu} was ignored: the interface has another");
            subnet.report.warn(subnet.position, message);
        }
    }
    Some(subnet.optional("control").unwrap_or(Control::Auto))
}

fn attach_dns(top: &mut Section, interfaces: &mut [Interface], settings: Vec<(Id, Dns, Position)>) {
    let mut by_id: HashMap<&Id, &mut Ip> =
        interfaces.iter_mut().map(|interface| (&interface.id, &mut interface.ip)).collect();
    for (id, dns, position) in &settings {
        match by_id.get_mut(id) {
            Some(ip) => ip.dns.append(dns.clone()),
            None => {
                let message = format!("the DNS settings for `{id}` were ignored: it is not defined");
                top.report.warn(*position, message);
            }
        }
    }
}
