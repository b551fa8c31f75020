//! Platforms whose drive is a NoCloud seed or a config drive. Each adds its evidence and its attributes.

mod cloudstack;
mod ibm;
mod virtualization;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

pub use cloudstack::CloudStack;
pub use ibm::{IBM_CLASSIC, IBM_CLOUD, POWER_VS};
pub use virtualization::{KUBEVIRT, PROXMOX};

use super::nocloud::NoCloud;
use super::openstack::{self, OpenStack};
use super::seed::{Kind, Seed, label_evidence};
use super::{Evidence, Fetched, Provider, Request};
use crate::config::Context;
use crate::instance::Instance;

const NOCLOUD: &str = "nocloud";
const OPENSTACK: &str = "openstack";

pub struct Drive {
    name: &'static str,
    /// The platforms that read its layouts, the likelier first.
    layouts: &'static [&'static str],
    /// What shows it besides the label.
    evidence: fn(&Context) -> Option<String>,
    may_lack_data: bool,
    /// Takes the place of the usual reading, if it gives anything.
    special_case: fn(&Context) -> Option<Result<Fetched>>,
    describe: fn(&mut Instance, Request<'_>),
}

fn label_of(layout: &str) -> &'static str {
    if layout == NOCLOUD { "cidata" } else { openstack::LABEL }
}

impl Drive {
    /// A machine with two drives keeps to the one that it was provisioned from.
    fn layout(&self, Request { context, earlier, .. }: Request<'_>) -> Result<&'static str> {
        if let Some(mut seed) = Seed::chosen(context)? {
            return Ok(if seed.kind()? == Kind::NoCloud { NOCLOUD } else { OPENSTACK });
        }
        let in_use = self.layouts.iter().filter(|layout| earlier.is_some_and(|it| it.known_as() == **layout));
        let mut layouts = in_use.chain(self.layouts);
        let usual = layouts.clone().next();
        let labelled = layouts.find(|layout| label_evidence(context, label_of(layout)).is_some());
        Ok(labelled.or(usual).unwrap_or(&NOCLOUD))
    }
}

impl Provider for Drive {
    fn name(&self) -> &'static str {
        self.name
    }

    fn refines(&self) -> &'static [&'static str] {
        self.layouts
    }

    fn may_lack_data(&self) -> bool {
        self.may_lack_data
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        let own = (kind == Evidence::Volume).then(|| (self.evidence)(context))??;
        let label = self.layouts.iter().find_map(|layout| label_evidence(context, label_of(layout)));
        let label =
            label.or_else(|| (self.special_case)(context).map(|_| "its own disk is there".to_owned()))?;
        Some(format!("{own}, and {label}"))
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let layout = self.layout(request)?;
            let mut fetched = match (self.special_case)(request.context) {
                Some(fetched) => fetched?,
                None if layout == NOCLOUD => NoCloud.fetch(request).await?,
                None => OpenStack.fetch(request).await?,
            };
            if let Fetched::Instance(instance) = &mut fetched {
                instance.set_known_as(layout);
                (self.describe)(instance, request);
            }
            Ok(fetched)
        })
    }
}

/// Takes the place of OpenStack's.
fn set_attributes<const N: usize>(
    instance: &mut Instance,
    prefix: &str,
    values: [(&str, Option<String>); N],
) {
    let named = values.into_iter().filter_map(|(name, value)| Some((format!("{prefix}_{name}"), value?)));
    instance.attributes.retain(|name, _| !name.starts_with("OPENSTACK_"));
    instance.attributes.extend(named);
}

fn member(instance: &Instance, key: &str) -> Option<String> {
    let value = instance.metadata.get(key).or_else(|| instance.metadata.get(&key.replace('-', "_")))?;
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

fn hostname(instance: &Instance) -> Option<String> {
    instance.hostname.as_ref().map(|name| name.as_str().to_owned())
}
