//! From raw user-data and vendor-data to cloud-config documents and scripts.
//!
//! Only [`includes`] touches the outside. No message quotes user-data.

pub mod coreos;
mod format;
pub mod includes;
mod layer;
mod merge;
mod mime;
mod parts;
mod piece;
mod script;
pub mod template;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use crate::base::{Node, Position, Problem, Secret};
use crate::instance::{Document, Instance, is_empty_document};
use crate::system::Distribution;
use layer::{Budget, Layer, Origin};

/// The warning about data in no known format.
pub const UNRECOGNISED: &str = "this is in no known format, and was ignored";
/// The note on each line that got a placeholder because of [`Sources::unknown_variables`].
pub const PLACEHOLDER_USED: &str = "a value on this line is only known at boot";
/// The note on a template that could not be rendered with placeholders.
pub const UNRENDERED: &str = "this template needs the platform's metadata";

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub baked: &'a [Document],
    pub instance: &'a Instance,
    pub distribution: &'a Distribution,
    /// The platform's metadata is not available, so an undefined template variable is no mistake.
    pub unknown_variables: bool,
}

#[derive(Default)]
pub struct Expanded {
    /// Each cloud-config document alone, lowest layer first.
    pub parts: Vec<Part>,
    /// All of them merged; null if there are none.
    pub merged: Node,
    /// The vendor's and then the user's, each in the order in which they run.
    pub scripts: Vec<Script>,
    /// Includes whose content is not available, so that the rest is incomplete.
    pub missing: Vec<Include>,
    /// A server that is not ready may answer with nothing.
    pub has_empty_include: bool,
    pub problems: Vec<Problem>,
}

pub struct Part {
    pub file: String,
    /// A mapping, less the keys that steer expansion: `merge_how`, `merge_type` and `vendor_data`.
    pub node: Node,
    pub baked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// Unique, and safe as a file name.
    pub name: String,
    pub kind: ScriptKind,
    pub bytes: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScriptKind {
    Boothook,
    PerOnce,
    PerBoot,
    PerInstance,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Include {
    /// It may hold a secret.
    pub url: String,
    pub once: bool,
    /// Where it is named.
    pub file: String,
    pub position: Position,
}

/// Unpacks, renders and merges. Includes come from `instance.includes`, or else are `missing`.
pub fn expand(sources: &Sources<'_>) -> Expanded {
    let instance = sources.instance;
    let mut budget = Budget::default();
    let mut read = |origin, documents| Layer::read(sources, origin, documents, &mut budget);

    // The user's comes before the vendor's, which it can switch off.
    let mut layers = vec![read(Origin::Image, sources.baked)];
    let user = read(Origin::User, instance.user_data.as_slice());
    if user.wants_vendor_data.or(layers[0].wants_vendor_data).unwrap_or(true) {
        let files = instance.vendor_data.chunk_by(|one, next| one.name == next.name);
        layers.extend(files.map(|payloads| read(Origin::Vendor, payloads)));
    }
    layers.push(user);

    let (mut all, mut index) = (Expanded::default(), merge::Index::default());
    for Layer { found, .. } in layers {
        merge::overlay(&mut all.merged, &mut index, found.merged);
        all.parts.extend(found.parts);
        all.scripts.extend(found.scripts);
        all.missing.extend(found.missing);
        all.problems.extend(found.problems);
    }
    let mut urls = HashSet::new();
    all.missing.retain(|include| urls.insert(include.url.clone()));
    all.has_empty_include = instance.includes.values().any(|bytes| is_empty_document(bytes.expose()));
    script::make_names_unique(&mut all.scripts);
    all
}

/// Whether the data starts as one of the formats of user-data does.
pub fn has_header(bytes: &[u8]) -> bool {
    format::is_packed(bytes) || format::Format::of(bytes).is_some()
}
