//! Boots a Debian guest under QEMU with the built binary and its units. See docs/testing.md.

#[path = "../support/mod.rs"]
mod support;
use support::{openchami as chami, *};

mod harness;

mod azure;
mod azure_lab;
mod azure_pool;
mod cloud_init;
mod comparison;
mod config_drive;
mod debian_13;
mod disks;
mod failing_command;
mod how_tos;
mod initramfs;
mod more_keys;
mod network;
mod nocloud;
mod on_clouds;
mod openchami;
mod packages;
mod special_devices;
mod units;
mod user_data;
mod vmware;
mod vmware_customization;
