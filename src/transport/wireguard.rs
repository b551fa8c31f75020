//! A WireGuard link with one peer, made through netlink. Only for the real machine.

use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::libc::{
    AF_INET, AF_INET6, CTRL_ATTR_FAMILY_ID, CTRL_ATTR_FAMILY_NAME, CTRL_CMD_GETFAMILY, GENL_ID_CTRL,
};
use nix::libc::{NLA_F_NESTED, NLM_F_ACK, NLM_F_REQUEST, NLMSG_ERROR};
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};

use super::netlink::Netlink;

// From `linux/wireguard.h`.
const SET_DEVICE: u8 = 1;
const DEVICE_INDEX: i32 = 1;
const DEVICE_PRIVATE_KEY: i32 = 3;
const DEVICE_PEERS: i32 = 8;
const PEER_PUBLIC_KEY: i32 = 1;
const PEER_ENDPOINT: i32 = 4;
const PEER_ALLOWED_IPS: i32 = 9;
const ALLOWED_FAMILY: i32 = 1;
const ALLOWED_ADDRESS: i32 = 2;
const ALLOWED_PREFIX: i32 = 3;

pub struct Settings {
    pub private_key: Vec<u8>,
    pub address: Ipv4Addr,
    pub peer_key: Vec<u8>,
    pub peer_endpoint: SocketAddr,
    /// The only address that is allowed and routed.
    pub peer_address: Ipv4Addr,
}

/// Takes the place of any link of that name.
pub async fn open(name: &str, settings: &Settings) -> Result<()> {
    let netlink = Netlink::connect()?;
    netlink.delete_link(name).await?;
    let index = netlink.add_wireguard(name).await.context("making a link; the kernel may lack WireGuard")?;
    configure(index, settings).context("giving the link its keys")?;
    netlink.set_up(index, true).await?;
    netlink.connect_ends(index, settings.address, settings.peer_address).await
}

/// The key goes with it.
pub async fn close(name: &str) -> Result<()> {
    Netlink::connect()?.delete_link(name).await
}

fn configure(index: u32, settings: &Settings) -> Result<()> {
    let kernel =
        socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkGeneric)?;
    let name = attribute(CTRL_ATTR_FAMILY_NAME, b"wireguard\0");
    let reply = exchange(&kernel, GENL_ID_CTRL as u16, CTRL_CMD_GETFAMILY as u8, 0, &name)?;
    let family = find(reply.get(20..).unwrap_or_default(), CTRL_ATTR_FAMILY_ID).and_then(<[u8]>::first_chunk);
    let family = u16::from_ne_bytes(*family.context("the kernel names no family for it")?);

    let nested = |kind: i32, parts: &[Vec<u8>]| attribute(kind | NLA_F_NESTED, &parts.concat());
    let allowed = [
        attribute(ALLOWED_FAMILY, &(AF_INET as u16).to_ne_bytes()),
        attribute(ALLOWED_ADDRESS, &settings.peer_address.octets()),
        attribute(ALLOWED_PREFIX, &[32]),
    ];
    let peer = [
        attribute(PEER_PUBLIC_KEY, &settings.peer_key),
        attribute(PEER_ENDPOINT, &socket_address(settings.peer_endpoint)),
        nested(PEER_ALLOWED_IPS, &[nested(0, &allowed)]),
    ];
    let device = [
        attribute(DEVICE_INDEX, &index.to_ne_bytes()),
        attribute(DEVICE_PRIVATE_KEY, &settings.private_key),
        nested(DEVICE_PEERS, &[nested(0, &peer)]),
    ];
    exchange(&kernel, family, SET_DEVICE, NLM_F_ACK, &device.concat()).map(drop)
}

/// As `sockaddr_in` or `sockaddr_in6`.
fn socket_address(address: SocketAddr) -> Vec<u8> {
    let (family, rest) = match address {
        SocketAddr::V4(address) => (AF_INET, [&address.ip().octets()[..], &[0; 8]].concat()),
        SocketAddr::V6(address) => (AF_INET6, [&[0; 4][..], &address.ip().octets(), &[0; 4]].concat()),
    };
    [&(family as u16).to_ne_bytes()[..], &address.port().to_be_bytes(), &rest].concat()
}

fn attribute(kind: i32, value: &[u8]) -> Vec<u8> {
    let mut bytes =
        [&(value.len() as u16 + 4).to_ne_bytes()[..], &(kind as u16).to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn find(mut attributes: &[u8], wanted: i32) -> Option<&[u8]> {
    loop {
        let &[a, b, c, d] = attributes.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b])).max(4);
        if i32::from(u16::from_ne_bytes([c, d])) == wanted {
            return attributes.get(4..length);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

/// The kernel has answered by the time that the request is sent.
fn exchange(kernel: &OwnedFd, family: u16, command: u8, flags: i32, attributes: &[u8]) -> Result<Vec<u8>> {
    let (length, flags) = (20 + attributes.len() as u32, (NLM_F_REQUEST | flags) as u16);
    let header = [
        &length.to_ne_bytes()[..],
        &family.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        &[command, 1, 0, 0],
    ];
    send(kernel.as_raw_fd(), &[&header.concat(), attributes].concat(), MsgFlags::empty())?;
    let mut reply = vec![0; 4096];
    let length = recv(kernel.as_raw_fd(), &mut reply, MsgFlags::MSG_DONTWAIT)?;
    let code = i32::from_ne_bytes([reply[16], reply[17], reply[18], reply[19]]);
    let is_error = i32::from(u16::from_ne_bytes([reply[4], reply[5]])) == NLMSG_ERROR && code != 0;
    ensure!(!is_error, Errno::from_raw(code.saturating_neg()));
    reply.truncate(length);
    Ok(reply)
}
