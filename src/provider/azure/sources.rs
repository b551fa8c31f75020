//! Asks the network sources, together, and stops as soon as more waiting is not worth it.

use std::cell::{Cell, OnceCell};
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use reqwest::Client;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::certificates::{self, Transport};
use super::disc::Disc;
use super::discovery::discover;
use super::imds::{self, Imds};
use super::wireserver::WireServer;
use crate::base::yaml::Node;
use crate::provider::Request;
use crate::transport::http;
use crate::transport::retry::RetryPolicy;

/// What a source that still fails gets, once the machine can be named and logged in to.
const GRACE: Duration = Duration::from_secs(2);
/// How long IMDS may be silent before its stand-ins are asked too.
const IMDS_HEAD_START: Duration = Duration::from_millis(300);

/// Each source's outcome. One that was not needed stays empty.
#[derive(Default)]
pub struct Answers {
    pub imds: OnceCell<Result<Node>>,
    pub stack_name: OnceCell<Result<Option<String>>>,
    pub wire: OnceCell<Result<WireServer>>,
    pub certificates: OnceCell<Result<Vec<certificates::Key>>>,
    pub addresses: OnceCell<Result<[Option<String>; 2]>>,
}

/// A source's answer, if it gave one.
pub fn answer<T>(outcome: &OnceCell<Result<T>>) -> Option<&T> {
    outcome.get()?.as_ref().ok()
}

impl Answers {
    pub fn imds_keys(&self) -> impl Iterator<Item = &Node> {
        let keys =
            answer(&self.imds).into_iter().flat_map(|document| imds::items(document, "compute.publicKeys"));
        keys.filter_map(|key| key.get("keyData"))
    }

    fn imds_has_a_usable_key(&self) -> bool {
        self.imds_keys().filter_map(Node::text).any(is_usable_key)
    }

    pub fn failures(&self) -> Vec<String> {
        fn cause<T>(outcome: &OnceCell<Result<T>>) -> Option<String> {
            outcome.get()?.as_ref().err().map(|error| format!("{error:#}"))
        }
        let Self { imds, stack_name, wire, certificates, addresses } = self;
        [cause(imds), cause(stack_name), cause(wire), cause(certificates), cause(addresses)]
            .into_iter()
            .flatten()
            .collect()
    }
}

pub fn is_usable_key(text: &str) -> bool {
    crate::ssh::parse_keys(text).iter().any(Result::is_ok)
}

pub struct Round<'a> {
    pub request: Request<'a>,
    pub client: &'a Client,
    pub disc: Option<&'a Disc>,
    pub own_lease: Option<Ipv4Addr>,
    pub is_stack: bool,
    /// This machine was provisioned on an earlier boot.
    pub is_later_boot: bool,
    pub policy: &'a RetryPolicy,
}

/// The answers so far, and a way to wait for a state of them.
#[derive(Default)]
struct Board {
    answers: Answers,
    imds_is_doubtful: Cell<bool>,
    changes: watch::Sender<()>,
}

impl Board {
    fn post<T>(&self, cell: &OnceCell<T>, outcome: T) {
        let _ = cell.set(outcome);
        self.changes.send_replace(());
    }

    fn doubt_imds(&self) {
        self.imds_is_doubtful.set(true);
        self.changes.send_replace(());
    }

    async fn until(&self, holds: impl Fn() -> bool) {
        let _ = self.changes.subscribe().wait_for(|()| holds()).await;
    }

    /// Waits until IMDS has had its say, or has had its chance.
    async fn imds_verdict(&self) {
        let verdict = self.until(|| self.answers.imds.get().is_some() || self.imds_is_doubtful.get());
        let _ = timeout(IMDS_HEAD_START, verdict).await;
    }
}

impl Round<'_> {
    pub async fn ask(&self) -> Answers {
        let board = Board::default();
        let answers = &board.answers;
        let Request { context, wants, .. } = self.request;
        let imds = Imds { client: self.client, address: context.config.azure_imds };

        let instance = async {
            let outcome = imds.instance(self.policy, || board.doubt_imds()).await;
            board.post(&answers.imds, outcome.map_err(Into::into));
        };
        let name = async {
            board.imds_verdict().await;
            if wants.hostname && !self.knows_name(answers) {
                tokio::select! {
                    biased;
                    () = board.until(|| self.knows_name(answers)) => {}
                    outcome = imds.stack_name(self.policy) => board.post(&answers.stack_name, outcome.map_err(Into::into)),
                }
            }
        };
        let grace = async {
            board.until(|| self.knows_enough(answers)).await;
            // A source is not failing while this machine still waits for its own DHCP lease.
            while wants.check_in
                && !http::is_routed(imds.address)
                && !http::is_routed(context.config.azure_wireserver)
                && answer(&answers.wire).is_none()
            {
                sleep(Duration::from_millis(100)).await;
            }
            self.policy.shorten_to(GRACE);
            std::future::pending().await
        };
        tokio::select! {
            _ = async { tokio::join!(instance, name, self.ask_wireserver(&board)) } => {}
            never = grace => never,
        }
        board.answers
    }

    async fn ask_wireserver(&self, board: &Board) {
        let answers = &board.answers;
        let Request { context, wants, .. } = self.request;
        // Azure Stack's SharedConfig gives wrong addresses.
        let wants_addresses = wants.attributes && !self.is_stack;
        let keys_are_settled = || !self.needs_certificates(answers);
        if !wants.check_in && !wants_addresses {
            board.imds_verdict().await;
        }
        tokio::select! {
            biased;
            () = board.until(keys_are_settled), if !wants.check_in && !wants_addresses => return,
            outcome = discover(self.client, context, self.own_lease, self.policy) => board.post(&answers.wire, outcome),
        }
        let Some(wire) = answer(&answers.wire) else { return };
        let keys = async {
            board.imds_verdict().await;
            tokio::select! {
                biased;
                () = board.until(keys_are_settled) => {}
                outcome = self.exchange_certificates(wire, answers) => board.post(&answers.certificates, outcome),
            }
        };
        let addresses = async {
            if wants_addresses {
                board.post(&answers.addresses, wire.addresses(self.policy).await);
            }
        };
        tokio::join!(keys, addresses);
    }

    async fn exchange_certificates(
        &self,
        wire: &WireServer,
        answers: &Answers,
    ) -> Result<Vec<certificates::Key>> {
        if wire.goal.certificates.is_none() {
            return Ok(Vec::new());
        }
        let transport = tokio::task::spawn_blocking(Transport::generate).await??;
        // On a slow machine the key takes the whole grace, and the disc's fingerprints will not return.
        let context = self.request.context;
        let own_grace = RetryPolicy::until(context.deadline.within(GRACE), &context.log);
        let policy = if self.knows_enough(answers) { &own_grace } else { self.policy };
        let reply = wire.certificates(transport.header(), policy).await?;
        if reply.is_empty() {
            return Ok(Vec::new());
        }
        let keys = self.disc.iter().flat_map(|disc| &disc.settings.keys);
        let fingerprints: Vec<String> = keys.filter_map(|key| key.fingerprint.clone()).collect();
        transport.open(&reply, &fingerprints).map_err(|error| error.context("the WireServer's certificates"))
    }

    /// Only the disc says which certificates are the owner's. After the first boot it is gone, and
    /// the bundle may by then hold others.
    fn needs_certificates(&self, answers: &Answers) -> bool {
        let has_a_key = answers.imds_has_a_usable_key();
        let imds_is_complete =
            has_a_key && answers.imds_keys().all(|key| key.text().is_some_and(is_usable_key));
        self.request.wants.keys
            && !imds_is_complete
            && match self.disc {
                Some(disc) if disc.settings.keys.is_empty() => !has_a_key && disc.settings.password.is_none(),
                Some(disc) => {
                    disc.settings.keys.iter().any(|key| !key.value.as_deref().is_some_and(is_usable_key))
                }
                None => !has_a_key && !self.is_later_boot,
            }
    }

    fn knows_name(&self, answers: &Answers) -> bool {
        self.is_later_boot
            || self.disc.is_some_and(|disc| {
                disc.settings.host_name.is_some() || disc.settings.computer_name.is_some()
            })
            || answer(&answers.imds)
                .is_some_and(|document| imds::text(document, "compute.osProfile.computerName").is_some())
            || answer(&answers.imds)
                .is_some_and(|document| !self.is_stack && imds::text(document, "compute.name").is_some())
            || answer(&answers.stack_name).is_some_and(Option::is_some)
    }

    fn knows_enough(&self, answers: &Answers) -> bool {
        let wants = self.request.wants;
        let on_disc = self.disc.is_some_and(|disc| {
            disc.settings.password.is_some()
                || disc.settings.keys.iter().any(|key| key.value.as_deref().is_some_and(is_usable_key))
        });
        let in_bundle = answer(&answers.certificates).map(|keys| !keys.is_empty());
        // A Stack may have no IMDS at all, and then an empty bundle is the last word.
        let is_stack = self.is_stack || answer(&answers.stack_name).is_some();
        let is_last_word = in_bundle.is_some() && (is_stack || self.disc.is_some())
            || answer(&answers.imds).is_some() && answer(&answers.wire).is_some() && in_bundle.is_some();
        let knows_login = self.is_later_boot
            || on_disc
            || answers.imds_has_a_usable_key()
            || in_bundle == Some(true)
            || is_last_word;
        let is_named = self.knows_name(answers) || answer(&answers.imds).is_some();
        (is_named || !wants.hostname) && (knows_login || !wants.keys)
    }
}
