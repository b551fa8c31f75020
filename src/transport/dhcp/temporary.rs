//! A lease of our own, for the time before the system's network manager starts.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use slog::{Logger, debug, warn};
use tokio::time::timeout;

use super::changes::Changes;
use super::client::Client;
use super::lease::{Lease, Reach};
use crate::base::Deadline;
use crate::network::Nic;

/// How long after the deadline the kernel removes the address, should we crash.
const SPARE_LIFETIME: Duration = Duration::from_secs(600);

/// Dropping it, or an unfinished [`Self::acquire`], also undoes everything, but blocks and hides errors.
pub struct TemporaryLease {
    changes: Changes,
    wireserver: Option<Ipv4Addr>,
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
        Ok(Self { changes, wireserver: lease.wireserver, reach: lease.reach() })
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
