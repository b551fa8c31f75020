//! Addresses that data or configuration names: HTTP and HTTPS with redirects, and files beneath the root.

mod token;

use std::cell::OnceCell;
use std::fmt;
use std::time::Duration;

use openssl::ssl::SslConnector;
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use tokio::sync::watch;

use super::page::Screen;
use super::proxy::Proxy;
use super::retry::{Failure, GaveUp, RetryPolicy};
use super::{http, tls, tunnel};
use crate::base::limits::Allowance;
use crate::base::{Deadline, Secret, text};
use crate::config::Context;
use token::{Refusal, TokenFile};

const FORM_TYPE: &str = "application/x-www-form-urlencoded";
const FILE_TIME_LIMIT: Duration = Duration::from_secs(60);
const REDIRECTS: usize = 10;
const WORTH_RETRYING: [u16; 7] = [408, 425, 429, 500, 502, 503, 504];

/// Fields to post. It prints as its address, without any secret part.
#[derive(Debug)]
pub struct Form {
    pub url: Secret,
    pub fields: Vec<(&'static str, String)>,
    pub time_limit: Duration,
    pub token_origin: Option<String>,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&String::from_utf8_lossy(self.url.expose())))
    }
}

impl Form {
    fn outside_the_tunnel(&self, context: &Context, url: &Url) -> Option<Url> {
        let is_inside =
            tunnel::is_open(context) && self.token_origin == Some(url.origin().ascii_serialization());
        let (folder, id) = url.path().rsplit_once("phone-home").filter(|_| is_inside)?;
        tunnel::outside(&tunnel::server(context)?, &url.join(folder).ok()?)
            .ok()?
            .join(&format!("phone-home{id}"))
            .ok()
    }

    pub async fn post(&self, context: &Context) -> Result<(), GaveUp> {
        let downloader = Downloader::new(context, self.token_origin.as_deref());
        // The user's commands come before this, and may have taken all the time that sources are given.
        let time_limit = self.time_limit.min(context.deadline().remaining().max(Duration::from_secs(3)));
        let body: Vec<String> =
            self.fields.iter().map(|(name, value)| format!("{name}={}", text::in_url(value))).collect();
        let mut refusal = None;
        let mut attempt = async |silence| {
            let url = parse(&String::from_utf8_lossy(self.url.expose())).map_err(Failure::lasting)?;
            let outside = self.outside_the_tunnel(context, &url);
            match (downloader.request(url, Some(body.join("&")), silence, &mut refusal).await, outside) {
                // The server closes the tunnel as it takes the call, so its reply can be lost. If it is alive
                // outside, that is what has happened, whatever it makes of a second call there.
                (Err(failure), Some(outside)) if failure.status.is_none() => {
                    match downloader.once(outside, Some(body.join("&")), silence).await {
                        Err(second)
                            if second.status.is_none_or(|status| WORTH_RETRYING.contains(&status)) =>
                        {
                            Err(failure)
                        }
                        _ => Ok(()),
                    }
                }
                (outcome, _) => outcome.map(drop),
            }
        };
        loop {
            let policy = RetryPolicy::until(Deadline::after(time_limit), &context.log);
            match policy.retry(self.to_string(), &mut attempt).await {
                Err(gave_up) if gave_up.was_throttled() && context.wait_longer() => {}
                outcome => return outcome,
            }
        }
    }
}

/// A file that user-data names. It prints as its address, without any secret part.
#[derive(Clone, Debug)]
pub struct Remote {
    pub url: Secret,
    /// They go to the URL's own origin, and do not follow a redirect to another.
    pub headers: HeaderMap,
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.text()))
    }
}

impl Remote {
    pub fn at(url: impl Into<Vec<u8>>) -> Self {
        Self { url: Secret::new(url), headers: HeaderMap::new() }
    }

    pub fn is_local(&self) -> bool {
        is_local(&self.text())
    }

    /// Whatever it holds, a web page too.
    pub async fn get(
        &self,
        context: &Context,
        seed_origin: Option<&str>,
        deadline: Deadline,
    ) -> Result<Vec<u8>, GaveUp> {
        let downloader =
            Downloader { headers: self.headers.clone(), ..Downloader::with_proxies(context, seed_origin) };
        // The user's commands may have taken all the time that sources are given.
        let time_limit = deadline.remaining().clamp(Duration::from_secs(3), FILE_TIME_LIMIT);
        let policy = RetryPolicy::until(Deadline::after(time_limit), &context.log);
        let mut refusal = None;
        let attempt = async |silence| downloader.attempt(&self.text(), silence, &mut refusal).await;
        policy.retry(self.to_string(), attempt).await
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(self.url.expose()).into_owned()
    }
}

pub struct Downloader<'a> {
    context: &'a Context,
    seed_origin: Option<String>,
    /// For any origin but the seed's.
    uses_proxies: bool,
    headers: HeaderMap,
    /// The one origin that gets the token.
    token: Option<(String, TokenFile)>,
    client: OnceCell<Result<Client, Failure>>,
    tls: OnceCell<Result<SslConnector, Failure>>,
    allowance: Allowance,
}

impl<'a> Downloader<'a> {
    pub fn new(context: &'a Context, seed_origin: Option<&str>) -> Self {
        let token = seed_origin.and_then(|origin| Some((origin.to_owned(), TokenFile::of(context)?)));
        Self {
            context,
            seed_origin: seed_origin.map(str::to_owned),
            uses_proxies: false,
            headers: HeaderMap::new(),
            token,
            client: OnceCell::new(),
            tls: OnceCell::new(),
            allowance: Allowance::default(),
        }
    }

    /// For what user-data names, as opposed to a source of metadata.
    pub fn with_proxies(context: &'a Context, seed_origin: Option<&str>) -> Self {
        Self { uses_proxies: true, ..Self::new(context, seed_origin) }
    }

    /// The content, tried for as long as the policy allows. Errors name the URL as [`shown`] does.
    /// With a `gate`, a second try waits until that is open.
    pub async fn get(
        &self,
        url: &str,
        policy: &RetryPolicy,
        gate: Option<&watch::Sender<bool>>,
    ) -> Result<Vec<u8>, GaveUp> {
        self.get_through(Screen::brief(), url, policy, gate).await
    }

    /// As [`Self::get`], for the document without which there is no instance.
    pub async fn get_first(&self, url: &str, policy: &RetryPolicy) -> Result<Vec<u8>, GaveUp> {
        self.get_through(Screen::until_deadline(), url, policy, None).await
    }

    /// One try, which is a POST if there is a body.
    pub async fn once(&self, url: Url, body: Option<String>, silence: Duration) -> Result<Vec<u8>, Failure> {
        self.request(url, body, silence, &mut None).await
    }

    async fn get_through(
        &self,
        mut screen: Screen,
        url: &str,
        policy: &RetryPolicy,
        gate: Option<&watch::Sender<bool>>,
    ) -> Result<Vec<u8>, GaveUp> {
        let (mut is_retry, mut refusal) = (false, None);
        let attempt = async |silence| {
            if let Some(gate) = gate.filter(|_| std::mem::replace(&mut is_retry, true)) {
                let _ = gate.subscribe().wait_for(|is_open| *is_open).await;
            }
            let outcome = self.attempt(url, silence, &mut refusal).await;
            if is_local(url) { outcome } else { screen.check(outcome) }
        };
        policy.retry(shown(url), attempt).await
    }

    async fn attempt(
        &self,
        url: &str,
        silence: Duration,
        refusal: &mut Option<Refusal>,
    ) -> Result<Vec<u8>, Failure> {
        match parse(url).map_err(Failure::lasting)? {
            file if file.scheme() == "file" => self.read(&file),
            remote => self.request(remote, None, silence, refusal).await,
        }
    }

    fn read(&self, url: &Url) -> Result<Vec<u8>, Failure> {
        let found = self.context.root.read(percent_decode_str(url.path()).decode_utf8_lossy());
        let bytes =
            found.map_err(Failure::lasting)?.ok_or_else(|| Failure::lasting("there is no such file"))?;
        self.allowance.spend(bytes.len()).map_err(Failure::lasting)?;
        Ok(bytes)
    }

    async fn request(
        &self,
        mut url: Url,
        mut form: Option<String>,
        silence: Duration,
        refusal: &mut Option<Refusal>,
    ) -> Result<Vec<u8>, Failure> {
        if let (Some(refusal), Some((_, file))) = (&*refusal, &self.token)
            && refusal.still_applies(file, self.context)
        {
            return Err(refusal.failure());
        }
        let first_origin = url.origin();
        for _ in 0..=REDIRECTS {
            if !["http", "https"].contains(&url.scheme()) {
                return Err(Failure::lasting("a redirect leads away from HTTP"));
            }
            // Decided anew for each hop, so that no redirect can carry the token away.
            let token_file =
                self.token.as_ref().filter(|(origin, _)| *origin == url.origin().ascii_serialization());
            let token = token_file
                .map(|(_, file)| file.header(self.context).map(|header| (file, header)))
                .transpose()?;
            let is_seeds = self.seed_origin == Some(url.origin().ascii_serialization());
            let proxy = if self.uses_proxies && !is_seeds { Proxy::for_url(&url)? } else { None };
            let client = match &proxy {
                Some(proxy) => &proxy.client().map_err(Failure::lasting)?,
                None => on_first_use(&self.client, http::client)?,
            };
            let mut request = match form.clone() {
                Some(json) if json.starts_with('{') => {
                    client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(json)
                }
                Some(form) => client.post(url.clone()).header(CONTENT_TYPE, FORM_TYPE).body(form),
                None => client.get(url.clone()),
            };
            if let Some((_, header)) = &token {
                // This replaces the header that a password in the URL makes.
                request = request.headers(HeaderMap::from_iter([(AUTHORIZATION, header.clone())]));
            }
            if url.origin() == first_origin {
                request = request.headers(self.headers.clone());
            }
            let response = self.send(request, &url, proxy.as_ref(), silence).await?;

            let status = response.status();
            if let Some(next) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
                let next = url.join(&String::from_utf8_lossy(next.as_bytes()));
                let next = next.map_err(|_| Failure::lasting("a redirect names no valid URL"))?;
                if url.scheme() == "https" && next.scheme() == "http" {
                    return Err(Failure::lasting("a redirect leads from HTTPS to plain HTTP"));
                }
                url = next;
                form = form.filter(|_| status != StatusCode::SEE_OTHER);
                continue;
            }
            let outcome = http::finish(response, silence, &WORTH_RETRYING, &self.allowance).await;
            return outcome.map_err(|failure| {
                let failure = explain(failure, token.as_ref().map(|(file, _)| *file));
                match token.filter(|_| status == StatusCode::UNAUTHORIZED) {
                    Some((_, header)) => refusal.insert(Refusal::new(header, failure)).failure(),
                    None => failure,
                }
            });
        }
        Err(Failure::lasting(format_args!("more than the limit of {REDIRECTS} redirects")))
    }

    async fn send(
        &self,
        request: RequestBuilder,
        url: &Url,
        proxy: Option<&Proxy>,
        silence: Duration,
    ) -> Result<Response, Failure> {
        if url.scheme() == "http" {
            return http::start(request, silence).await;
        }
        let request = request.build().map_err(|error| Failure::lasting(error.without_url()))?;
        let connector = on_first_use(&self.tls, || tls::connector(self.context))?;
        tokio::time::timeout(silence, tls::send(request, connector, proxy)).await.map_err(http::silent)?
    }
}

fn on_first_use<T>(
    cell: &OnceCell<Result<T, Failure>>,
    make: impl Fn() -> anyhow::Result<T>,
) -> Result<&T, Failure> {
    cell.get_or_init(|| make().map_err(Failure::lasting)).as_ref().map_err(Failure::clone)
}

fn explain(failure: Failure, sent: Option<&TokenFile>) -> Failure {
    let meaning = match (failure.status, sent) {
        (Some(401), Some(file)) => &format!("the server refused what {file} holds"),
        (Some(401), None) => {
            "the server wants a token; give one with --token-file or `token_file`, which goes only to the seed's own origin"
        }
        (Some(403), Some(_)) => "the token does not allow this",
        (Some(403), None) => "the server does not allow this machine; it may want a token",
        (Some(422), _) => "the server does not know this address",
        _ => return failure,
    };
    Failure { cause: format!("{}: {meaning}", failure.cause), ..failure }
}

/// A `file`, `http` or `https` URL, or an absolute path. The error does not quote it.
pub fn parse(text: &str) -> Result<Url, &'static str> {
    let url = if text.starts_with('/') { Url::from_file_path(text).ok() } else { Url::parse(text).ok() };
    match url.filter(|url| ["file", "http", "https"].contains(&url.scheme())) {
        Some(url) if url.scheme() == "file" && url.host().is_some() => {
            Err("a file URL starts with `file:///`")
        }
        Some(url) => Ok(url),
        None => Err("it is not a file, http or https URL"),
    }
}

pub fn is_local(url: &str) -> bool {
    parse(url).is_ok_and(|url| url.scheme() == "file")
}

/// A URL for messages: without the credentials and the query, which may be secret.
pub fn shown(url: &str) -> String {
    match parse(url) {
        Ok(url) if url.scheme() == "file" && has_password(url.path()) => "an invalid URL".to_owned(),
        Ok(url) if url.scheme() == "file" => format!("file://{}", url.path()),
        // A password with an unescaped `/`, `?` or `#` in it passes for the port and what follows.
        Ok(parsed)
            if has_stray_at(&parsed) && url.split_once(':').is_some_and(|(_, rest)| has_password(rest)) =>
        {
            "a URL with an `@` after its port".to_owned()
        }
        Ok(url) => url.origin().ascii_serialization() + url.path(),
        Err(_) => "an invalid URL".to_owned(),
    }
}

/// Whether the text has the shape `USER:PASSWORD@` anywhere.
pub fn has_password(text: &str) -> bool {
    text.rsplit_once('@').is_some_and(|(before, _)| before.contains(':'))
}

fn has_stray_at(url: &Url) -> bool {
    [Some(url.path()), url.query(), url.fragment()].into_iter().flatten().any(|part| part.contains('@'))
}
