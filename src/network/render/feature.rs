//! The optional settings of the model, and which of them an interface uses.
//!
//! Every struct is taken apart in full, so a new field does not compile until it is listed here.

use std::fmt::Display;

use crate::network::model::*;

/// A setting that some backend may be unable to express. Bond options are judged one by one instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Mac,
    Mtu,
    Optional,
    Activation(Activation),
    KeepConfiguration,
    IgnoreCarrier,
    WakeOnLan,
    EmitLldp,
    Offload,
    InfinibandMode,
    /// STP, the priority, the timers, and a port's cost or priority.
    BridgeParameter,
    Address(Family, AddressFeature),
    Dhcp(Family, DhcpFeature),
    Dhcp6Mode(Dhcp6Mode),
    RefuseRa,
    RaUseDns,
    RaUseDomains,
    RaTable,
    Ipv4LinkLocal,
    /// No IPv6 link-local address on an interface that is in use.
    NoIpv6LinkLocal,
    Ipv6Mtu,
    Ipv6Privacy,
    Ipv6AddressGeneration,
    Ipv6Token,
    Route(RouteFeature),
    Rule,
}

impl Feature {
    /// Whether it is one of those that every backend but dracut writes.
    pub fn is_common(self) -> bool {
        use {Feature::*, RouteFeature as R};
        match self {
            Mac | Mtu | WakeOnLan | Offload | InfinibandMode | BridgeParameter => true,
            Dhcp6Mode(_) | RefuseRa | Rule | Route(R::OnLink | R::Table | R::Attribute) => true,
            Dhcp(Family::Ipv4, feature) => feature == DhcpFeature::RouteMetric,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressFeature {
    Peer,
    Broadcast,
    Label,
    Scope,
    Metric,
    Deprecated,
}

/// The flags count only when they turn something off: by default a client uses all of its lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DhcpFeature {
    UseDns,
    UseDomains,
    UseNtp,
    UseMtu,
    UseRoutes,
    UseHostname,
    SendHostname,
    Hostname,
    RouteMetric,
    Identifier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteFeature {
    OnLink,
    Table,
    Kind(RouteKind),
    /// The metric, source, scope, MTU and TCP windows.
    Attribute,
    AdvertisedMss,
}

/// Features, each with its field and value as a message shows them.
#[derive(Default)]
pub struct Used(pub Vec<(Feature, String)>);

impl Used {
    /// All but those of its routes.
    pub fn by_interface(interface: &Interface) -> Self {
        let Interface {
            id: _,
            name: _,
            origin: _,
            kind,
            mac,
            mtu,
            optional,
            activation,
            keep_configuration,
            ignore_carrier,
            ip,
        } = interface;
        let mut used = Self::default();
        used.add(Feature::Mac, "macaddress", *mac);
        used.add(Feature::Mtu, "mtu", *mtu);
        used.flag(Feature::Optional, "optional", *optional);
        if let Some(mode) = activation {
            used.add(Feature::Activation(*mode), "activation-mode", Some(mode));
        }
        used.flag(Feature::KeepConfiguration, "critical", *keep_configuration);
        used.flag(Feature::IgnoreCarrier, "ignore-carrier", *ignore_carrier);
        match kind {
            Kind::Ethernet(nic) | Kind::Infiniband(nic) | Kind::Special(Special::Wifi(Wifi { nic, .. })) => {
                used.nic(nic)
            }
            Kind::Bridge(bridge) => used.bridge(bridge),
            Kind::Bond(Bond { members: _, mode: _, mode_origin: _, options: _, unknown_options: _ })
            | Kind::Vlan(Vlan { parent: _, vlan_id: _ })
            | Kind::Special(_)
            | Kind::Loopback => {}
        }
        used.ip(ip);
        used
    }

    pub fn by_route(route: &Route) -> Self {
        use RouteFeature as F;
        let Route {
            to: _,
            via: _,
            origin: _,
            on_link,
            metric,
            table,
            source,
            kind,
            scope,
            mtu,
            congestion_window,
            advertised_receive_window: window,
            advertised_mss,
        } = *route;
        let mut used = Self::default();
        used.flag(Feature::Route(F::OnLink), "on-link", on_link);
        used.add(Feature::Route(F::Attribute), "metric", metric);
        used.add(Feature::Route(F::Table), "table", table);
        used.add(Feature::Route(F::Attribute), "from", source);
        used.add(Feature::Route(F::Kind(kind)), "type", (kind != RouteKind::Unicast).then_some(kind));
        used.add(Feature::Route(F::Attribute), "scope", scope);
        used.add(Feature::Route(F::Attribute), "mtu", mtu);
        used.add(Feature::Route(F::Attribute), "congestion-window", congestion_window);
        used.add(Feature::Route(F::Attribute), "advertised-receive-window", window);
        used.add(Feature::Route(F::AdvertisedMss), "advertised-mss", advertised_mss);
        used
    }

    fn nic(&mut self, nic: &Physical) {
        let Physical {
            matches: _,
            rename: _,
            found_mac: _,
            found: _,
            wake_on_lan,
            emit_lldp,
            offloads,
            infiniband_mode,
        } = nic;
        self.flag(Feature::WakeOnLan, "wakeonlan", *wake_on_lan);
        self.flag(Feature::EmitLldp, "emit-lldp", *emit_lldp);
        for (offload, on) in offloads {
            self.add(Feature::Offload, offload.as_str(), Some(on));
        }
        self.add(Feature::InfinibandMode, "infiniband-mode", *infiniband_mode);
    }

    fn bridge(&mut self, bridge: &Bridge) {
        let Bridge { ports, stp, priority, forward_delay_ms, hello_time_ms, max_age_ms, ageing_time_ms } =
            bridge;
        self.add(Feature::BridgeParameter, "stp", *stp);
        self.add(Feature::BridgeParameter, "priority", *priority);
        for (field, ms) in [
            ("forward-delay", forward_delay_ms),
            ("hello-time", hello_time_ms),
            ("max-age", max_age_ms),
            ("ageing-time", ageing_time_ms),
        ] {
            self.add(Feature::BridgeParameter, field, ms.map(|ms| format!("{ms}ms")));
        }
        for Port { id, cost, priority } in ports {
            self.within(format_args!("of the port `{id}`"), |used| {
                used.add(Feature::BridgeParameter, "path-cost", *cost);
                used.add(Feature::BridgeParameter, "port-priority", *priority);
            });
        }
    }

    fn ip(&mut self, ip: &Ip) {
        let Ip {
            routes: _,
            dns: _,
            addresses,
            dhcp4,
            dhcp6,
            dhcp6_mode,
            accept_ra,
            ra: RaOverrides { use_dns, use_domains, table },
            link_local,
            ipv6_mtu,
            ipv6_privacy,
            ipv6_address_generation,
            ipv6_token,
            rules,
        } = ip;
        for address in addresses {
            self.within(format_args!("of the address {}", address.address), |used| used.address(address));
        }
        for (family, name, dhcp) in [(Family::Ipv4, "DHCPv4", dhcp4), (Family::Ipv6, "DHCPv6", dhcp6)] {
            if let Some(dhcp) = dhcp {
                self.within(format_args!("for {name}"), |used| used.dhcp(family, dhcp));
            }
        }
        if let Some(mode) = dhcp6_mode {
            self.add(Feature::Dhcp6Mode(*mode), "dhcp6_mode", Some(mode));
        }
        self.add(Feature::RefuseRa, "accept-ra", accept_ra.filter(|accept| !accept));
        self.within("in `ra-overrides`", |used| {
            used.add(Feature::RaUseDns, "use-dns", use_dns.filter(|on| !on));
            used.add(Feature::RaUseDomains, "use-domains", *use_domains);
            used.add(Feature::RaTable, "table", *table);
        });
        if let Some(LinkLocal { ipv4, ipv6 }) = *link_local {
            let families = [(ipv4, "ipv4"), (ipv6, "ipv6")].map(|(on, name)| on.then_some(name));
            let list = format!("[{}]", families.into_iter().flatten().collect::<Vec<_>>().join(", "));
            self.add(Feature::Ipv4LinkLocal, "link-local", ipv4.then_some(&list));
            self.add(Feature::NoIpv6LinkLocal, "link-local", (!ipv6 && ip.has_addressing()).then_some(&list));
        }
        self.add(Feature::Ipv6Mtu, "ipv6-mtu", *ipv6_mtu);
        self.add(Feature::Ipv6Privacy, "ipv6-privacy", *ipv6_privacy);
        self.add(Feature::Ipv6AddressGeneration, "ipv6-address-generation", *ipv6_address_generation);
        self.add(Feature::Ipv6Token, "ipv6-address-token", *ipv6_token);
        for rule in rules {
            self.add(Feature::Rule, "routing-policy", Some(super::iproute::rule(rule)));
        }
    }

    fn address(&mut self, given: &Address) {
        use AddressFeature as F;
        let Address { address, peer, broadcast, label, scope, metric, deprecated } = given;
        let of = |feature| Feature::Address(Family::of(address.addr()), feature);
        self.add(of(F::Peer), "peer", *peer);
        self.add(of(F::Broadcast), "broadcast", *broadcast);
        self.add(of(F::Label), "label", label.as_ref());
        self.add(of(F::Scope), "scope", *scope);
        self.add(of(F::Metric), "metric", *metric);
        self.add(of(F::Deprecated), "lifetime", deprecated.then_some(0));
    }

    fn dhcp(&mut self, family: Family, dhcp: &Dhcp) {
        use DhcpFeature as F;
        let Dhcp {
            use_dns,
            use_domains,
            use_ntp,
            use_mtu,
            use_routes,
            use_hostname,
            send_hostname,
            hostname,
            route_metric,
            identifier,
        } = dhcp;
        let of = |feature| Feature::Dhcp(family, feature);
        for (feature, field, flag) in [
            (F::UseDns, "use-dns", use_dns),
            (F::UseNtp, "use-ntp", use_ntp),
            (F::UseMtu, "use-mtu", use_mtu),
            (F::UseRoutes, "use-routes", use_routes),
            (F::UseHostname, "use-hostname", use_hostname),
            (F::SendHostname, "send-hostname", send_hostname),
        ] {
            self.add(of(feature), field, flag.filter(|on| !on));
        }
        self.add(of(F::UseDomains), "use-domains", use_domains.filter(|given| *given != UseDomains::Yes));
        self.add(of(F::Hostname), "hostname", hostname.as_ref());
        self.add(of(F::RouteMetric), "route-metric", *route_metric);
        self.add(of(F::Identifier), "dhcp-identifier", *identifier);
    }

    fn add(&mut self, feature: Feature, field: &str, value: Option<impl Display>) {
        self.0.extend(value.map(|value| (feature, format!("`{field}: {value}`"))));
    }

    fn flag(&mut self, feature: Feature, field: &str, on: bool) {
        self.add(feature, field, on.then_some(true));
    }

    /// Says where the features that `list` adds were found.
    fn within(&mut self, place: impl Display, list: impl FnOnce(&mut Self)) {
        let earlier = self.0.len();
        list(self);
        for (_, text) in &mut self.0[earlier..] {
            *text = format!("{text} {place}");
        }
    }
}
