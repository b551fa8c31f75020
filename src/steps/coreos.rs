//! `coreos.units`, and the addresses in `/etc/environment`: on every boot, as coreos-cloudinit did.

use anyhow::Result;

use super::{Inputs, Keys, Module, Step, commands, line};
use crate::base::{Secret, join_lines};
use crate::plan::{Action, Frequency, Phase, Plan};
use crate::system::command::{UserCommand, quote_word};
use crate::system::{Root, units};
use crate::userdata;

const NETWORK_KINDS: [&str; 3] = ["network", "netdev", "link"];
const KINDS: [&str; 10] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer", "slice"];
const COMMANDS: [&str; 7] =
    ["start", "stop", "restart", "reload", "try-restart", "reload-or-restart", "reload-or-try-restart"];
const MASK: &str = "/dev/null";

/// `None` without a `coreos` key.
pub struct CoreOs(Option<Vec<Unit>>);

struct Unit {
    name: String,
    content: Option<String>,
    /// Names and contents.
    drop_ins: Vec<(String, String)>,
    enable: bool,
    mask: Option<bool>,
    runtime: bool,
    command: Option<String>,
}

impl Module for CoreOs {
    const STEPS: &'static [Step] = &[
        Step::new("coreos-environment", Phase::Settings, 1, environment).keys(&["coreos"]),
        Step::new("coreos-units", Phase::Settings, 1, files).keys(&["coreos"]),
        Step::new("coreos-commands", Phase::Commands, 1, commands).keys(&["coreos"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(keys.section("coreos", |keys| {
            Some(keys.one_or_each("units", |keys, name, node| {
                let unit = keys.within(name, node, Unit::read);
                if node.entries().is_some() && node.get("name").is_none() {
                    keys.error(name, node, "has no `name`");
                }
                unit
            }))
        }))
    }
}

/// `name`, if it is a plain file name with one of these endings.
fn file_name(keys: &mut Keys<'_>, what: &str, endings: &[&str]) -> Option<String> {
    let is_plain = |name: &str| {
        name.len() < 256 && name.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.@\\".contains(c))
    };
    let has_ending = |name: &str| {
        name.rsplit_once('.').is_some_and(|(stem, ending)| !stem.is_empty() && endings.contains(&ending))
    };
    keys.value("name", what, |node| line(node).filter(|name| is_plain(name) && has_ending(name)))
}

impl Unit {
    fn read(keys: &mut Keys<'_>) -> Option<Self> {
        let name =
            file_name(keys, "a unit's name, such as `app.service`", &[&KINDS[..], &NETWORK_KINDS].concat());
        let drop_ins = keys.one_or_each("drop_ins", |keys, name, node| {
            let drop_in = keys.within(name, node, |keys| {
                file_name(keys, "a file name that ends in `.conf`", &["conf"]).zip(keys.text("content"))
            });
            if node.entries().is_some() && node.get("name").and(node.get("content")).is_none() {
                keys.error(name, node, "needs both `name` and `content`");
            }
            drop_in
        });
        Some(Self {
            drop_ins,
            content: keys.text("content").filter(|content| !content.is_empty()),
            enable: keys.boolean("enable").unwrap_or(false),
            mask: keys.boolean("mask"),
            runtime: keys.boolean("runtime").unwrap_or(false),
            command: keys.value("command", &format!("one of {}", COMMANDS.join(", ")), |node| {
                line(node).filter(|verb| COMMANDS.contains(&verb.as_str()))
            }),
            name: name?,
        })
    }

    fn is_network(&self) -> bool {
        self.name.rsplit('.').next().is_some_and(|kind| NETWORK_KINDS.contains(&kind))
    }

    /// Only what differs from the files that are there.
    fn changes(&self, root: &Root) -> Vec<Action> {
        let (top, folder) =
            (if self.runtime { "run" } else { "etc" }, if self.is_network() { "network" } else { "system" });
        let path = format!("/{top}/systemd/{folder}/{}", self.name);
        let link = root.link_target(&path);
        let is_masked = link.as_ref().is_some_and(|target| target == MASK);
        let write = |path: &str, text: &str| {
            (root.text(path) != text).then(|| Action::write_unshown(path, text, 0o644))
        };
        let mut actions = Vec::new();
        match (self.mask, &self.content) {
            (Some(true), _) => actions.extend(
                (!is_masked).then(|| Action::Link { place: path.as_str().into(), target: MASK.into() }),
            ),
            // Writing through the link would change its target.
            (_, Some(content)) if link.is_some() => actions.extend([
                Action::Remove(path.as_str().into()),
                Action::write_unshown(&path, content.as_str(), 0o644),
            ]),
            (_, Some(content)) => actions.extend(write(&path, content)),
            (Some(false), None) if is_masked => actions.push(Action::Remove(path.as_str().into())),
            _ => {}
        }
        actions.extend(
            self.drop_ins.iter().filter_map(|(name, content)| write(&format!("{path}.d/{name}"), content)),
        );
        actions
    }
}

fn environment(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if inputs.config().coreos.0.is_none() {
        return Ok(());
    }
    let addresses = userdata::coreos::addresses(inputs.instance);
    let ours: Vec<String> = addresses.iter().map(|(name, address)| format!("{name}={address}")).collect();
    if !ours.is_empty() {
        let is_replaced = |line: &str| ours.iter().any(|new| new.split('=').next() == line.split('=').next());
        let merge =
            |old: &str| join_lines(old.lines().filter(|line| !is_replaced(line))) + &join_lines(&ours);
        plan.summary = "/etc/environment".into();
        plan.task([Action::edit(&inputs.context.root, "/etc/environment", merge)?]);
    }
    Ok(())
}

fn files(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let (mut reload, mut restart_network) = (false, false);
    for unit in inputs.config().coreos.0.iter().flatten() {
        let changes = unit.changes(root);
        if !changes.is_empty() {
            *(if unit.is_network() { &mut restart_network } else { &mut reload }) = true;
            plan.mention(&unit.name);
            plan.task(changes);
        }
    }
    if reload && root.is_live() {
        plan.task([Action::attempt(&["systemctl", "daemon-reload"])]);
    }
    if restart_network && root.is_live() && units::is_active(root, "systemd-networkd.service") {
        plan.task([Action::attempt(&["systemctl", "--no-block", "try-restart", "systemd-networkd.service"])]);
    }
    Ok(())
}

fn commands(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let units = inputs.config().coreos.0.as_deref().unwrap_or_default();
    if let Some(script) = script(units, |unit| units::is_enabled(&inputs.context.root, unit)) {
        let command = UserCommand::script("coreos-units", Secret::new(script));
        commands::run(inputs, plan, commands::of_user(Frequency::Boot), command);
    }
    Ok(())
}

/// No job is waited for, since its unit may be ordered after Firstlight.
fn script(units: &[Unit], is_enabled: impl Fn(&str) -> bool) -> Option<String> {
    let units = || units.iter().filter(|unit| !unit.is_network());
    let to_enable = units().filter(|unit| unit.enable && unit.mask != Some(true) && !is_enabled(&unit.name));
    let enabling = to_enable.map(|unit| (if unit.runtime { "enable --runtime" } else { "enable" }, unit));
    let calls = enabling.chain(units().filter_map(|unit| Some((unit.command.as_deref()?, unit))));
    let lines = join_lines(calls.map(|(verb, unit)| {
        format!("systemctl --no-block {verb} -- {} || status=$?", quote_word(&unit.name))
    }));
    (!lines.is_empty()).then(|| format!("status=0\n{lines}exit $status\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Report;

    #[test]
    fn units_are_enabled_first_and_no_job_is_waited_for() {
        let text = "coreos: {units: [{name: a.service, command: start, enable: true}, {name: b.network, command: start},
            {name: c.timer, enable: true, runtime: true}]}";
        let mut report = Report::new("");
        let node = crate::base::yaml::parse_text(text, &mut report).unwrap();
        let units = CoreOs::read(&mut Keys::top(&node, &mut report)).0.unwrap();
        let expected = [
            "status=0",
            "systemctl --no-block enable --runtime -- 'c.timer' || status=$?",
            "systemctl --no-block start -- 'a.service' || status=$?",
            "exit $status",
        ];
        assert_eq!(script(&units, |unit| unit == "a.service"), Some(join_lines(expected)));
        assert_eq!(script(&units[1..], |_| true), None);
    }
}
