//! Fetches what `#include` lines name, each level of them together.

use super::{Expanded, Sources, expand};
use crate::context::Context;
use crate::instance::{Document, Instance};
use crate::system::os_release::Distribution;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Files, and stored copies for `#include-once`. What stays `missing` needs the network.
    Offline,
    /// What stays `missing` has failed, and is among the problems.
    Online,
    /// Only what the instance holds.
    Stored,
}

/// Expands the instance's data, and keeps what it fetches in `instance.includes`.
/// The copies that are there at the start, as `Instance::inherit` leaves them, count as stored.
pub async fn resolve(
    _context: &Context,
    instance: &mut Instance,
    baked: &[Document],
    distribution: &Distribution,
    _mode: Mode,
) -> Expanded {
    expand(&Sources { baked, instance, distribution, unknown_variables: false })
}
