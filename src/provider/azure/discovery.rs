//! Finds the WireServer. All candidates are tried together, the likeliest with a head start.

use std::collections::BTreeSet;
use std::future::pending;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use reqwest::Client;
use slog::{debug, info};
use tokio::time::sleep;

use super::wireserver::WireServer;
use crate::base::Deadline;
use crate::config::Context;
use crate::transport::dhcp::{self, leases};
use crate::transport::retry::{GaveUp, RetryPolicy};

/// Also how often the lease files are read again: the system's DHCP client may still be at work.
const HEAD_START: Duration = Duration::from_millis(200);
const FALLBACK: &str = "the fallback address";

/// Why each candidate was given up.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(GaveUp::to_string).collect::<Vec<_>>().join("; "))]
struct NotFound(Vec<GaveUp>);

/// Waits out any `Retry-After` of a failed discovery, or fails again if that would take until the deadline.
pub async fn wait_to_ask_again(error: anyhow::Error, deadline: Deadline) -> Result<()> {
    let failures = error.downcast_ref::<NotFound>().into_iter().flat_map(|not_found| &not_found.0);
    match failures.map(|gave_up| gave_up.not_before).max() {
        Some(not_before) if not_before > deadline => return Err(error),
        Some(not_before) => sleep(not_before.remaining()).await,
        None => {}
    }
    Ok(())
}

/// `own_lease` is option 245 of a lease that Firstlight took itself.
pub async fn discover(
    client: &Client,
    context: &Context,
    own_lease: Option<Ipv4Addr>,
    policy: &RetryPolicy,
) -> Result<WireServer> {
    let log = &context.log;
    let started = Instant::now();
    let mut query = pin!(ask_dhcp(context).fuse());
    let mut asked = own_lease;
    let mut tried = BTreeSet::new();
    let mut probes = FuturesUnordered::new();
    let mut failures = Vec::new();
    loop {
        if !policy.has_ended() || tried.is_empty() {
            for (address, origin) in candidates(context, asked, started.elapsed() >= HEAD_START) {
                if tried.insert(address) {
                    probes.push(async move {
                        (WireServer::connect(client, address, &origin, policy).await, origin)
                    });
                }
            }
        }
        // Candidates that refuse for good leave a moment for the others to join.
        if probes.is_empty() && (policy.has_ended() || started.elapsed() >= HEAD_START * 5) {
            bail!(NotFound(failures));
        }
        tokio::select! {
            Some((outcome, origin)) = probes.next() => match outcome {
                Ok(wire) => {
                    let host = super::host(wire.address);
                    match origin == FALLBACK {
                        true => info!(log, "no DHCP lease led to the WireServer; using {origin}, {host}"),
                        false => debug!(log, "the WireServer is {host}, by {origin}"),
                    }
                    return Ok(wire);
                }
                Err(gave_up) => failures.push(gave_up),
            },
            address = &mut query => asked = Some(address),
            () = sleep(HEAD_START) => {}
        }
    }
}

/// Option 245 from a query of our own. It never returns if there is none.
async fn ask_dhcp(Context { machine, log, .. }: &Context) -> Ipv4Addr {
    sleep(HEAD_START).await;
    if machine.is_real() {
        match dhcp::ask_option_245(&machine.nics(), log).await {
            Ok(address) => return address,
            Err(error) => debug!(log, "no DHCP query of our own: {error:#}"),
        }
    }
    pending().await
}

/// The addresses from this boot's DHCP. With `all`, or if there are none, also older leases and the fallback.
fn candidates(context: &Context, asked: Option<Ipv4Addr>, all: bool) -> Vec<(SocketAddr, String)> {
    let (fresh, old): (Vec<_>, Vec<_>) = leases::candidates(&context.machine, leases::Wanted::Wireserver)
        .into_iter()
        .partition(|lease| lease.fresh);
    let from_lease = |lease: leases::Candidate| ((lease.address, 80).into(), lease.origin);
    let own = asked.map(|address| ((address, 80).into(), "our own DHCP query".to_owned()));
    let mut candidates: Vec<(SocketAddr, String)> =
        own.into_iter().chain(fresh.into_iter().map(from_lease)).collect();
    if all || candidates.is_empty() {
        candidates.extend(old.into_iter().map(from_lease));
        candidates.push((context.config.azure_wireserver, FALLBACK.to_owned()));
    }
    candidates
}
