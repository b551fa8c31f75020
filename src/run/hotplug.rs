//! A NIC that has appeared since the boot: waits until the platform describes it, and runs the network step.

use std::time::Duration;

use anyhow::Result;
use slog::{debug, info, warn};

use super::{Finished, Trigger, apply, user_data};
use crate::base::Deadline;
use crate::config::Context;
use crate::instance::Instance;
use crate::network::Mac;
use crate::provider::{self, Fetched, Request, Wants};
use crate::state::Store;
use crate::system::Distribution;

/// A platform plugs the NIC in first, and tells its metadata service afterwards.
const LAG: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// `None` if there is nothing to do.
pub fn hotplug(context: &Context, mac: Mac) -> Result<Option<Finished>> {
    let is_followed = |instance: &Instance| {
        let user_data = user_data::as_stored(context, instance, &Distribution::of(&context.root));
        user_data.config.network.follows_new_nics(context, instance)
    };
    let Some(earlier) = Store(&context.root).load()?.instance.filter(is_followed) else {
        info!(context.log, "new NICs are not configured on this instance");
        return Ok(None);
    };
    let (deadline, mut pause) = (context.deadline().within(LAG), FIRST_PAUSE);
    while !is_described(context, &earlier, mac) {
        if deadline.has_passed() {
            warn!(context.log, "the platform does not describe the NIC {mac}");
            return Ok(None);
        }
        std::thread::sleep(pause.min(deadline.remaining()));
        pause = (pause * 2).min(FIRST_PAUSE * 8);
    }
    context.deadline.set(context.deadline().max(Deadline::after(Duration::from_secs(10))));
    apply(context, Trigger::Chosen, false).map(Some)
}

fn is_described(context: &Context, earlier: &Instance, mac: Mac) -> bool {
    let wants = Wants { network: true, ..Wants::default() };
    let request = Request { context, network_is_up: true, wants, earlier: Some(earlier) };
    let fetched = provider::detect(context, Some(earlier))
        .and_then(|found| found.map(|mut found| provider::fetch(&mut *found.provider, request)).transpose());
    let Ok(Some(Fetched::Instance(instance))) = fetched.inspect_err(|error| debug!(context.log, "{error:#}"))
    else {
        return false;
    };
    let mut interfaces = instance.network.iter().flat_map(|data| &data.network).flat_map(|it| &it.interfaces);
    interfaces.any(|interface| interface.kind.physical().is_some_and(|nic| nic.matches.mac == Some(mac)))
}
