//! NoCloud: `meta-data`, `user-data`, `vendor-data` and `network-config` from a folder, a volume or a server.

pub(super) mod files;
mod from_image;
mod remote;

use anyhow::{Context as _, Result, ensure};
use futures_util::future::LocalBoxFuture;
use slog::warn;

use super::identity::{Identity, Rule};
use super::seed::{self, Kind, Location, Seed};
use super::{Evidence, Fetched, Provider, Request, config_url};
use crate::base::{Node, Severity};
use crate::config::Context;
use crate::instance::{Field, Instance};
use crate::system::machine::DataSource;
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
            Evidence::Image => from_image::evidence(context),
            Evidence::Volume => seed::label_evidence(context, from_image::own_label(context)),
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
    let with_image = from_image::applies(request, &mut instance);
    let mut in_image = SeedFiles::default();

    if let Some(mut seed) = Seed::chosen(context)? {
        let kind = seed.kind().with_context(|| seed.name.clone())?;
        ensure!(kind == Kind::NoCloud, "{}: this is a config drive, not a NoCloud seed", seed.name);
        seeds.push(SeedFiles::read(seed, &mut metadata, &mut instance));
    } else {
        metadata.extend(from_image::pointer(context).filter(|_| with_image));
        metadata.extend(arguments("the SMBIOS serial number", context.machine.serial_data_source()));
        metadata.extend(arguments("the kernel command line", context.machine.cmdline().data_source()));
        if let Some(folder) = seed_folder(context) {
            seeds.push(SeedFiles::read(folder, &mut metadata, &mut instance));
        }
        if with_image {
            in_image = from_image::files(context, &mut metadata, &mut instance);
            seeds.extend(in_image.has_meta_data.then(|| in_image.clone()));
        }
        let label =
            if with_image { from_image::label(context) } else { Some(from_image::own_label(context)) };
        if let Some(label) = label
            && let Some(volume) = volume(context, label, &mut instance)?
        {
            seeds.push(SeedFiles::read(volume, &mut metadata, &mut instance));
        }
    }

    // A clone needs this seed's network and keys, whatever its parent read from the server.
    let local_id = files::first(&metadata, "instance-id");
    let rule = if context.config.pins_identity { Rule::Pinned } else { Rule::SeedId(local_id) };
    let is_own = |earlier: &&Instance| !Identity::of(&context.machine).is_clone(rule, earlier);
    let id_is_settled = context.config.pins_identity || local_id.is_some();
    let own = Request { earlier: request.earlier.filter(is_own), ..request };
    let has_fallback = own.earlier.is_none()
        && (metadata.iter().any(|document| document.node.get("public-keys").is_some())
            || seeds.last().is_some_and(SeedFiles::names_keys)
            || (!metadata.is_empty() && config_url::of(&context.machine).is_some()));
    let pointer = match Location::chosen(context)?.filter(Location::is_remote) {
        Some(remote) => Some(remote),
        None => files::first(&metadata, "seedfrom")
            .map(|text| Location::parse(text, Location::Named, &context.machine))
            .transpose()?,
    };
    if let Some(location) = pointer {
        let found = match &location {
            Location::Remote(_) if !request.network_is_up => {
                let local = seeds.pop().unwrap_or_default().or(&in_image);
                return Ok(needs_network(own.earlier.is_none().then_some(local)));
            }
            Location::Remote(url) => {
                remote::download(url, own, id_is_settled, has_fallback, &mut instance).await
            }
            _ => open_local(&location, request),
        };
        match found {
            Ok(Some(seed)) => {
                let mut files = SeedFiles::read(seed, &mut metadata, &mut instance);
                // The local seed's network data may be what reached the server.
                if let Some(local) = seeds.pop().filter(|_| location.is_remote()) {
                    files.network_config = files.network_config.or(local.network_config);
                }
                seeds.push(files);
            }
            Ok(None) => return Ok(Fetched::Absent(format!("the seed at {location} is out of reach"))),
            // The local data may still let the owner in.
            Err(error) if has_fallback => {
                instance.unknown.extend([Field::UserData, Field::VendorData]);
                instance.report(Severity::Error, "`seedfrom`", format!("{error:#}"));
            }
            Err(error) => return Err(error),
        }
    }

    if files::first(&metadata, "dsmode") == Some("disabled") {
        return Ok(Fetched::Absent("the seed says `dsmode: disabled`".into()));
    }
    let has_meta_data = seeds.iter().any(|files| files.has_meta_data);
    let has_files = !seeds.is_empty();
    if let Some(files) = seeds.pop() {
        files.or(&in_image).apply(&mut instance);
    } else if let Some(arguments) = metadata.first() {
        SeedFiles { source: arguments.file.clone(), ..in_image }.apply(&mut instance);
        instance.unknown.extend([Field::SshKeys, Field::UserData, Field::VendorData]);
    } else {
        return Ok(Fetched::Absent("there is no NoCloud seed folder, volume or `ds=` argument".into()));
    }
    for document in &metadata {
        document.apply(&mut instance);
    }
    let is_blank = has_meta_data
        && !instance.unknown.contains(&Field::Metadata)
        && !metadata.iter().any(MetaData::has_id_name_or_keys);
    if let Some(earlier) = own.earlier.filter(|earlier| is_blank && had_id_name_or_keys(earlier, context)) {
        // A server that has lost its records answers with empty files.
        if instance.seed_origin.is_some() && instance.seed_origin == earlier.seed_origin {
            let source = &instance.source;
            warn!(context.log, "{source}/meta-data has no id, name or keys; keeping the earlier instance");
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
    // The disc is gone and only the arguments are left. What the disc said still holds.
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
    instance.network.map(Box::new).map_or(Fetched::NeedsNetwork, Fetched::NeedsNetworkFrom)
}

/// `None` if a seed that an earlier boot may have read is gone.
fn open_local<'a>(location: &Location, request: Request<'a>) -> Result<Option<Seed<'a>>> {
    let seed = location.open(request.context)?.and_then(|seed| seed.if_kind(Kind::NoCloud));
    ensure!(seed.is_some() || request.earlier.is_some(), "{location}: `seedfrom` names a place with no seed");
    Ok(seed)
}

fn had_id_name_or_keys(earlier: &Instance, context: &Context) -> bool {
    let has_id = !context.config.pins_identity && earlier.id.as_deref().is_some_and(|id| id != DEFAULT_ID);
    has_id || earlier.hostname.is_some() || !earlier.ssh_keys.is_empty()
}

/// virt-install leaves `meta-data` empty, and so does a write that failed. Only other user-data tells them apart.
fn keep_if_only_emptied(instance: &mut Instance, earlier: &Instance) {
    let [now, before] = [&*instance, earlier].map(|one| one.user_data.as_ref().map(|data| &data.bytes));
    if now.is_none() || now == before {
        instance.unknown.extend([Field::Metadata, Field::SshKeys, Field::UserData]);
        let cause = "the file gives no id, name or keys, so this is taken for the earlier instance";
        let file = format!("{}/meta-data", instance.source);
        instance.report(Severity::Warning, &file, cause).hint("give an `instance-id` to start a new one");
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
fn volume<'a>(context: &Context, label: &str, instance: &mut Instance) -> Result<Option<Seed<'a>>> {
    let complete = |seed: &mut Seed<'_>| {
        ensure!(seed.has("meta-data"), "it has no `meta-data`");
        ensure!(seed.has("user-data"), "it has no `user-data`");
        Ok(())
    };
    let partial = |seed: &mut Seed<'_>| {
        let kind = seed.kind()?;
        ensure!(kind == Kind::NoCloud, "it has an `openstack` folder, which needs the label config-2");
        Ok(())
    };
    seed::labelled_volume(context, label, instance, complete)
        .or_else(|_| seed::labelled_volume(context, label, instance, partial))
}
