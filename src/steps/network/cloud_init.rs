//! The network files that cloud-init left. A backend would merge them with ours, or prefer them.

use std::collections::BTreeSet;

use crate::base::yaml;
use crate::network::render::File;
use crate::network::{Mac, Nic};
use crate::plan::Action;
use crate::system::{Root, network_backend};

/// Holds each retired file at its old path.
pub const COPIES: &str = "/var/lib/firstlight/cloud-init-network";

/// The renderer, the folder, and how a name there starts and ends.
const NAMES: [(&str, &str, &str, &str); 8] = [
    ("netplan", "/etc/netplan", "50-cloud-init.yaml", ".yaml"),
    ("ifupdown", "/etc/network/interfaces.d", "50-cloud-init", "50-cloud-init"),
    ("ifupdown", "/etc/network/interfaces.d", "50-cloud-init.cfg", ".cfg"),
    ("networkd", "/etc/systemd/network", "10-cloud-init-", ".network"),
    ("networkmanager", "/etc/NetworkManager/system-connections", "cloud-init-", ".nmconnection"),
    ("networkmanager", "/etc/NetworkManager/conf.d", "99-cloud-init.conf", ".conf"),
    ("networkmanager", "/etc/NetworkManager/conf.d", "30-cloud-init-ip6-addr-gen-mode.conf", ".conf"),
    (UDEV, "/etc/udev/rules.d", "85-persistent-net-cloud-init.rules", ".rules"),
];
/// Here its files have the usual names, and only their first line tells them.
const SYSCONFIG: [(&str, &str); 2] =
    [("ifcfg", "/etc/sysconfig/network-scripts"), ("wicked", "/etc/sysconfig/network")];
const UDEV: &str = "udev";
const SHARED_RULES: &str = "/etc/udev/rules.d/70-persistent-net.rules";

pub struct Leftover {
    pub path: String,
    renderer: &'static str,
    text: String,
}

fn find(root: &Root) -> Vec<Leftover> {
    let read = |renderer, path: String| {
        let text = String::from_utf8(root.read(&path).ok()??).ok()?;
        Some(Leftover { path, renderer, text })
    };
    let mut found = Vec::new();
    for (renderer, folder, start, end) in NAMES {
        let names = root.list(folder).into_iter().filter(|it| it.starts_with(start) && it.ends_with(end));
        found.extend(names.filter_map(|name| read(renderer, format!("{folder}/{name}"))));
    }
    for (renderer, folder) in SYSCONFIG {
        let is_for_a_nic =
            |name: &String| ["ifcfg-", "route", "ifroute-"].iter().any(|it| name.starts_with(it));
        let names = root.list(folder).into_iter().filter(is_for_a_nic);
        let files = names.filter_map(|name| read(renderer, format!("{folder}/{name}")));
        found.extend(files.filter(|file| file.text.starts_with("# Created by cloud-init")));
    }
    // These rules have no header, and come only with those two kinds of files.
    if found.iter().any(|file| ["ifupdown", "ifcfg"].contains(&file.renderer)) {
        let is_its_rule = |line: &str| {
            line.starts_with(r#"SUBSYSTEM=="net", ACTION=="add", DRIVERS=="#) && line.split(", ").count() == 5
        };
        found.extend(read(UDEV, SHARED_RULES.into()).filter(|file| file.text.lines().all(is_its_rule)));
    }
    // The rules go first: after a power cut, the other files still tell whose they are.
    found.sort_by_key(|file| file.renderer != UDEV);
    found
}

/// Its files, if they are all for NICs that this machine lacks, as in an image that holds them from its build.
pub fn for_another_machine(root: &Root, nics: &[Nic]) -> Vec<Leftover> {
    let mut files = find(root);
    let is_foreign = !nics.is_empty() && files.iter().all(|file| file.misses(nics));
    files.retain(|_| is_foreign);
    files
}

/// The files that `ours`, which give this machine a working network, make needless.
pub fn superseded(root: &Root, renderer: &str, ours: &[File], nics: &[Nic]) -> Vec<Leftover> {
    let mut files = find(root);
    let is_in_use = !files.is_empty() && network_backend::detect(root) == renderer;
    let is_named_by_us = |mac: &Mac| {
        let gives_names = |file: &&File| file.path.ends_with(".link") || file.path.ends_with(".rules");
        ours.iter().filter(gives_names).any(|file| mentions(&file.contents, mac))
    };
    files.retain(|file| match file.renderer {
        // Our files may know a NIC only by the name that such a rule gives it.
        UDEV => {
            let mut macs = nics.iter().filter_map(|nic| nic.mac);
            is_in_use && macs.all(|mac| !mentions(&file.text, &mac) || is_named_by_us(&mac))
        }
        // Nothing may read the files of a backend that was only asked for.
        theirs => is_in_use || theirs == renderer,
    });
    files
}

impl Leftover {
    /// It can hold a Wi-Fi key.
    pub fn keep_a_copy(&self) -> Action {
        Action::write_unshown(&format!("{COPIES}{}", self.path), self.text.as_str(), 0o600)
    }

    /// False if that cannot be told.
    fn misses(&self, nics: &[Nic]) -> bool {
        if nics.iter().any(|nic| nic.mac.is_none_or(|mac| mentions(&self.text, &mac))) {
            return false;
        }
        let has_line = |text: &str, start: &str| text.lines().any(|line| line.starts_with(start));
        match self.renderer {
            "netplan" => {
                let document = yaml::parse_or_null(self.text.as_bytes()).to_json();
                let Some(network) = document["network"].as_object() else { return false };
                let ethernets = network.get("ethernets").and_then(|it| it.as_object());
                !network.contains_key("wifis")
                    && ethernets
                        .is_some_and(|it| it.values().all(|nic| nic["match"]["macaddress"].is_string()))
            }
            "networkd" => {
                let mut sections = self.text.split('[');
                sections.any(|section| section.starts_with("Match]") && has_line(section, "MACAddress="))
            }
            "networkmanager" if self.path.ends_with(".nmconnection") => has_line(&self.text, "mac-address="),
            "ifcfg" | "wicked" if has_line(&self.text, "HWADDR=") => true,
            _ => !nics.iter().any(|nic| self.text.contains(&nic.name) || self.path.ends_with(&nic.name)),
        }
    }
}

pub fn paths(files: &[Leftover]) -> BTreeSet<String> {
    files.iter().map(|file| file.path.clone()).collect()
}

fn mentions(text: &str, mac: &Mac) -> bool {
    text.to_ascii_lowercase().contains(&mac.to_string())
}
