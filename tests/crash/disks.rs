//! Disks that are full or read-only.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use nix::mount::{MntFlags, MsFlags, mount, umount2};

use crate::case::Case;
use crate::namespace::in_namespace;
use crate::scratch::{AUTHORIZED_KEYS, KEY_A};
use crate::{kills, points, tools};

struct Tmpfs(PathBuf);

impl Tmpfs {
    /// Covers a folder with a copy of itself.
    fn over(case: &Case, folder: &str) -> Self {
        let (path, original) = (case.scratch.root.join(folder), case.scratch.path("start").join(folder));
        fs::create_dir_all(&path).unwrap();
        mount(Some("tmpfs"), &path, Some("tmpfs"), MsFlags::empty(), Some("size=4m,mode=755")).unwrap();
        if original.exists() {
            tools::run(tools::command("cp").arg("-aT").args([&original, &path]));
        }
        Self(path)
    }

    fn remount(&self, flags: MsFlags) {
        mount(None::<&str>, &self.0, None::<&str>, MsFlags::MS_REMOUNT | flags, None::<&str>).unwrap();
    }

    /// Fills it but for so many pages, and gives the file that does.
    fn fill(&self, pages: u64) -> PathBuf {
        let (filler, free) = (self.0.join("filler"), nix::sys::statvfs::statvfs(&self.0).unwrap());
        fs::write(&filler, vec![0; ((free.blocks_free() - pages) * free.block_size()) as usize]).unwrap();
        filler
    }
}

impl Drop for Tmpfs {
    fn drop(&mut self) {
        umount2(&self.0, MntFlags::MNT_DETACH).unwrap();
    }
}

#[test]
fn a_disk_that_fills_up_is_reported_and_the_next_boot_finishes() {
    in_namespace(|| {
        for case in [Case::first_boot(), Case::changed_data("two")] {
            let runs_out = |pages: &usize| {
                let (root, run) = (Tmpfs::over(&case, ""), Tmpfs::over(&case, "run"));
                let (filler, when) = (root.fill(*pages as u64 - 1), format!("{} pages free", pages - 1));
                let ran = case.apply();
                fs::remove_file(filler).unwrap();
                drop(run);
                if ran.code == 0 {
                    case.assert_finished(&when);
                    return false;
                }
                // The account tools do not give the cause.
                let is_from_a_tool = ran.err.contains("failure while writing changes to");
                ran.exits(1).says(if is_from_a_tool { "/etc/" } else { "No space left on device" });
                case.apply().clean();
                case.assert_finished(&when);
                true
            };
            assert!(points(100, 3).take_while(runs_out).count() > 0);
        }
    });
}

#[test]
fn one_call_that_finds_no_space_leaves_nothing_partial() {
    if !tools::available(&["strace"]) {
        return;
    }
    let case = Case::first_boot();
    let calls = kills::calls(&case);
    let mut tried: BTreeSet<_> = points(calls.len(), 17).map(|point| &calls[point - 1]).collect();
    // A later write would make a missing folder with the wrong mode.
    tried.extend(calls.iter().filter(|call| call.starts_with("mkdir")));
    for call in tried {
        case.restore("start");
        kills::traced(&case, &format!("inject={call}:error=ENOSPC"));
        case.assert_nothing_partial(call);
        case.scratch.reboot();
        case.apply().clean();
        case.assert_finished(call);
    }
}

#[test]
fn a_read_only_root_is_reported_and_the_next_boot_finishes() {
    in_namespace(|| {
        let case = Case::first_boot();
        let (root, _run) = (Tmpfs::over(&case, ""), Tmpfs::over(&case, "run"));
        root.remount(MsFlags::MS_RDONLY);
        case.apply().exits(1).says("Read-only file system");
        assert_eq!(case.scratch.status()["status"], "error");
        root.remount(MsFlags::empty());
        case.apply().clean();
        case.assert_finished("once writable");
    });
}

#[test]
fn the_owner_can_log_in_though_our_own_folders_are_read_only() {
    in_namespace(|| {
        for folder in ["run", "var"] {
            let case = Case::first_boot();
            let covered = Tmpfs::over(&case, folder);
            covered.remount(MsFlags::MS_RDONLY);
            case.apply().exits(1).says("Read-only file system");
            assert_eq!(case.scratch.read(AUTHORIZED_KEYS), format!("{KEY_A}\n"), "{folder}");
            assert!(case.scratch.has("etc/ssh/ssh_host_ed25519_key"), "{folder}");
            drop(covered);
            case.apply().clean();
            // What could not be recorded is done again.
            let welcomes = case.scratch.read("etc/motd").matches("Welcome").count();
            assert_eq!(welcomes, if folder == "var" { 2 } else { 1 });
        }
    });
}

#[test]
fn an_old_host_key_that_cannot_be_removed_brings_new_ones_only_once() {
    in_namespace(|| {
        let case = Case::first_boot();
        let old = case.scratch.root.join("etc/ssh/ssh_host_rsa_key");
        mount(Some(&old), &old, None::<&str>, MsFlags::MS_BIND, None::<&str>).unwrap();
        let failing_boot = || {
            case.apply().exits(1).says("removing /etc/ssh/ssh_host_rsa_key");
            case.scratch.reboot().read("etc/ssh/ssh_host_ed25519_key")
        };
        let new = failing_boot();
        assert_eq!(failing_boot(), new);

        umount2(&old, MntFlags::empty()).unwrap();
        case.apply().clean();
        assert!(!old.exists());
        assert_eq!(case.scratch.read("etc/ssh/ssh_host_ed25519_key"), new);
    });
}
