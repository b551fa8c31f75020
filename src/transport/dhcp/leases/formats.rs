//! The lease files that have a line for each value. They spell option 245 in hex.

use std::net::Ipv4Addr;

pub fn networkd(text: &str) -> Option<Ipv4Addr> {
    let digits = value(text, "OPTION_245").filter(|digits| digits.len() == 8)?;
    hex(digits).map(Ipv4Addr::from)
}

pub fn network_manager(text: &str) -> Option<Ipv4Addr> {
    colon_hex(value(text, "dhcp4.private_245").or_else(|| value(text, "private_245"))?)
}

/// Either `leaseinfo`, or the XML lease.
pub fn wicked(text: &str) -> Option<Ipv4Addr> {
    let xml = || element(element(text, "unknown-245")?, "data");
    colon_hex(value(text, "UNKNOWN_245").or_else(xml)?.trim().trim_matches('\''))
}

/// As networkd, NetworkManager or wicked writes it.
pub fn server(text: &str) -> Option<Ipv4Addr> {
    let keys = ["SERVER_ADDRESS", "dhcp4.dhcp_server_identifier", "dhcp_server_identifier", "SERVERID"];
    let found = keys.into_iter().find_map(|key| value(text, key)).or_else(|| element(text, "server-id"));
    found?.trim().trim_matches('\'').parse().ok()
}

/// Four groups, each of which may have lost its leading zero.
pub fn colon_hex(text: &str) -> Option<Ipv4Addr> {
    let bytes: Option<Vec<u8>> = text.split(':').take(5).map(|group| hex(group)?.try_into().ok()).collect();
    <[u8; 4]>::try_from(bytes?).ok().map(Ipv4Addr::from)
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.trim().strip_prefix(key)?.strip_prefix('=')?.trim()))
}

/// No XML parser, because wicked's files need not have a single root.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0)
}
