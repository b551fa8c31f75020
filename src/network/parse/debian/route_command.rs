//! The `route` and `ip route` commands with which a Debian stanza adds its routes.

use std::net::IpAddr;

use crate::base::Position;
use crate::network::model::{Family, Route};
use crate::network::parse::value::{Destination, Mask, Table, Value};

pub enum RouteCommand {
    Add { route: Route, names_device: bool },
    Delete,
}

/// `None` unless every word is understood, and the route is one of `device`.
pub fn parse(command: &str, device: &str, position: Position) -> Option<RouteCommand> {
    let command = command.trim_end().trim_end_matches("|| true");
    let mut words = command.split_whitespace();
    let program = words.next()?.rsplit('/').next()?;
    let is_family = |word: &str| matches!(word, "-4" | "-6" | "-A" | "inet" | "inet6");
    let ipv6 = words.clone().any(|word| matches!(word, "-6" | "inet6"));
    let mut words = words.filter(|word| !is_family(word));
    if program != "route" && (program, words.next()?) != ("ip", "route") {
        return None;
    }
    match words.next()? {
        "add" | "replace" => {}
        "del" | "delete" => return Some(RouteCommand::Delete),
        _ => return None,
    }

    let destination = value(words.find(|word| !matches!(*word, "-net" | "-host" | "to")))?;
    let family = if ipv6 { Family::Ipv6 } else { Family::Ipv4 };
    let mut route = Route::new(family.everywhere(), None, position);
    let mut mask: Option<Mask> = None;
    let mut names_device = false;
    while let Some(word) = words.next() {
        match word {
            "via" | "gw" => {
                route.via = Some(value::<IpAddr>(words.next())?).filter(|via| !via.is_unspecified())
            }
            "netmask" => mask = Some(value(words.next())?),
            "metric" => route.metric = Some(value(words.next())?),
            "table" => route.table = Some(value::<Table>(words.next())?.0),
            "src" => route.source = Some(value(words.next())?),
            "scope" => route.scope = Some(value(words.next())?),
            "mtu" => route.mtu = Some(value(words.next())?),
            "onlink" => route.on_link = true,
            "dev" if [device, "$IFACE"].contains(&words.next()?) => names_device = true,
            _ => return None,
        }
    }
    route.to = match (destination, mask) {
        (Destination::Default, _) => route.via.map_or(family, Family::of).everywhere(),
        (Destination::Network(network), Some(mask)) => mask.apply(network.address)?,
        (Destination::Network(network), None) => network.net_or_host(),
    };
    Some(RouteCommand::Add { route, names_device })
}

fn value<T: Value>(word: Option<&str>) -> Option<T> {
    T::read(word?).ok()
}
