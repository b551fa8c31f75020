//! Network data that the machine brings along. The kernel's wins over the image's, and that over the platform's.

use super::Fetched;
use crate::base::text::decode_base64;
use crate::base::{Node, Problem, Report, Severity, gzip};
use crate::config::Context;
use crate::instance::{Field, Instance, NetworkData};
use crate::network::model::Dns;
use crate::network::{self, Config};

const KERNEL: &str = "`network-config` on the kernel command line";
/// Among the origins. The first release did not read the image's network, and an upgrade must not switch to it.
const HEEDS_IMAGE: &str = "heeds-image-network";

fn heeds_image(earlier: Option<&Instance>) -> bool {
    earlier.is_none_or(|earlier| earlier.origins.contains_key(HEEDS_IMAGE))
}

/// Puts it in place of the platform's.
pub fn apply(instance: &mut Instance, context: &Context, earlier: Option<&Instance>) {
    let earlier = earlier.filter(|earlier| earlier.id == instance.id);
    instance.origins.extend(heeds_image(earlier).then(|| (HEEDS_IMAGE.to_owned(), "yes".to_owned())));
    let own = read(context, earlier);
    // The platform's data stands in for what cannot be used, so the run goes on.
    let problems = own.problems.into_iter();
    instance.problems.extend(
        problems.map(|problem| Problem { severity: problem.severity.min(Severity::Warning), ..problem }),
    );
    if let Some(data) = own.network {
        if let Some(theirs) = instance.network.take().filter(|theirs| theirs.file != data.file) {
            instance.report(Severity::Note, &theirs.file, format!("it was not used: {} wins", data.file));
        }
        (instance.network, instance.name_servers) = (Some(data), Dns::default());
        instance.unknown.remove(&Field::Network);
    }
    instance.name_servers.append(own.name_servers);
    if let Some(NetworkData { network: Some(network), .. }) = &mut instance.network
        && !instance.name_servers.is_empty()
    {
        network.dns.append(std::mem::take(&mut instance.name_servers));
        network.dns.remove_repeats();
    }
}

/// For a machine that has no instance.
pub fn own_network(context: &Context) -> Option<NetworkData> {
    read(context, None).network
}

/// It also leads to a source that waits for the network.
pub fn lead(waiting: Fetched, context: &Context, earlier: Option<&Instance>) -> Fetched {
    let Some(data) = read(context, earlier).network else { return waiting };
    // A network that is in place stays as it is, unless another can take over.
    let stays = earlier
        .zip(data.network.as_ref())
        .is_some_and(|(earlier, network)| earlier.network.as_ref() == Some(&data) || !network.is_reachable());
    if stays { Fetched::NeedsNetwork } else { Fetched::NeedsNetworkFrom(data.into()) }
}

/// An instance with nothing but the network, its name servers and its problems.
fn read(context: &Context, earlier: Option<&Instance>) -> Instance {
    let (image, mut own) = (&context.config.image, Instance::default());
    // A slip in the data that gave the working network does not hand it to other data.
    let given_by = |file: &str| earlier?.network.clone().filter(|data| data.file == file);
    let offer = |own: &mut Instance, file: &str, parse: &dyn Fn(&mut Report) -> Option<Config>| {
        own.reading(file, |own, report| own.offer_network(report, parse));
        if own.unknown.remove(&Field::Network) {
            own.network = given_by(file);
        }
    };
    if let Some(value) = context.machine.cmdline().value("network-config").filter(|value| !value.is_empty()) {
        offer(&mut own, KERNEL, &|report| from_kernel(value, report));
    }
    own.network = own.network.take().or_else(|| image.unread_networks.iter().find_map(|file| given_by(file)));
    if let Some((file, node)) = image.merged(&["network"]).filter(|_| heeds_image(earlier)) {
        let mut wrapped = Node::default();
        wrapped.set("network", node.get("network").unwrap_or(&node).clone());
        offer(&mut own, file, &|report| network::parse_node(&wrapped, report));
    }
    own
}

fn from_kernel(value: &str, report: &mut Report) -> Option<Config> {
    if value == "disabled" {
        return Some(Config::Disabled);
    }
    let bytes = match decode_base64(value) {
        Some(bytes) if gzip::is_packed(&bytes) => gzip::unpack(&bytes).map_err(|error| error.to_string()),
        Some(bytes) => Ok(bytes),
        None => Err("neither base64 nor `disabled`".to_owned()),
    };
    network::parse(&bytes.map_err(|cause| report.error(None, format!("the value is {cause}"))).ok()?, report)
}
