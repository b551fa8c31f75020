//! Times the release binary as a whole process. `make bench BENCH=azure` picks benchmarks by name.

#[path = "../../tests/support/mod.rs"]
mod support;
use support::{openchami as chami, *};

#[allow(dead_code, unused_imports, reason = "the boot tests use the rest")]
#[path = "../../tests/boot/harness/mod.rs"]
mod harness;

#[path = "../../tests/boot/azure_lab.rs"]
mod azure_lab;

mod azure;
mod boot;
mod growth;
mod measure;
mod network;
mod on_clouds;
mod openchami;
mod seed;
mod storm;

use std::env;
use std::process::ExitCode;

use nix::unistd::geteuid;

const BENCHMARKS: &[(&str, fn())] = &[
    ("azure", azure::run),
    ("clouds", on_clouds::run),
    ("growth", growth::run),
    ("network", network::run),
    ("openchami", openchami::run),
    ("seed", seed::run),
    ("storm", storm::run),
];
/// Names the one benchmark that a child process runs.
const CHILD: &str = "FIRSTLIGHT_BENCHMARK";

fn main() -> ExitCode {
    if let Ok(wanted) = env::var(CHILD) {
        let (_, run) = BENCHMARKS.iter().find(|(name, _)| *name == wanted).unwrap();
        namespace::in_namespace(run);
        return ExitCode::SUCCESS;
    }
    // Cargo adds `--bench`.
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    // It takes minutes and real root, and enters its namespace only once the guest is built.
    if filter == "boot" {
        boot::run();
        return ExitCode::SUCCESS;
    }
    let names = BENCHMARKS.iter().map(|(name, _)| *name);
    let chosen: Vec<_> = names.clone().filter(|name| name.contains(&filter)).collect();
    if chosen.is_empty() {
        eprintln!("no benchmark matches {filter:?}; there are {:?} and \"boot\"", names.collect::<Vec<_>>());
        return ExitCode::FAILURE;
    }
    let failures = chosen.into_iter().filter(|name| !run_in_child(name)).count();
    ExitCode::from(u8::from(failures > 0))
}

/// Each benchmark gets a process and namespaces of its own, in which an ordinary user is root.
fn run_in_child(name: &str) -> bool {
    println!("\n{name}");
    let mut child = tools::command("unshare");
    child.arg(if geteuid().is_root() { "-nm" } else { "-rnm" }).arg(env::current_exe().unwrap());
    child.env(CHILD, name).status().expect("running unshare").success()
}
