//! The provisioning disc, which is there only until the first Ready.

use std::time::Duration;

use anyhow::Result;
use slog::info;
use tokio::time::sleep;

use super::ovf::{self, Provisioning};
use crate::base::{Secret, Severity};
use crate::config::Context;
use crate::instance::Instance;
use crate::media::Device;
use crate::provider::seed::Seed;

/// As long as WALinuxAgent tries.
const LATE_DISC_WAIT: Duration = Duration::from_secs(25);
const POLL: Duration = Duration::from_millis(250);

pub struct Disc {
    /// `ovf-env.xml`, as messages name it.
    pub file: String,
    pub bytes: Secret,
    pub settings: Provisioning,
}

/// Labels vary, so every optical drive is tried. `--seed` can name an image of the disc.
pub fn find(context: &Context, instance: &mut Instance) -> Result<Option<Disc>> {
    if let Some(mut seed) = Seed::chosen(context)? {
        return Ok(read(&mut seed, instance));
    }
    Ok(find_among(context.machine.devices(), context, instance))
}

/// Looks again for a while, since Ready withdraws the disc. `at_stake` is what only the disc holds.
pub async fn wait_for(context: &Context, at_stake: &str, instance: &mut Instance) -> Option<Disc> {
    // The rest of the time is for the report.
    let wait = LATE_DISC_WAIT.min(context.deadline.remaining() / 2);
    info!(context.log, "waiting up to {} s for the provisioning disc", wait.as_secs());
    let deadline = context.deadline.within(wait);
    loop {
        let mut attempt = Instance::default();
        let disc = find_among(&context.machine.devices_now(), context, &mut attempt);
        if disc.is_some() || deadline.has_passed() {
            instance.problems.append(&mut attempt.problems);
            if disc.is_none() {
                instance.report(
                    Severity::Warning,
                    "the provisioning disc",
                    format!("it did not appear, so {at_stake} is missing"),
                );
            }
            return disc;
        }
        sleep(POLL).await;
    }
}

fn find_among(devices: &[Device], context: &Context, instance: &mut Instance) -> Option<Disc> {
    let mut drives = devices.iter().filter(|device| device.optical);
    drives.find_map(|device| match Seed::open(&device.path, context) {
        Ok(mut seed) => read(&mut seed, instance),
        Err(error) => {
            instance.report(Severity::Warning, "an optical drive", format!("{error:#}"));
            None
        }
    })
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
    Some(Disc { file, bytes: Secret::new(bytes), settings })
}
