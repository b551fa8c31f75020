//! The image's `datasource` settings: which of them apply to each platform, and what is said of the others.

use reqwest::Url;

use crate::base::yaml::{UNSUPPORTED, same_key};
use crate::base::{Fields, Node, Report};
use crate::config::{Context, Setting};
use crate::instance::{Field, Instance};
use crate::network::model::Dns;

/// In the stored `origins` of an instance that was read with the image's own seed settings.
pub const FROM_IMAGE: &str = "image";

/// A seed in the image must not replace an instance that came from elsewhere, whether that source is there or not.
pub fn may_seed(earlier: Option<&Instance>) -> bool {
    earlier.is_none_or(|earlier| earlier.origins.contains_key(FROM_IMAGE))
}

#[derive(Clone, Copy)]
enum Use {
    /// It is applied if it is what the words say.
    Applied(&'static str, fn(&Node) -> bool),
    /// These values ask for what happens anyway.
    Only(&'static [&'static str]),
    /// It tunes something that Firstlight does in its own way.
    Needless,
}

const TEXT: Use = Use::Applied("text", |node| node.text().is_some());
const DOCUMENT: Use = Use::Applied("text or a mapping", |node| node.list().is_none());
const SWITCH: Use = Use::Applied("true or false", |node| node.boolean().is_some());
const URLS: Use = Use::Applied("plain `http` URLs", |node| node.items().all(|url| address(url).is_some()));

const ANY_SECTION: &[(&str, Use)] = &[
    ("max_wait", Use::Needless),
    ("timeout", Use::Needless),
    ("retries", Use::Needless),
    ("sec_between_retries", Use::Needless),
    ("dsmode", Use::Only(&["local", "net"])),
];
const AZURE: &[(&str, Use)] = &[
    ("apply_network_config", SWITCH),
    ("apply_network_config_for_secondary_ips", SWITCH),
    ("data_dir", Use::Needless),
    ("never_destroy_ntfs", SWITCH),
    // cloud-init has dropped these, but images still carry them.
    ("agent_command", Use::Needless),
    ("set_hostname", Use::Needless),
    ("hostname_bounce", Use::Needless),
];
const VMWARE: &[(&str, Use)] = &[
    (
        "vmware_cust_file_max_wait",
        Use::Applied("a number of seconds", |node| node.integer::<u64>().is_some()),
    ),
    ("allow_raw_data", Use::Only(&["true"])),
];

type Section = (&'static str, &'static str, &'static [(&'static str, Use)]);

/// The platform, cloud-init's name for it, and its keys.
const SECTIONS: &[Section] = &[
    (
        "nocloud",
        "NoCloud",
        &[
            ("seedfrom", TEXT),
            ("fs_label", TEXT),
            ("meta-data", DOCUMENT),
            ("user-data", DOCUMENT),
            ("vendor-data", DOCUMENT),
            ("network-config", DOCUMENT),
        ],
    ),
    ("openstack", "OpenStack", &[("metadata_urls", URLS), ("apply_network_config", SWITCH)]),
    ("openstack", "ConfigDrive", &[]),
    (
        "aws",
        "Ec2",
        &[("metadata_urls", URLS), ("strict_id", Use::Needless), ("apply_full_imds_network_config", SWITCH)],
    ),
    ("azure", "Azure", AZURE),
    ("azurestack", "Azure", AZURE),
    ("vmware", "VMware", VMWARE),
    ("vmware", "OVF", &[("allow_raw_data", Use::Only(&["true"]))]),
    ("akamai", "Akamai", &[]),
    ("aliyun", "AliYun", &[("metadata_urls", URLS), ("apply_full_imds_network_config", SWITCH)]),
    ("cloudstack-metadata", "CloudStack", &[]),
    ("digitalocean", "DigitalOcean", &[]),
    ("exoscale", "Exoscale", &[]),
    ("gcp", "GCE", &[]),
    ("hetzner", "Hetzner", &[]),
    ("ibmcloud-classic", "IBMCloud", &[]),
    ("lxd", "LXD", &[]),
    ("oraclecloud", "Oracle", &[("configure_secondary_nics", SWITCH)]),
    ("scaleway", "Scaleway", &[("metadata_urls", URLS)]),
    ("upcloud", "UpCloud", &[]),
    ("vultr", "Vultr", &[]),
    ("none", "None", &[("metadata", DOCUMENT), ("userdata_raw", DOCUMENT)]),
];

/// Whether a name in `datasource_list` stands for this platform.
pub fn means(name: &str, platform: &str) -> bool {
    SECTIONS.iter().any(|(ours, theirs, _)| *ours == platform && theirs.eq_ignore_ascii_case(name))
}

/// The source that cloud-init would use on this platform.
pub fn cloud_init_source(platform: &str) -> Option<&'static str> {
    let section = |platform: &str| Some(SECTIONS.iter().find(|(ours, ..)| *ours == platform)?.1);
    section(platform).or_else(|| section(super::by_name(platform)?.refines().first()?))
}

/// Names each setting for the instance's platform that is not applied. Those for other platforms are not meant for it.
pub fn review(instance: &mut Instance, context: &Context) {
    let (platform, known_as) = (instance.platform.clone(), instance.known_as().to_owned());
    for (_, section, keys) in SECTIONS.iter().filter(|(ours, ..)| *ours == platform || *ours == known_as) {
        for Setting { file, node } in context.config.image.all(&["datasource", section]) {
            let path = format!("datasource.{section}");
            instance.reading(file, |_, report| review_section(node, &path, keys, context, report));
        }
    }
    let image = &context.config.image;
    if let Some(Setting { file, node }) = image.get(&["datasource_list"])
        && !image.sources().into_iter().flatten().any(|name| means(name, &platform) || means(name, &known_as))
    {
        let message = format!("`datasource_list` does not name {platform}, which was used all the same");
        instance.reading(file, |_, report| _ = report.note(node.position, message));
    }
}

fn review_section(
    node: &Node,
    path: &str,
    keys: &[(&'static str, Use)],
    context: &Context,
    report: &mut Report,
) {
    let Some(mut fields) = Fields::of(node) else {
        report.warn(node.position, format!("`{path}` was ignored: it must be a mapping"));
        return;
    };
    for &(key, usage) in keys.iter().chain(ANY_SECTION) {
        let Some(value) = fields.take(key) else { continue };
        let (at, name) = (value.position, format!("`{path}.{key}`"));
        let word = value.boolean().map(|switch| switch.to_string()).or(value.text().map(str::to_owned));
        let waits_longer =
            || value.integer().is_some_and(|seconds: u64| seconds > context.config.timeout.as_secs());
        match usage {
            Use::Applied(_, fits) if fits(value) => {}
            Use::Applied(what, _) => _ = report.warn(at, format!("{name} is applied only as {what}")),
            Use::Only(usual) if word.is_some_and(|word| usual.iter().any(|usual| same_key(&word, usual))) => {
            }
            Use::Only(_) => _ = report.warn(at, format!("{name} {UNSUPPORTED}")),
            Use::Needless if key == "max_wait" && waits_longer() => {
                report
                    .warn(at, format!("{name} {UNSUPPORTED}"))
                    .hint("set `timeout` in Firstlight's configuration");
            }
            Use::Needless => _ = report.note(at, format!("{name} has no effect")),
        }
    }
    fields.finish_discreetly(path, report);
}

/// A document that is given in place: as text, or as a mapping that gets this first line.
pub fn document(context: &Context, section: &str, key: &str, header: &str) -> Option<(String, Vec<u8>)> {
    let (file, node) = context.config.image.merged(&["datasource", section, key])?;
    let text = node
        .text()
        .map(str::to_owned)
        .or_else(|| node.entries().map(|_| format!("{header}{}", node.to_json())))?;
    Some((format!("{file} (datasource.{section}.{key})"), text.into()))
}

pub fn metadata_urls(context: &Context, section: &str) -> Vec<String> {
    let urls = context.config.image.get(&["datasource", section, "metadata_urls"]);
    urls.into_iter().flat_map(|urls| urls.node.items()).filter_map(address).collect()
}

/// The address goes into messages, so one with a password or a query is refused.
fn address(node: &Node) -> Option<String> {
    let text = node.text().filter(|text| !text.contains(['@', '?', '#']))?;
    // A link-local address is tried on each NIC, whatever its zone.
    let zone = text.split_once('%').and_then(|(before, after)| Some((before, after.split_once(']')?.1)));
    let url =
        Url::parse(&zone.map_or(text.to_owned(), |(before, after)| format!("{before}]{after}"))).ok()?;
    (url.scheme() == "http").then(|| url.as_str().trim_end_matches('/').to_owned())
}

pub fn is_off(context: &Context, section: &str, key: &str) -> bool {
    context.config.image.boolean(&["datasource", section, key]) == Some(false)
}

/// Takes away the platform's network data if the image does not want it.
pub fn restrict_network(instance: &mut Instance, context: &Context, section: &str) {
    if is_off(context, section, "apply_network_config") {
        (instance.network, instance.name_servers) = (None, Dns::default());
        instance.unknown.remove(&Field::Network);
    }
}
