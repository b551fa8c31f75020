//! UpCloud.

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::Node;
use crate::instance::Field;
use crate::provider::service::{Answers, Cloud, Service};
use crate::provider::{Fetched, detect};

pub static UPCLOUD: Cloud =
    Cloud::new("upcloud", |context| detect::dmi_is(context, "sys_vendor", &["UpCloud"]), |_| &SERVICE);

const DOCUMENT: &str = "metadata/v1.json";
static SERVICE: Service = Service::json("UpCloud", DOCUMENT, parse);
const ATTRIBUTES: &[(&str, &str)] =
    &[("HOSTNAME", "hostname"), ("INSTANCE_ID", "instance_id"), ("REGION", "region")];

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let server = answers.document(DOCUMENT, &[Field::Metadata]);
    let uuid =
        answers.request.context.machine.dmi("product_uuid").filter(|_| server.get("hostname").is_some());
    answers.set_id(server.text_at("instance_id").or(uuid.as_deref()))?;
    answers.set_hostname(DOCUMENT, server.text_at("hostname"));
    answers.add_keys(DOCUMENT, server.get("public_keys"));
    answers.user_data_in(DOCUMENT, &server, "user_data");
    answers.vendor_data_in(DOCUMENT, &server, "vendor_data");
    answers.keep_all_but(&server, &["user_data", "vendor_data"]);
    answers.attributes_in("UPCLOUD", &server, ATTRIBUTES);

    let nics = server.items_at("network.interfaces").enumerate();
    let nics: serde_json::Map<_, _> =
        nics.map(|(index, given)| (format!("nic{index}"), nic(given, &server))).collect();
    answers.set_network(DOCUMENT, &json!({ "version": 2, "ethernets": nics }));
    answers.done()
}

fn nic(given: &Node, server: &Node) -> Value {
    let mut nic = json!({ "match": { "macaddress": given.text_at("mac") }, "optional": given.text_at("type") != Some("public") });
    let (mut addresses, mut routes, mut name_servers) = (Vec::new(), Vec::new(), Vec::new());
    for ip in given.items_at("ip_addresses") {
        let is_ipv6 = ip.text_at("family") == Some("IPv6");
        if ip.is_true_at("dhcp") {
            // IPv6's is SLAAC, and the advertisement has the client ask for the rest.
            nic[if is_ipv6 { "accept-ra" } else { "dhcp4" }] = true.into();
            continue;
        }
        let length = ip.text_at("network").and_then(|network| Some(network.split_once('/')?.1));
        let length = length.unwrap_or(if is_ipv6 { "128" } else { "32" });
        addresses.extend(ip.text_at("address").map(|address| format!("{address}/{length}")));
        routes.extend(ip.text_at("gateway").map(|via| json!({ "to": "default", "via": via })));
        name_servers.extend(ip.items_at("dns").chain(server.items_at("network.dns")).filter_map(Node::text));
    }
    routes.dedup();
    (nic["addresses"], nic["routes"]) = (addresses.into(), routes.into());
    nic["nameservers"] = json!({ "addresses": name_servers });
    nic
}
