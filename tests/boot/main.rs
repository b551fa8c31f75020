//! Boots a Debian guest under QEMU with the built binary and its units. See docs/testing.md.

#[path = "../support/openchami.rs"]
mod chami;
#[path = "../support/fabric.rs"]
mod fabric;
mod harness;
#[path = "../support/http.rs"]
mod http;
#[path = "../support/rpctool.rs"]
mod rpctool;

mod azure;
mod comparison;
mod config_drive;
mod initramfs;
mod network;
mod nocloud;
mod openchami;
mod packages;
mod units;
mod user_data;
mod vmware;
