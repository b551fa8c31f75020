//! Timing processes, and printing the figures.

use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::scratch::Ran;
use crate::tools;

/// Runs a command that must succeed, and gives the time from its start to its exit.
pub fn time(command: &mut Command) -> Duration {
    let start = Instant::now();
    Ran::of(command).exits(0);
    start.elapsed()
}

/// Takes `count` samples after one that warms the caches.
pub fn sample<T>(count: usize, mut once: impl FnMut() -> T) -> Vec<T> {
    once();
    (0..count).map(|_| once()).collect()
}

/// Prints the median and the range, and gives the median.
pub fn report(what: &str, unit: &str, samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    samples.sort_by(f64::total_cmp);
    let count = samples.len();
    let (least, median, most) = (samples[0], samples[count / 2], samples[count - 1]);
    println!("  {what:<44} {median:>7.1} {unit} ({least:.1} to {most:.1}, {count} runs)");
    median
}

pub fn report_times(what: &str, samples: impl IntoIterator<Item = Duration>) -> f64 {
    report(what, "ms", samples.into_iter().map(milliseconds))
}

pub fn report_ratio(what: &str, ratio: f64, target: f64) {
    let verdict = if ratio <= target { "met" } else { "MISSED" };
    println!("  {what:<44} {ratio:>7.3}    (target {target}: {verdict})");
}

/// Prints the mean, and its standard error, which says how small a difference the samples can show.
pub fn report_mean(what: &str, samples: &[f64], target: f64) {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    report_ratio(what, mean, target);
    if samples.len() > 1 {
        let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0);
        println!("  {:<44} {:>7.3}", "  its standard error", (variance / count).sqrt());
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn cpu_of_children() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().cast_unsigned())
}

/// Asks GNU time, because a child of this process would inherit this process's own peak.
pub fn peak_mebibytes(command: &Command) -> f64 {
    let mut timed = tools::command("time");
    timed.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed.arg("--format=%M").arg(command.get_program()).args(command.get_args());
    let log = Ran::of(&mut timed).exits(0).err;
    log.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}
