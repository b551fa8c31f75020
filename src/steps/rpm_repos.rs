//! `yum_repos`, `yum_repo_dir` and `zypper`: repositories for dnf, yum and zypper.

use anyhow::Result;

use super::packages::has_program;
use super::reader::{is_boolean, is_file_name};
use super::{Inputs, Keys, Module, Step, line};
use crate::base::yaml::is_word;
use crate::base::{Node, Severity, join_lines};
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::Family;

const WORK: Work = Work::new("repository", Frequency::UserData);
const ZYPP_CONF: &str = "/etc/zypp/zypp.conf";

type Settings = Vec<(String, String)>;

pub struct RpmRepos {
    yum: Vec<Repository>,
    zypper: Vec<Repository>,
    zypp_settings: Settings,
}

struct Repository {
    path: String,
    text: String,
}

impl Module for RpmRepos {
    const STEPS: &'static [Step] = &[
        Step::new("yum-repos", Phase::Settings, 2, for_yum)
            .modules(&["yum_add_repo"])
            .keys(&["yum_repo_dir"]),
        Step::new("zypper", Phase::Settings, 2, for_zypper).modules(&["zypper_add_repo"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let folder = keys.path("yum_repo_dir").unwrap_or("/etc/yum.repos.d".into());
        let yum = keys.members("yum_repos", |keys, path, id, node| {
            let settings = settings(keys, path, node, true)?;
            if !settings.iter().any(|(key, _)| ["baseurl", "metalink", "mirrorlist"].contains(&key.as_str()))
            {
                return keys.expected(path, node, "given `baseurl`, `metalink` or `mirrorlist`");
            }
            Repository::new(&folder, &id.replace(' ', "-"), settings)
                .or_else(|| keys.expected(path, node, "named as a file can be"))
        });
        let (zypper, zypp_settings) = keys.section("zypper", |keys| Some(zypper(keys))).unwrap_or_default();
        Self { yum, zypper, zypp_settings }
    }
}

fn zypper(keys: &mut Keys<'_>) -> (Vec<Repository>, Settings) {
    let config = keys.filled("config");
    let mut for_zypp = config.and_then(|node| settings(keys, "config", node, false)).unwrap_or_default();
    if let Some(node) = config.and_then(|config| config.get("configdir")) {
        keys.warn("config.configdir", node, "was ignored: zypper would lose its other settings");
        for_zypp.retain(|(key, _)| key != "configdir");
    }
    let folder =
        for_zypp.iter().find(|(key, _)| key == "reposdir").map_or("/etc/zypp/repos.d", |(_, folder)| folder);
    let repositories = keys.each("repos", |keys, name, node| {
        let mut settings = settings(keys, name, node, true)?;
        let id =
            settings.extract_if(.., |(key, _)| key == "id").next().filter(|_| node.get("baseurl").is_some());
        for key in ["enabled", "autorefresh"].into_iter().filter(|key| node.get(key).is_none()) {
            settings.push((key.into(), "1".into()));
        }
        let repository = id.and_then(|(_, id)| Repository::new(folder, &id.replace(' ', "_"), settings));
        repository.or_else(|| {
            keys.expected(name, node, "given a `baseurl`, and an `id` that a file can have as its name")
        })
    });
    (repositories, for_zypp)
}

/// A list goes on indented lines. One bad value costs them all: it may be the one that checks signatures.
fn settings(keys: &mut Keys<'_>, path: &str, mapping: &Node, is_repository: bool) -> Option<Settings> {
    let value = |node: &Node| match node.boolean().filter(|_| is_boolean(node) && is_repository) {
        Some(is_on) => Some(u8::from(is_on).to_string()),
        None => node
            .text()?
            .lines()
            .map(|text| line(&Node::from_text(text)))
            .collect::<Option<Vec<_>>>()
            .map(|it| it.join("\n\t")),
    };
    let entries = mapping.entries().or_else(|| keys.expected(path, mapping, "a mapping"))?;
    let each = entries.iter().filter(|entry| !entry.value.is_null()).map(|entry| {
        let values: Option<Vec<String>> = entry.value.items().map(value).collect();
        let key = entry.key.trim();
        let key = if is_repository { key.to_ascii_lowercase().replace('-', "_") } else { key.to_owned() };
        let setting = values.filter(|_| is_word(&key)).map(|values| (key, values.join("\n\t")));
        setting.or_else(|| keys.expected(path, &entry.value, "a mapping of names to text or lists"))
    });
    each.collect()
}

impl Repository {
    fn new(folder: &str, id: &str, settings: Settings) -> Option<Self> {
        let text =
            format!("[{id}]\n{}", join_lines(settings.iter().map(|(key, value)| format!("{key}={value}"))));
        let is_id = is_file_name(id) && !id.contains(['[', ']']);
        is_id.then(|| Self { path: format!("{}/{id}.repo", folder.trim_end_matches('/')), text })
    }

    /// Ordinary users query repositories too, unless that would show them a password.
    fn mode(&self) -> u32 {
        let is_secret = |line: &str| {
            line.contains("password")
                || line.split_once("://").is_some_and(|(_, rest)| {
                    rest.contains(['@', '?'])
                        && !line.starts_with("metalink")
                        && !line.starts_with("mirrorlist")
                })
        };
        if self.text.lines().any(is_secret) { 0o600 } else { 0o644 }
    }
}

/// One user-data often serves several distributions, each with its own key.
pub fn is_for_this_system(
    inputs: &Inputs<'_>,
    plan: &mut Plan,
    key: &str,
    family: Family,
    programs: &[&str],
) -> bool {
    let is_ours = [family, Family::Other].contains(&inputs.distribution.family)
        || programs.iter().any(|program| has_program(inputs, program));
    if !is_ours {
        plan.when_due(WORK.of(key), |plan| {
            plan.summary = "left out".into();
            plan.warn(&format!("`{key}`"), format!("left out: this system has no {}", programs[0]))
                .severity = Severity::Note;
            Ok(Vec::new())
        });
    }
    is_ours
}

fn add(inputs: &Inputs<'_>, plan: &mut Plan, repositories: &[Repository]) {
    for repository @ Repository { path, text } in repositories {
        plan.when_due(WORK.of(path), |plan| {
            plan.mention(path);
            let old = inputs.context.root.read(path)?;
            if old.is_some_and(|old| old != text.as_bytes()) && !plan.engine.again {
                plan.warn(path, "this repository's file is there already, and stays").severity =
                    Severity::Note;
                return Ok(Vec::new());
            }
            Ok(vec![Action::write_unshown(path, text.as_str(), repository.mode())])
        });
    }
}

fn for_yum(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let repositories = &inputs.config().rpm_repos.yum;
    if !repositories.is_empty()
        && is_for_this_system(inputs, plan, "yum_repos", Family::RedHat, &["dnf", "yum"])
    {
        add(inputs, plan, repositories);
    }
    Ok(())
}

fn for_zypper(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let RpmRepos { zypper, zypp_settings, .. } = &inputs.config().rpm_repos;
    if (zypper.is_empty() && zypp_settings.is_empty())
        || !is_for_this_system(inputs, plan, "zypper", Family::Suse, &["zypper"])
    {
        return Ok(());
    }
    add(inputs, plan, zypper);
    if !zypp_settings.is_empty() {
        plan.when_due(WORK.of(ZYPP_CONF), |plan| {
            plan.mention(ZYPP_CONF);
            let is_replaced = |line: &str| {
                zypp_settings.iter().any(|(key, _)| line.split('=').next().map(str::trim) == Some(key))
            };
            let ours = join_lines(zypp_settings.iter().map(|(key, value)| format!("{key}={value}")));
            let change = |old: &str| {
                let kept = join_lines(old.lines().filter(|line| !is_replaced(line)));
                format!("{}{kept}{ours}", if old.contains("[main]") { "" } else { "[main]\n" })
            };
            Ok(vec![Action::edit(&inputs.context.root, ZYPP_CONF, change)?])
        });
    }
    Ok(())
}
