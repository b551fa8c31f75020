//! What is flushed and when, and real power cuts that drop the rest.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;

use crate::case::Case;
use crate::namespace::in_namespace;
use crate::scratch::{KEY_A, Scratch};
use crate::{kills, tools};

/// The calls of a first boot that writes so many files, half of them over older ones.
fn first_boot(files: usize) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.nic("eth0", "52:54:00:00:00:01").put("etc/firstlight/config.d/a.yaml", "cloud_init_files: true");
    let mut user_data =
        "#cloud-config\nusers: [default, {name: ann}, {name: bob}]\nwrite_files:\n".to_owned();
    for n in 0..files {
        if n % 2 == 0 {
            scratch.put(&format!("srv/{n}/file"), "old");
        }
        user_data += &format!("- {{path: /srv/{n}/file, content: new, append: {}}}\n", n % 3 == 0);
    }
    let meta_data = format!("instance-id: one\nlocal-hostname: web1\npublic-keys: [{KEY_A}]");
    let seed = scratch.seed(&[("meta-data", &meta_data), ("user-data", &user_data)]);
    let traced = "trace=write,fsync,fdatasync,syncfs,sync,sync_file_range,linkat,?renameat,renameat2";
    assert!(kills::strace(&scratch, &["-y", "-e", traced], &seed).success());
    let trace = fs::read_to_string(scratch.path("trace")).unwrap();
    trace.lines().map(|line| line.replace(scratch.root.to_str().unwrap(), "")).collect()
}

fn is_flush(call: &str) -> bool {
    call.split('(').next().unwrap().contains("sync")
}

#[test]
fn a_first_boot_flushes_a_few_times_however_many_files_it_writes() {
    if tools::available(&["strace"]) {
        let [few, many] = [4, 1500]
            .map(|files| first_boot(files).into_iter().filter(|it| is_flush(it)).collect::<Vec<_>>());
        assert!(few.len() <= 20 && few.len() == many.len(), "{few:#?}\n{}", many.len());
        assert!(!many.iter().any(|call| call.starts_with("sync(")));
    }
}

/// POSIX promises no order between changes that no flush divides, though ext4 and XFS keep one.
#[test]
fn contents_are_flushed_before_their_name_and_work_before_its_record() {
    if !tools::available(&["strace"]) {
        return;
    }
    let (mut written, mut renamed_in) = (HashSet::new(), HashSet::new());
    let (mut source, mut records) = (String::new(), 0);
    let (calls, mut open) = (first_boot(4), HashMap::new());
    for call in calls.iter().filter(|call| call.contains('<')) {
        let (name, rest) = call.split_once('(').unwrap();
        let (number, path) =
            rest.split_once('<').map(|(fd, rest)| (fd, rest.split('>').next().unwrap())).unwrap();
        // cloud-init's files are written anew by each boot.
        let is_passing =
            |path: &str| ["/run", "/var/lib/cloud", "pipe:"].iter().any(|it| path.starts_with(it));
        if is_passing(path) && !is_flush(call) {
            continue;
        }
        match name {
            "syncfs" => (written, renamed_in) = Default::default(),
            "fsync" => _ = (written.remove(path), renamed_in.remove(path)),
            "write" => {
                source = path.to_owned();
                written.insert(source.clone());
                open.insert(number, source.clone());
            }
            "linkat" => {
                source = open[rest.split("/proc/self/fd/").nth(1).unwrap().split('"').next().unwrap()].clone()
            }
            _ if call.contains("\"cloud\"") => {}
            _ => {
                assert!(!written.contains(&source), "its contents are not flushed: {call}");
                if call.contains(", \"state.json\"") {
                    assert!(renamed_in.is_empty(), "recorded before {renamed_in:?} is flushed");
                    records += 1;
                }
                renamed_in.insert(path.to_owned());
            }
        }
    }
    assert!(records > 2 && renamed_in.is_empty(), "{records}, {renamed_in:?}");
}

/// Without `noauto_da_alloc`, ext4 would hide a missing flush before a rename.
fn mount_on(image: &Path, root: &Path) {
    tools::run(tools::command("mount").args(["-o", "loop,noauto_da_alloc,commit=600"]).args([image, root]));
}

/// The root is a file system in an image file, and a copy of that file lacks whatever was not flushed.
#[test]
#[ignore = "needs root, for loop devices: make test-crash"]
fn after_a_power_cut_no_file_is_partial_and_the_next_boot_finishes() {
    in_namespace(|| {
        for case in [Case::first_boot(), Case::changed_data("two")] {
            let (scratch, root) = (&case.scratch, &case.scratch.root);
            let [fresh, disk, after] = ["fresh.img", "disk.img", "after.img"].map(|name| scratch.path(name));
            let copy = |from: &Path, to: &Path| {
                tools::run(tools::command("cp").arg("--sparse=always").args([from, to]))
            };
            let unmount = || tools::run(tools::command("umount").arg(root));
            tools::run(
                tools::command("mke2fs").args(["-q", "-t", "ext4", "-d"]).args([root, &fresh]).arg("8M"),
            );
            copy(&fresh, &disk);
            mount_on(&disk, root);
            let mut calls = kills::calls(&case);
            unmount();
            calls.retain(|call| call.contains("sync") || call.starts_with("rename"));
            // Another program's flush commits the journal, and so names whose contents are still in memory.
            for (call, commits_journal) in calls.iter().flat_map(|call| [(call, false), (call, true)]) {
                copy(&fresh, &disk);
                mount_on(&disk, root);
                kills::traced(&case, &format!("inject={call}:signal=KILL"));
                if commits_journal {
                    File::create(root.join("unrelated")).unwrap().sync_all().unwrap();
                }
                copy(&disk, &after);
                unmount();
                mount_on(&after, root);
                let when = format!("{call}, journal committed: {commits_journal}");
                scratch.reboot();
                case.assert_nothing_partial(&when);
                case.apply().clean();
                case.assert_finished(&when);
                unmount();
            }
            println!("cut the power {} times", calls.len() * 2);
        }
    });
}
