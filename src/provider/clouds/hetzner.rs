//! Hetzner Cloud.

use anyhow::Result;
use serde_json::json;

use crate::base::Node;
use crate::instance::Field;
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Cloud, Route, Service};
use crate::provider::{Fetched, Wants, detect};

pub static HETZNER: Cloud =
    Cloud::new("hetzner", |context| detect::dmi_is(context, "sys_vendor", &["Hetzner"]), |_| &SERVICE);

static SERVICE: Service = Service {
    addresses: &["http://169.254.169.254", "http://[fe80::a9fe:a9fe]"],
    prefix: "hetzner/v1/",
    routes,
    ..Service::new("Hetzner", METADATA, parse)
};

const METADATA: &str = "metadata";
const PRIVATE: &str = "metadata/private-networks";
const USER_DATA: &str = "userdata";
const ATTRIBUTES: &[(&str, &str)] = &[
    ("AVAILABILITY_ZONE", "availability-zone"),
    ("HOSTNAME", "hostname"),
    ("INSTANCE_ID", "instance-id"),
    ("PUBLIC_IPV4", "public-ipv4"),
    ("REGION", "region"),
];

fn routes(_: &Downloaded, wants: Wants) -> Vec<Route> {
    let private = (wants.network || wants.attributes).then_some(Route::text(PRIVATE));
    private.into_iter().chain((!wants.as_afterburn).then_some(Route::text(USER_DATA))).collect()
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let server = answers.document(METADATA, &[Field::Metadata]);
    answers.set_id(server.text_at("instance-id"))?;
    answers.set_hostname(METADATA, server.text_at("hostname"));
    answers.add_keys(METADATA, server.get("public-keys"));
    answers.vendor_data_in(METADATA, &server, "vendor_data");
    answers.user_data_at(USER_DATA);
    // Binary data cannot be submitted.
    answers.decode_user_data(false);
    answers.keep_all_but(&server, &["vendor_data"]);

    answers.attributes_in("HETZNER", &server, ATTRIBUTES);
    let first =
        server.items_at("network-config.config").find(|item| item.text_at("type") == Some("physical"));
    let ipv6 = first.and_then(|nic| nic.items_at("subnets").find(|subnet| subnet.is_true_at("ipv6")));
    answers.attribute(
        "HETZNER_PUBLIC_IPV6",
        ipv6.and_then(|subnet| subnet.text_at("address")?.split('/').next()),
    );

    let mut config: Vec<_> = server.items_at("network-config.config").map(Node::to_json).collect();
    let present = answers.request.context.machine.nics();
    for (index, private) in answers.document(PRIVATE, &[Field::Network]).items().enumerate() {
        answers.attribute(format!("HETZNER_PRIVATE_IPV4_{index}"), private.text_at("ip"));
        // It keeps the name that it has. One that has yet to appear is configured when it does.
        let mac = private.text_at("mac_address");
        if let Some(nic) =
            present.iter().find(|nic| nic.mac.is_some() && nic.mac == mac.and_then(|it| it.parse().ok()))
        {
            let is_taken = config.iter().any(|item| item["name"] == nic.name.as_str());
            let name = if is_taken { format!("private{index}") } else { nic.name.clone() };
            let subnets =
                json!([{ "type": "dhcp4", "control": if first.is_some() { "hotplug" } else { "auto" } }]);
            config.push(json!({ "type": "physical", "name": name, "mac_address": mac, "subnets": subnets }));
        }
    }
    answers.set_network(METADATA, &json!({ "version": 1, "config": config }));
    answers.done()
}
