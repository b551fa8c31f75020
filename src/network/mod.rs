//! Network data, from any input format to any backend, through one model.
//!
//! [`parse`] reads a description, [`prepare`] fits it to a machine and checks
//! it, and a [`render::Renderer`] turns it into files. None of them touches the system.

mod ids;
mod leave_out;
mod machine;
pub mod model;
mod parse;
mod reach;
pub mod render;
mod subnets;
mod summary;
mod validate;

pub use machine::Nic;
pub use model::{Mac, Network};
pub use parse::{Config, parse, parse_node};
pub use validate::prepare;

use crate::base::Report;
use crate::base::problem::has_errors;

/// Runs a step that goes on after errors, and keeps its result only if it reported none.
fn unless_errors<T>(report: &mut Report, step: impl FnOnce(&mut Report) -> T) -> Option<T> {
    let earlier = report.problems().len();
    let result = step(report);
    (!has_errors(&report.problems()[earlier..])).then_some(result)
}

/// Parses a description that a provider built from a platform's own fields. It has no positions to name.
pub fn parse_generated(description: &serde_json::Value, report: &mut Report) -> Option<Config> {
    let mut own = Report::new(report.file());
    let config = crate::base::yaml::parse_text(&description.to_string(), &mut own)
        .and_then(|node| parse_node(&node, &mut own));
    for problem in own.into_problems() {
        report.add(problem.severity, None, problem.message).hint = problem.hint;
    }
    let Some(Config::Given(mut network)) = config else { return config };
    network.interfaces.iter_mut().for_each(|interface| interface.origin = model::Origin::default());
    Some(Config::Given(network))
}
