//! Pre-provisioning: Azure boots a VM before it has a customer, and holds it in a pool without end.

use std::future::pending;
use std::time::Duration;

use anyhow::{Context as _, Result};
use slog::{debug, info, warn};
use tokio::time::{sleep, timeout};

use super::disc::Disc;
use super::discovery::discover;
use super::imds::{self, Imds};
use super::{EARLY_FETCH_WAIT, network, own_lease, proxy_agent, report};
use crate::base::{Deadline, Severity, keywords, log};
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::Request;
use crate::system::{Machine, Root, Writer};
use crate::transport::dhcp::TemporaryLease;
use crate::transport::http;
use crate::transport::retry::{RetryPolicy, poll_until};

/// There from the report that joins the pool until the customer's.
pub const MARKER: &str = "/var/lib/firstlight/azure-pool";
const NIC_POLL: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_secs(1);
const LEASE_ROUND: Duration = Duration::from_secs(30);
const SOURCE: &str = "IMDS's reprovisiondata";
const ASSIGNED: &str = "assigned";

keywords!(
    /// Where the disc and IMDS differ, the later one here wins.
    Kind { Running = "Running", OsDisk = "PreprovisionedOSDisk", Savable = "Savable" }
);

/// How far a pooled VM has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// It has yet to report that it can join the pool.
    Entering(Kind),
    Waiting(Kind),
    /// It has a customer, whose settings IMDS serves until the next report.
    Assigned(Kind),
}

impl Place {
    /// `has_owner`: this VM has been provisioned, so nothing may hold it again.
    pub fn find(root: &Root, disc: Option<&Disc>, has_owner: bool) -> Option<Self> {
        let on_disc = disc.and_then(|disc| disc.settings.preprovisioned);
        let marker = root.text(MARKER);
        let mut words = marker.split_whitespace();
        match words.next().and_then(|word| word.parse().ok()) {
            // Beside a customer's own disc, the marker came with the image.
            _ if disc.is_some() && on_disc.is_none() => None,
            Some(kind) if has_owner || words.next() == Some(ASSIGNED) => Some(Self::Assigned(kind)),
            Some(kind) => Some(Self::Waiting(kind)),
            None => on_disc.filter(|_| !has_owner).map(Self::Entering),
        }
    }

    pub fn kind(self) -> Kind {
        let (Self::Entering(kind) | Self::Waiting(kind) | Self::Assigned(kind)) = self;
        kind
    }

    /// Why only `apply` can go on, if that is so.
    pub fn refusal(self) -> Option<String> {
        let cause = format!("this is a pre-provisioned VM ({}) with no customer yet", self.kind());
        (!matches!(self, Self::Assigned(_))).then(|| cause + "; only `firstlight apply` waits for one")
    }
}

/// Gives the customer's settings, which stand in for the disc. `placeholder` is the pool's own disc.
pub async fn leave(
    request: Request<'_>,
    place: Place,
    placeholder: Option<&Disc>,
    instance: &mut Instance,
) -> Result<Option<Disc>> {
    let context = request.context;
    let settings = if let Place::Assigned(kind) = place {
        // They are gone if only the marker's removal was lost.
        let half = context.deadline().remaining() / 2;
        let is_last_chance = request.network_is_up && request.wants.first_report;
        let wait = if is_last_chance { half } else { half.min(EARLY_FETCH_WAIT) };
        let settings = timeout(wait, poll(context, kind)).await.ok().transpose()?;
        if settings.is_none() && is_last_chance {
            instance.report(
                Severity::Warning,
                SOURCE,
                "it did not come, so any password and custom data are missing",
            );
        }
        settings
    } else {
        let stay = async {
            let kind = match place {
                Place::Entering(kind) => enter(context, kind, placeholder).await?,
                _ => place.kind(),
            };
            say(context, "waiting for a customer");
            let settings = poll(context, kind).await?;
            mark(context, &format!("{kind} {ASSIGNED}"));
            log::tell_systemd("");
            anyhow::Ok(settings)
        };
        Some(context.off_the_clock(stay).await?)
    };
    Ok(settings.and_then(|bytes| Disc::parse(SOURCE.into(), bytes, instance)))
}

/// Once the customer's report is accepted.
pub fn forget(root: &Root) -> Result<()> {
    Writer::new(root).remove(MARKER).map(drop).with_context(|| format!("removing {MARKER}"))
}

/// Reports Ready, and waits for the sign that the VM has been taken from the pool.
async fn enter(context: &Context, kind: Kind, placeholder: Option<&Disc>) -> Result<Kind> {
    let Context { config, log, machine, .. } = context;
    say(context, "joining the pool");
    let lease = if own_lease::is_routed(context) { None } else { connect(context, kind).await };
    proxy_agent::wait(context, placeholder).await?;
    let client = &http::client()?;
    let for_imds = RetryPolicy::until(Deadline::after(config.timeout), log);
    let document = Imds::new(client, config.azure_imds).instance(&for_imds, |_| ()).await;
    let in_imds = document.ok().and_then(|document| imds::pool_type(&document)?.parse().ok());
    let kind = in_imds.map_or(kind, |in_imds| kind.max(in_imds));

    let endless = &RetryPolicy::until(Deadline::never(), log);
    let wire =
        discover(client, context, lease.as_ref().and_then(TemporaryLease::wireserver), endless).await?;
    let link = Link::primary(machine);
    report::tell_host(context, None, Some(kind), None);
    placeholder.inspect(|disc| disc.eject(context));
    let is_removed = || link.as_ref().is_some_and(|link| link.is_gone(machine));
    tokio::select! {
        outcome = wire.report(None, endless) => outcome?,
        // The NIC can be gone before the reply arrives.
        () = poll_until(NIC_POLL, is_removed), if kind == Kind::Savable => {}
    }
    if kind == Kind::OsDisk {
        say(context, "waiting to be powered off");
        return pending().await;
    }
    mark(context, kind.as_str());
    if kind == Kind::Running {
        say(context, "waiting for the move to the customer's network");
        poll_until(NIC_POLL, || link.as_ref().is_none_or(|link| link.has_moved(machine))).await;
    }
    // Where the NIC is gone, so is the lease.
    drop(lease);
    if kind == Kind::Savable {
        say(context, "waiting for the NIC to be replaced");
        poll_until(NIC_POLL, || link.is_none() || is_removed()).await;
    }
    Ok(kind)
}

async fn poll(context: &Context, kind: Kind) -> Result<Vec<u8>> {
    let mut needs_lease = !own_lease::is_routed(context);
    loop {
        let lease = if needs_lease { connect(context, kind).await } else { None };
        // A new client, since the old one's connection belongs to the old address.
        let outcome = Imds::new(&http::client()?, context.config.azure_imds).customer().await;
        own_lease::release(context, lease).await;
        match outcome {
            Ok(settings) => return Ok(settings),
            Err(failure) => debug!(context.log, "polling IMDS for a customer: {}", failure.cause),
        }
        needs_lease = true;
        sleep(PAUSE).await;
    }
}

/// Tries until there is a lease, or the system has a route of its own. A `Savable` VM's NICs arrive one by one.
async fn connect(context: &Context, kind: Kind) -> Option<TemporaryLease> {
    loop {
        let nics = context.machine.nics();
        let others_come = poll_until(NIC_POLL, || context.machine.nics() != nics);
        let round = async {
            // The endless deadline gives the address an endless life.
            match timeout(LEASE_ROUND, own_lease::acquire(context, Deadline::never())).await {
                Ok(None) => return Some(None),
                Ok(Some(Ok(lease))) if lease.is_primary() || kind != Kind::Savable => {
                    return Some(Some(lease));
                }
                other => drop(other),
            }
            sleep(PAUSE).await;
            own_lease::is_routed(context).then_some(None)
        };
        tokio::select! {
            outcome = round => if let Some(lease) = outcome { return lease },
            () = others_come => {}
        }
    }
}

/// A NIC as it was. The kernel counts its events, so none is missed between two looks.
struct Link {
    name: String,
    index: u64,
    carrier_changes: Option<u64>,
}

impl Link {
    fn primary(machine: &Machine) -> Option<Self> {
        Self::named(
            machine,
            &network::primary_nic(machine).or_else(|| machine.nics().into_iter().next())?.name,
        )
    }

    fn named(machine: &Machine, name: &str) -> Option<Self> {
        let number = |file: &str| machine.text(&format!("sys/class/net/{name}/{file}"))?.parse().ok();
        Some(Self {
            name: name.to_owned(),
            index: number("ifindex")?,
            carrier_changes: number("carrier_changes"),
        })
    }

    fn is_gone(&self, machine: &Machine) -> bool {
        Self::named(machine, &self.name).is_none_or(|now| now.index != self.index)
    }

    /// Whether it has gone down and come up again.
    fn has_moved(&self, machine: &Machine) -> bool {
        let now = Self::named(machine, &self.name).and_then(|now| now.carrier_changes);
        self.is_gone(machine) || self.carrier_changes.is_none_or(|then| now >= Some(then + 2))
    }
}

/// Without the marker a restart would report again, which is no reason to fail now.
fn mark(Context { root, log, .. }: &Context, text: &str) {
    if let Err(error) = Writer::new(root).write(MARKER, format!("{text}\n").as_bytes(), 0o644, None) {
        warn!(log, "cannot write {MARKER}: {error}");
    }
}

fn say(context: &Context, doing: &str) {
    let notice = format!("pre-provisioned by Azure: {doing}");
    info!(context.log, "{notice}");
    log::tell_systemd(&notice);
}
