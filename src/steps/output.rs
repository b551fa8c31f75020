//! `output`: where the output of commands goes, besides their own logs.

use anyhow::Result;

use super::{Inputs, Keys, Module, Step, line};
use crate::base::Node;
use crate::plan::{Action, FileWrite, Owner, Phase, Plan};
use crate::system::accounts;
use crate::system::output::Sink;

pub const CLOUD_INIT_LOG: &str = "/var/log/cloud-init-output.log";

/// For standard output and standard error.
type Sinks = [Option<Sink>; 2];

/// By cloud-init's stages.
#[derive(Default)]
pub struct Output {
    init: Option<Sinks>,
    config: Option<Sinks>,
    last: Option<Sinks>,
}

impl Module for Output {
    const STEPS: &'static [Step] = &[Step::new("output", Phase::BootCommands, 2, make_log)];

    fn read(keys: &mut Keys<'_>) -> Self {
        let section = keys.section("output", |keys| {
            let all = sinks(keys, "all");
            let [init, config, last] =
                ["init", "config", "final"].map(|stage| sinks(keys, stage).or(all.clone()));
            Some(Self { init, config, last })
        });
        section.unwrap_or_default()
    }
}

fn sinks(keys: &mut Keys<'_>, stage: &'static str) -> Option<Sinks> {
    keys.optional(stage, "`> FILE`, `>> FILE` or `| COMMAND`, or one each for output and errors", |node| {
        let given = match (node.list(), node.entries()) {
            (Some(items), _) => [items.first(), items.get(1)],
            (_, Some(_)) => [node.get("output"), node.get("error")],
            _ => [Some(node); 2],
        };
        let [output, errors] = given.map(|node| node.filter(|node| !node.is_null()));
        let errors = if errors.and_then(Node::text).map(str::trim) == Some("&1") { output } else { errors };
        let read = |node: Option<&Node>| node.map_or(Some(None), |node| sink(&line(node)?).map(Some));
        Some([read(output)?, read(errors)?])
    })
}

fn sink(text: &str) -> Option<Sink> {
    let target = text.trim_start_matches(['>', '|']);
    let (operator, target) = (&text[..text.len() - target.len()], target.trim().to_owned());
    match (operator, target.starts_with('/')) {
        ("|", _) if !target.is_empty() => Some(Sink::Pipe(target)),
        (">", true) => Some(Sink::Replace(target)),
        (">>" | "", true) => Some(Sink::Append(target)),
        _ => None,
    }
}

impl Output {
    /// For the commands of the step that is being planned, if the owner has said.
    pub fn given(&self, inputs: &Inputs<'_>) -> Option<&Sinks> {
        match inputs.engine.phase {
            Phase::Repositories => self.config.as_ref(),
            phase if phase.is_final() => self.last.as_ref(),
            _ => self.init.as_ref(),
        }
    }

    pub fn sinks(&self, inputs: &Inputs<'_>) -> Sinks {
        let usual = inputs.context.config.cloud_init_files.then(|| Sink::Append(CLOUD_INIT_LOG.into()));
        self.given(inputs).cloned().unwrap_or([usual.clone(), usual])
    }
}

/// Tools follow it from before the first command.
fn make_log(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    if inputs.context.config.cloud_init_files && !root.exists(CLOUD_INIT_LOG) {
        let owner = accounts::group_id(root, "adm").and_then(|_| Owner::parse("root:adm"));
        plan.summary = CLOUD_INIT_LOG.into();
        plan.task([Action::Write(FileWrite { owner, ..FileWrite::new(CLOUD_INIT_LOG, "", 0o640) })]);
    }
    Ok(())
}
