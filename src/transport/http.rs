//! HTTP for every network source: no proxy unless one is given, no redirect, and a cap on the body.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use hyper_util::rt::TokioIo;
use reqwest::header::{HOST, HeaderMap, HeaderValue, RETRY_AFTER, USER_AGENT};
use reqwest::{Body, Client, ClientBuilder, Request, RequestBuilder, Response, StatusCode, redirect};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use super::retry::{Again, Failure};
use crate::base::limits::{self, Allowance};

pub const AGENT: &str = concat!("firstlight/", env!("CARGO_PKG_VERSION"));

/// How long a throttling server is left alone when it does not say.
const THROTTLE_PAUSE: Duration = Duration::from_secs(1);

/// reqwest is built without TLS, so this loads no certificates and costs microseconds.
pub fn client() -> Result<Client> {
    builder().build().context("making the HTTP client")
}

/// For a link-local address, which means nothing without a NIC.
pub fn client_on(nic: &str) -> Result<Client> {
    builder().interface(nic).build().context("making the HTTP client")
}

/// For a service on a Unix socket.
pub fn client_at(socket: &Path) -> Result<Client> {
    builder().unix_socket(socket).build().context("making the HTTP client")
}

pub fn client_through(proxy: reqwest::Proxy) -> Result<Client> {
    builder().proxy(proxy).build().context("making the HTTP client")
}

fn builder() -> ClientBuilder {
    Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .user_agent(AGENT)
        .http1_title_case_headers()
}

/// A header value that is never printed. `None` unless `token` is one word of ASCII.
pub fn secret_header(prefix: &str, token: &[u8]) -> Option<HeaderValue> {
    let token = token.trim_ascii();
    let mut header = HeaderValue::from_bytes(&[prefix.as_bytes(), token].concat()).ok()?;
    header.set_sensitive(true);
    (!token.is_empty() && token.iter().all(u8::is_ascii_graphic)).then_some(header)
}

/// One try at a request, giving the body of a 2xx reply. `silence` bounds each wait for the
/// server, and `worth_retrying` lists the statuses that this service gives for passing trouble.
pub async fn send(
    request: RequestBuilder,
    silence: Duration,
    worth_retrying: &[u16],
) -> Result<Vec<u8>, Failure> {
    finish(start(request, silence).await?, silence, worth_retrying, &Allowance::default()).await
}

/// The first half of [`send`], for a caller that wants to see the headers.
pub async fn start(request: RequestBuilder, silence: Duration) -> Result<Response, Failure> {
    timeout(silence, request.send()).await.map_err(silent)?.map_err(|error| broken(&error))
}

/// As [`start`], over a connection that reqwest cannot make.
pub async fn send_over(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    request: Request,
) -> Result<Response, Failure> {
    let url = request.url().clone();
    let mut request =
        hyper::Request::<Body>::try_from(request).map_err(|error| Failure::lasting(error.without_url()))?;
    let target = url.query().map_or(url.path().to_owned(), |query| format!("{}?{query}", url.path()));
    *request.uri_mut() = target.parse().map_err(Failure::lasting)?;
    let host = url.host_str().unwrap_or_default();
    let authority = url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"));
    request.headers_mut().insert(HOST, authority.parse().map_err(Failure::lasting)?);
    request.headers_mut().insert(USER_AGENT, HeaderValue::from_static(AGENT));
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(Failure::transient)?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await.map_err(Failure::transient)?.map(Body::wrap).into())
}

/// The second half of [`send`].
pub async fn finish(
    mut response: Response,
    silence: Duration,
    worth_retrying: &[u16],
    allowance: &Allowance,
) -> Result<Vec<u8>, Failure> {
    if !response.status().is_success() {
        return Err(refused(response.status(), response.headers(), worth_retrying));
    }
    // No range was asked for, so something on the way has cut the file.
    if response.status() == StatusCode::PARTIAL_CONTENT {
        return Err(refused(response.status(), response.headers(), &[206]));
    }
    let too_large = || Failure::lasting(format_args!("the reply is {}", limits::too_large()));
    if response.content_length().is_some_and(|length| length > limits::DOCUMENT_BYTES as u64) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    let outcome = async {
        while let Some(chunk) =
            timeout(silence, response.chunk()).await.map_err(silent)?.map_err(|error| broken(&error))?
        {
            if body.len() + chunk.len() > limits::DOCUMENT_BYTES {
                return Err(too_large());
            }
            allowance.spend(chunk.len()).map_err(Failure::lasting)?;
            body.extend_from_slice(&chunk);
        }
        Ok(())
    };
    outcome.await.inspect_err(|_| allowance.refund(body.len()))?;
    Ok(body)
}

/// Whether the kernel has a route to `address`. Nothing is sent.
pub fn is_routed(address: SocketAddr) -> bool {
    source_address(address).is_some()
}

/// The address that this machine would reach `address` from.
pub fn source_address(address: SocketAddr) -> Option<IpAddr> {
    let any: SocketAddr =
        if address.is_ipv4() { (Ipv4Addr::UNSPECIFIED, 0).into() } else { (Ipv6Addr::UNSPECIFIED, 0).into() };
    let socket = UdpSocket::bind(any).ok()?;
    socket.connect(address).and_then(|()| socket.local_addr()).ok().map(|local| local.ip())
}

pub fn silent(_: Elapsed) -> Failure {
    Failure::transient("no answer")
}

fn refused(status: StatusCode, headers: &HeaderMap, worth_retrying: &[u16]) -> Failure {
    let again = if worth_retrying.contains(&status.as_u16()) {
        let throttled = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
        Again::After(retry_after(headers).or(throttled.then_some(THROTTLE_PAUSE)).unwrap_or_default())
    } else {
        Again::Never
    };
    Failure { cause: format!("HTTP {status}"), status: Some(status.as_u16()), again }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    // A date means little to a machine whose clock may not be set yet, so it is capped.
    let until_date = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(|| Some(until_date()?.min(Duration::from_secs(30))))
}

/// Gives only the innermost cause: the outer ones repeat the URL, which may hold a secret.
fn broken(error: &reqwest::Error) -> Failure {
    let innermost = std::iter::successors(error.source(), |error| (*error).source()).last();
    let cause = innermost.map_or_else(|| "the request failed".to_owned(), ToString::to_string);
    match innermost.and_then(|error| error.downcast_ref::<io::Error>()) {
        _ if error.is_builder() => Failure::lasting(cause),
        Some(error) => unreachable(error),
        None => Failure::transient(cause),
    }
}

pub(super) fn unreachable(error: &io::Error) -> Failure {
    match error.kind() {
        // The last is a Unix socket that has yet to be made.
        ErrorKind::NetworkUnreachable
        | ErrorKind::AddrNotAvailable
        | ErrorKind::NetworkDown
        | ErrorKind::NotFound => Failure { again: Again::WhenReady, ..Failure::transient(error) },
        _ => Failure::transient(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SILENCE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn statuses_are_retried_only_where_the_service_says_so() {
        let mut server = mockito::Server::new_async().await;
        for (status, header, again) in [
            (404, "", Again::Never),
            (302, "", Again::Never),
            (500, "", Again::After(Duration::ZERO)),
            (429, "", Again::After(THROTTLE_PAUSE)),
            (429, "7", Again::After(Duration::from_secs(7))),
            (429, "Fri, 01 Jan 2100 00:00:00 GMT", Again::After(Duration::from_secs(30))),
        ] {
            server.reset();
            let mock = server.mock("GET", "/").with_status(status).with_header("location", "/");
            let mock = mock.with_header("retry-after", header).create_async().await;
            let failure = send(client().unwrap().get(server.url()), SILENCE, &[429, 500]).await.unwrap_err();
            assert_eq!((failure.status, failure.again), (Some(status as u16), again));
            mock.assert_async().await;
        }
    }

    #[tokio::test]
    async fn a_body_of_unknown_length_is_capped() {
        let mut server = mockito::Server::new_async().await;
        let body = |out: &mut dyn io::Write| (0..17).try_for_each(|_| out.write_all(&vec![0; 1 << 20]));
        server.mock("GET", "/").with_chunked_body(body).create_async().await;
        let failure = send(client().unwrap().get(server.url()), SILENCE, &[]).await.unwrap_err();
        assert_eq!(failure, Failure::lasting("the reply is larger than the limit of 16 MiB"));
    }
}
