//! The metadata service, over IPv4 and IPv6 together.

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use reqwest::Client;
use slog::warn;

use super::{documents, drive};
use crate::base::problem::Report;
use crate::base::yaml::{self, Node};
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::seed::{Downloaded, Seed};
use crate::provider::{Fetched, Request};
use crate::transport::retry::{GaveUp, RetryPolicy};
use crate::transport::{http, later_boot};

const IPV4: &str = "http://169.254.169.254";
const IPV6: &str = "http://[fe80::a9fe:a9fe]";
const WORTH_RETRYING: &[u16] = &[408, 429, 500, 502, 503, 504];
const META_DATA: &str = "openstack/latest/meta_data.json";
const OPTIONAL: [&str; 4] = [
    "openstack/latest/network_data.json",
    "openstack/latest/user_data",
    "openstack/latest/vendor_data.json",
    "openstack/latest/vendor_data2.json",
];
/// A link-local address is tried on each NIC, and a bare-metal host can have dozens.
const MOST_NICS: usize = 8;
/// Nova's own quota is five.
const MOST_CONTENTS: usize = 16;
/// The DMI UUID of the machine that asked.
const READ_ON: &str = "read-on";

struct Endpoint {
    client: Client,
    base: &'static str,
    name: String,
}

impl Endpoint {
    async fn get(&self, path: &str, policy: &RetryPolicy) -> Result<Vec<u8>, GaveUp> {
        let url = format!("{}/{path}", self.base);
        let get = async |silence| http::send(self.client.get(&url), silence, WORTH_RETRYING).await;
        policy.retry(format!("{}/{path}", self.name), get).await
    }
}

/// A clone is known to be one without asking. Nova gives a VM the instance's UUID, but bare metal has its own.
pub fn is_same_machine(context: &Context, earlier: &Instance) -> bool {
    let uuid = context.machine.dmi("product_uuid");
    earlier
        .origins
        .get(READ_ON)
        .or(earlier.id.as_ref())
        .zip(uuid)
        .is_none_or(|(known, uuid)| uuid.eq_ignore_ascii_case(known))
}

pub async fn read(request: Request<'_>, mut instance: Instance) -> Result<Fetched> {
    let Request { context, earlier, wants, .. } = request;
    let is_later_boot = earlier.is_some_and(|earlier| is_same_machine(context, earlier));
    let deadline = if is_later_boot { later_boot::deadline(context).await } else { context.deadline };
    let policy = &RetryPolicy::until(deadline, &context.log);

    let mut endpoints = vec![Endpoint { client: http::client()?, base: IPV4, name: IPV4.into() }];
    for nic in context.machine.nics().into_iter().take(MOST_NICS) {
        let name = IPV6.replace(']', &format!("%{}]", nic.name));
        endpoints.push(Endpoint { client: http::client_on(&nic.name)?, base: IPV6, name });
    }
    let (endpoint, meta_data) = match first_answer(&endpoints, policy).await {
        Ok(answer) => answer,
        Err(failures) if is_later_boot => {
            warn!(context.log, "{failures}; keeping the earlier instance");
            return Ok(Fetched::Absent("the metadata service does not answer".into()));
        }
        Err(failures) => anyhow::bail!("the metadata service does not answer: {failures}"),
    };

    // The EC2 routes are often switched off, and only describe.
    let brief = &RetryPolicy::until(deadline.within(std::time::Duration::from_secs(3)), &context.log);
    let attributes =
        documents::EC2_ATTRIBUTES.iter().filter(|_| wants.attributes).map(async |(key, name)| {
            let value = endpoint.get(&format!("latest/meta-data/{key}"), brief).await.ok()?;
            Some(((*name).to_owned(), String::from_utf8_lossy(&value).trim().to_owned()))
                .filter(|(_, value)| !value.is_empty())
        });
    let paths: Vec<String> =
        OPTIONAL.map(str::to_owned).into_iter().chain(content_paths(&meta_data)).collect();
    let (optional, attributes) =
        tokio::join!(join_all(paths.iter().map(|path| endpoint.get(path, policy))), join_all(attributes));
    instance.origins.extend(context.machine.dmi("product_uuid").map(|uuid| (READ_ON.to_owned(), uuid)));
    instance.attributes.extend(attributes.into_iter().flatten());

    let mut files = Downloaded::default();
    files.add(META_DATA, Ok(meta_data));
    paths.iter().zip(optional).for_each(|(path, outcome)| files.add(path, outcome));
    drive::read(&mut Seed::downloaded(endpoint.name.clone(), files), instance)
}

/// Where the injected files and the legacy network file are.
fn content_paths(meta_data: &[u8]) -> Vec<String> {
    let meta = yaml::parse(meta_data, &mut Report::new("")).unwrap_or_default();
    let entries =
        ["network_config", "files"].into_iter().filter_map(|key| meta.get(key)).flat_map(Node::items);
    let given = entries.filter_map(|entry| entry.get("content_path")?.text());
    let paths = given.filter(|path| !path.contains("..")).take(MOST_CONTENTS);
    paths.map(|path| format!("openstack/{}", path.trim_start_matches('/'))).collect()
}

async fn first_answer<'a>(
    endpoints: &'a [Endpoint],
    policy: &RetryPolicy,
) -> Result<(&'a Endpoint, Vec<u8>), String> {
    let mut probes: FuturesUnordered<_> =
        endpoints.iter().map(async |endpoint| (endpoint, endpoint.get(META_DATA, policy).await)).collect();
    let mut failures = Vec::new();
    while let Some((endpoint, outcome)) = probes.next().await {
        match outcome {
            Ok(meta_data) => return Ok((endpoint, meta_data)),
            Err(gave_up) => {
                // The service itself has refused, and would on its other addresses too.
                if gave_up.last.status.is_some() {
                    policy.shorten_to(std::time::Duration::from_secs(1));
                }
                failures.push(gave_up.to_string());
            }
        }
    }
    Err(failures.join("; "))
}
