use std::os::unix::fs::{PermissionsExt, symlink};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};

use super::*;

struct LoopDevice(PathBuf);

impl LoopDevice {
    fn attach(image: &Path) -> Option<Self> {
        let output = tools::command("losetup").args(["--find", "--show"]).arg(image).output().unwrap();
        output.status.success().then(|| Self(String::from_utf8_lossy(&output.stdout).trim().into()))
    }
}

impl Drop for LoopDevice {
    fn drop(&mut self) {
        let _ = tools::command("losetup").arg("--detach").arg(&self.0).status();
    }
}

/// Gives this thread its own mounts and an empty `/run`.
fn isolate() -> nix::Result<()> {
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)?;
    mount(Some("tmpfs"), "/run", Some("tmpfs"), MsFlags::empty(), None::<&str>)
}

fn our_mount() -> Option<String> {
    let mounts = fs::read_to_string("/proc/thread-self/mounts").unwrap();
    mounts.lines().find(|line| line.contains(" /run/firstlight-media.")).map(String::from)
}

#[test]
fn ext4_is_mounted_privately_and_leaves_no_trace() {
    if !(Kind::Ext4.available() && tools::available(&["losetup"])) {
        return;
    }
    let tree = tempfile::tempdir().unwrap();
    images::write_tree(tree.path(), &FILES);
    for (link, target) in
        [("inside", "openstack/../meta-data"), ("absolute", "/etc/passwd"), ("above", "../..")]
    {
        symlink(target, tree.path().join(link)).unwrap();
    }
    let seed = Seed::of_bytes(b"");
    images::pack_tree(Kind::Ext4, "cidata", tree.path(), &seed.path);
    let before = fs::read(&seed.path).unwrap();

    // A thread of its own, so that no other test inherits the namespace.
    let mounted = std::thread::scope(|scope| {
        let test = scope.spawn(|| {
            isolate().ok()?;
            check_mounting(&LoopDevice::attach(&seed.path)?.0);
            let blank = Seed::of_bytes(&[0; 1 << 17]);
            let message = refusal(&LoopDevice::attach(&blank.path)?.0);
            assert!(
                message.starts_with("not a known file system") && message.contains("; mounting failed: ")
            );
            assert_eq!(fs::read_dir("/run").unwrap().count(), 0);
            Some(())
        });
        test.join().unwrap()
    });
    if mounted.is_none() {
        tools::skip("needs the right to mount and a loop device");
    }
    assert!(fs::read(&seed.path).unwrap() == before, "the seed was written to");
}

fn check_mounting(device: &Path) {
    assert!(media::open(device, Mounting::Never).is_err());
    let mut volume = media::open(device, Mounting::Allowed).unwrap();
    assert!(our_mount().unwrap().contains(" ro,nosuid,nodev,noexec"));
    let private = fs::read_dir("/run").unwrap().next().unwrap().unwrap();
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    assert_holds_the_files(&mut *volume);
    assert_eq!(volume.read("inside").unwrap().unwrap(), FILES[0].1);
    for outside in ["absolute", "above/anything"] {
        assert_eq!(read_error(&mut *volume, outside), "a symbolic link leads out of the volume");
    }
    drop(volume);
    assert_eq!(our_mount(), None);
}
