//! Trims a release build, and leaves the commit for `--version` in `commit.rs` for the binary to include.
//!
//! Cargo rebuilds the whole library whenever this script runs again. So in a checkout the script does not
//! watch git. It has the binary read the end of `HEAD`'s log as it compiles, and a commit rebuilds only that.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Where `git archive` and `cargo package` note the commit.
const RECORDS: [&str; 2] = ["packaging/commit", ".cargo_vcs_info.json"];

fn main() -> io::Result<()> {
    // Cargo shortens a watched path that is inside the package. In another checkout with the same target
    // folder it is outside, so the script runs again. That takes Cargo's own spelling, links unresolved.
    watch(Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("build.rs"));
    leave_out_unwind_tables()?;
    pack_relocations();
    let fixed = |commit: String| format!("last_entry(b\"- {commit}\")");
    let expression = match (recorded_commit(), git(&["rev-parse", "HEAD"])) {
        (Some(commit), _) => fixed(commit),
        (None, Some(commit)) => match log_ending_in(&commit) {
            Some(log) => format!("last_entry(include_bytes!({log:?}))"),
            None => {
                let places = ["HEAD", "refs", "packed-refs", "reftable"].into_iter().filter_map(git_path);
                places.for_each(watch);
                fixed(commit)
            }
        },
        (None, None) => "last_entry(b\"\")".to_owned(),
    };
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("commit.rs"), expression)
}

/// They are a seventh of the binary, and a stripped one that aborts on a panic has no use for them.
/// The compiler's own switch has no effect beside LTO. Not every linker that one can choose reads scripts.
fn leave_out_unwind_tables() -> io::Result<()> {
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found == value);
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_plain = !flags.contains("link") && !flags.contains("debuginfo") && is("DEBUG", "false");
    if is_plain && is("PROFILE", "release") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        let script = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("no-unwind-tables.ld");
        // Sorted by name, a module's code is together, and the pages of one that is not used are never mapped.
        let sections = ".text.sorted : { *(SORT(.text._*)) } /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }";
        fs::write(&script, format!("SECTIONS {{ {sections} }} INSERT AFTER .text;\n"))?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// That saves 300 kB, which every start would read. glibc takes them from 2.36 on.
fn pack_relocations() {
    let is_native =
        env::var("HOST") == env::var("TARGET") && env::var("TARGET").is_ok_and(|it| it.ends_with("gnu"));
    let minor = || {
        let version = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
        String::from_utf8_lossy(&version).trim().strip_prefix("glibc 2.")?.parse::<u32>().ok()
    };
    if is_native && minor() >= Some(36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn watch(path: impl AsRef<Path>) {
    println!("cargo::rerun-if-changed={}", path.as_ref().display());
}

fn recorded_commit() -> Option<String> {
    RECORDS.into_iter().find_map(|path| {
        let text = fs::read_to_string(path).ok()?;
        watch(path);
        text.split(|c: char| !c.is_ascii_hexdigit()).find(|word| word.len() >= 40).map(str::to_owned)
    })
}

fn log_ending_in(commit: &str) -> Option<PathBuf> {
    let path = git_path("logs/HEAD")?;
    let log = fs::read(&path).ok()?;
    (String::from_utf8_lossy(&log).lines().last()?.split(' ').nth(1)? == commit).then_some(path)
}

fn git_path(name: &str) -> Option<PathBuf> {
    fs::canonicalize(git(&["rev-parse", "--git-path", name])?).ok()
}

/// Asks only this folder's repository: one further up is somebody else's.
fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").arg("--git-dir=.git").args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
