//! Ways of talking to the kernel and to platforms.

pub mod dhcp;
pub mod download;
pub mod http;
pub mod later_boot;
pub mod low_port;
pub mod netlink;
pub mod page;
mod proxy;
pub mod retry;
pub mod routes;
pub mod rpci;
pub mod tls;
pub mod tunnel;
mod wireguard;
