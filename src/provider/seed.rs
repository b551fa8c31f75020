//! Local seeds: where one is, and reading its files whatever holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use anyhow::{Context as _, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::placeholders;
use crate::base::{Severity, quote};
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::media::{self, Mounting, Volume};
use crate::system::{Machine, Root};
use crate::transport::download;
use crate::transport::retry::GaveUp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    NoCloud,
    ConfigDrive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Typed on the command line, so it must exist.
    Typed(PathBuf),
    /// Named by the system or its data: beneath the root, or else on the running system.
    Named(PathBuf),
    Remote(String),
}

impl Location {
    /// From `--seed`, or else the configuration.
    pub fn chosen(context: &Context) -> Result<Option<Self>> {
        match (&context.choices.seed, &context.config.seed) {
            (Some(text), _) => Self::parse(text, Self::Typed, &context.machine).map(Some),
            (None, Some(text)) => Self::parse(text, Self::Named, &context.machine).map(Some),
            (None, None) => Ok(None),
        }
    }

    pub fn parse(text: &str, local: fn(PathBuf) -> Self, machine: &Machine) -> Result<Self> {
        let text = &placeholders::expand(text, machine);
        let path = |path: &str| {
            ensure!(!is_mistyped_url(path), "the seed is neither a path that exists nor a valid URL");
            Ok(local(path.into()))
        };
        let is_scheme = |(scheme, _): &(&str, &str)| scheme.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((scheme, rest)) = text.split_once("://").filter(is_scheme) else { return path(text) };
        match scheme.to_ascii_lowercase().as_str() {
            "file" => {
                let rest =
                    rest.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(rest);
                path(&percent_decode_str(rest).decode_utf8_lossy())
            }
            "http" | "https" => Ok(Self::Remote(text.to_owned())),
            _ => bail!(
                "a seed cannot be read over {}: use a path, or a file, http or https URL",
                quote(scheme)
            ),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    /// `None` if the seed is remote, or was named by the system and is gone.
    pub fn open<'a>(&self, context: &'a Context) -> Result<Option<Seed<'a>>> {
        let (Self::Typed(path) | Self::Named(path)) = self else { return Ok(None) };
        let text = path.to_string_lossy();
        let (base, pattern) = match text.rsplit_once('/') {
            Some((base, pattern)) if pattern.contains("%s") => (base, Some(pattern.to_owned())),
            _ => (text.as_ref(), None),
        };
        let seed = match self {
            Self::Named(_) if context.root.exists(base) => match Seed::folder(&context.root, base) {
                Some(folder) => folder,
                None => match context.root.outside_path(base).with_context(|| base.to_owned())? {
                    Some(image) => Seed::open(&image, context)?,
                    None => return Ok(None),
                },
            },
            Self::Named(_) if !Path::new(base).exists() => return Ok(None),
            _ => Seed::open(Path::new(base), context)?,
        };
        Ok(Some(Seed { pattern, ..seed }))
    }
}

/// Messages quote a path whole, so one that may hold a URL's password or query is refused unquoted.
fn is_mistyped_url(path: &str) -> bool {
    let has_url_marks = !path.starts_with('/') && (path.contains(['@', '?']) || path.contains(":/"));
    (has_url_marks || download::has_password(path)) && !Path::new(path).exists()
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed(path) | Self::Named(path) => path.display().fmt(f),
            Self::Remote(url) => download::shown(url).fmt(f),
        }
    }
}

pub type File = (String, Vec<u8>);

pub struct Seed<'a> {
    pub name: String,
    volume: Box<dyn Volume + 'a>,
    /// A file name in which `%s` stands for `meta-data` and the others.
    pattern: Option<String>,
}

impl<'a> Seed<'a> {
    /// The local seed that `--seed` or the configuration names.
    pub fn chosen(context: &'a Context) -> Result<Option<Self>> {
        Location::chosen(context)?.map_or(Ok(None), |location| location.open(context))
    }

    pub fn open(path: &Path, context: &Context) -> Result<Self> {
        Self::at(path, context.machine.mounting())
    }

    pub fn at(path: &Path, mounting: Mounting) -> Result<Self> {
        let name = path.display().to_string().trim_end_matches('/').to_owned();
        let volume = media::open(path, mounting).with_context(|| name.clone())?;
        Ok(Self { name, volume, pattern: None })
    }

    /// A folder beneath the root, if there is one.
    pub fn folder(root: &'a Root, path: &str) -> Option<Self> {
        root.metadata(path).ok()?.filter(|found| found.is_dir)?;
        let name = path.trim_end_matches('/').to_owned();
        Some(Self { volume: Box::new(RootFolder { root, path: name.clone() }), name, pattern: None })
    }

    /// The first of these folders beneath the root that holds a seed of this kind.
    pub fn first_folder(root: &'a Root, paths: &[&str], kind: Kind) -> Option<Self> {
        paths.iter().find_map(|path| Self::folder(root, path)?.if_kind(kind))
    }

    pub fn if_kind(mut self, kind: Kind) -> Option<Self> {
        (self.kind().ok()? == kind).then_some(self)
    }

    pub fn kind(&mut self) -> Result<Kind> {
        if !self.volume.list("openstack")?.is_empty() {
            return Ok(Kind::ConfigDrive);
        }
        ensure!(
            self.has("meta-data") || self.has("user-data"),
            "not a seed: it has no `meta-data`, `user-data` or `openstack` folder"
        );
        Ok(Kind::NoCloud)
    }

    /// A file's name for messages.
    pub fn describe(&self, file: &str) -> String {
        format!("{}/{}", self.name, self.real_name(file))
    }

    /// Whether the file is there, readable or not.
    pub fn has(&mut self, file: &str) -> bool {
        !matches!(self.volume.read(&self.real_name(file)), Ok(None))
    }

    pub fn list(&mut self, dir: &str) -> Vec<String> {
        self.volume.list(dir).unwrap_or_default()
    }

    /// A file's name for messages, and its content. If it cannot be read, that is an error and the `fields`
    /// that it holds count as unknown.
    pub fn read(&mut self, file: &str, fields: &[Field], instance: &mut Instance) -> Option<File> {
        match self.volume.read(&self.real_name(file)) {
            Ok(bytes) => Some((self.describe(file), bytes?)),
            Err(error) => {
                instance.unknown.extend(fields);
                instance.report(Severity::Error, &self.describe(file), error.to_string());
                None
            }
        }
    }

    fn real_name(&self, file: &str) -> String {
        self.pattern.as_ref().map_or_else(|| file.to_owned(), |pattern| pattern.replace("%s", file))
    }
}

/// Files that came from a server, each with its content or why there is none.
pub struct Downloaded {
    name: String,
    files: BTreeMap<String, Result<Vec<u8>, String>>,
}

impl Downloaded {
    pub fn new(name: &str) -> Self {
        Self { name: name.trim_end_matches('/').to_owned(), files: BTreeMap::new() }
    }

    /// A 404 is a file that is not there.
    pub fn add(&mut self, path: &str, outcome: Result<Vec<u8>, GaveUp>) {
        if !outcome.as_ref().is_err_and(|gave_up| gave_up.last.status == Some(404)) {
            self.files.insert(path.to_owned(), outcome.map_err(|gave_up| gave_up.last.cause));
        }
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path)?.as_deref().ok()
    }

    pub fn text(&self, path: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.get(path)?).trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn failure(&self, path: &str) -> Option<&str> {
        self.files.get(path)?.as_ref().err().map(String::as_str)
    }

    pub fn describe(&self, path: &str) -> String {
        format!("{}/{path}", self.name)
    }
}

impl From<Downloaded> for Seed<'_> {
    fn from(files: Downloaded) -> Self {
        Self { name: files.name.clone(), volume: Box::new(files), pattern: None }
    }
}

impl Volume for Downloaded {
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.files.get(path).cloned().transpose().map_err(io::Error::other)
    }

    fn list(&mut self, dir: &str) -> io::Result<Vec<String>> {
        let below = self.files.keys().filter_map(|path| path.strip_prefix(dir));
        let names = below.filter_map(|path| path.trim_start_matches('/').split('/').next());
        Ok(BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect())
    }
}

/// A folder whose links resolve inside the root.
struct RootFolder<'a> {
    root: &'a Root,
    path: String,
}

impl Volume for RootFolder<'_> {
    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.root.read(format!("{}/{path}", self.path))
    }

    fn list(&mut self, dir: &str) -> io::Result<Vec<String>> {
        Ok(self.root.list(format!("{}/{dir}", self.path)))
    }
}

/// The first of the labelled volumes that `accept` takes. Those passed over are reported.
/// An error means that there are such volumes, and that none will do.
pub fn labelled_volume<'a>(
    context: &Context,
    label: &str,
    instance: &mut Instance,
    accept: impl Fn(&mut Seed<'a>) -> Result<()>,
) -> Result<Option<Seed<'a>>> {
    let mut refused = Vec::new();
    for device in context.machine.devices().iter().filter(|device| device.has_label(label)) {
        let seed = Seed::open(&device.path, context)
            .and_then(|mut seed| accept(&mut seed).with_context(|| seed.name.clone()).map(|()| seed));
        match seed {
            Ok(seed) => {
                instance.reading(format!("volumes labelled {label}"), |_, report| {
                    refused.iter().for_each(|error| _ = report.warn(None, format!("skipped {error:#}")));
                });
                return Ok(Some(seed));
            }
            Err(error) => refused.push(error),
        }
    }
    refused.into_iter().next().map_or(Ok(None), Err)
}

/// Evidence for detection: a volume with this label.
pub fn label_evidence(context: &Context, label: &str) -> Option<String> {
    let device = context.machine.devices().iter().find(|device| device.has_label(label))?;
    Some(format!("{} has the label {label}", device.path.display()))
}
