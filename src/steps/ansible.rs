//! `ansible`: installs it, then runs `galaxy`, `pull` and `setup_controller`, up to the first failure.

use anyhow::Result;

use super::commands::{TOOL, run_tool, shell_line};
use super::packages::install_unless_found;
use super::reader::{is_boolean, word};
use super::{Inputs, Keys, Module, Step, line};
use crate::base::problem::has_errors;
use crate::base::yaml::is_word;
use crate::base::{Node, join_lines};
use crate::instance::AccountName;
use crate::plan::{Phase, Plan};
use crate::system::command::quote_word;

pub struct Ansible(Option<Run>);

struct Run {
    package: String,
    is_from_pip: bool,
    user: Option<AccountName>,
    lines: Vec<String>,
}

impl Module for Ansible {
    const STEPS: &'static [Step] =
        &[Step::new("ansible", Phase::DeferredFiles, 2, plan).modules(&["ansible"])];

    /// A run with a part missing could do harm, so one mistake costs all of it.
    fn read(keys: &mut Keys<'_>) -> Self {
        let earlier = keys.report.problems().len();
        let is_given = keys.take("ansible").is_some_and(|node| node.entries() != Some(&[]));
        let run = keys.section("ansible", read);
        Self(run.filter(|_| is_given && !has_errors(&keys.report.problems()[earlier..])))
    }
}

fn read(keys: &mut Keys<'_>) -> Option<Run> {
    let is_from_pip = keys.optional("install_method", "`distro` or `pip`", |node| {
        line(node).filter(|method| method == "distro" || method == "pip").map(|method| method == "pip")
    });
    let package = keys
        .optional("package_name", "a package's name", |node| word(node).filter(|it| !it.starts_with('-')));
    let mut lines = Vec::from_iter(
        keys.line("ansible_config").map(|path| format!("export ANSIBLE_CONFIG={}", quote_word(&path))),
    );
    let actions = keys.section("galaxy", |keys| {
        Some(keys.each("actions", |keys, name, node| {
            shell_line(node).or_else(|| keys.expected(name, node, "a list of words"))
        }))
    });
    lines.extend(actions.unwrap_or_default());
    lines.extend(keys.one_or_each("pull", |keys, name, node| {
        keys.within(name, node, |keys| {
            let url = text(keys, "url");
            let playbooks = match keys.take("playbook_names") {
                Some(names) => {
                    shell_line(names).or_else(|| keys.expected("playbook_names", names, "a list of names"))
                }
                None => text(keys, "playbook_name"),
            };
            let options = options(keys);
            Some(format!("ansible-pull --url={}{options} {}", url?, playbooks?))
        })
    }));
    keys.section("setup_controller", |keys| {
        lines.extend(keys.each("repositories", |keys, name, node| {
            let (source, path) =
                keys.within(name, node, |keys| text(keys, "source").zip(text(keys, "path")))?;
            Some(format!("[ -e {path}/.git ] || git clone -- {source} {path}"))
        }));
        lines.extend(keys.each("run_ansible", |keys, name, node| {
            keys.within(name, node, |keys| {
                let (folder, playbook) = (text(keys, "playbook_dir"), text(keys, "playbook_name"));
                let options = options(keys);
                Some(format!("(cd {} && ansible-playbook {}{options})", folder?, playbook?))
            })
        }));
        Some(())
    });
    Some(Run {
        package: package.unwrap_or("ansible".into()),
        is_from_pip: is_from_pip == Some(true),
        user: keys.optional("run_user", "an account's name", |node: &Node| line(node)?.parse().ok()),
        lines,
    })
}

/// A value that must be there, as one word for the shell.
fn text(keys: &mut Keys<'_>, key: &'static str) -> Option<String> {
    let text = keys.line(key);
    keys.required(key, text).map(|text| quote_word(&text))
}

/// Every other key is one of the program's long options.
fn options(keys: &mut Keys<'_>) -> String {
    let options = keys.rest().into_iter().filter_map(|entry| {
        let (name, node) = (entry.key.replace('_', "-"), &entry.value);
        match node.text() {
            _ if !is_word(&name) => keys.expected("...", node, "an option's name"),
            _ if is_boolean(node) => (node.boolean() == Some(true)).then(|| format!(" --{name}")),
            Some(value) => Some(format!(" --{name}={}", quote_word(value))),
            None => keys.expected(&entry.key, node, "text"),
        }
    });
    options.collect()
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let run = inputs.config().ansible.0.as_ref().filter(|_| inputs.engine.is_due(&TOOL.of("ansible")));
    let Some(Run { package, is_from_pip, user, lines }) = run else { return Ok(()) };
    let mut script =
        "set -e\nexport HOME=\"${HOME:-/root}\" LANG=\"${LANG:-C.UTF-8}\"\nPATH=$PATH:$HOME/.local/bin\n"
            .to_owned();
    if *is_from_pip {
        install_unless_found(inputs, plan, "ansible", "python3-pip", "pip3");
        let place = if user.is_some() { "--user " } else { "" };
        script += &format!(
            "command -v ansible >/dev/null || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install {place}{}\n",
            quote_word(package)
        );
    } else {
        install_unless_found(inputs, plan, "ansible", package, "ansible");
    }
    script += &join_lines(lines);
    if let Some(user) = user {
        script =
            format!("exec runuser -l {} -s /bin/sh -c {}\n", quote_word(user.as_str()), quote_word(&script));
    }
    run_tool(inputs, plan, "ansible", script);
    Ok(())
}
