//! cloud-init's network-config, version 1.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::section::Section;
use super::value::{Mtu, Value, VlanId};
use super::{Format, bond, bridge, declare_mentioned, subnet};
use crate::base::{Position, Severity};
use crate::network::model::*;
use crate::network::validate::MOST_GLOBAL_DNS_ENTRIES;

pub const FORMAT: Format = Format { version: Some(1), keys: &["config"], path: "network", read };

const TYPES: &[&str] =
    &["physical", "infiniband", "loopback", "bond", "vlan", "bridge", "nameserver", "route"];

fn read(top: &mut Section) -> Network {
    let mut network = Network::default();
    let (mut interface_dns, mut others) = (Vec::new(), Vec::new());
    top.each("config", |item| {
        match item.require::<String>("type")?.to_ascii_lowercase().as_str() {
            "route" => network.routes.push(subnet::read_route(item)?),
            "nameserver" => match (item.dns("address", "search"), item.get::<Id>("interface")) {
                (dns, Some(id)) => interface_dns.push((id, dns, item.position)),
                (dns, None) => network.dns.append(dns),
            },
            item_type if TYPES.contains(&item_type) => {
                network.interfaces.push(item.about("name", |item| read_interface(item, item_type))?)
            }
            _ => {
                others.extend(item.node("name").and_then(|name| name.text()).map(Id::from_label));
                let node = item.node("type")?;
                item.refuse("type", node, Severity::Warning, &Expected::one_of(TYPES));
                return None;
            }
        }
        Some(())
    });
    let made: HashSet<&Id> = network.interfaces.iter().map(|interface| &interface.id).collect();
    others.retain(|id| !made.contains(id));
    network.leave_out(others, top.report);
    declare_mentioned(&mut network.interfaces, Kind::lower, |_| Kind::Ethernet(Physical::default()));
    attach_dns(top, &mut network.interfaces, interface_dns);
    share_global(top, &mut network, |dns| &mut dns.servers);
    share_global(top, &mut network, |dns| &mut dns.search);
    network
}

fn read_interface(item: &mut Section, item_type: &str) -> Option<Interface> {
    // MAAS repeats the name as `id`, and OpenCHAMI describes each NIC.
    item.ignore(&["id", "description"]);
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
    if controls.is_empty() && interface.kind != Kind::Loopback {
        // As under cloud-init, which brings such a device up and leaves IPv6 to the kernel.
        interface.ip.link_local = Some(LinkLocal { ipv4: false, ipv6: true });
    }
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
    // The schema does not ask for a type.
    let is_static = subnet.peek("type").is_none() && subnet.peek("address").is_some();
    let method = if is_static { subnet::Method::Static } else { subnet.require("type")? };
    let earlier = interface.ip.addresses.len();
    subnet::read(subnet, method, &mut interface.ip)?;
    if let Some(mtu) = subnet.optional::<Mtu>("mtu").map(|mtu| mtu.0) {
        let is_ipv6 = matches!(method, subnet::Method::Dhcp6(_) | subnet::Method::Slaac)
            || interface.ip.addresses.get(earlier).is_some_and(|added| added.address.addr().is_ipv6());
        let slot = if is_ipv6 { &mut interface.ip.ipv6_mtu } else { &mut interface.mtu };
        if let Some(other) = slot.replace(mtu).filter(|other| *other != mtu) {
            let message = format!("the `mtu` of {other} was ignored: this subnet's {mtu} wins");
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

/// In this format the global list is only for the interfaces that have none of their own.
fn share_global<T: Clone + PartialEq + Display>(
    top: &mut Section,
    network: &mut Network,
    list: fn(&mut Dns) -> &mut Vec<T>,
) {
    let addressed = network.interfaces.iter_mut().filter(|interface| interface.reaches_a_network());
    let mut own: Vec<&mut Vec<T>> = addressed.map(|interface| list(&mut interface.ip.dns)).collect();
    // Preparing refuses a list over the limit.
    if own.iter().all(|own| own.is_empty()) || list(&mut network.dns).len() > MOST_GLOBAL_DNS_ENTRIES {
        return;
    }
    let global = std::mem::take(list(&mut network.dns));
    own.iter_mut().filter(|own| own.is_empty()).for_each(|own| own.clone_from(&global));
    for unused in global.iter().filter(|item| !own.iter().any(|own| own.contains(item))) {
        top.report.warn(
            top.position,
            format!("the global DNS setting `{unused}` was ignored: each interface has its own"),
        );
    }
}
