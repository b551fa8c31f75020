use std::os::unix::fs::symlink;

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

use super::*;

#[test]
fn a_folder_is_a_volume() {
    let dir = tempfile::tempdir().unwrap();
    images::write_tree(dir.path(), &FILES);
    let volume = &mut *open(dir.path());
    assert_holds_the_files(volume);
    assert_eq!(volume.list("OPENSTACK").unwrap(), ["2012-08-10", "latest"]);
    assert_eq!(volume.read("meta-data/below").unwrap(), None);
    assert!(read_error(volume, "openstack/../meta-data").contains("not a path inside"));
}

#[test]
fn links_may_lead_anywhere_but_not_nowhere() {
    let dir = tempfile::tempdir().unwrap();
    images::write_tree(dir.path(), &[("elsewhere", b"linked"), ("seed/meta-data", b"")]);
    symlink(dir.path().join("elsewhere"), dir.path().join("seed/user-data")).unwrap();
    symlink("gone", dir.path().join("seed/vendor-data")).unwrap();
    let volume = &mut *open(&dir.path().join("seed"));
    assert_eq!(volume.read("user-data").unwrap().unwrap(), b"linked");
    assert_eq!(read_error(volume, "vendor-data"), "a symbolic link leads to nothing");
}

#[test]
fn endless_and_huge_files_are_refused_unread() {
    let dir = tempfile::tempdir().unwrap();
    mkfifo(&dir.path().join("fifo"), Mode::S_IRWXU).unwrap();
    symlink("/dev/zero", dir.path().join("device")).unwrap();
    File::create(dir.path().join("huge")).unwrap().set_len(1 << 32).unwrap();
    let volume = &mut *open(dir.path());
    for special in ["fifo", "device"] {
        assert_eq!(read_error(volume, special), "not a regular file");
        assert_eq!(refusal(&dir.path().join(special)), "not a folder, an image file or a block device");
    }
    assert_eq!(read_error(volume, "huge"), "larger than the limit of 16 MiB");
}
