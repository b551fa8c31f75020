//! `bootcmd` and `runcmd`, with the scripts that run beside them.

use std::time::Duration;

use anyhow::Result;

use super::module_lists::{is_same_name, under};
use super::reader::{is_boolean, is_number};
use super::{Inputs, Keys, Module, Step};
use crate::base::{Node, Secret};
use crate::plan::{Engine, Frequency, Phase, Plan, Work};
use crate::state::Progress;
use crate::system::command::{UserCommand, quote_word};
use crate::userdata::ScriptKind;

const FOLDERS: &str = "/var/lib/cloud/scripts";
/// For commands that hold up the network or sshd. Those of the final stage may take as long as they like.
const BOOT_LIMIT: Duration = Duration::from_secs(300);

/// The user's own commands and scripts.
pub const fn of_user(frequency: Frequency) -> Work {
    Work::new("command", frequency)
}

/// Commands that Firstlight puts together, such as those of a package manager.
pub const TOOL: Work = Work::new("tool", Frequency::UserData);

pub const AT_BOOT: Step = Step::new("bootcmd", Phase::BootCommands, 1, at_boot);

/// Each is one shell script, so `cd` and variables carry over and only the last status counts.
pub struct Commands {
    boot: Option<Secret>,
    run: Option<Secret>,
}

impl Module for Commands {
    const STEPS: &'static [Step] = &[
        AT_BOOT,
        Step::new("scripts", Phase::Commands, 1, scripts).keys(&[
            "scripts_vendor",
            "scripts_per_once",
            "scripts_per_boot",
            "scripts_per_instance",
            "scripts_user",
        ]),
        Step::new("runcmd", Phase::Commands, 1, runcmd).modules(&["runcmd", "scripts_user"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self { boot: script(keys, "bootcmd"), run: script(keys, "runcmd") }
    }
}

/// Text as it is, or a list with each item as one word.
pub fn shell_line(node: &Node) -> Option<String> {
    let words = || node.list()?.iter().map(|word| word.text().map(quote_word)).collect::<Option<Vec<_>>>();
    node.text().map(str::to_owned).or_else(|| Some(words()?.join(" ")))
}

/// A script that runs each of these lines in a shell of its own, and fails if any did.
pub fn each_on_its_own(lines: &[String]) -> String {
    let lines = lines.iter().map(|line| format!("/bin/sh -c {} || status=$?\n", quote_word(line)));
    format!("status=0\n{}exit $status\n", lines.collect::<String>())
}

/// Plans a script that Firstlight has put together.
pub fn run_tool(inputs: &Inputs<'_>, plan: &mut Plan, name: &str, script: String) {
    run(inputs, plan, TOOL, UserCommand::script(name, Secret::new(script)));
}

/// A script with a line missing could do harm, so one bad item costs them all.
fn script(keys: &mut Keys<'_>, key: &'static str) -> Option<Secret> {
    let lines = keys.each(key, |keys, name, node| {
        let line = shell_line(node);
        if line.is_none() {
            keys.error(name, node, &format!("must be text or a list of words, so none of `{key}` is run"))
                .hint("put a command that has `: ` in it in quotes");
        }
        if is_boolean(node) || is_number(node) {
            keys.unportable(name, node, "is not text to YAML").hint("put it in quotes");
        }
        Some(line)
    });
    let lines: Vec<String> = lines.into_iter().collect::<Option<_>>()?;
    (!lines.is_empty()).then(|| Secret::new(format!("#!/bin/sh\n{}\n", lines.join("\n"))))
}

impl Commands {
    pub fn has_bootcmd(&self) -> bool {
        self.boot.is_some()
    }

    /// Whether a command that runs once has yet to, and may count on files that a reboot loses.
    pub fn are_due(inputs: &Inputs<'_>) -> bool {
        let scripts = inputs.user_data.scripts.iter().filter(|script| script.kind == ScriptKind::PerInstance);
        let runcmd = inputs.config().commands.run.as_ref().map(|_| "runcmd".to_owned());
        scripts.map(|script| script.name.clone()).chain(runcmd).any(|name| {
            Engine { phase: Phase::Commands, ..inputs.engine }.is_due(&of_user(Frequency::UserData).of(name))
        })
    }
}

fn at_boot<'a>(inputs: &Inputs<'a>, plan: &mut Plan<'a>) -> Result<()> {
    let hooks = inputs.user_data.scripts.iter().filter(|script| script.kind == ScriptKind::Boothook);
    let hooks = hooks.map(|hook| UserCommand::script(&hook.name, hook.bytes.clone()));
    hooks.for_each(|hook| run(inputs, plan, of_user(Frequency::Boot), hook));
    if let Some(script) = &inputs.config().commands.boot {
        under(&["bootcmd"], "bootcmd", inputs, plan, &|inputs, plan| {
            run(inputs, plan, of_user(Frequency::Boot), UserCommand::script("bootcmd", script.clone()));
        });
    }
    Ok(())
}

/// In cloud-init's order: once, every boot, then every instance; the image's before the user's.
fn scripts<'a>(inputs: &Inputs<'a>, plan: &mut Plan<'a>) -> Result<()> {
    let (root, only) = (&inputs.context.root, &inputs.context.choices.only);
    let mut plan_all = |module: &str, frequency, commands: Vec<UserCommand>| {
        if only.is_empty()
            || only.iter().any(|name| is_same_name(name, "scripts") || is_same_name(name, module))
        {
            under(
                &[module],
                &commands.first().map_or(String::new(), |first| first.name.clone()),
                inputs,
                plan,
                &|inputs, plan| {
                    commands
                        .iter()
                        .for_each(|command| run(inputs, plan, of_user(frequency), command.clone()));
                },
            );
        }
    };
    let mut of_image = Vec::new();
    for (folder, kind, frequency) in [
        ("vendor", None, Frequency::UserData),
        ("per-once", Some(ScriptKind::PerOnce), Frequency::Once),
        ("per-boot", Some(ScriptKind::PerBoot), Frequency::Boot),
        ("per-instance", Some(ScriptKind::PerInstance), Frequency::UserData),
    ] {
        let mut commands = Vec::new();
        for name in root.list(format!("{FOLDERS}/{folder}")) {
            let path = format!("{FOLDERS}/{folder}/{name}");
            let found = root.metadata(&path).ok().flatten();
            if !name.starts_with('.') && found.is_some_and(|found| !found.is_dir && found.mode & 0o111 != 0) {
                let name = of_image.push_mut(format!("{folder}-{name}"));
                commands.push(UserCommand::program(name.as_str(), [path]));
            }
        }
        let module = format!("scripts_{}", folder.replace('-', "_"));
        plan_all(&module, frequency, commands);
        let of_user =
            inputs.user_data.scripts.iter().filter(|script| Some(script.kind) == kind).map(|script| {
                // No script's own name has a `+`.
                let name = script.name.clone() + if of_image.contains(&script.name) { "+user" } else { "" };
                UserCommand::script(name, script.bytes.clone())
            });
        let module = if kind == Some(ScriptKind::PerInstance) { "scripts_user" } else { &module };
        plan_all(module, frequency, of_user.collect());
    }
    Ok(())
}

fn runcmd(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if let Some(script) = &inputs.config().commands.run {
        run(inputs, plan, of_user(Frequency::UserData), UserCommand::script("runcmd", script.clone()));
    }
    Ok(())
}

/// Plans a command of this kind, under its name, if it is due and can run now.
pub fn run(inputs: &Inputs<'_>, plan: &mut Plan, kind: Work, mut command: UserCommand) {
    let work = kind.of(&command.name);
    if !inputs.engine.is_due(&work) {
        return;
    }
    if !inputs.context.root.is_live() {
        return plan.mention(format!("{} waits for this root's own boot", command.name));
    }
    // The missing part may replace it, or shift the names by which finished scripts are known.
    if !matches!(work.frequency, Frequency::Boot | Frequency::OnChange) && inputs.user_data.is_incomplete {
        return plan.mention(format!("{} waits for the missing include", command.name));
    }
    plan.mention(&command.name);
    command.environment.extend(inputs.instance.id.clone().map(|id| ("INSTANCE_ID".to_owned(), id)));
    command.sinks = inputs.config().output.sinks(inputs);
    command.shows_failure = inputs.config().output.given(inputs).is_none();
    command.limit = (!inputs.engine.phase.is_final()).then_some(BOOT_LIMIT);
    let has_namesake = [TOOL, of_user(Frequency::Once), of_user(Frequency::Boot)].into_iter().any(|other| {
        other.key.kind != work.key.kind
            && *inputs.engine.progress(&other.of(&command.name)) != Progress::NotStarted
    });
    if has_namesake {
        command.file_name += &format!("+{}", work.key.kind);
    }
    plan.command(work, command);
}
