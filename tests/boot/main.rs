//! Boots a Debian guest under QEMU with the built binary and its units. See docs/testing.md.

mod harness;

mod config_drive;
mod nocloud;
mod units;
