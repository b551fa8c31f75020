//! What each of Afterburn's flags writes, as actions.

pub mod kargs;
pub mod network;
mod target;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use slog::{info, warn};

use crate::base::problem::has_errors;
use crate::base::{Problem, Severity, log, text};
use crate::config::Context;
use crate::instance::{AccountName, Field, Instance};
use crate::plan::{Action, Directory, FileWrite, Owner};
use crate::system::{Place, accounts};
use network::Backend;

pub enum Job<'a> {
    Attributes(&'a Path),
    Keys(&'a AccountName),
    Hostname(&'a Path),
    Network(&'static Backend, &'a Path),
}

impl Job<'_> {
    pub fn flag(&self) -> &'static str {
        match self {
            Self::Attributes(_) => "--attributes",
            Self::Keys(_) => "--ssh-keys",
            Self::Hostname(_) => "--hostname",
            Self::Network(backend, _) => backend.flag,
        }
    }

    pub fn plan(&self, context: &Context, instance: &Instance) -> Result<Vec<Action>> {
        match self {
            Self::Attributes(file) => attributes(context, instance, file),
            Self::Keys(user) => keys(context, instance, user),
            Self::Hostname(file) => hostname(context, instance, file),
            Self::Network(backend, dir) => backend.plan(context, instance, dir),
        }
    }
}

fn attributes(context: &Context, instance: &Instance, file: &Path) -> Result<Vec<Action>> {
    let is_lost = instance.attributes.is_empty()
        && instance.unknown.contains(&Field::Metadata)
        && has_errors(&instance.problems);
    ensure!(!is_lost && !instance.incomplete, "the metadata cannot be read, so the file is left as it is");
    target::deliver(&context.root, file, environment_file(&instance.attributes))
}

fn environment_file(attributes: &BTreeMap<String, String>) -> String {
    attributes.iter().map(|(name, value)| format!("AFTERBURN_{name}={}\n", quoted(value))).collect()
}

/// One line that both a shell and systemd's `EnvironmentFile=` read as plain text.
fn quoted(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "%+,-./:=@_".contains(c)) {
        return value.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text::one_line(value).chars() {
        if matches!(c, '"' | '$' | '\\' | '`') {
            quoted.push('\\');
        }
        quoted.push(c);
    }
    quoted + "\""
}

fn hostname(context: &Context, instance: &Instance, file: &Path) -> Result<Vec<Action>> {
    let Some(hostname) = instance.afterburn_hostname.as_ref().or(instance.hostname.as_ref()) else {
        let is_lost = has_errors(&instance.problems) || instance.unknown.contains(&Field::Metadata);
        ensure!(!is_lost, "no host name can be read, so the file is left as it is");
        warn!(context.log, "the platform gives no host name");
        return Ok(Vec::new());
    };
    target::deliver(&context.root, file, format!("{}\n", hostname.fitted()))
}

fn keys(context: &Context, instance: &Instance, user: &AccountName) -> Result<Vec<Action>> {
    let root = &context.root;
    let home = accounts::user(root, user).with_context(|| format!("there is no user `{user}`"))?.home;
    ensure!(home.starts_with('/'), "the user `{user}` has no home");
    let inside = |path: &str| Place::guarded(format!("{}/{path}", home.trim_end_matches('/')), &home);
    let file = inside(".ssh/authorized_keys.d/afterburn");
    if instance.ssh_keys.is_empty() && instance.unknown.contains(&Field::SshKeys) {
        // Not always a fault: Azure cannot tell a VM without keys from one whose keys were on its disc.
        let is_lost = has_errors(&instance.problems) || instance.incomplete;
        ensure!(!is_lost, "no key can be read, so any earlier ones stay");
        info!(context.log, "the platform gives no usable SSH key; any earlier ones stay");
        return Ok(Vec::new());
    }
    if instance.ssh_keys.is_empty() {
        info!(context.log, "the platform gives no SSH keys");
        return Ok(vec![Action::Remove(file)]);
    }
    let owner = Some(Owner::of(user));
    let folders =
        [(Place::from(&home), 0o700), (inside(".ssh"), 0o755), (inside(".ssh/authorized_keys.d"), 0o755)];
    let missing = folders.into_iter().filter(|(place, _)| !root.exists(place));
    let mut actions: Vec<Action> = missing
        .map(|(place, mode)| Action::Directory(Directory { place, mode, owner: owner.clone() }))
        .collect();
    let lines: String = instance.ssh_keys.iter().map(|key| format!("{key}\n")).collect();
    actions.push(Action::Write(FileWrite { owner, ..FileWrite::new(file, lines, 0o600) }));
    Ok(actions)
}

/// A problem fails the run only through a job that needs what it spoilt.
pub fn log_as_warnings(context: &Context, problems: &[Problem]) {
    let soften =
        |problem: &Problem| Problem { severity: problem.severity.min(Severity::Warning), ..problem.clone() };
    log::problems(&context.log, &problems.iter().map(soften).collect::<Vec<_>>());
}

/// The kernel arguments that `--cmdline` reads. The last two are from before Ignition had its own.
const PLATFORM_ARGUMENTS: [&str; 4] =
    ["firstlight.platform", "ignition.platform.id", "flatcar.oem.id", "coreos.oem.id"];

pub fn announced_name(context: &Context) -> Result<&str> {
    let name = PLATFORM_ARGUMENTS.iter().find_map(|key| context.machine.cmdline().value(key));
    name.context("the kernel command line has no `ignition.platform.id=`")
}
