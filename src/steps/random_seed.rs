//! `random_seed`: data for the kernel's generator, before any key is made.

use anyhow::Result;

use super::packages::has_program;
use super::{Inputs, Keys, Module, Step, commands};
use crate::base::Secret;
use crate::plan::{Action, Exec, Frequency, Phase, Plan, Work};
use crate::steps::write_files::decoded;
use crate::system::command::UserCommand;

pub const STEP: Step = Step::new("random-seed", Phase::BootCommands, 2, plan).modules(&["seed_random"]);
const WORK: Work = Work::new("random-seed", Frequency::UserData);

#[derive(Default)]
pub struct RandomSeed {
    file: String,
    data: Option<Secret>,
    command: Vec<String>,
    is_command_required: bool,
}

impl Module for RandomSeed {
    const STEPS: &'static [Step] = &[STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        let section = keys.section("random_seed", |keys| {
            let command = keys.each("command", |keys, name, node| {
                node.text().map(str::to_owned).or_else(|| keys.expected(name, node, "a word"))
            });
            let is_command_required = keys.boolean("command_required") == Some(true);
            if is_command_required {
                keys.required("command", Some(()));
            }
            let file = keys.path("file").unwrap_or("/dev/urandom".into());
            Some(Self {
                file,
                data: decoded(keys, "data", &mut 0).map(Secret::new),
                command,
                is_command_required,
            })
        });
        section.unwrap_or_default()
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let RandomSeed { file, data, command, is_command_required } = &inputs.config().random_seed;
    if let Some(data) = data.as_ref().filter(|_| inputs.context.root.is_live()) {
        plan.when_due(WORK, |plan| {
            plan.mention(file);
            let append = Exec::new(&["sh", "-c", r#"mkdir -p "${0%/*}/" && umask 077 && cat >>"$0""#, file]);
            Ok(vec![Action::Exec(Exec { input: data.clone(), ..append })])
        });
    }
    if command.first().is_some_and(|program| *is_command_required || has_program(inputs, program)) {
        let mut command = UserCommand::program("random-seed", command);
        command.environment.push(("RANDOM_SEED_FILE".into(), file.clone()));
        commands::run(inputs, plan, commands::TOOL, command);
    }
    Ok(())
}
