//! `apt`: its settings, the distribution's mirrors, and further sources with their keys.

mod mirrors;
mod read;
mod sources;

use anyhow::Result;

use super::rpm_repos::is_for_this_system;
use super::{Inputs, Keys, Module, Step};
use crate::base::Secret;
use crate::plan::{Action, Destination, Exec, Frequency, Phase, Plan, Work};
use crate::system::Family;
use crate::transport::download::{Remote, has_password};

const WORK: Work = Work::new("apt", Frequency::UserData);
/// The files have cloud-init's names, since users' scripts remove or read them.
const CONF_DIR: &str = "/etc/apt/apt.conf.d";
const MARK: &str = "// Written by Firstlight from user-data. A new instance replaces it.\n";

#[derive(Default)]
pub struct Apt {
    /// Each with its scheme. A later one wins.
    proxies: Vec<(&'static str, String)>,
    conf: Option<String>,
    pipeline_depth: Option<u8>,
    debconf: String,
    keeps_sources_list: bool,
    /// The image's sources name files in /etc/apt/mirrors.
    has_mirror_lists: bool,
    sources_list: Option<String>,
    disabled_suites: Vec<String>,
    primary: Option<Mirror>,
    security: Option<Mirror>,
    sources: Vec<Source>,
}

#[derive(Default)]
struct Mirror {
    /// Best first.
    urls: Vec<String>,
    searches_dns: bool,
    key: Option<Key>,
}

struct Source {
    folder: String,
    name: String,
    /// `None` if there is only a key.
    text: Option<String>,
    key: Option<Key>,
    appends: bool,
}

#[derive(Clone)]
enum Key {
    Given(Vec<u8>),
    Fetched { url: String, id: Option<String> },
}

impl Module for Apt {
    // What needs no network is in place before sshd. The rest comes before the packages.
    const STEPS: &'static [Step] = &[
        Step::new("apt", Phase::Settings, 2, configure).modules(&["apt_configure"]).keys(OLDER_KEYS),
        Step::new("apt-pipelining", Phase::Settings, 2, pipelining)
            .modules(&["apt_pipelining"])
            .keys(&["apt"]),
        Step::new("apt-downloads", Phase::Repositories, 2, download)
            .modules(&["apt_configure"])
            .keys(&["apt", "apt_sources"]),
        Step::new("apt-update", Phase::Packages, 2, sources::update)
            .modules(&["apt_configure"])
            .keys(&["apt", "apt_sources"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        read::all(keys)
    }
}

const OLDER_KEYS: &[&str] = &["apt_sources", "apt_mirror", "apt_proxy", "apt_custom_sources_list"];

impl Apt {
    fn asks_for_anything(&self) -> bool {
        let has_settings = !self.proxies.is_empty() || self.conf.is_some() || !self.debconf.is_empty();
        has_settings || self.changes_mirrors() || !self.sources.is_empty()
    }

    fn changes_mirrors(&self) -> bool {
        self.primary.is_some()
            || self.security.is_some()
            || self.sources_list.is_some()
            || !self.disabled_suites.is_empty()
    }
}

impl Key {
    fn write_to(&self, path: &str) -> Action {
        match self {
            Self::Given(key) => Action::write_unshown(path, key.as_slice(), 0o644),
            Self::Fetched { url, id } => Action::Download(
                Remote::at(url.as_str()),
                Destination::SigningKey { path: path.into(), id: id.clone() },
            ),
        }
    }
}

/// Debian's name for the one that this program was built for.
fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "i386",
        "aarch64" => "arm64",
        "arm" => "armhf",
        "powerpc64" => "ppc64el",
        other => other,
    }
}

/// A file of apt's, which only root may read if it has a password in a URL.
fn write(path: &str, text: String) -> Action {
    let is_secret = text
        .split_whitespace()
        .any(|word| word.split_once("://").is_some_and(|(_, rest)| has_password(rest)));
    Action::write_unshown(path, text, if is_secret { 0o600 } else { 0o644 })
}

/// Without text, an earlier instance's file goes: its proxy may be out of this one's reach.
fn setting(inputs: &Inputs<'_>, plan: &mut Plan, name: &str, text: Option<String>) {
    let path = format!("{CONF_DIR}/{name}");
    let work = WORK.of(name);
    match text {
        Some(text) => plan.when_due(work, |plan| {
            plan.mention(&path);
            Ok(vec![write(&path, MARK.to_owned() + &text)])
        }),
        None if inputs.engine.is_due(&work)
            && !inputs.engine.is_done(&work)
            && inputs.user_data.is_read()
            && inputs.context.root.text(&path).starts_with(MARK) =>
        {
            plan.mention(format!("removed {path}"));
            plan.task([Action::Remove(path.into())]);
        }
        None => {}
    }
}

fn configure(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let apt = &inputs.config().apt;
    if apt.asks_for_anything() && !is_for_this_system(inputs, plan, "apt", Family::Debian, &["apt-get"]) {
        return Ok(());
    }
    let proxies = apt.proxies.iter().map(|(scheme, url)| format!("Acquire::{scheme}::Proxy \"{url}\";\n"));
    setting(
        inputs,
        plan,
        "90cloud-init-aptproxy",
        Some(proxies.collect::<String>()).filter(|text| !text.is_empty()),
    );
    setting(inputs, plan, "94cloud-init-config", apt.conf.clone());
    if !apt.debconf.is_empty() && inputs.context.root.is_live() {
        plan.when_due(WORK.of("debconf"), |plan| {
            plan.mention("debconf");
            Ok(vec![Action::Exec(Exec {
                input: Secret::new(apt.debconf.as_str()),
                ..Exec::new(&["debconf-set-selections"])
            })])
        });
    }
    if apt.asks_for_anything() {
        let mirrors = mirrors::Mirrors::of(inputs);
        mirrors.plan(inputs, plan);
        sources::plan(inputs, plan, &mirrors);
    }
    Ok(())
}

fn pipelining(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let depth = inputs.config().apt.pipeline_depth;
    if depth.is_none() || is_for_this_system(inputs, plan, "apt_pipelining", Family::Debian, &["apt-get"]) {
        let text = depth.map(|depth| format!("Acquire::http::Pipeline-Depth \"{depth}\";\n"));
        setting(inputs, plan, "90cloud-init-pipelining", text);
    }
    Ok(())
}

fn download(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let apt = &inputs.config().apt;
    if apt.asks_for_anything() && is_for_this_system(inputs, plan, "apt", Family::Debian, &["apt-get"]) {
        let mirrors = mirrors::Mirrors::of(inputs);
        mirrors.plan_keys(inputs, plan);
        sources::plan(inputs, plan, &mirrors);
    }
    Ok(())
}
