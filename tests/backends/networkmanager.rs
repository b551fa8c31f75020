//! `nmcli --offline` on our keyfiles. It drops what it does not understand and still succeeds, so
//! each key is looked for in what it prints.

use std::collections::BTreeMap;
use std::fs;

use firstlight::network::Network;

use crate::inputs::{networks, render};
use crate::models;
use crate::tree::{Tree, in_tree};

/// NetworkManager leaves out a key that has its default value.
const DEFAULTS: &[(&str, &str)] = &[
    ("bridge.stp", "true"),
    ("bridge.priority", "32768"),
    ("bridge.forward-delay", "15"),
    ("bridge.hello-time", "2"),
    ("bridge.max-age", "20"),
    ("bridge.ageing-time", "300"),
    ("bridge-port.path-cost", "100"),
    ("bridge-port.priority", "32"),
    ("vlan.id", "0"),
];

/// Values by `section.key`, without the differences in spelling that mean nothing.
fn keys(keyfile: &str) -> BTreeMap<String, String> {
    let mut section = "";
    let mut keys = BTreeMap::new();
    for line in keyfile.lines() {
        if let Some(heading) = line.strip_prefix('[') {
            section = heading.trim_end_matches(']');
        } else if let Some((key, value)) = line.split_once('=') {
            let value = match key {
                _ if key.ends_with("mac-address") => value.to_lowercase(),
                _ if key.starts_with("routing-rule") => rule(value, section),
                _ => value.to_owned(),
            };
            keys.insert(format!("{section}.{key}"), value);
        }
    }
    keys
}

fn rule(text: &str, family: &str) -> String {
    let host = if family == "ipv4" { "/32" } else { "/128" };
    let words: Vec<_> = text.split(' ').map(|word| word.trim_end_matches(host)).collect();
    let selective = words.chunks(2).filter(|pair| !pair[1].ends_with("/0"));
    selective.map(|pair| pair.join(" ")).collect::<Vec<_>>().join(" ")
}

fn losses(tree: &Tree, name: &str, network: &Network) -> Vec<String> {
    let files = render("networkmanager", network);
    tree.install(&files);
    let mut losses = Vec::new();
    for file in files.iter().filter(|file| file.path.ends_with(".nmconnection")) {
        let ours = keys(&file.contents);
        let mut nmcli = tree.command("nmcli");
        nmcli.args(["--offline", "connection", "modify", "connection.id", &ours["connection.id"]]);
        let output = nmcli.stdin(fs::File::open(tree.installed(&file.path)).unwrap()).output().unwrap();
        let place = format!("{name}, {}", ours["connection.id"]);
        if !output.status.success() {
            losses.push(format!("{place}: {}", String::from_utf8_lossy(&output.stderr).trim()));
            continue;
        }
        let theirs = keys(&String::from_utf8_lossy(&output.stdout));
        for (key, value) in &ours {
            let default = DEFAULTS.iter().find(|(known, _)| known == key).map(|(_, value)| *value);
            let read = theirs.get(key).map(String::as_str).or(default);
            // GLib escapes only a space at the start, and reads an escaped one anywhere.
            if read.map(|read| read.replace(r"\s", " ")) != Some(value.replace(r"\s", " ")) {
                losses.push(format!("{place}: {key}={value} became {read:?}"));
            }
        }
    }
    losses
}

#[test]
fn every_case_and_sample_comes_back_whole() {
    in_tree(|tree| {
        let losses: Vec<_> =
            networks().iter().flat_map(|(name, network)| losses(tree, name, network)).collect();
        assert!(losses.is_empty(), "{losses:#?}");
    });
}

#[test]
fn random_networks_come_back_whole() {
    in_tree(|tree| {
        let losses: Vec<_> =
            (0..100).flat_map(|seed| losses(tree, &format!("seed {seed}"), &models::network(seed))).collect();
        assert!(losses.is_empty(), "{losses:#?}");
    });
}

#[test]
fn vrfs_tunnels_and_wifi_come_back_whole() {
    in_tree(|tree| {
        let network = crate::inputs::prepared(include_bytes!("../network/special.yaml"));
        assert_eq!(losses(tree, "special", &network), [""; 0]);
    });
}
