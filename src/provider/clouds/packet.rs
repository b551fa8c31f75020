//! Equinix Metal, once Packet. Nothing on the machine shows it, so it has to be named.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use crate::base::Node;
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::provider::Fetched;
use crate::provider::service::{Answers, Call, CheckIn, Cloud, Link, Route, Service};
use crate::system::Machine;

pub static PACKET: Cloud = Cloud {
    check_in: Some(CheckIn {
        once: true,
        is_optional: false,
        needs_instance: true,
        calls: phone_home,
        summary: "phoned home",
    }),
    ..Cloud::new("packet", |_| None, |_| &SERVICE)
};

static SERVICE: Service = Service {
    addresses: &["https://metadata.packet.net"],
    link: Link::System,
    routes: |_, wants| (!wants.as_afterburn).then_some(Route::text(USER_DATA)).into_iter().collect(),
    ..Service::json("Packet", METADATA, parse)
};

const METADATA: &str = "metadata";
const USER_DATA: &str = "userdata";
const PHONE_HOME: &str = "PACKET_PHONE_HOME_URL";

fn phone_home(_: &Context, instance: &Instance) -> Vec<Call> {
    let post = |url: &String| Call {
        method: Method::POST,
        target: url.clone(),
        content_type: "application/json",
        body: String::new(),
    };
    instance.attributes.get(PHONE_HOME).map(post).into_iter().collect()
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let device = answers.document(METADATA, &[Field::Metadata]);
    answers.set_id(device.text_at("id"))?;
    answers.set_hostname(METADATA, device.text_at("hostname"));
    answers.add_keys(METADATA, device.get("ssh_keys"));
    answers.user_data_at(USER_DATA);
    answers.keep_all_but(&device, &["customdata", "bgp_neighbors"]);
    answers.attributes_in("PACKET", &device, &[("HOSTNAME", "hostname"), ("PLAN", "plan")]);
    answers.attribute(PHONE_HOME, device.text_at("phone_home_url"));

    let (mut subnets, mut counts) = (Vec::new(), BTreeMap::new());
    for given in device.items_at("network.addresses") {
        let ip = |key| given.text_at(key)?.parse::<IpAddr>().ok();
        let (Some(address), gateway, is_public) = (ip("address"), ip("gateway"), given.is_true_at("public"))
        else {
            continue;
        };
        let kind = format!(
            "PACKET_IPV{}_{}",
            if address.is_ipv4() { 4 } else { 6 },
            if is_public { "PUBLIC" } else { "PRIVATE" }
        );
        let index = *counts.entry(kind.clone()).and_modify(|count| *count += 1).or_insert(0);
        answers.attribute(format!("{kind}_{index}"), Some(address.to_string()));
        answers.attribute(format!("{kind}_GATEWAY_{index}"), gateway.map(|it| it.to_string()));
        let mut subnet = json!({ "type": "static", "address": address, "netmask": given.text_at("netmask") });
        match (index, is_public || address.is_ipv6()) {
            (0, true) => subnet["gateway"] = json!(gateway),
            (0, false) => subnet["routes"] = json!([{ "network": "10.0.0.0/8", "gateway": gateway }]),
            _ => {}
        }
        subnets.push(subnet);
    }
    let name_servers = name_servers(&answers.request.context.machine);
    answers.set_network(METADATA, &bonds(&device, subnets, &name_servers));
    answers.done()
}

/// All addresses go on the first bond.
fn bonds(device: &Node, mut subnets: Vec<Value>, name_servers: &[IpAddr]) -> Value {
    let (mut config, mut bonds) = (Vec::new(), indexmap::IndexMap::<&str, Vec<&Node>>::new());
    for port in device.items_at("network.interfaces") {
        let Some(bond) = port.text_at("bond") else { continue };
        config.push(
            json!({ "type": "physical", "name": port.text_at("name"), "mac_address": port.text_at("mac") }),
        );
        bonds.entry(bond).or_default().push(port);
    }
    let mode = device.text_at("network.bonding.mode");
    let mut params = json!({ "mode": mode, "miimon": 100, "updelay": 200, "downdelay": 200 });
    if mode == Some("4") {
        (params["lacp_rate"], params["xmit_hash_policy"]) = ("fast".into(), "layer3+4".into());
    }
    for (name, ports) in bonds {
        config.push(json!({
            "type": "bond",
            "name": name,
            "mac_address": ports.first().and_then(|port| port.text_at("mac")),
            "bond_interfaces": Vec::from_iter(ports.iter().map(|port| port.text_at("name"))),
            "params": params,
            "subnets": std::mem::take(&mut subnets),
        }));
    }
    config.extend((!config.is_empty()).then(|| json!({ "type": "nameserver", "address": name_servers })));
    json!({ "version": 1, "config": config })
}

/// The service names none, so those of the running system stay.
fn name_servers(machine: &Machine) -> Vec<IpAddr> {
    let in_file = |(path, start): (&str, &str)| {
        let text = machine.text(path)?;
        let words = text.lines().filter_map(|line| line.strip_prefix(start)).flat_map(str::split_whitespace);
        let servers: Vec<IpAddr> =
            words.filter_map(|word| word.parse().ok()).filter(|ip: &IpAddr| !ip.is_loopback()).collect();
        (!servers.is_empty()).then_some(servers)
    };
    let files = [
        ("run/systemd/netif/state", "DNS="),
        ("run/systemd/resolve/resolv.conf", "nameserver"),
        ("etc/resolv.conf", "nameserver"),
    ];
    files.into_iter().find_map(in_file).unwrap_or_default()
}
