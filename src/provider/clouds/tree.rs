//! What the services in EC2's shape share. Routes are named one by one: a crawl would read credentials.

use crate::base::text::in_url;
use crate::instance::Field;
use crate::network::Mac;
use crate::provider::Wants;
use crate::provider::seed::Downloaded;
use crate::provider::service::{Answers, Route};

pub const ID: &str = "meta-data/instance-id";
pub const USER_DATA: &str = "user-data";
pub const KEYS: &str = "meta-data/public-keys/";
pub const NICS: &str = "meta-data/network/interfaces/macs/";
const MOST_KEYS: usize = 64;
const MOST_NICS: usize = 32;

/// Each is a key under `meta-data/`, and an attribute's name after the platform's prefix.
pub type Attributes = [(&'static str, &'static str)];

/// Templates use them too.
pub fn attribute_routes(attributes: &Attributes, wants: Wants) -> impl Iterator<Item = Route> {
    let wanted = attributes.iter().filter(move |_| wants.attributes || !wants.as_afterburn);
    wanted.map(|(key, _)| Route::optional(format!("meta-data/{key}")))
}

pub fn read_attributes(answers: &mut Answers<'_>, prefix: &str, attributes: &Attributes) {
    for (key, name) in attributes {
        let value = answers.optional_text(&format!("meta-data/{key}"));
        answers.keep(key.rsplit('/').next().unwrap_or(key), value.as_deref().filter(|it| !it.is_empty()));
        answers.attribute(format!("{prefix}_{name}"), value);
    }
}

/// The folder has a line for each key pair: `0=name`, `0/` or `name/`.
fn key_paths(replies: &Downloaded) -> Vec<String> {
    let listing = replies.text(KEYS).unwrap_or_default();
    let names = listing.lines().filter_map(|line| line.trim().split(['=', '/']).next());
    let names = names.filter(|name| !name.trim_matches('.').is_empty()).take(MOST_KEYS);
    names.map(|name| format!("{KEYS}{}/openssh-key", in_url(name))).collect()
}

pub fn key_routes(replies: &Downloaded, wants: Wants) -> impl Iterator<Item = Route> {
    wants.keys.then(|| KEYS.to_owned()).into_iter().chain(key_paths(replies)).map(Route::needed)
}

pub fn read_keys(answers: &mut Answers<'_>) {
    // Only to report a listing that failed.
    answers.file(KEYS, &[Field::SshKeys]);
    for path in key_paths(&answers.replies) {
        if !answers.keys_at(&path) {
            answers.instance.unknown.insert(Field::SshKeys);
        }
    }
}

/// Each NIC's address, and its folder.
fn nic_folders(replies: &Downloaded) -> Vec<(Mac, String)> {
    let listing = replies.text(NICS).unwrap_or_default();
    let names = listing.lines().map(|line| line.trim().trim_end_matches('/'));
    names.filter_map(|name| Some((name.parse().ok()?, format!("{NICS}{name}/")))).take(MOST_NICS).collect()
}

pub fn nic_routes(replies: &Downloaded, wants: Wants, keys: &[&str]) -> impl Iterator<Item = Route> + use<> {
    let folders = nic_folders(replies);
    let leaves = folders.iter().flat_map(|(_, folder)| keys.iter().map(move |key| format!("{folder}{key}")));
    let paths: Vec<String> = wants.network.then(|| NICS.to_owned()).into_iter().chain(leaves).collect();
    paths.into_iter().map(Route::needed)
}

/// Each NIC with the lines of each of these keys. There are none if anything could not be read.
pub fn read_nics<const N: usize>(answers: &mut Answers<'_>, keys: [&str; N]) -> Vec<(Mac, [Vec<String>; N])> {
    answers.file(NICS, &[Field::Network]);
    let mut nics = Vec::new();
    for (mac, folder) in nic_folders(&answers.replies) {
        let lines = |key: &str| {
            let (_, bytes) = answers.file(&format!("{folder}{key}"), &[Field::Network]).unwrap_or_default();
            String::from_utf8_lossy(&bytes).split_whitespace().map(str::to_owned).collect()
        };
        nics.push((mac, keys.map(lines)));
    }
    nics.retain(|_| !answers.instance.unknown.contains(&Field::Network));
    nics
}

/// A NIC in version 2, with DHCP and a metric that puts it after those before it.
pub fn leasing_nic(index: usize, mac: Mac, has_ipv4: bool, has_ipv6: bool) -> serde_json::Value {
    let mut nic = serde_json::json!({ "match": { "macaddress": mac.to_string() }, "optional": index > 0 });
    for (family, is_wanted) in [("dhcp4", has_ipv4 || !has_ipv6), ("dhcp6", has_ipv6)] {
        if is_wanted {
            nic[family] = true.into();
            nic[format!("{family}-overrides")] = serde_json::json!({ "route-metric": 100 * (index + 1) });
        }
    }
    nic
}

pub fn set_nics(answers: &mut Answers<'_>, nics: impl Iterator<Item = serde_json::Value>) {
    let nics: serde_json::Map<_, _> =
        nics.enumerate().map(|(index, nic)| (format!("nic{index}"), nic)).collect();
    if !nics.is_empty() {
        answers.set_network(NICS, &serde_json::json!({ "version": 2, "ethernets": nics }));
    }
}
