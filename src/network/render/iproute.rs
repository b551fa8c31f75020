//! Addresses, routes and rules in the words of the `ip` command, which several backends borrow.

use std::fmt::Display;

use crate::network::model::{Address, Family, Route, RouteKind, Rule};

/// Words that are joined by spaces.
#[derive(Default)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn word(mut self, word: Option<impl Display>) -> Self {
        self.0.extend(word.map(|word| word.to_string()));
        self
    }

    pub fn pair(self, key: &str, value: Option<impl Display>) -> Self {
        self.word(value.map(|value| format!("{key} {value}")))
    }

    pub fn assign(self, key: &str, value: Option<impl Display>) -> Self {
        self.word(value.map(|value| format!("{key}={value}")))
    }

    /// All but a route's type, destination and next hop.
    pub fn route_options(self, route: &Route) -> Self {
        self.word(route.on_link.then_some("onlink"))
            .pair("metric", route.metric)
            .pair("table", route.table)
            .pair("src", route.source)
            .pair("scope", route.scope)
            .pair("mtu", route.mtu)
            .pair("initcwnd", route.congestion_window)
            .pair("initrwnd", route.advertised_receive_window)
            .pair("advmss", route.advertised_mss)
    }

    pub fn join(self) -> String {
        self.0.join(" ")
    }
}

pub fn rule_family(rule: &Rule) -> Family {
    rule.from.or(rule.to).map_or(Family::Ipv4, |net| Family::of(net.addr()))
}

/// What follows `ip rule add`.
pub fn rule(rule: &Rule) -> String {
    let Rule { from, to, table, priority, mark, type_of_service, origin: _ } = *rule;
    Words::default()
        .pair("pref", priority)
        .pair("from", from)
        .pair("to", to)
        // `ip` reads this one as hexadecimal, with or without the prefix.
        .pair("tos", type_of_service.map(|tos| format!("{tos:#04x}")))
        .pair("fwmark", mark)
        .pair("table", Some(table.map_or("main".into(), |table| table.to_string())))
        .join()
}

/// What follows `ip address add`.
pub fn address(given: &Address, device: &str) -> String {
    let Address { address, peer, broadcast, label, scope, metric, deprecated } = given;
    let is_ipv4 = address.addr().is_ipv4();
    let usual_broadcast = (is_ipv4 && peer.is_none()).then(|| "+".to_owned());
    Words::default()
        .word(Some(if peer.is_some() { address.addr().to_string() } else { address.to_string() }))
        .pair("peer", *peer)
        .pair("broadcast", broadcast.map(|given| given.to_string()).or(usual_broadcast))
        .pair("dev", Some(device))
        .pair("label", label.as_ref())
        .pair("scope", *scope)
        .pair("metric", *metric)
        .pair("preferred_lft", deprecated.then_some(0))
        .word((!is_ipv4).then_some("nodad"))
        .join()
}

/// A route with no gateway may be what makes another's gateway reachable.
pub fn direct_first<'a>(routes: impl Iterator<Item = &'a Route>) -> Vec<&'a Route> {
    let mut routes: Vec<_> = routes.collect();
    routes.sort_by_key(|route| route.via.is_some());
    routes
}

/// What follows `ip route add`.
pub fn route(route: &Route, device: &str) -> String {
    Words::default()
        .word((route.kind != RouteKind::Unicast).then_some(route.kind))
        .word(Some(route.to))
        .pair("via", route.via)
        .pair("dev", route.forwards().then_some(device))
        .route_options(route)
        .join()
}
