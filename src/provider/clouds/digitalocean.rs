//! DigitalOcean. A droplet has a service and may have a config drive too, with another id for the same instance.

use std::net::IpAddr;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use crate::base::Node;
use crate::config::Context;
use crate::instance::{Field, Instance, OTHER_ID};
use crate::provider::identity::Identity;
use crate::provider::openstack::{LABEL, OpenStack};
use crate::provider::service::{Answers, Link, Service, lost_drive};
use crate::provider::{Evidence, Fetched, Provider, Request, detect, seed};

const DOCUMENT: &str = "metadata/v1.json";
pub static SERVICE: Service =
    Service { link: Link::SelfAssigned, ..Service::json("DigitalOcean", DOCUMENT, parse) };

pub struct DigitalOcean;

impl Provider for DigitalOcean {
    fn name(&self) -> &'static str {
        "digitalocean"
    }

    fn refines(&self) -> &'static [&'static str] {
        &["openstack"]
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        let vendor = || detect::dmi_is(context, "sys_vendor", &["DigitalOcean"]);
        match kind {
            Evidence::Volume => Some(format!("{}, and {}", vendor()?, seed::label_evidence(context, LABEL)?)),
            Evidence::Dmi => vendor(),
            _ => None,
        }
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let Request { context, earlier, wants, .. } = request;
            let has_drive = !wants.as_afterburn && seed::label_evidence(context, LABEL).is_some();
            if let Some(absent) = lost_drive(request, &["nocloud"]) {
                return Ok(absent);
            }
            let mut fetched = match has_drive {
                true => OpenStack.fetch(request).await?,
                false => SERVICE.read(request, Instance::default()).await?,
            };
            let Fetched::Instance(instance) = &mut fetched else { return Ok(fetched) };
            if has_drive {
                instance.set_known_as("openstack");
            }
            let droplet = if has_drive { context.machine.dmi("product_serial") } else { instance.id.clone() };
            let is_same = |earlier: &&Instance| match earlier.origins.get(OTHER_ID) {
                Some(id) => Some(id) == droplet.as_ref() && (earlier.known_as() == "openstack") != has_drive,
                None => !has_drive && Identity::of(&context.machine).has_read(earlier),
            };
            // Once it has gone by the other source's id, it keeps to that.
            let has_kept = |earlier: &&Instance| earlier.origins.get(GIVEN_ID) == instance.id.as_ref();
            if let Some(earlier) = earlier.filter(|earlier| is_same(earlier) || has_kept(earlier)) {
                let given = std::mem::replace(&mut instance.id, earlier.id.clone());
                instance.origins.extend(given.map(|id| (GIVEN_ID.to_owned(), id)));
            }
            instance.origins.extend(droplet.map(|id| (OTHER_ID.to_owned(), id)));
            instance.keep_unread_keys(earlier.filter(|earlier| earlier.id == instance.id));
            Ok(fetched)
        })
    }

    fn has_local_network_data(&self) -> bool {
        false
    }
}

/// Among the origins: what its source calls an instance that goes by the other source's id.
const GIVEN_ID: &str = "given-id";

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let droplet = answers.document(DOCUMENT, &[Field::Metadata]);
    answers.set_id(droplet.text_at("droplet_id"))?;
    answers.set_hostname(DOCUMENT, droplet.text_at("hostname"));
    answers.add_keys(DOCUMENT, droplet.get("public_keys"));
    answers.user_data_in(DOCUMENT, &droplet, "user_data");
    answers.vendor_data_in(DOCUMENT, &droplet, "vendor_data");
    answers.keep_all_but(&droplet, &["user_data", "vendor_data", "auth_key"]);
    answers.attributes_in("DIGITALOCEAN", &droplet, &[("HOSTNAME", "hostname"), ("REGION", "region")]);

    let mut nics: Vec<(&str, Vec<Value>)> = Vec::new();
    for (side, name) in [("public", "PUBLIC"), ("private", "PRIVATE")] {
        for (index, nic) in droplet.items_at(&format!("interfaces.{side}")).enumerate() {
            let mut subnets = Vec::new();
            for (key, family, kind) in [("ipv4", 4, name), ("ipv6", 6, name), ("anchor_ipv4", 4, "ANCHOR")] {
                let Some(given) = nic.get(key) else { continue };
                let address = given.text_at("ip_address").and_then(|text| text.parse::<IpAddr>().ok());
                answers.attribute(
                    format!("DIGITALOCEAN_IPV{family}_{kind}_{index}"),
                    address.map(|it| it.to_string()),
                );
                subnets.push(subnet(given, kind == "PUBLIC"));
            }
            let mac = nic.text_at("mac").unwrap_or_default();
            match nics.iter_mut().find(|(other, _)| *other == mac) {
                Some((_, earlier)) => earlier.extend(subnets),
                None => nics.push((mac, subnets)),
            }
        }
    }
    let describe = |(index, (mac, subnets))| json!({ "type": "physical", "name": format!("eth{index}"), "mac_address": mac, "subnets": subnets });
    let mut config: Vec<Value> = nics.into_iter().enumerate().map(describe).collect();
    config.push(json!({ "type": "nameserver", "address": droplet.at("dns.nameservers").map(Node::to_json) }));
    answers.set_network(DOCUMENT, &json!({ "version": 1, "config": config }));
    answers.done()
}

fn subnet(given: &Node, is_the_way_out: bool) -> Value {
    json!({
        "type": "static",
        "address": given.text_at("ip_address"),
        "netmask": given.text_at("netmask").or(given.text_at("cidr")),
        "gateway": given.text_at("gateway").filter(|_| is_the_way_out),
    })
}
