//! The one way for a renderer to say that its backend cannot express something.
//!
//! A backend lists the features that it writes, and [`Backend::check`] warns of all others. Matches,
//! renames, DNS and bond options are not features: each renderer writes them or warns of them itself.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;

use super::feature::{Feature, RouteFeature, Used};
use super::iproute;
use crate::base::problem::Report;
use crate::network::model::{Dhcp6Mode, Interface, Network, Route};

/// The kernel's number for the table that a route with none goes to.
pub const MAIN_TABLE: u32 = 254;

pub struct Backend {
    pub name: &'static str,
    /// Name the features that are written, not the others, so that a new one is warned of.
    pub expresses: fn(Feature) -> bool,
}

impl Backend {
    /// Warns of every feature of the interface and its routes that is not expressed.
    pub fn check(&self, interface: &Interface, report: &mut Report) {
        for (_, what) in self.missing(Used::by_interface(interface)) {
            self.warn(interface, what, report);
        }
        for route in &interface.ip.routes {
            let outcome = if self.keeps(route) { "" } else { ", so the route was left out" };
            for (_, what) in self.missing(Used::by_route(route)) {
                let what = format!("{what} of the route to {}{outcome}", route.to);
                report.warn(route.origin, self.message(interface, what));
            }
        }
    }

    /// The routes to write. One that would lose its table or type would mean something else.
    pub fn routes<'a>(&'a self, interface: &'a Interface) -> impl Iterator<Item = &'a Route> {
        interface.ip.routes.iter().filter(|route| self.keeps(route))
    }

    /// For a backend that keeps one route for each destination, table and metric: the first.
    /// Routes with no gateway come before the others.
    pub fn distinct_routes<'a>(&'a self, interface: &'a Interface, report: &mut Report) -> Vec<&'a Route> {
        let mut firsts: HashMap<_, &Route> = HashMap::new();
        let mut routes = iproute::direct_first(self.routes(interface));
        routes.retain(|route| match firsts.entry((route.to, route.table, route.metric)) {
            Entry::Vacant(place) => {
                place.insert(route);
                true
            }
            Entry::Occupied(first) if first.get() == route => false,
            Entry::Occupied(_) => {
                let words = iproute::route(route, interface.label());
                self.warn(interface, format!("a second route with the same metric, `{words}`"), report);
                false
            }
        });
        routes
    }

    /// For what depends on a value or a combination. `what` names the field and its value.
    pub fn warn(&self, interface: &Interface, what: impl Display, report: &mut Report) {
        report.warn(interface.origin, self.message(interface, what));
    }

    /// `option` is the kernel's name.
    pub fn warn_of_bond_option(
        &self,
        interface: &Interface,
        option: impl Display,
        value: impl Display,
        report: &mut Report,
    ) {
        self.warn(interface, format_args!("the bond option `{option}={value}`"), report);
    }

    /// For a backend that keeps DNS settings on interfaces only.
    pub fn check_global_dns(&self, network: &Network, report: &mut Report) {
        if !network.dns.is_empty() && !network.interfaces.iter().any(Interface::reaches_a_network) {
            let name = self.name;
            report.warn(
                None,
                format!("the global DNS settings were ignored: {name} needs an interface with an address"),
            );
        }
    }

    /// A platform that states the mode also sets its router's flags, so this is no warning.
    pub fn leave_dhcp6_mode_to_router(&self, interface: &Interface, mode: Dhcp6Mode, report: &mut Report) {
        let (label, name) = (interface.label(), self.name);
        report.note(
            interface.origin,
            format!("`{label}`: {name} leaves `dhcp6_mode: {mode}` to the router's flags"),
        );
    }

    /// Names everything that is lost when an interface can have no IP settings, such as `on a port`.
    pub fn warn_of_ip(&self, interface: &Interface, place: &str, report: &mut Report) {
        let ip = &interface.ip;
        let lost = (ip.addresses.iter().map(|given| format!("the address {}", given.address)))
            .chain(ip.dhcp4.iter().map(|_| "`dhcp4: true`".into()))
            .chain(ip.dhcp6.iter().map(|_| "`dhcp6: true`".into()))
            .chain(ip.accept_ra.filter(|accept| *accept).map(|_| "`accept-ra: true`".into()))
            .chain(ip.routes.iter().map(|route| format!("the route to {}", route.to)))
            .chain(ip.rules.iter().map(|rule| format!("`routing-policy: {}`", iproute::rule(rule))))
            .chain(ip.dns.servers.iter().map(|server| format!("the name server {server}")))
            .chain(ip.dns.search.iter().map(|domain| format!("the search domain {domain}")));
        lost.for_each(|what| self.warn(interface, format_args!("{what} {place}"), report));
    }

    /// For a backend that has to leave `lo` as the system sets it up.
    pub fn warn_of_loopback(&self, interface: &Interface, report: &mut Report) {
        const PLACE: &str = "on the loopback";
        self.warn_of_ip(interface, PLACE, report);
        for (_, what) in
            Used::by_interface(interface).0.iter().filter(|(feature, _)| *feature != Feature::Rule)
        {
            self.warn(interface, format_args!("{what} {PLACE}"), report);
        }
    }

    fn message(&self, interface: &Interface, what: impl Display) -> String {
        format!("`{}`: {} cannot express {what}", interface.label(), self.name)
    }

    fn missing(&self, used: Used) -> impl Iterator<Item = (Feature, String)> {
        used.0.into_iter().filter(|(feature, _)| !(self.expresses)(*feature))
    }

    fn keeps(&self, route: &Route) -> bool {
        !self.missing(Used::by_route(route)).any(|(feature, _)| match feature {
            Feature::Route(RouteFeature::Table) => route.table != Some(MAIN_TABLE),
            feature => matches!(feature, Feature::Route(RouteFeature::Kind(_))),
        })
    }
}
