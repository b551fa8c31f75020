//! `apply` is killed as it enters each call that changes the disk.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::case::Case;
use crate::scratch::Scratch;
use crate::{points, tools};

const CALLS: &str = "write,fsync,syncfs,linkat,?renameat,renameat2,mkdirat,unlinkat";
const HOST_KEY: &str = "etc/ssh/ssh_host_ed25519_key";

/// Only the main thread is traced. It does all the writing, and waits for the tools that it starts.
pub fn traced(case: &Case, expression: &str) -> ExitStatus {
    strace(&case.scratch, &["-e", &format!("trace={CALLS}"), "-e", expression], &case.seed)
}

pub fn strace(scratch: &Scratch, options: &[&str], seed: &str) -> ExitStatus {
    let (plain, mut strace) = (scratch.command(), tools::command("strace"));
    strace.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    strace.arg("-o").arg(scratch.path("trace")).args(options);
    strace.arg(plain.get_program()).args(["apply", "-q", "--seed", seed]).output().unwrap().status
}

/// An undisturbed run's calls, each as `NAME:when=COUNT`.
pub fn calls(case: &Case) -> Vec<String> {
    assert!(traced(case, "signal=none").success());
    let trace = fs::read_to_string(case.scratch.path("trace")).unwrap();
    let names: Vec<&str> = trace.lines().filter_map(|line| Some(line.split_once('(')?.0)).collect();
    assert!(names.len() > 50, "{trace}");
    let count = |at: usize| names[..=at].iter().filter(|name| **name == names[at]).count();
    (0..names.len()).map(|at| format!("{}:when={}", names[at], count(at))).collect()
}

fn sweep(case: &Case, id: &str) {
    if !tools::available(&["strace"]) {
        return;
    }
    let scratch = &case.scratch;
    let host_key = || fs::read(scratch.root.join(HOST_KEY)).ok();
    let old_key = host_key();
    let calls = calls(case);
    let keeps_key = host_key() == old_key;
    let stored = scratch.read("var/lib/firstlight/instance.json");
    let (mut tried, mut without_source) = (0, 0);
    for call in points(calls.len(), 13).map(|point| &calls[point - 1]) {
        case.restore("start");
        assert_eq!(traced(case, &format!("inject={call}:signal=KILL")).signal(), Some(9), "{call}");
        case.assert_nothing_partial(call);
        scratch.reboot();
        let is_stored = scratch.has("var/lib/firstlight/state.json")
            && scratch.read("var/lib/firstlight/instance.json") == stored;
        let check = |when: &str| {
            case.assert_finished(when);
            assert_eq!(host_key() == old_key, keeps_key, "{when}");
            assert_eq!(scratch.status()["instance_id"], id, "{when}");
        };
        if is_stored {
            case.save("killed");
            scratch.run(&["apply"]).clean();
            check(&format!("{call}, then no source"));
            case.restore("killed");
            without_source += 1;
        }
        case.apply().clean();
        check(call);
        tried += 1;
    }
    println!("killed at {tried} of {} calls; {without_source} also finished without the source", calls.len());
    assert!(without_source > 0);
}

#[test]
fn in_a_first_boot() {
    sweep(&Case::first_boot(), "one");
}

#[test]
fn with_changed_data() {
    sweep(&Case::changed_data("one"), "one");
}

#[test]
fn as_a_new_instance() {
    sweep(&Case::changed_data("two"), "two");
}
