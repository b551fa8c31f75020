//! The keys of coreos-cloudinit: `hostname`, `interface.*`, `dns.*` and `coreos.config.*`.

use super::guestinfo::Guestinfo;
use super::nics::{self, NicSettings};
use crate::base::yaml::parse_boolean;
use crate::base::{Report, quote};
use crate::instance::{Document, Instance};

/// Each index costs a call to the host, and a VM has at most ten NICs.
const MOST_OF_A_KIND: usize = 256;

/// In place of `interface.N.name`, when neither a name nor a MAC is given.
const ANY_NIC: &str = "e*";

/// Settings that say no more than "DHCP on any NIC" are an OVA's defaults. They are returned, to rank last.
pub fn settings(keys: &mut Guestinfo<'_>, part: &mut Instance, report: &mut Report) -> Vec<NicSettings> {
    part.offer_hostname(&keys.text("hostname").unwrap_or_default(), None, report);
    let mut nics: Vec<NicSettings> = numbered(|index| nic(keys, index, part, report));
    let is_vague = |nic: &NicSettings| {
        nic.name.as_deref() == Some(ANY_NIC) && nic.mac.is_none() && nic.addresses.is_empty()
    };
    nics.retain(|nic| nic.dhcp4 || !is_vague(nic));
    if nics.is_empty() {
        return nics;
    }
    let dns = numbered(|index| keys.text(&format!("dns.server.{index}")));
    let search = numbered(|index| keys.text(&format!("dns.domain.{index}")));
    for nic in &mut nics {
        nic.dns.clone_from(&dns);
        nic.search.clone_from(&search);
    }
    if nics.iter().all(is_vague) {
        return nics;
    }
    nics::offer(nics, part, report);
    Vec::new()
}

pub fn config(keys: &mut Guestinfo<'_>, part: &mut Instance, report: &mut Report) {
    let data = keys.decoded("coreos.config.data", report);
    let included = || Some(format!("#include\n{}\n", keys.text("coreos.config.url")?).into_bytes());
    let bytes = if report.has_errors() { None } else { data.or_else(included) };
    part.user_data = bytes.and_then(|bytes| Document::unless_blank(report.file(), bytes));
}

/// Indexes start at 0 and end at the first gap.
fn numbered<T>(item: impl FnMut(usize) -> Option<T>) -> Vec<T> {
    (0..MOST_OF_A_KIND).map_while(item).collect()
}

fn nic(
    keys: &mut Guestinfo<'_>,
    index: usize,
    part: &mut Instance,
    report: &mut Report,
) -> Option<NicSettings> {
    let label = format!("interface.{index}");
    let mut get = |key: &str| keys.text(&format!("{label}.{key}"));
    let (name, mac) = (get("name"), get("mac"));
    let addresses = numbered(|index| get(&format!("ip.{index}.address")));
    let dhcp = get("dhcp");
    name.as_ref().or(mac.as_ref()).or(dhcp.as_ref()).or(addresses.first())?;

    let dhcp4 = dhcp.is_some_and(|text| {
        parse_boolean(&text).unwrap_or_else(|| {
            report.warn(None, format!("`{label}.dhcp` is {}, and was taken for `no`", quote(&text)));
            false
        })
    });
    let routes = numbered(|index| {
        let gateway = get(&format!("route.{index}.gateway"))?;
        Some((get(&format!("route.{index}.destination")).unwrap_or_else(|| "default".into()), gateway))
    });
    let scope = match get("role").as_deref() {
        Some("public") => Some("public"),
        Some("private") => Some("local"),
        Some(other) => {
            report.warn(None, format!("`{label}.role` is {}, not `public` or `private`", quote(other)));
            None
        }
        None => None,
    };
    for address in &addresses {
        let Some(scope) = scope else { break };
        let family = if address.contains(':') { 6 } else { 4 };
        part.metadata.entry(format!("{scope}-ipv{family}")).or_insert(address.split('/').next().into());
    }
    // coreos-cloudinit matches every NIC when it is told of none in particular.
    let name = name.or_else(|| mac.is_none().then(|| ANY_NIC.to_owned()));
    Some(NicSettings { label, name, mac, dhcp4, addresses, routes, ..NicSettings::default() })
}
