//! The `[ipv4]` and `[ipv6]` sections of a profile.

use std::collections::HashSet;

use super::limits::{self, Method};
use super::{BACKEND, list};
use crate::base::problem::Report;
use crate::network::model::*;
use crate::network::render::ini::Ini;
use crate::network::render::iproute;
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

    pub fn write(&mut self, profile: &mut Ini, interface: &Interface, report: &mut Report) {
        limits::check_methods(&BACKEND, interface, report);
        let Dns { servers, mut search } = self.network.dns_for(interface);
        let resolving = limits::dns_families(interface);
        limits::usable_dns(&BACKEND, Some(interface), &interface.ip.dns, &resolving, report);
        for &family in Family::ALL {
            let method = Method::of(interface, family);
            profile.section(family.as_str()).set("method", method.as_str());
            for (given, number) in limits::addresses(&interface.ip, family).zip(1..) {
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
            write_routes(profile, interface, family, method, report);
            self.write_rules(profile, interface, family, method, report);
        }
        if interface.reaches_a_network() {
            self.resolving.extend(resolving);
        }
    }

    pub fn warn_of_unused_global_dns(&self, report: &mut Report) {
        limits::usable_dns(&BACKEND, None, &self.network.dns, &self.resolving, report);
    }

    fn write_rules(
        &mut self,
        profile: &mut Ini,
        interface: &Interface,
        family: Family,
        method: Method,
        report: &mut Report,
    ) {
        let is_of_family = |rule: &&Rule| iproute::rule_family(rule) == family;
        for (rule, number) in interface.ip.rules.iter().filter(is_of_family).zip(1..) {
            if method == Method::Disabled {
                let what = format!("`routing-policy: {}` with no {family} address", iproute::rule(rule));
                BACKEND.warn(interface, what, report);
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

fn write_dhcp(profile: &mut Ini, interface: &Interface, family: Family, report: &mut Report) {
    let ignores_dns = limits::ignores_learned_dns(&BACKEND, interface, family, report);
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
    if interface.ip.is_dynamic(family) && limits::addresses(&interface.ip, family).next().is_some() {
        profile
            .set("dhcp-timeout", NO_TIMEOUT)
            .each("ra-timeout", (family == Family::Ipv6).then_some(NO_TIMEOUT));
    }
}

fn write_ipv4(profile: &mut Ini, interface: &Interface, method: Method, report: &mut Report) {
    let ip = &interface.ip;
    if ip.dhcp4.is_some() {
        if ip.is_dynamic(Family::Ipv6) || limits::addresses(ip, Family::Ipv6).next().is_some() {
            profile.set("required-timeout", DHCP4_WAIT_MS);
        } else {
            profile.set("may-fail", false);
        }
    }
    if ip.link_local_families().ipv4 && method != Method::LinkLocal {
        if interface.kind == Kind::Loopback {
            BACKEND.warn(interface, "`link-local: [ipv4]` on the loopback", report);
        } else {
            profile.set("link-local", LINK_LOCAL_ENABLED);
        }
    }
}

fn write_ipv6(profile: &mut Ini, interface: &Interface, method: Method, report: &mut Report) {
    let ip = &interface.ip;
    profile.each("token", limits::token(&BACKEND, interface, report));
    if method != Method::Disabled {
        // Clouds filter on the EUI-64 address, which is not NetworkManager's default.
        profile.set("addr-gen-mode", ip.ipv6_address_generation.unwrap_or(AddressGeneration::Eui64));
    }
    let prefer_temporary = |on| if on { 2 } else { 0 };
    profile.each("ip6-privacy", ip.ipv6_privacy.map(prefer_temporary)).each("mtu", ip.ipv6_mtu);
}

fn write_routes(
    profile: &mut Ini,
    interface: &Interface,
    family: Family,
    method: Method,
    report: &mut Report,
) {
    for (route, number) in BACKEND.routes(interface).filter(|route| route.family() == family).zip(1..) {
        let to = route.to;
        if method == Method::Disabled {
            BACKEND.warn(interface, format_args!("the route to `{to}` with no {family} address"), report);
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
        BACKEND.warn(interface, format_args!("`scope: {scope}` of the route to {}", route.to), report);
    }
    let scope = scope.map(|scope| match scope {
        Scope::Global => 0,
        Scope::Link => 253,
        Scope::Host => 254,
    });
    let number = |key: &str, value: Option<u32>| value.map(|value| format!("{key}={value}"));
    let options = [
        number("advmss", route.advertised_mss),
        number("initcwnd", route.congestion_window),
        number("initrwnd", route.advertised_receive_window),
        number("mtu", route.mtu),
        interface.ip.is_on_link_without_peers(route).then(|| "onlink=true".into()),
        number("scope", scope),
        route.source.map(|source| format!("src={source}")),
        number("table", route.table),
        (route.kind != RouteKind::Unicast).then(|| format!("type={}", route.kind)),
    ];
    options.into_iter().flatten().collect()
}
