//! The way to a metadata service: its addresses, and a link of our own while the system has none.

use std::cell::Cell;
use std::future::pending;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use anyhow::{Context as _, Result};
use reqwest::Url;
use slog::{debug, info};

use super::Service;
use super::endpoint::Endpoint;
use crate::base::Deadline;
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::image;
use crate::transport::dhcp::leases::{self, Wanted};
use crate::transport::dhcp::{self, TemporaryLease};
use crate::transport::http;
use crate::transport::retry::poll_until;

/// A link-local address is tried on each NIC, and a bare-metal host can have dozens.
const MOST_NICS: usize = 8;
/// For the system's own DHCP client, which may be at work.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// Only the system's own network leads there.
    System,
    Dhcp,
    /// The service is the DHCP server.
    Router,
    /// There is no DHCP server, but any address in 169.254.0.0/16 is answered.
    SelfAssigned,
    /// The addresses are Unix sockets of the machine.
    Socket,
}

pub struct Way<'a> {
    service: &'a Service,
    context: &'a Context,
    addresses: Vec<String>,
    network_is_up: bool,
    is_provisioning: bool,
    /// Of our own lease.
    server: Cell<Option<Ipv4Addr>>,
}

impl<'a> Way<'a> {
    /// By the image's addresses, or else the usual ones. A machine that was read from a usual one goes on asking there.
    pub fn to(
        service: &'a Service,
        context: &'a Context,
        earlier: Option<&Instance>,
        network_is_up: bool,
        is_provisioning: bool,
    ) -> Self {
        let mut addresses = image::metadata_urls(context, service.section);
        let was_read = |usual: &str| {
            earlier.is_some_and(|earlier| earlier.source.starts_with(usual.trim_end_matches(']')))
        };
        let usual = service.addresses.iter().map(|usual| usual.to_string());
        let kept: Vec<_> = usual
            .filter(|usual| addresses.is_empty() || (was_read(usual) && !addresses.contains(usual)))
            .collect();
        addresses.extend(kept);
        Self { service, context, addresses, network_is_up, is_provisioning, server: Cell::new(None) }
    }

    pub fn may_be_made(&self) -> bool {
        !matches!(self.service.link, Link::System | Link::Socket)
            && self.is_provisioning
            && self.context.machine.is_real()
    }

    /// The work runs beside the making of the link: IPv6 needs only a NIC that is up, and there may be no lease.
    pub async fn around<T>(&self, work: impl Future<Output = T>) -> T {
        let mut lease = None;
        let hold = async {
            lease = self.make().await;
            pending().await
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            never = hold => never,
        };
        if let Some(lease) = lease
            && let Err(error) = lease.release().await
        {
            info!(self.context.log, "the temporary address stays until it runs out: {error:#}");
        }
        outcome
    }

    async fn make(&self) -> Option<TemporaryLease> {
        let Context { machine, log, .. } = self.context;
        let grace = Deadline::after(if self.network_is_up { GRACE } else { Duration::ZERO });
        if !self.may_be_made() || grace.bound(poll_until(POLL, || self.is_routed())).await.is_some() {
            return None;
        }
        let (nics, deadline) = (machine.nics(), self.context.last_deadline.max(self.context.deadline()));
        let lease = async {
            // A network manager that has started meanwhile would not bring up a NIC that we took down again.
            if self.network_is_up {
                dhcp::bring_up(&nics).await?;
            }
            match self.service.link {
                Link::SelfAssigned => TemporaryLease::link_local(&nics, deadline).await,
                _ => TemporaryLease::acquire(&nics, deadline, log).await,
            }
        };
        let lease = lease.await.inspect_err(|error| debug!(log, "no link of our own: {error:#}")).ok()?;
        self.server.set(lease.server());
        Some(lease)
    }

    fn is_routed(&self) -> bool {
        let ip = |address: &String| {
            Url::parse(address).ok()?.host_str()?.trim_matches(['[', ']']).parse::<IpAddr>().ok()
        };
        match self.service.link {
            Link::Router => !self.context.machine.ipv4_routes().is_empty(),
            _ => self.addresses.iter().filter_map(ip).any(|ip| http::is_routed((ip, 80).into())),
        }
    }

    pub async fn endpoints(&self, deadline: Deadline) -> Result<Vec<Endpoint<'a>>> {
        let Self { service, context, .. } = *self;
        let mut addresses = self.addresses.clone();
        let mut last_resorts: Vec<String> = service.last_resorts.iter().map(|it| it.to_string()).collect();
        if service.link == Link::Router {
            addresses.extend(self.dhcp_servers(deadline).await.iter().map(|ip| format!("http://{ip}")));
            last_resorts.extend(context.machine.gateway().map(|ip| format!("http://{ip}")));
            last_resorts.retain(|address| !addresses.contains(address));
        }
        let mut endpoints = Vec::new();
        for base in &addresses {
            let mut add = |client, base: &str, name| {
                endpoints.push(Endpoint::new(service, context, client, base, name))
            };
            if service.link == Link::Socket {
                add(http::client_at(&context.machine.path(base))?, "http://localhost", format!("/{base}"));
            } else if base.contains("[fe80:") {
                for nic in context.machine.nics().into_iter().take(MOST_NICS) {
                    add(http::client_on(&nic.name)?, base, base.replace(']', &format!("%{}]", nic.name)));
                }
            } else {
                add(http::client()?, base, base.clone());
            }
        }
        for base in last_resorts {
            let mut endpoint = Endpoint::new(service, context, http::client()?, &base, base.clone());
            endpoint.is_last_resort = true;
            endpoints.push(endpoint);
        }
        Ok(endpoints)
    }

    /// Where the instance was read, or else the first address that has a route.
    pub async fn endpoint_of(&self, instance: Option<&Instance>, deadline: Deadline) -> Result<Endpoint<'a>> {
        let mut endpoints = self.endpoints(deadline).await?;
        let read =
            endpoints.iter().position(|it| instance.is_some_and(|instance| instance.source == it.name));
        let at = read.unwrap_or_default();
        (at < endpoints.len()).then(|| endpoints.swap_remove(at)).context("the service has no address")
    }

    async fn dhcp_servers(&self, deadline: Deadline) -> Vec<Ipv4Addr> {
        let machine = &self.context.machine;
        let known = || {
            let leased = leases::candidates(machine, Wanted::Server).into_iter().map(|lease| lease.address);
            self.server.get().map_or_else(|| leased.collect(), |own| vec![own])
        };
        if machine.is_real() {
            deadline.bound(poll_until(POLL, || self.is_routed())).await;
            // A client writes its lease down a moment after it has used it.
            deadline.within(GRACE).bound(poll_until(POLL, || !known().is_empty())).await;
        }
        known()
    }
}
