//! From raw user-data and vendor-data to cloud-config documents and scripts.
//!
//! Only [`baked`] and [`includes`] touch the outside. No message quotes user-data.

pub mod coreos;
pub mod includes;

use crate::instance::{Document, Instance, Secret};
use crate::problem::{Position, Problem};
use crate::system::files::Root;
use crate::system::os_release::Distribution;
use crate::yaml::Node;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub baked: &'a [Document],
    pub instance: &'a Instance,
    pub distribution: &'a Distribution,
    /// The platform's metadata is not at hand, so an undefined template variable is no mistake.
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
    /// Includes whose content is not at hand, so that the rest is incomplete.
    pub missing: Vec<Include>,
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

/// The cloud-config that the image holds, lowest priority first.
pub fn baked(root: &Root) -> Vec<Document> {
    const FOLDER: &str = "/etc/cloud/cloud.cfg.d";
    let drop_ins = root.list(FOLDER).into_iter().filter(|name| name.ends_with(".cfg"));
    std::iter::once("/etc/cloud/cloud.cfg".to_owned())
        .chain(drop_ins.map(|name| format!("{FOLDER}/{name}")))
        .filter_map(|path| Document::unless_blank(&path, root.read(&path).ok()??))
        .collect()
}

/// Unpacks, renders and merges. Includes come from `instance.includes`, or else are `missing`.
pub fn expand(sources: &Sources<'_>) -> Expanded {
    let mut expanded = Expanded::default();
    if let Some(document) = &sources.instance.user_data {
        let mut report = crate::problem::Report::new(&document.name);
        if let Some(node) = crate::yaml::parse(document.bytes.expose(), &mut report) {
            expanded.merged = node.clone();
            expanded.parts.push(Part { file: document.name.clone(), node, baked: false });
        }
        expanded.problems = report.into_problems();
    }
    expanded
}
