//! The provisioning disc, which is there only until the first Ready.

use std::path::PathBuf;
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
use crate::system::Tool;

/// As long as WALinuxAgent tries.
const LATE_DISC_WAIT: Duration = Duration::from_secs(25);
const EJECT_LIMIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(250);

pub struct Disc {
    /// `ovf-env.xml`, as messages name it.
    pub file: String,
    pub bytes: Secret,
    pub settings: Provisioning,
    /// The optical drive that holds it.
    drive: Option<PathBuf>,
}

impl Disc {
    pub fn parse(file: String, bytes: Vec<u8>, instance: &mut Instance) -> Option<Self> {
        let settings = instance.reading(&file, |_, report| ovf::parse(&bytes, report))?;
        Some(Self { file, bytes: Secret::new(bytes), settings, drive: None })
    }

    /// It holds the password in clear, and Azure can take minutes to withdraw it.
    pub fn eject(&self, Context { machine, log, .. }: &Context) {
        let Some(drive) = self.drive.as_ref().filter(|_| machine.is_real()) else { return };
        let ejected = Tool::new("/lib/udev/cdrom_id")
            .and_then(|tool| tool.args(["--eject-media"]).args([drive]).time_limit(EJECT_LIMIT).run());
        if let Err(error) = ejected {
            info!(log, "the provisioning disc stays in its drive: {error:#}");
        }
    }
}

/// Labels vary, so every disc is tried, in any drive. `--seed` can name an image of the disc.
pub fn find(context: &Context, instance: &mut Instance) -> Result<Option<Disc>> {
    if let Some(mut seed) = Seed::chosen(context)? {
        return Ok(read(&mut seed, instance));
    }
    Ok(find_among(context.machine.devices(), context, instance))
}

/// Looks again for a while, since Ready withdraws the disc. `at_stake` is what only the disc holds.
pub async fn wait_for(context: &Context, at_stake: &str, instance: &mut Instance) -> Option<Disc> {
    // The rest of the time is for the report.
    let wait = LATE_DISC_WAIT.min(context.deadline().remaining() / 2);
    info!(context.log, "waiting up to {} s for the provisioning disc", wait.as_secs());
    let deadline = context.deadline().within(wait);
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
    let discs = devices.iter().filter(|device| device.optical);
    let images = devices.iter().filter(|device| !device.optical && device.has_disc_format);
    discs.chain(images).find_map(|device| match Seed::open(&device.path, context) {
        Ok(mut seed) => {
            Some(Disc { drive: device.optical.then(|| device.path.clone()), ..read(&mut seed, instance)? })
        }
        Err(error) if device.optical => {
            instance.report(Severity::Warning, "an optical drive", format!("{error:#}"));
            None
        }
        // More likely one of the owner's data disks.
        Err(_) => None,
    })
}

fn read(seed: &mut Seed<'_>, instance: &mut Instance) -> Option<Disc> {
    let (file, bytes) = seed.read("ovf-env.xml", &[], instance)?;
    let mut disc = Disc::parse(file, bytes, instance)?;
    if disc.settings.custom_data.is_none() {
        disc.settings.custom_data =
            seed.read("CustomData.bin", &[], instance).map(|(_, bytes)| Secret::new(bytes));
    }
    Some(disc)
}
