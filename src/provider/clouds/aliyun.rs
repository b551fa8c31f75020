//! Alibaba Cloud.

use anyhow::Result;

use super::tree::{self, ID, USER_DATA};
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Cloud, Route, Service, Token};
use crate::provider::{Fetched, Wants, detect, image};

pub static ALIYUN: Cloud = Cloud::new(
    "aliyun",
    |context| detect::dmi_is(context, "product_name", &["Alibaba Cloud ECS"]),
    |_| &SERVICE,
);

static SERVICE: Service = Service {
    addresses: &["http://100.100.100.200"],
    prefix: "latest/",
    token: Some(Token {
        route: "latest/api/token",
        lifetime_header: "x-aliyun-ecs-metadata-token-ttl-seconds",
        header: "x-aliyun-ecs-metadata-token",
    }),
    routes,
    ..Service::new("AliYun", ID, parse)
};

const HOSTNAME: &str = "meta-data/hostname";
const VENDOR_DATA: &str = "vendor-data";
const NIC_KEYS: [&str; 1] = ["ipv6s"];
const ATTRIBUTES: &tree::Attributes = &[
    ("eipv4", "EIPV4"),
    ("hostname", "HOSTNAME"),
    ("image-id", "IMAGE_ID"),
    ("instance-id", "INSTANCE_ID"),
    ("instance/instance-type", "INSTANCE_TYPE"),
    ("private-ipv4", "IPV4_PRIVATE"),
    ("public-ipv4", "IPV4_PUBLIC"),
    ("region-id", "REGION_ID"),
    ("vpc-id", "VPC_ID"),
    ("zone-id", "ZONE_ID"),
];

fn routes(replies: &Downloaded, wants: Wants) -> Vec<Route> {
    let mut routes = vec![Route::text(HOSTNAME)];
    routes.extend([USER_DATA, VENDOR_DATA].map(Route::text).into_iter().filter(|_| !wants.as_afterburn));
    routes.extend(tree::key_routes(replies, wants).chain(tree::nic_routes(replies, wants, &NIC_KEYS)));
    routes.extend(tree::attribute_routes(ATTRIBUTES, wants));
    routes
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let context = answers.request.context;
    answers.set_id(answers.replies.text(ID).as_deref())?;
    tree::read_attributes(&mut answers, "ALIYUN", ATTRIBUTES);
    answers.instance.attributes.retain(|_, value| !value.is_empty());
    answers.keep("region", answers.replies.text("meta-data/region-id").as_deref());
    answers.keep("availability-zone", answers.replies.text("meta-data/zone-id").as_deref());
    answers.hostname_at(HOSTNAME);
    tree::read_keys(&mut answers);
    answers.user_data_at(USER_DATA);
    answers.vendor_data_at(VENDOR_DATA);

    let (mut nics, present) = (tree::read_nics(&mut answers, NIC_KEYS), context.machine.nics());
    nics.sort_by_key(|(mac, _)| present.iter().position(|nic| nic.mac == Some(*mac)).unwrap_or(usize::MAX));
    if image::is_off(context, "AliYun", "apply_full_imds_network_config") {
        nics.truncate(1);
    }
    let nics = nics.iter().enumerate();
    tree::set_nics(
        &mut answers,
        nics.map(|(index, (mac, [ipv6]))| tree::leasing_nic(index, *mac, true, !ipv6.is_empty())),
    );
    answers.done()
}
