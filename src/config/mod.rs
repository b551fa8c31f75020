//! Configuration drop-ins. A mistake in one costs that key, never the boot.

mod context;
mod image;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

pub use context::{Choices, Context, LazyRuntime};
pub use image::{Image, Setting};

use crate::base::deadline::parse_duration;
use crate::base::{Fields, Node, Problem, Report, Severity, quote, yaml};
use crate::instance::{AccountName, Document};
use crate::network::render::Renderer;
use crate::system::host_keys::KeyType;
use crate::system::{Machine, Root};

const FOLDERS: [&str; 2] = ["/usr/lib/firstlight/config.d", "/etc/firstlight/config.d"];

/// Gives a platform's own name for any of its names.
type PlatformLookup = fn(&str) -> Option<&'static str>;

pub struct Config {
    pub provider: Option<String>,
    /// If set, detection considers only these.
    pub platforms: Option<Vec<&'static str>>,
    pub seed: Option<String>,
    pub token_file: Option<String>,
    pub ca_file: Option<String>,
    /// OpenCHAMI's, outside its tunnel.
    pub wireguard_server: Option<String>,
    /// The machine, and not the platform's instance id, tells one instance from the next.
    pub pins_identity: bool,
    pub fs_label: Option<String>,
    pub user: Option<AccountName>,
    pub sudo: Option<String>,
    pub host_key_types: Vec<KeyType>,
    pub manage_network: bool,
    pub renderer: Option<&'static Renderer>,
    pub timeout: Duration,
    /// In its place while a server throttles. A `timeout` that the owner sets is firm, unless they set this too.
    pub throttled_timeout: Duration,
    /// Tried when no lease names the WireServer.
    pub azure_wireserver: SocketAddr,
    pub azure_imds: SocketAddr,
    /// Where `gh:` keys come from, and `lp:` keys with those of PPAs.
    pub github_url: String,
    pub launchpad_url: String,
    /// The cloud-config keys whose warnings the owner has accepted.
    pub accepted_keys: Vec<String>,
    /// Keeps up the files that tools expect of cloud-init.
    pub cloud_init_files: bool,
    /// The image's cloud-config, lowest priority first.
    pub cloud_cfg: Vec<Document>,
    pub image: Image,
    pub problems: Vec<Problem>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            provider: None,
            platforms: None,
            seed: None,
            token_file: None,
            ca_file: None,
            wireguard_server: None,
            pins_identity: false,
            fs_label: None,
            user: None,
            sudo: Some("ALL=(ALL) NOPASSWD:ALL".to_owned()),
            host_key_types: vec![KeyType::Ed25519, KeyType::Ecdsa],
            manage_network: true,
            renderer: None,
            timeout: Duration::from_secs(120),
            throttled_timeout: Duration::from_secs(600),
            azure_wireserver: ([168, 63, 129, 16], 80).into(),
            azure_imds: ([169, 254, 169, 254], 80).into(),
            github_url: "https://github.com".to_owned(),
            launchpad_url: "https://launchpad.net".to_owned(),
            accepted_keys: Vec::new(),
            cloud_init_files: false,
            cloud_cfg: Vec::new(),
            image: Image::default(),
            problems: Vec::new(),
        }
    }
}

impl Config {
    pub fn load(root: &Root, machine: &Machine, platform_named: PlatformLookup) -> Self {
        let mut config = Self { cloud_cfg: image::documents(root, machine), ..Self::default() };
        for path in drop_ins(root) {
            let mut report = Report::new(&path);
            match root.read(&path) {
                Ok(bytes) => config.merge(&bytes.unwrap_or_default(), platform_named, &mut report),
                Err(error) => _ = report.warn(None, error.to_string()),
            }
            config.problems.extend(report.into_problems());
        }
        config.problems.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
        config.image = Image::read(&config.cloud_cfg, &mut config.problems);
        config.problems.extend(image::unread_arguments(machine));
        config
    }

    fn merge(&mut self, bytes: &[u8], platform_named: PlatformLookup, report: &mut Report) {
        let Some(node) = yaml::parse(bytes, report) else { return };
        let Some(fields) = Fields::of(&node) else {
            report.warn(node.position, format!("expected a mapping, found {}", node.kind()));
            return;
        };
        let platform = |node: &Node| named(node, "platform", platform_named);
        let mut keys = Keys { fields, report };
        keys.set("provider", &mut self.provider, |node| {
            platform(node)?;
            line(node).map(Some)
        });
        keys.set("platforms", &mut self.platforms, |node| {
            node.items().map(platform).collect::<Result<_, _>>().map(Some)
        });
        keys.set("seed", &mut self.seed, |node| line(node).map(Some));
        keys.set("token_file", &mut self.token_file, |node| line(node).map(Some));
        keys.set("ca_file", &mut self.ca_file, |node| line(node).map(Some));
        keys.set("wireguard_server", &mut self.wireguard_server, |node| line(node).map(Some));
        keys.set("identity", &mut self.pins_identity, |node| match line(node)?.as_str() {
            "machine" => Ok(true),
            "platform" => Ok(false),
            _ => Err("expected `platform` or `machine`".into()),
        });
        keys.set("fs_label", &mut self.fs_label, |node| line(node).map(Some));
        keys.set("user", &mut self.user, |node| line(node)?.parse().map(Some));
        keys.set("sudo", &mut self.sudo, |node| match node.boolean() {
            Some(wanted) => Ok(Self::default().sudo.filter(|_| wanted)),
            None => line(node).map(Some),
        });
        keys.set("host_key_types", &mut self.host_key_types, |node| {
            node.items().map(|item| named(item, "key type", KeyType::by_name)).collect()
        });
        keys.set("manage_network", &mut self.manage_network, boolean);
        keys.set("renderer", &mut self.renderer, |node| named(node, "renderer", Renderer::by_name).map(Some));
        let mut timeout = None;
        keys.set("timeout", &mut timeout, |node| parse_duration(&line(node)?).map(Some));
        if let Some(timeout) = timeout {
            (self.timeout, self.throttled_timeout) = (timeout, Duration::ZERO);
        }
        keys.set("throttled_timeout", &mut self.throttled_timeout, |node| parse_duration(&line(node)?));
        keys.set("azure_wireserver", &mut self.azure_wireserver, endpoint);
        keys.set("azure_imds", &mut self.azure_imds, endpoint);
        keys.set("github_url", &mut self.github_url, base_url);
        keys.set("launchpad_url", &mut self.launchpad_url, base_url);
        keys.set("accept_warnings", &mut self.accepted_keys, |node| node.items().map(line).collect());
        keys.set("cloud_init_files", &mut self.cloud_init_files, boolean);
        keys.fields.finish("", report);
    }
}

/// The vendor's files, then the administrator's. A name in `/etc` hides the same name in `/usr`.
fn drop_ins(root: &Root) -> Vec<String> {
    let mut folder_of = BTreeMap::new();
    for (rank, folder) in FOLDERS.into_iter().enumerate() {
        let is_config = |name: &String| {
            !name.starts_with('.') && [".yaml", ".yml", ".conf", ".cfg"].iter().any(|end| name.ends_with(end))
        };
        folder_of.extend(root.list(folder).into_iter().filter(is_config).map(|name| (name, rank)));
    }
    let mut files: Vec<(usize, String)> = folder_of.into_iter().map(|(name, rank)| (rank, name)).collect();
    files.sort();
    files.into_iter().map(|(rank, name)| format!("{}/{name}", FOLDERS[rank])).collect()
}

struct Keys<'a, 'r> {
    fields: Fields<'a>,
    report: &'r mut Report,
}

impl Keys<'_, '_> {
    fn set<T>(&mut self, key: &'static str, slot: &mut T, read: impl FnOnce(&Node) -> Result<T, String>) {
        let Some(node) = self.fields.take(key) else { return };
        match read(node) {
            Ok(value) => *slot = value,
            Err(cause) => _ = self.report.warn(node.position, format!("`{key}` was ignored: {cause}")),
        }
    }
}

fn line(node: &Node) -> Result<String, String> {
    let text = node.text().map(str::trim).filter(|text| !text.is_empty() && !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| "expected one line of text".to_owned())
}

fn boolean(node: &Node) -> Result<bool, String> {
    node.boolean().ok_or_else(|| "expected true or false".to_owned())
}

fn base_url(node: &Node) -> Result<String, String> {
    let url = line(node)?;
    let is_http = url.starts_with("http://") || url.starts_with("https://");
    is_http
        .then(|| url.trim_end_matches('/').to_owned())
        .ok_or_else(|| "expected an http or https URL".to_owned())
}

fn endpoint(node: &Node) -> Result<SocketAddr, String> {
    let text = line(node)?;
    let address = text.parse().or_else(|_| text.parse::<IpAddr>().map(|address| (address, 80).into()));
    address.map_err(|_| "expected an IP address, with or without a port".to_owned())
}

fn named<T>(node: &Node, what: &str, find: impl FnOnce(&str) -> Option<T>) -> Result<T, String> {
    let name = line(node)?;
    find(&name).ok_or_else(|| format!("{} is not a known {what}", quote(&name)))
}
