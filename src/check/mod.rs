//! Finds a seed's problems offline, with the parsers that boot uses.

pub mod fuzzing;
mod role;
mod sudo;
mod time_zone;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;

use crate::base::problem::has_errors;
use crate::base::yaml::UNSUPPORTED;
use crate::base::{Problem, Report, Severity, limits, quote};
use crate::instance::{Document, Field, Instance};
use crate::network::render::Renderer;
use crate::provider::offline;
use crate::steps::{CloudConfig, UNKNOWN, UNPORTABLE, UserData};
use crate::system::Distribution;
use crate::transport::download;
use crate::userdata::{self, PLACEHOLDER_USED, Sources, UNRECOGNISED, UNRENDERED};
use crate::{media, network};
use role::Role;

#[derive(Default)]
pub struct Findings {
    /// By file and position.
    pub problems: Vec<Problem>,
    /// What only a boot can check.
    pub unchecked: Vec<String>,
    /// What may be meant, but is worth a second look.
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Subject {
    instance: Instance,
    baked: Vec<Document>,
    has_metadata: bool,
}

pub fn check(path: &Path, renderer: Option<&Renderer>) -> Findings {
    let name = if path == "-" { "standard input".to_owned() } else { path.display().to_string() };
    let Subject { mut instance, baked, has_metadata } = read(path, &name).unwrap_or_else(|error| {
        let (mut subject, cause) = (Subject::default(), format!("{error:#}"));
        let cause = cause.strip_prefix(&format!("{}: ", name.trim_end_matches('/'))).unwrap_or(&cause);
        subject.instance.report(Severity::Error, &name, cause);
        subject
    });
    let mut findings = Findings { problems: std::mem::take(&mut instance.problems), ..Findings::default() };
    let points_elsewhere = instance.metadata.contains_key("seedfrom");
    if points_elsewhere {
        findings.unchecked.push("the seed that `seedfrom` names".to_owned());
    }
    findings.network(&instance, renderer);
    let unknown_variables = !has_metadata || points_elsewhere || instance.unknown.contains(&Field::Metadata);
    let distribution = &Distribution::unknown();
    let sources = Sources { baked: &baked, instance: &instance, distribution, unknown_variables };
    let config = findings.user_data(sources);
    let is_all_known = !unknown_variables && findings.unchecked.is_empty() && !has_errors(&findings.problems);
    if is_all_known && instance.password.is_none() && !config.gives_a_login(&instance.ssh_keys) {
        findings.notes.push(format!("{name} gives nobody an SSH key or a password to log in with"));
    }

    findings.problems.sort_by(|one, other| (&one.file, one.position).cmp(&(&other.file, other.position)));
    findings.problems.dedup();
    findings
}

fn read(path: &Path, name: &str) -> anyhow::Result<Subject> {
    let whole_seed = || {
        let mut instance = offline::seed(path)?;
        check_label(path, name, &mut instance);
        Ok(Subject { instance, has_metadata: true, baked: Vec::new() })
    };
    let bytes = if path == "-" {
        limits::read_document(io::stdin())?
    } else {
        // An image may be far larger than any document, and may have any name.
        let found = path.metadata()?;
        let is_pipe = std::os::unix::fs::FileTypeExt::is_fifo(&found.file_type());
        if !is_pipe && (!found.is_file() || media::open(path, media::Mounting::Never).is_ok()) {
            return whole_seed();
        }
        limits::read_document(File::open(path)?)?
    };
    let mut subject = Subject::default();
    let (instance, document) = (&mut subject.instance, || Document::unless_blank(name, bytes.clone()));
    match Role::of(path, &bytes) {
        Some(Role::UserData) => instance.user_data = document(),
        Some(Role::VendorData) => instance.vendor_data.extend(document()),
        Some(Role::Baked) => subject.baked.extend(document()),
        Some(Role::MetaData) => offline::nocloud_meta_data(instance, name, &bytes),
        Some(Role::Network) => instance.read_network_file(name.to_owned(), &bytes),
        Some(Role::OpenStackMetaData) => _ = offline::openstack_meta_data(instance, name, &bytes),
        Some(Role::OpenStackVendorData) => offline::openstack_vendor_data(instance, name, &bytes),
        None if path.is_file() => return whole_seed(),
        None => anyhow::bail!("not one of a seed's files; an image has to be given as a file"),
    }
    Ok(subject)
}

/// Boot finds a disc by its label alone.
fn check_label(path: &Path, name: &str, instance: &mut Instance) {
    let wanted = if instance.platform == "openstack" { "config-2" } else { "cidata" };
    let Ok(labels) = media::labels(path) else { return };
    if !media::has_label(&labels, wanted) {
        let found = labels.first().map_or("no label".into(), |label| format!("the label {}", quote(label)));
        let cause = format!("it has {found}, so boot would not find it; label it `{wanted}`");
        instance.report(Severity::Error, name, &cause);
    }
}

impl Findings {
    fn network(&mut self, instance: &Instance, renderer: Option<&Renderer>) {
        let Some(data) = &instance.network else { return };
        let mut report = Report::new(&data.file);
        let prepared = data.network.clone().and_then(|network| network::prepare(network, &[], &mut report));
        if let Some((network, renderer)) = prepared.zip(renderer) {
            renderer.render(&network, &mut report);
        }
        self.problems.extend(report.into_problems());
    }

    fn user_data(&mut self, sources: Sources<'_>) -> CloudConfig {
        let data = self.expand(&sources);
        let (mut problems, config) = (data.problems, data.config);
        let mut header_is_missing = false;
        for problem in problems.iter_mut().filter(|problem| problem.message == UNRECOGNISED) {
            problem.severity = Severity::Error;
            header_is_missing |=
                sources.instance.user_data.as_ref().is_some_and(|it| it.name == problem.file);
        }
        // Vendor-data needs no header, so read as that it shows what else is wrong.
        if header_is_missing {
            let vendor_data = sources.instance.user_data.iter().cloned().collect();
            let instance = &Instance { user_data: None, vendor_data, ..sources.instance.clone() };
            let more = self.expand(&Sources { instance, ..sources }).problems;
            problems.extend(more.into_iter().filter(|problem| problem.message != UNRECOGNISED));
        }
        self.problems.extend(problems);
        config
    }

    fn expand(&mut self, sources: &Sources<'_>) -> UserData {
        let expanded = userdata::expand(sources);
        let includes = expanded.missing.iter().map(|include| download::shown(&include.url));
        self.unchecked.extend(includes.map(|url| format!("the include {url}")));
        let unrendered = expanded.problems.iter().filter(|problem| problem.message == UNRENDERED);
        self.unchecked.extend(unrendered.map(ToString::to_string));

        // What a key's reader says about a placeholder is not the user's mistake.
        let line = |problem: &Problem| (problem.file.clone(), problem.position.map(|at| at.line));
        let of_expansion = expanded.problems.clone();
        let guessed: HashSet<_> =
            of_expansion.iter().filter(|it| it.message == PLACEHOLDER_USED).map(line).collect();
        let mut by_this_machine = Vec::new();
        for part in &expanded.parts {
            by_this_machine.extend(time_zone::check(part, &mut self.unchecked));
            by_this_machine.extend(sudo::check(part, &mut self.unchecked));
        }
        let mut data = UserData::from(expanded);
        let problems = &mut data.problems;
        problems.extend(by_this_machine);
        problems.retain(|problem| {
            !guessed.contains(&line(problem))
                || [UNSUPPORTED, UNKNOWN].iter().any(|end| problem.message.ends_with(end))
                || of_expansion.contains(problem)
        });
        for problem in problems.iter_mut().filter(|problem| problem.message.ends_with(UNPORTABLE)) {
            problem.severity = Severity::Warning;
        }
        data
    }
}
