//! The proxy that `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` name for a URL.

use std::error::Error;
use std::net::IpAddr;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, Url};
use tokio::net::TcpStream;
use tower_service::Service;

use crate::transport::dhcp::lease::PLATFORM;
use crate::transport::http;
use crate::transport::retry::Failure;

pub struct Proxy(Intercept);

impl Proxy {
    /// Never for a metadata service, which no other machine can ask in this one's place.
    pub fn for_url(url: &Url) -> Result<Option<Self>, Failure> {
        let host = url.host_str().unwrap_or_default();
        let is_metadata = match host.trim_matches(['[', ']']).parse() {
            Ok(IpAddr::V4(address)) => address.is_link_local() || PLATFORM.contains(&address),
            Ok(IpAddr::V6(address)) => {
                address.is_unicast_link_local() || address.segments()[..2] == [0xfd00, 0xec2]
            }
            Err(_) => host == "metadata.google.internal",
        };
        let origin = url.origin().ascii_serialization().parse().ok().filter(|_| !is_metadata);
        match origin.and_then(|origin| Matcher::from_env().intercept(&origin)) {
            Some(proxy) if proxy.uri().scheme_str() != Some("http") => {
                Err(Failure::lasting("the proxy in the environment is not an `http://` one"))
            }
            proxy => Ok(proxy.map(Self)),
        }
    }

    /// For plain HTTP.
    pub fn client(&self) -> anyhow::Result<Client> {
        let proxy = reqwest::Proxy::http(self.0.uri().to_string())?;
        http::client_through(match self.0.basic_auth() {
            Some(credentials) => proxy.custom_http_auth(credentials.clone()),
            None => proxy,
        })
    }

    /// A connection to the URL's host, for TLS.
    pub async fn tunnel(&self, url: &Url) -> Result<TcpStream, Failure> {
        let tunnel = Tunnel::new(self.0.uri().clone(), HttpConnector::new());
        let mut tunnel = match self.0.basic_auth() {
            Some(credentials) => tunnel.with_auth(credentials.clone()),
            None => tunnel,
        };
        let origin = url.origin().ascii_serialization().parse().map_err(Failure::lasting)?;
        let stream = tunnel.call(origin).await.map_err(|error| {
            let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
            Failure::transient(format_args!("the proxy: {}", causes.last().unwrap_or(&error)))
        });
        Ok(stream?.into_inner())
    }
}
