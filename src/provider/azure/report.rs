//! Ready or ProvisioningFailed to the WireServer, and the same to the host through the KVP pool.

use slog::{info, warn};

use super::pool::{self, Place};
use super::{Azure, disc, discovery, host, kvp, proxy_agent, waagent};
use crate::base::{Deadline, Stage};
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::identity::Identity;
use crate::provider::{Applied, Readiness, Reported, Reporter};
use crate::transport::http;
use crate::transport::retry::RetryPolicy;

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
            let Readiness { instance, failure, mut deadline } = report;
            if !self.has_read {
                let left = deadline.remaining();
                self.look_before_reporting(context, instance.is_some()).await;
                deadline = deadline.max(Deadline::after(left));
            }
            let failure = self.refusal.as_deref().or(failure);
            let pool = Place::find(&context.root, None, true).map(Place::kind);
            // First, because the host collects it when the health report arrives.
            let row = tell_host(context, instance.and_then(|instance| instance.id.clone()), pool, failure);
            let policy = RetryPolicy::until(deadline, &context.log);
            let wire = match self.wire.take() {
                Some(Ok(wire)) => wire,
                failed => {
                    if let Some(Err(error)) = failed {
                        discovery::wait_to_ask_again(error, deadline).await?;
                    }
                    discovery::discover(&http::client()?, context, None, &policy).await?
                }
            };
            if let (Some(disc), Some(_), None) = (&self.disc, instance, failure) {
                disc.eject(context);
            }
            wire.report(failure.and(Some(&row)), &policy).await?;
            if failure.is_some() {
                return Ok(format!("ProvisioningFailed to {}", host(wire.address)));
            }
            if let Err(error) = pool::forget(&context.root) {
                warn!(context.log, "{error:#}");
            }
            Ok(format!("Ready to {}", host(wire.address)))
        })
    }
}

impl Azure {
    /// What a fetch in this run would have found against Ready.
    async fn look_before_reporting(&mut self, context: &Context, has_owner: bool) {
        self.disc = disc::find(context, &mut Instance::default()).ok().flatten();
        self.refusal = match Place::find(&context.root, self.disc.as_ref(), has_owner)
            .and_then(Place::refusal)
        {
            None => {
                proxy_agent::wait(context, self.disc.as_ref()).await.err().map(|error| format!("{error:#}"))
            }
            pooled => pooled,
        };
    }
}

/// Puts a row into the KVP pool, and returns it.
pub fn tell_host(
    context: &Context,
    vm_id: Option<String>,
    pool: Option<pool::Kind>,
    failure: Option<&str>,
) -> String {
    let vm_id = vm_id.or_else(|| Identity::of(&context.machine).azure_vm_id());
    let row = kvp::row(vm_id.as_deref(), pool, failure);
    if let Err(error) = kvp::store(&context.root, &row) {
        info!(context.log, "no KVP report was written: cannot write {}: {error:#}", kvp::POOL);
    }
    row
}
