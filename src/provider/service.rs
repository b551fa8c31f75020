//! The driver for metadata services. A platform describes its service, and parses the replies.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::StreamExt;
use futures_util::future::{LocalBoxFuture, join_all};
use futures_util::stream::FuturesUnordered;
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::{Client, RequestBuilder};
use slog::warn;
use tokio::sync::Mutex;

use super::identity::{Identity, READ_ON, Rule};
use super::seed::Downloaded;
use super::{Evidence, Fetched, Provider, Request, Wants, image};
use crate::config::Context;
use crate::instance::Instance;
use crate::system::Machine;
use crate::transport::page::Screen;
use crate::transport::retry::{Again, Failure, GaveUp, RetryPolicy};
use crate::transport::{http, later_boot};

const WORTH_RETRYING: &[u16] = &[408, 429, 500, 502, 503, 504];
const OPTIONAL_WAIT: Duration = Duration::from_secs(3);
const TOKEN_SECONDS: u32 = 600;
/// A link-local address is tried on each NIC, and a bare-metal host can have dozens.
const MOST_NICS: usize = 8;

/// A platform that has nothing but a metadata service.
pub struct Cloud {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub detect: fn(Evidence, &Machine) -> Option<String>,
    pub service: Service,
}

pub struct Service {
    /// Its name under the image's `datasource`, where `metadata_urls` may replace the addresses.
    pub section: &'static str,
    /// Tried together, those in `fe80::` on each NIC. The first to answer `first_route` is read.
    pub addresses: &'static [&'static str],
    pub token: Option<Token>,
    pub first_route: &'static str,
    /// What else to fetch, given the replies so far. It is called until it names nothing new.
    pub routes: fn(&Downloaded, Wants) -> Routes,
    pub parse: fn(Downloaded, Instance) -> Result<Fetched>,
}

/// A session token, which a PUT to `route` returns and each request carries in `header`.
pub struct Token {
    pub route: &'static str,
    pub lifetime_header: &'static str,
    pub header: &'static str,
}

pub struct Routes {
    pub needed: Vec<String>,
    /// These only describe the machine, so they are not tried for long.
    pub optional: Vec<String>,
    /// The user's own files, which may hold anything, even a web page.
    pub files: Vec<String>,
}

impl Provider for Cloud {
    fn name(&self) -> &'static str {
        self.name
    }

    fn aliases(&self) -> &'static [&'static str] {
        self.aliases
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        (self.detect)(kind, &context.machine)
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let mut fetched = self.service.read(request, Instance::default()).await?;
            if let Fetched::Instance(instance) = &mut fetched {
                instance.keep_unread_keys(request.earlier.filter(|earlier| earlier.id == instance.id));
            }
            Ok(fetched)
        })
    }
}

impl Service {
    pub async fn read(&self, request: Request<'_>, mut instance: Instance) -> Result<Fetched> {
        let Request { context, earlier, wants, network_is_up } = request;
        if !network_is_up {
            return Ok(Fetched::NeedsNetwork);
        }
        let identity = Identity::of(&context.machine);
        let is_later_boot = earlier.is_some_and(|earlier| !identity.is_clone(Rule::Service, earlier));
        let deadline = if is_later_boot { later_boot::deadline(context).await } else { context.deadline() };
        let policy = &RetryPolicy::until(deadline, &context.log);
        let endpoints = self.endpoints(self.addresses(request), &context.machine)?;
        let (endpoint, first_reply) = match self.first_answer(&endpoints, policy, is_later_boot).await {
            Ok(answer) => answer,
            Err(failures) if is_later_boot => {
                warn!(context.log, "{failures}; keeping the earlier instance");
                return Ok(Fetched::Absent("the metadata service does not answer".into()));
            }
            Err(failures) => bail!("the metadata service does not answer: {failures}"),
        };

        let brief = &RetryPolicy::until(deadline.within(OPTIONAL_WAIT), &context.log);
        let mut replies = Downloaded::new(&endpoint.name);
        replies.add(self.first_route, Ok(first_reply));
        let mut asked = BTreeSet::from([self.first_route.to_owned()]);
        loop {
            let Routes { needed, optional, files } = (self.routes)(&replies, wants);
            let mut routes: Vec<_> = needed.iter().map(|route| (route, policy, Expect::Document)).collect();
            routes.extend(optional.iter().map(|route| (route, brief, Expect::Document)));
            routes.extend(files.iter().map(|route| (route, policy, Expect::Anything)));
            routes.retain(|(route, ..)| asked.insert(route.to_string()));
            if routes.is_empty() {
                break;
            }
            let outcomes =
                join_all(routes.iter().map(|(route, policy, expect)| endpoint.get(route, policy, *expect)))
                    .await;
            routes.iter().zip(outcomes).for_each(|((route, ..), outcome)| replies.add(route, outcome));
        }
        instance.origins.extend(identity.uuid.map(|uuid| (READ_ON.to_owned(), uuid)));
        (self.parse)(replies, instance)
    }

    /// The image's, or else the usual ones. A machine that was read from a usual one goes on asking there too.
    fn addresses(&self, request: Request<'_>) -> Vec<String> {
        let mut addresses = image::metadata_urls(request.context, self.section);
        let was_read = |usual: &str| {
            request.earlier.is_some_and(|earlier| earlier.source.starts_with(usual.trim_end_matches(']')))
        };
        let usual = self.addresses.iter().map(|usual| usual.to_string());
        let kept: Vec<_> = usual
            .filter(|usual| addresses.is_empty() || (was_read(usual) && !addresses.contains(usual)))
            .collect();
        addresses.extend(kept);
        addresses
    }

    fn endpoints(&self, addresses: Vec<String>, machine: &Machine) -> Result<Vec<Endpoint<'_>>> {
        let mut endpoints = Vec::new();
        for base in addresses {
            let mut add = |client, name| {
                let base = base.clone();
                endpoints.push(Endpoint { service: self, client, base, name, token: Mutex::default() })
            };
            if base.contains("[fe80:") {
                for nic in machine.nics().into_iter().take(MOST_NICS) {
                    add(http::client_on(&nic.name)?, base.replace(']', &format!("%{}]", nic.name)));
                }
            } else {
                add(http::client()?, base.to_string());
            }
        }
        Ok(endpoints)
    }

    async fn first_answer<'a>(
        &self,
        endpoints: &'a [Endpoint<'a>],
        policy: &RetryPolicy,
        is_later_boot: bool,
    ) -> Result<(&'a Endpoint<'a>, Vec<u8>), String> {
        let expect = if is_later_boot { Expect::Document } else { Expect::NewInstance };
        let probe =
            async |endpoint: &'a Endpoint| (endpoint, endpoint.get(self.first_route, policy, expect).await);
        let mut probes: FuturesUnordered<_> = endpoints.iter().map(probe).collect();
        let mut failures = Vec::new();
        while let Some((endpoint, outcome)) = probes.next().await {
            let gave_up = match outcome {
                Ok(reply) => return Ok((endpoint, reply)),
                Err(gave_up) => gave_up,
            };
            // The service itself has refused, and would on its other addresses too.
            if gave_up.last.status.is_some() {
                policy.shorten_to(Duration::from_secs(1));
            }
            failures.push(gave_up.to_string());
        }
        Err(failures.join("; "))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    /// The first route on a first boot. A service answers 404 until it has learned of the machine.
    NewInstance,
    Document,
    Anything,
}

struct Endpoint<'a> {
    service: &'a Service,
    client: Client,
    base: String,
    name: String,
    /// Locked during the PUT, so that requests that were refused together share one renewal.
    token: Mutex<Option<HeaderValue>>,
}

impl Endpoint<'_> {
    async fn get(&self, route: &str, policy: &RetryPolicy, expect: Expect) -> Result<Vec<u8>, GaveUp> {
        let must_come = expect == Expect::NewInstance;
        let mut screen = if must_come { Screen::until_deadline() } else { Screen::brief() };
        let attempt = async |silence| match self.request(route, silence, must_come).await {
            Ok(body) if expect == Expect::Anything => Ok(body),
            outcome => screen.check(outcome),
        };
        policy.retry(format!("{}/{route}", self.name), attempt).await
    }

    async fn request(&self, route: &str, silence: Duration, must_come: bool) -> Result<Vec<u8>, Failure> {
        let send = async |request| {
            http::send(request, silence, WORTH_RETRYING).await.map_err(|failure| match failure.status {
                Some(404) if must_come => Failure { again: Again::After(Duration::ZERO), ..failure },
                _ => failure,
            })
        };
        let get = || self.client.get(format!("{}/{route}", self.base));
        let Some(scheme) = &self.service.token else { return send(get()).await };
        let token = self.token(scheme, None, &send).await?;
        match send(get().header(scheme.header, &token)).await {
            Err(Failure { status: Some(401), .. }) => {
                send(get().header(scheme.header, self.token(scheme, Some(token), &send).await?)).await
            }
            outcome => outcome,
        }
    }

    /// The current token, or a new one if there is none or it has `expired`.
    async fn token(
        &self,
        scheme: &Token,
        expired: Option<HeaderValue>,
        send: impl AsyncFn(RequestBuilder) -> Result<Vec<u8>, Failure>,
    ) -> Result<HeaderValue, Failure> {
        let mut current = self.token.lock().await;
        if let Some(token) = current.clone().filter(|_| *current != expired) {
            return Ok(token);
        }
        let put = self.client.put(format!("{}/{}", self.base, scheme.route));
        let put = put.header(scheme.lifetime_header, TOKEN_SECONDS).header(CONTENT_LENGTH, 0);
        let reply = send(put).await.map_err(|failure| Failure {
            cause: format!("no session token: {}", failure.cause),
            // This 404 does not mean that the route that needs the token is unset.
            status: failure.status.filter(|status| *status != 404),
            ..failure
        })?;
        let token = http::secret_header("", &Screen::until_deadline().check(Ok(reply))?);
        Ok(current.insert(token.ok_or_else(|| Failure::transient("a malformed session token"))?).clone())
    }
}
