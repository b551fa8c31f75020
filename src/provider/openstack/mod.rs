//! OpenStack, and everything else that makes config drives.

pub(super) mod documents;
pub(super) mod drive;
mod service;

use anyhow::{Result, ensure};
use futures_util::future::LocalBoxFuture;

use super::seed::{self, Kind, Location, Seed};
use super::{Evidence, Fetched, Provider, Request};
use crate::config::Context;
use crate::instance::Instance;

/// Afterburn's name for OpenStack without the drive.
const SERVICE_ONLY: &str = "openstack-metadata";
const LABEL: &str = "config-2";
const FOLDERS: [&str; 2] = ["/var/lib/cloud/seed/config_drive", "/config-drive"];
const PRODUCTS: [&str; 2] = ["OpenStack Nova", "OpenStack Compute"];
const ASSET_TAGS: [&str; 6] =
    [PRODUCTS[0], PRODUCTS[1], "OpenTelekomCloud", "SAP CCloud VM", "HUAWEICLOUD", "Samsung Cloud Platform"];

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
            Evidence::Dmi => {
                let dmi = |field: &str, known: &[&str]| {
                    let value = context.machine.dmi(field).filter(|value| known.contains(&value.as_str()))?;
                    Some(format!("DMI {field} is {value}"))
                };
                dmi("product_name", &PRODUCTS).or_else(|| dmi("chassis_asset_tag", &ASSET_TAGS))
            }
            _ => None,
        }
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let mut instance = Instance::default();
            let context = request.context;
            let name = named(context).unwrap_or_default().to_ascii_lowercase();
            let drive = if name == SERVICE_ONLY { None } else { find_drive(context, &mut instance)? };
            if let Some(mut seed) = drive {
                return drive::read(&mut seed, instance);
            }
            let has_evidence = name.starts_with("openstack")
                || (name.is_empty() && self.detect(Evidence::Dmi, context).is_some());
            // A drive that has been taken away does not send the same machine to the network.
            let had_drive = request.earlier.is_some_and(|earlier| {
                !earlier.source.starts_with("http://") && service::is_same_machine(context, earlier)
            });
            match (has_evidence && (!had_drive || name == SERVICE_ONLY), request.network_is_up) {
                (false, _) => Ok(Fetched::Absent("there is no config drive".into())),
                (true, false) => Ok(Fetched::NeedsNetwork),
                (true, true) => service::read(request, instance).await,
            }
        })
    }
}

/// What the platform was called, if it was named rather than detected.
fn named(context: &Context) -> Option<String> {
    let announced = super::detect::announcements(&context.machine).into_iter().map(|(name, _)| name);
    let chosen = [&context.choices.provider, &context.config.provider].into_iter().flatten().cloned();
    chosen
        .chain(announced)
        .find(|name| super::by_name(name).is_some_and(|provider| provider.name() == "openstack"))
}

fn find_drive<'a>(context: &'a Context, instance: &mut Instance) -> Result<Option<Seed<'a>>> {
    if let Some(seed) =
        Location::chosen(context)?.map(|location| location.open(context)).transpose()?.flatten()
    {
        return Ok(Some(seed));
    }
    if let Some(folder) = seed_folder(context) {
        return Ok(Some(folder));
    }
    seed::labelled_volume(context, LABEL, instance, |seed| {
        ensure!(seed.kind()? == Kind::ConfigDrive, "it has no `openstack` folder");
        Ok(())
    })
}

fn seed_folder(context: &Context) -> Option<Seed<'_>> {
    Seed::first_folder(&context.root, &FOLDERS, Kind::ConfigDrive)
}
