//! Runs the guest tree's programs by chroot, with no network and no way to change the tree.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use firstlight::network::render::File;
use nix::mount::{MsFlags, mount};

use crate::{namespace, tools};

/// Where [`Tree::install`] puts files, as the tree's programs see it.
pub const ROOT: &str = "/tmp/root";

static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/boot/guest/build");
    tools::run(Command::new(build).arg("tree").stderr(Stdio::inherit())).trim().into()
});

pub struct Tree(&'static Path);

/// Runs the whole of a test in private namespaces, where the tree has an empty `/run` and `/tmp`.
pub fn in_tree(test: impl FnOnce(&Tree)) {
    // Building the tree needs the network that the namespace lacks.
    let path = PATH.as_path();
    namespace::in_namespace(|| {
        let none = None::<&str>;
        mount(Some(path), path, none, MsFlags::MS_BIND, none).unwrap();
        mount(none, path, none, MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY, none).unwrap();
        for folder in ["run", "tmp"] {
            mount(Some("tmpfs"), &path.join(folder), Some("tmpfs"), MsFlags::empty(), none).unwrap();
        }
        test(&Tree(path));
    });
}

impl Tree {
    pub fn command(&self, program: &str) -> Command {
        let mut command = tools::command("chroot");
        command
            .arg(self.0)
            .arg(program)
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin")
            .env("LC_ALL", "C.UTF-8");
        command
    }

    /// Makes these files all that there is beneath [`ROOT`].
    pub fn install(&self, files: &[File]) {
        let _ = fs::remove_dir_all(self.installed(""));
        for file in files {
            let path = self.installed(&file.path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, &file.contents).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(file.mode)).unwrap();
        }
    }

    /// Where the test itself finds an absolute path beneath [`ROOT`].
    pub fn installed(&self, path: &str) -> PathBuf {
        format!("{}{ROOT}{path}", self.0.display()).into()
    }
}
