//! The shipped binary, cut off or starved at every point. Each test compares with an undisturbed run.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod account_tools;
mod case;
mod disks;
mod format;
mod kills;
mod picture;
mod power_cuts;
mod state;
mod upgrade;

/// The points to try out of `1..=count`: all with `CRASH_SWEEP=full`, or else every `stride`th.
fn points(count: usize, stride: usize) -> impl Iterator<Item = usize> {
    let is_full = std::env::var("CRASH_SWEEP").is_ok_and(|sweep| sweep == "full");
    (1..=count).step_by(if is_full { 1 } else { stride })
}
