//! The `[ipv4]` and `[ipv6]` sections of a profile.

use std::collections::HashSet;

use super::limits::{self, Method};
use super::{RENDERER, list};
use crate::base::Report;
use crate::network::model::*;
use crate::network::render::iproute::{self, Words};
use crate::network::render::lines::Lines;
use crate::network::render::unsupported::MAIN_TABLE;

/// The priority of the kernel's rule for the main table.
const MAIN_RULE: u32 = 32766;
const NO_TIMEOUT: i32 = i32::MAX;
/// How long boot waits for DHCPv4 once IPv6 is up.
const DHCP4_WAIT_MS: u32 = 20_000;
const LINK_LOCAL_ENABLED: u8 = 3;

pub struct Writer<'a> {
    network: &'a Network,
    /// The families in which some profile holds the global DNS settings.
    resolving: HashSet<Family>,
    /// A rule needs a priority. As in the kernel, each that has none goes before the last such rule.
    last_priority: u32,
}

impl<'a> Writer<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, resolving: HashSet::new(), last_priority: MAIN_RULE }
    }

    pub fn write(&mut self, profile: &mut Lines, interface: &Interface, report: &mut Report) {
        limits::check_methods(&RENDERER, interface, report);
        let Dns { servers, mut search } = self.network.dns_for(interface);
        let resolving = limits::dns_families(interface);
        limits::usable_dns(&RENDERER, Some(interface), &interface.ip.dns, &resolving, report);
        for &family in Family::ALL {
            let method = Method::of(interface, family);
            profile.section(family.as_str()).set("method", method);
            for (given, number) in interface.ip.addresses_in(family).zip(1..) {
                profile.set(&format!("address{number}"), given.address);
            }
            if resolving.contains(&family) {
                let servers = servers.iter().filter(|server| Family::of(**server) == family);
                profile.each("dns", list(servers)).each("dns-search", list(std::mem::take(&mut search)));
            }
            write_dhcp(profile, interface, family, report);
            match family {
                Family::Ipv4 => write_ipv4(profile, interface, method, report),
                Family::Ipv6 => write_ipv6(profile, interface, method, report),
            }
            write_routes(profile, interface, family, report);
            self.write_rules(profile, interface, family, report);
        }
        if interface.reaches_a_network() {
            self.resolving.extend(resolving);
        }
    }

    pub fn warn_of_unused_global_dns(&self, report: &mut Report) {
        limits::usable_dns(&RENDERER, None, &self.network.dns, &self.resolving, report);
    }

    fn write_rules(
        &mut self,
        profile: &mut Lines,
        interface: &Interface,
        family: Family,
        report: &mut Report,
    ) {
        let is_of_family = |rule: &&Rule| iproute::rule_family(rule) == family;
        for (rule, number) in interface.ip.rules.iter().filter(is_of_family).zip(1..) {
            if Method::of(interface, family) == Method::Disabled {
                let what = format!("`routing-policy: {}` with no {family} address", iproute::rule(rule));
                RENDERER.warn(interface, what, report);
                continue;
            }
            let priority = rule.priority.unwrap_or_else(|| {
                self.last_priority = (self.last_priority - 1).max(1);
                self.last_priority
            });
            let words = [
                Some(format!("priority {priority}")),
                rule.from.map(|net| format!("from {net}")),
                rule.to.map(|net| format!("to {net}")),
                rule.type_of_service.map(|tos| format!("tos {tos:#04x}")),
                rule.mark.map(|mark| format!("fwmark {mark:#x}")),
                Some(format!("table {}", rule.table.unwrap_or(MAIN_TABLE))),
            ];
            profile.spaced(&format!("routing-rule{number}"), words.into_iter().flatten());
        }
    }
}

fn write_dhcp(profile: &mut Lines, interface: &Interface, family: Family, report: &mut Report) {
    let ignores_dns = limits::ignores_learned_dns(&RENDERER, interface, family, report);
    profile.each("ignore-auto-dns", ignores_dns.then_some(true));
    if let Some(dhcp) = limits::dhcp(&interface.ip, family) {
        profile
            .each("ignore-auto-routes", (dhcp.use_routes == Some(false)).then_some(true))
            .each("route-metric", dhcp.route_metric)
            .each("dhcp-send-hostname", dhcp.send_hostname.filter(|send| !send))
            .each("dhcp-hostname", &dhcp.hostname)
            .each("dhcp-client-id", dhcp.identifier.filter(|_| family == Family::Ipv4));
    }
    // A timeout would take the static addresses down with it.
    if interface.ip.is_dynamic(family) && interface.ip.has_address_in(family) {
        profile
            .set("dhcp-timeout", NO_TIMEOUT)
            .each("ra-timeout", (family == Family::Ipv6).then_some(NO_TIMEOUT));
    }
}

fn write_ipv4(profile: &mut Lines, interface: &Interface, method: Method, report: &mut Report) {
    let ip = &interface.ip;
    if ip.dhcp4.is_some() {
        if ip.is_dynamic(Family::Ipv6) || ip.has_address_in(Family::Ipv6) {
            profile.set("required-timeout", DHCP4_WAIT_MS);
        } else {
            profile.set("may-fail", false);
        }
    }
    if ip.link_local_families().ipv4 && method != Method::LinkLocal {
        if interface.kind == Kind::Loopback {
            RENDERER.warn(interface, "`link-local: [ipv4]` on the loopback", report);
        } else {
            profile.set("link-local", LINK_LOCAL_ENABLED);
        }
    }
}

fn write_ipv6(profile: &mut Lines, interface: &Interface, method: Method, report: &mut Report) {
    let ip = &interface.ip;
    profile.each("token", limits::token(&RENDERER, interface, report));
    if method != Method::Disabled {
        // Clouds filter on the EUI-64 address, which is not NetworkManager's default.
        profile.set("addr-gen-mode", ip.ipv6_address_generation.unwrap_or(AddressGeneration::Eui64));
    }
    let prefer_temporary = |on| if on { 2 } else { 0 };
    profile.each("ip6-privacy", ip.ipv6_privacy.map(prefer_temporary)).each("mtu", ip.ipv6_mtu);
}

fn write_routes(profile: &mut Lines, interface: &Interface, family: Family, report: &mut Report) {
    for (route, number) in RENDERER.routes(interface).filter(|route| route.family() == family).zip(1..) {
        let to = route.to;
        if Method::of(interface, family) == Method::Disabled {
            RENDERER.warn(interface, format_args!("the route to `{to}` with no {family} address"), report);
            continue;
        }
        let target = match (route.via, route.metric) {
            (via, Some(metric)) => format!("{to},{},{metric}", via.unwrap_or(family.everywhere().addr())),
            (Some(via), None) => format!("{to},{via}"),
            (None, None) => to.to_string(),
        };
        let options = route_options(interface, route, report);
        profile.set(&format!("route{number}"), target);
        profile.each(&format!("route{number}_options"), (!options.is_empty()).then(|| options.join(",")));
    }
}

fn route_options(interface: &Interface, route: &Route, report: &mut Report) -> Vec<String> {
    // The kernel gives IPv6 routes no scope.
    let mut scope = route.scope.filter(|_| route.family() == Family::Ipv4);
    if let Some(scope) = scope.take_if(|scope| route.kind == RouteKind::Local && *scope != Scope::Host) {
        RENDERER.warn(interface, format_args!("`scope: {scope}` of the route to {}", route.to), report);
    }
    let scope = scope.map(|scope| match scope {
        Scope::Global => 0,
        Scope::Link => 253,
        Scope::Host => 254,
    });
    Words::default()
        .assign("advmss", route.advertised_mss)
        .assign("initcwnd", route.congestion_window)
        .assign("initrwnd", route.advertised_receive_window)
        .assign("mtu", route.mtu)
        .assign("onlink", interface.ip.is_on_link_without_peers(route).then_some(true))
        .assign("scope", scope)
        .assign("src", route.source)
        .assign("table", route.table)
        .assign("type", (route.kind != RouteKind::Unicast).then_some(route.kind))
        .0
}
