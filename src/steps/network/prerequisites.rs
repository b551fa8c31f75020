//! Names what the image lacks to act on the network files. A root with no systemd or ifup is not judged.

use crate::network::Network;
use crate::network::model::{Interface, Kind, Special};
use crate::plan::Plan;
use crate::system::Root;
use crate::system::network_backend::{self, IFUPDOWN, NETWORK_MANAGER, NETWORKD, WICKED};
use crate::system::units::{is_active, is_enabled};

const RESOLVED: &str = "systemd-resolved.service";
const RESOLV_CONF: &str = "/etc/resolv.conf";

pub fn check(root: &Root, renderer: &str, network: &Network, plan: &mut Plan) {
    let has_systemd = has_systemd(root);
    if has_systemd && let Some(missing) = missing_backend(root, renderer) {
        plan.warn(renderer, format!("nothing will read its files: {missing}"));
        return;
    }
    let uses_networkd = renderer == "networkd"
        || (renderer == "netplan" && (runs(root, NETWORKD) || !runs(root, NETWORK_MANAGER)));
    if has_systemd && uses_networkd && needs_resolver(root, network) {
        check_resolved(root, renderer, plan);
    }
    let has_wifi = network.interfaces.iter().any(|it| matches!(it.kind, Kind::Special(Special::Wifi(_))));
    if has_systemd && has_wifi && !has_program(root, "wpa_supplicant") {
        plan.warn(renderer, "it cannot join a Wi-Fi network without wpa_supplicant");
    }
    if renderer == "ifupdown" && has_program(root, "ifup") {
        check_ifupdown(root, network, plan);
    }
}

pub fn has_systemd(root: &Root) -> bool {
    ["/usr/lib/systemd/systemd", "/lib/systemd/systemd"].iter().any(|path| root.exists(path))
}

fn missing_backend(root: &Root, renderer: &str) -> Option<String> {
    let unit = match renderer {
        "netplan" => return (!network_backend::has_netplan(root)).then(|| "netplan is not installed".into()),
        // The socket starts the service as soon as a link appears.
        "networkd" if runs(root, "systemd-networkd.socket") => return None,
        "networkd" => NETWORKD,
        "networkmanager" | "nmstate" => NETWORK_MANAGER,
        "ifupdown" => IFUPDOWN,
        "wicked" => WICKED,
        _ => return None,
    };
    (!runs(root, unit)).then(|| format!("{unit} is not enabled"))
}

/// networkd only hands name servers to resolved, and programs must ask that in turn.
fn check_resolved(root: &Root, renderer: &str, plan: &mut Plan) {
    if !runs(root, RESOLVED) {
        plan.warn(renderer, "it ignores name servers without systemd-resolved");
        return;
    }
    // systemd makes the link at boot if there is no file.
    let is_fixed = root.link_target(RESOLV_CONF).is_none() && root.exists(RESOLV_CONF);
    let asks_resolved = root.text(RESOLV_CONF).contains("127.0.0.53")
        || root
            .text("/etc/nsswitch.conf")
            .lines()
            .any(|line| line.starts_with("hosts:") && line.contains("resolve"));
    if is_fixed && !asks_resolved {
        plan.warn(RESOLV_CONF, "it does not lead to systemd-resolved, which has the name servers")
            .hint("link it to /run/systemd/resolve/stub-resolv.conf");
    }
}

fn check_ifupdown(root: &Root, network: &Network, plan: &mut Plan) {
    let has = |is: fn(&Interface) -> bool| network.interfaces.iter().any(is);
    let hooks = [root.list("/etc/network/if-pre-up.d"), root.list("/etc/network/if-up.d")].concat();
    let has_hook = |name: &str| hooks.iter().any(|hook| hook == name);
    let resolves =
        has_hook("000resolvconf") || has_hook("resolvconf") || (has_hook("resolved") && runs(root, RESOLVED));
    let has_client = ["dhclient", "dhcpcd", "udhcpc", "pump"].iter().any(|client| has_program(root, client));
    let gaps = [
        (needs_resolver(root, network) && !resolves, "name servers", "resolvconf"),
        (has(|link| matches!(link.kind, Kind::Bond(_))) && !has_hook("ifenslave"), "bonds", "ifenslave"),
        (has(|link| matches!(link.kind, Kind::Bridge(_))) && !has_hook("bridge"), "bridges", "bridge-utils"),
        (has(|link| link.ip.dhcp4.is_some()) && !has_client, "DHCP", "dhcpcd-base or isc-dhcp-client"),
        // It knows no other client for IPv6, even where dhcpcd does IPv4.
        (has(|link| link.ip.dhcp6.is_some()) && !has_program(root, "dhclient"), "DHCPv6", "isc-dhcp-client"),
    ];
    for (_, what, package) in gaps.into_iter().filter(|(is_missing, ..)| *is_missing) {
        plan.warn("ifupdown", format!("it ignores {what} without the package {package}"));
    }
}

/// Whether there is a name server or search domain that `resolv.conf` does not have already.
fn needs_resolver(root: &Root, network: &Network) -> bool {
    let text = root.text(RESOLV_CONF);
    let known: Vec<&str> =
        text.lines().filter(|line| !line.starts_with(['#', ';'])).flat_map(str::split_whitespace).collect();
    let all = network.interfaces.iter().map(|interface| &interface.ip.dns).chain([&network.dns]);
    let mut wanted = all.flat_map(|dns| {
        dns.servers.iter().map(ToString::to_string).chain(dns.search.iter().map(ToString::to_string))
    });
    wanted.any(|word| !known.contains(&word.as_str()))
}

pub fn runs(root: &Root, unit: &str) -> bool {
    is_enabled(root, unit) || is_active(root, unit)
}

pub fn has_program(root: &Root, name: &str) -> bool {
    ["/sbin", "/usr/sbin", "/bin", "/usr/bin"].iter().any(|folder| root.exists(format!("{folder}/{name}")))
}
