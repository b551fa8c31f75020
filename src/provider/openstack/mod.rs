//! OpenStack, and everything else that makes config drives.

pub(super) mod documents;
pub(super) mod drive;

use anyhow::{Result, ensure};
use futures_util::future::LocalBoxFuture;

use super::identity::{Identity, Rule};
use super::seed::{self, Downloaded, Kind, Seed};
use super::service::{Answers, Link, Route, Service};
use super::{Evidence, Fetched, Provider, Request, Wants, detect, image};
use crate::base::{Node, yaml};
use crate::config::Context;
use crate::instance::Instance;
use documents::EC2_ATTRIBUTES;

/// Afterburn's name for OpenStack without the drive.
const SERVICE_ONLY: &str = "openstack-metadata";
pub const LABEL: &str = "config-2";
const FOLDERS: [&str; 2] = ["/var/lib/cloud/seed/config_drive", "/config-drive"];
const PRODUCTS: [&str; 2] = ["OpenStack Nova", "OpenStack Compute"];
const ASSET_TAGS: [&str; 6] =
    [PRODUCTS[0], PRODUCTS[1], "OpenTelekomCloud", "SAP CCloud VM", "HUAWEICLOUD", "Samsung Cloud Platform"];

const META_DATA: &str = "openstack/latest/meta_data.json";
static SERVICE: Service = Service {
    addresses: &["http://169.254.169.254", "http://[fe80::a9fe:a9fe]"],
    link: Link::System,
    // Nova gathers all of a machine's data for each request that comes before it has a copy.
    first_goes_alone: true,
    routes,
    ..Service::new("OpenStack", META_DATA, parse)
};
const OTHER_FILES: [&str; 4] = ["network_data.json", "user_data", "vendor_data.json", "vendor_data2.json"];
/// Nova's own quota is five.
const MOST_INJECTED_FILES: usize = 16;

pub struct OpenStack;

impl Provider for OpenStack {
    fn name(&self) -> &'static str {
        "openstack"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["configdrive", SERVICE_ONLY]
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        match kind {
            Evidence::SeedFolder => seed_folder(context).map(|seed| format!("the seed folder {}", seed.name)),
            Evidence::Volume => seed::label_evidence(context, LABEL),
            Evidence::Dmi => detect::dmi(&context.machine, "product_name", |name| PRODUCTS.contains(&name))
                .or_else(|| {
                    detect::dmi(&context.machine, "chassis_asset_tag", |tag| ASSET_TAGS.contains(&tag))
                }),
            _ => None,
        }
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let mut instance = Instance::default();
            let context = request.context;
            let name = named(context).or_else(|| listed(request)).unwrap_or_default().to_ascii_lowercase();
            let drive = if name == SERVICE_ONLY { None } else { find_drive(context, &mut instance)? };
            if let Some(mut seed) = drive {
                return drive::read(&mut seed, instance);
            }
            let has_evidence = name.starts_with("openstack")
                || (name.is_empty() && self.detect(Evidence::Dmi, context).is_some());
            // A drive that has been taken away does not send the same machine to the network.
            let had_drive = request.earlier.is_some_and(|earlier| {
                !earlier.source.starts_with("http://")
                    && !Identity::of(&context.machine).is_clone(Rule::Service, earlier)
            });
            if !has_evidence || (had_drive && name != SERVICE_ONLY) {
                return Ok(Fetched::Absent("there is no config drive".into()));
            }
            let mut fetched = SERVICE.read(request, instance).await?;
            if let Fetched::Instance(instance) = &mut fetched {
                image::restrict_network(instance, context, SERVICE.section);
            }
            Ok(fetched)
        })
    }
}

fn routes(replies: &Downloaded, wants: Wants) -> Vec<Route> {
    let meta = yaml::parse_or_null(replies.get(META_DATA).unwrap_or_default());
    let contents = |key| {
        let paths = meta
            .get(key)
            .into_iter()
            .flat_map(Node::items)
            .filter_map(|entry| entry.get("content_path")?.text());
        let inside = paths.filter(|path| !path.contains("..")).take(MOST_INJECTED_FILES);
        inside.map(|path| format!("openstack/{}", path.trim_start_matches('/')))
    };
    let documents = OTHER_FILES.iter().map(|file| format!("openstack/latest/{file}"));
    let attributes = EC2_ATTRIBUTES.iter().filter(|_| wants.attributes);
    let needed = documents.chain(contents("network_config")).map(Route::needed);
    let optional = attributes.map(|(key, _)| Route::optional(format!("latest/meta-data/{key}")));
    needed.chain(optional).chain(contents("files").map(Route::file)).collect()
}

/// The service has the layout of a drive. Its EC2 routes are often switched off, which is no fault.
fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    for (key, name) in EC2_ATTRIBUTES {
        answers.attribute(name, answers.replies.text(&format!("latest/meta-data/{key}")));
    }
    let (mut seed, instance) = answers.into_seed();
    drive::read(&mut seed, instance)
}

/// What the platform was called, if it was named rather than detected.
fn named(context: &Context) -> Option<String> {
    let announced = detect::announcements(&context.machine).into_iter().map(|(name, _)| name);
    let chosen = [&context.choices.provider, &context.config.provider].into_iter().flatten().cloned();
    chosen
        .chain(announced)
        .find(|name| super::by_name(name).is_some_and(|provider| provider.name() == "openstack"))
}

/// The image's only entry names the platform too. `ConfigDrive` does not take the service from a machine that has used it.
fn listed(request: Request<'_>) -> Option<String> {
    let only = request.context.config.image.only_source()?;
    let is = |name: &str| only.eq_ignore_ascii_case(name);
    (is("OpenStack") || (is("ConfigDrive") && request.earlier.is_none())).then(|| only.to_owned())
}

fn find_drive<'a>(context: &'a Context, instance: &mut Instance) -> Result<Option<Seed<'a>>> {
    if let Some(seed) = Seed::chosen(context)?.or_else(|| seed_folder(context)) {
        return Ok(Some(seed));
    }
    seed::labelled_volume(context, LABEL, instance, |seed| {
        ensure!(seed.kind()? == Kind::ConfigDrive, "it has no `openstack` folder");
        Ok(())
    })
}

fn seed_folder(context: &Context) -> Option<Seed<'_>> {
    Seed::first_folder(&context.root, &FOLDERS, Kind::ConfigDrive)
}
