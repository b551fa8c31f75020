//! How many of the kernel's 30 bond options get from `network_data.json` to each backend.

use std::collections::BTreeSet;

use serde_json::json;

use crate::backend::{A, B, backends, render};
use crate::bonds::OPTIONS;

const LEAST_CARRIED: [(&str, usize); 8] = [
    ("networkd", 25),
    ("networkmanager", 26),
    ("netplan", 20),
    ("ifupdown", 18),
    ("wicked", 26),
    ("ifcfg", 29),
    ("nmstate", 27),
    ("dracut", 27),
];

/// One bond with those of the options that suit its mode and that `wanted` picks.
pub fn network_data(mode: &str, wanted: impl Fn(&str) -> bool) -> String {
    let mut bond = json!({"id": "b", "type": "bond", "bond_links": ["a", "c"], "bond_mode": mode});
    for (_, name, value, _) in OPTIONS.iter().filter(|row| row.0 == mode && wanted(row.1)) {
        // The second member, because the first is what a bond would pick anyway.
        bond[format!("bond_{name}")] = json!(if *value == "a" { "c" } else { value });
    }
    let member = |id, mac| json!({"id": id, "type": "phy", "ethernet_mac_address": mac});
    json!({"links": [bond, member("a", A), member("c", B)], "networks": [{"link": "b", "type": "ipv4_dhcp"}]})
        .to_string()
}

fn netplan_keys(option: &str) -> Vec<String> {
    let keys: &[&str] = match option {
        "miimon" => &["mii-monitor-interval"],
        "updelay" => &["up-delay"],
        "downdelay" => &["down-delay"],
        "xmit_hash_policy" => &["transmit-hash-policy"],
        "arp_ip_target" => &["arp-ip-targets"],
        "primary_reselect" => &["primary-reselect-policy"],
        "fail_over_mac" => &["fail-over-mac-policy"],
        "num_grat_arp" => &["gratuitous-arp", "gratuitious-arp"],
        "lp_interval" => &["learn-packet-interval"],
        _ => &[&option.replace('_', "-"), &option.replace('_', "-").replace("slave", "member")],
    };
    keys.iter().map(ToString::to_string).collect()
}

/// The text as words between single spaces, whatever punctuation the backend uses.
fn words(backend: &str, text: &str) -> String {
    let splits = |c: char| c.is_whitespace() || "=,;[]".contains(c) || (c == ':' && backend == "dracut");
    let words = text.split(splits).map(|word| word.trim_end_matches(':'));
    format!(" {} ", words.filter(|word| !matches!(*word, "" | "-")).collect::<Vec<_>>().join(" "))
}

fn is_written(backend: &str, text: &str, option: &str, value: &str) -> bool {
    let value = if value == "a" { "eth1" } else { value };
    if backend == "ifupdown"
        && text.contains(&format!("echo {value} > /sys/class/net/bond0/bonding/{option} "))
    {
        return true;
    }
    let keys = match backend {
        "netplan" => netplan_keys(option),
        // ifenslave ignores these keys, so only a command can set them.
        "ifupdown" if !IFENSLAVE_READS.contains(&option) => vec![option.to_owned()],
        "ifupdown" => vec![format!("bond-{}", option.replace('_', "-")), option.to_owned()],
        _ => vec![option.to_owned()],
    };
    let values = match (backend, value) {
        ("nmstate", "1") => vec!["delivered".to_owned()],
        ("netplan", "1") => vec!["true".to_owned()],
        (_, "0") => ["0", "off", "false"].map(String::from).to_vec(),
        ("netplan", _) => vec![value.to_owned(), format!("{value}ms")],
        _ => vec![value.to_owned()],
    };
    let text = words(backend, text);
    keys.iter()
        .any(|key| values.iter().any(|value| text.contains(&words(backend, &format!("{key} {value}")))))
}

const IFENSLAVE_READS: &[&str] = &[
    "miimon",
    "updelay",
    "downdelay",
    "use_carrier",
    "xmit_hash_policy",
    "lacp_rate",
    "ad_select",
    "arp_interval",
    "arp_ip_target",
    "arp_validate",
    "primary",
    "primary_reselect",
    "fail_over_mac",
    "num_grat_arp",
    "packets_per_slave",
    "tlb_dynamic_lb",
];

#[test]
fn each_backend_carries_its_share_and_names_the_rest() {
    assert!(backends().all(|backend| LEAST_CARRIED.iter().any(|row| row.0 == backend)));
    let mut faults = Vec::new();
    for (backend, least) in LEAST_CARRIED {
        let mut carried = BTreeSet::new();
        for (mode, option, value, networkd_line) in OPTIONS {
            let rendered = render(backend, &network_data(mode, |_| true));
            rendered.has("", &[mode]);
            let text = rendered.text("");
            let written = match (backend, *option) {
                ("networkd", _) => networkd_line.is_some_and(|line| text.contains(&format!("{line}\n"))),
                _ => is_written(backend, &text, option, value),
            };
            if written {
                carried.extend(["mode", option]);
            } else if !rendered.names(&format!("{option}={}", if *value == "a" { "eth1" } else { value })) {
                faults.push(format!("{backend} loses `{option}` without a warning:\n{text}"));
            }
        }
        println!("{backend} carries {}", carried.len());
        if carried.len() < least {
            faults.push(format!("{backend} carries fewer than {least}: {carried:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
