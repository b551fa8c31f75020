//! The provisioning disc, which is there only until the first Ready.

use anyhow::Result;

use super::ovf::{self, Provisioning};
use crate::base::{Secret, Severity};
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::seed::Seed;

pub struct Disc {
    /// `ovf-env.xml`, as messages name it.
    pub file: String,
    pub settings: Provisioning,
}

/// Labels vary, so every optical drive is tried. `--seed` can name an image of the disc.
pub fn find(context: &Context, instance: &mut Instance) -> Result<Option<Disc>> {
    if let Some(mut seed) = Seed::chosen(context)? {
        return Ok(read(&mut seed, instance));
    }
    let mut drives = context.machine.devices().iter().filter(|device| device.optical);
    Ok(drives.find_map(|device| match Seed::open(&device.path, context) {
        Ok(mut seed) => read(&mut seed, instance),
        Err(error) => {
            instance.report(Severity::Warning, "an optical drive", format!("{error:#}"));
            None
        }
    }))
}

fn read(seed: &mut Seed<'_>, instance: &mut Instance) -> Option<Disc> {
    let (file, bytes) = seed.read("ovf-env.xml", &[], instance)?;
    let mut settings = instance.reading(&file, |_, report| ovf::parse(&bytes, report))?;
    if settings.guest_proxy_agent {
        let cause = "`ProvisionGuestProxyAgent` was ignored: Ready does not wait for that agent";
        instance.report(Severity::Warning, &file, cause);
    }
    if settings.custom_data.is_none() {
        settings.custom_data =
            seed.read("CustomData.bin", &[], instance).map(|(_, bytes)| Secret::new(bytes));
    }
    Some(Disc { file, settings })
}
