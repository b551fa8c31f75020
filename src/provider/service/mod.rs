//! The driver for metadata services. A platform describes its service, and parses the replies.

mod answers;
mod cloud;
mod endpoint;
mod link;
mod route;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use slog::{debug, warn};

pub use answers::Answers;
pub use cloud::{CheckIn, Cloud, lost_drive};
pub use endpoint::Call;
pub use link::Link;
pub use route::Route;

use super::identity::{Identity, Rule};
use super::seed::Downloaded;
use super::{Fetched, Request, Wants};
use crate::base::Severity;
use crate::instance::{Field, Instance};
use crate::transport::later_boot;
use crate::transport::retry::{GaveUp, RetryPolicy};
use endpoint::{Endpoint, Greeting};
use link::Way;
use route::Kind;

const OPTIONAL_WAIT: Duration = Duration::from_secs(3);
/// The system's network waits for the early stage, and the online stage can try again.
const EARLY_WAIT: Duration = Duration::from_secs(15);

pub struct Service {
    /// Its name under the image's `datasource`, where `metadata_urls` may replace the addresses.
    pub section: &'static str,
    /// Tried together, those in `fe80::` on each NIC. The first to answer `first_route` is read.
    pub addresses: &'static [&'static str],
    /// What comes between such an address and a route.
    pub prefix: &'static str,
    /// Tried only after a second. One with a path gets no prefix.
    pub last_resorts: &'static [&'static str],
    pub link: Link,
    pub headers: &'static [(&'static str, &'static str)],
    pub token: Option<Token>,
    /// The path of a password server on port 8080.
    pub password_server: Option<&'static str>,
    /// The field with the instance id, where some regions have no service. Later boots then wait only briefly.
    pub id_in_dmi: Option<&'static str>,
    pub first_route: &'static str,
    pub first_is_json: bool,
    /// Nothing else is asked until it has come.
    pub first_goes_alone: bool,
    /// What else to fetch, given the replies so far. It is called until it names nothing new.
    pub routes: fn(&Downloaded, Wants) -> Vec<Route>,
    pub parse: fn(Answers<'_>) -> Result<Fetched>,
}

/// A session token, which a PUT to `route` returns and each request carries in `header`.
pub struct Token {
    /// Without the prefix.
    pub route: &'static str,
    pub lifetime_header: &'static str,
    pub header: &'static str,
}

impl Service {
    /// One that is at the usual address, behind DHCP, and asks for nothing.
    pub const fn new(
        section: &'static str,
        first_route: &'static str,
        parse: fn(Answers<'_>) -> Result<Fetched>,
    ) -> Self {
        Self {
            section,
            addresses: &["http://169.254.169.254"],
            prefix: "",
            last_resorts: &[],
            link: Link::Dhcp,
            headers: &[],
            token: None,
            password_server: None,
            id_in_dmi: None,
            first_route,
            first_is_json: false,
            first_goes_alone: false,
            routes: |_, _| Vec::new(),
            parse,
        }
    }

    /// As [`Self::new`], where the first route is JSON.
    pub const fn json(
        section: &'static str,
        first_route: &'static str,
        parse: fn(Answers<'_>) -> Result<Fetched>,
    ) -> Self {
        Self { first_is_json: true, ..Self::new(section, first_route, parse) }
    }

    pub async fn read(&self, request: Request<'_>, instance: Instance) -> Result<Fetched> {
        let Request { context, earlier, wants, network_is_up } = request;
        let is_later_boot =
            earlier.is_some_and(|earlier| !Identity::of(&context.machine).is_clone(Rule::Service, earlier));
        let way = Way::to(self, context, earlier, network_is_up, wants.provisioning);
        // A machine that has its network gains nothing from a link of our own.
        let is_in_reach = self.link == Link::Socket || (way.may_be_made() && !is_later_boot);
        if !network_is_up && !is_in_reach {
            return Ok(Fetched::NeedsNetwork);
        }
        match way.around(self.download(&way, request, is_later_boot)).await? {
            Ok((source, replies)) => {
                match (self.parse)(Answers::new(replies, Instance { source, ..instance }, request)) {
                    Ok(Fetched::Instance(mut instance)) => {
                        instance.provisional = instance.incomplete && !network_is_up;
                        Ok(Fetched::Instance(instance))
                    }
                    Err(error) if !network_is_up => {
                        debug!(context.log, "{error:#}; the online stage tries again");
                        Ok(Fetched::NeedsNetwork)
                    }
                    outcome => outcome,
                }
            }
            Err(failures) if !network_is_up => {
                debug!(context.log, "{failures}; the online stage tries again");
                Ok(Fetched::NeedsNetwork)
            }
            Err(failures) if is_later_boot => {
                warn!(context.log, "{failures}; keeping the earlier instance");
                Ok(Fetched::Absent("the metadata service does not answer".into()))
            }
            Err(failures) => {
                let id = self.id_in_dmi.and_then(|field| context.machine.dmi(field));
                ensure!(
                    id.is_some() && wants.provisioning,
                    "the metadata service does not answer: {failures}"
                );
                let unknown = [Field::SshKeys, Field::UserData, Field::Metadata].into();
                let mut instance =
                    Instance { id, source: "DMI".into(), incomplete: true, unknown, ..instance };
                instance.report(Severity::Warning, "the metadata service", failures);
                Ok(instance.into())
            }
        }
    }

    /// The address that answered and all its replies, or why each address failed.
    async fn download(
        &self,
        way: &Way<'_>,
        Request { context, wants, network_is_up, .. }: Request<'_>,
        is_later_boot: bool,
    ) -> Result<Result<(String, Downloaded), String>> {
        let mut deadline = match (is_later_boot, network_is_up) {
            (true, true) => later_boot::deadline(context).await,
            (true, false) => context.deadline().within(OPTIONAL_WAIT),
            (false, true) => context.deadline(),
            (false, false) => context.deadline().within(EARLY_WAIT),
        };
        let (endpoints, may_wait) = (way.endpoints(deadline).await?, network_is_up && !is_later_boot);
        let (endpoint, Greeting { first, mut along }) = loop {
            let policy = RetryPolicy::until(deadline, &context.log);
            let along = if self.first_goes_alone {
                Vec::new()
            } else {
                self.routes_after(&Downloaded::new(""), wants)
            };
            let failures = match first_answer(&endpoints, &along, &policy, is_later_boot).await {
                Ok(answer) => break answer,
                Err(failures) => failures,
            };
            if !(may_wait && failures.iter().any(GaveUp::was_throttled) && context.wait_longer()) {
                return Ok(Err(failures.iter().map(GaveUp::to_string).collect::<Vec<_>>().join("; ")));
            }
            deadline = context.deadline();
        };

        if !network_is_up && !is_later_boot {
            deadline = context.deadline().within(EARLY_WAIT);
        }
        let brief = &RetryPolicy::until(deadline.within(OPTIONAL_WAIT), &context.log);
        let mut replies = Downloaded::new(&endpoint.describe(""));
        replies.add(self.first_route, Ok(first));
        let mut asked = BTreeSet::new();
        loop {
            let mut routes = self.routes_after(&replies, wants);
            routes.retain(|route| asked.insert(route.path.clone()));
            if routes.is_empty() {
                return Ok(Ok((endpoint.name.clone(), replies)));
            }
            let policy = &RetryPolicy::until(deadline, &context.log);
            let is_brief = |route: &Route| {
                route.kind == Kind::Optional || (route.kind == Kind::Password && is_later_boot)
            };
            let requests = routes.iter().map(|route| {
                endpoint.get(route, if is_brief(route) { brief } else { policy }, along.remove(&*route.path))
            });
            let outcomes = join_all(requests).await;
            let is_throttled = |route: &Route, outcome: &Result<_, GaveUp>| {
                !is_brief(route) && outcome.as_ref().is_err_and(GaveUp::was_throttled)
            };
            let asks_again = may_wait
                && routes.iter().zip(&outcomes).any(|(route, outcome)| is_throttled(route, outcome))
                && context.wait_longer();
            for (route, outcome) in routes.iter().zip(outcomes) {
                if asks_again && is_throttled(route, &outcome) {
                    asked.remove(&route.path);
                    deadline = context.deadline();
                } else {
                    replies.add(&route.path, outcome);
                }
            }
        }
    }

    /// As [`Self::read`], with `reply` in place of the service. For fuzzing.
    pub fn read_from(
        &self,
        reply: impl Fn(&str) -> Option<Vec<u8>>,
        request: Request<'_>,
    ) -> Result<Fetched> {
        let (mut replies, mut asked) = (Downloaded::new(""), BTreeSet::new());
        let mut routes = vec![Route::text(self.first_route)];
        while !routes.is_empty() {
            for route in routes {
                reply(&route.path).into_iter().for_each(|bytes| replies.add(&route.path, Ok(bytes)));
            }
            routes = self.routes_after(&replies, request.wants);
            routes.retain(|route| asked.insert(route.path.clone()));
        }
        (self.parse)(Answers::new(replies, Instance::default(), request))
    }

    fn routes_after(&self, replies: &Downloaded, wants: Wants) -> Vec<Route> {
        let mut routes = (self.routes)(replies, wants);
        let mut named = BTreeSet::from([self.first_route.into()]);
        routes.retain(|route| named.insert(route.path.clone()));
        routes.extend((self.password_server.is_some() && wants.provisioning).then_some(Route::PASSWORD));
        routes
    }
}

/// The usual address is also asked for the routes `along`, which saves a round trip.
async fn first_answer<'a>(
    endpoints: &'a [Endpoint<'a>],
    along: &[Route],
    policy: &RetryPolicy,
    is_later_boot: bool,
) -> Result<(&'a Endpoint<'a>, Greeting), Vec<GaveUp>> {
    let probe = async |(index, endpoint): (usize, &'a Endpoint)| {
        (endpoint, endpoint.greet(if index == 0 { along } else { &[] }, policy, !is_later_boot).await)
    };
    let mut probes: FuturesUnordered<_> = endpoints.iter().enumerate().map(probe).collect();
    let mut failures = Vec::new();
    while let Some((endpoint, outcome)) = probes.next().await {
        let gave_up = match outcome {
            Ok(greeting) => return Ok((endpoint, greeting)),
            Err(gave_up) => gave_up,
        };
        // The service itself has refused, and would on its other addresses too.
        if gave_up.last.status.is_some() && !endpoint.is_last_resort {
            policy.shorten_to(Duration::from_secs(1));
        }
        failures.push(gave_up);
    }
    Err(failures)
}
