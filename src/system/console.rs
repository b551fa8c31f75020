//! The machine's console.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use nix::libc::{O_NOCTTY, O_NONBLOCK};
use slog::{Logger, info};

use super::Machine;
use crate::base::{join_lines, log, one_line};

/// At boot, writes straight to it, as the journal would put a prefix on each line. By hand, logs.
pub fn show(machine: &Machine, log: &Logger, text: &str) {
    // A console that flow control has stopped must not stop the boot.
    let write = || {
        let mut console = File::options()
            .append(true)
            .custom_flags(O_NOCTTY | O_NONBLOCK)
            .open(machine.path("dev/console"))?;
        console.write_all(format!("\n{}", join_lines(text.lines().map(one_line))).as_bytes())
    };
    if !log::stderr_is_journal() || write().is_err() {
        text.lines().for_each(|line| info!(log, "{line}"));
    }
}
