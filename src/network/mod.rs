//! Network data, from any input format to any backend, through one model.
//!
//! [`parse`] reads a description, [`prepare`] fits it to a machine and checks
//! it, and a [`render::Renderer`] turns it into files. None of them touches the system.

mod machine;
pub mod model;
mod parse;
pub mod render;
mod summary;
mod validate;

pub use machine::Nic;
pub use model::{Mac, Network};
pub use parse::{Config, parse, parse_node};
pub use validate::prepare;

use crate::problem::{Report, has_errors};

/// Runs a step that goes on after errors, and keeps its result only if it reported none.
fn unless_errors<T>(report: &mut Report, step: impl FnOnce(&mut Report) -> T) -> Option<T> {
    let earlier = report.problems().len();
    let result = step(report);
    (!has_errors(&report.problems()[earlier..])).then_some(result)
}
