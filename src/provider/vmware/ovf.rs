//! The OVF environment: a vApp's properties, and the NIC settings that Cloud Director adds.

use std::collections::BTreeMap;

use super::guestinfo::Guestinfo;
use super::nics::{self, NicSettings};
use crate::base::text::decode_base64;
use crate::base::{Report, Secret, Severity, quote, xml};
use crate::config::Context;
use crate::instance::{Document, Field, Instance};
use crate::provider::seed::{File, Seed};

pub const LABELS: [&str; 3] = ["OVF-TRANSPORT", "OVFENV", "OVF ENV"];

pub type Properties = BTreeMap<String, String>;

/// The properties that are set, from guestinfo or else a disc, with where they were found.
pub fn find(context: &Context, keys: &mut Guestinfo<'_>, instance: &mut Instance) -> (String, Properties) {
    let found = keys.raw("ovfEnv").map(|bytes| ("guestinfo.ovfEnv".to_owned(), bytes));
    let Some((file, bytes)) = found.or_else(|| on_a_disc(context, instance)) else {
        return Default::default();
    };
    let properties = parse(&bytes).unwrap_or_else(|error| {
        instance.report(Severity::Error, &file, format!("{error:#}"));
        instance.unknown.extend([Field::Metadata, Field::Network]);
        Properties::new()
    });
    (file, properties)
}

fn on_a_disc(context: &Context, instance: &mut Instance) -> Option<File> {
    let devices = context.machine.devices().iter();
    let discs = devices.filter(|device| device.optical || LABELS.iter().any(|label| device.has_label(label)));
    let discs = discs.filter_map(|device| Seed::open(&device.path, context).ok());
    Seed::chosen(context).ok().flatten().into_iter().chain(discs).find_map(|mut seed| {
        ["ovf-env.xml", "ovf_env.xml"].iter().find_map(|file| seed.read(file, &[Field::Metadata], instance))
    })
}

fn parse(bytes: &[u8]) -> anyhow::Result<Properties> {
    xml::read(bytes, |root| {
        // Sections further down describe the other VMs of the vApp.
        let section = xml::child(root, "PropertySection");
        let properties = section.into_iter().flat_map(|section| xml::children(section, "Property"));
        let pairs = properties.filter_map(|property| {
            let attribute = |name| Some(property.attributes().find(|found| found.name() == name)?.value());
            let value = attribute("value").filter(|value| !value.trim().is_empty())?;
            Some((attribute("key")?.to_owned(), value.to_owned()))
        });
        Ok(pairs.collect())
    })
}

/// Cloud Director knows the VM's name, while these may be no more than the OVA's default.
pub fn prefer_cloud_directors_name(properties: &mut Properties) {
    if properties.contains_key("vCloud_computerName") {
        properties
            .retain(|key, _| !["hostname", "local-hostname", "guestinfo.hostname"].contains(&key.as_str()));
    }
}

/// The properties that cloud images declare.
pub fn standard(properties: &Properties, part: &mut Instance, report: &mut Report) {
    let get = |key: &str| properties.get(key).map(String::as_str);
    part.read_id(get("instance-id").map(crate::base::Node::from_text).as_ref(), report);
    part.offer_hostname(get("local-hostname").or(get("hostname")).unwrap_or_default(), None, report);
    part.offer_keys(get("public-keys").unwrap_or_default(), None, report);
    match get("password") {
        Some("RANDOM" | "R") => {
            _ = report.warn(None, "a random `password` is not supported here; use `chpasswd` in user-data")
        }
        password => (part.password, part.password_expires) = (password.map(Secret::new), true),
    }
    if let Some(data) = get("user-data") {
        let bytes = decode_base64(data).unwrap_or_else(|| data.into());
        part.user_data = Document::unless_blank(format!("`user-data` in {}", report.file()), bytes);
    }
    if let Some(data) = get("network-config") {
        let bytes = decode_base64(data).unwrap_or_else(|| data.into());
        part.read_network_file(format!("`network-config` in {}", report.file()), &bytes);
    }
    if get("seedfrom").is_some() {
        report
            .warn(None, "`seedfrom` is not supported here and was ignored")
            .hint("use `#include` in `user-data`");
    }
}

pub fn cloud_director(properties: &Properties, part: &mut Instance, report: &mut Report) {
    let get = |key: &str| properties.get(&format!("vCloud_{key}")).map(|value| value.trim());
    part.offer_hostname(get("computerName").unwrap_or_default(), None, report);
    let indexes = properties.keys().filter_map(|key| key.strip_prefix("vCloud_macaddr_"));
    let nic = |index: &str| {
        let get = |key: &str| get(&format!("{key}_{index}"));
        let usual = if get("ip").is_some() { "static" } else { "none" };
        let mode = get("bootproto").unwrap_or(usual).to_ascii_lowercase();
        if !["static", "dhcp", "none"].contains(&mode.as_str()) {
            let mode = quote(&mode);
            report.warn(None, format!("`vCloud_bootproto_{index}` is {mode}, and was taken for `static`"));
        }
        let fixed = |key: &str| get(key).filter(|_| mode != "dhcp");
        NicSettings {
            label: format!("nic{index}"),
            mac: get("macaddr").map(str::to_owned),
            is_primary: properties.get("vCloud_primaryNic").is_some_and(|primary| primary.trim() == index),
            dhcp4: mode == "dhcp",
            addresses: Vec::from_iter(fixed("ip").map(|address| nics::with_mask(address, get("netmask")))),
            gateways: fixed("gateway").into_iter().flat_map(nics::words).collect(),
            dns: [get("dns1"), get("dns2")].into_iter().flatten().flat_map(nics::words).collect(),
            search: get("suffix").into_iter().flat_map(nics::words).collect(),
            ..NicSettings::default()
        }
    };
    nics::offer(indexes.map(nic).collect(), part, report);
}
