//! How a renderer says that its backend cannot express something.
//!
//! A backend lists the features that it writes, and [`Renderer::check`] warns of all others. Matches,
//! renames, DNS and bond options are not features: each renderer writes them or warns of them itself.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;

use super::feature::{Feature, RouteFeature, Used};
use super::{Renderer, iproute};
use crate::base::Report;
use crate::network::model::{Bond, BondOption, BondValue, Dhcp6Mode, Interface, Network, Route};

/// The kernel's number for the table that a route with none goes to.
pub const MAIN_TABLE: u32 = 254;

impl Renderer {
    /// Warns of every feature of the interface and its routes that is not expressed.
    pub(super) fn check(&self, interface: &Interface, report: &mut Report) {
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
    pub(super) fn routes<'a>(&'a self, interface: &'a Interface) -> impl Iterator<Item = &'a Route> {
        interface.ip.routes.iter().filter(|route| self.keeps(route))
    }

    /// For a backend that keeps one route for each destination, table and metric: the first.
    /// Routes with no gateway come before the others.
    pub(super) fn distinct_routes<'a>(
        &'a self,
        interface: &'a Interface,
        report: &mut Report,
    ) -> Vec<&'a Route> {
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
    pub(super) fn warn(&self, interface: &Interface, what: impl Display, report: &mut Report) {
        report.warn(interface.origin, self.message(interface, what));
    }

    /// The options that the backend has a key for. The others and the unknown ones are warned of.
    pub(super) fn bond_options<'a>(
        &self,
        interface: &Interface,
        bond: &'a Bond,
        report: &mut Report,
        key: impl Fn(BondOption, &BondValue) -> Option<&'static str>,
    ) -> Vec<(&'static str, BondOption, &'a BondValue)> {
        let mut taken = Vec::new();
        for (&option, value) in &bond.options.0 {
            match key(option, value) {
                Some(key) => taken.push((key, option, value)),
                None => self.warn_of_bond_option(interface, option, value, report),
            }
        }
        for (name, value) in &bond.unknown_options {
            self.warn_of_bond_option(interface, name, value, report);
        }
        taken
    }

    /// `option` is the kernel's name.
    pub(super) fn warn_of_bond_option(
        &self,
        interface: &Interface,
        option: impl Display,
        value: impl Display,
        report: &mut Report,
    ) {
        self.warn(interface, format_args!("the bond option `{option}={value}`"), report);
    }

    /// For a backend that keeps DNS settings on interfaces only.
    pub(super) fn check_global_dns(&self, network: &Network, report: &mut Report) {
        if !network.dns.is_empty() && !network.interfaces.iter().any(Interface::reaches_a_network) {
            let name = self.name;
            let message =
                format!("the global DNS settings were ignored: {name} needs an interface with an address");
            report.warn(None, message);
        }
    }

    /// A platform that states the mode also sets its router's flags, so this is no warning.
    pub(super) fn leave_dhcp6_mode_to_router(
        &self,
        interface: &Interface,
        mode: Dhcp6Mode,
        report: &mut Report,
    ) {
        let (label, name) = (interface.label(), self.name);
        let message = format!("`{label}`: {name} leaves `dhcp6_mode: {mode}` to the router's flags");
        report.note(interface.origin, message);
    }

    /// Names everything that is lost when an interface can have no IP settings, such as `on a port`.
    /// `quote` goes around each address and domain.
    pub(super) fn warn_of_ip(&self, interface: &Interface, place: &str, quote: &str, report: &mut Report) {
        let ip = &interface.ip;
        let named = |what: &str, value: &dyn Display| format!("the {what} {quote}{value}{quote}");
        let lost = (ip.addresses.iter().map(|given| named("address", &given.address)))
            .chain(ip.dhcp4.iter().map(|_| "`dhcp4: true`".into()))
            .chain(ip.dhcp6.iter().map(|_| "`dhcp6: true`".into()))
            .chain(ip.accept_ra.filter(|accept| *accept).map(|_| "`accept-ra: true`".into()))
            .chain(ip.routes.iter().map(|route| named("route to", &route.to)))
            .chain(ip.rules.iter().map(|rule| format!("`routing-policy: {}`", iproute::rule(rule))))
            .chain(ip.dns.servers.iter().map(|server| named("name server", server)))
            .chain(ip.dns.search.iter().map(|domain| named("search domain", domain)));
        lost.for_each(|what| self.warn(interface, format_args!("{what} {place}"), report));
    }

    /// For a backend that has to leave `lo` as the system sets it up.
    pub(super) fn warn_of_loopback(&self, interface: &Interface, report: &mut Report) {
        const PLACE: &str = "on the loopback";
        self.warn_of_ip(interface, PLACE, "", report);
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
