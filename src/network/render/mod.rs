//! Turns a prepared network into the files of one backend.
//!
//! A renderer sees only the model. What its backend cannot express, it names in a warning.

mod document;
pub mod dracut;
mod feature;
mod ifcfg;
mod ifupdown;
mod iproute;
mod lines;
mod named;
mod netplan;
mod networkd;
mod networkmanager;
mod nmstate;
mod patterns;
mod stack;
mod sysconfig;
mod unsupported;
mod wicked;

use self::feature::Feature;
use super::Network;
use crate::base::Report;

/// Every backend that can be written for.
pub static ALL: &[Renderer] = &[
    networkd::RENDERER,
    networkmanager::RENDERER,
    netplan::RENDERER,
    nmstate::RENDERER,
    ifupdown::RENDERER,
    wicked::RENDERER,
    ifcfg::RENDERER,
    dracut::RENDERER,
];

/// The first line of every file contains this, so that stale files can be told from other people's.
pub const MARKER: &str = "Written by Firstlight";

fn header() -> String {
    format!("# {MARKER}. It is replaced when the platform's data changes.\n")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Absolute, as the configured system sees it.
    pub path: String,
    pub mode: u32,
    pub contents: String,
}

#[derive(Debug)]
pub struct Renderer {
    pub name: &'static str,
    /// Name the features that are written, not the others, so that a new one is warned of.
    expresses: fn(Feature) -> bool,
    files: fn(&Network, &mut Report) -> Vec<File>,
    /// For a backend that may leave interfaces out: the network without them.
    usable: Option<fn(&Network, &Self, &mut Report) -> Network>,
}

impl Renderer {
    pub fn by_name(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|renderer| renderer.name.eq_ignore_ascii_case(name))
    }

    /// The files for a network that [`super::prepare`] has returned, sorted by path.
    /// There are none if the backend can express no interface of it.
    pub fn render(&self, network: &Network, report: &mut Report) -> Vec<File> {
        let mut files = (self.files)(network, report);
        files.sort_by(|left, right| left.path.cmp(&right.path));
        files
    }

    /// Whether the backend leaves out every interface by which the machine could be reached.
    pub fn cuts_off(&self, network: &Network) -> bool {
        let Some(usable) = self.usable else { return false };
        network.is_reachable() && !usable(network, self, &mut Report::new("")).is_reachable()
    }
}
