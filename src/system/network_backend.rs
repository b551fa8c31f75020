//! How the root's network is managed.

use super::files::Root;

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

/// Whether any backend has configuration for anything but the loopback device.
pub fn is_configured(root: &Root) -> bool {
    let counts = |name: &str| !name.starts_with('.') && !matches!(name, "ifcfg-lo" | "lo.nmconnection");
    CONFIGURATION.iter().any(|(dir, prefix, suffix)| {
        root.list(dir).iter().any(|name| counts(name) && name.starts_with(prefix) && name.ends_with(suffix))
    }) || has_vendor_network_unit(root)
        || has_ifupdown_stanza(root)
}

/// systemd's own files, numbered 80, are for containers, tunnels and Wi-Fi.
fn has_vendor_network_unit(root: &Root) -> bool {
    root.list("/usr/lib/systemd/network")
        .iter()
        .any(|name| name.ends_with(".network") && !name.starts_with("80-"))
}

fn has_ifupdown_stanza(root: &Root) -> bool {
    let folder = "/etc/network/interfaces.d";
    let files = root.list(folder).into_iter().map(|name| format!("{folder}/{name}"));
    files.chain(["/etc/network/interfaces".to_owned()]).any(|path| {
        root.text(&path).lines().any(|line| {
            let mut words = line.split_whitespace();
            words.next() == Some("iface") && words.next() != Some("lo")
        })
    })
}
