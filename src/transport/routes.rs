//! Waits for the system's own network, which is still coming up when the online stage starts.

use std::time::Duration;

use slog::info;

use super::retry::poll_until;
use crate::config::Context;

const POLL: Duration = Duration::from_millis(50);
/// A switch port can take 50 s to forward.
const NETWORK_WAIT: Duration = Duration::from_secs(60);
/// Some networks have no gateway.
const GATEWAY_WAIT: Duration = Duration::from_secs(2);

/// Says whether there is a route, or no reason to wait for one.
pub async fn wait_for_route(context: &Context, limit: Duration) -> bool {
    let machine = &context.machine;
    let has_route = || {
        let ipv4 = machine.text("proc/net/route").is_none_or(|table| table.lines().count() > 1);
        ipv4 || machine.text("proc/net/if_inet6").is_some_and(|table| {
            table.lines().any(|line| line.starts_with(['2', '3']) || line.starts_with("fd"))
        })
    };
    let is_ready = || !machine.is_real() || machine.nics().is_empty() || has_route();
    context.deadline().within(limit).bound(poll_until(POLL, is_ready)).await.is_some()
}

/// For work that cannot try again by itself, as a user's command cannot.
pub async fn wait_for_gateway(context: &Context) -> bool {
    let machine = &context.machine;
    let has_gateway =
        || !machine.is_real() || machine.ipv4_routes().iter().any(|(_, to)| to.is_unspecified());
    if !has_gateway() {
        info!(context.log, "waiting for a network, as user-data has boot commands or downloads");
    }
    let has_route = wait_for_route(context, NETWORK_WAIT.min(context.deadline().remaining() / 2)).await;
    if has_route {
        context.deadline().within(GATEWAY_WAIT).bound(poll_until(POLL, has_gateway)).await;
    }
    has_route
}
