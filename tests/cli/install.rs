//! `make install`, and what the installed files say.

use std::fs;
use std::process::Command;

use crate::scratch::{Ran, Scratch};
use crate::tools;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const DEFAULTS: &str = "usr/lib/firstlight/config.d/00-defaults.yaml";

fn make(scratch: &Scratch, goal: &str) -> Ran {
    let mut make = tools::command("make");
    make.args(["-C", SOURCE, goal, "PREFIX=/opt/fl", concat!("BINARY=", env!("CARGO_BIN_EXE_firstlight"))]);
    Ran::of(make.arg(format!("DESTDIR={}", scratch.root.display())))
}

#[test]
fn install_follows_the_prefix() {
    let scratch = Scratch::new();
    for goal in ["install", "install-compat", "install-compat"] {
        make(&scratch, goal).exits(0);
    }
    let units = scratch.texts("opt/fl/lib/systemd/system").into_values().collect::<String>();
    let programs = units.lines().filter_map(|line| line.strip_prefix("ExecStart=/")?.split(' ').next());
    let programs: Vec<_> = programs.collect();
    assert!(programs.len() >= 6 && programs.iter().all(|program| scratch.has(program)), "{programs:?}");
    assert!(scratch.has("opt/fl/share/man/man1/firstlight-apply.1"));
}

#[test]
fn install_compat_leaves_the_real_cloud_init_alone() {
    let scratch = Scratch::new();
    make(scratch.put("opt/fl/bin/cloud-init", "the real one"), "install-compat").exits(2);
    assert_eq!(scratch.read("opt/fl/bin/cloud-init"), "the real one");
}

#[test]
fn the_default_configuration_is_valid_with_and_without_its_comment_marks() {
    let shipped = fs::read_to_string(format!("{SOURCE}/config/00-defaults.yaml")).unwrap();
    let settings = shipped.lines().filter_map(|line| line.strip_prefix('#'));
    let settings: Vec<_> = settings.filter(|line| line.starts_with(char::is_alphabetic)).collect();
    assert!(settings.len() > 10);
    for text in [&shipped, &settings.join("\n")] {
        let scratch = Scratch::new();
        scratch.put(DEFAULTS, text).run(&["fetch", "--seed", &scratch.usual_seed()]).clean();
    }
}

#[test]
fn version_names_the_commit() {
    let head =
        Command::new("git").arg(format!("--git-dir={SOURCE}/.git")).args(["rev-parse", "HEAD"]).output();
    let commit = match head {
        Ok(head) if head.status.success() => String::from_utf8(head.stdout).unwrap(),
        _ => fs::read_to_string(format!("{SOURCE}/packaging/commit")).unwrap(),
    };
    let commit = if commit.starts_with('$') { "unknown commit" } else { &commit[..12] };
    let expected = format!("firstlight {} ({commit})\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Scratch::new().run(&["--version"]).clean().out, expected);
    assert_eq!(Scratch::new().run(&["multi", "--version"]).clean().out, expected);
}

#[test]
fn checkouts_that_share_a_target_folder_each_name_their_own_commit() {
    if !tools::available(&["git"]) {
        return;
    }
    let scratch = Scratch::new();
    // The real build script and `main`, around a library that compiles at once.
    let library = "pub mod cli {
        pub fn main(version: &str) -> std::process::ExitCode { print!(\"{version}\"); 0.into() }
    }";
    let manifest = "[package]\nname = 'firstlight'\nversion = '1.0.0'\nedition = '2024'\n";
    let git = |name: &str, words: &str| {
        let mut git = tools::command("git");
        git.env_clear().current_dir(scratch.root.join(name));
        tools::run(git.args(["-c", "user.name=test", "-c", "user.email="]).args(words.split(' ')))
    };
    // All are older than the first build, so their times cannot tell Cargo that they differ.
    for name in ["first", "second"] {
        scratch.put(&format!("{name}/Cargo.toml"), manifest).put(&format!("{name}/src/lib.rs"), library);
        for file in ["build.rs", "src/main.rs"] {
            scratch.put(&format!("{name}/{file}"), fs::read(format!("{SOURCE}/{file}")).unwrap());
        }
        git(name, "init");
        git(name, "add .");
        git(name, &format!("commit --message={name}"));
    }
    git("second", "worktree add ../worktree");
    git("worktree", "commit --allow-empty --message=worktree");
    std::os::unix::fs::symlink("first", scratch.root.join("link")).unwrap();

    let names_its_commit = |name: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--offline", "--manifest-path"]).arg(scratch.root.join(name).join("Cargo.toml"));
        let version = tools::run(cargo.arg("--target-dir").arg(scratch.path("target")));
        assert_eq!(version, format!("1.0.0 ({})", &git(name, "rev-parse HEAD")[..12]), "{name}");
    };
    for name in ["link", "second", "worktree", "first"] {
        names_its_commit(name);
    }
    fs::remove_dir_all(scratch.root.join("first")).unwrap();
    names_its_commit("second");
}
