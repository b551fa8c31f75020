//! The mock IMDS, and Stack's identity endpoint at the same address.

use serde_json::{Value, json};

use super::{Cloud, Endpoint, Reply, Request, Stack};

const VERSIONS: [&str; 10] = [
    "2017-04-02",
    "2017-08-01",
    "2018-10-01",
    "2019-03-11",
    "2019-06-01",
    "2020-10-01",
    "2021-02-01",
    "2021-05-01",
    "2021-08-01",
    "2023-11-15",
];
/// Members of `compute`, with the version that brought them.
const ADDED: [(&str, &str); 4] = [
    ("publicKeys", "2018-04-02"),
    ("azEnvironment", "2018-10-01"),
    ("osProfile", "2020-07-15"),
    ("userData", "2021-01-01"),
];

pub fn answer(cloud: &Cloud, endpoint: Endpoint, request: &Request) -> Reply {
    match (cloud.stack, endpoint) {
        (Some(Stack::Unreachable), _) => Reply::Silence,
        (Some(Stack::AppearsAfterReady), _) if cloud.reports.is_empty() => Reply::Silence,
        (Some(Stack::Answers500), Endpoint::Instance) => Reply::status(500),
        _ if request.header("metadata") != Some("true") || request.header("x-forwarded-for").is_some() => {
            json_reply(400, &json!({"error": "Bad request. Required metadata header not specified"}))
        }
        (_, Endpoint::Instance) => instance(cloud, request),
        (_, Endpoint::Reprovision) if request.query("api-version") == Some("2019-06-01") => {
            cloud.customer.clone().map_or(Reply::status(404), Reply::ok)
        }
        (Some(_), Endpoint::Identity) if request.query("api-version") == Some("2019-03-11") => {
            json_reply(200, &json!({"vmName": "identity-name", "subscriptionId": "5ab5c21b"}))
        }
        _ => Reply::status(404),
    }
}

fn instance(cloud: &Cloud, request: &Request) -> Reply {
    let known = |version: &&str| VERSIONS.contains(version) && *version <= cloud.newest_version;
    let Some(version) = request.query("api-version").filter(known) else {
        let error = "Bad request. api-version is invalid or was not specified in the request.";
        return json_reply(400, &json!({"error": error, "newest-versions": [cloud.newest_version]}));
    };
    let mut document = cloud.instance.clone();
    if let Some(compute) = document.get_mut("compute").and_then(Value::as_object_mut) {
        compute.retain(|name, _| !ADDED.iter().any(|(added, since)| added == name && version < *since));
    }
    if request.query("extended") != Some("true") {
        document.as_object_mut().unwrap().remove("extended");
    }
    match document.pointer(request.path().trim_start_matches("/metadata/instance").trim_end_matches('/')) {
        Some(Value::String(leaf)) if request.query("format") == Some("text") => Reply::ok(leaf.as_str()),
        Some(Value::String(_)) => Reply::status(400),
        Some(branch) => json_reply(200, branch),
        None => Reply::status(404),
    }
}

fn json_reply(status: u16, body: &Value) -> Reply {
    Reply::new(status, body.to_string()).header("Content-Type", "application/json; charset=utf-8")
}
