//! Routes and policy rules, which nmstate keeps apart from the interfaces.

use std::collections::HashSet;

use ipnet::IpNet;

use super::{RENDERER, ip};
use crate::base::Report;
use crate::network::model::{Family, Interface, Route, RouteKind, Scope};
use crate::network::render::document::Map;
use crate::network::render::iproute;

pub fn routes(interface: &Interface, report: &mut Report) -> Vec<Map> {
    let direct = interface.ip.routes.iter().filter(|route| route.is_direct());
    let mut direct: HashSet<_> = direct.map(|route| (route.to, route.table)).collect();
    let mut entries = Vec::new();
    for route in RENDERER.routes(interface) {
        let (to, family) = (route.to, route.family());
        if interface.activation.is_some() {
            RENDERER.warn(
                interface,
                format_args!("the route to `{to}` on an interface that is down"),
                report,
            );
            continue;
        }
        if route.kind == RouteKind::Unicast && !ip::is_enabled(interface, family) {
            RENDERER.warn(interface, format_args!("the route to `{to}` with no {family} address"), report);
            continue;
        }
        // The kernel gives IPv6 routes no scope.
        let implied = if route.is_direct() { Scope::Link } else { Scope::Global };
        if let Some(scope) = route.scope.filter(|scope| family == Family::Ipv4 && *scope != implied) {
            RENDERER.warn(interface, format_args!("`scope: {scope}` of the route to {to}"), report);
        }
        // There is no on-link flag, but a route to the gateway alone has the same effect.
        let gateway = route.via.filter(|_| interface.ip.is_on_link_without_peers(route)).map(IpNet::from);
        if let Some(gateway) = gateway.filter(|gateway| direct.insert((*gateway, route.table))) {
            let to_gateway = Route { table: route.table, ..Route::new(gateway, None, route.origin) };
            entries.push(entry(interface, &to_gateway));
        }
        entries.push(entry(interface, route));
    }
    entries
}

fn entry(interface: &Interface, route: &Route) -> Map {
    let is_unicast = route.kind == RouteKind::Unicast;
    // Zero means unset to the kernel, and nmstate refuses it.
    let nonzero = |value: Option<u32>| value.filter(|value| *value != 0);
    Map::new()
        .text("destination", route.to)
        .optional_text("next-hop-interface", is_unicast.then_some(&interface.id))
        .optional_text("next-hop-address", route.via)
        .optional_text("route-type", (!is_unicast).then_some(route.kind))
        .optional_text("source", route.source)
        .number("metric", route.metric)
        .number("table-id", route.table)
        .number("mtu", route.mtu)
        .number("initcwnd", nonzero(route.congestion_window))
        .number("initrwnd", nonzero(route.advertised_receive_window))
        .number("advmss", nonzero(route.advertised_mss))
}

pub fn rules(interface: &Interface, report: &mut Report) -> Vec<Map> {
    let mut entries = Vec::new();
    for rule in &interface.ip.rules {
        if interface.activation.is_some() {
            let what = format!("`routing-policy: {}` on an interface that is down", iproute::rule(rule));
            RENDERER.warn(interface, what, report);
            continue;
        }
        if let Some(tos) = rule.type_of_service {
            // Without it the rule would catch other traffic too.
            let what =
                format!("`type-of-service: {tos}`, so the rule `{}` was left out", iproute::rule(rule));
            RENDERER.warn(interface, what, report);
            continue;
        }
        let entry = Map::new()
            .optional_text("ip-from", rule.from)
            .optional_text("ip-to", rule.to)
            .number("priority", rule.priority)
            .number("fwmark", rule.mark)
            .number("route-table", rule.table);
        entries.push(entry);
    }
    entries
}
