//! How long to wait for a server that an earlier boot has read already.

use std::time::Duration;

use super::retry::poll_until;
use crate::base::Deadline;
use crate::config::Context;

/// The machine works as it is, so a server that is down gets only this.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// The online stage starts while the system's DHCP client is still at work.
const ROUTE_WAIT: Duration = Duration::from_secs(10);

/// A few seconds from the moment when the machine has a network.
pub async fn deadline(context: &Context) -> Deadline {
    let (machine, deadline) = (&context.machine, context.deadline());
    let has_route = || {
        let ipv4 = machine.text("proc/net/route").is_none_or(|table| table.lines().count() > 1);
        ipv4 || machine.text("proc/net/if_inet6").is_some_and(|table| {
            table.lines().any(|line| line.starts_with(['2', '3']) || line.starts_with("fd"))
        })
    };
    let is_ready = || !machine.is_real() || machine.nics().is_empty() || has_route();
    deadline.within(ROUTE_WAIT).bound(poll_until(Duration::from_millis(100), is_ready)).await;
    deadline.within(TIME_LIMIT)
}
