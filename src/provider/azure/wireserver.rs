//! The WireServer protocol: goal state, its documents, and health reports.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Client, Method, RequestBuilder, Url};

use crate::base::xml;
use crate::transport::http;
use crate::transport::retry::{Again, Failure, GaveUp, RetryPolicy};

const VERSION: &str = "2012-11-30";
/// 403 is also how it throttles. 400, 404, 409 and 410 mean a goal state that is not there yet, or no longer.
const WORTH_RETRYING: &[u16] = &[400, 403, 404, 408, 409, 410, 429, 500, 501, 502, 503, 504, 507];
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);
/// The fabric cuts a description at 4096 bytes, and escaping can make it five times as long.
pub const LONGEST_DESCRIPTION: usize = 800;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GoalState {
    incarnation: String,
    container: String,
    pub instance: String,
    pub certificates: Option<String>,
    pub shared_config: Option<String>,
}

impl GoalState {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        const ROLE: &str = "Container/RoleInstanceList/RoleInstance";
        xml::read(bytes, |root| {
            let optional = |path: &str| xml::text(root, path).map(str::to_owned);
            let required = |path: &str| optional(path).with_context(|| format!("it has no {path}"));
            Ok(Self {
                incarnation: required("Incarnation")?,
                container: required("Container/ContainerId")?,
                instance: required(&format!("{ROLE}/InstanceId"))?,
                certificates: optional(&format!("{ROLE}/Configuration/Certificates")),
                shared_config: optional(&format!("{ROLE}/Configuration/SharedConfig")),
            })
        })
    }

    fn health_report(&self, failure: Option<&str>) -> String {
        let health = match failure {
            None => "<State>Ready</State>".to_owned(),
            Some(cause) => format!(
                "<State>NotReady</State><Details><SubStatus>ProvisioningFailed</SubStatus>\
                 <Description>{}</Description></Details>",
                xml::escape(&cause[..cause.floor_char_boundary(LONGEST_DESCRIPTION)])
            ),
        };
        let [incarnation, container, instance] =
            [&self.incarnation, &self.container, &self.instance].map(|id| xml::escape(id));
        format!(
            "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n\
             <Health><GoalStateIncarnation>{incarnation}</GoalStateIncarnation>\
             <Container><ContainerId>{container}</ContainerId><RoleInstanceList><Role>\
             <InstanceId>{instance}</InstanceId><Health>{health}</Health>\
             </Role></RoleInstanceList></Container></Health>"
        )
    }
}

/// A WireServer that has answered.
#[derive(Clone, Debug)]
pub struct WireServer {
    client: Client,
    pub address: SocketAddr,
    pub goal: GoalState,
}

impl WireServer {
    /// Asks for the goal state, which also proves that this is the WireServer.
    pub async fn connect(
        client: &Client,
        address: SocketAddr,
        origin: &str,
        policy: &RetryPolicy,
    ) -> Result<Self, GaveUp> {
        let what = format!("the WireServer at {} ({origin})", super::host(address));
        let goal = policy.retry(what, async |silence| goal_state(client, address, silence).await).await?;
        Ok(Self { client: client.clone(), address, goal })
    }

    /// The certificate bundle, encrypted for the transport certificate. Empty if there is none.
    pub async fn certificates(
        &self,
        transport_certificate: &str,
        policy: &RetryPolicy,
    ) -> Result<Vec<u8>, GaveUp> {
        let mut ciphers = ["AES128_CBC", "DES_EDE3_CBC"].into_iter().cycle();
        let mut tries = 0;
        let get = async |request: RequestBuilder, silence| {
            // An older fabric may not know AES, and how it would say so is not documented.
            let request = request
                .header("x-ms-cipher-name", ciphers.next().unwrap_or_default())
                .header("x-ms-guest-agent-public-x509-cert", transport_certificate);
            tries += 1;
            send(request, silence).await.map_err(|failure| match failure.status {
                Some(400..500) if tries == 1 && failure.again == Again::Never => {
                    Failure::transient(failure.cause)
                }
                _ => failure,
            })
        };
        self.document("the WireServer's certificates", |goal| &goal.certificates, policy, get).await
    }

    /// The machine's dynamic and virtual IPv4 addresses, from SharedConfig.
    pub async fn addresses(&self, policy: &RetryPolicy) -> Result<[Option<String>; 2]> {
        let get = async |request, silence| send(request, silence).await;
        let body =
            self.document("the WireServer's SharedConfig", |goal| &goal.shared_config, policy, get).await?;
        if body.is_empty() {
            return Ok([None, None]);
        }
        addresses_in(&body).context("the WireServer's SharedConfig")
    }

    /// Reports Ready, or else why provisioning failed.
    pub async fn report(&self, failure: Option<&str>, policy: &RetryPolicy) -> Result<(), GaveUp> {
        let attempt = async |goal: GoalState, silence| {
            let post = request(&self.client, Method::POST, self.address, "/machine?comp=health")
                .header("content-type", "text/xml;charset=utf-8")
                .body(goal.health_report(failure));
            send(post, silence).await.map(drop)
        };
        self.retry(&format!("the health report to {}", super::host(self.address)), policy, attempt).await
    }

    /// Fetches a document that the goal state links to; empty if there is no such link.
    async fn document(
        &self,
        what: &str,
        link: fn(&GoalState) -> &Option<String>,
        policy: &RetryPolicy,
        mut get: impl AsyncFnMut(RequestBuilder, Duration) -> Result<Vec<u8>, Failure>,
    ) -> Result<Vec<u8>, GaveUp> {
        let attempt = async |goal: GoalState, silence| {
            let Some(link) = link(&goal) else { return Ok(Vec::new()) };
            // Only the path is taken from the link: no reply can send us to another host.
            let url = Url::parse(link).map_err(|error| Failure::lasting(format!("a bad link: {error}")))?;
            let path = format!("{}?{}", url.path(), url.query().unwrap_or_default());
            get(request(&self.client, Method::GET, self.address, &path), silence).await
        };
        self.retry(what, policy, attempt).await
    }

    /// The first try uses the stored goal state, and each further one fetches it again.
    async fn retry<T>(
        &self,
        what: &str,
        policy: &RetryPolicy,
        mut attempt: impl AsyncFnMut(GoalState, Duration) -> Result<T, Failure>,
    ) -> Result<T, GaveUp> {
        let mut stored = Some(self.goal.clone());
        let with_goal = async |silence| match stored.take() {
            Some(goal) => attempt(goal, silence).await,
            None => attempt(goal_state(&self.client, self.address, silence).await?, silence).await,
        };
        policy.retry(what, with_goal).await
    }
}

pub(super) fn addresses_in(shared_config: &[u8]) -> Result<[Option<String>; 2]> {
    xml::read(shared_config, |root| {
        let name = xml::child(root, "Incarnation").and_then(|node| node.attribute("instance"));
        let mut all =
            xml::child(root, "Instances").into_iter().flat_map(|node| xml::children(node, "Instance"));
        let Some(ours) = all.find(|node| node.attribute("id") == name) else { return Ok([None, None]) };
        let public = ours.descendants().find_map(|node| node.attribute("loadBalancedPublicAddress"));
        let public = public.and_then(|endpoint| endpoint.split(':').next());
        Ok([ours.attribute("address"), public].map(|text| text.map(str::to_owned)))
    })
}

fn request(client: &Client, method: Method, address: SocketAddr, path: &str) -> RequestBuilder {
    let request = client.request(method, format!("http://{address}{path}"));
    request.header("x-ms-version", VERSION).header("x-ms-agent-name", "firstlight")
}

async fn send(request: RequestBuilder, silence: Duration) -> Result<Vec<u8>, Failure> {
    http::send(request, silence, WORTH_RETRYING).await.map_err(|mut failure| {
        if let (Some(403), Again::After(asked)) = (failure.status, &mut failure.again) {
            *asked = THROTTLED_PAUSE.max(*asked);
        }
        failure
    })
}

async fn goal_state(client: &Client, address: SocketAddr, silence: Duration) -> Result<GoalState, Failure> {
    let get = request(client, Method::GET, address, "/machine/?comp=goalstate");
    let body = send(get, silence).await.map_err(|mut failure| {
        // The Azure agent's firewall rule drops other users' packets, and its proxy refuses them.
        if !nix::unistd::geteuid().is_root() && matches!(failure.status, None | Some(403)) {
            failure.cause += "; it may answer only root";
        }
        failure
    })?;
    // The role instance is sometimes missing for a moment.
    GoalState::parse(&body)
        .map_err(|error| Failure::transient(format_args!("a malformed goal state: {error:#}")))
}

#[cfg(test)]
mod tests {
    use mockito::Matcher;

    use super::*;
    use crate::base::Deadline;

    fn goal(incarnation: u32) -> String {
        format!(
            "<GoalState><Incarnation>{incarnation}</Incarnation><Container><ContainerId>c-6</ContainerId>\
             <RoleInstanceList><RoleInstance><InstanceId>i-6</InstanceId><Configuration/></RoleInstance>\
             </RoleInstanceList></Container></GoalState>"
        )
    }

    #[tokio::test]
    async fn a_stale_report_is_rebuilt_from_a_fresh_goal_state() {
        let mut server = mockito::Server::new_async().await;
        let mut mocks = Vec::new();
        for (incarnation, status) in [(1, 410), (2, 200)] {
            let get = server.mock("GET", "/machine/?comp=goalstate").match_header("x-ms-version", VERSION);
            mocks.push(get.with_body(goal(incarnation)).expect(1).create_async().await);
            let body = Matcher::Regex(format!("Incarnation>{incarnation}<.*>c-6<.*>i-6<.*<State>Ready<"));
            let post = server.mock("POST", "/machine?comp=health").match_body(body);
            mocks.push(post.with_status(status).expect(1).create_async().await);
        }
        let log = slog::Logger::root(slog::Discard, slog::o!());
        let policy = RetryPolicy::until(Deadline::after(Duration::from_secs(60)), &log);
        let wire = WireServer::connect(&http::client().unwrap(), server.socket_address(), "", &policy)
            .await
            .unwrap();
        assert_eq!(wire.certificates("", &policy).await.unwrap(), b"");
        wire.report(None, &policy).await.unwrap();
        for mock in mocks {
            mock.assert_async().await;
        }
    }

    #[test]
    fn a_description_is_cut_then_escaped() {
        let report = GoalState::parse(goal(1).as_bytes()).unwrap().health_report(Some(&"&".repeat(5000)));
        let path = "Container/RoleInstanceList/Role/Health/Details/Description";
        let description = xml::read(report.as_bytes(), |root| Ok(xml::text(root, path).unwrap().to_owned()));
        assert_eq!(description.unwrap(), "&".repeat(LONGEST_DESCRIPTION));
    }
}
