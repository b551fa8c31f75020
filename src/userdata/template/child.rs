//! Renders a template in a child process, with limits on its time and memory.
//!
//! Fuel bounds the number of operations, but one operation such as `[1] * 10**8 ~ ''` can use up
//! the memory or the stack, and that would end the agent before the owner has a key.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use nix::sys::resource::{Resource, setrlimit};

use super::{Job, Outcome};
use crate::base::{json, limits};

/// The name under which the binary starts itself to render.
const PROGRAM_NAME: &str = "firstlight-template";
/// The deep stack takes half of this.
const MEMORY_BYTES: u64 = 512 << 20;

/// Set by a program whose `main` calls [`serve`], and so can be its own child.
static CAN_SERVE: OnceLock<()> = OnceLock::new();

/// To be called first in `main`. Returns true if this process was such a child, and is to exit.
pub fn serve() -> bool {
    CAN_SERVE.get_or_init(|| ());
    if std::env::args_os().next().is_none_or(|name| name != PROGRAM_NAME) {
        return false;
    }
    for (resource, most) in [
        (Resource::RLIMIT_CPU, limits::TEMPLATE_TIME.as_secs()),
        (Resource::RLIMIT_DATA, MEMORY_BYTES),
        (Resource::RLIMIT_CORE, 0),
    ] {
        // It fails only where a lower limit is in force already.
        let _ = setrlimit(resource, most, most);
    }
    let mut given = Vec::new();
    if io::stdin().read_to_end(&mut given).is_ok()
        && let Ok(job) = json::from_slice(&given)
    {
        let _ = serde_json::to_writer(io::BufWriter::new(io::stdout()), &Job::run(&job));
    }
    true
}

/// `None` if rendering went past the limits.
pub(super) fn run(job: &Job) -> Option<Outcome> {
    // Fuel alone bounds these, so they outlive a template that used up the time.
    if only_prints_variables(&job.source) {
        return Some(job.run());
    }
    if job.spent.time >= limits::TEMPLATE_TIME {
        return None;
    }
    if CAN_SERVE.get().is_none() {
        return Some(job.run());
    }
    let mut command = Command::new("/proc/self/exe");
    command.arg0(PROGRAM_NAME).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Without `/proc`, as in a bare chroot, fuel is the only bound.
    let Ok(mut child) = command.spawn() else { return Some(job.run()) };
    let _ = child.stdin.take().map(|stdin| serde_json::to_writer(io::BufWriter::new(stdin), job));
    let answer = child.wait_with_output().ok().filter(|output| output.status.success())?.stdout;
    serde_json::from_slice(&answer).ok()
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
