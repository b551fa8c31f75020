//! NetworkManager keyfiles, with only the keys that version 1.42 takes.

mod device;
mod ip;
pub(super) mod limits;
mod special;

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::feature::{Feature, RouteFeature};
use super::lines::Lines;
use super::stack::{UsedBy, used_by};
use super::{File, Renderer, networkd};
use crate::base::Report;
use crate::base::text::hex;
use crate::network::model::{Activation, Id, Interface, Kind, Network, RouteKind};

pub const RENDERER: Renderer =
    Renderer { name: "networkmanager", expresses, makes: special::makes, files, usable: None };

/// Above the 0 of an image's own profiles and the -999 of the automatic "Wired connection".
const PRIORITY: u32 = 120;
/// A pattern yields to an exact match.
const PATTERN_PRIORITY: u32 = 110;
/// The value of `multi-connect` that lets one profile serve several NICs at once.
const MULTIPLE: u32 = 3;

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    match feature {
        Activation(self::Activation::Manual) | Ipv4LinkLocal | Ipv6Mtu | Ipv6Privacy => true,
        Route(RouteFeature::Kind(RouteKind::Local | RouteKind::Throw)) => true,
        _ => limits::expresses(feature),
    }
}

type ById<'a> = HashMap<&'a Id, &'a Interface>;

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let by_id: ById = network.interfaces.iter().map(|interface| (&interface.id, interface)).collect();
    let (used_by, not_started) = (used_by(network), limits::not_started(network));
    let mut ip_writer = ip::Writer::new(network);
    let mut files = Vec::new();
    let mut unheard = Report::new("");
    let further: Vec<_> = network.interfaces.iter().map(special::one_for_each_profile).collect();
    let profiles = network.interfaces.iter().zip(&further);
    for (id, interface) in
        profiles.flat_map(|(own, more)| [own].into_iter().chain(more).map(|it| (&own.id, it)))
    {
        let report = if *id == interface.id { &mut *report } else { &mut unheard };
        RENDERER.check(interface, report);
        let mut profile = Lines::ini();
        let UsedBy { bond, bridge, vrf, .. } = used_by[id];
        let controller = bond.map(|(id, _)| by_id[id]).or(bridge.map(|(id, _)| by_id[id]));
        write_connection(
            &mut profile,
            interface,
            controller.or(vrf.map(|id| by_id[id])),
            not_started.contains(id),
        );
        device::write(&mut profile, interface, &by_id, report);
        if let Some((_, port)) = bridge {
            profile.section("bridge-port").each("path-cost", port.cost).each("priority", port.priority);
        }
        if controller.is_some() {
            RENDERER.warn_of_ip(interface, "on a bridge port", "`", report);
        } else {
            ip_writer.write(&mut profile, interface, report);
        }
        files.extend(networkd::link_file(interface).filter(|_| *id == interface.id));
        files.push(File {
            path: format!("/etc/NetworkManager/system-connections/firstlight-{}.nmconnection", interface.id),
            // NetworkManager ignores a profile that others can read.
            mode: 0o600,
            contents: profile.into_text(),
        });
    }
    ip_writer.warn_of_unused_global_dns(report);
    files
}

fn write_connection(
    profile: &mut Lines,
    interface: &Interface,
    controller: Option<&Interface>,
    stays_down: bool,
) {
    let is_matched = interface.kind.physical().is_some_and(|nic| !nic.matches.is_empty());
    profile
        .section("connection")
        .set("id", format_args!("firstlight-{}", interface.id))
        .set("uuid", uuid(&interface.id))
        .set("type", special::connection_type(&interface.kind))
        .each("interface-name", (!is_matched).then_some(interface.label()))
        .each("autoconnect", stays_down.then_some(false))
        .set("autoconnect-priority", if interface.is_pattern() { PATTERN_PRIORITY } else { PRIORITY })
        .each("multi-connect", interface.is_pattern().then_some(MULTIPLE));
    if matches!(interface.kind, Kind::Bond(_) | Kind::Bridge(_)) {
        // Members start themselves. With this they would be started twice, or when they are to stay down.
        profile.set("autoconnect-slaves", 0);
    }
    if let Some(controller) = controller {
        profile.set("master", controller.label()).set("slave-type", controller.kind.as_str());
    }
}

/// The same for an id on every run: a version 8 UUID from SHA-256, as in RFC 9562.
fn uuid(id: &Id) -> String {
    let mut bytes = Sha256::digest(format!("firstlight-{id}"));
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-")
}

/// A keyfile list, unless it is empty.
fn list(items: impl IntoIterator<Item: std::fmt::Display>) -> Option<String> {
    let text: String = items.into_iter().map(|item| format!("{item};")).collect();
    (!text.is_empty()).then_some(text)
}
