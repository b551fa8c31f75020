//! Addresses in the lease files of the system's own DHCP client.

mod dhclient;
mod formats;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;
use std::time::SystemTime;

use crate::system::Machine;
use crate::transport::dhcp;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// Azure's option 245.
    Wireserver,
    /// Who gave the lease.
    Server,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub address: Ipv4Addr,
    /// Of this boot. A lease under `/var` may have come with the image.
    pub fresh: bool,
    /// The file.
    pub origin: String,
}

#[derive(Clone, Copy, Debug)]
enum Client {
    Networkd,
    NetworkManager,
    Dhclient,
    Dhcpcd,
    Wicked,
}

/// Those under `run` come first, so that the fresh copy of an address is the one kept.
const FOLDERS: &[(&str, Client)] = &[
    ("run/systemd/netif/leases", Client::Networkd),
    ("run/NetworkManager/devices", Client::NetworkManager),
    ("run/NetworkManager", Client::Dhclient),
    ("run/dhcpcd", Client::Dhcpcd),
    ("run/wicked", Client::Wicked),
    ("var/lib/dhcp", Client::Dhclient),
    ("var/lib/dhclient", Client::Dhclient),
    ("var/lib/NetworkManager", Client::Dhclient),
    ("var/lib/dhcpcd", Client::Dhcpcd),
    ("var/lib/dhcpcd5", Client::Dhcpcd),
    ("var/db/dhcpcd", Client::Dhcpcd),
    ("var/db", Client::Dhcpcd),
    ("var/lib/wicked", Client::Wicked),
];

impl Client {
    fn keeps_lease_in(self, name: &str) -> bool {
        match self {
            Self::Networkd | Self::NetworkManager => name.parse::<u32>().is_ok(),
            Self::Dhclient => name.ends_with(".lease") || name.ends_with(".leases"),
            Self::Dhcpcd => name.ends_with(".lease"),
            Self::Wicked => name.ends_with("-dhcp-ipv4.xml") || name.ends_with(".dhcp.ipv4"),
        }
    }

    fn address(self, wanted: Wanted, file: &[u8], now: SystemTime) -> Option<Ipv4Addr> {
        let text = || String::from_utf8_lossy(file);
        match (self, wanted) {
            (Self::Dhclient, _) => dhclient::address(wanted, file, now),
            (Self::Dhcpcd, Wanted::Server) => dhcp::Reply::parse(file)?.server(),
            (_, Wanted::Server) => formats::server(&text()),
            (Self::Dhcpcd, Wanted::Wireserver) => dhcp::Reply::parse(file)?.wireserver(),
            (Self::Networkd, Wanted::Wireserver) => formats::networkd(&text()),
            (Self::NetworkManager, Wanted::Wireserver) => formats::network_manager(&text()),
            (Self::Wicked, Wanted::Wireserver) => formats::wicked(&text()),
        }
    }
}

/// Every address that a lease names, once, and the fresh ones first.
pub fn candidates(machine: &Machine, wanted: Wanted) -> Vec<Candidate> {
    let now = SystemTime::now();
    let mut found: Vec<Candidate> = Vec::new();
    for (folder, client) in FOLDERS {
        for name in machine.list(folder).iter().filter(|name| client.keeps_lease_in(name)) {
            let path = format!("{folder}/{name}");
            if let Some(address) = machine.read(&path).and_then(|file| client.address(wanted, &file, now))
                && dhcp::is_unicast(address)
                && found.iter().all(|earlier| earlier.address != address)
            {
                let (fresh, origin) = (path.starts_with("run/"), format!("/{path}"));
                found.push(Candidate { address, fresh, origin });
            }
        }
    }
    found
}
