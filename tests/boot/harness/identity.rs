//! What makes a guest the same machine after a reboot.

use std::collections::BTreeMap;

use serde_json::Value;

use super::guest::Guest;

#[derive(Debug, PartialEq)]
pub struct Identity {
    pub hostname: String,
    /// By MAC.
    pub nics: BTreeMap<String, Nic>,
    pub authorized_keys: String,
    /// `TYPE BASE64` of each key in /etc/ssh.
    pub host_keys: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Nic {
    pub name: String,
    /// Those of global scope, as `ADDRESS/PREFIX`.
    pub addresses: Vec<String>,
}

impl Identity {
    pub fn of(guest: &Guest) -> Self {
        let links: Vec<Value> = serde_json::from_str(&guest.ssh("ip -json address")).unwrap();
        let host_keys = guest.ssh("cut -d' ' -f1,2 /etc/ssh/ssh_host_*_key.pub");
        let host_keys: Vec<_> = host_keys.lines().map(str::to_owned).collect();
        assert!(host_keys.contains(&guest.host_key()), "sshd presented a key that is no longer in /etc/ssh");
        Self {
            hostname: guest.ssh("uname -n"),
            nics: links.iter().filter(|link| link["link_type"] == "ether").map(nic_by_mac).collect(),
            authorized_keys: guest.ssh("cat .ssh/authorized_keys"),
            host_keys,
        }
    }
}

fn nic_by_mac(link: &Value) -> (String, Nic) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let addresses = link["addr_info"].as_array().unwrap().iter();
    let addresses = addresses
        .filter(|address| address["scope"] == "global")
        .map(|address| format!("{}/{}", text(&address["local"]), address["prefixlen"]))
        .collect();
    (text(&link["address"]), Nic { name: text(&link["ifname"]), addresses })
}
