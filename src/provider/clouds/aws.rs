//! Amazon EC2, and the clouds that copy its service.

use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;
use serde_json::{Value, json};

use super::tree::{self, ID, USER_DATA};
use crate::base::yaml;
use crate::config::Context;
use crate::network::Mac;
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Cloud, Route, Service, Token};
use crate::provider::{Evidence, Fetched, Wants, detect, identity, image};

pub static AWS: Cloud =
    Cloud { aliases: &["ec2"], evidence: Evidence::Last, ..Cloud::new("aws", evidence, service) };
pub static LOOK_ALIKE: Cloud = Cloud::new("aws", |context| Some(look_alike(context)?.1), service);

static IMDS: Service = Service {
    addresses: &["http://169.254.169.254", "http://[fd00:ec2::254]"],
    prefix: "2021-01-03/",
    token: Some(Token {
        route: "latest/api/token",
        lifetime_header: "x-aws-ec2-metadata-token-ttl-seconds",
        header: "x-aws-ec2-metadata-token",
    }),
    routes,
    ..Service::new("Ec2", ID, parse)
};
/// The one version that they all have.
static COPY: Service = Service { prefix: "2009-04-04/", routes, ..Service::new("Ec2", ID, parse) };

/// cloud-init's name for each, a DMI field, and how that ends.
const LOOK_ALIKES: [(&str, &str, &str); 5] = [
    ("brightbox", "product_serial", ".brightbox.com"),
    ("zstack", "chassis_asset_tag", ".zstack.io"),
    ("e24cloud", "sys_vendor", "e24cloud"),
    ("tilaa", "sys_vendor", "Tilaa"),
    ("outscale", "sys_vendor", "3DS Outscale"),
];
const IDENTITY: &str = "dynamic/instance-identity/document";
const ATTRIBUTES: &tree::Attributes = &[
    ("instance-id", "INSTANCE_ID"),
    ("instance-type", "INSTANCE_TYPE"),
    ("hostname", "HOSTNAME"),
    ("public-hostname", "PUBLIC_HOSTNAME"),
    ("local-ipv4", "IPV4_LOCAL"),
    ("public-ipv4", "IPV4_PUBLIC"),
    ("ipv6", "IPV6"),
    ("placement/availability-zone", "AVAILABILITY_ZONE"),
    ("placement/availability-zone-id", "AVAILABILITY_ZONE_ID"),
];
const NIC_KEYS: [&str; 6] = [
    "network-card",
    "device-number",
    "local-ipv4s",
    "ipv6s",
    "subnet-ipv4-cidr-block",
    "subnet-ipv6-cidr-blocks",
];

fn evidence(context: &Context) -> Option<String> {
    let is_ec2 = |uuid: &str| uuid.to_ascii_lowercase().starts_with("ec2");
    let in_either_order = |uuid: &str| is_ec2(uuid) || is_ec2(&identity::swapped(uuid));
    let of_hypervisor = || context.machine.text("sys/hypervisor/uuid").filter(|uuid| in_either_order(uuid));
    detect::dmi_is(context, "sys_vendor", &["Amazon EC2"])
        .or_else(|| of_hypervisor().map(|uuid| format!("the hypervisor's UUID is {uuid}")))
        .or_else(|| detect::dmi(&context.machine, "product_uuid", in_either_order))
}

fn look_alike(context: &Context) -> Option<(&'static str, String)> {
    LOOK_ALIKES.iter().find_map(|(name, field, end)| {
        Some((*name, detect::dmi(&context.machine, field, |value| value.ends_with(end))?))
    })
}

fn service(context: &Context) -> &'static Service {
    if look_alike(context).is_some() { &COPY } else { &IMDS }
}

fn hostname_route(wants: Wants) -> &'static str {
    if wants.as_afterburn { "meta-data/hostname" } else { "meta-data/local-hostname" }
}

fn routes(replies: &Downloaded, wants: Wants) -> Vec<Route> {
    let mut routes = vec![Route::text(hostname_route(wants))];
    routes.extend((!wants.as_afterburn).then_some(Route::text(USER_DATA)));
    routes.extend(tree::key_routes(replies, wants).chain(tree::nic_routes(replies, wants, &NIC_KEYS)));
    routes.extend(tree::attribute_routes(ATTRIBUTES, wants));
    routes.extend((wants.attributes || !wants.as_afterburn).then(|| Route::optional(IDENTITY)));
    routes
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let context = answers.request.context;
    let document = yaml::parse_or_null(answers.optional_text(IDENTITY).unwrap_or_default().as_bytes());
    answers.set_id(document.text_at("instanceId").or(answers.replies.text(ID).as_deref()))?;
    let dynamic = json!({ "instance-identity": { "document": document.to_json() } });
    answers.instance.metadata.extend(document.entries().map(|_| ("dynamic".into(), dynamic)));
    answers.keep("region", document.text_at("region"));
    answers.keep("cloud-name", look_alike(context).map(|(name, _)| name));
    answers.attribute("AWS_REGION", document.text_at("region"));
    tree::read_attributes(&mut answers, "AWS", ATTRIBUTES);
    answers.hostname_at(hostname_route(answers.request.wants));
    tree::read_keys(&mut answers);
    answers.user_data_at(USER_DATA);
    answers.decode_user_data(false);

    let mut nics = tree::read_nics(&mut answers, NIC_KEYS);
    let number = |lines: &[String]| lines.first().and_then(|it| it.parse::<u32>().ok()).unwrap_or_default();
    nics.sort_by_key(|(_, [card, device, ..])| (number(card), number(device)));
    // One that is being attached is listed before it has addresses.
    nics.retain(|(_, [_, device, ipv4, ipv6, ..])| device == &["0"] || !ipv4.is_empty() || !ipv6.is_empty());
    if image::is_off(context, "Ec2", "apply_full_imds_network_config") {
        nics.truncate(1);
        nics.iter_mut().for_each(|(_, [_, _, ipv4, ipv6, ..])| (ipv4.truncate(1), ipv6.truncate(1)).1);
    }
    tree::set_nics(
        &mut answers,
        nics.iter().enumerate().map(|(index, (mac, leaves))| nic(index, *mac, leaves)),
    );
    answers.done()
}

/// EC2 drops a packet that leaves by another NIC than its source's, so each further NIC has its own table.
fn nic(index: usize, mac: Mac, [_, _, ipv4, ipv6, subnet4, subnets6]: &[Vec<String>; 6]) -> Value {
    let mut nic = tree::leasing_nic(index, mac, !ipv4.is_empty(), !ipv6.is_empty());
    let subnets: Vec<IpNet> = subnet4.iter().chain(subnets6).filter_map(|text| text.parse().ok()).collect();
    let (table, mut addresses, mut routes, mut rules) = (100 + index, Vec::new(), Vec::new(), Vec::new());
    for (at, text) in ipv4.iter().enumerate().chain(ipv6.iter().enumerate()) {
        let Ok(ip) = text.parse::<IpAddr>() else { continue };
        let subnet = subnets.iter().find(|subnet| subnet.contains(&ip)).copied().unwrap_or(ip.into());
        if at > 0 {
            addresses.push(format!("{ip}/{}", subnet.prefix_len()));
        } else {
            routes.push(json!({ "to": subnet.trunc().to_string(), "scope": "link", "table": table }));
            // IPv6's router is known only from its advertisements.
            let gateway = subnet.hosts().next().filter(|gateway| gateway.is_ipv4() && *gateway != ip);
            routes.extend(
                gateway.map(|via| json!({ "to": "default", "via": via.to_string(), "table": table })),
            );
        }
        rules.push(json!({ "from": text, "table": table }));
    }
    nic["addresses"] = addresses.into();
    if index > 0 {
        (nic["routes"], nic["routing-policy"]) = (routes.into(), rules.into());
    }
    nic
}
