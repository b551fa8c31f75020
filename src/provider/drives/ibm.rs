//! IBM's three clouds: VPC, Classic and Power Virtual Server.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::{Drive, NOCLOUD, OPENSTACK, hostname, member, set_attributes};
use crate::base::deadline::uptime;
use crate::config::Context;
use crate::instance::{Instance, NetworkData};
use crate::media::Device;
use crate::provider::openstack::{LABEL, drive};
use crate::provider::seed::Seed;
use crate::provider::{Fetched, Request, detect};

pub const IBM_CLOUD: Drive = Drive {
    name: "ibmcloud",
    layouts: &[NOCLOUD],
    evidence: |context| {
        detect::dmi_starts(context, "chassis_vendor", "IBM:Cloud Compute Server")
            .or_else(|| detect::dmi_is(context, "chassis_asset_tag", &["ibmcloud"]))
    },
    may_lack_data: false,
    special_case: |_| None,
    describe: describe_vpc,
};

pub const IBM_CLASSIC: Drive = Drive {
    name: "ibmcloud-classic",
    layouts: &[OPENSTACK],
    evidence: classic_evidence,
    may_lack_data: false,
    special_case: classic_template,
    describe: |instance, request| describe_by_name(instance, request, "IBMCLOUD_CLASSIC"),
};

/// Nothing tells its drive from any other, so it has to be named.
pub const POWER_VS: Drive = Drive {
    name: "powervs",
    layouts: &[OPENSTACK],
    evidence: |_| None,
    may_lack_data: false,
    special_case: |_| None,
    describe: |instance, request| describe_by_name(instance, request, "POWERVS"),
};

const CLASSIC_SERIAL: u32 = 0x9796_932E;
const TEMPLATE_LABEL: &str = "METADATA";

/// The keys are in the vendor-data, which `apply` reads anyway.
fn describe_vpc(instance: &mut Instance, request: Request<'_>) {
    for data in instance.vendor_data.clone().into_iter().filter(|_| request.wants.as_afterburn) {
        let Ok(message) = mailparse::parse_mail(data.bytes.expose()) else { continue };
        let parts = message.parts().filter(|part| part.ctype.mimetype == "text/cloud-config");
        for body in parts.filter_map(|part| part.get_body_raw().ok()) {
            instance.reading(&data.name, |instance, report| {
                let config = instance.parse_metadata(&body, report).unwrap_or_default();
                instance.read_keys(config.get("ssh_authorized_keys"), report);
            });
        }
    }
    set_attributes(
        instance,
        "IBMCLOUD",
        [("INSTANCE_ID", instance.id.clone()), ("LOCAL_HOSTNAME", hostname(instance))],
    );
}

/// Afterburn takes the short `name`, and cloud-init `hostname`.
fn describe_by_name(instance: &mut Instance, request: Request<'_>, prefix: &str) {
    let name = member(instance, "name");
    if let Some(name) =
        name.as_deref().and_then(|name| name.parse().ok()).filter(|_| request.wants.as_afterburn)
    {
        instance.hostname = Some(name);
    }
    set_attributes(instance, prefix, [("INSTANCE_ID", instance.id.clone()), ("LOCAL_HOSTNAME", name)]);
}

fn classic_evidence(Context { machine, .. }: &Context) -> Option<String> {
    let is_ibms = |device: &Device| {
        device.has_label(TEMPLATE_LABEL)
            || (device.has_label(LABEL) && device.fat_serial == Some(CLASSIC_SERIAL))
    };
    (machine.path("proc/xen").exists() && machine.devices().iter().any(is_ibms))
        .then(|| "a Xen guest has IBM's volume".into())
}

/// IBM boots a machine once to install it. One made from a template has its network already, and another label.
fn classic_template(context: &Context) -> Option<Result<Fetched>> {
    if is_being_installed(context) {
        return Some(Ok(Fetched::Absent("IBM is installing the machine".into())));
    }
    let device = context.machine.devices().iter().find(|device| device.has_label(TEMPLATE_LABEL))?;
    let network =
        Some(NetworkData { file: format!("the {TEMPLATE_LABEL} disk"), network: None, has_warnings: false });
    Some(
        Seed::open(&device.path, context)
            .and_then(|mut seed| drive::read(&mut seed, Instance { network, ..Instance::default() })),
    )
}

fn is_being_installed(Context { root, .. }: &Context) -> bool {
    let booted = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let booted = booted.saturating_sub(Duration::from_secs_f64(uptime())).as_secs().cast_signed();
    let log = root.metadata("/root/swinstall.log").ok().flatten();
    root.exists("/root/provisioningConfiguration.cfg") && log.is_none_or(|log| log.modified.0 > booted)
}
