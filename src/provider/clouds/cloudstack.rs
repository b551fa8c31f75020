//! CloudStack's virtual router, and Exoscale, whose service descends from it.

use anyhow::Result;

use super::tree::{self, ID, USER_DATA};
use crate::provider::service::{Answers, Cloud, Link, Route, Service};
use crate::provider::{Fetched, Wants, detect};

pub static CLOUDSTACK: Cloud = Cloud {
    aliases: &["cloudstack"],
    known_as: "cloudstack",
    ..Cloud::new(
        "cloudstack-metadata",
        |context| detect::dmi_starts(context, "product_name", "CloudStack"),
        |_| &ROUTER,
    )
};
pub static EXOSCALE: Cloud = Cloud::new(
    "exoscale",
    |context| detect::dmi_starts(context, "product_name", "Exoscale"),
    |_| &AT_EXOSCALE,
);

static ROUTER: Service = Service {
    addresses: &[],
    prefix: "latest/",
    last_resorts: &["http://data-server."],
    link: Link::Router,
    password_server: Some("/"),
    routes: |_, wants| routes(wants, CLOUDSTACK_ADDRESSES),
    ..Service::new("CloudStack", ID, |mut answers| {
        read(&mut answers, "CLOUDSTACK", CLOUDSTACK_ADDRESSES)?;
        let has_none = answers.as_afterburn();
        answers.instance.hostname.take_if(|_| has_none);
        answers.done()
    })
};
static AT_EXOSCALE: Service = Service {
    prefix: "1.0/",
    password_server: Some("/1.0/"),
    routes: |_, wants| routes(wants, EXOSCALE_ADDRESSES),
    ..Service::new("Exoscale", ID, parse_exoscale)
};

const HOSTNAME: &str = "meta-data/local-hostname";
const KEYS: &str = "meta-data/public-keys";
const ATTRIBUTES: &tree::Attributes = &[
    ("instance-id", "INSTANCE_ID"),
    ("local-hostname", "LOCAL_HOSTNAME"),
    ("public-hostname", "PUBLIC_HOSTNAME"),
    ("availability-zone", "AVAILABILITY_ZONE"),
    ("service-offering", "SERVICE_OFFERING"),
    ("cloud-identifier", "CLOUD_IDENTIFIER"),
    ("vm-id", "VM_ID"),
];
const CLOUDSTACK_ADDRESSES: &tree::Attributes =
    &[("local-ipv4", "IPV4_LOCAL"), ("public-ipv4", "IPV4_PUBLIC")];
const EXOSCALE_ADDRESSES: &tree::Attributes = &[("local-ipv4", "LOCAL_IPV4"), ("public-ipv4", "PUBLIC_IPV4")];

fn routes(wants: Wants, addresses: &tree::Attributes) -> Vec<Route> {
    let mut routes = vec![Route::text(HOSTNAME), Route::text(KEYS)];
    routes.extend((!wants.as_afterburn).then_some(Route::text(USER_DATA)));
    routes.extend(tree::attribute_routes(ATTRIBUTES, wants).chain(tree::attribute_routes(addresses, wants)));
    routes
}

fn parse_exoscale(mut answers: Answers<'_>) -> Result<Fetched> {
    read(&mut answers, "EXOSCALE", EXOSCALE_ADDRESSES)?;
    answers.done()
}

fn read(answers: &mut Answers<'_>, prefix: &str, addresses: &tree::Attributes) -> Result<()> {
    answers.set_id(answers.replies.text(ID).as_deref())?;
    tree::read_attributes(answers, prefix, ATTRIBUTES);
    tree::read_attributes(answers, prefix, addresses);
    answers.hostname_at(HOSTNAME);
    answers.keys_at(KEYS);
    answers.user_data_at(USER_DATA);
    Ok(())
}
