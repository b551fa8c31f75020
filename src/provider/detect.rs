//! Decides which platform this is. The first match wins.

use anyhow::{Context as _, Result};
use slog::debug;

use super::seed::{Kind, Location};
use super::{Evidence, Provider, all, by_name, image, none};
use crate::base::quote;
use crate::config::Context;
use crate::instance::Instance;
use crate::system::Machine;

/// The first release knew only these. No other takes a machine from the source that it uses.
const FIRST_PLATFORMS: [&str; 5] = ["azure", "azurestack", "nocloud", "openstack", "vmware"];

pub struct Detected {
    pub provider: Box<dyn Provider>,
    pub evidence: String,
}

/// `earlier` is what an earlier boot read. An error means a `--seed` that cannot be read.
pub fn detect(context: &Context, earlier: Option<&Instance>) -> Result<Option<Detected>> {
    let announced = || announced(context).filter(|it| !would_take_over(&*it.provider, context, earlier));
    let found = chosen(context)?.or_else(announced).or_else(|| found(context, earlier));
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
        .chain(cmdline.data_source().map(|source| argument("ds", from_cloud_init(&source.name))))
        .chain(machine.serial_data_source().map(|source| {
            let evidence = format!("`ds={}` in the SMBIOS serial number", source.name);
            (from_cloud_init(&source.name).to_owned(), evidence)
        }))
        .collect()
}

/// To Afterburn, the same name means IBM's other cloud.
fn from_cloud_init(name: &str) -> &str {
    if name.eq_ignore_ascii_case("IBMCloud") { "ibmcloud-classic" } else { name }
}

fn would_take_over(provider: &dyn Provider, context: &Context, earlier: Option<&Instance>) -> bool {
    let is_free = FIRST_PLATFORMS.contains(&provider.name())
        || earlier.is_none_or(|earlier| has_read(provider, earlier));
    !is_free && in_use(context, earlier).is_some()
}

fn has_read(provider: &dyn Provider, earlier: &Instance) -> bool {
    provider.name() == earlier.platform
        || provider.name() == earlier.known_as()
        || provider.refines().contains(&earlier.known_as())
}

fn in_use(context: &Context, earlier: Option<&Instance>) -> Option<Detected> {
    let earlier = earlier?;
    let counts = |it: &dyn Provider| has_read(it, earlier) || FIRST_PLATFORMS.contains(&it.name());
    observed(context, false, counts).filter(|found| has_read(&*found.provider, earlier))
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
    let listed = context.config.image.sources().unwrap_or_default();
    let is_listed = |provider: &dyn Provider| {
        let mut platforms = provider.refines().iter().copied().chain([provider.name()]);
        platforms.any(|platform| listed.iter().any(|name| image::means(name, platform)))
    };
    let with_image = image::may_seed(earlier);
    let last_resort = || Detected {
        provider: Box::new(none::NoPlatform),
        evidence: "`datasource.None` in the image".into(),
    };
    in_use(context, earlier)
        .or_else(|| {
            only_listed(context)
                .filter(|only| earlier.is_none_or(|earlier| has_read(&*only.provider, earlier)))
        })
        .or_else(|| observed(context, with_image, is_listed))
        // Lists are written for cloud-init, and may name nothing that is here.
        .or_else(|| observed(context, with_image, |_| true))
        .or_else(|| none::is_last_resort(context, earlier).then(last_resort))
}

/// A list of one needs no evidence. Firstlight's own list wins over it.
fn only_listed(context: &Context) -> Option<Detected> {
    let name = context.config.image.only_source()?;
    let provider = if image::means(name, none::NAME) {
        Box::new(none::NoPlatform)
    } else {
        by_name(from_cloud_init(name))?
    };
    let evidence = "the only entry of the image's `datasource_list`".into();
    let is_wanted = context.config.platforms.as_ref().is_none_or(|allowed| allowed[..] == [provider.name()]);
    is_wanted.then_some(Detected { provider, evidence })
}

fn observed(context: &Context, with_image: bool, counts: impl Fn(&dyn Provider) -> bool) -> Option<Detected> {
    use Evidence::*;
    let mut providers = all();
    providers.retain(|provider| is_allowed(context, &**provider) && counts(&**provider));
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

pub(super) fn dmi_is(context: &Context, field: &str, values: &[&str]) -> Option<String> {
    dmi(&context.machine, field, |value| values.contains(&value))
}

pub(super) fn dmi_starts(context: &Context, field: &str, start: &str) -> Option<String> {
    dmi(&context.machine, field, |value| value.starts_with(start))
}

/// Evidence from a bare word on the kernel command line.
pub(super) fn kernel_word(context: &Context, word: &str) -> Option<String> {
    context.machine.cmdline().has(word).then(|| format!("`{word}` on the kernel command line"))
}

fn is_allowed(context: &Context, provider: &dyn Provider) -> bool {
    context.config.platforms.as_ref().is_none_or(|allowed| allowed.contains(&provider.name()))
}
