//! NoCloud: `meta-data`, `user-data`, `vendor-data` and `network-config` from a folder, a volume or a server.

pub(super) mod files;
mod remote;

use anyhow::{Context as _, Result, ensure};
use futures_util::future::LocalBoxFuture;
use slog::warn;

use super::seed::{self, Kind, Location, Seed};
use super::{Evidence, Fetched, Provider, Request, config_url, pin};
use crate::base::problem::Report;
use crate::base::yaml::{self, Node};
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::system::machine::DataSource;
use crate::transport::later_boot;
use crate::transport::retry::Again;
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

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        match kind {
            Evidence::SeedFolder => seed_folder(context).map(|seed| format!("the seed folder {}", seed.name)),
            Evidence::Volume => seed::label_evidence(context, &context.config.fs_label),
            Evidence::ConfigUrl => config_url::of(&context.machine).map(|_| config_url::NAME.to_owned()),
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
    let local_id = files::first(&metadata, "instance-id");
    let is_own = |earlier: &&Instance| match context.config.pins_identity {
        true => !pin::has_moved(earlier, &context.machine),
        false => local_id.is_none_or(|id| earlier.id.as_deref() == Some(id.trim())),
    };
    let id_is_settled = context.config.pins_identity || local_id.is_some();
    let own = Request { earlier: request.earlier.filter(is_own), ..request };
    let has_stand_in = own.earlier.is_none()
        && (metadata.iter().any(|document| document.node.get("public-keys").is_some())
            || seeds.last().is_some_and(SeedFiles::names_keys)
            || (!metadata.is_empty() && config_url::of(&context.machine).is_some()));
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
            Location::Remote(url) => download(url, own, id_is_settled, has_stand_in, &mut instance).await,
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
            Err(error) if has_stand_in => {
                instance.unknown.extend([Field::UserData, Field::VendorData]);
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
    let is_blank = has_meta_data
        && !instance.unknown.contains(&Field::Metadata)
        && !metadata.iter().any(MetaData::says_who);
    if let Some(earlier) = own.earlier.filter(|earlier| is_blank && was_described(earlier, context)) {
        // A server that has lost its records answers so, and its other files are as empty.
        if instance.seed_origin.is_some() && instance.seed_origin == earlier.seed_origin {
            warn!(
                context.log,
                "{}/meta-data has no id, name or keys; keeping the earlier instance", instance.source
            );
            return Ok(Fetched::Absent("the server does not describe this machine".into()));
        }
        keep_if_only_emptied(&mut instance, earlier);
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
async fn download(
    url: &str,
    request: Request<'_>,
    id_is_settled: bool,
    has_stand_in: bool,
    instance: &mut Instance,
) -> Result<Option<Seed<'static>>> {
    let Request { context, earlier, .. } = request;
    let origin = remote::origin(url)?;
    let is_later_boot = earlier.is_some_and(|earlier| earlier.seed_origin.as_ref() == Some(&origin));
    let deadline = match (is_later_boot, has_stand_in) {
        (true, _) => later_boot::deadline(context).await,
        (_, true) => context.deadline.with_reserve(remote::RESERVE),
        _ => context.deadline,
    };
    let is_news = |meta_data: &[u8]| {
        let node = yaml::parse(meta_data, &mut Report::new("")).unwrap_or_default();
        let id = files::member(&node, "instance-id").and_then(Node::text).filter(|_| !id_is_settled);
        !is_later_boot
            || id.is_some_and(|id| earlier.is_some_and(|earlier| earlier.id.as_deref() != Some(id.trim())))
    };
    let outcome = remote::download(url, &origin, context, deadline, is_news).await;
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

/// Whether its `meta-data` said more than an empty one does.
fn was_described(earlier: &Instance, context: &Context) -> bool {
    let has_id = !context.config.pins_identity && earlier.id.as_deref().is_some_and(|id| id != DEFAULT_ID);
    has_id || earlier.hostname.is_some() || !earlier.ssh_keys.is_empty()
}

/// virt-install leaves `meta-data` empty, and so does a write that failed. Only other user-data tells them apart.
fn keep_if_only_emptied(instance: &mut Instance, earlier: &Instance) {
    let [now, before] = [&*instance, earlier].map(|one| one.user_data.as_ref().map(|data| &data.bytes));
    if now.is_none() || now == before {
        instance.unknown.extend([Field::Metadata, Field::SshKeys, Field::UserData]);
        instance.reading(format!("{}/meta-data", instance.source), |_, report| {
            report
                .warn(None, "the file gives no id, name or keys, so this is taken for the earlier instance")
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
