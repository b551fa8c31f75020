//! The driver for metadata services. A platform describes its service, and parses the replies.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::StreamExt;
use futures_util::future::{LocalBoxFuture, join_all};
use futures_util::stream::FuturesUnordered;
use reqwest::Client;
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use slog::warn;
use tokio::sync::Mutex;

use super::identity::{Identity, READ_ON, Rule};
use super::seed::Downloaded;
use super::{Evidence, Fetched, Provider, Request, Wants};
use crate::config::Context;
use crate::instance::Instance;
use crate::system::Machine;
use crate::transport::retry::{Failure, GaveUp, RetryPolicy};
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
        let deadline = if is_later_boot { later_boot::deadline(context).await } else { context.deadline };
        let policy = &RetryPolicy::until(deadline, &context.log);
        let endpoints = self.endpoints(&context.machine)?;
        let (endpoint, first_reply) = match self.first_answer(&endpoints, policy).await {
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
            let Routes { needed, optional } = (self.routes)(&replies, wants);
            let mut routes: Vec<_> = needed.iter().map(|route| (route, policy)).collect();
            routes.extend(optional.iter().map(|route| (route, brief)));
            routes.retain(|(route, _)| asked.insert(route.to_string()));
            if routes.is_empty() {
                break;
            }
            let outcomes = join_all(routes.iter().map(|(route, policy)| endpoint.get(route, policy))).await;
            routes.iter().zip(outcomes).for_each(|((route, _), outcome)| replies.add(route, outcome));
        }
        instance.origins.extend(identity.uuid.map(|uuid| (READ_ON.to_owned(), uuid)));
        (self.parse)(replies, instance)
    }

    fn endpoints(&self, machine: &Machine) -> Result<Vec<Endpoint<'_>>> {
        let mut endpoints = Vec::new();
        for base in self.addresses {
            let mut add = |client, name| {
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
    ) -> Result<(&'a Endpoint<'a>, Vec<u8>), String> {
        let probe = async |endpoint: &'a Endpoint| (endpoint, endpoint.get(self.first_route, policy).await);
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

struct Endpoint<'a> {
    service: &'a Service,
    client: Client,
    base: &'static str,
    name: String,
    /// Locked during the PUT, so that requests that were refused together share one renewal.
    token: Mutex<Option<HeaderValue>>,
}

impl Endpoint<'_> {
    async fn get(&self, route: &str, policy: &RetryPolicy) -> Result<Vec<u8>, GaveUp> {
        let attempt = async |silence| {
            let get = || self.client.get(format!("{}/{route}", self.base));
            let send = |request| http::send(request, silence, WORTH_RETRYING);
            let Some(scheme) = &self.service.token else { return send(get()).await };
            let token = self.token(scheme, None, silence).await?;
            match send(get().header(scheme.header, &token)).await {
                Err(Failure { status: Some(401), .. }) => {
                    send(get().header(scheme.header, self.token(scheme, Some(token), silence).await?)).await
                }
                outcome => outcome,
            }
        };
        policy.retry(format!("{}/{route}", self.name), attempt).await
    }

    /// The current token, or a new one if there is none or it has `expired`.
    async fn token(
        &self,
        scheme: &Token,
        expired: Option<HeaderValue>,
        silence: Duration,
    ) -> Result<HeaderValue, Failure> {
        let mut current = self.token.lock().await;
        if let Some(token) = current.clone().filter(|_| *current != expired) {
            return Ok(token);
        }
        let put = self.client.put(format!("{}/{}", self.base, scheme.route));
        let put = put.header(scheme.lifetime_header, TOKEN_SECONDS).header(CONTENT_LENGTH, 0);
        let reply = http::send(put, silence, WORTH_RETRYING).await.map_err(|failure| Failure {
            cause: format!("no session token: {}", failure.cause),
            // This 404 does not mean that the route that needs the token is unset.
            status: failure.status.filter(|status| *status != 404),
            ..failure
        })?;
        let token = http::secret_header("", &reply);
        Ok(current.insert(token.ok_or_else(|| Failure::transient("a malformed session token"))?).clone())
    }
}
