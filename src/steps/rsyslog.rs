//! `rsyslog`: rules, and the servers that get the logs.

use anyhow::Result;
use indexmap::IndexMap;

use super::commands::run_tool;
use super::packages::{has_program, install_for};
use super::reader::is_file_name;
use super::{Inputs, Keys, Module, Step, commands, line};
use crate::base::Node;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::{Target, units};

const WORK: Work = Work::new("rsyslog", Frequency::UserData);
const UNIT: &str = "rsyslog.service";

#[derive(Default)]
pub struct Rsyslog {
    /// By path.
    files: IndexMap<String, String>,
    reload: Option<String>,
    /// The packages to install, and the program that shows that there is no need.
    install: Option<(Vec<String>, String)>,
}

impl Module for Rsyslog {
    const STEPS: &'static [Step] = &[
        Step::new("rsyslog", Phase::Settings, 2, configure)
            .modules(&["rsyslog"])
            .keys(&["rsyslog_dir", "rsyslog_filename"]),
        Step::new("rsyslog-start", Phase::Packages, 2, start).modules(&["rsyslog"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        // The older form is a bare list of rules.
        if keys.take("rsyslog").is_some_and(|node| node.list().is_some()) {
            return Self {
                files: files(keys, ["rsyslog", "rsyslog_dir", "rsyslog_filename"], None),
                ..Self::default()
            };
        }
        let section = keys.section("rsyslog", |keys| {
            let remotes = keys.members("remotes", |keys, path, name, node| {
                let text = line(node).filter(|_| !name.contains(char::is_control));
                let rule = text
                    .and_then(|text| if text.is_empty() { Some(String::new()) } else { remote(&text, name) });
                rule.or_else(|| keys.expected(path, node, "`[FILTER] [@|@@]HOST[:PORT]`"))
            });
            let reload = keys.optional("service_reload_command", "`auto` or a command", commands::shell_line);
            let (packages, program) = (keys.words("packages"), keys.line("check_exe"));
            let packages = if packages.is_empty() { vec!["rsyslog".into()] } else { packages };
            Some(Self {
                files: files(keys, ["configs", "config_dir", "config_filename"], Some(remotes.concat())),
                reload: reload.filter(|command| command != "auto"),
                install: (keys.boolean("install_rsyslog") == Some(true))
                    .then(|| (packages, program.unwrap_or("rsyslogd".into()))),
            })
        });
        section.unwrap_or_default()
    }
}

fn files(
    keys: &mut Keys<'_>,
    [list, folder, name]: [&'static str; 3],
    remotes: Option<String>,
) -> IndexMap<String, String> {
    let file_name = |node: &Node| line(node).filter(|name| is_file_name(name));
    let folder = keys.path(folder).unwrap_or("/etc/rsyslog.d".into());
    let usual = keys.optional(name, "a file's name", file_name).unwrap_or("20-cloud-config.conf".into());
    let given = keys.each(list, |keys, path, node| match node.text() {
        Some(rules) => Some((None, rules.to_owned())),
        None => keys.within(path, node, |keys| {
            let (name, content) =
                (keys.optional("filename", "a file's name", file_name), keys.text("content"));
            Some((name, keys.required("content", content)?))
        }),
    });
    let mut files = IndexMap::<String, String>::new();
    for (name, rules) in
        given.into_iter().chain(remotes.filter(|rules| !rules.is_empty()).map(|rules| (None, rules)))
    {
        let path = format!("{}/{}", folder.trim_end_matches('/'), name.as_ref().unwrap_or(&usual));
        *files.entry(path).or_default() += &format!("{}\n", rules.trim_end_matches('\n'));
    }
    files
}

/// A host alone gets every message, over UDP.
fn remote(text: &str, name: &str) -> Option<String> {
    let (filter, host) = match text.split('#').next()?.split_whitespace().collect::<Vec<_>>()[..] {
        [host] => ("*.*", host),
        [filter, host] => (filter, host),
        _ => return None,
    };
    let protocol = if host.starts_with('@') { "" } else { "@" };
    (!host.trim_start_matches('@').is_empty()).then(|| format!("{filter} {protocol}{host} # {name}\n"))
}

fn configure(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Rsyslog { files, reload, .. } = &inputs.config().rsyslog;
    if files.is_empty() {
        return Ok(());
    }
    plan.when_due(WORK.replacing(Target::Files(files.keys().cloned().collect())), |plan| {
        let changed = plan.engine.changed_by_owner(&WORK);
        let files = files.iter().filter(|(path, _)| !changed.contains(path));
        files.clone().for_each(|(path, _)| plan.mention(path));
        Ok(files.map(|(path, rules)| Action::write_unshown(path, rules.as_str(), 0o644)).collect())
    });
    if reload.is_none() && units::is_installed(&inputs.context.root, UNIT) {
        // It reads its rules only as it starts.
        inputs.activate(plan, &WORK, |_| {
            vec![Action::attempt(&["systemctl", "--no-block", "try-restart", UNIT])]
        });
    }
    Ok(())
}

fn start(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Rsyslog { files, reload, install } = &inputs.config().rsyslog;
    if let Some((packages, _)) = install.as_ref().filter(|(_, program)| !has_program(inputs, program)) {
        install_for(inputs, plan, "rsyslog", &packages.iter().map(String::as_str).collect::<Vec<_>>());
    }
    if let Some(command) = reload.clone().filter(|_| !files.is_empty()) {
        run_tool(inputs, plan, "rsyslog-reload", command);
    }
    Ok(())
}
