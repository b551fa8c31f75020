//! OpenCHAMI's WireGuard tunnel, which lasts from the reading of the seed to the end of the boot's last stage.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context as _, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use openssl::pkey::PKey;
use reqwest::Url;
use slog::{debug, warn};

use super::download::{Downloader, shown};
use super::retry::RetryPolicy;
use super::wireguard::{self, Settings};
use crate::base::text::decode_base64;
use crate::base::{Deadline, yaml};
use crate::config::Context;

const LINK: &str = "firstlight0";
/// The name by which sites have told their images, on the kernel command line or in the environment.
const USUAL_NAME: &str = "ochami_wg_ip";

/// The server's ordinary address, if a tunnel is wanted: a host, or the URL of the seed's folder there.
pub fn server(context: &Context) -> Option<String> {
    let in_environment = || std::env::var(USUAL_NAME).ok();
    let given = context.machine.cmdline().value(USUAL_NAME).map(str::to_owned);
    given
        .or_else(in_environment)
        .or_else(|| context.config.wireguard_server.clone())
        .filter(|it| !it.is_empty())
}

/// Where a folder of the server is outside the tunnel.
pub fn outside(server: &str, folder: &Url) -> Result<Url> {
    let is_url = server.contains("://");
    let given =
        Url::parse(&format!("{}{}/", if is_url { "" } else { "http://" }, server.trim_end_matches('/')));
    let given =
        given.ok().filter(Url::has_host).context("the WireGuard server is neither a host nor a URL")?;
    let mut url = if is_url { given.clone() } else { folder.clone() };
    url.set_host(given.host_str())?;
    let _ = url.set_port(given.port().or(url.port()));
    Ok(url)
}

pub fn is_open(context: &Context) -> bool {
    context.machine.is_real() && context.machine.path(&format!("sys/class/net/{LINK}")).exists()
}

pub fn close(context: &Context) -> Result<()> {
    if is_open(context) {
        context.runtime.block_on(wireguard::close(LINK)).context("removing the WireGuard link")?;
    }
    Ok(())
}

/// Says whether there is a tunnel now. There is none if the server has WireGuard off, and serves the seed `outside`.
pub async fn open(context: &Context, outside: &Url, deadline: Deadline) -> Result<bool> {
    let (key, url) = (PKey::generate_x25519()?, outside.join("wg-init")?);
    let request = serde_json::json!({ "public_key": STANDARD.encode(key.raw_public_key()?) }).to_string();
    let downloader = Downloader::new(context, None);
    let ask = async |silence| match downloader.once(url.clone(), Some(request.clone()), silence).await {
        // So does a proxy answer that is throttling, or has no server behind it yet.
        Err(failure) if failure.status == Some(503) => {
            let seed = outside.join("meta-data").unwrap_or(outside.clone());
            downloader.once(seed, None, silence).await.map(|_| None).map_err(|_| failure)
        }
        outcome => outcome.map(Some),
    };
    let Some(reply) = RetryPolicy::until(deadline, &context.log).retry(shown(url.as_str()), ask).await?
    else {
        warn!(
            context.log,
            "{} has WireGuard switched off, so the seed is read outside a tunnel",
            shown(outside.as_str())
        );
        return Ok(false);
    };

    let reply = yaml::parse_or_null(&reply);
    let lacks = |name| format!("{}: the reply has no valid `{name}`", shown(url.as_str()));
    let address = |name| {
        reply.text_at(name).and_then(|text| text.parse::<Ipv4Addr>().ok()).with_context(|| lacks(name))
    };
    let port =
        reply.get("server-port").and_then(|port| port.integer()).with_context(|| lacks("server-port"))?;
    let peer_key = reply.text_at("server-public-key").and_then(decode_base64).filter(|key| key.len() == 32);
    // The reply names no endpoint: it is the host that was asked.
    let host = tokio::net::lookup_host(format!("{}:{port}", url.host_str().unwrap_or_default()));
    let host: Option<SocketAddr> = deadline.bound(host).await.and_then(|found| found.ok()?.next());
    let settings = Settings {
        private_key: key.raw_private_key()?,
        address: address("client-vpn-ip")?,
        peer_key: peer_key.with_context(|| lacks("server-public-key"))?,
        peer_endpoint: SocketAddr::new(host.context("the WireGuard server has no address")?.ip(), port),
        peer_address: address("server-ip")?,
    };
    wireguard::open(LINK, &settings).await.context("the WireGuard tunnel")?;
    debug!(context.log, "a WireGuard tunnel leads from {} to {}", settings.address, settings.peer_address);
    Ok(true)
}
