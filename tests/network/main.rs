//! Network data from input text to backend files, without touching the system.

mod backend;
mod bad_input;
mod bond_options;
mod bonds;
mod capabilities;
mod dracut;
mod expected;
mod faults;
mod field_cases;
mod ifcfg;
mod ifupdown;
mod machine;
mod networkd;
mod properties;
mod rendered;
mod samples;
mod support;
mod wicked;
