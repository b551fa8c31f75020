//! Our files, read by the backends' own tools in the boot tests' Debian tree. Needs root.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod dracut;
mod ifupdown;
mod inputs;
mod netplan;
mod networkmanager;
mod tree;
