//! Azure and Azure Stack Hub, as one implementation that uses whichever sources answer.

mod certificates;
mod combine;
mod disc;
mod discovery;
pub(super) mod fuzzing;
mod imds;
mod kvp;
pub mod network;
mod ovf;
mod own_lease;
pub mod pool;
mod proxy_agent;
mod report;
mod sources;
mod waagent;
mod wireserver;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::future::LocalBoxFuture;
use slog::info;

use super::identity::{Identity, Rule};
use super::{Evidence, Fetched, Provider, Reporter, Request};
use crate::base::{Deadline, Severity, one_line, quote};
use crate::config::Context;
use crate::instance::Instance;
use crate::transport::dhcp::TemporaryLease;
use crate::transport::http;
use crate::transport::retry::RetryPolicy;
use disc::Disc;
use pool::Place;
use sources::{Answers, Sources, answer};
use wireserver::WireServer;

/// Set on Azure and on Azure Stack, but not by plain Hyper-V.
const ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";
/// The early stage holds up the whole network, so it soon leaves the work to the online stage.
const EARLY_LEASE_WAIT: Duration = Duration::from_secs(3);
const EARLY_FETCH_WAIT: Duration = Duration::from_secs(5);
const OWN_LEASE_AFTER: Duration = Duration::from_secs(15);
/// The most that is kept back from the deadline, so that a failure can still be reported.
const REPORT_RESERVE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Azure {
    is_stack: bool,
    has_read: bool,
    /// From the fetch, so that the report needs no round trip but its own.
    wire: Option<Result<WireServer>>,
    disc: Option<Disc>,
    /// Why this machine must not be reported as Ready.
    refusal: Option<String>,
}

impl Provider for Azure {
    fn name(&self) -> &'static str {
        if self.is_stack { "azurestack" } else { "azure" }
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        (kind == Evidence::AssetTag && context.machine.dmi("chassis_asset_tag")? == ASSET_TAG)
            .then(|| "DMI chassis_asset_tag is Azure's".to_owned())
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(self.read(request))
    }

    fn has_local_network_data(&self) -> bool {
        false
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(self)
    }
}

impl Azure {
    pub fn stack() -> Self {
        Self { is_stack: true, ..Self::default() }
    }

    async fn read(&mut self, request: Request<'_>) -> Result<Fetched> {
        let Request { context, earlier, network_is_up, wants } = request;
        self.has_read = true;
        let mut instance = Instance { dhcp_registers_hostname: true, ..Instance::default() };
        let mut disc = disc::find(context, &mut instance)?;
        let mut identity = Identity::of(&context.machine);
        // Without DMI, a disc is the sign of a new deployment.
        let seems_known =
            earlier.is_some_and(|earlier| identity.is_same(Rule::Azure, earlier).unwrap_or(disc.is_none()));
        let had_login = earlier
            .is_some_and(|earlier| !earlier.ssh_keys.is_empty() || earlier.ssh_password_auth == Some(true));
        let has_owner = seems_known && !wants.first_report;
        let mut place = Place::find(&context.root, disc.as_ref(), has_owner);
        let (mut was_pooled, mut may_await_disc) = (false, !seems_known);
        // Each round after the first has other settings than the one before: a customer's, or a late disc.
        let (answers, lease) = loop {
            let placeholder = disc.take_if(|disc| disc.settings.preprovisioned.is_some());
            let needs_the_real_boot = place.is_some() || proxy_agent::is_asked_for(disc.as_ref());
            if needs_the_real_boot && context.machine.is_in_initramfs() {
                return Ok(Fetched::NeedsNetwork);
            }
            if let Some(place) = place {
                let left = match place.refusal().filter(|_| !wants.provisioning) {
                    Some(cause) => Err(anyhow!(cause)),
                    None => pool::leave(request, place, placeholder.or(disc).as_ref(), &mut instance).await,
                };
                disc = left.inspect_err(|error| self.refusal = Some(format!("{error:#}")))?;
                (was_pooled, may_await_disc) = (true, false);
            }
            if (seems_known || was_pooled) && disc.is_none() && !network_is_up {
                return Ok(Fetched::NeedsNetwork);
            }
            let answers = Answers::default();
            let is_later_boot = seems_known && disc.is_none() && had_login;
            let lease = self.ask(request, disc.as_ref(), is_later_boot, &answers).await?;
            let pool_type = answers.pool_type().filter(|_| !has_owner && !was_pooled);
            place = pool_type.and_then(|kind| kind.parse().ok()).map(Place::Entering);
            if place.is_none() {
                let at_stake = answers.only_on_disc().filter(|_| disc.is_none() && may_await_disc);
                instance.provisional = at_stake.is_some() && !network_is_up;
                let Some(at_stake) = at_stake.filter(|_| wants.check_in) else { break (answers, lease) };
                disc = disc::wait_for(context, at_stake, &mut instance).await;
                if disc.is_none() {
                    break (answers, lease);
                }
                place = Place::find(&context.root, disc.as_ref(), false);
            }
            own_lease::release(context, lease).await;
        };
        if let Some(kind) = answers.pool_type().filter(|_| was_pooled && disc.is_some()) {
            self.refusal =
                Some(format!("the VM has a customer, but `ppsType` in IMDS is still {}", quote(kind)));
        }
        if let Some(cause) = &self.refusal {
            instance.report(Severity::Error, self.name(), cause);
        }
        let fetched = self.assemble(request, instance, disc.as_ref(), &answers, &mut identity);
        // Not before now: its routes show which NIC is the primary one.
        own_lease::release(context, lease).await;
        (self.wire, self.disc) = (answers.wire.into_inner(), disc);
        fetched
    }

    async fn ask(
        &mut self,
        request: Request<'_>,
        disc: Option<&Disc>,
        is_later_boot: bool,
        answers: &Answers,
    ) -> Result<Option<TemporaryLease>> {
        let Request { context, network_is_up, wants, .. } = request;
        let mut lease = None;
        if !network_is_up && !own_lease::is_routed(context) {
            lease = own_lease::take(request, context.deadline().within(EARLY_LEASE_WAIT)).await;
            if lease.is_none() {
                return Ok(None);
            }
        }
        let (client, is_stack) = (&http::client()?, self.is_stack);
        let own_lease = lease.as_ref().and_then(TemporaryLease::wireserver);
        let ask = async {
            if (wants.provisioning || wants.check_in)
                && let Err(error) = proxy_agent::wait(context, disc).await
            {
                if !network_is_up {
                    return info!(context.log, "{error:#}; the online stage tries again");
                }
                self.refusal = Some(format!("{error:#}"));
            }
            let left = context.deadline().remaining();
            let wait = match (network_is_up, wants.check_in) {
                (false, _) => EARLY_FETCH_WAIT,
                (_, true) => left - (left / 5).min(REPORT_RESERVE),
                _ => left,
            };
            let policy = &RetryPolicy::until(context.deadline().within(wait), &context.log);
            Sources { request, client, disc, own_lease, is_stack, is_later_boot, policy, answers }
                .ask()
                .await;
        };
        // A clone's network files name its parent's MAC, so its own DHCP client may never start.
        let take_own_lease = async {
            tokio::time::sleep(OWN_LEASE_AFTER).await;
            if network_is_up && wants.check_in && !own_lease::is_routed(context) {
                lease =
                    own_lease::take(request, context.deadline().max(Deadline::after(OWN_LEASE_AFTER))).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = ask => Ok(lease),
            never = take_own_lease => never,
        }
    }

    fn assemble(
        &self,
        request: Request<'_>,
        mut instance: Instance,
        disc: Option<&Disc>,
        answers: &Answers,
        identity: &mut Identity,
    ) -> Result<Fetched> {
        let Request { context, earlier, network_is_up, .. } = request;
        let document = answer(&answers.imds);
        let sources = [
            ("the provisioning disc", disc.is_some()),
            ("IMDS", document.is_some()),
            ("the identity endpoint", answer(&answers.stack_name).is_some()),
            ("the WireServer", answer(&answers.wire).is_some()),
        ];
        let answered: Vec<&str> = sources.iter().filter(|source| source.1).map(|source| source.0).collect();
        let failures = answers.failures();
        instance.provisional |= !network_is_up && (document.is_none() || !failures.is_empty());
        if instance.provisional && disc.is_none() {
            return Ok(Fetched::NeedsNetwork);
        }
        if answered.is_empty() {
            let on_disc = instance.problems.iter().map(ToString::to_string);
            bail!("no source answered: {}", on_disc.chain(failures).collect::<Vec<_>>().join("; "));
        }
        instance.source = answered.join(", ");

        let vm_id = document.and_then(|document| document.text_at("compute.vmId"));
        identity.imds_vm_id = vm_id.filter(|id| !id.contains(char::is_control)).map(str::to_ascii_lowercase);
        let before_the_move = earlier.filter(|_| answers.is_existing_disk(disc));
        // User-data is the only way to give such a VM a new owner.
        let goes_on = before_the_move.is_some_and(|earlier| !combine::brings_user_data(answers, earlier));
        identity.set_azure_id(&mut instance, earlier, goes_on);
        if instance.id.is_none() && earlier.is_none() {
            instance.id = answer(&answers.wire).map(|wire| one_line(&wire.goal.instance).into_owned());
        }
        let same =
            earlier.filter(|earlier| disc.is_none() && (instance.id.is_none() || instance.id == earlier.id));
        combine::combine(&mut instance, disc, answers, &context.machine, same);
        if let Some(earlier) = before_the_move {
            instance.admin_user.clone_from(&earlier.admin_user);
        }
        network::restrict(&mut instance, context);

        // Many Stacks have no IMDS, which is no fault.
        let is_expected = self.is_stack || answer(&answers.stack_name).is_some() || instance.provisional;
        for failure in failures {
            let is_harmless = is_expected && (failure.starts_with("IMDS") || !network_is_up);
            let severity = if is_harmless { Severity::Note } else { Severity::Warning };
            instance.report(severity, self.name(), format!("went on without {failure}"));
            instance.incomplete |= !is_harmless;
        }
        Ok(instance.into())
    }
}

/// An endpoint for messages, without the usual port.
fn host(address: SocketAddr) -> String {
    if address.port() == 80 { address.ip().to_string() } else { address.to_string() }
}
