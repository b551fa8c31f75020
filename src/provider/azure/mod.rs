//! Azure and Azure Stack Hub, as one implementation that uses whichever sources answer.

mod certificates;
mod combine;
mod disc;
mod discovery;
mod imds;
mod kvp;
pub mod leases;
mod network;
mod ovf;
mod sources;
mod waagent;
mod wireserver;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use slog::{debug, info};

use super::identity::{Identity, Rule};
use super::{Applied, Evidence, Fetched, Provider, Readiness, Reported, Reporter, Request};
use crate::base::{Deadline, Severity, Stage, one_line, quote};
use crate::config::Context;
use crate::instance::Instance;
use crate::transport::dhcp::TemporaryLease;
use crate::transport::http;
use crate::transport::retry::RetryPolicy;
use disc::Disc;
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

impl Reporter for Azure {
    fn reports_failure(&self) -> bool {
        true
    }

    fn acknowledge<'a>(&'a mut self, context: &'a Context, applied: Applied<'a>) -> Reported<'a> {
        Box::pin(async move {
            let Some(instance) = applied.stored else { return Ok(String::new()) };
            waagent::hand_over(context, self.disc.as_ref(), instance)
        })
    }

    fn checks_in_at(&self, stage: Stage, _: Option<&Instance>) -> bool {
        stage == Stage::Online
    }

    fn check_in<'a>(&'a mut self, context: &'a Context, report: Readiness<'a>) -> Reported<'a> {
        Box::pin(async move {
            if !matches!(self.wire, Some(Ok(_))) && self.refusal.is_none() {
                let disc = disc::find(context, &mut Instance::default()).ok().flatten();
                self.refusal = disc.and_then(|disc| disc.settings.preprovisioned).as_deref().map(refusal);
            }
            let failure = self.refusal.as_deref().or(report.failure);
            let instance_id = report.instance.and_then(|instance| instance.id.clone());
            let vm_id = instance_id.or_else(|| Identity::of(&context.machine).azure_vm_id());
            // First, because the host collects it when the health report arrives.
            if let Err(error) = kvp::report(&context.root, vm_id.as_deref(), failure) {
                info!(context.log, "no KVP report was written: cannot write {}: {error:#}", kvp::POOL);
            }
            let policy = RetryPolicy::until(report.deadline, &context.log);
            let wire = match self.wire.take() {
                Some(Ok(wire)) => wire,
                failed => {
                    if let Some(Err(error)) = failed {
                        discovery::wait_to_ask_again(error, report.deadline).await?;
                    }
                    discovery::discover(&http::client()?, context, None, &policy).await?
                }
            };
            wire.report(failure, &policy).await?;
            let state = if failure.is_some() { "ProvisioningFailed" } else { "Ready" };
            Ok(format!("{state} to {}", host(wire.address)))
        })
    }
}

impl Azure {
    pub fn stack() -> Self {
        Self { is_stack: true, ..Self::default() }
    }

    async fn read(&mut self, request: Request<'_>) -> Result<Fetched> {
        let Request { context, earlier, .. } = request;
        let mut instance = Instance::default();
        let mut disc = disc::find(context, &mut instance)?;
        self.refuse_placeholders(disc.as_ref())?;
        let mut identity = Identity::of(&context.machine);
        // Without DMI, a disc is the sign of a new deployment.
        let seems_known =
            earlier.is_some_and(|earlier| identity.is_same(Rule::Azure, earlier).unwrap_or(disc.is_none()));
        if seems_known && disc.is_none() && !request.network_is_up {
            return Ok(Fetched::NeedsNetwork);
        }

        let had_login = earlier
            .is_some_and(|earlier| !earlier.ssh_keys.is_empty() || earlier.ssh_password_auth == Some(true));
        let is_later_boot = seems_known && disc.is_none() && had_login;
        let mut answers = Answers::default();
        let mut lease = self.ask(request, disc.as_ref(), is_later_boot, &answers).await?;
        if let Some(at_stake) = answers.only_on_disc().filter(|_| disc.is_none() && !seems_known) {
            instance.provisional = !request.network_is_up;
            if request.network_is_up && request.wants.check_in {
                disc = disc::wait_for(context, at_stake, &mut instance).await;
            }
            // The disc changes which certificates count, if any do.
            if disc.is_some() {
                self.refuse_placeholders(disc.as_ref())?;
                answers = Answers::default();
                lease = self.ask(request, disc.as_ref(), false, &answers).await?.or(lease);
            }
        }
        let fetched = self.assemble(request, instance, disc.as_ref(), &answers, &mut identity);
        // Not before now: its routes show which NIC is the primary one.
        if let Some(lease) = lease
            && let Err(error) = lease.release().await
        {
            info!(context.log, "the temporary DHCP lease stays until it runs out: {error:#}");
        }
        (self.wire, self.disc) = (answers.wire.into_inner(), disc);
        fetched
    }

    async fn ask(
        &self,
        request: Request<'_>,
        disc: Option<&Disc>,
        is_later_boot: bool,
        answers: &Answers,
    ) -> Result<Option<TemporaryLease>> {
        let Request { context, network_is_up, wants, .. } = request;
        let Context { config, log, .. } = context;
        let client = &http::client()?;
        let mut deadline = context.deadline;
        let is_routed = || [config.azure_imds, config.azure_wireserver].into_iter().any(http::is_routed);
        let mut lease = None;
        if !network_is_up {
            if !is_routed() {
                lease = temporary_lease(context, deadline.within(EARLY_LEASE_WAIT)).await;
                if lease.is_none() {
                    return Ok(None);
                }
            }
            deadline = deadline.within(EARLY_FETCH_WAIT);
        } else if wants.check_in {
            let left = deadline.remaining();
            deadline = deadline.within(left - (left / 5).min(REPORT_RESERVE));
        }
        let policy = &RetryPolicy::until(deadline, log);
        let own_lease = lease.as_ref().and_then(TemporaryLease::wireserver);
        let is_stack = self.is_stack;
        let sources = Sources { request, client, disc, own_lease, is_stack, is_later_boot, policy, answers };
        // A clone's network files name its parent's MAC, so its own DHCP client may never start.
        let take_own_lease = async {
            tokio::time::sleep(OWN_LEASE_AFTER).await;
            if network_is_up && wants.check_in && !is_routed() {
                lease = temporary_lease(context, deadline).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = sources.ask() => Ok(lease),
            never = take_own_lease => never,
        }
    }

    fn assemble(
        &mut self,
        request: Request<'_>,
        mut instance: Instance,
        disc: Option<&Disc>,
        answers: &Answers,
        identity: &mut Identity,
    ) -> Result<Fetched> {
        let Request { context, earlier, network_is_up, .. } = request;
        let document = answer(&answers.imds);
        let kind = document.and_then(|document| imds::text(document, "extended.compute.ppsType"));
        self.refuse_preprovisioned(kind.filter(|kind| *kind != "None"))?;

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

        let vm_id = document.and_then(|document| imds::text(document, "compute.vmId"));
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

    fn refuse_placeholders(&mut self, disc: Option<&Disc>) -> Result<()> {
        self.refuse_preprovisioned(disc.and_then(|disc| disc.settings.preprovisioned.as_deref()))
    }

    fn refuse_preprovisioned(&mut self, kind: Option<&str>) -> Result<()> {
        let Some(kind) = kind else { return Ok(()) };
        bail!("{}", self.refusal.insert(refusal(kind)))
    }
}

fn refusal(kind: &str) -> String {
    format!("this is a pre-provisioned VM of type {}, which is not supported", quote(kind))
}

async fn temporary_lease(context: &Context, deadline: Deadline) -> Option<TemporaryLease> {
    if !context.machine.is_real() {
        return None;
    }
    let acquired = TemporaryLease::acquire(&context.machine.nics(), deadline, &context.log).await;
    acquired.inspect_err(|error| debug!(context.log, "no temporary DHCP lease: {error:#}")).ok()
}

/// An endpoint for messages, without the usual port.
fn host(address: SocketAddr) -> String {
    if address.port() == 80 { address.ip().to_string() } else { address.to_string() }
}
