//! `wireguard`: tunnels that wg-quick brings up, and the commands that show that they work.

use anyhow::Result;

use super::commands::{TOOL, each_on_its_own, run_tool, shell_line};
use super::packages::install_unless_found;
use super::{Inputs, Keys, Module, Step, line};
use crate::base::Secret;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::Target;

const WORK: Work = Work::new("wireguard", Frequency::UserData);

#[derive(Default)]
pub struct Wireguard {
    tunnels: Vec<Tunnel>,
    probes: Vec<String>,
}

struct Tunnel {
    name: String,
    path: String,
    content: Secret,
}

impl Module for Wireguard {
    // Before `packages`, whose mirror may be at the far end.
    const STEPS: &'static [Step] =
        &[Step::new("wireguard", Phase::Repositories, 2, plan).modules(&["wireguard"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let section = keys.section("wireguard", |keys| {
            Some(Self {
                tunnels: keys.each("interfaces", |keys, name, node| keys.within(name, node, tunnel)),
                probes: keys.each("readinessprobe", |keys, name, node| {
                    shell_line(node).or_else(|| keys.expected(name, node, "a command"))
                }),
            })
        });
        section.unwrap_or_default()
    }
}

fn tunnel(keys: &mut Keys<'_>) -> Option<Tunnel> {
    let is_name = |name: &String| {
        name.len() <= 15 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let name = keys.optional("name", "an interface's name", |node| line(node).filter(is_name));
    let (path, content) = (keys.path("config_path"), keys.text("content").map(Secret::new));
    let (name, path, content) =
        (keys.required("name", name), keys.required("config_path", path), keys.required("content", content));
    Some(Tunnel { name: name?, path: path?, content: content? })
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Wireguard { tunnels, probes } = &inputs.config().wireguard;
    for Tunnel { name, path, content } in tunnels {
        plan.when_due(WORK.of(name).replacing(Target::file(path)), |plan| {
            plan.mention(path);
            Ok(vec![Action::write_unshown(path, content.expose(), 0o600)])
        });
    }
    if !tunnels.is_empty() && inputs.engine.is_due(&TOOL.of("wireguard")) {
        install_unless_found(inputs, plan, "wireguard", "wireguard-tools", "wg");
        let start = |Tunnel { name, .. }: &Tunnel| {
            format!("systemctl enable wg-quick@{name} && systemctl restart wg-quick@{name}")
        };
        let lines: Vec<String> = tunnels.iter().map(start).chain(probes.iter().cloned()).collect();
        run_tool(inputs, plan, "wireguard", each_on_its_own(&lines));
    }
    Ok(())
}
