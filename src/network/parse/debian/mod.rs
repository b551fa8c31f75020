//! Debian's `interfaces` file, which Proxmox and older OpenStack config drives carry.

mod loose_routes;
mod route_command;
mod stanza;

use std::collections::{HashMap, HashSet};

use super::section::{Section, text_at};
use super::subnet::{self, Method};
use super::value::{Mtu, Value, VlanId, Within};
use super::{bond, bridge, declare_mentioned};
use crate::base::{Position, Report, Severity, quote};
use crate::network::model::*;
use route_command::RouteCommand;
use stanza::Stanza;

/// No YAML or JSON mapping starts with one of this format's keywords and a space.
pub fn recognises(text: &str) -> bool {
    let first_line = text.lines().find(|line| stanza::is_content(line)).unwrap_or_default();
    first_line.split_whitespace().next().is_some_and(|word| stanza::is_keyword(word) && !word.ends_with(':'))
}

pub fn read(text: &str, report: &mut Report) -> Network {
    let file = stanza::split(text, report);
    let mut reader = Reader::default();
    for stanza in &file.stanzas {
        let path = Id::from_label(device_name(stanza)).to_string();
        let earlier = report.problems().len();
        Section::read(&stanza.options, path, report, |options| reader.read_stanza(stanza, options));
        report.blame(earlier, device_name(stanza));
    }
    reader.join_bonds(report);
    let Reader { mut network, loose_routes, .. } = reader;
    // A VLAN that is only mentioned has a parent in turn.
    while declare_mentioned(&mut network.interfaces, Kind::lower, kind_by_name) {}
    // ifupdown brings these up for the interface that is built on them.
    let lower: HashSet<Id> =
        network.interfaces.iter().flat_map(|interface| interface.kind.lower()).cloned().collect();
    for interface in &mut network.interfaces {
        let name = interface.id.as_str();
        if !file.auto.contains(name) && !lower.contains(&interface.id) && interface.kind != Kind::Loopback {
            interface.optional = file.hotplug.contains(name);
            interface.activation = (!interface.optional).then_some(Activation::Manual);
        }
    }
    loose_routes::place(&mut network.interfaces, &loose_routes, report);
    network.numbered_nics = true;
    network
}

/// `eth0:1` is one more address of `eth0`.
fn device_name(stanza: &Stanza) -> &str {
    stanza.name.split_once(':').map_or(&stanza.name, |(device, _)| device)
}

#[derive(Default)]
struct Reader {
    network: Network,
    /// An interface has a stanza for each address.
    index: HashMap<Id, usize>,
    /// The member, the bond and the position of each `bond-master` line.
    masters: Vec<(Id, Id, Position)>,
    /// The routes whose command names no device, each as an index of its interface and one within that.
    loose_routes: HashSet<(usize, usize)>,
}

impl Reader {
    fn read_stanza(&mut self, stanza: &Stanza, options: &mut Section) -> Option<()> {
        let name = text_at(device_name(stanza), options.position);
        let name: InterfaceName = options.convert("iface", &name, Severity::Error)?;
        let interfaces = &mut self.network.interfaces;
        let at = *self.index.entry(Id::from(&name)).or_insert_with(|| {
            let kind = kind_by_name(name.as_str());
            interfaces.push(Interface::named(name, kind, options.position));
            interfaces.len() - 1
        });
        let interface = &mut interfaces[at];
        read_ip(stanza, options, interface)?;
        let loose = read_commands(stanza, options, &mut interface.ip.routes);
        self.loose_routes.extend(loose.into_iter().map(|route| (at, route)));
        if interface.kind == Kind::Loopback {
            // Proxmox puts the machine's name servers here.
            self.network.dns.append(std::mem::take(&mut interface.ip.dns));
        }
        let master: Option<Id> = options.get("bond-master");
        self.masters.extend(master.clone().map(|bond| (interface.id.clone(), bond, options.position)));
        read_device(stanza, options, interface, master.is_some())
    }

    fn join_bonds(&mut self, report: &mut Report) {
        for (member, bond, position) in self.masters.drain(..) {
            match self.index.get(&bond).map(|at| &mut self.network.interfaces[*at].kind) {
                Some(Kind::Bond(bond)) => bond.members.push(member),
                // Its stanza had no bond option to mark it as a bond.
                Some(kind @ Kind::Ethernet(Physical { rename: false, .. })) => {
                    *kind = Kind::Bond(Bond { members: vec![member], ..Bond::default() });
                }
                _ => {
                    let message =
                        format!("the `bond-master` of `{member}`, `{bond}`, is not defined as a bond");
                    report.error(position, message).about(&member);
                }
            }
        }
    }
}

fn kind_by_name(name: &str) -> Kind {
    match name.rsplit_once('.').map(|(parent, tag)| (parent, VlanId::read(tag))) {
        Some((parent, Ok(VlanId(vlan_id)))) => Kind::Vlan(Vlan { parent: Id::from_label(parent), vlan_id }),
        _ if name == "lo" => Kind::Loopback,
        _ => Kind::Ethernet(Physical::default()),
    }
}

fn read_ip(stanza: &Stanza, options: &mut Section, interface: &mut Interface) -> Option<()> {
    let method = match (stanza.family.as_str(), stanza.method.as_str()) {
        ("inet" | "inet6", "static") => Method::Static,
        ("inet" | "inet6", "manual" | "loopback") => Method::Manual,
        ("inet", "dhcp") => Method::Dhcp4,
        ("inet6", "dhcp") => Method::Dhcp6(Dhcp6Mode::Stateful),
        ("inet6", "auto") if options.get("dhcp") == Some(true) => Method::Dhcp6(Dhcp6Mode::Stateless),
        ("inet6", "auto") => Method::Slaac,
        (family, method) => {
            let message = format!("the method {} is not supported", quote(&format!("{family} {method}")));
            options.report.error(options.position, message);
            return None;
        }
    };
    let ip = &mut interface.ip;
    // This only repeats what the address and the mask say.
    options.ignore(&["network"]);
    ip.accept_ra = options.optional::<Within<0, 2>>("accept_ra").map(|level| level.0 > 0).or(ip.accept_ra);
    subnet::read(options, method, ip)?;
    ip.dns.append(options.dns("dns-nameserver", "dns-domain"));
    match (method, ip.addresses.last_mut(), &mut ip.dhcp4) {
        (Method::Static, Some(address), _) if stanza.name.contains(':') && stanza.family == "inet" => {
            let label = text_at(&stanza.name, options.position);
            address.label = options.convert("iface", &label, Severity::Warning);
        }
        (Method::Dhcp4, _, Some(dhcp)) => dhcp.hostname = options.optional("hostname"),
        _ => {}
    }
    Some(())
}

/// Adds the routes that the stanza's commands add, and gives the indexes of those that name no device.
fn read_commands(stanza: &Stanza, options: &mut Section, routes: &mut Vec<Route>) -> Vec<usize> {
    let mut loose = Vec::new();
    for key in ["up", "post-up", "pre-down", "down"] {
        for line in options.items(key) {
            let command = line.text().unwrap_or_default();
            match route_command::parse(command, device_name(stanza), line.position) {
                Some(RouteCommand::Add { route, names_device }) if key.ends_with("up") => {
                    loose.extend((!names_device && !route.on_link).then_some(routes.len()));
                    routes.push(route);
                }
                // Routes go down with their interface anyway.
                Some(RouteCommand::Delete) if key.ends_with("down") => {}
                _ => options.unsupported(key, line),
            }
        }
    }
    loose
}

fn read_device(
    stanza: &Stanza,
    options: &mut Section,
    interface: &mut Interface,
    is_member: bool,
) -> Option<()> {
    let has_keys = |prefix: &str| {
        stanza.options.entries().unwrap_or_default().iter().any(|entry| entry.key.starts_with(prefix))
    };
    interface.mtu = options.optional::<Mtu>("mtu").map(|mtu| mtu.0).or(interface.mtu);
    let mac: Option<Mac> = options.first_of(&["hwaddress", "bridge_hw"]).and_then(|(key, node)| {
        let address = node.text().map(|text| text_at(text.trim_start_matches("ether"), node.position));
        options.convert(key, address.as_ref().unwrap_or(node), Severity::Error)
    });
    if let Some(parent) = options.get("vlan-raw-device") {
        let digits = device_name(stanza).rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let VlanId(vlan_id) = match options.node("vlan-id") {
            Some(_) => options.get("vlan-id")?,
            None => options.convert("vlan-id", &text_at(digits, options.position), Severity::Error)?,
        };
        interface.kind = Kind::Vlan(Vlan { parent, vlan_id });
    } else if interface.kind.physical().is_some() && has_keys("bridge") {
        interface.kind = Kind::Bridge(Bridge::default());
    } else if interface.kind.physical().is_some() && has_keys("bond") && !is_member {
        interface.kind = Kind::Bond(Bond::default());
    }
    match &mut interface.kind {
        // Producers of this file use `hwaddress` to say which NIC they mean.
        Kind::Ethernet(nic) if mac.is_some() => {
            (nic.matches.mac, nic.rename) = (mac, true);
            return Some(());
        }
        Kind::Bridge(bridge) if has_keys("bridge") => bridge::read_bridge_utils(options, bridge),
        Kind::Bond(bond) => bond::read_prefixed_options(options, bond),
        _ => {}
    }
    interface.mac = mac.or(interface.mac);
    Some(())
}
