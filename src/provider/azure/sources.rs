//! Asks the network sources, together, and stops as soon as more waiting is not worth it.

use std::cell::OnceCell;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use reqwest::Client;
use tokio::sync::watch;
use tokio::time::timeout;

use super::certificates::{self, Transport};
use super::disc::Disc;
use super::discovery::discover;
use super::imds::{self, Imds};
use super::own_lease;
use super::wireserver::WireServer;
use crate::base::Node;
use crate::provider::Request;
use crate::transport::retry::{Failure, RetryPolicy, poll_until};

/// What a source that still fails gets, once the machine can be named and logged in to.
const GRACE: Duration = Duration::from_secs(2);
/// How long IMDS may be silent before the other sources are asked too.
const IMDS_HEAD_START: Duration = Duration::from_millis(300);
/// As long as the other agents hold Ready back for IMDS.
const IMDS_WAIT: Duration = Duration::from_secs(300);

/// Each source's outcome. One that was not needed stays empty.
#[derive(Default)]
pub struct Answers {
    pub imds: OnceCell<Result<Node>>,
    pub stack_name: OnceCell<Result<Option<String>>>,
    pub wire: OnceCell<Result<WireServer>>,
    pub certificates: OnceCell<Result<Vec<certificates::Key>>>,
    pub addresses: OnceCell<Result<[Option<String>; 2]>>,
    /// Set once any request to IMDS has failed.
    imds_has_failed: OnceCell<()>,
    /// Set once IMDS has said "not yet", which shows that there is one.
    imds_is_starting: OnceCell<()>,
    changes: watch::Sender<()>,
}

/// A source's answer, if it gave one.
pub fn answer<T>(outcome: &OnceCell<Result<T>>) -> Option<&T> {
    outcome.get()?.as_ref().ok()
}

impl Answers {
    fn store<T>(&self, cell: &OnceCell<T>, outcome: T) {
        let _ = cell.set(outcome);
        self.changes.send_replace(());
    }

    async fn until(&self, holds: impl Fn() -> bool) {
        let _ = self.changes.subscribe().wait_for(|()| holds()).await;
    }

    /// Waits until IMDS has answered, failed, or used up its head start.
    async fn wait_for_imds(&self) {
        let has_ended = || self.imds.get().is_some() || self.imds_has_failed.get().is_some();
        let _ = timeout(IMDS_HEAD_START, self.until(has_ended)).await;
    }

    pub fn imds_keys(&self) -> impl Iterator<Item = &Node> {
        let keys =
            answer(&self.imds).into_iter().flat_map(|document| document.items_at("compute.publicKeys"));
        keys.filter_map(|key| key.get("keyData"))
    }

    /// A VM that was restored or made from an attached disk has no disc, no keys and a blank `osProfile`.
    pub fn is_existing_disk(&self, disc: Option<&Disc>) -> bool {
        let profile = answer(&self.imds).and_then(|document| document.at("compute.osProfile"));
        let is_blank = |profile: &Node| {
            ["adminUsername", "computerName"].iter().all(|key| profile.text_at(key).is_none())
        };
        disc.is_none() && profile.is_some_and(is_blank) && self.imds_keys().next().is_none()
    }

    pub fn pool_type(&self) -> Option<&str> {
        imds::pool_type(answer(&self.imds)?)
    }

    /// What IMDS says that the disc holds, and that no other source has.
    pub fn only_on_disc(&self) -> Option<&'static str> {
        let flag = |path| answer(&self.imds)?.at(path)?.boolean();
        let has_password = flag("compute.osProfile.disablePasswordAuthentication") == Some(false);
        let has_custom_data = flag("extended.compute.hasCustomData") == Some(true);
        match (has_password, has_custom_data) {
            (true, true) => Some("the password with the custom data"),
            (true, false) => Some("the password"),
            (false, true) => Some("the custom data"),
            (false, false) => None,
        }
    }

    fn imds_has_a_usable_key(&self) -> bool {
        self.imds_keys().filter_map(Node::text).any(is_usable_key)
    }

    pub fn failures(&self) -> Vec<String> {
        fn cause<T>(outcome: &OnceCell<Result<T>>) -> Option<String> {
            outcome.get()?.as_ref().err().map(|error| format!("{error:#}"))
        }
        let Self { imds, stack_name, wire, certificates, addresses, .. } = self;
        let causes = [cause(imds), cause(stack_name), cause(wire), cause(certificates), cause(addresses)];
        causes.into_iter().flatten().collect()
    }
}

pub fn is_usable_key(text: &str) -> bool {
    crate::ssh::parse_keys(text).iter().any(Result::is_ok)
}

pub struct Sources<'a> {
    pub request: Request<'a>,
    pub client: &'a Client,
    pub disc: Option<&'a Disc>,
    pub own_lease: Option<Ipv4Addr>,
    pub is_stack: bool,
    /// This machine was provisioned on an earlier boot.
    pub is_later_boot: bool,
    pub policy: &'a RetryPolicy,
    pub answers: &'a Answers,
}

impl Sources<'_> {
    pub async fn ask(&self) {
        let Self { request: Request { context, wants, .. }, answers, .. } = *self;
        let imds = Imds::new(self.client, context.config.azure_imds);

        let instance = async {
            let on_failure = |failure: &Failure| {
                if matches!(failure.status, Some(404 | 410 | 429)) {
                    answers.store(&answers.imds_is_starting, ());
                }
                answers.store(&answers.imds_has_failed, ());
            };
            let outcome = imds.instance(self.policy, on_failure).await;
            answers.store(&answers.imds, outcome.map_err(Into::into));
        };
        let name = async {
            answers.wait_for_imds().await;
            let needs_name = || wants.hostname && !self.knows_name();
            // An answer is also the sign of a Stack, where IMDS may never come. The lease may come later.
            let is_wanted = || needs_name() || self.awaits_imds();
            answers.until(|| is_wanted() || answers.imds.get().is_some()).await;
            tokio::select! {
                biased;
                () = answers.until(|| !is_wanted()) => {}
                outcome = imds.stack_name(self.policy) => if outcome.is_ok() || needs_name() {
                    answers.store(&answers.stack_name, outcome.map_err(Into::into));
                },
            }
        };
        let grace = async {
            answers.until(|| self.knows_enough()).await;
            // A source is not failing while this machine still waits for its own DHCP lease.
            let is_online =
                || !wants.check_in || own_lease::is_routed(context) || answer(&answers.wire).is_some();
            poll_until(Duration::from_millis(100), is_online).await;
            answers.wait_for_imds().await;
            let _ = timeout(IMDS_WAIT, answers.until(|| !self.awaits_imds())).await;
            self.policy.shorten_to(GRACE);
            std::future::pending().await
        };
        tokio::select! {
            _ = async { tokio::join!(instance, name, self.ask_wireserver()) } => {}
            never = grace => never,
        }
    }

    async fn ask_wireserver(&self) {
        let Self { request: Request { context, wants, .. }, answers, .. } = *self;
        // Azure Stack's SharedConfig gives wrong addresses.
        let wants_addresses = wants.attributes && !self.is_stack;
        let keys_are_settled = || !self.needs_certificates();
        if !wants.check_in && !wants_addresses {
            answers.wait_for_imds().await;
        }
        tokio::select! {
            biased;
            () = answers.until(keys_are_settled), if !wants.check_in && !wants_addresses => return,
            outcome = discover(self.client, context, self.own_lease, self.policy) => answers.store(&answers.wire, outcome),
        }
        let Some(wire) = answer(&answers.wire) else { return };
        let keys = async {
            answers.wait_for_imds().await;
            tokio::select! {
                biased;
                () = answers.until(keys_are_settled) => {}
                outcome = self.exchange_certificates(wire) => answers.store(&answers.certificates, outcome),
            }
        };
        let addresses = async {
            if wants_addresses {
                answers.store(&answers.addresses, wire.addresses(self.policy).await);
            }
        };
        tokio::join!(keys, addresses);
    }

    async fn exchange_certificates(&self, wire: &WireServer) -> Result<Vec<certificates::Key>> {
        if wire.goal.certificates.is_none() {
            return Ok(Vec::new());
        }
        let transport = tokio::task::spawn_blocking(Transport::generate).await??;
        // On a slow machine the key can take the whole grace period, and no later boot has the fingerprints.
        let context = self.request.context;
        let own_grace = RetryPolicy::until(context.deadline().within(GRACE), &context.log);
        let policy = if self.knows_enough() { &own_grace } else { self.policy };
        let reply = wire.certificates(&transport.header, policy).await?;
        if reply.is_empty() {
            return Ok(Vec::new());
        }
        let keys = self.disc.iter().flat_map(|disc| &disc.settings.keys);
        let fingerprints: Vec<String> = keys.filter_map(|key| key.fingerprint.clone()).collect();
        transport.open(&reply, &fingerprints).map_err(|error| error.context("the WireServer's certificates"))
    }

    /// Only the disc says which certificates are the owner's. After the first boot it is gone, and
    /// the bundle may by then hold others.
    fn needs_certificates(&self) -> bool {
        let has_a_key = self.answers.imds_has_a_usable_key();
        let are_all_usable = self.answers.imds_keys().all(|key| key.text().is_some_and(is_usable_key));
        if !self.request.wants.keys || (has_a_key && are_all_usable) {
            return false;
        }
        match self.disc.map(|disc| &disc.settings) {
            Some(disc) if disc.keys.is_empty() => !has_a_key && disc.password.is_none(),
            Some(disc) => !disc.keys.iter().all(has_usable_value),
            None => !has_a_key && !self.is_later_boot,
        }
    }

    /// A first boot without IMDS loses `userData` and all but one address, so it waits for one that exists.
    fn awaits_imds(&self) -> bool {
        let Self { request: Request { context, wants, .. }, answers, .. } = *self;
        let has_route = || {
            let routes = context.machine.ipv4_routes();
            routes.iter().any(|(_, to)| context.config.azure_imds.ip() == *to)
        };
        let is_pending =
            wants.network && !self.is_later_boot && !self.is_on_a_stack() && answers.imds.get().is_none();
        is_pending && (answers.imds_is_starting.get().is_some() || has_route())
    }

    fn is_on_a_stack(&self) -> bool {
        self.is_stack || answer(&self.answers.stack_name).is_some()
    }

    fn knows_name(&self) -> bool {
        let disc = self.disc.map(|disc| &disc.settings);
        let in_imds = |path| answer(&self.answers.imds).is_some_and(|imds| imds.text_at(path).is_some());
        self.is_later_boot
            || disc.is_some_and(|disc| disc.host_name.is_some() || disc.computer_name.is_some())
            || in_imds("compute.osProfile.computerName")
            || (!self.is_stack && in_imds("compute.name"))
            || answer(&self.answers.stack_name).is_some_and(Option::is_some)
    }

    fn knows_enough(&self) -> bool {
        let Self { request: Request { wants, .. }, answers, .. } = *self;
        let (disc, has_imds) = (self.disc.map(|disc| &disc.settings), answer(&answers.imds).is_some());
        // A Stack may have no IMDS at all, so there even an empty bundle ends the search for keys.
        let is_last_source = self.is_on_a_stack() || disc.is_some() || has_imds;
        let knows_login = self.is_later_boot
            || disc.is_some_and(|disc| disc.password.is_some() || disc.keys.iter().any(has_usable_value))
            || answers.imds_has_a_usable_key()
            || answer(&answers.certificates).is_some_and(|keys| !keys.is_empty() || is_last_source);
        (self.knows_name() || has_imds || !wants.hostname) && (knows_login || !wants.keys)
    }
}

fn has_usable_value(key: &super::ovf::Key) -> bool {
    key.value.as_deref().is_some_and(is_usable_key)
}
