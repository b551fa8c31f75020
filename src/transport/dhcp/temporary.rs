//! A lease of our own, for the time before the system's network manager starts.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use ipnet::Ipv4Net;
use nix::net::if_::if_nametoindex;
use slog::{Logger, debug, warn};
use tokio::time::timeout;

use super::changes::Changes;
use super::client::Client;
use super::lease::{Lease, Reach, Route};
use crate::base::Deadline;
use crate::network::Nic;
use crate::transport::netlink::Netlink;

/// How long after the deadline the kernel removes the address, should we crash.
const SPARE_LIFETIME: Duration = Duration::from_secs(600);

/// Dropping it, or an unfinished [`Self::acquire`], also undoes everything, but blocks and hides errors.
pub struct TemporaryLease {
    changes: Changes,
    wireserver: Option<Ipv4Addr>,
    server: Option<Ipv4Addr>,
    reach: Reach,
}

impl TemporaryLease {
    /// Brings the NICs up, and configures the one that leads to the platform.
    pub async fn acquire(nics: &[Nic], deadline: Deadline, log: &Logger) -> Result<Self> {
        let clients = Client::open_all(nics, log)?;
        let mut changes = Changes::begin()?;
        for Client { link, .. } in clients.iter().filter(|client| !client.link.was_up) {
            if let Err(error) = changes.bring_up(link.index).await {
                warn!(log, "bringing {} up: {error:#}", link.name);
            }
        }
        let (chosen, lease) = best_lease(&clients, deadline).await.with_context(|| {
            let names: Vec<&str> = clients.iter().map(|client| client.link.name.as_str()).collect();
            format!("no DHCP server gave a lease on {}", names.join(", "))
        })?;
        let link = &clients[chosen].link;
        changes
            .add_address(link.index, lease.address, deadline.remaining() + SPARE_LIFETIME)
            .await
            .with_context(|| format!("adding {} to {}", lease.address, link.name))?;
        for route in &lease.routes {
            // The other routes may be enough.
            if let Err(error) = changes.add_route(link.index, lease.address, route).await {
                warn!(log, "adding DHCP's route to {} on {}: {error:#}", route.to, link.name);
            }
        }
        debug!(log, "took the temporary address {} on {}", lease.address, link.name);
        Ok(Self { changes, wireserver: lease.wireserver, server: lease.server, reach: lease.reach() })
    }

    /// A random address in 169.254.0.0/16 on the NIC with the lowest index, for a network that has no server.
    pub async fn link_local(nics: &[Nic], deadline: Deadline) -> Result<Self> {
        let indexes = nics.iter().filter_map(|nic| Some((if_nametoindex(nic.name.as_str()).ok()?, nic)));
        let (index, nic) = indexes.min_by_key(|(index, _)| *index).context("there is no NIC")?;
        let address = Ipv4Addr::new(169, 254, fastrand::u8(1..169), fastrand::u8(1..255));
        let mut changes = Changes::begin()?;
        if !Netlink::connect()?.is_up(&nic.name).await? {
            changes.bring_up(index).await?;
        }
        changes.add_address(index, address, deadline.remaining() + SPARE_LIFETIME).await?;
        changes
            .add_route(index, address, &Route { to: Ipv4Net::new(address, 16)?.trunc(), via: None })
            .await?;
        Ok(Self { changes, wireserver: None, server: None, reach: Reach::OwnRoute })
    }

    pub fn server(&self) -> Option<Ipv4Addr> {
        self.server
    }

    /// Option 245.
    pub fn wireserver(&self) -> Option<Ipv4Addr> {
        self.wireserver
    }

    /// Whether it has the routes that only the primary NIC is given.
    pub fn is_primary(&self) -> bool {
        self.reach == Reach::OwnRoute
    }

    /// Undoes what `acquire` did. The server is not told: the system's client is about to ask for the
    /// same address.
    pub async fn release(mut self) -> Result<()> {
        self.changes.undo().await.context("removing the temporary DHCP lease")
    }
}

/// The best lease and its client's position. The better a lease, the less the other NICs are waited for.
async fn best_lease(clients: &[Client], mut deadline: Deadline) -> Option<(usize, Lease)> {
    let mut pending: FuturesUnordered<_> =
        clients.iter().enumerate().map(|(at, client)| async move { (at, client.lease().await) }).collect();
    let mut leases = Vec::new();
    while let Ok(Some((at, lease))) = timeout(deadline.remaining(), pending.next()).await {
        let time_limit = match lease.reach() {
            Reach::OwnRoute => return Some((at, lease)),
            Reach::DefaultRoute => Duration::from_millis(300),
            Reach::None => Duration::from_secs(2),
        };
        deadline = deadline.within(time_limit);
        leases.push((at, lease));
    }
    leases.into_iter().min_by_key(|(at, lease)| (lease.reach(), *at))
}
