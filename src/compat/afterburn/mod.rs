//! What each of Afterburn's flags writes, as actions.

mod ignition;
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
use crate::instance::{AccountName, Field, Hostname, Instance};
use crate::plan::{Action, Directory, FileWrite, Owner};
use crate::system::{Place, accounts};
use network::Backend;

pub enum Job<'a> {
    Attributes(&'a Path),
    Keys(&'a AccountName),
    Hostname(&'a Path),
    Network(&'static Backend, &'a Path),
    HostnameFragment(&'a Path),
    UserFragment(&'a Path),
}

impl Job<'_> {
    pub fn flag(&self) -> &'static str {
        match self {
            Self::Attributes(_) => "--attributes",
            Self::Keys(_) => "--ssh-keys",
            Self::Hostname(_) => "--hostname",
            Self::Network(backend, _) => backend.flag,
            Self::HostnameFragment(_) => "hostname.ign",
            Self::UserFragment(_) => "user.ign",
        }
    }

    pub fn plan(&self, context: &Context, instance: &Instance) -> Result<Vec<Action>> {
        match self {
            Self::Attributes(file) => attributes(context, instance, file),
            Self::Keys(user) => keys(context, instance, user),
            Self::Hostname(file) => hostname(context, instance, file),
            Self::Network(backend, dir) => backend.plan(context, instance, dir),
            Self::HostnameFragment(dir) => ignition::hostname(context, instance, dir),
            Self::UserFragment(dir) => ignition::user(context, instance, dir),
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
    hostname_of(context, instance)?
        .map_or(Ok(Vec::new()), |name| target::deliver(&context.root, file, format!("{name}\n")))
}

fn hostname_of<'a>(context: &Context, instance: &'a Instance) -> Result<Option<&'a str>> {
    if instance.hostname.is_none() {
        let is_lost = has_errors(&instance.problems) || instance.unknown.contains(&Field::Metadata);
        ensure!(!is_lost, "no host name can be read, so the file is left as it is");
        warn!(context.log, "the platform gives no host name");
    }
    Ok(instance.hostname.as_ref().map(Hostname::fitted))
}

/// Unknown keys are not always a fault: Azure cannot tell a VM without any from one whose keys were on its disc.
fn ensure_keys_are_whole(instance: &Instance) -> Result<()> {
    if instance.unknown.contains(&Field::SshKeys) {
        let has_failed = has_errors(&instance.problems);
        let has_none = instance.ssh_keys.is_empty();
        ensure!(
            !(has_none && (has_failed || instance.incomplete)),
            "no key can be read, so any earlier ones stay"
        );
        ensure!(!(has_failed && instance.incomplete), "some keys cannot be read, so the earlier ones stay");
    }
    Ok(())
}

/// With Afterburn's ids, by which login messages say where the keys came from.
fn journal_entry(user: &AccountName, file: &Place, is_written: bool) -> Action {
    let (id, verb) = match is_written {
        true => ("0f7d7a502f2d433caa1323440a6b4190", "wrote"),
        false => ("f8b91c53f5544868a3a10d0dcf68e9ea", "removed"),
    };
    Action::Journal(vec![
        ("MESSAGE", format!("{verb} the platform's SSH keys for {user}")),
        ("MESSAGE_ID", id.into()),
        ("PRIORITY", "6".into()),
        ("AFTERBURN_USER_NAME", user.to_string()),
        ("AFTERBURN_PATH", file.path.clone()),
    ])
}

fn keys(context: &Context, instance: &Instance, user: &AccountName) -> Result<Vec<Action>> {
    let root = &context.root;
    let home = accounts::user(root, user).with_context(|| format!("there is no user `{user}`"))?.home;
    ensure!(home.starts_with('/'), "the user `{user}` has no home");
    let inside = |path: &str| Place::guarded(format!("{}/{path}", home.trim_end_matches('/')), &home);
    let file = inside(".ssh/authorized_keys.d/afterburn");
    ensure_keys_are_whole(instance)?;
    if instance.ssh_keys.is_empty() && instance.unknown.contains(&Field::SshKeys) {
        info!(context.log, "the platform gives no usable SSH key; any earlier ones stay");
        return Ok(Vec::new());
    }
    if instance.ssh_keys.is_empty() {
        info!(context.log, "the platform gives no SSH keys");
        let entry = root.exists(&file).then(|| journal_entry(user, &file, false));
        return Ok([Action::Remove(file)].into_iter().chain(entry).collect());
    }
    let owner = Some(Owner::of(user));
    let folders =
        [(Place::from(&home), 0o700), (inside(".ssh"), 0o755), (inside(".ssh/authorized_keys.d"), 0o755)];
    let missing = folders.into_iter().filter(|(place, _)| !root.exists(place));
    let mut actions: Vec<Action> = missing
        .map(|(place, mode)| Action::Directory(Directory { place, mode, owner: owner.clone() }))
        .collect();
    let lines: String = instance.ssh_keys.iter().map(|key| format!("{key}\n")).collect();
    let entry = journal_entry(user, &file, true);
    actions.extend([Action::Write(FileWrite { owner, ..FileWrite::new(file, lines, 0o600) }), entry]);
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
