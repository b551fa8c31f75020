//! How the root's network is managed.

use std::collections::BTreeSet;

use super::files::Root;
use super::units::{is_enabled, is_installed};
use crate::network::Nic;

pub const NETWORKD: &str = "systemd-networkd.service";
pub const NETWORK_MANAGER: &str = "NetworkManager.service";
pub const IFUPDOWN: &str = "networking.service";
pub const WICKED: &str = "wicked.service";
pub const NETWORK_SCRIPTS: &str = "network.service";
pub const INTERFACES: &str = "/etc/network/interfaces";

/// Each backend's unit and renderer, best first.
const BACKENDS: [(&str, &str); 6] = [
    (WICKED, "wicked"),
    (NETWORK_MANAGER, "networkmanager"),
    (NETWORKD, "networkd"),
    (IFUPDOWN, "ifupdown"),
    (NETWORK_SCRIPTS, "ifcfg"),
    ("nmstate.service", "nmstate"),
];

/// The name of the renderer for the backend that the root has enabled.
pub fn detect(root: &Root) -> &'static str {
    let has_netplan = has_netplan(root);
    let holds = |dir: &str, suffix: &str| root.list(dir).iter().any(|name| name.ends_with(suffix));
    // Packages enable their units, so several may be. One that is in use wins: the others defer to it.
    if has_netplan && (holds("/etc/netplan", ".yaml") || holds("/usr/lib/netplan", ".yaml")) {
        return "netplan";
    }
    if !ifupdown_stanzas(root).is_empty() && is_enabled(root, IFUPDOWN) {
        return "ifupdown";
    }
    if holds("/etc/systemd/network", ".network") && is_enabled(root, NETWORKD) {
        return "networkd";
    }
    let first = |is: fn(&Root, &str) -> bool| {
        BACKENDS.into_iter().find(|(unit, _)| is(root, unit)).map(|(_, name)| name)
    };
    // network-scripts is a SysV service, and netplan starts networkd by itself.
    let has_scripts =
        root.list("/etc/rc.d/rc3.d").iter().any(|name| name.starts_with('S') && name.ends_with("network"));
    first(is_enabled)
        .or(has_scripts.then_some("ifcfg"))
        .or(has_netplan.then_some("netplan"))
        .or_else(|| first(is_installed))
        .unwrap_or("networkd")
}

pub fn has_netplan(root: &Root) -> bool {
    ["/usr/sbin/netplan", "/usr/bin/netplan", "/usr/lib/netplan/generate", "/lib/netplan/generate"]
        .iter()
        .any(|path| root.exists(path))
}

/// Whether ifupdown's main file reads the folder that ours goes into.
pub fn ifupdown_reads_drop_ins(root: &Root) -> bool {
    root.text(INTERFACES).lines().any(|line| {
        let mut words = line.split_whitespace();
        match (words.next(), words.next().map(|path| path.trim_start_matches("/etc/network/"))) {
            (Some("source"), Some(pattern)) => pattern == "interfaces.d/*",
            (Some("source-directory"), Some(folder)) => folder.trim_end_matches('/') == "interfaces.d",
            _ => false,
        }
    })
}

/// Folders in which any file with this prefix and suffix configures a NIC.
const CONFIGURATION: &[(&str, &str, &str)] = &[
    ("/etc/systemd/network", "", ".network"),
    ("/run/systemd/network", "", ".network"),
    ("/etc/netplan", "", ".yaml"),
    ("/run/netplan", "", ".yaml"),
    ("/usr/lib/netplan", "", ".yaml"),
    ("/etc/NetworkManager/system-connections", "", ""),
    ("/run/NetworkManager/system-connections", "", ""),
    ("/usr/lib/NetworkManager/system-connections", "", ""),
    ("/etc/sysconfig/network-scripts", "ifcfg-", ""),
    ("/etc/sysconfig/network", "ifcfg-", ""),
    ("/etc/nmstate", "", ".yml"),
    ("/etc/nmstate", "", ".applied"),
];

/// Whether any backend has configuration, other than `ours`, for anything but the loopback device.
/// Once we have files of our own, one that is plainly for none of the `nics` is no reason to give them up.
pub fn is_configured(root: &Root, ours: &BTreeSet<String>, nics: &[Nic]) -> bool {
    let mut paths: Vec<String> = ifupdown_stanzas(root).into_iter().map(|(path, _)| path).collect();
    for (dir, prefix, suffix) in CONFIGURATION {
        let mut names = root.list(dir);
        names.retain(|name| name.starts_with(prefix) && name.ends_with(suffix));
        names.retain(|name| {
            !name.starts_with('.') && !matches!(name.as_str(), "ifcfg-lo" | "lo.nmconnection")
        });
        paths.extend(names.iter().map(|name| format!("{dir}/{name}")));
    }
    paths.retain(|path| !ours.contains(path));
    paths.retain(|path| ours.is_empty() || nics.is_empty() || !is_for_other_devices(&root.text(path), nics));
    !paths.is_empty() || has_vendor_network_unit(root)
}

/// As a tunnel's or a VPN's file is.
fn is_for_other_devices(text: &str, nics: &[Nic]) -> bool {
    let names_one = |line: &str| {
        ["Name=", "interface-name=", "DEVICE=", "iface ", "type=vpn"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let is_mentioned = |nic: &Nic| {
        text.contains(&nic.name)
            || nic.mac.is_some_and(|mac| text.to_ascii_lowercase().contains(&mac.to_string()))
    };
    let is_pattern = |line: &str| names_one(line) && line.contains(['*', '?', '[', '!']);
    text.lines().any(names_one) && !text.lines().any(is_pattern) && !nics.iter().any(is_mentioned)
}

/// systemd's own files, numbered 80, are for containers, tunnels and Wi-Fi.
fn has_vendor_network_unit(root: &Root) -> bool {
    root.list("/usr/lib/systemd/network")
        .iter()
        .any(|name| name.ends_with(".network") && !name.starts_with("80-"))
}

/// The file and the interface of each `iface` stanza but the loopback device's.
pub fn ifupdown_stanzas(root: &Root) -> Vec<(String, String)> {
    let folder = format!("{INTERFACES}.d");
    let files = root
        .list(&folder)
        .into_iter()
        .filter(|name| !name.starts_with('.'))
        .map(|name| format!("{folder}/{name}"));
    let mut stanzas = Vec::new();
    for path in files.chain([INTERFACES.to_owned()]) {
        for line in root.text(&path).lines() {
            if let ["iface", name, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
                && name != "lo"
            {
                stanzas.push((path.clone(), name.to_owned()));
            }
        }
    }
    stanzas
}
