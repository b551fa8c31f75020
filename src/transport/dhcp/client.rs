//! The DHCP exchanges on one link.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dhcproto::Encodable;
use dhcproto::v4::{DhcpOption, Message, MessageType, OptionCode};
use slog::{Logger, debug};
use tokio::time::{sleep, timeout};

use super::lease::Lease;
use super::reply::{MICROSOFT_ROUTES, Reply, WIRESERVER};
use super::socket::{Link, PacketSocket};
use crate::network::Nic;

/// Short, because a link that has just come up loses what is sent before it has a carrier.
const FIRST_WAIT: Duration = Duration::from_millis(30);
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// How long a server has to confirm its offer.
const REQUEST_WAIT: Duration = Duration::from_secs(2);
/// BOOTP's minimum, below which some relays drop a message.
const SHORTEST_MESSAGE: usize = 300;
const WANTED: [OptionCode; 6] = [
    OptionCode::SubnetMask,
    OptionCode::ClasslessStaticRoute,
    OptionCode::Router,
    OptionCode::DomainNameServer,
    WIRESERVER,
    MICROSOFT_ROUTES,
];

pub struct Client {
    pub link: Link,
    socket: PacketSocket,
    xid: u32,
    log: Logger,
}

impl Client {
    /// At least one client.
    pub fn open_all(nics: &[Nic], log: &Logger) -> Result<Vec<Self>> {
        let links = Link::find(nics)?;
        ensure!(!links.is_empty(), "there is no Ethernet NIC for DHCP");
        let open = |link| {
            let socket = PacketSocket::open(&link).context("opening a packet socket for DHCP")?;
            Ok(Self { link, socket, xid: fastrand::u32(..), log: log.clone() })
        };
        links.into_iter().map(open).collect()
    }

    /// Waits for an offer that `accept` takes.
    pub async fn discover<T>(&self, accept: impl Fn(&Reply) -> Option<T>) -> T {
        let offer = |reply: &Reply| accept(reply).filter(|_| reply.is(MessageType::Offer));
        self.exchange(MessageType::Discover, &[], offer).await
    }

    /// Waits for a lease, starting again when a server refuses or falls silent.
    pub async fn lease(&self) -> Lease {
        let mut pause = FIRST_WAIT;
        loop {
            let started = Instant::now();
            if let Some(lease) = self.take_an_offer().await {
                return lease;
            }
            debug!(self.log, "DHCP on {}: the offer was not confirmed", self.link.name);
            sleep(pause.saturating_sub(started.elapsed())).await;
            pause = longer(pause);
        }
    }

    async fn take_an_offer(&self) -> Option<Lease> {
        let (address, server) = self.discover(|offer| offer.address().zip(offer.server())).await;
        let ack_or_nak = |reply: &Reply| {
            if reply.server().is_some_and(|other| other != server) {
                None
            } else if reply.is(MessageType::Ack) {
                Lease::from_ack(reply).map(Some)
            } else {
                reply.is(MessageType::Nak).then_some(None)
            }
        };
        let choice = [DhcpOption::RequestedIpAddress(address), DhcpOption::ServerIdentifier(server)];
        timeout(REQUEST_WAIT, self.exchange(MessageType::Request, &choice, ack_or_nak)).await.ok()?
    }

    /// Repeats a message until `accept` takes a reply to it.
    async fn exchange<T>(
        &self,
        kind: MessageType,
        options: &[DhcpOption],
        accept: impl Fn(&Reply) -> Option<T>,
    ) -> T {
        let ours = |packet: &[u8]| {
            accept(&Reply::parse(packet).filter(|reply| reply.answers(self.xid, self.link.mac))?)
        };
        let mut wait = FIRST_WAIT;
        loop {
            // A link that is down now may be up for the next try.
            if let Err(error) = self.send(kind, options)
                && wait == FIRST_WAIT
            {
                debug!(self.log, "DHCP on {}: {error}", self.link.name);
            }
            if let Ok(answer) = timeout(wait, self.socket.receive(&ours)).await {
                debug!(self.log, "DHCP on {}: {kind:?} answered", self.link.name);
                return answer;
            }
            wait = longer(wait);
        }
    }

    /// Sends no host name: Azure would put the image's into its DNS.
    fn send(&self, kind: MessageType, options: &[DhcpOption]) -> Result<()> {
        let mut message = Message::default();
        message.set_xid(self.xid).set_chaddr(&self.link.mac);
        let always = [DhcpOption::MessageType(kind), DhcpOption::ParameterRequestList(WANTED.into())];
        for option in always.iter().chain(options) {
            message.opts_mut().insert(option.clone());
        }
        let mut packet = message.to_vec()?;
        packet.resize(packet.len().max(SHORTEST_MESSAGE), 0);
        Ok(self.socket.broadcast(self.link.mac, &packet)?)
    }
}

fn longer(wait: Duration) -> Duration {
    wait.mul_f64(1.4 + fastrand::f64() * 0.2).min(LONGEST_WAIT)
}
