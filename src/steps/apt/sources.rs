//! `apt.sources`: each a file of sources, a key, or both.

use anyhow::{Result, ensure};

use super::mirrors::Mirrors;
use super::{Key, Source, WORK, write};
use crate::base::join_lines;
use crate::base::text::fill_in;
use crate::plan::{Action, Plan};
use crate::steps::Inputs;
use crate::steps::commands::run_tool;
use crate::steps::packages::{has_program, install_unless_found, updated_manager};
use crate::system::command::quote_word;

pub const TRUSTED: &str = "/etc/apt/trusted.gpg.d";
/// For a key that only its own source trusts.
const KEY_RINGS: &str = "/etc/apt/cloud-init.gpg.d";

pub fn is_deb822(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("Types:"))
}

/// The sources that are given whole, or in the final stage those that take a download.
pub fn plan(inputs: &Inputs<'_>, plan: &mut Plan, mirrors: &Mirrors) {
    let (sources, is_final) = (&inputs.config().apt.sources, inputs.engine.phase.is_final());
    // What this plan has put into each file so far.
    let mut files: Vec<(String, String)> = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let shortcut = source.text.as_deref().map(str::trim).filter(|text| is_shortcut(text));
        if (shortcut.is_some() || matches!(source.key, Some(Key::Fetched { .. }))) != is_final {
            continue;
        }
        match shortcut {
            Some(other) if !other.starts_with("ppa:") => {
                install_unless_found(inputs, plan, "apt", "software-properties-common", "add-apt-repository");
                let script = format!("exec add-apt-repository --yes --no-update {}\n", quote_word(other));
                run_tool(inputs, plan, &format!("add-apt-repository-{index}"), script);
            }
            _ => plan.when_due(WORK.of("source").of(index), |plan| {
                plan.mention(&source.name);
                actions(inputs, source, shortcut, mirrors, &mut files)
            }),
        }
    }
}

/// Users' commands install from a new source without updating the lists first.
pub fn update(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if inputs.config().apt.sources.iter().any(|source| source.text.is_some())
        && has_program(inputs, "apt-get")
    {
        updated_manager(inputs, plan, "apt");
    }
    Ok(())
}

/// Such as `ppa:owner/name` or `cloud-archive:caracal`.
fn is_shortcut(text: &str) -> bool {
    !text.contains(char::is_whitespace)
        && text.split_once(':').is_some_and(|(_, rest)| rest.starts_with(char::is_alphanumeric))
}

fn actions(
    inputs: &Inputs<'_>,
    source: &Source,
    ppa: Option<&str>,
    mirrors: &Mirrors,
    files: &mut Vec<(String, String)>,
) -> Result<Vec<Action>> {
    let mut stem = source.name.trim_end_matches(".list").trim_end_matches(".sources").to_owned();
    let (mut text, mut key) = (source.text.clone(), source.key.clone());
    if let Some(ppa) = ppa.and_then(|ppa| ppa.strip_prefix("ppa:")) {
        let (owner, name) = ppa.split_once('/').unwrap_or((ppa, "ppa"));
        let name = name.strip_prefix("ubuntu/").unwrap_or(name);
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c))
        };
        ensure!(is_name(owner) && is_name(name), "the PPA of {} is not `ppa:OWNER/NAME`", source.name);
        let launchpad = &inputs.context.config.launchpad_url;
        let url = format!("{launchpad}/api/devel/~{owner}/+archive/ubuntu/{name}?ws.op=getSigningKeyData");
        key = key.or(Some(Key::Fetched { url, id: None }));
        text = Some(format!(
            "deb [signed-by=$KEY_FILE] https://ppa.launchpadcontent.net/{owner}/{name}/ubuntu $RELEASE main\n"
        ));
        stem = format!("{owner}-ubuntu-{name}");
    }
    // Entries of the older list share one file, and must not share one key ring.
    let is_namesake = |other: &&Source| other.name == source.name && other.key.is_some() && ppa.is_none();
    let namesakes = inputs
        .config()
        .apt
        .sources
        .iter()
        .take_while(|other| !std::ptr::eq(*other, source))
        .filter(is_namesake);
    let suffix =
        Some(namesakes.count()).filter(|count| *count > 0).map_or(String::new(), |count| format!("-{count}"));
    let names_its_key = text.as_ref().is_some_and(|text| text.contains("KEY_FILE"));
    let key_file = format!("{}/{stem}{suffix}.gpg", if names_its_key { KEY_RINGS } else { TRUSTED });
    ensure!(
        key.is_some() || !names_its_key,
        "{} names `$KEY_FILE`, and has neither `key` nor `keyid`",
        source.name
    );
    // The key comes first: a source without it would fail every update.
    let mut actions = Vec::from_iter(key.map(|key| key.write_to(&key_file)));
    let Some(text) = text else { return Ok(actions) };
    let text = fill_in(&mirrors.fill_in(&text)?, &[("key_file", &key_file)]);
    let path = format!("{}/{stem}.{}", source.folder, if is_deb822(&text) { "sources" } else { "list" });
    let planned = files.iter().rfind(|(other, _)| *other == path).map(|(_, text)| text.clone());
    let old = planned.unwrap_or_else(|| join_lines(inputs.context.root.text(&path).lines()));
    let new = match old.as_str() {
        _ if !source.appends || old.is_empty() => text,
        old if format!("\n{old}").contains(&format!("\n{text}")) => old.to_owned(),
        old => format!("{old}{}{text}", if is_deb822(&text) { "\n" } else { "" }),
    };
    files.push((path.clone(), new.clone()));
    actions.push(write(&path, new));
    Ok(actions)
}
