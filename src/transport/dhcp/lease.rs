//! What a server granted, and the routes that follow from it.

use std::net::Ipv4Addr;

use dhcproto::v4::OptionCode;
use ipnet::Ipv4Net;

use super::is_unicast;
use super::reply::{MICROSOFT_ROUTES, Reply};

/// Azure's usual wireserver, and IMDS.
pub const PLATFORM: [Ipv4Addr; 2] = [Ipv4Addr::new(168, 63, 129, 16), Ipv4Addr::new(169, 254, 169, 254)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub to: Ipv4Net,
    pub via: Option<Ipv4Addr>,
}

#[derive(Debug)]
pub struct Lease {
    pub address: Ipv4Addr,
    pub wireserver: Option<Ipv4Addr>,
    pub server: Option<Ipv4Addr>,
    /// In an order that the kernel accepts: the way to each gateway comes before its use.
    pub routes: Vec<Route>,
}

/// How a lease leads to the platform's services, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only the primary NIC is given such a route.
    OwnRoute,
    DefaultRoute,
    None,
}

impl Lease {
    pub fn from_ack(ack: &Reply) -> Option<Self> {
        let address = ack.address()?;
        let mask = ack.fixed::<4>(OptionCode::SubnetMask);
        let subnet = mask.and_then(|mask| Ipv4Net::with_netmask(address, mask.into()).ok());
        let subnet = subnet.filter(|subnet| (1..32).contains(&subnet.prefix_len()));
        let given = [OptionCode::ClasslessStaticRoute, MICROSOFT_ROUTES]
            .into_iter()
            .find_map(|code| classless_routes(ack.option(code)?))
            .unwrap_or_else(|| default_route(ack).into_iter().collect());

        let mut routes = Vec::from_iter(subnet.map(|subnet| Route { to: subnet.trunc(), via: None }));
        routes.extend(given.iter().filter(|route| route.via.is_none()));
        for gateway in given.iter().filter_map(|route| route.via) {
            if !routes.iter().any(|route| route.to.contains(&gateway)) {
                routes.push(Route { to: gateway.into(), via: None });
            }
        }
        routes.extend(given.iter().filter(|route| route.via.is_some()));
        Some(Self { address, wireserver: ack.wireserver(), server: ack.server(), routes })
    }

    pub fn reach(&self) -> Reach {
        let services = || PLATFORM.iter().chain(&self.wireserver);
        let leading = self.routes.iter().filter(|route| services().any(|service| route.to.contains(service)));
        match leading.map(|route| route.to.prefix_len()).max() {
            Some(0) => Reach::DefaultRoute,
            Some(_) => Reach::OwnRoute,
            None => Reach::None,
        }
    }
}

fn default_route(ack: &Reply) -> Option<Route> {
    let router = Ipv4Addr::from(*ack.option(OptionCode::Router)?.first_chunk::<4>()?);
    is_unicast(router).then(|| Route { to: Ipv4Net::default(), via: Some(router) })
}

/// RFC 3442: a prefix length, the bytes of the destination that it covers and a gateway, repeated.
fn classless_routes(mut rest: &[u8]) -> Option<Vec<Route>> {
    let mut routes = Vec::new();
    while let Some(&prefix) = rest.split_off_first() {
        let covered = rest.split_off(..usize::from(prefix.div_ceil(8)))?;
        let mut destination = [0; 4];
        destination.get_mut(..covered.len())?.copy_from_slice(covered);
        let gateway = Ipv4Addr::from(*rest.split_off(..4)?.first_chunk::<4>()?);
        let to = Ipv4Net::new(destination.into(), prefix).ok()?.trunc();
        routes.push(Route { to, via: Some(gateway).filter(|gateway| !gateway.is_unspecified()) });
    }
    Some(routes).filter(|routes| !routes.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ack(file: &[u8], options: &[u8]) -> Option<Lease> {
        let mut packet = [&[2][..], &[0; 235], &dhcproto::v4::MAGIC, options].concat();
        packet[16..20].copy_from_slice(&[10, 0, 0, 4]);
        packet[108..][..file.len()].copy_from_slice(file);
        Lease::from_ack(&Reply::parse(&packet)?)
    }

    fn routes(file: &[u8], options: &[u8]) -> Vec<String> {
        ack(file, options)
            .unwrap()
            .routes
            .iter()
            .map(|route| format!("{} {:?}", route.to, route.via))
            .collect()
    }

    #[test]
    fn a_malformed_list_of_routes_gives_way_to_the_next() {
        let options = [121, 10, 33, 1, 2, 3, 4, 5, 10, 0, 0, 1, 249, 3, 8, 10, 0, 3, 4, 10, 0, 0, 9];
        assert_eq!(routes(&[], &options), ["10.0.0.9/32 None", "0.0.0.0/0 Some(10.0.0.9)"]);
    }

    #[test]
    fn routes_may_be_split_and_go_on_in_the_header() {
        let routes = routes(&[121, 4, 0, 0, 0, 0, 255], &[52, 1, 1, 121, 3, 12, 172, 31]);
        assert_eq!(routes, ["172.16.0.0/12 None"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_options_give_routes_whose_gateways_are_reached_first(
            options in vec((select(&[1u8, 3, 52, 80, 81, 121, 245, 249][..]), vec(0..40u8, 0..12)), 0..6)
        ) {
            let encode = |(code, value): &(u8, Vec<u8>)| [&[*code, value.len() as u8], &value[..]].concat();
            let routes = ack(&[], &options.iter().flat_map(encode).collect::<Vec<_>>()).unwrap().routes;
            for (at, route) in routes.iter().enumerate() {
                let reached = |via| routes[..at].iter().any(|way| way.via.is_none() && way.to.contains(&via));
                prop_assert!(route.via.is_none_or(reached));
            }
        }
    }
}
