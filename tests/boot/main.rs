//! Boots a Debian guest under QEMU with the built binary and its units. See docs/testing.md.

#[path = "../support/fabric.rs"]
mod fabric;
mod harness;
#[path = "../support/http.rs"]
mod http;

mod azure;
mod config_drive;
mod network;
mod nocloud;
mod units;
