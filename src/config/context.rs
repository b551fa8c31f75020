//! What one run works on: the root, the machine, the settings and the deadline.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use anyhow::{Context as _, Result};
use slog::Logger;
use tokio::runtime::{Builder, Runtime};

use crate::base::{Deadline, log};
use crate::config::Config;
use crate::instance::AccountName;
use crate::network::render::Renderer;
use crate::system::{Machine, Root};

/// Choices made on the command line. They win over configuration.
#[derive(Default)]
pub struct Choices {
    pub provider: Option<String>,
    pub seed: Option<String>,
    pub token_file: Option<std::path::PathBuf>,
    pub user: Option<AccountName>,
    pub renderer: Option<&'static Renderer>,
    /// If there are any, only the steps with these names run.
    pub only: Vec<String>,
    /// Those steps run even if they are done.
    pub again: bool,
}

impl Choices {
    /// Whether these could make provisioning come out otherwise than it did in an earlier stage.
    pub fn change_the_outcome(&self) -> bool {
        self.seed.is_some() || self.user.is_some() || self.renderer.is_some() || !self.only.is_empty()
    }
}

pub struct Context {
    pub root: Root,
    pub machine: Machine,
    pub config: Config,
    pub choices: Choices,
    pub deadline: Cell<Deadline>,
    /// How far a server that throttles can move the deadline.
    pub last_deadline: Deadline,
    pub log: Logger,
    pub runtime: LazyRuntime,
}

impl Context {
    /// What turns every stage off, if anything does. The units test the same.
    pub fn off_switch(&self) -> Option<&'static str> {
        const FILE: &str = "/etc/firstlight/disabled";
        let is_on_cmdline = || self.machine.cmdline().values("firstlight").any(|value| value == "disabled");
        let file = self.root.exists(FILE).then_some(FILE);
        file.or_else(|| is_on_cmdline().then_some("`firstlight=disabled` on the kernel command line"))
    }

    pub fn deadline(&self) -> Deadline {
        self.deadline.get()
    }

    /// Moves the deadline, for a server that is alive and has asked us to come back. Says whether it could.
    pub fn wait_longer(&self) -> bool {
        const MORE: Duration = Duration::from_secs(60);
        let has_time = self.last_deadline.remaining() > MORE / 4;
        if has_time {
            self.deadline.set(self.deadline().max(self.last_deadline.within(MORE)));
        }
        has_time
    }

    /// For a wait that the platform imposes. It counts against neither the deadline nor the unit's limit.
    pub async fn off_the_clock<T>(&self, wait: impl Future<Output = T>) -> T {
        let left = self.deadline().remaining();
        let keep_unit_alive = async {
            loop {
                log::extend_unit_limit();
                tokio::time::sleep(Duration::from_secs(60)).await;
            }
        };
        let outcome = tokio::select! {
            outcome = wait => outcome,
            never = keep_unit_alive => never,
        };
        self.deadline.set(Deadline::after(left));
        outcome
    }
}

/// Started on first use, so that a run with nothing to wait for does not pay for it.
#[derive(Default)]
pub struct LazyRuntime(OnceCell<Runtime>);

impl LazyRuntime {
    pub fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        if let Some(runtime) = self.0.get() {
            return runtime.block_on(future);
        }
        let runtime = Builder::new_current_thread().enable_all().build().context("starting the runtime")?;
        self.0.get_or_init(|| runtime).block_on(future)
    }
}

impl Drop for LazyRuntime {
    fn drop(&mut self) {
        // A name lookup that outlived the deadline must not hold up the exit.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
