//! One request over TLS. It is apart from the plain client so that only HTTPS pays for loading certificates.

use std::pin::Pin;

use anyhow::{Context, Result, ensure};
use openssl::ssl::{SslConnector, SslMethod};
use openssl::x509::{X509, X509VerifyResult};
use reqwest::{Request, Response};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::proxy::Proxy;
use crate::config::Context as RunContext;
use crate::transport::http::{self, unreachable};
use crate::transport::retry::Failure;

pub async fn send(
    request: Request,
    connector: &SslConnector,
    proxy: Option<&Proxy>,
) -> Result<Response, Failure> {
    let url = request.url().clone();
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port_or_known_default().unwrap_or(443);
    let tcp = match proxy {
        Some(proxy) => proxy.tunnel(&url).await?,
        None => TcpStream::connect((host, port)).await.map_err(|error| unreachable(&error))?,
    };
    let _ = tcp.set_nodelay(true);
    let ssl = connector.configure().and_then(|settings| settings.into_ssl(host)).map_err(Failure::lasting)?;
    let mut stream = SslStream::new(ssl, tcp).map_err(Failure::lasting)?;
    if let Err(error) = Pin::new(&mut stream).connect().await {
        let verified = stream.ssl().verify_result();
        return Err(match error.ssl_error().and_then(|stack| stack.errors().first()?.reason()) {
            _ if verified != X509VerifyResult::OK => Failure::lasting(explain(verified.error_string())),
            Some(reason) if !reason.contains("eof") => Failure::lasting(format!("TLS failed: {reason}")),
            _ => Failure::transient("the connection was cut during the TLS handshake"),
        });
    }
    http::send_over(stream, request).await
}

/// Trusts the system's authorities, and the configured one.
pub fn connector(context: &RunContext) -> Result<SslConnector> {
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    if let Some(path) = &context.config.ca_file {
        let pem = context.root.read(path).with_context(|| format!("`ca_file` {path}"))?;
        let pem = pem.with_context(|| format!("`ca_file` {path} is missing"))?;
        let certificates = X509::stack_from_pem(&pem).unwrap_or_default();
        ensure!(!certificates.is_empty(), "`ca_file` {path} holds no PEM certificate");
        for certificate in certificates {
            builder.cert_store_mut().add_cert(certificate)?;
        }
    }
    Ok(builder.build())
}

fn explain(reason: &str) -> String {
    let remedy = match reason {
        _ if reason.contains("not yet valid") || reason.contains("expired") => {
            "check the certificate's dates and this machine's clock"
        }
        _ if reason.contains("mismatch") => "the URL must name the host as the certificate does",
        _ => "for a private authority, set `ca_file` in Firstlight's configuration",
    };
    format!("the server's certificate is not trusted ({reason}); {remedy}")
}
