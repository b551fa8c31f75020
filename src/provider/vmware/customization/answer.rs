//! What the host is told about a package.

use std::fs;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use tokio::time::sleep;

use super::{NICS, SETTINGS};
use crate::base::Deadline;
use crate::config::Context;
use crate::instance::NetworkData;
use crate::provider::Applied;
use crate::transport::rpci::Rpci;

/// As long as Tools' own five rounds.
const RECONNECT_WAIT: Duration = Duration::from_secs(25);
const POLL: Duration = Duration::from_millis(50);
const LOG_PATH: &str = "/run/firstlight/status.json";

const RUNNING: u8 = 4;
const DONE: u8 = 5;
const CONNECT_NICS: u8 = 103;
const QUERY_NICS: u8 = 104;

/// With the host's codes.
#[derive(Clone, Copy)]
pub(super) enum Failure {
    ScriptDisabled = 6,
    MalformedData = 9,
    General = 100,
    Network = 101,
}

/// A package that has been handed over. The host waits for its status.
pub struct Package {
    pub(super) folder: &'static str,
    /// The NICs that the host disconnected, as it numbers them.
    pub(super) nics: String,
    pub(super) wants_gc_status: bool,
    /// What was wrong with the package itself.
    pub(super) failure: Option<Failure>,
    pub(super) network: Option<NetworkData>,
    pub(super) has_script: bool,
    /// It has failed if one of these steps has.
    pub(super) steps: Vec<&'static str>,
}

impl Package {
    /// Reconnects the NICs whatever else happened: without that the VM stays offline.
    /// While steps wait, that is all, and the package stays for the run that finishes them.
    pub async fn answer(self, context: &Context, rpci: &mut Rpci, applied: Applied<'_>) -> Result<String> {
        let folder = context.machine.path(self.folder);
        let has_host = rpci.has_transport();
        let mut failure = self.failure(context, applied);
        let mut outcomes = Vec::new();
        if applied.steps_wait && (self.nics.is_empty() || !has_host) {
            return Ok(String::new());
        }
        if has_host {
            self.set_gc_status(rpci, "Started", &mut outcomes);
            outcomes.push(update(rpci, RUNNING, 0, "").map(drop));
        }
        if has_host && !self.nics.is_empty() {
            let reconnected = reconnect(rpci, &self.nics, applied.deadline).await;
            failure = failure.or(reconnected.is_err().then_some(Failure::Network));
            // At worst they are asked for again.
            outcomes.push(reconnected.map(|()| _ = fs::remove_file(folder.join(NICS))));
        }
        let summary = if applied.steps_wait {
            "the NICs are reconnected"
        } else {
            // First, so that no later run can answer again. It holds root's password.
            let removed = fs::remove_file(folder.join(SETTINGS)).and_then(|()| fs::remove_dir_all(&folder));
            outcomes.push(removed.with_context(|| format!("removing /{}", self.folder)));
            if has_host {
                let (state, code) = failure.map_or((DONE, 0), |failure| (RUNNING, failure as u8));
                outcomes.push(update(rpci, state, code, "").map(drop));
                let status = failure.map_or("Successful", |_| "Failed: see `firstlight status` in the guest");
                self.set_gc_status(rpci, status, &mut outcomes);
            }
            outcomes.extend(
                failure.map(|failure| Err(anyhow!("customization failed, with code {}", failure as u8))),
            );
            if has_host { "customization done" } else { "there is no channel to the host" }
        };
        outcomes.into_iter().collect::<Result<()>>().map(|()| summary.into())
    }

    fn failure(&self, context: &Context, applied: Applied<'_>) -> Option<Failure> {
        let script_waits = self.has_script && !context.root.is_live();
        let step_failed = self.steps.iter().any(|step| applied.failed_steps.contains(step));
        // A better source of VMware's may replace the network. The image may not, or switch it off.
        let is_overruled = applied.stored.is_some_and(|stored| {
            stored.origins.get("network").is_some_and(|part| part == super::NAME)
                && stored.network != self.network
        });
        let network_failed = self.network.is_some() && (applied.network_failed || is_overruled);
        self.failure
            .or(network_failed.then_some(Failure::Network))
            .or((script_waits || step_failed).then_some(Failure::General))
    }

    fn set_gc_status(&self, rpci: &mut Rpci, status: &str, outcomes: &mut Vec<Result<()>>) {
        outcomes.extend(self.wants_gc_status.then(|| Ok(rpci.set("gc.status", status)?)));
    }
}

fn update(rpci: &mut Rpci, state: u8, code: u8, text: &str) -> Result<String> {
    let at = if text.is_empty() { "" } else { "@" };
    let reply = rpci.request(&format!("deployPkg.update.state {state} {code} {LOG_PATH}{at}{text}"))?;
    Ok(String::from_utf8_lossy(&reply.unwrap_or_default()).trim().to_owned())
}

async fn reconnect(rpci: &mut Rpci, nics: &str, deadline: Deadline) -> Result<()> {
    let deadline = deadline.within(RECONNECT_WAIT);
    loop {
        // The host can miss a request, or refuse it while it is busy.
        let outcome = ask_to_reconnect(rpci, nics, deadline).await;
        if outcome.is_ok() || deadline.has_passed() {
            return outcome;
        }
        sleep(deadline.within(POLL * 10).remaining()).await;
    }
}

async fn ask_to_reconnect(rpci: &mut Rpci, nics: &str, deadline: Deadline) -> Result<()> {
    let round = deadline.within(RECONNECT_WAIT / 5);
    if update(rpci, RUNNING, CONNECT_NICS, nics)? == "queryNicsSupported" {
        while update(rpci, RUNNING, QUERY_NICS, nics)? != "connected" {
            ensure!(!round.has_passed(), "the host has not reconnected the NICs ({nics})");
            sleep(POLL * 4).await;
        }
    }
    Ok(())
}
