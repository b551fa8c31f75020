//! When a user's command runs.

use std::time::Duration;

use anyhow::{Result, anyhow};

use crate::plan::{Action, Phase, Plan};
use crate::state::Change;
use crate::steps::Inputs;
use crate::system::command::UserCommand;

/// A command that reboots the machine looks like one cut off by a crash, and must not loop for ever.
const MOST_TRIES: usize = 3;
/// For commands that hold up the network or sshd. Those of the final stage may take as long as they like.
const BOOT_LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Boot,
    Instance,
    /// Even a new instance does not repeat it.
    Once,
}

impl Frequency {
    pub fn is_due(self, inputs: &Inputs<'_>, name: &str, phase: Phase) -> bool {
        match self {
            Self::Boot => !inputs.state.this_boot.contains(&work(name)),
            Self::Instance => inputs.is_due_in(phase, &work(name)),
            Self::Once => !inputs.state.once.contains(&work(name)),
        }
    }
}

fn work(name: &str) -> String {
    format!("command:{name}")
}

impl Plan {
    /// Runs a command if it is due. Once it has run to its end it is not repeated, even if it failed.
    pub fn command(&mut self, inputs: &Inputs<'_>, frequency: Frequency, mut command: UserCommand) {
        if !frequency.is_due(inputs, &command.name, inputs.phase) {
            return;
        }
        if !inputs.context.root.is_live() {
            return self.mention(format!("{} waits for this root's own boot", command.name));
        }
        // The missing part may replace it, or shift the names by which finished scripts are known.
        if frequency != Frequency::Boot && inputs.user_data.is_incomplete {
            return self.mention(format!("{} waits for the missing include", command.name));
        }
        self.mention(&command.name);
        command.environment.extend(inputs.instance.id.clone().map(|id| ("INSTANCE_ID".to_owned(), id)));
        command.limit = (!inputs.phase.is_final()).then_some(BOOT_LIMIT);
        let work = work(&command.name);
        let done = Action::Record(match frequency {
            Frequency::Boot => {
                return self.task([Action::Record(Change::DoneThisBoot(work)), Action::Command(command)]);
            }
            Frequency::Instance => Change::Done(work.clone()),
            Frequency::Once => Change::DoneOnce(work.clone()),
        });
        match (1..=MOST_TRIES)
            .map(|count| format!("try-{count}:{work}"))
            .find(|attempt| !inputs.is_done(attempt))
        {
            Some(attempt) => {
                self.task([Action::Record(Change::Done(attempt)), Action::Command(command), done])
            }
            None => {
                self.task([done]);
                self.tasks.push(Err(anyhow!(
                    "{} was cut off {MOST_TRIES} times, and is not run again",
                    command.name
                )));
            }
        }
    }
}

impl Plan {
    /// Once for each instance: writes `files`, then runs `tools`, which wait for the root's own boot.
    pub fn write_then_activate(
        &mut self,
        inputs: &Inputs<'_>,
        work: &str,
        files: impl FnOnce(&mut Self) -> Result<Vec<Action>>,
        tools: impl FnOnce(&mut Self) -> Vec<Action>,
    ) -> Result<()> {
        let mut actions = Vec::new();
        if inputs.is_due(work) {
            actions = files(self)?;
            actions.push(Action::Record(Change::Done(work.into())));
        } else if !inputs.is_done(work) {
            return Ok(());
        }
        let activation = format!("{work}:active");
        if inputs.context.root.is_live() && !inputs.is_done(&activation) {
            actions.extend(tools(self));
            actions.push(Action::Record(Change::Done(activation)));
        }
        self.task(actions);
        Ok(())
    }
}
