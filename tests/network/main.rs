//! Network data from input text to backend files, without touching the system.

mod bad_input;
mod bonds;
mod dracut;
mod expected;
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
