//! `bootcmd` and `runcmd`, with the scripts that run beside them.

use anyhow::Result;

use super::{Frequency, Inputs, Keys, Module, Step};
use crate::base::Secret;
use crate::base::yaml::Node;
use crate::plan::{Phase, Plan};
use crate::system::command::{UserCommand, quote_word};
use crate::userdata::ScriptKind;

const FOLDERS: &str = "/var/lib/cloud/scripts";

/// Each is one shell script, so `cd` and variables carry over and only the last status counts.
pub struct Commands {
    boot: Option<Secret>,
    run: Option<Secret>,
}

impl Module for Commands {
    const STEPS: &'static [Step] = &[
        Step { name: "bootcmd", phase: Phase::BootCommands, plan: at_boot },
        Step { name: "scripts", phase: Phase::Commands, plan: scripts },
        Step { name: "runcmd", phase: Phase::Commands, plan: runcmd },
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self { boot: script(keys, "bootcmd"), run: script(keys, "runcmd") }
    }
}

/// A script with a line missing could do harm, so one bad item costs them all.
fn script(keys: &mut Keys<'_>, key: &'static str) -> Option<Secret> {
    let lines = keys.each(key, |keys, name, node| {
        let words =
            |items: &[Node]| items.iter().map(|word| word.text().map(quote_word)).collect::<Option<Vec<_>>>();
        let line = node.text().map(str::to_owned).or_else(|| Some(words(node.list()?)?.join(" ")));
        if line.is_none() {
            keys.error(name, node, &format!("must be text or a list of words, so none of `{key}` is run"))
                .hint("put a command that has `: ` in it in quotes");
        }
        Some(line)
    });
    let lines: Vec<String> = lines.into_iter().collect::<Option<_>>()?;
    (!lines.is_empty()).then(|| Secret::new(format!("#!/bin/sh\n{}\n", lines.join("\n"))))
}

impl Commands {
    /// Whether a command that runs once has yet to, and may count on files that a reboot loses.
    pub fn are_due(inputs: &Inputs<'_>) -> bool {
        let scripts = inputs.user_data.scripts.iter().filter(|script| script.kind == ScriptKind::PerInstance);
        let runcmd = inputs.config().commands.run.as_ref().map(|_| "runcmd".to_owned());
        scripts
            .map(|script| script.name.clone())
            .chain(runcmd)
            .any(|name| Frequency::Instance.is_due(inputs, &name, Phase::Commands))
    }
}

fn at_boot(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let hooks = inputs.user_data.scripts.iter().filter(|script| script.kind == ScriptKind::Boothook);
    let hooks = hooks.map(|hook| UserCommand::script(&hook.name, hook.bytes.clone()));
    let bootcmd = inputs.config().commands.boot.clone().map(|script| UserCommand::script("bootcmd", script));
    hooks.chain(bootcmd).for_each(|command| plan.command(inputs, Frequency::Boot, command));
    Ok(())
}

/// In cloud-init's order: once, every boot, then every instance; the image's before the user's.
fn scripts(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    for (folder, kind, frequency) in [
        ("vendor", None, Frequency::Instance),
        ("per-once", Some(ScriptKind::PerOnce), Frequency::Once),
        ("per-boot", Some(ScriptKind::PerBoot), Frequency::Boot),
        ("per-instance", Some(ScriptKind::PerInstance), Frequency::Instance),
    ] {
        for name in root.list(format!("{FOLDERS}/{folder}")).into_iter().filter(|name| !name.starts_with('.'))
        {
            let path = format!("{FOLDERS}/{folder}/{name}");
            if root
                .metadata(&path)
                .is_ok_and(|found| found.is_some_and(|found| !found.is_dir && found.mode & 0o111 != 0))
            {
                plan.command(inputs, frequency, UserCommand::program(format!("{folder}-{name}"), [path]));
            }
        }
        for script in inputs.user_data.scripts.iter().filter(|script| Some(&script.kind) == kind.as_ref()) {
            plan.command(inputs, frequency, UserCommand::script(&script.name, script.bytes.clone()));
        }
    }
    Ok(())
}

fn runcmd(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if let Some(script) = &inputs.config().commands.run {
        plan.command(inputs, Frequency::Instance, UserCommand::script("runcmd", script.clone()));
    }
    Ok(())
}
