//! A DHCP client for the moments when the system's own cannot help. Only for the real machine.

mod changes;
mod client;
pub(crate) mod frame;
pub(crate) mod lease;
pub(crate) mod leases;
mod reply;
mod socket;
mod temporary;

use std::net::Ipv4Addr;

use anyhow::Result;
use futures_util::future::select_all;
use nix::net::if_::if_nametoindex;
use slog::Logger;

use super::netlink::Netlink;
use crate::network::Nic;
use client::Client;
pub use reply::Reply;
pub use temporary::TemporaryLease;

/// Asks for Azure's wireserver on whichever NICs are up, until an offer names it or this is dropped.
/// It takes no lease and no port, so the system's own client is not disturbed.
pub async fn ask_option_245(nics: &[Nic], log: &Logger) -> Result<Ipv4Addr> {
    let clients = Client::open_all(nics, log)?;
    let asks = clients.iter().map(|client| Box::pin(client.discover(Reply::wireserver)));
    Ok(select_all(asks).await.0)
}

/// For good, unlike a [`TemporaryLease`].
pub async fn bring_up(nics: &[Nic]) -> Result<()> {
    let netlink = Netlink::connect()?;
    for index in nics.iter().filter_map(|nic| if_nametoindex(nic.name.as_str()).ok()) {
        netlink.set_up(index, true).await?;
    }
    Ok(())
}

/// Whether this can be the address of one host.
pub fn is_unicast(address: Ipv4Addr) -> bool {
    !(address.is_unspecified() || address.is_multicast() || address.is_broadcast())
}
