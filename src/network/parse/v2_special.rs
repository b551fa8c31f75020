//! network-config version 2: VRFs, tunnels and Wi-Fi.

use std::net::{IpAddr, Ipv4Addr};

use super::section::Section;
use super::v2::Reader;
use super::value::{Prefixed, Table, Within};
use crate::base::text::decode_base64;
use crate::base::yaml::Entry;
use crate::base::{Node, Severity, quote};
use crate::network::model::*;

/// netplan's keys for a VXLAN that the model lacks.
const VXLAN_TUNING: &[&str] = &[
    "ageing",
    "aging",
    "arp-proxy",
    "checksums",
    "do-not-fragment",
    "extensions",
    "flow-label",
    "limit",
    "notifications",
    "port-range",
    "short-circuit",
    "type-of-service",
];
const OF_A_RADIO: &[&str] = &["bssid", "band", "channel", "networkmanager"];
const OTHER_MODES: &[&str] = &["ip6ip6", "ipip6", "isatap", "vti", "vti6"];

impl Reader {
    pub(super) fn vrf(&mut self, device: &mut Section) -> Option<Special> {
        let Table(table) = device.require("table")?;
        Some(Special::Vrf(Vrf { table, members: device.list("interfaces") }))
    }

    pub(super) fn tunnel(&mut self, device: &mut Section) -> Option<Special> {
        let mode = device.require::<String>("mode")?.to_ascii_lowercase();
        match mode.as_str() {
            "vxlan" => self.vxlan(device).map(Special::Vxlan),
            "wireguard" => self.wireguard(device).map(Special::Wireguard),
            other if OTHER_MODES.contains(&other) => Some(Special::Other { uplink: false }),
            _ => ip_tunnel(device).map(Special::Tunnel),
        }
    }

    fn vxlan(&mut self, device: &mut Section) -> Option<Vxlan> {
        self.pass(device, VXLAN_TUNING);
        let (local, remote): (Option<IpAddr>, Option<IpAddr>) = (device.get("local"), device.get("remote"));
        if let Some((local, remote)) =
            local.zip(remote).filter(|(one, other)| one.is_ipv4() != other.is_ipv4())
        {
            device
                .report
                .error(device.position, format!("a tunnel cannot lead from `{local}` to `{remote}`"));
        }
        Some(Vxlan {
            vni: device.require::<Within<1, 0xff_ffff>>("id")?.0,
            parent: device.get("link"),
            local,
            remote,
            port: device.get("port"),
            ttl: device.optional("ttl"),
            mac_learning: device.optional("mac-learning"),
        })
    }

    fn wireguard(&mut self, device: &mut Section) -> Option<Wireguard> {
        let private_key = match device.first_of(&["key", "keys"]) {
            Some((name, node)) if node.text().is_some() => wireguard_key(device, name, node),
            Some((name, _)) => device.child(name, |keys| {
                self.pass(keys, &["private-key-flags"]);
                let node = keys.node("private");
                Some(node.and_then(|node| wireguard_key(keys, "private", node)))
            })?,
            None => None,
        };
        if private_key.is_none() {
            device.report.error(device.position, format!("{} needs a private `key`", quote(device.path())));
        }
        let is_automatic = device.peek("port").and_then(Node::text) == Some("auto");
        device.ignore(&["port"]);
        let port = if is_automatic { None } else { device.get("port") };
        Some(Wireguard {
            peers: device.each("peers", peer),
            port,
            mark: device.get("mark"),
            private_key: private_key?,
        })
    }

    pub(super) fn access_points(&mut self, device: &mut Section) -> Vec<AccessPoint> {
        self.pass(device, &["wakeonwlan", "regulatory-domain"]);
        let entries = device.entries("access-points", Severity::Error);
        if entries.is_empty() {
            device
                .report
                .error(device.position, format!("{} is missing", quote(&device.path_to("access-points"))));
        }
        let read = |Entry { key: ssid, value, position }: &Entry| {
            let path = device.path_to(&format!("access-points.{ssid}"));
            if !(1..=32).contains(&ssid.len()) {
                device.report.error(*position, format!("{} is not a name of 1 to 32 bytes", quote(&path)));
            }
            Section::read(value, path, device.report, |point| Some(self.access_point(ssid, value, point)))?
        };
        entries.iter().filter_map(read).collect()
    }

    /// `None` for one that only netplan can join.
    fn access_point(&mut self, ssid: &str, node: &Node, point: &mut Section) -> Option<AccessPoint> {
        self.pass(point, OF_A_RADIO);
        let hidden = point.optional("hidden").unwrap_or(false);
        let (mode, auth, password) = (point.node("mode"), point.node("auth"), point.node("password"));
        let is_simple = |auth: &Node| {
            let only = |entry: &Entry| ["key-management", "password"].contains(&entry.key.as_str());
            matches!(auth.text_at("key-management"), Some("psk" | "none"))
                && auth.entries().unwrap_or_default().iter().all(only)
        };
        if mode.is_some_and(|mode| mode.text() != Some("infrastructure")) || !auth.is_none_or(is_simple) {
            self.note(point.path().to_owned(), point.position);
            return None;
        }
        let passphrase = password.or(auth.and_then(|auth| auth.get("password"))).map(|node| {
            let text = node.text().unwrap_or_default();
            let is_key = text.len() == 64 && text.chars().all(|c| c.is_ascii_hexdigit());
            if !(is_key || ((8..=63).contains(&text.len()) && text.chars().all(|c| matches!(c, ' '..='~')))) {
                let message = format!("{} is not a passphrase", quote(&point.path_to("password")));
                point
                    .report
                    .error(node.position, message)
                    .hint("expected 8 to 63 ASCII characters, or 64 hex digits");
            }
            Hidden(text.to_owned())
        });
        // An open network of that name could be anybody's.
        let wants_one = auth.is_some_and(|auth| auth.text_at("key-management") == Some("psk"));
        let is_known =
            |key| OF_A_RADIO.contains(&key) || ["hidden", "mode", "auth", "password"].contains(&key);
        let has_slip = node.entries().unwrap_or_default().iter().any(|entry| !is_known(entry.key.as_str()));
        if passphrase.is_none() && (wants_one || has_slip) {
            point.report.error(point.position, format!("{} is missing", quote(&point.path_to("password"))));
        }
        Some(AccessPoint { ssid: ssid.to_owned(), passphrase, hidden })
    }
}

fn ip_tunnel(device: &mut Section) -> Option<Tunnel> {
    let (mode, remote): (TunnelMode, IpAddr) = device.require("mode").zip(device.require("remote"))?;
    let local: Option<IpAddr> = device.get("local");
    let over_ipv6 = matches!(mode, TunnelMode::Ip6gre | TunnelMode::Ip6gretap);
    if let Some(end) = local.into_iter().chain([remote]).find(|end| end.is_ipv6() != over_ipv6) {
        device.report.error(device.position, format!("a {mode} tunnel cannot end at `{end}`"));
    }
    let key = |section: &mut Section, name| match section.peek(name).and_then(Node::text) {
        Some(text) if text.contains('.') => section.get::<Ipv4Addr>(name).map(u32::from),
        _ => section.get(name),
    };
    let has_keys = !matches!(mode, TunnelMode::Ipip | TunnelMode::Sit);
    let (input_key, output_key) = match has_keys.then(|| device.first_of(&["key", "keys"])).flatten() {
        Some((name, node)) if node.text().is_some() => <[_; 2]>::into([key(device, name); 2]),
        Some((name, _)) => device.child(name, |keys| Some((key(keys, "input"), key(keys, "output"))))?,
        None => (None, None),
    };
    Some(Tunnel { mode, remote, local, ttl: device.optional("ttl"), input_key, output_key })
}

fn is_key(text: &str) -> bool {
    text.len() == 44
        && !text.contains(char::is_whitespace)
        && decode_base64(text).is_some_and(|bytes| bytes.len() == 32)
}

/// Its message does not quote the value.
fn wireguard_key(section: &mut Section, name: &str, node: &Node) -> Option<Hidden> {
    let key = Hidden(node.text().unwrap_or_default().trim().to_owned());
    if is_key(&key.0)
        || (key.is_path() && key.0.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)))
    {
        return Some(key);
    }
    let message = format!("{} is not a WireGuard key", quote(&section.path_to(name)));
    section
        .report
        .error(node.position, message)
        .hint("expected 44 characters of base64, or an absolute path");
    None
}

fn peer(peer: &mut Section) -> Option<Peer> {
    let keys = peer.child("keys", |keys| {
        let [public, shared] =
            ["public", "shared"].map(|name| keys.node(name).and_then(|node| wireguard_key(keys, name, node)));
        Some((public.filter(|key| !key.is_path()), shared))
    });
    let allowed_ips =
        peer.list::<Prefixed>("allowed-ips").into_iter().map(|given| given.net_or_host().trunc()).collect();
    let (endpoint, keepalive) = (peer.get("endpoint"), peer.optional("keepalive"));
    let Some((Some(Hidden(public_key)), shared_key)) = keys else {
        peer.report.error(peer.position, format!("{} needs a public key", quote(peer.path())));
        return None;
    };
    Some(Peer { public_key, allowed_ips, shared_key, endpoint, keepalive })
}
