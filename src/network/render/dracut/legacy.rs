//! dracut's `network-legacy` module, which halts the boot on some arguments that NetworkManager takes.

use std::collections::{HashMap, HashSet};

use crate::base::Report;

/// How likely an `ip=` is to reach other networks on its own, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Reach {
    Gateway,
    Dhcp4,
    Ipv4,
    Ipv6,
}

/// Leaves out each `ip=` that has neither an address nor a client, and each but a device's best.
pub fn restrict(arguments: &mut Vec<String>, report: &mut Report) {
    let routed: HashSet<_> = arguments.iter().filter_map(|argument| default_route(argument)).collect();
    let read =
        |value| read_ip(value).map(|ip| if routed.contains(&ip) { (ip.0, Reach::Gateway) } else { ip });
    let mut best: HashMap<&str, (Reach, usize)> = HashMap::new();
    for (at, argument) in arguments.iter().enumerate() {
        if let Some((device, reach)) = argument.strip_prefix("ip=").and_then(read) {
            let so_far = best.entry(device).or_insert((reach, at));
            *so_far = (*so_far).min((reach, at));
        }
    }
    let mut kept = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let why = match argument.strip_prefix("ip=").map(read) {
            Some(None) => "it takes no `ip=` without an address",
            Some(Some((device, reach))) if best.get(device) != Some(&(reach, at)) => {
                "it takes only one `ip=` for a device"
            }
            _ => {
                kept.push(argument.clone());
                continue;
            }
        };
        report
            .warn(None, format!("`{argument}` was left out for dracut's network-legacy: {why}"))
            .hint("build the initramfs with the network-manager module");
    }
    *arguments = kept;
}

/// The device and family of a default route that is an argument of its own, as one on the link is.
fn default_route(argument: &str) -> Option<(&str, Reach)> {
    let (route, device) = argument.strip_prefix("rd.route=")?.rsplit_once(':')?;
    let families = [("0.0.0.0/0:", Reach::Ipv4), ("[::/0]:", Reach::Ipv6)];
    families.into_iter().find(|(start, _)| route.starts_with(start)).map(|(_, family)| (device, family))
}

/// Reads `ADDRESS::GATEWAY:MASK::DEVICE:none` and `DEVICE:CLIENTS`. `None` if there is no address.
fn read_ip(value: &str) -> Option<(&str, Reach)> {
    let Some((fields, _)) = value.rsplit_once(":none") else {
        let mut fields = value.split([':', ',']);
        return Some((fields.next()?, if fields.next()? == "dhcp" { Reach::Dhcp4 } else { Reach::Ipv6 }));
    };
    let (fields, device) = fields.rsplit_once("::").filter(|_| !value.starts_with(':'))?;
    let (before_mask, _) = fields.rsplit_once(':')?;
    let without_gateway = if value.starts_with('[') { Reach::Ipv6 } else { Reach::Ipv4 };
    Some((device, if before_mask.ends_with(':') { without_gateway } else { Reach::Gateway }))
}
