//! Model to netplan to model: whatever differs must have been named in a message.

use std::collections::BTreeMap;

use firstlight::network::model::*;
use firstlight::network::render::Renderer;
use firstlight::network::{self, Config};
use firstlight::problem::{Problem, Report, Severity};
use serde_json::Value;

/// Each difference that no warning accounts for.
pub fn silent_losses(before: &Network) -> Vec<String> {
    let mut report = Report::new("model");
    let files = Renderer::by_name("netplan").unwrap().render(before, &mut report);
    let after: Vec<Interface> = files.iter().flat_map(|file| read(&file.contents).interfaces).collect();
    assert_eq!(before.interfaces.len(), after.len());

    let mut losses = Vec::new();
    for interface in &before.interfaces {
        let mut expected = interface.clone();
        expected.id = key(before, &interface.id);
        expected.kind.references_mut().into_iter().for_each(|id| *id = key(before, id));
        expected.ip.dns = before.dns_for(interface);
        let actual = after.iter().find(|other| other.id == expected.id).unwrap();
        let (expected, actual) = (facts(expected), facts(actual.clone()));
        for path in expected.keys().chain(actual.keys()) {
            let (was, is) = (expected.get(path), actual.get(path));
            if was != is && !report.problems().iter().any(|problem| names(problem, interface, path)) {
                losses.push(format!("{}{path}: {was:?} became {is:?}", interface.id));
            }
        }
    }
    let is_dns_lost = !before.dns.is_empty() && !before.interfaces.iter().any(Interface::reaches_a_network);
    if is_dns_lost && !report.problems().iter().any(|problem| problem.message.contains("global DNS")) {
        losses.push("the global DNS settings".into());
    }
    losses
}

fn read(text: &str) -> Network {
    let mut report = Report::new("netplan");
    match network::parse(text.as_bytes(), &mut report) {
        Some(Config::Given(network)) if report.problems().is_empty() => network,
        _ => panic!("{:#?}", report.problems()),
    }
}

/// The id under which an interface is read back.
fn key(network: &Network, id: &Id) -> Id {
    let is_pattern = network.interfaces.iter().any(|other| other.id == *id && other.is_pattern());
    if is_pattern { Id::from_label(&format!("~{id}")) } else { id.clone() }
}

fn names(problem: &Problem, interface: &Interface, path: &str) -> bool {
    let field = path.rsplit('/').find(|part| part.parse::<usize>().is_err()).unwrap();
    let spellings = match field {
        _ if path.contains("options/") => vec![format!("`{field}=")],
        // The one loss that is only a note.
        "dhcp6_mode" => vec!["`dhcp6_mode: ".into(), "`dhcp6: ".into()],
        "priority" if path.starts_with("/ports") => vec!["`port-priority: ".into()],
        _ => vec![format!("`{}: ", field.replace('_', "-"))],
    };
    (problem.severity == Severity::Warning || field == "dhcp6_mode")
        && problem.message.starts_with(&format!("`{}`", interface.label()))
        && spellings.iter().any(|spelling| problem.message.contains(spelling))
}

/// What an interface means, by JSON path: a default is the same whether or not it is spelled out.
fn facts(mut interface: Interface) -> BTreeMap<String, Value> {
    interface.optional |= !interface.reaches_a_network();
    if let Kind::Bridge(bridge) = &mut interface.kind {
        bridge.stp.get_or_insert(false);
    }
    let (given, ip) = (interface.ip.clone(), &mut interface.ip);
    let is_loopback = interface.kind == Kind::Loopback;
    ip.accept_ra = (!is_loopback).then_some(given.accepts_ra());
    ip.link_local = (!is_loopback).then_some(given.link_local_families());
    ip.ra.use_dns.get_or_insert(true);
    ip.ipv6_address_generation.take_if(|mode| *mode == AddressGeneration::Eui64);
    for dhcp in [&mut ip.dhcp4, &mut ip.dhcp6].into_iter().flatten() {
        let Dhcp { use_dns, use_ntp, use_routes, use_hostname, send_hostname, .. } = dhcp;
        for flag in [use_dns, use_ntp, use_routes, use_hostname, send_hostname] {
            flag.get_or_insert(true);
        }
        dhcp.use_domains.get_or_insert(UseDomains::Yes);
        dhcp.use_mtu.get_or_insert(interface.mtu.is_none());
    }
    for route in &mut ip.routes {
        route.on_link = given.is_on_link_without_peers(route);
        if route.via.is_none() && route.kind == RouteKind::Unicast {
            route.scope.get_or_insert(Scope::Link);
        }
    }
    let mut facts = BTreeMap::new();
    flatten(String::new(), serde_json::to_value(interface).unwrap(), &mut facts);
    facts
}

fn flatten(path: String, value: Value, facts: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(map) => {
            map.into_iter().for_each(|(key, value)| flatten(format!("{path}/{key}"), value, facts))
        }
        Value::Array(items) => {
            items
                .into_iter()
                .enumerate()
                .for_each(|(at, value)| flatten(format!("{path}/{at}"), value, facts));
        }
        leaf => drop(facts.insert(path, leaf)),
    }
}
