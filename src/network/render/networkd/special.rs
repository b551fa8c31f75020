//! VRFs, tunnels and Wi-Fi.

use std::net::IpAddr;

use openssl::hash::MessageDigest;

use crate::base::Report;
use crate::base::text::hex;
use crate::network::model::*;
use crate::network::render::lines::Lines;
use crate::network::render::{File, header};

pub fn makes(interface: &Interface, special: &Special) -> bool {
    match special {
        // wpa_supplicant needs its name.
        Special::Wifi(wifi) => interface.name.is_some() && !wifi.access_points.is_empty(),
        other => !matches!(other, Special::Other { .. }),
    }
}

/// The sections of its `.netdev`.
pub fn write(unit: &mut Lines, special: &Special) {
    match special {
        Special::Vrf(vrf) => _ = unit.section("VRF").set("Table", vrf.table),
        Special::Vxlan(Vxlan { vni, parent, local, remote, port, ttl, mac_learning }) => {
            unit.section("VXLAN")
                .set("VNI", vni)
                .each(
                    if remote.as_ref().is_some_and(IpAddr::is_multicast) { "Group" } else { "Remote" },
                    remote,
                )
                .each("Local", local)
                .each("DestinationPort", port)
                .each("TTL", ttl)
                .flag("MacLearning", *mac_learning)
                .enable("Independent", parent.is_none());
        }
        Special::Tunnel(Tunnel { mode: _, remote, local, ttl, input_key, output_key }) => {
            unit.section("Tunnel")
                .set("Local", local.map_or("any".to_owned(), |local| local.to_string()))
                .set("Remote", remote)
                .each("TTL", ttl)
                .each("InputKey", input_key)
                .each("OutputKey", output_key)
                .enable("Independent", true);
        }
        Special::Wireguard(wireguard) => write_wireguard(unit, wireguard),
        Special::Dummy | Special::Wifi(_) | Special::Other { .. } => {}
    }
}

fn write_wireguard(unit: &mut Lines, Wireguard { private_key, peers, port, mark }: &Wireguard) {
    let key = |unit: &mut Lines, name: &str, key: &Hidden| match key.is_path() {
        true => _ = unit.set(&format!("{name}File"), &key.0),
        false => _ = unit.secret(name, &key.0),
    };
    key(
        unit.section("WireGuard").each("ListenPort", port).each("FirewallMark", mark),
        "PrivateKey",
        private_key,
    );
    for Peer { public_key, allowed_ips, shared_key, endpoint, keepalive } in peers {
        unit.section("WireGuardPeer")
            .set("PublicKey", public_key)
            .each("AllowedIPs", allowed_ips)
            .each("Endpoint", endpoint)
            .each("PersistentKeepalive", keepalive);
        shared_key.iter().for_each(|shared| key(unit, "PresharedKey", shared));
    }
}

/// networkd only addresses a Wi-Fi NIC. wpa_supplicant joins the network, and starts with it.
pub fn supplicant_files(interface: &Interface, report: &mut Report) -> Vec<File> {
    let Kind::Special(Special::Wifi(wifi)) = &interface.kind else { return Vec::new() };
    let (name, mut text) = (interface.label(), header());
    // In hex, no name and no passphrase needs quoting.
    for AccessPoint { ssid, passphrase, hidden } in &wifi.access_points {
        let mut network = Lines::new(String::new(), |key, value| format!("\t{key}={value}\n"));
        network.set("ssid", hex(ssid.as_bytes())).each("scan_ssid", hidden.then_some(1));
        match passphrase.as_ref().map(|passphrase| shared_key(passphrase, ssid)) {
            None => network.set("key_mgmt", "NONE"),
            Some(Some(key)) => network.set("key_mgmt", "WPA-PSK").secret("psk", key),
            Some(None) => {
                super::RENDERER.warn(interface, "a passphrase that this system's OpenSSL refuses", report);
                continue;
            }
        };
        text += &format!("\nnetwork={{\n{}}}\n", network.into_text());
    }
    let mut drop_in = Lines::ini();
    drop_in.section("Unit").set("Wants", format_args!("wpa_supplicant@{name}.service"));
    vec![
        File { path: format!("/etc/wpa_supplicant/wpa_supplicant-{name}.conf"), mode: 0o600, contents: text },
        File {
            path: format!("/etc/systemd/system/systemd-networkd.service.d/firstlight-{name}.conf"),
            mode: 0o644,
            contents: drop_in.into_text(),
        },
    ]
}

/// As IEEE 802.11i derives it.
fn shared_key(Hidden(passphrase): &Hidden, ssid: &str) -> Option<String> {
    if passphrase.len() == 64 {
        return Some(passphrase.clone());
    }
    let mut key = [0; 32];
    openssl::pkcs5::pbkdf2_hmac(
        passphrase.as_bytes(),
        ssid.as_bytes(),
        4096,
        MessageDigest::sha1(),
        &mut key,
    )
    .ok()?;
    Some(hex(&key))
}
