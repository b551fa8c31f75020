//! The system being configured: its files, accounts and tools.

pub mod accounts;
pub mod files;
pub mod host_keys;
pub mod lock;
pub mod network_backend;
pub mod os_release;
pub mod selinux;
pub mod sshd_config;
pub mod tool;
pub mod useradd;
