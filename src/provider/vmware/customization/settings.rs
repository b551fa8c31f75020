//! What `cust.cfg` means.

use super::ini::Ini;
use crate::base::text::decode_base64;
use crate::base::{Node, Report, Secret, quote};
use crate::instance::{Instance, RootPassword};
use crate::provider::vmware::nics::{self, NicSettings};

/// Keys that describe, or that VMware's own script does not use either.
const WITHOUT_EFFECT: [(&str, &str); 5] = [
    ("NETWORK", "NETWORKING"),
    ("NETWORK", "BOOTPROTO"),
    ("DNS", "DNSFROMDHCP"),
    ("DATETIME", "UTC"),
    ("GOSC", "COMPATIBILITY"),
];

pub fn read(ini: &Ini, marker: String, part: &mut Instance, report: &mut Report) {
    WITHOUT_EFFECT.iter().for_each(|(section, key)| _ = ini.get(section, key));
    part.read_id(ini.get("MISC", "INSTANCE-ID").map(Node::from_text).as_ref(), report);
    let domain = ini.get("NETWORK", "DOMAINNAME");
    if let Some(host) = ini.get("NETWORK", "HOSTNAME") {
        let domain = domain.filter(|_| !host.contains('.')).map(|domain| format!(".{domain}"));
        part.offer_hostname(&format!("{host}{}", domain.unwrap_or_default()), None, report);
    }
    part.timezone = ini.get("DATETIME", "TIMEZONE").map(str::to_owned);

    let expire = ini.is_yes("PASSWORD", "RESET") == Some(true);
    let clear = ini.get("PASSWORD", "-PASS").and_then(|encoded| {
        decode_base64(encoded).map(Secret::new).or_else(|| {
            report.error(None, "`[PASSWORD] -PASS` is not base64");
            None
        })
    });
    part.root_password = (clear.is_some() || expire).then_some(RootPassword { clear, expire, marker });

    let list = |key: &str| -> Vec<String> {
        ini.list("DNS", key).flat_map(|(_, value)| nics::words(value)).collect()
    };
    let (dns, search) = (list("NAMESERVER"), list("SUFFIX"));
    let names = ini.get("NIC-CONFIG", "NICS").into_iter().flat_map(nics::words);
    let nics: Vec<NicSettings> = names
        .map(|name| NicSettings {
            dns: dns.clone(),
            search: search.clone(),
            ignores_leased_dns: !dns.is_empty(),
            ..nic(ini, name, report)
        })
        .collect();
    if !nics.is_empty() {
        nics::offer(nics, part, report);
    } else if !dns.is_empty() {
        report.warn(None, "`[DNS]` was ignored: there is no NIC to put it on");
    }
    ini.finish(report);
}

fn nic(ini: &Ini, label: String, report: &mut Report) -> NicSettings {
    let get = |key: &str| ini.get(&label, key);
    let is = |key: &str, word: &str| get(key).is_some_and(|value| value.eq_ignore_ascii_case(word));
    // The NIC belongs to root in any case.
    get("USERCTL");
    let has_ipv4 = !is("IPv4_MODE", "DISABLED");
    let address = get("IPADDR").map(|address| nics::with_mask(address, get("NETMASK")));
    let gateways: Vec<String> = get("GATEWAY").into_iter().flat_map(nics::words).collect();
    let uses_dhcp = is("BOOTPROTO", "dhcp") || (get("BOOTPROTO").is_none() && address.is_none());
    if let Some(other) = get("BOOTPROTO").filter(|_| !uses_dhcp && !is("BOOTPROTO", "static")) {
        let (label, other) = (quote(&label), quote(other));
        report.warn(None, format!("`BOOTPROTO` of {label} is {other}, and was taken for `static`"));
    }
    let is_static = has_ipv4 && !uses_dhcp;
    let ipv6 = ini.list(&label, "IPv6ADDR").map(|(index, address)| {
        nics::with_mask(address, get(&format!("IPv6NETMASK|{index}")).or(Some("64")))
    });
    let ipv6_gateways = ini.list(&label, "IPv6GATEWAY").flat_map(|(_, list)| nics::words(list));
    NicSettings {
        mac: get("MACADDR").map(str::to_owned),
        is_primary: ini.is_yes(&label, "PRIMARY") == Some(true),
        stays_down: ini.is_yes(&label, "ONBOOT") == Some(false),
        dhcp4: has_ipv4 && uses_dhcp,
        addresses: address.filter(|_| is_static).into_iter().chain(ipv6).collect(),
        gateways: gateways.into_iter().filter(|_| is_static).chain(ipv6_gateways).collect(),
        label: label.clone(),
        ..NicSettings::default()
    }
}
