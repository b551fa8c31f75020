//! A NoCloud seed on an ISO image: the time, CPU and memory that it takes, and the binary's size.

use std::fs;
use std::path::Path;

use crate::images::{Kind, make_image};
use crate::measure::{cpu_of_children, peak_mebibytes, report, report_times, sample, time};
use crate::scratch::Scratch;
use crate::tools;

const FILES: [(&str, &[u8]); 3] = [
    ("meta-data", include_bytes!("../../docs/examples/nocloud/meta-data")),
    ("network-config", include_bytes!("../../docs/examples/nocloud/network-config")),
    ("user-data", include_bytes!("../../docs/examples/nocloud/user-data")),
];
const EXAMPLE_MAC: &str = "52:54:00:12:34:56";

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
    later_boot_cpu(&image);
    if tools::available(&["time"]) {
        let peaks = sample(11, || peak_mebibytes(&with_seed(&Scratch::new(), "apply")));
        report("apply, first boot: peak memory", "MiB", peaks);
    }
    if tools::available(&["strip"]) {
        let stripped = scratch.path("stripped");
        tools::run(tools::command("strip").arg("-o").arg(&stripped).arg(scratch.command().get_program()));
        let megabytes = fs::metadata(stripped).unwrap().len() as f64 / 1e6;
        println!("  {:<44} {megabytes:>7.2} MB", "stripped binary");
    }
}

/// As at boot, the disc is found by its label. The units would run only the early stage.
fn later_boot_cpu(image: &Path) {
    let scratch = Scratch::new();
    fs::copy(image, scratch.device("sr0")).unwrap();
    scratch.nic("eth0", EXAMPLE_MAC).run(&["apply"]).clean();
    let cpu = |args: &[&str]| {
        let before = cpu_of_children();
        scratch.run(args).clean();
        cpu_of_children() - before
    };
    let boots = sample(31, || {
        scratch.reboot();
        let together = cpu(&["apply"]);
        scratch.reboot();
        (together, ["early", "online", "final"].map(|stage| cpu(&["apply", "--stage", stage])))
    });
    report_times("later boot's CPU: as the units run it", boots.iter().map(|(_, stages)| stages[0]));
    report_times("  all stages in one process", boots.iter().map(|(together, _)| *together));
    report_times("  a process forced for each stage", boots.iter().map(|(_, stages)| stages.iter().sum()));
}
