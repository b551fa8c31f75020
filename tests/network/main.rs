//! Network data from input text to backend files, without touching the system.

mod bad_input;
mod bonds;
mod expected;
mod field_cases;
mod machine;
mod networkd;
mod properties;
mod samples;
mod support;
