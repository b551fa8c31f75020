//! Changes to the running kernel's links, addresses and routes. Only for the real machine.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use ipnet::Ipv4Net;
use nix::errno::Errno;
use rtnetlink::packet_route::address::{AddressAttribute, AddressMessage, CacheInfo};
use rtnetlink::packet_route::link::{LinkFlags, LinkMessage};
use rtnetlink::packet_route::route::{RouteMessage, RouteScope};
use rtnetlink::{AddressMessageBuilder, Handle, LinkUnspec, LinkWireguard, RouteMessageBuilder};
use tokio::task::JoinHandle;

pub struct Netlink {
    handle: Handle,
    connection: JoinHandle<()>,
}

/// An IPv4 address of a link.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub network: Ipv4Net,
    times: CacheInfo,
}

impl Address {
    fn from_message(message: &AddressMessage) -> Option<Self> {
        let (mut local, mut times) = (None, CacheInfo::default());
        for attribute in &message.attributes {
            match attribute {
                AddressAttribute::Local(IpAddr::V4(address)) => local = Some(*address),
                AddressAttribute::CacheInfo(info) => times = *info,
                _ => {}
            }
        }
        Some(Self { network: Ipv4Net::new(local?, message.header.prefix_len).ok()?, times })
    }

    /// Whether nobody has renewed it, or removed it and added it again.
    pub fn is_untouched_since(&self, earlier: &Self) -> bool {
        // The stamp counts only hundredths of a second.
        self.times.tstamp == earlier.times.tstamp && self.times.ifa_valid <= earlier.times.ifa_valid
    }
}

impl Netlink {
    pub fn connect() -> Result<Self> {
        let (connection, handle, _) = rtnetlink::new_connection().context("opening a netlink socket")?;
        Ok(Self { handle, connection: tokio::spawn(connection) })
    }

    /// Renames links from each first name to each second. Two may trade names.
    pub async fn rename(&self, renames: &[(String, String)]) -> Result<()> {
        let mut links = Vec::new();
        for (from, _) in renames {
            let link = self.link(from).await?;
            links.push((link.header.index, link.header.flags.contains(LinkFlags::Up)));
        }
        let mut result = Ok(());
        for ((from, _), (index, _)) in renames.iter().zip(&links) {
            // Older kernels rename only a link that is down.
            let aside = async {
                self.set_up(*index, false).await.and(self.set_name(*index, &format!("renaming{index}")).await)
            };
            result = result.and(aside.await.with_context(|| format!("renaming {from}")));
        }
        for ((from, to), (index, was_up)) in renames.iter().zip(links) {
            if let Err(error) = self.set_name(index, to).await {
                let _ = self.set_name(index, from).await;
                result = result.and(Err(error.context(format!("renaming {from} to {to}"))));
            }
            if was_up {
                result = result.and(self.set_up(index, true).await);
            }
        }
        result
    }

    pub async fn addresses(&self, link: u32) -> Result<Vec<Address>> {
        let messages: Vec<_> =
            self.handle.address().get().set_link_index_filter(link).execute().try_collect().await?;
        Ok(messages.iter().filter_map(Address::from_message).collect())
    }

    /// Adds an address that the kernel removes after `lifetime`.
    pub async fn add_address(&self, link: u32, address: Ipv4Net, lifetime: Duration) -> Result<()> {
        let mut times = CacheInfo::default();
        times.ifa_valid = lifetime.as_secs().try_into()?;
        times.ifa_preferred = times.ifa_valid;
        let mut request = self.handle.address().add(link, address.addr().into(), address.prefix_len());
        request.message_mut().attributes.push(AddressAttribute::CacheInfo(times));
        Ok(request.execute().await?)
    }

    pub async fn delete_address(&self, link: u32, address: Ipv4Net) -> Result<()> {
        let message = AddressMessageBuilder::<Ipv4Addr>::new()
            .index(link)
            .address(address.addr(), address.prefix_len());
        ok_if_already_done(Errno::EADDRNOTAVAIL, self.handle.address().del(message.build()).execute().await)
    }

    pub async fn add_route(&self, route: RouteMessage) -> Result<()> {
        ok_if_already_done(Errno::EEXIST, self.handle.route().add(route).execute().await)
    }

    pub async fn delete_route(&self, route: RouteMessage) -> Result<()> {
        ok_if_already_done(Errno::ESRCH, self.handle.route().del(route).execute().await)
    }

    pub async fn add_wireguard(&self, name: &str) -> Result<u32> {
        self.handle.link().add(LinkWireguard::new(name).build()).execute().await?;
        Ok(self.link(name).await?.header.index)
    }

    /// Gives a point-to-point link our address, and a route to the other end's.
    pub async fn connect_ends(&self, link: u32, own: Ipv4Addr, other: Ipv4Addr) -> Result<()> {
        self.handle.address().add(link, own.into(), 32).execute().await?;
        let route =
            RouteMessageBuilder::<Ipv4Addr>::new().destination_prefix(other, 32).output_interface(link);
        self.add_route(route.scope(RouteScope::Link).build()).await
    }

    pub async fn delete_link(&self, name: &str) -> Result<()> {
        let Ok(link) = self.link(name).await else { return Ok(()) };
        Ok(self.handle.link().del(link.header.index).execute().await?)
    }

    async fn link(&self, name: &str) -> Result<LinkMessage> {
        let found = self.handle.link().get().match_name(name.to_owned()).execute().try_next().await;
        found.ok().flatten().with_context(|| format!("there is no link {name}"))
    }

    pub async fn is_up(&self, name: &str) -> Result<bool> {
        Ok(self.link(name).await?.header.flags.contains(LinkFlags::Up))
    }

    pub async fn set_up(&self, index: u32, up: bool) -> Result<()> {
        let link = LinkUnspec::new_with_index(index);
        Ok(self.handle.link().set(if up { link.up() } else { link.down() }.build()).execute().await?)
    }

    async fn set_name(&self, index: u32, name: &str) -> Result<()> {
        let link = LinkUnspec::new_with_index(index).name(name.to_owned());
        Ok(self.handle.link().set(link.build()).execute().await?)
    }
}

impl Drop for Netlink {
    /// A request that is still queued must not be sent after its caller has gone.
    fn drop(&mut self) {
        self.connection.abort();
    }
}

/// Success, also when the kernel answers with the `errno` that means that there was nothing to do.
fn ok_if_already_done(errno: Errno, result: Result<(), rtnetlink::Error>) -> Result<()> {
    match result {
        Err(rtnetlink::Error::NetlinkError(error)) if error.raw_code().abs() == errno as i32 => Ok(()),
        other => Ok(other?),
    }
}
