//! Ways of talking to the kernel and to platforms.

pub mod dhcp;
pub mod download;
pub mod http;
pub mod later_boot;
pub mod netlink;
pub mod page;
pub mod retry;
pub mod routes;
pub mod rpci;
