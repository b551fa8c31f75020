//! Our files, read by the backends' own tools in the boot tests' Debian tree. Needs root.

#[path = "../support/models.rs"]
mod models;
#[path = "../support/namespace.rs"]
mod namespace;
#[path = "../support/tools.rs"]
mod tools;

mod dracut;
mod ifupdown;
mod inputs;
mod netplan;
mod networkmanager;
mod tree;
