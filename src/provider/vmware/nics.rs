//! NIC settings that arrive as flat lists of keys, as one network.

use std::net::IpAddr;

use serde_json::{Map, Value, json};

use crate::base::Report;
use crate::instance::Instance;
use crate::network;

#[derive(Debug, Default)]
pub struct NicSettings {
    pub label: String,
    pub mac: Option<String>,
    pub name: Option<String>,
    pub is_primary: bool,
    pub stays_down: bool,
    pub dhcp4: bool,
    pub dhcp6: bool,
    pub addresses: Vec<String>,
    pub gateways: Vec<String>,
    /// Destination and gateway.
    pub routes: Vec<(String, String)>,
    pub dns: Vec<String>,
    pub ignores_leased_dns: bool,
    pub search: Vec<String>,
}

/// An address with a dotted mask or a prefix length. Anything else is left for the parser to name.
pub fn with_mask(address: &str, mask: Option<&str>) -> String {
    let Some(mask) = mask else { return address.to_owned() };
    let prefix = mask.parse::<IpAddr>().ok().and_then(|mask| ipnet::ip_mask_to_prefix(mask).ok());
    format!("{address}/{}", prefix.map_or(mask.to_owned(), |prefix| prefix.to_string()))
}

pub fn words(list: &str) -> impl Iterator<Item = String> {
    list.split([',', ' ']).filter(|word| !word.is_empty()).map(str::to_owned)
}

/// The primary NIC's first gateway is the default route. Every other gateway gets a worse metric.
pub fn offer(mut nics: Vec<NicSettings>, part: &mut Instance, report: &mut Report) {
    if nics.is_empty() {
        return;
    }
    nics.sort_by_key(|nic| !nic.is_primary);
    let mut defaults = [0, 0];
    let mut ethernets = Map::new();
    for (index, nic) in nics.into_iter().enumerate() {
        let mut routes: Vec<Value> =
            nic.routes.iter().map(|(to, via)| json!({ "to": to, "via": via })).collect();
        if nic.is_primary && nic.dhcp4 {
            defaults[0] += 1;
        }
        for via in &nic.gateways {
            let earlier = &mut defaults[usize::from(via.contains(':'))];
            // Above the metrics that any backend gives to a route with none.
            routes.push(
                json!({ "to": "default", "via": via, "metric": (*earlier > 0).then_some(2000 + *earlier) }),
            );
            *earlier += 1;
        }
        let mut settings = json!({
            "dhcp4": nic.dhcp4, "dhcp6": nic.dhcp6, "addresses": nic.addresses, "routes": routes,
            "nameservers": { "addresses": nic.dns, "search": nic.search },
            "activation-mode": nic.stays_down.then_some("manual"),
        });
        if nic.dhcp4 && nic.ignores_leased_dns {
            settings["dhcp4-overrides"] = json!({ "use-dns": false });
        }
        if nic.mac.is_some() || nic.name.is_some() {
            settings["match"] = json!({ "macaddress": nic.mac, "name": nic.name });
        } else {
            report.error(None, format!("{} has no MAC address", crate::base::quote(&nic.label)));
            part.unknown.insert(crate::instance::Field::Network);
        }
        // Not the source's own label: two sources that agree must give the same files.
        ethernets.insert(format!("nic{index}"), settings);
    }
    part.offer_network(report, |report| {
        network::parse_generated(&json!({ "version": 2, "ethernets": ethernets }), report)
    });
}
