//! Reads network data, telling the formats apart by their content.

mod bond;
mod bridge;
mod debian;
mod openstack;
mod section;
mod subnet;
mod v1;
mod v2;
mod v2_ip;
mod v2_special;
mod value;

use std::collections::HashSet;

use super::model::{Dns, Id, Interface, Kind, Network};
use super::validate::check_interface_count;
use crate::base::problem::has_errors;
use crate::base::{Node, Report, Severity, quote, text, yaml};
use section::Section;

#[derive(Clone, Debug, PartialEq)]
pub enum Config {
    /// The input says `config: disabled`: the network is to be left alone.
    Disabled,
    Given(Network),
    /// Name servers and no interface, as Proxmox writes for a VM with no address settings.
    NameServers(Dns),
}

/// Reads a file in any format. `None` means that it describes no interface, or that an error leaves no working one.
pub fn parse(bytes: &[u8], report: &mut Report) -> Option<Config> {
    let text = text::read(bytes, report)?;
    if debian::recognises(&text) {
        let earlier = report.problems().len();
        return given(debian::read(&text, report), earlier, report);
    }
    parse_node(&yaml::parse_text(&text, report)?, report)
}

/// As [`parse`], for network data inside a larger document.
pub fn parse_node(node: &Node, report: &mut Report) -> Option<Config> {
    let earlier = report.problems().len();
    let config = match node.get("network") {
        Some(inner) => Section::read(node, "", report, |outer| {
            outer.ignore(&["network"]);
            read_document(inner, outer.report)
        }),
        None => read_document(node, report),
    };
    match config? {
        Config::Given(network) => given(network, earlier, report),
        other => Some(other).filter(|_| !has_errors(&report.problems()[earlier..])),
    }
}

/// A format that is written in YAML or JSON.
struct Format {
    /// The value of the `version` key that selects it.
    version: Option<u8>,
    /// Top-level keys that identify it when there is no `version`.
    keys: &'static [&'static str],
    /// What messages put before its top-level keys.
    path: &'static str,
    read: fn(&mut Section) -> Network,
}

const FORMATS: &[Format] = &[openstack::FORMAT, v1::FORMAT, v2::FORMAT];

fn read_document(node: &Node, report: &mut Report) -> Option<Config> {
    let setting = node.get("config").unwrap_or(node).text();
    if setting.is_some_and(|text| text.trim().eq_ignore_ascii_case("disabled")) {
        return Some(Config::Disabled);
    }
    if node.is_null() || node.entries().is_some_and(|all| all.iter().all(|entry| entry.value.is_null())) {
        return None;
    }
    let format = recognise(node, report)?;
    let earlier = report.problems().len();
    let mut network = Section::read(node, format.path, report, |top| {
        top.ignore(&["version"]);
        Some((format.read)(top))
    })?;
    if let Some(passthrough) = &mut network.netplan {
        let slips =
            report.problems()[earlier..].iter().filter(|problem| problem.severity == Severity::Warning);
        let ignored = slips.filter(|problem| problem.message.ends_with("ignored"));
        passthrough.set_document(node, &ignored.filter_map(|problem| problem.position).collect());
    }
    Some(Config::Given(network))
}

fn recognise(node: &Node, report: &mut Report) -> Option<&'static Format> {
    if let Some(version) = node.get("version") {
        let number =
            version.text().and_then(|text| Node::from_text(text.trim_start_matches(['v', 'V'])).integer());
        let format = FORMATS.iter().find(|known| known.version.is_some() && known.version == number);
        if format.is_none() {
            let shown = version.text().map_or(version.kind().into(), quote);
            report.error(version.position, format!("`version` cannot be {shown}")).hint("expected 1 or 2");
        }
        return format;
    }
    let format = FORMATS.iter().find(|known| known.keys.iter().any(|key| node.get(key).is_some()));
    if format.is_none() {
        report.error(node.position, "not network data in any known format").hint(
            "expected network-config version 1 or 2, OpenStack's network_data.json or a Debian interfaces file",
        );
    }
    format
}

/// The problems after the first `earlier` are those of its reading.
fn given(mut network: Network, earlier: usize, report: &mut Report) -> Option<Config> {
    let problems = report.problems()[earlier..].to_vec();
    if has_errors(&problems) {
        let mut losses = Report::new(report.file());
        network.leave_out_faulty(&problems, &mut losses).filter(|()| network.is_reachable())?;
        report.extend(losses.into_problems());
    }
    check_interface_count(&network, report)?;
    // The loopback device comes up by itself.
    let lower: HashSet<Id> = network.interfaces.iter().flat_map(|it| it.kind.lower()).cloned().collect();
    network.interfaces.retain(|it| {
        it.kind != Kind::Loopback || it.ip != Default::default() || it.mtu.is_some() || lower.contains(&it.id)
    });
    network.interfaces.iter().for_each(|interface| bond::check_mode(interface, report));
    if !network.interfaces.is_empty() {
        return Some(Config::Given(network));
    }
    if !network.routes.is_empty() {
        report.warn(None, "the routes were ignored, because no interface is described");
    }
    (!network.dns.is_empty()).then_some(Config::NameServers(network.dns))
}

/// Adds the devices that are only mentioned, for formats in which a mention is a name.
/// Returns whether there were any.
fn declare_mentioned(
    interfaces: &mut Vec<Interface>,
    mentions: fn(&Kind) -> Vec<&Id>,
    kind_of: fn(&str) -> Kind,
) -> bool {
    let mut declared: HashSet<&Id> = interfaces.iter().map(|interface| &interface.id).collect();
    let mut added = Vec::new();
    for interface in interfaces.iter() {
        for id in mentions(&interface.kind) {
            if declared.insert(id)
                && let Ok(name) = id.as_str().parse()
            {
                added.push(Interface::named(name, kind_of(id.as_str()), interface.origin));
            }
        }
    }
    let has_added = !added.is_empty();
    interfaces.append(&mut added);
    has_added
}
