//! `cloud-config-url=` on the kernel command line: one more layer of cloud-config, beneath the platform's.

use super::Fetched;
use crate::base::Secret;
use crate::instance::{Document, Instance};
use crate::system::machine::Machine;

pub const NAME: &str = "`cloud-config-url` on the kernel command line";

pub fn of(machine: &Machine) -> Option<&str> {
    ["cloud-config-url", "cloud_config_url"]
        .into_iter()
        .find_map(|key| machine.cmdline().value(key))
        .filter(|url| !url.is_empty())
}

/// On a PXE boot the argument may be all there is.
pub fn stand_in(fetched: Fetched, earlier: Option<&Instance>, machine: &Machine) -> Fetched {
    match fetched {
        Fetched::Absent(_)
            if of(machine).is_some() && earlier.is_none_or(|earlier| earlier.source == NAME) =>
        {
            Instance { id: Some("nocloud".into()), source: NAME.into(), ..Instance::default() }.into()
        }
        other => other,
    }
}

pub fn add(instance: &mut Instance, machine: &Machine) {
    let Some(url) = of(machine) else { return };
    let url = super::placeholders::expand(url, machine);
    instance.vendor_data.retain(|document| document.name != NAME);
    instance
        .vendor_data
        .insert(0, Document { name: NAME.into(), bytes: Secret::new(format!("#include\n{url}\n")) });
}
