//! What a temporary lease changes in the kernel, and how that is undone.
//!
//! The address is a /32 and the routes have a metric of their own. A DHCP client that starts meanwhile
//! thus adds its own beside them, rather than finding them present and losing them when we leave.

use std::net::Ipv4Addr;
use std::time::Duration;
use std::{mem, thread};

use anyhow::Result;
use rtnetlink::RouteMessageBuilder;
use rtnetlink::packet_route::route::{RouteMessage, RouteProtocol, RouteScope};

use super::lease::Route;
use crate::transport::netlink::{Address, Netlink};

/// Above those of the network managers, so that their routes win.
const METRIC: u32 = 1_000_245;

enum Change {
    LinkUp(u32),
    /// `as_added` tells later whether another program has touched it.
    Address {
        link: u32,
        address: Ipv4Addr,
        as_added: Option<Address>,
    },
    Route(RouteMessage),
}

/// Each change is noted before it is made, so that none escapes when a future is dropped midway.
pub struct Changes {
    netlink: Netlink,
    made: Vec<Change>,
}

impl Changes {
    pub fn begin() -> Result<Self> {
        Ok(Self { netlink: Netlink::connect()?, made: Vec::new() })
    }

    pub async fn bring_up(&mut self, link: u32) -> Result<()> {
        self.made.push(Change::LinkUp(link));
        self.netlink.set_up(link, true).await
    }

    pub async fn add_address(&mut self, link: u32, address: Ipv4Addr, lifetime: Duration) -> Result<()> {
        if self.host_address(link, address).await?.is_some() {
            return Ok(());
        }
        self.made.push(Change::Address { link, address, as_added: None });
        self.netlink.add_address(link, address.into(), lifetime).await?;
        let added = self.host_address(link, address).await?;
        if let Some(Change::Address { as_added, .. }) = self.made.last_mut() {
            *as_added = added;
        }
        Ok(())
    }

    /// The kernel removes the route together with `source`, also when that expires.
    pub async fn add_route(&mut self, link: u32, source: Ipv4Addr, route: &Route) -> Result<()> {
        let message = RouteMessageBuilder::<Ipv4Addr>::new()
            .destination_prefix(route.to.addr(), route.to.prefix_len())
            .output_interface(link)
            .pref_source(source)
            .protocol(RouteProtocol::Dhcp)
            .priority(METRIC);
        let message = match route.via {
            Some(gateway) => message.gateway(gateway).build(),
            None => message.scope(RouteScope::Link).build(),
        };
        self.made.push(Change::Route(message.clone()));
        self.netlink.add_route(message).await
    }

    /// Goes on after a failure, and returns the first.
    pub async fn undo(&mut self) -> Result<()> {
        let mut result = Ok(());
        while let Some(change) = self.made.last() {
            result = result.and(self.undo_one(change).await);
            self.made.pop();
        }
        result
    }

    async fn undo_one(&self, change: &Change) -> Result<()> {
        match *change {
            Change::Route(ref route) => self.netlink.delete_route(route.clone()).await,
            Change::Address { link, address, as_added } => match self.host_address(link, address).await? {
                Some(now) if as_added.is_none_or(|then| now.is_untouched_since(&then)) => {
                    self.netlink.delete_address(link, now.network).await
                }
                _ => Ok(()),
            },
            // An address that is left means that another program now uses the link.
            Change::LinkUp(link) if self.netlink.addresses(link).await?.is_empty() => {
                self.netlink.set_up(link, false).await
            }
            Change::LinkUp(_) => Ok(()),
        }
    }

    async fn host_address(&self, link: u32, address: Ipv4Addr) -> Result<Option<Address>> {
        Ok(self.netlink.addresses(link).await?.into_iter().find(|found| found.network == address.into()))
    }
}

impl Drop for Changes {
    fn drop(&mut self) {
        if self.made.is_empty() {
            return;
        }
        // Nothing can be awaited here, so another thread's runtime does the work.
        let made = mem::take(&mut self.made);
        let undo = move || -> Result<()> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
            runtime.block_on(async { Self { netlink: Netlink::connect()?, made }.undo().await })
        };
        let _ = thread::Builder::new().spawn(undo).map(thread::JoinHandle::join);
    }
}
