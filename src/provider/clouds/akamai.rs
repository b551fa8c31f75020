//! Akamai, once Linode.

use anyhow::Result;

use crate::base::Node;
use crate::instance::Field;
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Cloud, Route, Service, Token};
use crate::provider::{Fetched, Wants, detect};

pub static AKAMAI: Cloud = Cloud::new(
    "akamai",
    |context| detect::dmi_is(context, "sys_vendor", &["Linode", "Akamai"]),
    |_| &SERVICE,
);

static SERVICE: Service = Service {
    addresses: &["http://169.254.169.254", "http://[fd00:a9fe:a9fe::1]"],
    prefix: "v1/",
    token: Some(Token {
        route: "v1/token",
        lifetime_header: "metadata-token-expiry-seconds",
        header: "metadata-token",
    }),
    routes,
    id_in_dmi: Some("product_serial"),
    ..Service::json("Akamai", INSTANCE, parse)
};

const INSTANCE: &str = "instance";
const KEYS: &str = "ssh-keys";
const NETWORK: &str = "network";
const USER_DATA: &str = "user-data";
const DETAILS: &[(&str, &str)] =
    &[("ID", "id"), ("HOST_UUID", "host_uuid"), ("LABEL", "label"), ("REGION", "region"), ("TYPE", "type")];
const ADDRESS_LISTS: [(&str, &str); 5] = [
    ("PUBLIC_IPV4", "ipv4.public"),
    ("PRIVATE_IPV4", "ipv4.private"),
    ("SHARED_IPV4", "ipv4.shared"),
    ("IPV6_RANGE", "ipv6.ranges"),
    ("IPV6_SHARED_RANGE", "ipv6.shared_ranges"),
];

fn routes(_: &Downloaded, wants: Wants) -> Vec<Route> {
    let keys = wants.keys.then_some(Route::json(KEYS));
    let network = wants.attributes.then_some(Route::json(NETWORK));
    [keys, network, (!wants.as_afterburn).then_some(Route::text(USER_DATA))].into_iter().flatten().collect()
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let about = answers.document(INSTANCE, &[Field::Metadata]);
    let serial =
        answers.request.context.machine.dmi("product_serial").filter(|_| about.get("label").is_some());
    answers.set_id(about.text_at("id").or(serial.as_deref()))?;
    answers.set_hostname(INSTANCE, about.text_at("label").filter(|_| !answers.as_afterburn()));
    answers.keep_all_but(&about, &[]);
    let keys = answers.document(KEYS, &[Field::SshKeys]);
    answers.add_keys(KEYS, keys.get("users"));
    answers.user_data_at(USER_DATA);
    answers.decode_user_data(true);

    answers.attributes_in("AKAMAI_INSTANCE", &about, DETAILS);
    let tags: Vec<&str> = about.items_at("tags").filter_map(Node::text).collect();
    answers.attribute("AKAMAI_INSTANCE_TAGS", Some(tags.join(":")));
    let network = answers.document(NETWORK, &[Field::Metadata]);
    answers.attributes_in(
        "AKAMAI_IPV6",
        &network,
        &[("SLAAC", "ipv6.slaac"), ("LINK_LOCAL", "ipv6.link_local")],
    );
    for (name, path) in ADDRESS_LISTS {
        for (index, address) in network.items_at(path).enumerate() {
            answers.attribute(format!("AKAMAI_{name}_{index}"), address.text());
        }
    }
    answers.done()
}
