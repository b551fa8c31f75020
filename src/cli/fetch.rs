//! `detect` and `fetch`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;
use slog::{debug, error, info, warn};

use super::{Exit, output};
use crate::base::problem::{self, closest};
use crate::base::{Severity, log, quote, yaml};
use crate::config::Context;
use crate::instance::{Hostname, Instance};
use crate::media::{self, SEED_LABELS};
use crate::network::Network;
use crate::provider::{self, Fetched, Request, Wants};
use crate::ssh::PublicKey;
use crate::state::Store;
use crate::steps::UserData;
use crate::system::Distribution;
use crate::userdata::{self, Sources};

pub fn detect(context: &Context, is_verbose: bool) -> Result<Exit> {
    // Only root can read it, and detection needs no root.
    let earlier = Store(&context.root).load().ok().and_then(|stored| stored.instance);
    let found = provider::detect(context, earlier.as_ref())?;
    if is_verbose {
        passed_over(context, found.as_ref().map_or("", |found| &found.evidence));
    }
    let platform = match found {
        Some(found) => found.provider.name().to_owned(),
        None => {
            let Some(current) = Store(&context.root).load()?.state.instance else {
                return Ok(no_platform(context));
            };
            debug!(context.log, "platform {}: remembered from an earlier boot", current.platform);
            current.platform
        }
    };
    output::print(&format!("{platform}\n"))?;
    Ok(Exit::Done)
}

fn passed_over(context: &Context, evidence: &str) {
    for (path, found) in media::survey(&context.machine.path("")) {
        let why = match found {
            _ if evidence.contains(&format!("{} ", path.display())) => continue,
            Err(why) => why,
            Ok(device) => match device.labels.first().map(|label| quote(label)) {
                None => "it has no label".into(),
                Some(label) if !SEED_LABELS.iter().any(|seed| device.has_label(seed)) => {
                    format!("its label is {label}, and a seed's is {}", SEED_LABELS.join(" or "))
                }
                Some(label) if evidence.is_empty() => {
                    format!("its label is {label}, but `platforms` rules that out")
                }
                Some(label) => format!("its label is {label}, but other evidence comes first"),
            },
        };
        debug!(context.log, "passed over {}: {why}", path.display());
    }
}

pub fn no_platform(context: &Context) -> Exit {
    error!(
        context.log,
        "no platform or seed was found; name one with --provider or --seed, or see the evidence with -v"
    );
    Exit::NoPlatform
}

/// The JSON that `fetch --json` promises. It has no field for a secret.
#[derive(Serialize)]
struct Facts<'a> {
    schema: u32,
    platform: &'a str,
    source: &'a str,
    instance_id: Option<&'a str>,
    hostname: Option<&'a str>,
    ssh_keys: &'a [PublicKey],
    network: Option<&'a Network>,
    attributes: &'a BTreeMap<String, String>,
    warnings: Vec<String>,
    from_user_data: FromUserData,
}

/// Its name wins over the platform's, and its keys are added.
#[derive(Default, Serialize)]
struct FromUserData {
    hostname: Option<String>,
    ssh_keys: Vec<PublicKey>,
}

impl FromUserData {
    fn of(context: &Context, instance: &Instance) -> Self {
        let distribution = &Distribution::of(&context.root);
        let sources = Sources { baked: &[], instance, distribution, unknown_variables: false };
        let config = UserData::from(userdata::expand(&sources)).config;
        let hostname = config.names.resolve(None).map(|(name, _)| name.fitted().to_owned());
        Self { hostname, ssh_keys: config.login_keys().cloned().collect() }
    }
}

pub fn fetch(context: &Context, key: Option<&str>, json: bool) -> Result<Exit> {
    let attributes =
        key.is_none_or(|key| !["platform", "instance_id", "hostname", "ssh_keys", "network"].contains(&key));
    let Some(instance) = read(context, Wants { attributes, ..Wants::ALL })? else {
        return Ok(no_platform(context));
    };
    log::problems(&context.log, &instance.problems);
    let warnings = instance.problems.iter().filter(|problem| problem.severity > Severity::Note);
    let name_servers = Network { dns: instance.name_servers.clone(), ..Network::default() };
    let given = instance.network.clone().map(|data| data.network.map(Network::without_secrets));
    let facts = Facts {
        schema: 1,
        platform: &instance.platform,
        source: &instance.source,
        instance_id: instance.id.as_deref(),
        hostname: instance.hostname.as_ref().map(Hostname::fitted),
        ssh_keys: &instance.ssh_keys,
        network: given
            .as_ref()
            .map_or((!name_servers.dns.is_empty()).then_some(&name_servers), Option::as_ref),
        attributes: &instance.attributes,
        warnings: warnings.map(ToString::to_string).collect(),
        from_user_data: match key {
            Some("platform" | "instance_id" | "network") => FromUserData::default(),
            _ => FromUserData::of(context, &instance),
        },
    };
    match (key, &facts.from_user_data) {
        (Some("hostname"), FromUserData { hostname: Some(name), .. }) => {
            info!(context.log, "user-data sets the host name {name}, which wins");
        }
        (Some("ssh_keys"), FromUserData { ssh_keys, .. }) if !ssh_keys.is_empty() => {
            info!(context.log, "user-data has keys of its own; `firstlight fetch` lists them");
        }
        _ => {}
    }
    match key {
        None if json => output::print_json(&facts)?,
        None => output::print(&table(&facts, &instance))?,
        Some(key) => match select(serde_json::to_value(&facts)?, key) {
            Ok(Value::Null) => bail!("the platform gives no {key}"),
            Ok(value) if json => output::print_json(&value)?,
            Ok(value) => output::print(&bare(&value))?,
            Err(error) => {
                error!(context.log, "{error}");
                return Ok(Exit::Usage);
            }
        },
    }
    Ok(if problem::has_errors(&instance.problems) { Exit::Failed } else { Exit::Done })
}

fn read(context: &Context, wants: Wants) -> Result<Option<Instance>> {
    // With `--seed` the question is what that seed says, whatever this machine has seen before.
    let earlier = if context.choices.seed.is_some() { None } else { Store(&context.root).load()?.instance };
    let request = Request { context, network_is_up: true, wants, earlier: earlier.as_ref() };
    let fetched = provider::detect(context, earlier.as_ref())?
        .map(|mut found| provider::fetch(&mut *found.provider, request))
        .transpose()?;
    let why = match fetched {
        Some(Fetched::Instance(instance)) => return Ok(Some(*instance)),
        Some(Fetched::Absent(why)) => why,
        Some(Fetched::NeedsNetwork | Fetched::NeedsNetworkFrom(_)) => bail!("the source needs a network"),
        None if earlier.is_none() => return Ok(None),
        None => "no platform was detected".to_owned(),
    };
    let Some(earlier) = earlier else { bail!(why) };
    warn!(context.log, "{why}; showing what an earlier boot stored");
    Ok(Some(earlier))
}

fn select(facts: Value, key: &str) -> Result<Value> {
    let members = |value: &'_ Value| value.as_object().cloned().unwrap_or_default();
    let known: Vec<(String, Value)> =
        members(&facts).into_iter().chain(members(&facts["attributes"])).collect();
    let name = key.strip_prefix("attributes.").or(key.strip_prefix("AFTERBURN_")).unwrap_or(key);
    if let Some((_, value)) = known.iter().find(|(known, _)| yaml::same_key(known, name)) {
        return Ok(value.clone());
    }
    let names: Vec<&str> = known.iter().map(|(name, _)| name.as_str()).collect();
    match closest(name, names.iter().copied()) {
        Some(meant) => bail!("there is no key {}; did you mean `{meant}`?", quote(key)),
        None => bail!("there is no key {}; the keys are {}", quote(key), names.join(", ")),
    }
}

fn bare(value: &Value) -> String {
    match value {
        Value::String(text) => {
            format!("{}\n", text.split('\t').map(crate::base::one_line).collect::<Vec<_>>().join("\t"))
        }
        Value::Array(items) => items.iter().map(bare).collect(),
        other => format!("{other:#}\n"),
    }
}

fn table(facts: &Facts<'_>, instance: &Instance) -> String {
    let mut rows = vec![("platform", facts.platform.to_owned()), ("source", facts.source.to_owned())];
    let mut add = |label, values: Vec<String>| match values.is_empty() {
        true => rows.push((label, "-".to_owned())),
        false => rows.extend(values.into_iter().map(|value| (label, value))),
    };
    add("instance_id", facts.instance_id.iter().map(ToString::to_string).collect());
    let (own, marked) = (&facts.from_user_data, |value: String| format!("{value} (from user-data)"));
    add(
        "hostname",
        facts.hostname.map(str::to_owned).into_iter().chain(own.hostname.clone().map(marked)).collect(),
    );
    let key = |key: &PublicKey| {
        format!("{} {} {}", key.kind(), key.fingerprint(), key.comment()).trim_end().to_owned()
    };
    add("ssh_keys", facts.ssh_keys.iter().map(key).chain(own.ssh_keys.iter().map(key).map(marked)).collect());
    add("network", facts.network.map(Network::summary).unwrap_or_default());
    let sizes = instance.user_data.iter().map(|data| format!("{} bytes", data.bytes.expose().len()));
    add("user_data", sizes.collect());
    rows.extend(instance.files.iter().map(|file| ("files", file.name.clone())));
    rows.extend(facts.attributes.iter().map(|(name, value)| ("attributes", format!("{name}={value}"))));
    output::table(&rows)
}
