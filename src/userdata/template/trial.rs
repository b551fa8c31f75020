//! Tries a template in a child process first.
//!
//! Fuel bounds the number of operations, but one operation such as `[1] * 10**8 ~ ''` can use up
//! the memory or the stack, and that would end the agent before the owner has a key.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use nix::sys::resource::{Resource, setrlimit};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The name under which the binary starts itself for a trial.
const PROGRAM_NAME: &str = "firstlight-template-trial";
const CPU_SECONDS: u64 = 3;
/// The deep stack takes half of this.
const MEMORY_BYTES: u64 = 512 << 20;

/// Set by a program whose `main` calls [`serve`], and so can be its own child.
static CAN_SERVE: OnceLock<()> = OnceLock::new();

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub source: String,
    pub variables: Map<String, Value>,
    pub unknown_variables: bool,
}

/// To be called first in `main`. Returns true if this process was a trial, and is to exit.
pub fn serve() -> bool {
    CAN_SERVE.get_or_init(|| ());
    if std::env::args_os().next().is_none_or(|name| name != PROGRAM_NAME) {
        return false;
    }
    for (resource, most) in [
        (Resource::RLIMIT_CPU, CPU_SECONDS),
        (Resource::RLIMIT_DATA, MEMORY_BYTES),
        (Resource::RLIMIT_CORE, 0),
    ] {
        // It fails only where a lower limit is in force already.
        let _ = setrlimit(resource, most, most);
    }
    if let Ok(job) = serde_json::from_reader(io::stdin().lock()) {
        super::on_deep_stack(|| drop(super::evaluate(&job)));
    }
    true
}

/// Whether rendering ends within the limits. Whether it succeeds is another matter.
pub(super) fn is_bounded(job: &Job) -> bool {
    if CAN_SERVE.get().is_none() || only_prints_variables(&job.source) {
        return true;
    }
    let mut trial = Command::new("/proc/self/exe");
    trial.arg0(PROGRAM_NAME).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // Without `/proc`, as in a bare chroot, fuel is the only bound.
    let Ok(mut child) = trial.spawn() else { return true };
    let _ = child.stdin.take().map(|stdin| serde_json::to_writer(io::BufWriter::new(stdin), job));
    child.wait().is_ok_and(|status| status.success())
}

/// Most templates do no more, and need no process.
fn only_prints_variables(source: &str) -> bool {
    let is_path =
        |expression: &str| expression.chars().all(|c| c.is_ascii_alphanumeric() || " _.".contains(c));
    !source.contains("{%")
        && source
            .split("{{")
            .skip(1)
            .all(|rest| rest.split_once("}}").is_some_and(|(expression, _)| is_path(expression)))
}
