//! Network data from input text to backend files, without touching the system.

#[path = "../support/mod.rs"]
mod shared;
use shared::models;

mod backend;
mod bad_input;
mod bond_options;
mod bonds;
mod capabilities;
mod debian;
mod dracut;
mod expected;
mod faults;
mod field_cases;
mod ifcfg;
mod ifupdown;
mod isolation;
mod machine;
mod netplan;
mod networkd;
mod networkmanager;
mod nmstate;
mod patterns;
mod properties;
mod rendered;
mod round_trip;
mod samples;
mod special;
mod support;
mod wicked;
