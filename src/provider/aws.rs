//! Amazon EC2, through IMDSv2. Routes are named one by one: a crawl would read the credentials in `iam/`.

use anyhow::{Result, ensure};

use super::seed::{Downloaded, Seed};
use super::service::{Cloud, Routes, Service, Token};
use super::{Evidence, Fetched, Wants, detect, identity};
use crate::base::text::decode_base64;
use crate::base::{Node, yaml};
use crate::instance::{Document, Field, Hostname, Instance};
use crate::system::Machine;

pub const AWS: Cloud = Cloud {
    name: "aws",
    aliases: &["ec2"],
    detect: evidence,
    service: Service {
        section: "Ec2",
        addresses: &["http://169.254.169.254"],
        token: Some(Token {
            route: "latest/api/token",
            lifetime_header: "x-aws-ec2-metadata-token-ttl-seconds",
            header: "x-aws-ec2-metadata-token",
        }),
        first_route: "2021-01-03/meta-data/instance-id",
        routes,
        parse,
    },
};

const META_DATA: &str = "2021-01-03/meta-data";
const HOSTNAME: &str = "2021-01-03/meta-data/local-hostname";
const KEYS: &str = "2021-01-03/meta-data/public-keys/";
const USER_DATA: &str = "2021-01-03/user-data";
const IDENTITY: &str = "2021-01-03/dynamic/instance-identity/document";
const MOST_KEYS: usize = 64;
const ATTRIBUTES: [(&str, &str); 9] = [
    ("instance-id", "AWS_INSTANCE_ID"),
    ("instance-type", "AWS_INSTANCE_TYPE"),
    ("hostname", "AWS_HOSTNAME"),
    ("public-hostname", "AWS_PUBLIC_HOSTNAME"),
    ("local-ipv4", "AWS_IPV4_LOCAL"),
    ("public-ipv4", "AWS_IPV4_PUBLIC"),
    ("ipv6", "AWS_IPV6"),
    ("placement/availability-zone", "AWS_AVAILABILITY_ZONE"),
    ("placement/availability-zone-id", "AWS_AVAILABILITY_ZONE_ID"),
];

fn evidence(kind: Evidence, machine: &Machine) -> Option<String> {
    let is_ec2 = |uuid: &str| uuid.to_ascii_lowercase().starts_with("ec2");
    let in_either_order = |uuid: &str| is_ec2(uuid) || is_ec2(&identity::swapped(uuid));
    if kind != Evidence::Last {
        return None;
    }
    let of_hypervisor = machine.text("sys/hypervisor/uuid").filter(|uuid| in_either_order(uuid));
    detect::dmi(machine, "sys_vendor", |vendor| vendor == "Amazon EC2")
        .or(of_hypervisor.map(|uuid| format!("the hypervisor's UUID is {uuid}")))
        .or_else(|| detect::dmi(machine, "product_uuid", in_either_order))
}

fn routes(replies: &Downloaded, _: Wants) -> Routes {
    let needed = [HOSTNAME, KEYS, USER_DATA].map(String::from).into_iter().chain(key_routes(replies));
    let optional = ATTRIBUTES.iter().map(|(key, _)| format!("{META_DATA}/{key}"));
    Routes {
        needed: needed.collect(),
        optional: optional.chain([IDENTITY.into()]).collect(),
        files: Vec::new(),
    }
}

/// The folder has a line `0=name` for each key pair.
fn key_routes(replies: &Downloaded) -> Vec<String> {
    let listing = replies.text(KEYS).unwrap_or_default();
    let indexes = listing.lines().filter_map(|line| line.split('=').next()?.parse::<u32>().ok());
    indexes.take(MOST_KEYS).map(|index| format!("{KEYS}{index}/openssh-key")).collect()
}

fn parse(replies: Downloaded, mut instance: Instance) -> Result<Fetched> {
    let key_routes = key_routes(&replies);
    let mut seed = Seed::from(replies);
    instance.source.clone_from(&seed.name);
    let document = seed.optional_text(IDENTITY, &mut instance).unwrap_or_default();
    let document = yaml::parse_or_null(document.as_bytes());
    let dynamic = serde_json::json!({ "instance-identity": { "document": document.to_json() } });
    instance.metadata.extend(document.entries().map(|_| ("dynamic".into(), dynamic)));
    let member = |key| document.get(key).and_then(Node::text).map(str::to_owned);
    let mut values = vec![("region", "AWS_REGION", member("region"))];
    for (key, name) in ATTRIBUTES {
        let value = seed.optional_text(&format!("{META_DATA}/{key}"), &mut instance);
        values.push((key.trim_start_matches("placement/"), name, value));
    }
    for (key, name, value) in values {
        instance.metadata.extend(value.clone().map(|value| (key.into(), value.into())));
        instance.attributes.extend(value.map(|value| (name.into(), value)));
    }
    instance.id = member("instanceId").or(instance.attributes.get("AWS_INSTANCE_ID").cloned());
    let is_id = |id: &String| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    ensure!(instance.id.as_ref().is_some_and(is_id), "{}: the reply is not an instance id", seed.name);

    instance.afterburn_hostname =
        instance.attributes.get("AWS_HOSTNAME").and_then(|name| Hostname::parse(name).ok());
    if let Some((file, name)) = seed.read(HOSTNAME, &[Field::Metadata], &mut instance) {
        // A DHCP option set with several domains makes this several words.
        let name = String::from_utf8_lossy(&name);
        let name = name.split_whitespace().next().unwrap_or_default();
        instance.reading(file, |instance, report| instance.offer_hostname(name, None, report));
    }
    // Only to report a listing that failed.
    seed.read(KEYS, &[Field::SshKeys], &mut instance);
    for route in key_routes {
        let Some((file, key)) = seed.read(&route, &[Field::SshKeys], &mut instance) else {
            instance.unknown.insert(Field::SshKeys);
            continue;
        };
        let key = String::from_utf8_lossy(&key);
        instance.reading(file, |instance, report| instance.offer_keys(&key, None, report));
    }
    if let Some((file, bytes)) = seed.read(USER_DATA, &[Field::UserData], &mut instance) {
        // Some tools encode it twice, which cloud-init allows for.
        instance.user_data = Document::unless_blank(file, decode_base64(&bytes).unwrap_or(bytes));
    }
    Ok(instance.into())
}
