//! The variables of a template, under cloud-init's names.

use serde_json::{Map, Value as Json, json};

use crate::instance::{Hostname, Instance};
use crate::userdata::Sources;

type Members = Map<String, Json>;

pub fn all(sources: &Sources<'_>) -> Members {
    let meta_data = meta_data(sources.instance);
    let mut v1 = standard(sources, &meta_data);
    if sources.unknown_variables {
        v1.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    let mut all = v1.clone();
    all.extend(vendor_data(&meta_data).map(|value| ("vendor_data".to_owned(), value)));
    all.insert("v1".into(), v1.into());
    all.insert("ds".into(), json!({ "meta_data": meta_data }));
    all
}

/// The platform's own document, completed with the keys that templates expect everywhere.
fn meta_data(instance: &Instance) -> Json {
    let mut members = instance.metadata.clone();
    let hostname = instance.hostname.as_ref().map(Hostname::as_str);
    let keys = Some(key_lines(instance)).filter(|keys| !keys.is_empty());
    for (key, value) in [
        ("instance-id", json!(instance.id)),
        ("local-hostname", json!(hostname)),
        ("hostname", json!(hostname)),
        ("public-keys", json!(keys)),
    ] {
        let lacks = |key: &str| members.get(key).is_none_or(Json::is_null);
        if !value.is_null() && lacks(key) && lacks(&key.replace('-', "_")) {
            members.insert(key.to_owned(), value);
        }
    }
    // As in cloud-init, the members of `instance_data.v1` are also members of `instance_data`.
    if let Some(Json::Object(outer)) = members.get_mut("instance_data")
        && let Some(Json::Object(inner)) = outer.get("v1").cloned()
    {
        inner.into_iter().for_each(|(key, value)| _ = outer.entry(key).or_insert(value));
    }
    members.into()
}

/// `v1`. What the platform does not say is `None`.
fn standard(sources: &Sources<'_>, meta_data: &Json) -> Members {
    let Sources { instance, distribution, .. } = sources;
    let given = |key: &str, elsewhere: &str| {
        let places =
            [format!("/{key}"), format!("/{}", key.replace('_', "-")), format!("/instance_data/{key}")];
        places
            .iter()
            .map(String::as_str)
            .chain([elsewhere])
            .find_map(|place| meta_data.pointer(place))
            .cloned()
    };
    let platform = Some(instance.platform.as_str()).filter(|name| !name.is_empty());
    let cloud = given("cloud_name", "/instance_data/cloud_provider").unwrap_or(json!(platform));
    let kernel = nix::sys::utsname::uname().ok();
    let values = [
        ("instance_id", json!(instance.id)),
        ("local_hostname", json!(instance.hostname.as_ref().map(Hostname::short))),
        ("public_ssh_keys", json!(key_lines(instance))),
        ("cloud_name", cloud.clone()),
        ("cloud_id", cloud),
        ("platform", json!(platform)),
        ("subplatform", json!(instance.source)),
        ("region", json!(given("region", "/imds/compute/location"))),
        ("availability_zone", json!(given("availability_zone", "/imds/compute/zone"))),
        ("distro", json!(distribution.id)),
        ("variant", json!(distribution.id)),
        ("distro_version", json!(distribution.field("VERSION_ID").unwrap_or_default())),
        ("distro_release", json!(distribution.field("VERSION_CODENAME").unwrap_or_default())),
        ("machine", json!(kernel.as_ref().map(|kernel| kernel.machine().to_string_lossy()))),
        ("kernel_release", json!(kernel.as_ref().map(|kernel| kernel.release().to_string_lossy()))),
    ];
    values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// OpenCHAMI's. Its old servers keep each group's values a level down, under `data`.
fn vendor_data(meta_data: &Json) -> Option<Json> {
    if let Some(current) = meta_data.pointer("/instance_data/vendor_data") {
        return Some(current.clone());
    }
    let mut groups = meta_data.get("groups")?.as_object()?.clone();
    for group in groups.values_mut().filter_map(Json::as_object_mut) {
        let data = group.get("data").and_then(Json::as_object).cloned().unwrap_or_default();
        data.into_iter().for_each(|(key, value)| _ = group.entry(key).or_insert(value));
    }
    Some(json!({ "groups": groups }))
}

fn key_lines(instance: &Instance) -> Vec<String> {
    instance.ssh_keys.iter().map(ToString::to_string).collect()
}
