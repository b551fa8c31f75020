//! A scratch root and machine, and the shipped binary aimed at them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const KEY_A: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMOPpDdgPT9qCwAN0UE/wAXKTN0xS9A36GUcsblugdiS";
pub const KEY_B: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKRMkXUDsn5LnBRmkkQ1zGmIiTFmdzixKG4yaFAE7iuX";
pub const AUTHORIZED_KEYS: &str = "home/debian/.ssh/authorized_keys";

pub struct Scratch {
    dir: TempDir,
    pub root: PathBuf,
    pub machine: PathBuf,
}

impl Scratch {
    /// A Debian root with only the root account, on a machine that shows nothing.
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let scratch = Self { root: dir.path().join("root"), machine: dir.path().join("machine"), dir };
        fs::create_dir(&scratch.machine).unwrap();
        scratch
            .put("etc/os-release", "ID=debian\n")
            .put("etc/passwd", "root:x:0:0:root:/root:/bin/sh\n")
            .put("etc/shadow", "root:*:19000:0:99999:7:::\n")
            .put("etc/group", "root:x:0:\nsudo:x:27:\n");
        fs::set_permissions(scratch.root.join("etc/shadow"), fs::Permissions::from_mode(0o600)).unwrap();
        scratch
    }

    /// A path beside the root and the machine.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Writes a file beneath the root.
    pub fn put(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        write(&self.root.join(path), contents);
        self
    }

    /// Writes a file beneath the machine.
    pub fn fact(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        write(&self.machine.join(path), contents);
        self
    }

    pub fn dmi(&self, field: &str, value: &str) -> &Self {
        self.fact(&format!("sys/class/dmi/id/{field}"), format!("{value}\n"))
    }

    pub fn nic(&self, name: &str, mac: &str) -> &Self {
        self.fact(&format!("sys/class/net/{name}/address"), format!("{mac}\n"))
    }

    /// Announces a block device, and gives the path at which to make its image.
    pub fn device(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.machine.join("sys/class/block").join(name)).unwrap();
        fs::create_dir_all(self.machine.join("dev")).unwrap();
        self.machine.join("dev").join(name)
    }

    /// Makes the folder `seed` beside the root afresh, and gives its path.
    pub fn seed(&self, files: &[(&str, &str)]) -> String {
        let dir = self.path("seed");
        let _ = fs::remove_dir_all(&dir);
        files.iter().for_each(|(name, contents)| write(&dir.join(name), contents));
        dir.to_str().unwrap().to_owned()
    }

    /// Installs a stand-in program, which the binary finds first on its `PATH`.
    pub fn stand_in(&self, name: &str, script: &str) -> &Self {
        // Written by a child: a file that any of our threads has open for writing cannot be run.
        let source = self.path("stand-in");
        write(&source, format!("#!/bin/sh\n{script}\n"));
        let mut install = Command::new("install");
        assert!(install.arg("-D").arg(source).arg(self.path("bin").join(name)).status().unwrap().success());
        self
    }

    /// From now on the binary has the root as its running system, in namespaces of its own.
    pub fn runs_itself(&self) -> &Self {
        write(&self.path("runs-itself"), "");
        self
    }

    pub fn command(&self) -> Command {
        let binary = env!("CARGO_BIN_EXE_firstlight");
        let mut command = Command::new(binary);
        if self.path("runs-itself").exists() {
            let enter = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/enter-root");
            command = Command::new("unshare");
            command.args(["-rmu", enter]).arg(&self.root).arg(binary);
        }
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("FIRSTLIGHT_ROOT", &self.root).env("FIRSTLIGHT_MACHINE", &self.machine);
        command.stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command().args(args))
    }

    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).json()
    }

    /// The status entry of one step.
    pub fn step(&self, name: &str) -> Value {
        let status = self.status();
        let step = status["steps"].as_array().unwrap().iter().find(|step| step["name"] == name);
        step.unwrap_or_else(|| panic!("no step {name} in {status:#}")).clone()
    }

    /// Empties `/run`, as a reboot does.
    pub fn reboot(&self) -> &Self {
        let _ = fs::remove_dir_all(self.root.join("run"));
        self
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.root.join(path).metadata().unwrap().mode() & 0o7777
    }

    /// The text of every file beneath a folder of the root, by path.
    pub fn texts(&self, dir: &str) -> BTreeMap<String, String> {
        let text =
            |path: &str| Some(String::from_utf8_lossy(&fs::read(self.root.join(path)).ok()?).into_owned());
        self.stamps(&[dir]).into_keys().filter_map(|path| Some((path.clone(), text(&path)?))).collect()
    }

    /// The inode and change time of everything beneath these folders: equal only if nothing was rewritten.
    pub fn stamps(&self, dirs: &[&str]) -> BTreeMap<String, (u64, i64, i64)> {
        let mut stamps = BTreeMap::new();
        let mut ahead: Vec<PathBuf> = dirs.iter().map(|dir| self.root.join(dir)).collect();
        while let Some(path) = ahead.pop() {
            let Ok(found) = path.symlink_metadata() else { continue };
            if found.is_dir() {
                ahead.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            }
            let name = path.strip_prefix(&self.root).unwrap().to_str().unwrap().to_owned();
            stamps.insert(name, (found.ino(), found.ctime(), found.ctime_nsec()));
        }
        stamps
    }

    /// Fails if `secret` is in a file that anyone but its owner can read.
    #[track_caller]
    pub fn assert_private(&self, secret: &str) {
        for (path, text) in self.texts("") {
            assert!(!text.contains(secret) || self.mode(&path) & 0o044 == 0, "{path} shows the secret");
        }
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// A finished run of the binary.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ran = Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        };
        assert!(!ran.err.contains("panicked"), "{}", ran.err);
        ran
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.out, self.err);
        self
    }

    /// Exit 0 with no warning.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert!(!self.err.contains("warning: ") && !self.err.contains("error: "), "{}", self.err);
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} in:\n{}", self.err);
        self
    }

    #[track_caller]
    pub fn hides(self, secret: &str) -> Self {
        assert!(!self.err.contains(secret) && !self.out.contains(secret), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
