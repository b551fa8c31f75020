//! Requests to one address of a metadata service, with its token.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use openssl::ssl::SslConnector;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Url};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::route::{Kind, Route};
use super::{Service, Token};
use crate::base::limits::Allowance;
use crate::config::Context;
use crate::transport::page::{self, Screen};
use crate::transport::retry::{Again, Failure, GaveUp, RetryPolicy};
use crate::transport::{http, low_port, tls};

const WORTH_RETRYING: &[u16] = &[408, 429, 500, 502, 503, 504];
const TOKEN_SECONDS: u32 = 600;
const LAST_RESORT_PAUSE: Duration = Duration::from_secs(1);
/// Silence for this long means that there is no server. A later boot's deadline comes sooner.
const PASSWORD_WAIT: Duration = Duration::from_secs(10);
const PASSWORD_PORT: u16 = 8080;
const PASSWORD_HEADER: &str = "domu_request";

type Outcome = Result<Vec<u8>, Failure>;

pub struct Endpoint<'a> {
    service: &'a Service,
    context: &'a Context,
    client: Client,
    base: String,
    /// For people: with its NIC, or as the socket that it is.
    pub name: String,
    pub is_last_resort: bool,
    tls: OnceCell<Result<SslConnector, Failure>>,
    /// Locked during the PUT, so that requests that were refused together share one renewal.
    token: Mutex<Session>,
}

#[derive(Clone, PartialEq)]
enum Session {
    NotAsked,
    /// The service has no such route, and may want no token.
    Needless,
    Token(HeaderValue),
}

/// The reply to the first route, and how one try at each of the routes that went along with it ended.
pub struct Greeting {
    pub first: Vec<u8>,
    pub along: BTreeMap<String, Outcome>,
}

/// A request that tells the platform something.
pub struct Call {
    pub method: Method,
    /// A route, or a whole URL.
    pub target: String,
    pub content_type: &'static str,
    pub body: String,
}

impl<'a> Endpoint<'a> {
    pub fn new(service: &'a Service, context: &'a Context, client: Client, base: &str, name: String) -> Self {
        let (base, tls, token) = (base.to_owned(), OnceCell::new(), Mutex::new(Session::NotAsked));
        Self { service, context, client, base, name, is_last_resort: false, tls, token }
    }

    pub fn describe(&self, route: &str) -> String {
        format!("{}/{}{route}", self.name, self.prefix())
    }

    fn url(&self, route: &str) -> String {
        format!("{}/{}{route}", self.base, self.prefix())
    }

    fn prefix(&self) -> &str {
        if self.is_last_resort && self.base.matches('/').count() > 2 { "" } else { self.service.prefix }
    }

    /// Asks for the first route. It `must_come` on a first boot: a service answers 404 until it has learned of
    /// the machine. The others count only beside its success, and are not sent again to a service in trouble.
    pub async fn greet(
        &self,
        mut along: &[Route],
        policy: &RetryPolicy,
        must_come: bool,
    ) -> Result<Greeting, GaveUp> {
        let Service { first_route, first_is_json, .. } = *self.service;
        let route = &if first_is_json { Route::json(first_route) } else { Route::text(first_route) };
        let mut screen = if must_come { Screen::until_deadline() } else { Screen::brief() };
        let mut pause = self.is_last_resort.then_some(LAST_RESORT_PAUSE);
        let attempt = async |silence| {
            if let Some(pause) = pause.take() {
                sleep(pause).await;
            }
            self.session(&Session::NotAsked, silence).await?;
            let other = async |route: &Route| {
                let outcome = self.fetch(route, silence).await;
                // The service may have learned of the machine between this request and the first route's.
                let is_doubtful = must_come && route.kind != Kind::Optional && is_not_found(&outcome);
                (!is_doubtful).then(|| (route.path.to_string(), outcome))
            };
            let (first, others) = tokio::join!(self.fetch(route, silence), join_all(along.iter().map(other)));
            if !first.as_ref().is_err_and(|failure| failure.again == Again::WhenReady) {
                along = &[];
            }
            match screen.check(first) {
                Ok(first) => Ok(Greeting { first, along: others.into_iter().flatten().collect() }),
                Err(failure) if failure.status == Some(404) && must_come => {
                    Err(Failure { again: Again::After(Duration::ZERO), ..failure })
                }
                Err(failure) => Err(failure),
            }
        };
        policy.retry(self.describe(&route.path), attempt).await
    }

    /// `tried` is how a first try has ended already.
    pub async fn get(
        &self,
        route: &Route,
        policy: &RetryPolicy,
        mut tried: Option<Outcome>,
    ) -> Result<Vec<u8>, GaveUp> {
        let mut screen = Screen::brief();
        let attempt = async |silence| {
            let outcome = match tried.take() {
                Some(outcome) => outcome,
                None => self.fetch(route, silence).await,
            };
            if route.kind == Kind::File { outcome } else { screen.check(outcome) }
        };
        policy.retry(self.describe(&route.path), attempt).await
    }

    pub async fn call(&self, call: &Call, policy: &RetryPolicy) -> Result<(), GaveUp> {
        let Call { method, target, content_type, body } = call;
        let url = if target.contains("://") { target.clone() } else { self.url(target) };
        let request = || {
            let request = self.client.request(method.clone(), &url).header(CONTENT_TYPE, *content_type);
            request.header(CONTENT_LENGTH, body.len()).body(body.clone())
        };
        let attempt = async |silence| self.authorized(request, false, silence).await.map(drop);
        policy.retry(crate::transport::download::shown(&url), attempt).await
    }

    /// Has the password server forget the password.
    pub async fn confirm_password(&self, policy: &RetryPolicy) -> Result<(), GaveUp> {
        let attempt = async |silence| self.ask_password_server("saved_password", silence).await.map(drop);
        policy.retry(Route::PASSWORD.path, attempt).await
    }

    async fn fetch(&self, route: &Route, silence: Duration) -> Outcome {
        let get = || self.client.get(self.url(&route.path));
        match route.kind {
            Kind::Password => {
                match self.ask_password_server("send_my_password", silence.max(PASSWORD_WAIT)).await {
                    // Only some templates have one.
                    Err(failure) if failure.status.is_none() && failure.again != Again::WhenReady => {
                        Ok(Vec::new())
                    }
                    outcome => outcome,
                }
            }
            Kind::Json => {
                let get = || get().header(ACCEPT, "application/json");
                self.authorized(get, false, silence).await.and_then(page::whole_json)
            }
            kind => self.authorized(get, kind == Kind::FromLowPort, silence).await,
        }
    }

    async fn ask_password_server(&self, question: &str, silence: Duration) -> Outcome {
        let mut url = Url::parse(&self.base).map_err(Failure::lasting)?;
        let _ = url.set_port(Some(PASSWORD_PORT));
        url.set_path(self.service.password_server.unwrap_or_default());
        self.send(self.client.get(url).header(PASSWORD_HEADER, question), false, silence).await
    }

    async fn authorized(
        &self,
        request: impl Fn() -> RequestBuilder,
        from_low_port: bool,
        silence: Duration,
    ) -> Outcome {
        let send = async |session: &Session| {
            let mut request =
                self.service.headers.iter().fold(request(), |it, (key, value)| it.header(*key, *value));
            if let (Some(scheme), Session::Token(token)) = (&self.service.token, session) {
                request = request.header(scheme.header, token);
            }
            self.send(request, from_low_port, silence).await
        };
        let session = self.session(&Session::NotAsked, silence).await?;
        match send(&session).await {
            Err(Failure { status: Some(401), .. }) if self.service.token.is_some() => {
                send(&self.session(&session, silence).await?).await
            }
            outcome => outcome,
        }
    }

    /// The current session, or a new one in place of the `stale` one.
    async fn session(&self, stale: &Session, silence: Duration) -> Result<Session, Failure> {
        let Some(Token { route, lifetime_header, .. }) = self.service.token else {
            return Ok(Session::Needless);
        };
        let mut current = self.token.lock().await;
        if *current != *stale {
            return Ok(current.clone());
        }
        let put = self.client.put(format!("{}/{route}", self.base));
        let put = put.header(lifetime_header, TOKEN_SECONDS).header(CONTENT_LENGTH, 0);
        *current = match Screen::until_deadline().check(self.send(put, false, silence).await) {
            Ok(reply) => Session::Token(
                http::secret_header("", &reply)
                    .ok_or_else(|| Failure::transient("a malformed session token"))?,
            ),
            Err(Failure { status: Some(404 | 405 | 501), .. }) => Session::Needless,
            Err(failure) => {
                return Err(Failure { cause: format!("no session token: {}", failure.cause), ..failure });
            }
        };
        Ok(current.clone())
    }

    async fn send(&self, request: RequestBuilder, from_low_port: bool, silence: Duration) -> Outcome {
        let request = request.build().map_err(|error| Failure::lasting(error.without_url()))?;
        let response = if request.url().scheme() == "https" {
            let connector = self.tls.get_or_init(|| tls::connector(self.context).map_err(Failure::lasting));
            let sent = tls::send(request, connector.as_ref().map_err(Failure::clone)?, None);
            timeout(silence, sent).await.map_err(http::silent)??
        } else if from_low_port {
            timeout(silence, low_port::send(request)).await.map_err(http::silent)??
        } else {
            http::start(RequestBuilder::from_parts(self.client.clone(), request), silence).await?
        };
        http::finish(response, silence, WORTH_RETRYING, &Allowance::default()).await
    }
}

fn is_not_found(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|failure| failure.status == Some(404))
}
