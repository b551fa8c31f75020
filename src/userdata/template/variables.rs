//! The variables of a template, under cloud-init's names.

use serde_json::{Map, Value as Json, json};

use crate::base::{Node, yaml};
use crate::instance::{Hostname, Instance};
use crate::system::Distribution;
use crate::userdata::{Sources, merge};

type Members = Map<String, Json>;

/// What a provider keeps among its metadata, and cloud-init has beside `ds.meta_data`.
const BESIDE_META_DATA: [(&str, &str); 3] =
    [("openstack", "network_json"), ("openstack", "ec2_metadata"), ("aws", "dynamic")];

pub fn all(sources: &Sources<'_>, template: &str) -> Members {
    let (mut meta_data, mut ds) = (meta_data(sources.instance), Members::new());
    for (_, key) in BESIDE_META_DATA.iter().filter(|(platform, _)| *platform == sources.instance.known_as()) {
        ds.extend(meta_data.as_object_mut().and_then(|members| members.remove_entry(*key)));
    }
    let system = system(sources.distribution);
    let mut v1 = standard(sources, &meta_data, &system);
    if sources.unknown_variables {
        v1.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    let mut all = v1.clone();
    all.extend(vendor_data(&meta_data).map(|value| ("vendor_data".to_owned(), value)));
    all.insert("v1".into(), v1.into());
    ds.insert("meta-data".into(), meta_data);
    all.insert("ds".into(), ds.into());
    all.insert("sys_info".into(), system);
    // Few templates want it, and it has to be parsed.
    for name in ["merged_cfg", "merged_system_cfg"].into_iter().filter(|name| template.contains(name)) {
        all.insert(name.into(), image_config(sources));
    }
    all
}

fn image_config(sources: &Sources<'_>) -> Json {
    let (mut merged, mut index) = (Node::NULL, merge::Index::default());
    for document in sources.baked {
        merge::overlay(&mut merged, &mut index, yaml::parse_or_null(document.bytes.expose()));
    }
    Some(merged.to_json()).filter(Json::is_object).unwrap_or(Members::new().into())
}

/// `sys_info`. There is no Python, so its version is `None`.
fn system(distribution: &Distribution) -> Json {
    let kernel = nix::sys::utsname::uname().ok();
    let parts =
        kernel.as_ref().map(|it| [it.sysname(), it.nodename(), it.release(), it.version(), it.machine()]);
    let [system, node, release, version, machine] =
        parts.unwrap_or_default().map(|part| part.to_string_lossy());
    let field = |name| distribution.field(name).unwrap_or_default();
    let variant = match distribution.id.as_str() {
        "linuxmint" => "ubuntu",
        id if id.starts_with("opensuse") || id.starts_with("sle") => "suse",
        id => id,
    };
    json!({
        "dist": [distribution.id, field("VERSION_ID"), field("VERSION_CODENAME")],
        "platform": format!("{system}-{release}-{machine}"),
        "python": null,
        "release": release,
        "system": system,
        "uname": [system, node, release, version, machine, ""],
        "variant": variant,
    })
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
    // EC2 has these in a folder, which its provider does not keep.
    if instance.platform == "aws" {
        let placed = ["availability-zone", "availability-zone-id", "region"].into_iter();
        let placed: Members =
            placed.filter_map(|key| Some((key.to_owned(), members.get(key)?.clone()))).collect();
        members.insert("placement".into(), placed.into());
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
fn standard(sources: &Sources<'_>, meta_data: &Json, system: &Json) -> Members {
    let instance = sources.instance;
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
    let platform = Some(instance.known_as()).filter(|name| !name.is_empty());
    let cloud = given("cloud_name", "/instance_data/cloud_provider").unwrap_or(json!(platform));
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
        ("distro", system["dist"][0].clone()),
        ("distro_version", system["dist"][1].clone()),
        ("distro_release", system["dist"][2].clone()),
        ("variant", system["variant"].clone()),
        ("machine", system["uname"][4].clone()),
        ("kernel_release", system["release"].clone()),
        ("system_platform", system["platform"].clone()),
        ("python_version", system["python"].clone()),
    ];
    let mut v1: Members = values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    for name in ["availability_zone", "cloud_name", "instance_id", "local_hostname"] {
        v1.insert(name.replace('_', "-"), v1[name].clone());
    }
    v1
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
