//! NoCloud: `meta-data`, `user-data`, `vendor-data` and `network-config` from a folder, a volume or a server.

pub(super) mod files;
mod remote;

use anyhow::{Context as _, Result, ensure};
use futures_util::future::LocalBoxFuture;
use slog::warn;

use super::seed::{self, Kind, Location, Seed};
use super::{Clue, Fetched, Provider, Request, config_url, later_boot};
use crate::context::Context;
use crate::instance::{Field, Instance};
use crate::machine::DataSource;
use crate::transport::retry::Again;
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
            Clue::ConfigUrl => config_url::of(&context.machine).map(|_| config_url::NAME.to_owned()),
            _ => None,
        }
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(fetch(request))
    }
}

async fn fetch(request: Request<'_>) -> Result<Fetched> {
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

    // What a clone's parent read from the server is no reason to go without this seed's network or keys.
    let local_id = files::first(&metadata, "instance-id").filter(|_| !context.config.pins_identity);
    let is_own = |earlier: &&Instance| local_id.is_none_or(|id| earlier.id.as_deref() == Some(id.trim()));
    let own = Request { earlier: request.earlier.filter(is_own), ..request };
    let has_own_keys = metadata.iter().any(|document| document.node.get("public-keys").is_some());
    let pointer = match chosen.filter(Location::is_remote) {
        Some(remote) => Some(remote),
        None => files::first(&metadata, "seedfrom")
            .map(|text| Location::parse(text, Location::Named, &context.machine))
            .transpose()?,
    };
    if let Some(location) = pointer {
        let found = match &location {
            Location::Remote(_) if !request.network_is_up => {
                return Ok(needs_network(seeds.pop().filter(|_| own.earlier.is_none())));
            }
            Location::Remote(url) => download(url, own, &mut instance).await,
            _ => open_local(&location, request),
        };
        match found {
            Ok(Some(seed)) => {
                let files = SeedFiles::read(&mut { seed }, &mut instance);
                metadata.extend(files.metadata(&mut instance));
                let earlier = seeds.pop().filter(|_| location.is_remote());
                seeds.push(earlier.into_iter().fold(files, SeedFiles::over));
            }
            Ok(None) => return Ok(Fetched::Absent(format!("the seed at {location} is out of reach"))),
            // What is at hand may still let the owner in.
            Err(error) if has_own_keys && own.earlier.is_none() => {
                instance.reading("`seedfrom`", |_, report| _ = report.error(None, format!("{error:#}")));
            }
            Err(error) => return Err(error),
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

/// A local seed's network data is what leads to the server that it points at.
fn needs_network(local: Option<SeedFiles>) -> Fetched {
    let mut instance = Instance::default();
    local.into_iter().for_each(|files| files.apply(&mut instance));
    instance.network.map_or(Fetched::NeedsNetwork, Fetched::NeedsNetworkFrom)
}

/// `None` if a server that an earlier boot read does not answer now.
async fn download(url: &str, request: Request<'_>, instance: &mut Instance) -> Result<Option<Seed<'static>>> {
    let Request { context, earlier, .. } = request;
    let origin = remote::origin(url)?;
    let is_later_boot = earlier.is_some_and(|earlier| earlier.seed_origin.as_ref() == Some(&origin));
    let deadline = if is_later_boot { later_boot::deadline(context).await } else { context.deadline };
    let outcome = remote::download(url, &origin, context, deadline).await;
    instance.seed_origin = Some(origin);
    match outcome {
        Ok(seed) => Ok(Some(seed)),
        Err(gave_up) if is_later_boot && gave_up.last.again != Again::Never => {
            warn!(context.log, "{gave_up}; keeping the earlier instance");
            Ok(None)
        }
        Err(gave_up) => Err(gave_up.into()),
    }
}

/// `None` if a seed that an earlier boot may have read is gone.
fn open_local<'a>(location: &Location, request: Request<'a>) -> Result<Option<Seed<'a>>> {
    let seed = location.open(request.context)?.and_then(|mut seed| seed.is(Kind::NoCloud).then_some(seed));
    ensure!(seed.is_some() || request.earlier.is_some(), "{location}: `seedfrom` names a place with no seed");
    Ok(seed)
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
    Seed::first_folder(&context.root, &FOLDERS, Kind::NoCloud)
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
