//! The provisioning disc, which is there only until the first Ready.

use anyhow::Result;

use super::ovf::{self, Provisioning};
use crate::base::Secret;
use crate::config::Context;
use crate::instance::Instance;
use crate::provider::seed::{Location, Seed};

pub struct Disc {
    /// `ovf-env.xml`, as messages name it.
    pub file: String,
    pub settings: Provisioning,
}

/// Labels vary, so every optical drive is tried. `--seed` can name an image of the disc.
pub fn find(context: &Context, instance: &mut Instance) -> Result<Option<Disc>> {
    if let Some(mut seed) =
        Location::chosen(context)?.map(|location| location.open(context)).transpose()?.flatten()
    {
        return Ok(read(&mut seed, instance));
    }
    let mut drives = context.machine.devices().iter().filter(|device| device.optical);
    Ok(drives.find_map(|device| match Seed::device(device, context) {
        Ok(mut seed) => read(&mut seed, instance),
        Err(error) => {
            instance.reading("an optical drive", |_, report| _ = report.warn(None, format!("{error:#}")));
            None
        }
    }))
}

fn read(seed: &mut Seed<'_>, instance: &mut Instance) -> Option<Disc> {
    let file = seed.describe("ovf-env.xml");
    let bytes = seed.read("ovf-env.xml", &[], instance)?;
    let mut settings = instance.reading(&file, |_, report| ovf::parse(&bytes, report))?;
    if settings.guest_proxy_agent {
        instance.reading(&file, |_, report| {
            report.warn(None, "`ProvisionGuestProxyAgent` was ignored: Ready does not wait for that agent");
        });
    }
    if settings.custom_data.is_none() {
        settings.custom_data = seed.read("CustomData.bin", &[], instance).map(Secret::new);
    }
    Some(Disc { file, settings })
}
