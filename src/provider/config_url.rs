//! `cloud-config-url=` on the kernel command line: one more layer of cloud-config, beneath the platform's.

use super::Fetched;
use crate::base::Secret;
use crate::instance::{Document, Instance};
use crate::system::Machine;

pub const NAME: &str = Document::FROM_KERNEL;

pub fn of(machine: &Machine) -> Option<&str> {
    ["cloud-config-url", "cloud_config_url"]
        .into_iter()
        .find_map(|key| machine.cmdline().value(key))
        .filter(|url| !url.is_empty())
}

/// On a PXE boot the argument may be the only source.
pub fn as_only_source(fetched: Fetched, earlier: Option<&Instance>, machine: &Machine) -> Fetched {
    let had_no_other = earlier.is_none_or(|earlier| earlier.source == NAME);
    if matches!(fetched, Fetched::Absent(_)) && of(machine).is_some() && had_no_other {
        return Instance { id: Some("nocloud".into()), source: NAME.into(), ..Instance::default() }.into();
    }
    fetched
}

pub fn add(instance: &mut Instance, machine: &Machine) {
    let Some(url) = of(machine) else { return };
    let url = super::placeholders::expand(url, machine);
    instance.vendor_data.retain(|document| document.name != NAME);
    let bytes = Secret::new(format!("#include\n{url}\n"));
    instance.vendor_data.insert(0, Document { name: NAME.into(), bytes });
}
