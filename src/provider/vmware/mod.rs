//! VMware: guestinfo, Guest Customization and the OVF environment, all of them, combined.

mod addresses;
mod combine;
mod coreos;
pub mod customization;
pub(super) mod fuzzing;
mod guestinfo;
mod metadata;
mod nics;
mod ovf;
mod redact;
mod templates;

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use futures_util::future::LocalBoxFuture;
use slog::{debug, warn};

use super::identity::{Identity, Rule};
use super::{Applied, Evidence, Fetched, Provider, Readiness, Reported, Reporter, Request, detect, seed};
use crate::base::problem::has_errors;
use crate::base::{Report, Severity, Stage};
use crate::config::Context;
use crate::instance::{Document, Field, Instance};
use crate::transport::rpci::{self, Rpci};
use combine::Part;
use customization::FirstBoot;
use guestinfo::Guestinfo;

pub const NAME: &str = "vmware";
/// sshd waits too, on every boot, and the template may have a default for an address that never comes.
const TEMPLATE_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Vmware {
    rpci: Option<Rpci>,
    package: Option<customization::Package>,
    first_boot: Option<FirstBoot>,
    /// The host stopped answering, so some keys were not read.
    was_cut_off: bool,
    /// What this run has told the host already.
    published: [Option<IpAddr>; 2],
}

impl Provider for Vmware {
    fn name(&self) -> &'static str {
        NAME
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["ovf"]
    }

    /// As in a guest that Ignition set up.
    fn may_lack_data(&self) -> bool {
        true
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        match kind {
            Evidence::Volume => ovf::LABELS.iter().find_map(|label| seed::label_evidence(context, label)),
            Evidence::Hypervisor if guestinfo::is_in_environment() => Some("VMX_GUESTINFO is set".into()),
            Evidence::Hypervisor if rpci::is_vmware_hardware(&context.machine) => {
                Some("the virtual hardware is VMware's".into())
            }
            Evidence::Hypervisor => ["product_name", "sys_vendor"].into_iter().find_map(|field| {
                detect::dmi(&context.machine, field, |value| value.to_ascii_lowercase().contains("vmware"))
            }),
            _ => None,
        }
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(self.read(request))
    }

    fn network_arguments(&mut self, context: &Context) -> Result<Option<String>> {
        let mut keys = Guestinfo::new(self.rpci(context));
        let arguments = keys.text("afterburn.initrd.network-kargs");
        match keys.failure {
            None | Some((_, rpci::Error::NoTransport)) => Ok(arguments),
            Some((key, error)) => Err(error).context(key),
        }
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(self)
    }
}

impl Reporter for Vmware {
    fn acknowledge<'a>(&'a mut self, context: &'a Context, applied: Applied<'a>) -> Reported<'a> {
        Box::pin(async move {
            let mut outcomes = Vec::new();
            if let Some(package) = self.package.take() {
                outcomes.push(package.answer(context, self.rpci(context), applied).await);
            }
            if let Some(first_boot) = self.first_boot.take() {
                outcomes.push(first_boot.record(&context.root).map(|()| String::new()));
            }
            if let Some(instance) = applied.stored.filter(|_| !self.was_cut_off) {
                outcomes.push(redact::redact(self.rpci(context), instance));
            }
            Ok(outcomes.into_iter().collect::<Result<Vec<_>>>()?.join(" ").trim().to_owned())
        })
    }

    fn before_final_steps<'a>(&'a mut self, context: &'a Context, instance: &'a Instance) -> Reported<'a> {
        Box::pin(async move {
            let asks = addresses::awaited(instance).contains(&true);
            wait_on_network(context, instance).await.context("the final steps are left to the next run")?;
            Ok(if asks { "there is an address, as `wait-on-network` asks".into() } else { String::new() })
        })
    }

    /// Again in the final stage, by when DHCP has answered. sshd is not made to wait for that.
    fn checks_in_at(&self, stage: Stage, instance: Option<&Instance>) -> bool {
        stage != Stage::Early && instance.is_some()
    }

    fn check_in<'a>(&'a mut self, context: &'a Context, report: Readiness<'a>) -> Reported<'a> {
        Box::pin(async move {
            let nothing = Instance::default();
            let instance = report.instance.unwrap_or(&nothing);
            let waited = wait_on_network(context, instance).await;
            let current = addresses::current(context, instance);
            let published = std::mem::replace(&mut self.published, current);
            let rpci = self.rpci(context);
            if !rpci.has_transport() {
                return waited.map(|()| "there is no channel to the host".into());
            }
            for ((key, now), before) in addresses::KEYS.into_iter().zip(current).zip(published) {
                // Hardening guides forbid this, and the machine works without it.
                if let Some(address) = now.filter(|_| now != before)
                    && let Err(error) = rpci.set(key, &address.to_string())
                {
                    warn!(context.log, "{} was not set: {error}", guestinfo::name(key));
                }
            }
            let listed: Vec<String> =
                current.into_iter().flatten().map(|address| address.to_string()).collect();
            waited.map(|()| if listed.is_empty() { "no address yet".into() } else { listed.join(", ") })
        })
    }
}

impl Vmware {
    fn rpci(&mut self, context: &Context) -> &mut Rpci {
        self.rpci.get_or_insert_with(|| Rpci::new(&context.machine, context.deadline(), &context.log))
    }

    async fn read(&mut self, request: Request<'_>) -> Result<Fetched> {
        let Request { context, earlier, network_is_up, wants } = request;
        let mut base = Instance::default();
        let identity = Identity::of(&context.machine);
        let this_vm = earlier.filter(|earlier| !identity.is_clone(Rule::Vmware, earlier));
        let mut parts = read_keys(context, self.rpci(context), this_vm, &mut base);
        self.was_cut_off = has_errors(&base.problems);

        // `fetch` and a dry run only look.
        if wants.provisioning && combine::is_first_boot(&parts, earlier, &identity) {
            let id = parts.iter().find_map(|part| part.data.id.as_deref());
            self.first_boot = FirstBoot::of(context, identity.uuid.as_deref(), id);
        }
        if let Some(first_boot) = &self.first_boot {
            first_boot.wait(context).await;
        }
        let mut customized = Part { name: customization::NAME, data: Instance::default() };
        self.package = customization::read(&context.machine, &mut customized.data);
        parts.insert(CUSTOMIZATION_RANK, customized);

        let mut instance = None;
        if parts.iter().any(Part::is_present) {
            instance = Some(combine::combine(base, parts, earlier, identity));
        } else {
            let problems = base.problems.iter().chain(parts.iter().flat_map(|part| &part.data.problems));
            let errors = problems.filter(|problem| problem.severity == Severity::Error);
            let errors: Vec<String> = errors.map(ToString::to_string).collect();
            if !errors.is_empty() {
                bail!("{}", errors.join("; "));
            }
        }
        let same = earlier.filter(|earlier| instance.as_ref().is_none_or(|new| new.id == earlier.id));
        // Only once the network has been applied can an address come.
        if let Some(same) = same.filter(|_| network_is_up && wants.check_in)
            && self.await_addresses(context, same, instance.as_ref()).await
        {
            return Ok(Fetched::NeedsNetwork);
        }
        let Some(mut instance) = instance else {
            return Ok(Fetched::Absent("VMware has no data for this machine".into()));
        };
        let awaited = [addresses::awaited(&instance), templates::awaited(context, &instance)];
        instance.provisional = !network_is_up && awaited.as_flattened().contains(&true);
        templates::fill_in(context, &mut instance, same);
        Ok(instance.into())
    }

    /// Says whether a package came meanwhile. Its NICs get no address until it has been applied.
    async fn await_addresses(&self, context: &Context, stored: &Instance, new: Option<&Instance>) -> bool {
        let has_come = || self.package.is_none() && customization::is_present(&context.machine);
        // The stored metadata, since its source may be gone by now. The check-in reports a wait that failed.
        addresses::wait(context, addresses::awaited(stored), context.deadline(), has_come).await;
        let awaited = new.map(|new| templates::awaited(context, new)).unwrap_or_default();
        addresses::wait(context, awaited, context.deadline().within(TEMPLATE_WAIT), has_come).await;
        has_come()
    }
}

/// It gives way to a package, which the next run applies.
async fn wait_on_network(context: &Context, instance: &Instance) -> Result<()> {
    let has_come = || customization::is_present(&context.machine);
    match addresses::wait(context, addresses::awaited(instance), context.deadline(), has_come).await {
        Some(family) => bail!("`wait-on-network`: there is no {family} address"),
        None => Ok(()),
    }
}

/// After the three `guestinfo` documents.
const CUSTOMIZATION_RANK: usize = 3;
const COREOS_KEYS: &str = "guestinfo.interface";

/// Every source but Guest Customization, best first.
fn read_keys(
    context: &Context,
    rpci: &mut Rpci,
    this_vm: Option<&Instance>,
    base: &mut Instance,
) -> Vec<Part> {
    let keys = &mut Guestinfo::new(rpci);
    let mut ovf = Part { name: "ovf", data: Instance::default() };
    let (ovf_file, mut properties) = ovf::find(context, keys, &mut ovf.data);
    // A machine in service is not renamed.
    let named_by = this_vm.and_then(|earlier| earlier.origins.get("hostname"));
    if !named_by.is_some_and(|part| [ovf.name, COREOS_KEYS].contains(&part.as_str())) {
        ovf::prefer_cloud_directors_name(&mut properties);
    }
    ovf.data.reading(&ovf_file, |data, report| ovf::standard(&properties, data, report));
    keys.properties.clone_from(&properties);
    let mut any_nic = Vec::new();
    let parts = vec![
        document(
            keys,
            "guestinfo.metadata",
            &[Field::Metadata, Field::SshKeys, Field::Network],
            metadata::read,
        ),
        document(keys, "guestinfo.userdata", &[Field::UserData], |bytes, data, report| {
            data.user_data = Document::unless_blank(report.file(), bytes.into());
        }),
        document(keys, "guestinfo.vendordata", &[Field::VendorData], |bytes, data, report| {
            data.vendor_data.extend(Document::unless_blank(report.file(), bytes.into()));
        }),
        part("guestinfo.coreos.config", "guestinfo.coreos.config.data", |data, report| {
            coreos::config(keys, data, report)
        }),
        part(COREOS_KEYS, "guestinfo", |data, report| any_nic = coreos::settings(keys, data, report)),
        ovf,
        part("cloud-director", &ovf_file, |data, report| ovf::cloud_director(&properties, data, report)),
        part("guestinfo.interface.dhcp", "guestinfo", |data, report| nics::offer(any_nic, data, report)),
    ];
    match keys.failure.take() {
        Some((_, error @ rpci::Error::NoTransport)) => debug!(context.log, "guestinfo is not read: {error}"),
        Some((key, error)) => {
            base.report(Severity::Error, &key, error.to_string());
            base.unknown.extend([Field::Metadata, Field::SshKeys, Field::Network]);
        }
        None => {}
    }
    parts
}

/// A key that holds one encoded document, with these `fields`.
fn document(keys: &mut Guestinfo<'_>, name: &'static str, fields: &[Field], read: ReadDocument) -> Part {
    let key = name.trim_start_matches("guestinfo.");
    part(name, name, |data, report| match keys.decoded(key, report) {
        Some(bytes) => read(&bytes, data, report),
        None if report.has_errors() => data.unknown.extend(fields),
        None => {}
    })
}

type ReadDocument = fn(&[u8], &mut Instance, &mut Report);

fn part(name: &'static str, file: &str, read: impl FnOnce(&mut Instance, &mut Report)) -> Part {
    let mut data = Instance::default();
    data.reading(file, read);
    Part { name, data }
}
