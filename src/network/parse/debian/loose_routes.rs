//! Routes whose command names no device. The kernel puts one where its gateway is, whichever stanza asks.

use std::collections::HashSet;

use crate::base::Report;
use crate::network::model::Interface;
use crate::network::subnets::Subnets;

/// `loose` has each as an index of its interface and one within that.
pub fn place(interfaces: &mut [Interface], loose: &HashSet<(usize, usize)>, report: &mut Report) {
    let at_boot = Subnets::among(interfaces, |interface| interface.activation.is_none());
    let mut moved = Vec::new();
    for (at, interface) in interfaces.iter_mut().enumerate() {
        let own = Subnets::of(std::slice::from_ref(interface));
        for (index, route) in std::mem::take(&mut interface.ip.routes).into_iter().enumerate() {
            // A subnet that is learned at run time may well hold the gateway.
            let looks_elsewhere = loose.contains(&(at, index))
                && !interface.ip.is_dynamic(route.family())
                && own.owner_of_gateway(&route).is_none();
            match at_boot.owner_of_gateway(&route).filter(|_| looks_elsewhere) {
                None => interface.ip.routes.push(route),
                Some(owner) if interface.activation.is_none() => moved.push((owner, route)),
                Some(_) => {
                    let (to, id) = (route.to, &interface.id);
                    let message = format!(
                        "the route to `{to}` was left out: `{id}` is down at boot, and another interface has its gateway"
                    );
                    report.warn(route.origin, message);
                }
            }
        }
    }
    for (owner, route) in moved {
        let Interface { id, ip, .. } = &mut interfaces[owner];
        let message = format!("the route to `{}` is on `{id}`, which reaches its gateway", route.to);
        match route.source.filter(|source| !ip.addresses.iter().any(|given| given.address.addr() == *source))
        {
            Some(source) => {
                report.warn(route.origin, format!("{message}, but fails if `src {source}` is not up by then"))
            }
            None => report.note(route.origin, message),
        };
        ip.routes.push(route);
    }
}
