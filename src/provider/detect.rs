//! Decides which platform this is. The first match wins.

use anyhow::{Context as _, Result};
use slog::debug;

use super::seed::{Kind, Location};
use super::{Evidence, Provider, all, by_name, image, none};
use crate::base::quote;
use crate::config::Context;
use crate::instance::Instance;
use crate::system::Machine;

pub struct Detected {
    pub provider: Box<dyn Provider>,
    pub evidence: String,
}

/// `earlier` is what an earlier boot read. An error means a `--seed` that cannot be read.
pub fn detect(context: &Context, earlier: Option<&Instance>) -> Result<Option<Detected>> {
    let found = chosen(context)?.or_else(|| announced(context)).or_else(|| found(context, earlier));
    if let Some(found) = &found {
        debug!(context.log, "platform {}: {}", found.provider.name(), found.evidence);
    } else {
        let places = "the configuration, kernel command line, DMI or a volume label";
        debug!(context.log, "no platform is named in {places}");
    }
    Ok(found)
}

fn named(name: &str, evidence: String) -> Option<Detected> {
    Some(Detected { provider: by_name(name)?, evidence })
}

/// By option or configuration.
fn chosen(context: &Context) -> Result<Option<Detected>> {
    if let Some(name) = &context.choices.provider {
        return Ok(named(name, "the --provider option".into()));
    }
    if let (Some(name), None) = (&context.config.provider, &context.choices.seed) {
        return Ok(named(name, "`provider` in the configuration".into()));
    }
    let Some(location) = Location::chosen(context)? else { return Ok(None) };
    let kind = match location.open(context)? {
        Some(mut seed) => seed.kind().with_context(|| location.to_string())?,
        None if location.is_remote() => Kind::NoCloud,
        None => return Ok(None),
    };
    let name = if kind == Kind::ConfigDrive { "openstack" } else { "nocloud" };
    Ok(named(name, format!("the seed at {location}")))
}

/// The platform names given by whoever booted the machine, each with where it was found.
pub(super) fn announcements(machine: &Machine) -> Vec<(String, String)> {
    let cmdline = machine.cmdline();
    let argument =
        |key: &str, name: &str| (name.to_owned(), format!("`{key}={name}` on the kernel command line"));
    let keys = ["firstlight.platform", "ignition.platform.id"];
    keys.into_iter()
        .filter_map(|key| Some(argument(key, cmdline.value(key)?)))
        .chain(cmdline.data_source().map(|source| argument("ds", &source.name)))
        .chain(machine.serial_data_source().map(|source| {
            let evidence = format!("`ds={}` in the SMBIOS serial number", source.name);
            (source.name, evidence)
        }))
        .collect()
}

fn announced(context: &Context) -> Option<Detected> {
    for (name, evidence) in announcements(&context.machine) {
        match named(&name, evidence) {
            Some(found) if is_allowed(context, &*found.provider) => return Some(found),
            Some(_) => {}
            // `qemu` and `metal` say nothing about where the data is, so the search goes on.
            None => debug!(context.log, "{} is not a platform of ours", quote(&name)),
        }
    }
    None
}

/// By evidence, and by the image's `datasource_list`. That cannot take a source from a machine that is using it.
fn found(context: &Context, earlier: Option<&Instance>) -> Option<Detected> {
    let in_use = earlier.and_then(|earlier| {
        observed(context, false, |_| true).filter(|found| found.provider.name() == earlier.platform)
    });
    let listed = context.config.image.sources().unwrap_or_default();
    let is_listed = |platform: &str| listed.iter().any(|name| image::means(name, platform));
    let with_image = image::may_seed(earlier);
    let last_resort = || Detected {
        provider: Box::new(none::NoPlatform),
        evidence: "`datasource.None` in the image".into(),
    };
    in_use
        .or_else(|| {
            only_listed(context)
                .filter(|only| earlier.is_none_or(|earlier| earlier.platform == only.provider.name()))
        })
        .or_else(|| observed(context, with_image, is_listed))
        // Lists are written for cloud-init, and may name nothing that is here.
        .or_else(|| observed(context, with_image, |_| true))
        .or_else(|| none::is_last_resort(context, earlier).then(last_resort))
}

/// A list of one needs no evidence. Firstlight's own list wins over it.
fn only_listed(context: &Context) -> Option<Detected> {
    let name = context.config.image.only_source()?;
    let provider = if image::means(name, none::NAME) { Box::new(none::NoPlatform) } else { by_name(name)? };
    let evidence = "the only entry of the image's `datasource_list`".into();
    let is_wanted = context.config.platforms.as_ref().is_none_or(|allowed| allowed[..] == [provider.name()]);
    is_wanted.then_some(Detected { provider, evidence })
}

fn observed(context: &Context, with_image: bool, counts: impl Fn(&str) -> bool) -> Option<Detected> {
    use Evidence::*;
    let mut providers = all();
    providers.retain(|provider| is_allowed(context, &**provider) && counts(provider.name()));
    let kinds = [AssetTag, SeedFolder, Image, Volume, Hypervisor, Dmi, ConfigUrl, Last];
    for kind in kinds.into_iter().filter(|kind| with_image || *kind != Image) {
        for (index, provider) in providers.iter().enumerate() {
            if let Some(evidence) = provider.detect(kind, context) {
                return Some(Detected { provider: providers.swap_remove(index), evidence });
            }
        }
    }
    None
}

/// Evidence from a DMI field.
pub(super) fn dmi(machine: &Machine, field: &str, matches: impl Fn(&str) -> bool) -> Option<String> {
    machine.dmi(field).filter(|value| matches(value)).map(|value| format!("DMI {field} is {value}"))
}

fn is_allowed(context: &Context, provider: &dyn Provider) -> bool {
    context.config.platforms.as_ref().is_none_or(|allowed| allowed.contains(&provider.name()))
}
