//! The metadata service, over IPv4 and IPv6 together.

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use reqwest::Client;
use slog::warn;

use super::{documents, drive};
use crate::context::Context;
use crate::instance::Instance;
use crate::provider::seed::{Downloaded, Seed};
use crate::provider::{Fetched, Request, later_boot};
use crate::transport::http;
use crate::transport::retry::{GaveUp, Patience};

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

struct Endpoint {
    client: Client,
    base: &'static str,
    name: String,
}

impl Endpoint {
    async fn get(&self, path: &str, patience: &Patience) -> Result<Vec<u8>, GaveUp> {
        let url = format!("{}/{path}", self.base);
        let get = async |silence| http::send(self.client.get(&url), silence, WORTH_RETRYING).await;
        patience.retry(format!("{}/{path}", self.name), get).await
    }
}

/// Nova gives the machine the instance's UUID, so a clone is known to be one without asking.
pub fn is_same_machine(context: &Context, earlier: &Instance) -> bool {
    let uuid = context.machine.dmi("product_uuid");
    earlier.id.as_ref().zip(uuid).is_none_or(|(id, uuid)| uuid.eq_ignore_ascii_case(id))
}

pub async fn read(request: Request<'_>, mut instance: Instance) -> Result<Fetched> {
    let Request { context, earlier, wants, .. } = request;
    let is_later_boot = earlier.is_some_and(|earlier| is_same_machine(context, earlier));
    let deadline = if is_later_boot { later_boot::deadline(context).await } else { context.deadline };
    let patience = &Patience::until(deadline, &context.log);

    let mut endpoints = vec![Endpoint { client: http::client()?, base: IPV4, name: IPV4.into() }];
    for nic in context.machine.nics().into_iter().take(MOST_NICS) {
        let name = IPV6.replace(']', &format!("%{}]", nic.name));
        endpoints.push(Endpoint { client: http::client_on(&nic.name)?, base: IPV6, name });
    }
    let (endpoint, meta_data) = match first_answer(&endpoints, patience).await {
        Ok(answer) => answer,
        Err(failures) if is_later_boot => {
            warn!(context.log, "{failures}; keeping the earlier instance");
            return Ok(Fetched::Absent("the metadata service does not answer".into()));
        }
        Err(failures) => anyhow::bail!("the metadata service does not answer: {failures}"),
    };

    // The EC2 routes are often switched off, and only describe.
    let brief = &Patience::until(deadline.within(std::time::Duration::from_secs(3)), &context.log);
    let attributes =
        documents::EC2_ATTRIBUTES.iter().filter(|_| wants.attributes).map(async |(key, name)| {
            let value = endpoint.get(&format!("latest/meta-data/{key}"), brief).await.ok()?;
            Some(((*name).to_owned(), String::from_utf8_lossy(&value).trim().to_owned()))
                .filter(|(_, value)| !value.is_empty())
        });
    let (optional, attributes) =
        tokio::join!(join_all(OPTIONAL.map(|path| endpoint.get(path, patience))), join_all(attributes));
    instance.attributes.extend(attributes.into_iter().flatten());

    let mut files = Downloaded::default();
    files.add(META_DATA, Ok(meta_data));
    OPTIONAL.into_iter().zip(optional).for_each(|(path, outcome)| files.add(path, outcome));
    drive::read(&mut Seed::downloaded(endpoint.name.clone(), files), instance)
}

async fn first_answer<'a>(
    endpoints: &'a [Endpoint],
    patience: &Patience,
) -> Result<(&'a Endpoint, Vec<u8>), String> {
    let mut probes: FuturesUnordered<_> =
        endpoints.iter().map(async |endpoint| (endpoint, endpoint.get(META_DATA, patience).await)).collect();
    let mut failures = Vec::new();
    while let Some((endpoint, outcome)) = probes.next().await {
        match outcome {
            Ok(meta_data) => return Ok((endpoint, meta_data)),
            Err(gave_up) => {
                // The service itself has refused, and would on its other addresses too.
                if gave_up.last.status.is_some() {
                    patience.shorten_to(std::time::Duration::from_secs(1));
                }
                failures.push(gave_up.to_string());
            }
        }
    }
    Err(failures.join("; "))
}
