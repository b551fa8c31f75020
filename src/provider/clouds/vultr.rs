//! Vultr.

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::Node;
use crate::config::Context;
use crate::instance::Field;
use crate::network::Nic;
use crate::provider::service::{Answers, Cloud, Service};
use crate::provider::{Fetched, detect};

pub static VULTR: Cloud = Cloud::new("vultr", evidence, |_| &SERVICE);

const DOCUMENT: &str = "v1.json";
static SERVICE: Service =
    Service { headers: &[("metadata-token", "cloudinit")], ..Service::json("Vultr", DOCUMENT, parse) };
const ATTRIBUTES: &[(&str, &str)] =
    &[("HOSTNAME", "hostname"), ("INSTANCE_ID", "instanceid"), ("REGION_CODE", "region.regioncode")];
const NAME_SERVERS: [&str; 2] = ["108.61.10.10", "2001:19f0:300:1704::6"];

/// Its bare metal has the maker's DMI.
fn evidence(context: &Context) -> Option<String> {
    let marker = || context.root.exists("/etc/vultr").then(|| "/etc/vultr exists".to_owned());
    detect::dmi_is(context, "sys_vendor", &["Vultr"])
        .or_else(|| detect::kernel_word(context, "vultr"))
        .or_else(marker)
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let server = answers.document(DOCUMENT, &[Field::Metadata]);
    answers.set_id(
        server.text_at("instance-v2-id").or(server.text_at("instanceid").filter(|_| answers.as_afterburn())),
    )?;
    answers.set_hostname(DOCUMENT, server.text_at("hostname"));
    answers.add_keys(DOCUMENT, server.get("public-keys"));
    answers.user_data_in(DOCUMENT, &server, "user-data");
    answers.vendor_data_in(DOCUMENT, &server, "vendor-data");
    answers.keep_all_but(&server, &["user-data", "vendor-data", "startup-script", "bgp", "app"]);
    answers.keep("region", server.text_at("region.regioncode").map(str::to_ascii_lowercase).as_deref());
    answers.attributes_in("VULTR", &server, ATTRIBUTES);

    let description = match server.get("cloud_interfaces") {
        Some(ready) if ready.list().is_some() => json!({ "version": 1, "config": ready.to_json() }),
        Some(ready) => ready.to_json(),
        None => {
            let present = answers.request.context.machine.nics();
            let nics =
                server.items_at("interfaces").enumerate().filter(|(_, nic)| !nic.is_true_at("unconfigured"));
            let mut config: Vec<_> = nics.map(|(index, given)| nic(index, given, &present)).collect();
            config.extend(
                (!config.is_empty()).then(|| json!({ "type": "nameserver", "address": NAME_SERVERS })),
            );
            json!({ "version": 1, "config": config })
        }
    };
    answers.set_network(DOCUMENT, &description);
    answers.done()
}

fn nic(index: usize, given: &Node, present: &[Nic]) -> Value {
    let fixed = |ip: &Node| {
        let address = ip.text_at("address").or(ip.text_at("network"));
        json!({ "type": "static", "address": address, "netmask": ip.text_at("netmask").or(ip.text_at("prefix")) })
    };
    let mut subnets = match index {
        0 => vec![json!({ "type": "dhcp4" }), json!({ "type": "ipv6_slaac" })],
        _ => given.get("ipv4").filter(|ip| ip.text_at("address").is_some()).map(fixed).into_iter().collect(),
    };
    if let Some((first, routes)) = subnets.first_mut().zip(given.get("routes")) {
        first["routes"] = routes.to_json();
    }
    subnets.extend(given.items_at("ipv4.additional").chain(given.items_at("ipv6.additional")).map(fixed));
    let mac = given.text_at("mac");
    let own = present.iter().find(|nic| nic.mac.is_some() && nic.mac == mac.and_then(|mac| mac.parse().ok()));
    let name = own.map_or_else(|| format!("vultr{index}"), |nic| nic.name.clone());
    json!({ "type": "physical", "name": name, "mac_address": mac, "mtu": given.text_at("mtu"), "subnets": subnets })
}
