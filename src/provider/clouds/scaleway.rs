//! Scaleway.

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use crate::base::Node;
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::provider::service::{Answers, Call, CheckIn, Cloud, Route, Service};
use crate::provider::{Fetched, detect};

pub static SCALEWAY: Cloud = Cloud {
    check_in: Some(CheckIn {
        once: false,
        is_optional: false,
        needs_instance: false,
        calls: booted,
        summary: "reported as booted",
    }),
    ..Cloud::new("scaleway", evidence, |_| &SERVICE)
};

static SERVICE: Service = Service {
    addresses: &["http://169.254.42.42", "http://[fd00:42::42]"],
    routes: |_, wants| {
        [USER_DATA, VENDOR_DATA]
            .map(Route::from_low_port)
            .into_iter()
            .filter(|_| !wants.as_afterburn)
            .collect()
    },
    ..Service::json("Scaleway", CONF, parse)
};

const CONF: &str = "conf?format=json";
const USER_DATA: &str = "user_data/cloud-init";
const VENDOR_DATA: &str = "vendor_data/cloud-init";
const ATTRIBUTES: &[(&str, &str)] = &[
    ("HOSTNAME", "hostname"),
    ("INSTANCE_ID", "id"),
    ("INSTANCE_TYPE", "commercial_type"),
    ("ZONE_ID", "location.zone_id"),
    ("IPV4_PRIVATE", "private_ip"),
    ("IPV4_PUBLIC", "public_ip.address"),
    ("IPV6_PUBLIC", "ipv6.address"),
];

fn evidence(context: &Context) -> Option<String> {
    let marker =
        || context.machine.path("var/run/scaleway").exists().then(|| "/var/run/scaleway exists".to_owned());
    detect::dmi_is(context, "sys_vendor", &["Scaleway"])
        .or_else(|| detect::kernel_word(context, "scaleway"))
        .or_else(marker)
}

fn booted(_: &Context, _: &Instance) -> Vec<Call> {
    let body = json!({ "state_detail": "booted" }).to_string();
    vec![Call { method: Method::PATCH, target: "state".into(), content_type: "application/json", body }]
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let server = answers.document(CONF, &[Field::Metadata]);
    answers.set_id(server.text_at("id"))?;
    answers.set_hostname(CONF, server.text_at("hostname"));
    server.items_at("ssh_public_keys").for_each(|key| answers.add_keys(CONF, key.get("key")));
    let in_tags = server.items_at("tags").filter_map(|tag| tag.text()?.strip_prefix("AUTHORIZED_KEY="));
    if !answers.as_afterburn() {
        in_tags.for_each(|key| answers.add_keys(CONF, Some(&Node::from_text(key.replace('_', " ")))));
    }
    answers.user_data_at(USER_DATA);
    answers.vendor_data_at(VENDOR_DATA);
    answers.keep_all_but(&server, &[]);
    answers.keep("availability-zone", server.text_at("zone"));
    answers.attributes_in("SCALEWAY", &server, ATTRIBUTES);

    let first = answers.request.context.machine.nics().into_iter().next();
    let by_mac = server.text_at("mac_address").map(|mac| json!({ "macaddress": mac }));
    if let Some(matches) = by_mac.or(first.map(|nic| json!({ "name": nic.name }))) {
        answers.set_network(CONF, &json!({ "version": 2, "ethernets": { "nic0": nic(&server, matches) } }));
    }
    answers.done()
}

/// The first IPv4 address comes by DHCP, and the others do not.
fn nic(server: &Node, matches: Value) -> Value {
    let is_ipv6 = |ip: &&Node| ip.text_at("address").is_some_and(|address| address.contains(':'));
    let (mut ipv6, mut ipv4): (Vec<_>, Vec<_>) = server.items_at("public_ips").partition(is_ipv6);
    ipv6.extend(server.get("ipv6").filter(|_| ipv6.is_empty()));
    let leased = ipv4.iter().position(|ip| ip.text_at("address") == server.text_at("public_ip.address"));
    let is_routed = !ipv4.is_empty() && server.get("private_ip").is_none();
    let has_lease = !ipv4.is_empty() || ipv6.is_empty() || server.get("private_ip").is_some();
    if !ipv4.is_empty() {
        ipv4.remove(leased.unwrap_or_default());
    }
    let with_length = |ip: &&Node| Some(format!("{}/{}", ip.text_at("address")?, ip.text_at("netmask")?));
    let to_service =
        is_routed.then(|| json!({ "to": "169.254.42.42/32", "via": "62.210.0.1", "on-link": true }));
    let way_out =
        ipv6.iter().find_map(|ip| ip.text_at("gateway")).map(|via| json!({ "to": "::/0", "via": via }));
    json!({
        "match": matches,
        "dhcp4": has_lease,
        "addresses": Vec::from_iter(ipv4.iter().chain(&ipv6).filter_map(with_length)),
        "routes": Vec::from_iter(to_service.into_iter().chain(way_out)),
    })
}
