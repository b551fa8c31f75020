//! Ways of talking to the kernel and to platforms.

pub mod netlink;
