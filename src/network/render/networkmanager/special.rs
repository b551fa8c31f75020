//! VRFs, tunnels and Wi-Fi.

use super::list;
use crate::network::model::*;
use crate::network::render::lines::Lines;

pub fn makes(_: &Interface, special: &Special) -> bool {
    match special {
        Special::Wifi(wifi) => !wifi.access_points.is_empty(),
        // A profile cannot point at a key's file.
        Special::Wireguard(Wireguard { private_key, peers, .. }) => {
            !peers.iter().flat_map(|peer| &peer.shared_key).chain([private_key]).any(Hidden::is_path)
        }
        other => !matches!(other, Special::Other { .. }),
    }
}

pub fn connection_type(kind: &Kind) -> &'static str {
    if matches!(kind, Kind::Special(Special::Tunnel(_))) { "ip-tunnel" } else { kind.as_str() }
}

/// `parent` says how a profile refers to another.
pub fn write(profile: &mut Lines, special: &Special, parent: impl Fn(&Id) -> String) {
    match special {
        Special::Vrf(vrf) => _ = profile.section("vrf").set("table", vrf.table),
        Special::Vxlan(Vxlan { vni, parent: link, local, remote, port, ttl, mac_learning }) => {
            profile
                .section("vxlan")
                .set("id", vni)
                .each("parent", link.as_ref().map(parent))
                .each("local", local)
                .each("remote", remote)
                .each("destination-port", port)
                .each("ttl", ttl)
                .each("learning", mac_learning);
        }
        // These go on in the section that has the link's settings.
        Special::Tunnel(Tunnel { mode, remote, local, ttl, input_key, output_key }) => {
            profile
                .set("mode", mode_number(*mode))
                .set("remote", remote)
                .each("local", local)
                .each("ttl", ttl)
                .each("input-key", input_key)
                .each("output-key", output_key);
        }
        Special::Wireguard(wireguard) => write_wireguard(profile, wireguard),
        Special::Wifi(wifi) => {
            wifi.access_points.iter().take(1).for_each(|point| write_access_point(profile, point))
        }
        Special::Dummy | Special::Other { .. } => {}
    }
}

fn mode_number(mode: TunnelMode) -> u8 {
    match mode {
        TunnelMode::Ipip => 1,
        TunnelMode::Gre => 2,
        TunnelMode::Sit => 3,
        TunnelMode::Ip6gre => 8,
        TunnelMode::Gretap => 10,
        TunnelMode::Ip6gretap => 11,
    }
}

fn write_wireguard(profile: &mut Lines, Wireguard { private_key, peers, port, mark }: &Wireguard) {
    // As under networkd, only the routes that the data gives lead into it.
    profile
        .each("listen-port", port)
        .each("fwmark", mark)
        .set("peer-routes", false)
        .secret("private-key", &private_key.0);
    for Peer { public_key, allowed_ips, shared_key, endpoint, keepalive } in peers {
        profile
            .section(format!("wireguard-peer.{public_key}"))
            .set("allowed-ips", list(allowed_ips).unwrap_or_default())
            .each("endpoint", endpoint)
            .each("persistent-keepalive", keepalive);
        if let Some(Hidden(key)) = shared_key {
            profile.secret("preshared-key", key).set("preshared-key-flags", 0);
        }
    }
}

fn write_access_point(profile: &mut Lines, AccessPoint { ssid, passphrase, hidden }: &AccessPoint) {
    let is_plain = ssid.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let ssid = if is_plain { ssid.clone() } else { list(ssid.bytes()).unwrap_or_default() };
    profile.set("mode", "infrastructure").set("ssid", ssid).each("hidden", hidden.then_some(true));
    if let Some(Hidden(passphrase)) = passphrase {
        let escaped = passphrase.replace('\\', "\\\\").replace(' ', "\\s");
        profile.section("wifi-security").set("key-mgmt", "wpa-psk").secret("psk", escaped);
    }
}

/// A profile joins one network, so a Wi-Fi NIC has one for each.
pub fn one_for_each_profile(interface: &Interface) -> Vec<Interface> {
    let Kind::Special(Special::Wifi(Wifi { nic, access_points })) = &interface.kind else {
        return Vec::new();
    };
    let copy = |(index, point): (usize, &AccessPoint)| Interface {
        id: Id::from_label(&format!("{}-wifi{index}", interface.id)),
        kind: Kind::Special(Special::Wifi(Wifi { nic: nic.clone(), access_points: vec![point.clone()] })),
        ..interface.clone()
    };
    access_points.iter().enumerate().skip(1).map(copy).collect()
}
