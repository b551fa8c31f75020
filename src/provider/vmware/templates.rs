//! What templates expect in `ds.meta_data`, whether or not the metadata has it.

use std::net::IpAddr;

use nix::ifaddrs::getifaddrs;
use nix::sys::socket::SockaddrStorage;
use serde_json::{Map, Value, json};

use super::addresses::{self, Families};
use crate::base::gzip;
use crate::config::Context;
use crate::instance::Instance;

/// `same` is the earlier reading of this instance.
pub fn fill_in(context: &Context, instance: &mut Instance, same: Option<&Instance>) {
    let given = instance.hostname.as_ref().map(|name| name.as_str().to_owned());
    // The system's name is taken once, since user-data may make the next one from it.
    let earlier = || Some(same?.metadata.get("hostname")?.as_str()?.to_owned());
    let hostname = given.or_else(earlier).or_else(|| system_name(context));
    let names = ["hostname", "local-hostname", "local_hostname"].map(|key| (key, hostname.clone()));
    let addresses =
        addresses::current(context, instance).map(|address| address.map(|address| address.to_string()));
    for (key, value) in names.into_iter().chain(addresses::KEYS.into_iter().zip(addresses)) {
        if let Some(value) = value {
            instance.metadata.entry(key).or_insert(value.into());
        }
    }
    // Left undefined while it would be empty, so that a template which reads it is put off.
    if addresses::live(context) != [None, None]
        && let Value::Object(network) = instance.metadata.entry("network").or_insert(json!({}))
    {
        network.entry("interfaces").or_insert_with(interfaces);
    }
}

/// The families that a template mentions, and that only the running network can give.
pub fn awaited(context: &Context, instance: &Instance) -> Families {
    let mut mentioned = [false; 3];
    for document in instance.vendor_data.iter().chain(&instance.user_data) {
        let unpacked = gzip::unpack(document.bytes.expose()).ok();
        let text = String::from_utf8_lossy(unpacked.as_deref().unwrap_or(document.bytes.expose()));
        let has = |word: &str| text.contains(word) || text.contains(&word.replace('-', "_"));
        for (found, words) in
            mentioned.iter_mut().zip([&["local-ipv4"][..], &["local-ipv6"], &["by-mac", "by-ipv"]])
        {
            *found |= text.contains("jinja") && words.iter().any(|word| has(word));
        }
    }
    let ([ipv4, ipv6, interfaces], known) = (mentioned, addresses::current(context, instance));
    let lacks = |at: usize| known[at].is_none() && !instance.metadata.contains_key(addresses::KEYS[at]);
    [(ipv4 && lacks(0)) || (interfaces && addresses::live(context) == [None, None]), ipv6 && lacks(1)]
}

fn system_name(Context { root, .. }: &Context) -> Option<String> {
    let file = root.text("/etc/hostname");
    let written = file.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let running = || nix::unistd::gethostname().ok().filter(|_| root.is_live())?.into_string().ok();
    written.map(str::to_owned).or_else(running)
}

/// Each address that other machines could reach, by MAC and by itself.
fn interfaces() -> Value {
    let ip = |address: Option<SockaddrStorage>| {
        let v4 = address?.as_sockaddr_in().map(|v4| IpAddr::from(v4.ip()));
        v4.or(address?.as_sockaddr_in6().map(|v6| v6.ip().into()))
    };
    let entries: Vec<_> = getifaddrs().into_iter().flatten().collect();
    let mut all = json!({ "by-mac": {}, "by-ipv4": {}, "by-ipv6": {} });
    for entry in &entries {
        let reachable = addresses::pick(ip(entry.address).into_iter()).into_iter().flatten().next();
        let Some((address, mask)) = reachable.zip(ip(entry.netmask)) else { continue };
        let mut of_link = entries.iter().filter(|other| other.interface_name == entry.interface_name);
        let mac = of_link.find_map(|other| Some(other.address?.as_link_addr()?.to_string()));
        let (family, netmask) = match mask {
            IpAddr::V4(mask) => ("ipv4", mask.to_string()),
            IpAddr::V6(mask) => ("ipv6", format!("{mask}/{}", mask.to_bits().count_ones())),
        };
        let mut details = Map::from_iter([("netmask".to_owned(), netmask.into())]);
        details
            .extend(ip(entry.broadcast).map(|address| ("broadcast".to_owned(), address.to_string().into())));
        let with = |key: &str, value: Value| {
            Value::Object(details.clone().into_iter().chain([(key.into(), value)]).collect())
        };
        all[format!("by-{family}")][address.to_string()] = with("mac", json!(mac));
        if let Some(mac) = mac {
            let list = &mut all["by-mac"][mac][family];
            let earlier = list.as_array().into_iter().flatten().cloned();
            *list = earlier.chain([with("addr", address.to_string().into())]).collect();
        }
    }
    all
}
