//! dracut's kernel arguments, which configure the network of an initramfs.

mod ip;
pub mod legacy;
mod link;

use super::feature::{Feature, RouteFeature};
use super::stack::used_by;
use super::{File, MARKER, Renderer, named};
use crate::base::Report;
use crate::network::model::{Dhcp6Mode, Interface, Network};

pub const RENDERER: Renderer =
    Renderer { name: "dracut", expresses, makes: |_, _| false, files, usable: Some(usable) };

/// Makes dracut bring the network up, and wait for it, whether or not anything needs it.
pub const NEED_NET: &str = "rd.neednet=1";

fn expresses(feature: Feature) -> bool {
    use Feature::*;
    matches!(feature, Mac | Mtu | Dhcp6Mode(self::Dhcp6Mode::Stateful) | Route(RouteFeature::OnLink))
}

fn usable(network: &Network, backend: &Renderer, report: &mut Report) -> Network {
    named::adapted(network, backend, report, link::adapt)
}

fn files(network: &Network, report: &mut Report) -> Vec<File> {
    let arguments = arguments(network, report);
    if arguments.is_empty() {
        return Vec::new();
    }
    // dracut knows no comments here. It takes these few words for arguments that nothing asks for.
    let lines = [format!("# {MARKER}")].into_iter().chain(arguments);
    let contents = lines.map(|line| line + "\n").collect();
    vec![File { path: "/etc/cmdline.d/10-firstlight.conf".into(), mode: 0o644, contents }]
}

/// The kernel arguments for a prepared network. None holds a space or a quote.
pub fn arguments(network: &Network, report: &mut Report) -> Vec<String> {
    let network = usable(network, &RENDERER, report);
    let used_by = used_by(&network);
    let mut arguments = Vec::new();
    for interface in &network.interfaces {
        RENDERER.check(interface, report);
        arguments.extend(link::argument(interface, report));
        arguments.extend(ip::arguments(interface, &used_by[&interface.id], report));
    }
    arguments.extend(ip::name_servers(&network, report));
    if let Some(interface) = boot_device(&network) {
        arguments.extend([format!("bootdev={}", interface.id), NEED_NET.into()]);
    }
    arguments
}

/// The interface that dracut waits for: the first that has a default route or may be leased one.
fn boot_device(network: &Network) -> Option<&Interface> {
    let addressed = network.interfaces.iter().filter(|interface| interface.reaches_a_network());
    addressed.min_by_key(|interface| {
        let has_default = RENDERER.routes(interface).any(|route| route.to.prefix_len() == 0);
        (interface.optional, !has_default, interface.ip.dhcp4.is_none())
    })
}
