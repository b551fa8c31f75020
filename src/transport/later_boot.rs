//! How long to wait for a server that an earlier boot has read already.

use std::time::Duration;

use super::routes;
use crate::base::Deadline;
use crate::config::Context;

/// The machine works as it is, so a server that is down gets only this.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// The online stage starts while the system's DHCP client is still at work.
const ROUTE_WAIT: Duration = Duration::from_secs(10);

/// A few seconds from the moment when the machine has a network.
pub async fn deadline(context: &Context) -> Deadline {
    routes::wait_for_route(context, ROUTE_WAIT).await;
    context.deadline().within(TIME_LIMIT)
}
