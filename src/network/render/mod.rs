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
pub mod netplan;
mod networkd;
mod networkmanager;
mod nmstate;
mod patterns;
mod stack;
mod sysconfig;
mod unsupported;
mod wicked;

use std::borrow::Cow;

use self::feature::Feature;
use super::Network;
use super::model::{Interface, Kind, Special};
use crate::base::yaml::UNSUPPORTED;
use crate::base::{Report, quote};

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

/// A comment before each secret, so that a file on the disk shows whether it may be shown or summed up.
const SECRET_MARK: &str = "# A secret follows.\n";

pub fn holds_secret(contents: &str) -> bool {
    contents.contains(SECRET_MARK)
}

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

impl File {
    /// networkd is no longer root when it reads a tunnel's key.
    pub fn group(&self) -> Option<&'static str> {
        (self.path.ends_with(".netdev") && holds_secret(&self.contents)).then_some("systemd-network")
    }
}

#[derive(Debug)]
pub struct Renderer {
    pub name: &'static str,
    /// Name the features that are written, not the others, so that a new one is warned of.
    expresses: fn(Feature) -> bool,
    makes: fn(&Interface, &Special) -> bool,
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
        if self.passes_through() && network.netplan.is_some() {
            return vec![netplan::verbatim(network)];
        }
        let network = self.makeable(network, report);
        let mut files = (self.files)(&network, report);
        files.sort_by(|left, right| left.path.cmp(&right.path));
        files
    }

    /// As that, but `None` if the backend would refuse the files.
    pub fn try_render(&self, network: &Network, report: &mut Report) -> Option<Vec<File>> {
        super::unless_errors(report, |report| self.render(network, report))
    }

    /// Whether the backend leaves out every interface by which the machine could be reached.
    pub fn cuts_off(&self, network: &Network) -> bool {
        if !network.is_reachable() || (self.passes_through() && network.netplan.is_some()) {
            return false;
        }
        let unheard = &mut Report::new("");
        let made = self.makeable(network, unheard);
        !self.usable.map_or(made.is_reachable(), |usable| usable(&made, self, unheard).is_reachable())
    }

    pub fn passes_through(&self) -> bool {
        self.name == netplan::RENDERER.name
    }

    /// Without the kinds of device that the backend lacks, and what stands on them.
    pub fn makeable<'a>(&self, network: &'a Network, report: &mut Report) -> Cow<'a, Network> {
        for setting in network.netplan.iter().flat_map(|passthrough| &passthrough.settings) {
            report
                .warn(setting.origin, format!("{} {UNSUPPORTED}", quote(&setting.path)))
                .hint("only netplan takes it");
        }
        let mut lost = Vec::new();
        for interface in &network.interfaces {
            if let Kind::Special(special) = &interface.kind
                && !(self.makes)(interface, special)
            {
                self.warn(
                    interface,
                    format_args!("this {} device, so it was left out", special.as_str()),
                    report,
                );
                lost.push(interface.id.clone());
            }
        }
        if lost.is_empty() {
            return Cow::Borrowed(network);
        }
        let mut made = Network { netplan: None, ..network.clone() };
        made.leave_out(lost, report);
        Cow::Owned(made)
    }
}
