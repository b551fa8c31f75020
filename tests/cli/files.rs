//! What is in the way of a file, who owns it, and what many of them cost.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, chown, symlink};

use crate::meta_data;
use crate::scratch::{Ran, Scratch};
use crate::tools;

fn owner(scratch: &Scratch, path: &str) -> (u32, u32) {
    let found = scratch.root.join(path).metadata().unwrap();
    (found.uid(), found.gid())
}

#[test]
fn a_device_or_a_pipe_stays_whoever_would_write_there() {
    let scratch = Scratch::new();
    for pipe in ["pipe", "etc/hosts"] {
        nix::unistd::mkfifo(&scratch.root.join(pipe), nix::sys::stat::Mode::S_IRWXU).unwrap();
    }
    symlink("/dev/null", scratch.root.join("masked")).unwrap();
    symlink("../pipe", scratch.root.join("etc/hostname")).unwrap();
    let body = "manage_etc_hosts: localhost
write_files: [{path: /masked, content: a}, {path: /pipe, content: a, append: true}, {path: /dev/shm/a}]";
    let mut ran = scratch.cloud_config(body).exits(0);
    for path in ["/masked", "/pipe", "/etc/hostname", "/etc/hosts"] {
        ran = ran.says(&format!("{path} was not written: it is a device"));
    }
    let is_pipe = |path: &str| scratch.root.join(path).metadata().unwrap().file_type().is_fifo();
    assert!(is_pipe("pipe") && is_pipe("etc/hosts") && is_pipe("etc/hostname"));
    assert!(!scratch.has("dev/null") && scratch.has("dev/shm/a"));
}

#[test]
fn a_masked_network_file_stays_masked() {
    let scratch = Scratch::new();
    let path = {
        let other = Scratch::new();
        other.apply(&other.usual_seed()).clean();
        other.texts(crate::NETWORK_DIR).pop_first().unwrap().0
    };
    fs::create_dir_all(scratch.root.join(crate::NETWORK_DIR)).unwrap();
    symlink("/dev/null", scratch.root.join(&path)).unwrap();
    scratch.apply(&scratch.usual_seed()).exits(0).says(&format!("/{path} was not written"));
    assert!(!scratch.has("dev/null") && scratch.root.join(path).is_symlink());
}

#[test]
fn an_edited_file_keeps_its_owner_and_new_folders_get_the_files() {
    if !nix::unistd::geteuid().is_root() {
        return tools::skip("only root can give files away");
    }
    let scratch = Scratch::new();
    let edited = ["etc/chrony.conf", "etc/fstab", "etc/sudoers", "etc/ssh/sshd_config"];
    let replaced = ["opt/planted", "etc/ssh/ssh_host_ecdsa_key"];
    for path in edited.into_iter().chain(replaced) {
        chown(scratch.put(path, "# old\n").root.join(path), Some(7), Some(8)).unwrap();
    }
    let body = "ntp: {servers: [a]}\nmounts: [[sdb, /b]]\nssh_pwauth: false\nuser: core
write_files: [{path: /opt/app/conf/a.ini, owner: 'core:core'}, {path: /opt/planted}]";
    scratch.put("usr/lib/systemd/system/chronyd.service", "").cloud_config(body).clean();
    for path in edited {
        assert_ne!(scratch.read(path), "# old\n", "{path}");
        assert_eq!(owner(&scratch, path), (7, 8), "{path}");
    }
    assert_eq!(replaced.map(|path| owner(&scratch, path)), [(0, 0); 2]);
    let folders = ["opt", "opt/app", "opt/app/conf"].map(|path| owner(&scratch, path));
    assert_eq!(folders, [(0, 0), (1000, 1000), (1000, 1000)]);
}

#[test]
fn a_mount_point_that_cannot_be_made_costs_only_its_line() {
    let scratch = Scratch::new();
    let body = "mounts: [[sdb, /file/below], [sdc, /file], [sdd, /good], [/file, /bound, none, bind]]";
    scratch.put("file", "").put("bound", "").cloud_config(body).exits(0).says("mounts[0]").says("mounts[1]");
    let fstab = scratch.read("etc/fstab");
    assert_eq!(
        fstab.lines().map(|line| line.split('\t').nth(1).unwrap()).collect::<Vec<_>>(),
        ["/good", "/bound"]
    );
}

#[test]
fn only_a_disks_name_is_short_for_a_path() {
    let sources = [
        ("srv", "virtiofs", "srv"),
        ("sdk", "9p", "sdk"),
        ("ephemeral-data", "virtiofs", "ephemeral-data"),
        ("ephemeral:/a", "nfs", "ephemeral:/a"),
        ("hdfs", "fuse.hdfs", "hdfs"),
        ("vdisks", "auto", "vdisks"),
        ("nvmepool", "auto", "nvmepool"),
        ("sr0", "auto", "/dev/sr0"),
        ("xvdba2", "auto", "/dev/xvdba2"),
        ("nvme0n1.2", "auto", "/dev/nvme0n1p2"),
    ];
    let scratch = Scratch::new();
    let lines = sources.map(|(source, kind, _)| format!("- ['{source}', '/{source}', {kind}]\n"));
    scratch.cloud_config(&format!("mounts:\n{}", lines.concat())).clean();
    let fstab = scratch.read("etc/fstab");
    let written: Vec<_> = fstab.lines().map(|line| line.split('\t').next().unwrap()).collect();
    assert_eq!(written, sources.map(|(.., expected)| expected));
}

#[test]
fn appends_keep_their_order_across_stages_and_spellings() {
    let scratch = Scratch::new();
    let body = "users: [ada]\nwrite_files:
- {path: /a, content: '1', append: true}
- {path: /./a, content: '1', append: true}
- {path: /a, content: '2', append: true, owner: ada}
- {path: /a, content: '3', append: true, defer: true}
- {path: /a, content: '3', append: true, permissions: '0600'}";
    scratch.put("a", "1");
    for _ in 0..2 {
        scratch.reboot().cloud_config(body).clean();
        assert_eq!((scratch.read("a").as_str(), scratch.mode("a")), ("111233", 0o600));
    }
}

/// Bytes written stand for CPU time and memory, which a busy machine blurs.
#[test]
fn ten_times_the_appends_write_at_most_twelve_times_the_bytes() {
    let bytes_written = |count: usize, files: usize| {
        let scratch = Scratch::new();
        let entry = |at| format!("- {{path: /f/{}, content: 'line {at:05}', append: true}}\n", at % files);
        let user_data = format!("#cloud-config\nwrite_files:\n{}", (0..count).map(entry).collect::<String>());
        let seed = scratch.seed(&[("meta-data", &meta_data("one", "a", &[])), ("user-data", &user_data)]);
        let (plain, mut shell) = (scratch.command(), tools::command("sh"));
        shell.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.args(["-c", "\"$0\" apply -q --seed \"$1\" && grep wchar /proc/$$/io"]);
        let out = Ran::of(shell.arg(plain.get_program()).arg(seed)).exits(0).out;
        assert_eq!(scratch.texts("f").into_values().collect::<String>().len(), count * 10);
        out.trim_start_matches("wchar:").trim().parse::<u64>().unwrap()
    };
    for (few, many) in
        [(bytes_written(200, 1), bytes_written(2000, 1)), (bytes_written(30, 30), bytes_written(300, 300))]
    {
        assert!(many <= few * 12, "{few} and {many}");
    }
}
