//! The instance metadata service, and Azure Stack's older identity endpoint at the same address.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use reqwest::Client;
use tokio::time::sleep;

use crate::base::{Node, Report, yaml};
use crate::transport::http;
use crate::transport::retry::{Failure, GaveUp, RetryPolicy};

/// Azure Stack stops at 2021-05-01, and the last has neither `osProfile` nor `userData`.
const VERSIONS: [&str; 3] = ["2021-08-01", "2021-02-01", "2019-06-01"];
/// 404 and 410 mean "not yet" early in a boot.
const WORTH_RETRYING: &[u16] = &[404, 408, 410, 429, 500, 502, 503, 504];

/// IMDS throttles a VM at this many requests in a second. The span has a margin for the way there.
const MOST_REQUESTS: usize = 5;
const RATE_SPAN: Duration = Duration::from_millis(1200);
const POOL_POLL: Duration = Duration::from_secs(1);
const POOL_SILENCE: Duration = Duration::from_secs(30);

pub struct Imds<'a> {
    client: &'a Client,
    pub address: SocketAddr,
    /// When the latest requests began.
    sent: RefCell<Vec<Instant>>,
}

impl<'a> Imds<'a> {
    pub fn new(client: &'a Client, address: SocketAddr) -> Self {
        Self { client, address, sent: RefCell::default() }
    }

    /// The whole instance document. `on_failure` is called on each try that fails.
    pub async fn instance(
        &self,
        policy: &RetryPolicy,
        on_failure: impl Fn(&Failure),
    ) -> Result<Node, GaveUp> {
        let mut version = 0;
        let attempt = async |silence| loop {
            let path = format!("/metadata/instance?api-version={}&extended=true", VERSIONS[version]);
            match self.get(&path, silence, WORTH_RETRYING).await {
                Err(Failure { status: Some(400), .. }) if version + 1 < VERSIONS.len() => version += 1,
                // IMDS also says 400 while it starts, to versions that it knows.
                Err(refusal @ Failure { status: Some(400), .. }) => {
                    version = 0;
                    on_failure(&refusal);
                    return Err(Failure::transient(refusal.cause));
                }
                outcome => return outcome.inspect_err(&on_failure),
            }
        };
        policy.retry(format!("IMDS at {}", super::host(self.address)), attempt).await
    }

    /// The machine's name on an Azure Stack.
    pub async fn stack_name(&self, policy: &RetryPolicy) -> Result<Option<String>, GaveUp> {
        let path = "/Microsoft.Compute/identity?api-version=2019-03-11";
        // Azure itself answers 404 or 400 here, for good.
        let get = async |silence| self.get(path, silence, &WORTH_RETRYING[1..]).await;
        let identity = policy.retry("Azure Stack's identity endpoint", get).await?;
        Ok(identity.text_at("vmName").map(str::to_owned))
    }

    /// Polls for the `ovf-env.xml` of a pooled VM's customer. A failure calls for a new lease.
    pub async fn customer(&self) -> Result<Vec<u8>, Failure> {
        loop {
            match self.send("/metadata/reprovisiondata?api-version=2019-06-01", POOL_SILENCE, &[]).await {
                Ok(body) if !body.trim_ascii().is_empty() => return Ok(body),
                Ok(_) | Err(Failure { status: Some(404 | 410 | 429 | 500), .. }) => sleep(POOL_POLL).await,
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn send(&self, path: &str, silence: Duration, worth_retrying: &[u16]) -> Result<Vec<u8>, Failure> {
        // With no route nothing is sent, so such a try does not count.
        while http::is_routed(self.address) && !self.take_turn() {
            sleep(RATE_SPAN / 20).await;
        }
        let request = self.client.get(format!("http://{}{path}", self.address)).header("metadata", "true");
        http::send(request, silence, worth_retrying).await
    }

    fn take_turn(&self) -> bool {
        let mut sent = self.sent.borrow_mut();
        sent.retain(|began| began.elapsed() < RATE_SPAN);
        let has_room = sent.len() < MOST_REQUESTS;
        sent.extend(has_room.then(Instant::now));
        has_room
    }

    async fn get(&self, path: &str, silence: Duration, worth_retrying: &[u16]) -> Result<Node, Failure> {
        let body = self.send(path, silence, worth_retrying).await?;
        let mut report = Report::new("a malformed reply");
        match yaml::parse(&body, &mut report) {
            Some(document) if document.entries().is_some() => Ok(document),
            Some(_) => Err(Failure::transient("a malformed reply: not a JSON object")),
            None => {
                Err(Failure::transient(report.problems().last().map(ToString::to_string).unwrap_or_default()))
            }
        }
    }
}

pub fn pool_type(document: &Node) -> Option<&str> {
    document.text_at("extended.compute.ppsType").filter(|kind| !kind.eq_ignore_ascii_case("None"))
}

#[cfg(test)]
mod tests {
    use mockito::Matcher;

    use super::*;
    use crate::base::Deadline;

    #[tokio::test]
    async fn an_unknown_version_falls_back_to_the_next() {
        let mut server = mockito::Server::new_async().await;
        let mut mocks = Vec::new();
        for (version, status) in VERSIONS.into_iter().zip([400, 400, 200]) {
            let mock = server.mock("GET", "/metadata/instance").match_header("metadata", "true");
            let mock = mock.match_query(Matcher::UrlEncoded("api-version".into(), version.into()));
            mocks.push(
                mock.with_status(status).with_body(r#"{"compute": {"name": "a"}}"#).create_async().await,
            );
        }
        let log = slog::Logger::root(slog::Discard, slog::o!());
        let policy = RetryPolicy::until(Deadline::after(Duration::from_secs(60)), &log);
        let client = http::client().unwrap();
        let imds = Imds::new(&client, server.socket_address());
        let document = imds.instance(&policy, |_| panic!("a version refusal is no failure")).await.unwrap();
        assert_eq!(document.text_at("compute.name"), Some("a"));
        for mock in mocks {
            mock.assert_async().await;
        }
    }
}
