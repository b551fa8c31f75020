//! A packet socket for one link. Unlike UDP it receives an offer sent to an address that the link does
//! not have yet, whatever `rp_filter` says, and it leaves port 68 to the system's own client.

use std::os::fd::AsRawFd;
use std::{io, thread};

use anyhow::{Context, Result};
use nix::ifaddrs::getifaddrs;
use nix::libc::{
    ARPHRD_ETHER, BPF_ABS, BPF_B, BPF_H, BPF_IND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_LDX, BPF_MSH, BPF_RET,
};
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::{LinkAddr, MsgFlags, recvfrom, sendto};
use socket2::{Domain, SockFilter, Socket, Type};
use tokio::io::Interest;
use tokio::net::UdpSocket;

use super::frame::{self, CLIENT_PORT, ETHERNET_BYTES, ETHERTYPE_IPV4, UDP};
use crate::network::Nic;
use crate::system::machine::is_synthetic;

const FRAME_BYTES: usize = ETHERNET_BYTES + u16::MAX as usize;

pub struct Link {
    pub name: String,
    pub index: u32,
    pub mac: [u8; 6],
    pub was_up: bool,
    address: LinkAddr,
}

impl Link {
    /// The Ethernet links of these NICs, without accelerated twins and members of bonds.
    pub fn find(nics: &[Nic]) -> Result<Vec<Self>> {
        let all: Vec<_> = getifaddrs().context("listing the links")?.collect();
        let is_twin = |nic: &Nic| {
            !is_synthetic(nic) && nics.iter().any(|other| is_synthetic(other) && other.mac == nic.mac)
        };
        let link = |nic: &Nic| {
            let mut entries = all.iter().filter(|entry| entry.interface_name == nic.name);
            let (flags, address) =
                entries.find_map(|entry| Some((entry.flags, *entry.address?.as_link_addr()?)))?;
            if address.hatype() != ARPHRD_ETHER || flags.contains(InterfaceFlags::IFF_SLAVE) {
                return None;
            }
            let (index, was_up) =
                (address.ifindex().try_into().ok()?, flags.contains(InterfaceFlags::IFF_UP));
            Some(Self { name: nic.name.clone(), index, mac: address.addr()?, was_up, address })
        };
        Ok(nics.iter().filter(|nic| !is_twin(nic)).filter_map(link).collect())
    }
}

/// Not bound to its link, because binding waits as long as closing does.
pub struct PacketSocket {
    /// Not UDP, but tokio's safe way to wait on any datagram socket.
    socket: UdpSocket,
    link: LinkAddr,
    /// A second descriptor, which outlives the first.
    _last: CloseInBackground,
}

impl PacketSocket {
    pub fn open(link: &Link) -> io::Result<Self> {
        let protocol = i32::from(ETHERTYPE_IPV4.to_be()).into();
        let socket = Socket::new(Domain::PACKET, Type::RAW.nonblocking(), Some(protocol))?;
        socket.attach_filter(&only_dhcp_replies())?;
        let _last = CloseInBackground(Some(socket.try_clone()?));
        Ok(Self { socket: UdpSocket::from_std(socket.into())?, link: link.address, _last })
    }

    pub fn broadcast(&self, mac: [u8; 6], payload: &[u8]) -> io::Result<()> {
        sendto(self.socket.as_raw_fd(), &frame::broadcast(mac, payload), &self.link, MsgFlags::empty())?;
        Ok(())
    }

    /// The next datagram to the client's port on this link that `accept` takes.
    pub async fn receive<T>(&self, accept: impl Fn(&[u8]) -> Option<T>) -> T {
        let mut buffer = vec![0; FRAME_BYTES];
        loop {
            let read = || Ok(recvfrom::<LinkAddr>(self.socket.as_raw_fd(), &mut buffer)?);
            if let Ok((length, Some(from))) = self.socket.async_io(Interest::READABLE, read).await
                && from.ifindex() == self.link.ifindex()
                && let Some(accepted) = buffer.get(..length).and_then(frame::payload).and_then(&accept)
            {
                return accepted;
            }
            // A flood must not starve the timers.
            tokio::task::yield_now().await;
        }
    }
}

/// A kernel filter, so that other traffic neither wakes us nor crowds out the reply.
fn only_dhcp_replies() -> [SockFilter; 7] {
    let step = |code: u32, value: u32| SockFilter::new(code as u16, 0, 0, value);
    let skip_unless = |value: u32, steps| SockFilter::new((BPF_JMP | BPF_JEQ) as u16, 0, steps, value);
    let ip = ETHERNET_BYTES as u32;
    [
        step(BPF_LD | BPF_B | BPF_ABS, ip + 9),
        skip_unless(UDP.into(), 4),
        // The destination port, after an IP header of any length.
        step(BPF_LDX | BPF_B | BPF_MSH, ip),
        step(BPF_LD | BPF_H | BPF_IND, ip + 2),
        skip_unless(CLIENT_PORT.into(), 1),
        step(BPF_RET, u32::MAX),
        step(BPF_RET, 0),
    ]
}

/// Closing a packet socket blocks for an RCU grace period, so a thread of its own does it.
struct CloseInBackground(Option<Socket>);

impl Drop for CloseInBackground {
    fn drop(&mut self) {
        let socket = self.0.take();
        // If no thread can be had, the closure is dropped here, and the socket with it.
        let _ = thread::Builder::new().spawn(move || drop(socket));
    }
}
