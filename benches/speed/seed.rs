//! A NoCloud seed on an ISO image: the time to read it, and the memory to apply it.

use std::process::Command;

use crate::images::{Kind, make_image};
use crate::measure::{report, report_times, sample, time};
use crate::scratch::{Ran, Scratch};
use crate::tools;

const FILES: [(&str, &[u8]); 3] = [
    ("meta-data", include_bytes!("../../docs/examples/nocloud/meta-data")),
    ("network-config", include_bytes!("../../docs/examples/nocloud/network-config")),
    ("user-data", include_bytes!("../../docs/examples/nocloud/user-data")),
];

pub fn run() {
    let scratch = Scratch::new();
    let image = scratch.path("seed.iso");
    make_image(Kind::Iso, "cidata", &FILES, &image);
    let with_seed = |scratch: &Scratch, verb| {
        let mut command = scratch.command();
        command.args([verb, "--seed"]).arg(&image);
        command
    };
    report_times("fetch --seed seed.iso", sample(101, || time(&mut with_seed(&scratch, "fetch"))));
    report_times("apply, first boot", sample(11, || time(&mut with_seed(&Scratch::new(), "apply"))));
    report_times("apply, later boot", sample(31, || time(&mut with_seed(scratch.reboot(), "apply"))));
    if tools::available(&["time"]) {
        let peaks = sample(11, || peak_mebibytes(&with_seed(&Scratch::new(), "apply")));
        report("apply, first boot: peak memory", "MiB", peaks);
    }
}

/// Asks GNU time, because a child of this process would inherit this process's own peak.
fn peak_mebibytes(command: &Command) -> f64 {
    let mut timed = tools::command("time");
    timed.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed.arg("--format=%M").arg(command.get_program()).args(command.get_args());
    let log = Ran::of(&mut timed).exits(0).err;
    log.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}
