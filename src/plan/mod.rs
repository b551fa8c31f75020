//! Intended changes, as data. A planner may read the root, and has no means to change it.
//!
//! Each step is planned just before it is carried out, so that it sees what earlier steps did.

mod account;
mod action;
pub mod host_keys;
mod hostname;
mod injected_files;
mod keys;
pub mod network;
pub mod password;
mod sshd;
mod timezone;

use anyhow::Result;

pub use action::{Action, Directory, FileWrite, Owner};

use crate::context::Context;
use crate::instance::Instance;
use crate::problem::Problem;
use crate::state::{Change, Current, Owned};
use crate::system::accounts::AccountName;
use crate::system::os_release::Distribution;

pub struct Step {
    pub name: &'static str,
    pub plan: fn(&Inputs<'_>, &mut Plan) -> Result<()>,
}

/// The steps that make the machine reachable, in order. Each succeeds or fails on its own.
/// The account is first: a file injected into its home would otherwise leave that home to root.
pub const PROVISIONING: &[Step] = &[
    account::STEP,
    injected_files::STEP,
    hostname::STEP,
    network::STEP,
    keys::STEP,
    password::STEP,
    host_keys::STEP,
    timezone::STEP,
];

pub struct Inputs<'a> {
    pub context: &'a Context,
    pub distribution: &'a Distribution,
    pub instance: &'a Instance,
    pub current: &'a Current,
    pub owned: &'a Owned,
}

impl Inputs<'_> {
    /// Who gets the platform's keys.
    pub fn default_user(&self) -> Result<AccountName> {
        let named = [
            &self.context.choices.user,
            &self.current.user,
            &self.instance.admin_user,
            &self.context.config.user,
        ];
        match named.into_iter().flatten().next() {
            Some(user) => Ok(user.clone()),
            None => self.distribution.usual_user().parse().map_err(anyhow::Error::msg),
        }
    }

    pub fn is_done(&self, work: &str) -> bool {
        self.current.done.contains(work)
    }
}

/// What one step will do. The first action that fails ends its task, and the other tasks go on.
#[derive(Debug, Default)]
pub struct Plan {
    pub summary: String,
    pub tasks: Vec<Result<Vec<Action>>>,
    pub problems: Vec<Problem>,
}

impl Plan {
    pub fn task(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.tasks.push(Ok(actions.into_iter().collect()));
    }

    /// A task that is done once for each instance, under the name `work`.
    pub fn once(&mut self, work: impl Into<String>, actions: impl IntoIterator<Item = Action>) {
        self.task(actions.into_iter().chain([Action::Record(Change::Done(work.into()))]));
    }
}
