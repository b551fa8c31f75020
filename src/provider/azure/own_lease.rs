//! A DHCP lease of our own, for when the system has none.

use anyhow::Result;
use slog::{debug, info};

use super::report;
use crate::base::Deadline;
use crate::config::Context;
use crate::provider::Request;
use crate::transport::dhcp::TemporaryLease;
use crate::transport::http;

pub fn is_routed(Context { config, .. }: &Context) -> bool {
    [config.azure_imds, config.azure_wireserver].into_iter().any(http::is_routed)
}

/// Trouble goes into the KVP pool at once: without a network, that is all that the host can learn.
pub async fn take(Request { context, wants, .. }: Request<'_>, deadline: Deadline) -> Option<TemporaryLease> {
    let lease = acquire(context, deadline).await?;
    let trouble = match &lease {
        Ok(lease) if lease.is_primary() => None,
        Ok(_) => Some("the only DHCP lease has no route to IMDS, as on a secondary NIC".to_owned()),
        Err(error) => Some(format!("{error:#}")),
    };
    if let Some(trouble) = trouble {
        debug!(context.log, "the temporary lease: {trouble}");
        if wants.provisioning {
            report::tell_host(context, None, None, Some(&trouble));
        }
    }
    lease.ok()
}

/// `None` on a machine that must not be touched.
pub async fn acquire(
    Context { machine, log, .. }: &Context,
    deadline: Deadline,
) -> Option<Result<TemporaryLease>> {
    if machine.is_real() { Some(TemporaryLease::acquire(&machine.nics(), deadline, log).await) } else { None }
}

pub async fn release(context: &Context, lease: Option<TemporaryLease>) {
    if let Some(lease) = lease
        && let Err(error) = lease.release().await
    {
        info!(context.log, "the temporary DHCP lease stays until it runs out: {error:#}");
    }
}
