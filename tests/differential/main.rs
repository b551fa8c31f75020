//! The same input for cloud-init's libraries and for Firstlight. Run by `make test-differential`.

mod messages;
mod schema;
#[path = "../support/mod.rs"]
mod support;
mod templates;
mod yaml;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value as Json;

/// What `reference.py` answers for each input.
fn reference(question: &str, inputs: &[impl serde::Serialize]) -> Vec<Json> {
    let home = || PathBuf::from(env::var_os("HOME").unwrap()).join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
    let python = cache.join("firstlight/cloud-init/bin/python");
    assert!(python.exists(), "run benches/cloud-init first");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential/reference.py");
    let mut command = Command::new("unshare");
    command.arg("-rn").arg(python).args([script, question]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    serde_json::to_writer(std::io::BufWriter::new(child.stdin.take().unwrap()), inputs).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

/// The files in the folder `SAMPLES`, if that is set.
fn samples() -> Vec<String> {
    let Some(folder) = env::var_os("SAMPLES") else { return Vec::new() };
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| fs::read_to_string(path).ok()).collect()
}

/// Fails with the shortest differences.
#[track_caller]
fn assert_none(mut differences: Vec<String>) {
    let count = differences.len();
    differences.sort_by_key(String::len);
    differences.dedup();
    differences.truncate(100);
    assert!(count == 0, "{count} differences:\n{}", differences.join("\n"));
}
