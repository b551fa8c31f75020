//! LXD and Incus, through the socket that they give a container, or that their agent makes in a VM.

use anyhow::{Result, bail};

use crate::base::{Node, yaml};
use crate::config::Context;
use crate::instance::Field;
use crate::provider::nocloud::files::MetaData;
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Cloud, Link, Route, Service};
use crate::provider::{Evidence, Fetched, Wants};

pub static LXD: Cloud = Cloud {
    aliases: &["incus"],
    evidence: Evidence::Hypervisor,
    ..Cloud::new("lxd", evidence, |_| &SERVICE)
};

static SERVICE: Service = Service {
    addresses: &["dev/lxd/sock", "dev/incus/sock"],
    prefix: "1.0/",
    link: Link::Socket,
    routes,
    ..Service::new("LXD", META_DATA, parse)
};

const META_DATA: &str = "meta-data";
const LISTING: &str = "config";
const PORTS: [&str; 3] = ["com.canonical.lxd", "org.linuxcontainers.lxd", "org.linuxcontainers.incus"];

fn evidence(Context { machine, .. }: &Context) -> Option<String> {
    let socket = SERVICE.addresses.iter().find(|socket| machine.path(socket).exists());
    socket.map(|socket| format!("the socket /{socket}")).or_else(|| {
        let ports = machine.list("sys/class/virtio-ports");
        let mut names =
            ports.iter().filter_map(|port| machine.text(&format!("sys/class/virtio-ports/{port}/name")));
        names.find(|name| PORTS.contains(&name.as_str())).map(|name| format!("the virtio port {name}"))
    })
}

/// The route of a document, if it is set. The newer spelling wins.
fn route_of(replies: &Downloaded, document: &str) -> Option<String> {
    let listing = yaml::parse_or_null(replies.get(LISTING)?);
    let is_set = |route: &String| {
        listing.items().filter_map(Node::text).any(|set| set.strip_prefix("/1.0/") == Some(route))
    };
    ["cloud-init", "user"].map(|group| format!("config/{group}.{document}")).into_iter().find(is_set)
}

fn routes(replies: &Downloaded, _: Wants) -> Vec<Route> {
    let documents = [META_DATA, "user-data", "vendor-data", "network-config"];
    let set = documents.into_iter().filter_map(|document| route_of(replies, document));
    [Route::json(LISTING)].into_iter().chain(set.map(Route::needed)).collect()
}

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let sources = route_of(&answers.replies, META_DATA).into_iter().chain([META_DATA.to_owned()]);
    for route in sources {
        // Even the id may be in the owner's own metadata.
        if let Some(cause) = answers.replies.failure(&route).or(answers.replies.failure(LISTING)) {
            bail!("{}: the metadata cannot be read: {cause}", answers.instance.source);
        }
        let Some((file, bytes)) = answers.file(&route, &[]) else { continue };
        if let Some(document) = MetaData::parse(&file, &bytes, &mut answers.instance) {
            document.apply(&mut answers.instance);
        }
    }
    if answers.instance.id.is_none() {
        answers.set_id(None)?;
    }
    if let Some(route) = route_of(&answers.replies, "user-data") {
        answers.user_data_at(&route);
    }
    if let Some(route) = route_of(&answers.replies, "vendor-data") {
        answers.vendor_data_at(&route);
    }
    let network = route_of(&answers.replies, "network-config")
        .and_then(|route| answers.file(&route, &[Field::Network]));
    if let Some((file, bytes)) = network {
        answers.instance.read_network_file(file, &bytes);
    }
    answers.done()
}
