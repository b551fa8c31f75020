//! A private network for one test.

use std::{env, thread};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};

use super::tools;

const RERUN: &str = "FIRSTLIGHT_TEST_RERUN";

/// Runs `test` as root in fresh network and mount namespaces, with only `lo`, no route out, and a
/// `/sys` to match. Threads and processes that it starts are in them too.
///
/// Call it once, as the whole of a test: for an ordinary user the test starts again under `unshare`.
pub fn in_namespace(test: impl FnOnce()) {
    if !tools::available(&["ip", "unshare"]) {
        return;
    }
    match enter() {
        Ok(()) => test(),
        Err(error) if env::var_os(RERUN).is_some() => panic!("entering a namespace: {error}"),
        Err(_) => rerun_in_user_namespace(),
    }
}

/// Runs `ip` with these space-separated arguments, and gives what it prints.
pub fn ip(arguments: &str) -> String {
    tools::run(tools::command("ip").args(arguments.split_whitespace()))
}

/// Moves the calling thread alone, which the harness does not use for another test.
fn enter() -> nix::Result<()> {
    let none = None::<&str>;
    unshare(CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWNS)?;
    mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none)?;
    // A user namespace may not mount it with more rights than a container's own `/sys` has.
    let sysfs = |flags| mount(Some("sysfs"), "/sys", Some("sysfs"), flags, none);
    sysfs(MsFlags::empty()).or_else(|_| sysfs(MsFlags::MS_RDONLY))?;
    ip("link set lo up");
    Ok(())
}

fn rerun_in_user_namespace() {
    let unshare = || {
        let mut command = tools::command("unshare");
        command.arg("-rnm");
        command
    };
    let probe = unshare().args(["mount", "-r", "-t", "sysfs", "sysfs", "/sys"]).output().unwrap();
    if !probe.status.success() {
        let reason = format!("no namespace for this user: {}", String::from_utf8_lossy(&probe.stderr).trim());
        assert!(env::var_os("CI").is_none(), "{reason}");
        return tools::skip(&reason);
    }
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut rerun = unshare();
    rerun.arg(env::current_exe().unwrap()).args(["--exact", "--include-ignored", &name]).env(RERUN, "1");
    let output = rerun.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
    if let Some((_, reason)) = stderr.split_once(&format!("skipped {name}: ")) {
        tools::skip(reason.trim());
    }
}
