//! `snap`, and the snaps in `packages`.

use anyhow::Result;

use super::commands::{each_on_its_own, run_tool, shell_line};
use super::packages::has_program;
use super::{Inputs, Keys, Module, Step};
use crate::base::Node;
use crate::base::yaml::Value;
use crate::plan::{Phase, Plan};
use crate::system::command::quote_word;

/// snapd refuses all work until it has installed the image's own snaps.
const AWAIT_SEED: &str = "snap wait system seed.loaded || exit\n";
const ASSERTIONS: &str = "/run/firstlight/scripts/snap.assertions";

/// Shell commands.
pub struct Snap(Vec<String>);

impl Module for Snap {
    // After `packages`, which may bring snapd.
    const STEPS: &'static [Step] = &[
        Step::new("snap", Phase::Packages, 2, commands).modules(&["snap"]),
        Step::new("snap-packages", Phase::Packages, 2, packages)
            .modules(&["package_update_upgrade_install"])
            .keys(&["packages"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let section = keys.section("snap", |keys| {
            let assertions = in_order(keys, "assertions", "text", |node| node.text().map(str::to_owned));
            let text = quote_word(&assertions.join("\n"));
            let acknowledge = (!assertions.is_empty())
                .then(|| format!("printf %s {text} >{ASSERTIONS} && snap ack {ASSERTIONS}"));
            Some(
                acknowledge
                    .into_iter()
                    .chain(in_order(keys, "commands", "text or a list of words", command))
                    .collect(),
            )
        });
        Self(section.unwrap_or_default())
    }
}

/// A list, or a mapping in the order of its keys.
fn in_order(
    keys: &mut Keys<'_>,
    key: &'static str,
    what: &str,
    read: fn(&Node) -> Option<String>,
) -> Vec<String> {
    if keys.take(key).is_none_or(|node| node.entries().is_none()) {
        return keys.each(key, |keys, name, node| read(node).or_else(|| keys.expected(name, node, what)));
    }
    let mut members = keys.members(key, |keys, path, name, node| {
        Some((name.parse::<u64>().ok(), name, read(node).or_else(|| keys.expected(path, node, what))?))
    });
    members.sort();
    members.into_iter().map(|(.., value)| value).collect()
}

/// A list of words is for `snap`, unless it starts with null.
fn command(node: &Node) -> Option<String> {
    match node.list() {
        Some([first, rest @ ..]) if first.is_null() => {
            shell_line(&Node { value: Value::List(rest.to_vec()), ..Node::NULL })
        }
        Some([first, ..]) if first.text() != Some("snap") => Some(format!("snap {}", shell_line(node)?)),
        _ => shell_line(node),
    }
}

fn run(inputs: &Inputs<'_>, plan: &mut Plan, name: &str, lines: &[String]) {
    if !lines.is_empty() {
        run_tool(inputs, plan, name, AWAIT_SEED.to_owned() + &each_on_its_own(lines));
    }
}

fn commands(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    run(inputs, plan, "snap", &inputs.config().snap.0);
    Ok(())
}

fn packages(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let packages = &inputs.config().packages;
    let refreshes = packages.upgrade && inputs.distribution.id == "ubuntu" && has_program(inputs, "snap");
    let install = |words: &Vec<String>| {
        words.iter().fold("snap install".into(), |line: String, word| line + " " + &quote_word(word))
    };
    let lines: Vec<String> = refreshes
        .then(|| "snap refresh".into())
        .into_iter()
        .chain(packages.snaps.iter().map(install))
        .collect();
    run(inputs, plan, "snap-install", &lines);
    Ok(())
}
