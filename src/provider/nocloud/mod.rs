//! NoCloud: `meta-data`, `user-data`, `vendor-data` and `network-config` from a folder or a volume.

pub(super) mod files;

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::future::LocalBoxFuture;

use super::seed::{self, Kind, Location, Seed};
use super::{Clue, Fetched, Provider, Request};
use crate::context::Context;
use crate::instance::{Field, Instance};
use crate::machine::DataSource;
use crate::yaml::Node;
use files::{MetaData, SeedFiles};

const FOLDERS: [&str; 2] = ["/var/lib/cloud/seed/nocloud", "/var/lib/cloud/seed/nocloud-net"];
pub(super) const DEFAULT_ID: &str = "nocloud";

pub struct NoCloud;

impl Provider for NoCloud {
    fn name(&self) -> &'static str {
        "nocloud"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["nocloud-net"]
    }

    fn detect(&self, clue: Clue, context: &Context) -> Option<String> {
        match clue {
            Clue::SeedFolder => seed_folder(context).map(|seed| format!("the seed folder {}", seed.name)),
            Clue::Volume => seed::label_evidence(context, &context.config.fs_label),
            _ => None,
        }
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move { fetch(request) })
    }
}

fn fetch(request: Request<'_>) -> Result<Fetched> {
    let context = request.context;
    let mut instance = Instance::default();
    // Metadata counts key by key and the first wins; the other files count whole and the last wins.
    let mut metadata: Vec<MetaData> = Vec::new();
    let mut seeds: Vec<SeedFiles> = Vec::new();
    let mut add = |mut seed: Seed<'_>, metadata: &mut Vec<MetaData>, instance: &mut Instance| {
        let files = SeedFiles::read(&mut seed, instance);
        metadata.extend(files.metadata(instance));
        seeds.push(files);
    };

    let chosen = Location::chosen(context)?;
    if let Some(mut seed) = chosen.as_ref().map(|location| location.open(context)).transpose()?.flatten() {
        let kind = seed.kind().with_context(|| seed.name.clone())?;
        ensure!(kind == Kind::NoCloud, "{}: this is a config drive, not a NoCloud seed", seed.name);
        add(seed, &mut metadata, &mut instance);
    } else {
        metadata.extend(arguments("the SMBIOS serial number", context.machine.serial_data_source()));
        metadata.extend(arguments("the kernel command line", context.machine.cmdline().data_source()));
        if let Some(folder) = seed_folder(context) {
            add(folder, &mut metadata, &mut instance);
        }
        if let Some(volume) = volume(context, &mut instance)? {
            add(volume, &mut metadata, &mut instance);
        }
    }

    let has_own_keys = metadata.iter().any(|document| document.node.get("public-keys").is_some());
    let pointer = match chosen.filter(Location::is_remote) {
        Some(remote) => Some(remote),
        None => files::first(&metadata, "seedfrom")
            .map(|text| Location::parse(text, Location::Named))
            .transpose()?,
    };
    if let Some(location) = pointer {
        if location.is_remote() {
            if !request.network_is_up {
                return Ok(Fetched::NeedsNetwork);
            }
            bail!("{location}: seeds over the network are not supported");
        }
        match location.open(context)?.and_then(|mut seed| seed.is(Kind::NoCloud).then_some(seed)) {
            Some(seed) => add(seed, &mut metadata, &mut instance),
            _ if request.earlier.is_some() => {
                return Ok(Fetched::Absent(format!("the seed at {location} is gone")));
            }
            // What is at hand may still let the owner in.
            _ if has_own_keys => instance.reading(location.to_string(), |_, report| {
                report.error(None, "`seedfrom` names a place with no seed");
            }),
            _ => bail!("{location}: `seedfrom` names a place with no seed"),
        }
    }

    if files::first(&metadata, "dsmode") == Some("disabled") {
        return Ok(Fetched::Absent("the seed says `dsmode: disabled`".into()));
    }
    let has_meta_data = seeds.iter().any(SeedFiles::has_meta_data);
    let has_files = !seeds.is_empty();
    match seeds.pop() {
        Some(files) => files.apply(&mut instance),
        None => match metadata.first() {
            Some(arguments) => {
                instance.source.clone_from(&arguments.file);
                instance.unknown.extend([Field::SshKeys, Field::UserData, Field::VendorData]);
            }
            None => {
                return Ok(Fetched::Absent(
                    "there is no NoCloud seed folder, volume or `ds=` argument".into(),
                ));
            }
        },
    }
    for document in &metadata {
        document.apply(&mut instance);
    }
    if has_meta_data && metadata.iter().all(|document| document.node.entries().is_none_or(<[_]>::is_empty)) {
        keep_if_only_emptied(&mut instance, request.earlier);
    }
    // A seed that is partly gone or broken must not look like the instance called `nocloud`.
    let id_is_really_unset =
        !instance.unknown.contains(&Field::Metadata) && (has_meta_data || request.earlier.is_none());
    if instance.id.is_none() && id_is_really_unset {
        instance.id = Some(DEFAULT_ID.to_owned());
    }
    // Arguments outlast a disc. What the disc said about this instance still holds, `config: disabled` included.
    let is_same = |earlier: &&Instance| instance.id.is_none() || instance.id == earlier.id;
    if let Some(earlier) = request.earlier.filter(|_| !has_files).filter(is_same) {
        instance.unknown.insert(Field::Metadata);
        instance.unknown.extend(earlier.network.as_ref().map(|_| Field::Network));
    }
    Ok(instance.into())
}

/// virt-install leaves `meta-data` empty, and so does a write that failed. Only other user-data tells them apart.
fn keep_if_only_emptied(instance: &mut Instance, earlier: Option<&Instance>) {
    let Some(earlier) = earlier.filter(|earlier| earlier.id.as_deref().is_some_and(|id| id != DEFAULT_ID))
    else {
        return;
    };
    let [now, before] = [&*instance, earlier].map(|one| one.user_data.as_ref().map(|data| &data.bytes));
    if now.is_none() || now == before {
        instance.unknown.extend([Field::Metadata, Field::SshKeys, Field::UserData]);
        instance.reading(format!("{}/meta-data", instance.source), |_, report| {
            report
                .warn(None, "the file is empty, so this is taken for the earlier instance")
                .hint("give an `instance-id` to start a new one");
        });
    }
}

fn arguments(origin: &str, source: Option<DataSource>) -> Option<MetaData> {
    let source = source.filter(|source| source.name.starts_with("nocloud"))?;
    let mut node = Node::default();
    for (key, value) in &source.fields {
        let key = match key.as_str() {
            "s" => "seedfrom",
            "h" => "local-hostname",
            "i" => "instance-id",
            long => long,
        };
        node.set(key, Node::from_text(value));
    }
    Some(MetaData { file: origin.to_owned(), node })
}

fn seed_folder(context: &Context) -> Option<Seed<'_>> {
    let mut folders = FOLDERS.into_iter().filter_map(|path| Seed::folder(&context.root, path));
    folders.find_map(|mut seed| seed.is(Kind::NoCloud).then_some(seed))
}

/// The first complete volume, or else the first that has either of the two main files.
fn volume<'a>(context: &Context, instance: &mut Instance) -> Result<Option<Seed<'a>>> {
    let label = &context.config.fs_label;
    let complete = |seed: &mut Seed<'_>| {
        ["meta-data", "user-data"].into_iter().try_for_each(|file| {
            ensure!(seed.has(file), "it has no `{file}`");
            Ok(())
        })
    };
    seed::labelled_volume(context, label, instance, complete).or_else(|_| {
        seed::labelled_volume(context, label, instance, |seed| {
            ensure!(
                seed.kind()? == Kind::NoCloud,
                "it has an `openstack` folder, which needs the label config-2"
            );
            Ok(())
        })
    })
}
