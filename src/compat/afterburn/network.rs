//! One backend's network files, in a folder of the caller's choice.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use slog::{info, warn};

use super::target;
use crate::base::{Report, log};
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::network;
use crate::network::render::{File, MARKER, Renderer};
use crate::plan::{Action, Directory};
use crate::system::accounts::guard_homes;
use crate::system::{Place, Root};

pub struct Backend {
    pub flag: &'static str,
    renderer: &'static str,
    /// Of the files that the backend reads from its one folder.
    suffixes: &'static [&'static str],
    /// Afterburn's name for the file, where there is only one.
    single_name: Option<&'static str>,
}

pub const NETWORKD: Backend = Backend {
    flag: "--network-units",
    renderer: "networkd",
    suffixes: &[".network", ".netdev", ".link"],
    single_name: None,
};
pub const NETPLAN: Backend = Backend {
    flag: "--netplan-config",
    renderer: "netplan",
    suffixes: &[".yaml"],
    single_name: Some("50-afterburn.yaml"),
};
pub const NETWORK_MANAGER: Backend = Backend {
    flag: "--networkmanager-profiles",
    renderer: "networkmanager",
    suffixes: &[".nmconnection"],
    single_name: None,
};

impl Backend {
    pub fn plan(&self, context: &Context, instance: &Instance, dir: &Path) -> Result<Vec<Action>> {
        let root = &context.root;
        let dir = target::place(root, dir)?;
        let files = self.render(context, instance)?;
        if files.is_empty() {
            info!(context.log, "{}: the platform gives no network data", self.flag);
            let folder = (!root.exists(&dir)).then_some(Directory { place: dir, mode: 0o755, owner: None });
            return Ok(folder.map(Action::Directory).into_iter().collect());
        }
        let place = |name: &str| guard_homes(root, &format!("{}/{name}", dir.path));
        let single_name = self.single_name.filter(|_| files.len() == 1);
        let mut others = root.list(&dir);
        let mut actions = Vec::new();
        for file in &files {
            let name = single_name.or(file.path.rsplit('/').next()).unwrap_or_default();
            others.retain(|other| other != name);
            actions.push(crate::steps::network::write_file(root, place(name), file));
        }
        let is_stale = |name: &&String| self.reads(name) && is_ours(root, &place(name));
        actions.extend(others.iter().filter(is_stale).map(|name| Action::Remove(place(name))));
        Ok(actions)
    }

    fn render(&self, context: &Context, instance: &Instance) -> Result<Vec<File>> {
        const UNUSABLE: &str = "the network data cannot be used, so the folder is left as it is";
        let renderer = Renderer::by_name(self.renderer)
            .with_context(|| format!("the {} backend is not supported", self.renderer))?;
        let Some(data) = &instance.network else {
            ensure!(!instance.unknown.contains(&Field::Network) && !instance.incomplete, UNUSABLE);
            return Ok(Vec::new());
        };
        let mut report = Report::new(&data.file);
        let nics = context.machine.nics();
        let prepared = data.network.clone().and_then(|given| network::prepare(given, &nics, &mut report));
        let files =
            prepared.and_then(|network| renderer.try_render(&network, &mut report)).unwrap_or_default();
        log::problems(&context.log, report.problems());
        ensure!(!(files.is_empty() && report.has_errors()), UNUSABLE);
        let (files, elsewhere): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| self.reads(&file.path));
        for file in elsewhere {
            warn!(
                context.log,
                "{}: {} is not written, as it belongs in another folder", self.flag, file.path
            );
        }
        Ok(files)
    }

    fn reads(&self, name: &str) -> bool {
        self.suffixes.iter().any(|suffix| name.ends_with(suffix))
    }
}

/// With no state, only its first line shows that a file is from an earlier run.
fn is_ours(root: &Root, place: &Place) -> bool {
    let contents = root.read(place).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&contents).lines().next().is_some_and(|line| line.contains(MARKER))
}
