//! The system being configured: its files, accounts and tools.

pub mod accounts;
pub mod block;
pub mod command;
pub mod console;
pub mod files;
pub mod host_keys;
pub mod interfaces;
pub mod journal;
pub mod lock;
pub mod machine;
pub mod mount_table;
pub mod network_backend;
pub mod ntfs;
pub mod openpgp;
pub mod os_release;
pub mod output;
pub mod package_manager;
pub mod password;
pub mod selinux;
mod shadow_leftovers;
pub mod signature;
pub mod snapshot;
pub mod sshd_config;
pub mod termination;
pub mod tool;
pub mod udev;
pub mod units;
pub mod useradd;
pub mod visudo;

pub use files::{Place, Root, Writer};
pub use machine::Machine;
pub use os_release::{Distribution, Family};
pub use snapshot::Target;
pub use tool::Tool;

/// Whether this process can give files to other users. Root in a one-user namespace cannot.
pub fn is_privileged() -> bool {
    static PRIVILEGED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let one_user = |map: String| map.lines().count() == 1 && map.split_whitespace().nth(2) == Some("1");
        nix::unistd::geteuid().is_root() && !std::fs::read_to_string("/proc/self/uid_map").is_ok_and(one_user)
    });
    *PRIVILEGED
}
