//! Platforms. A provider detects, fetches and reports; it returns data and writes no files.

pub(crate) mod azure;
mod clouds;
mod config_url;
mod detect;
mod drives;
pub mod fuzzing;
mod identity;
mod image;
mod nocloud;
mod none;
pub mod offline;
mod openstack;
mod own_network;
mod placeholders;
mod seed;
mod service;
pub(crate) mod vmware;

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

pub use detect::detect;
pub use image::cloud_init_source;
pub use own_network::own_network;

use crate::base::{Deadline, Stage};
use crate::config::Context;
use crate::instance::{Instance, NetworkData};

/// What providers note on the disk before there is an instance. `clean` removes these.
pub const MARKERS: [&str; 2] = [azure::pool::MARKER, vmware::customization::AWAITED];

/// Every platform. Where two show the same kind of evidence, the first wins.
pub fn all() -> Vec<Box<dyn Provider>> {
    let mut all: Vec<Box<dyn Provider>> = vec![
        Box::new(azure::Azure::default()),
        Box::new(azure::Azure::stack()),
        // Each of the drives has a label that the more general platform after it would take too.
        Box::new(drives::KUBEVIRT),
        Box::new(drives::IBM_CLOUD),
        Box::new(drives::PROXMOX),
        Box::new(nocloud::NoCloud),
        Box::new(drives::IBM_CLASSIC),
        Box::new(drives::POWER_VS),
        Box::new(drives::CloudStack),
        Box::new(clouds::DigitalOcean),
        Box::new(openstack::OpenStack),
    ];
    all.extend(clouds::ALL.map(|cloud| Box::new(cloud.provider()) as Box<dyn Provider>));
    all.push(Box::new(vmware::Vmware::default()));
    all
}

/// Each once, in order.
pub fn names() -> Vec<&'static str> {
    BTreeSet::from_iter(all().iter().map(|provider| provider.name())).into_iter().collect()
}

pub fn by_name(name: &str) -> Option<Box<dyn Provider>> {
    let is = |known: &&str| known.eq_ignore_ascii_case(name);
    all().into_iter().find(|provider| is(&provider.name()) || provider.aliases().iter().any(is))
}

pub trait Provider {
    fn name(&self) -> &'static str;

    /// Other names for the platform, as cloud-init and Afterburn spell them.
    fn aliases(&self) -> &'static [&'static str] {
        &[]
    }

    /// The more general platforms that read its drive too, and as which a machine may have been provisioned.
    fn refines(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether Afterburn's units succeed on a machine that has no data.
    fn may_lack_data(&self) -> bool {
        false
    }

    /// Describes evidence of this kind for the platform, if there is any. Uses no network.
    fn detect(&self, kind: Evidence, context: &Context) -> Option<String>;

    /// An error means a source that is there but broken or unreachable.
    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>>;

    /// dracut's network arguments, if the platform gives them ready-made.
    fn network_arguments(&mut self, _context: &Context) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether network data can be had without a network.
    fn has_local_network_data(&self) -> bool {
        true
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        None
    }
}

/// For a platform that expects reports from the machine. Each call says in a few words what it did.
pub trait Reporter {
    /// Whether it wants a check-in at the end of this stage.
    fn checks_in_at(&self, stage: Stage, instance: Option<&Instance>) -> bool;

    fn check_in<'a>(&'a mut self, context: &'a Context, report: Readiness<'a>) -> Reported<'a>;

    /// Whether it wants only one from each instance.
    fn reports_once(&self) -> bool {
        false
    }

    /// Whether a check-in can say that provisioning failed.
    fn reports_failure(&self) -> bool {
        false
    }

    /// What cannot wait for the check-in, once the data is stored and the network is written.
    fn acknowledge<'a>(&'a mut self, _context: &'a Context, _applied: Applied<'a>) -> Reported<'a> {
        Box::pin(async { Ok(String::new()) })
    }

    /// Waits for what the platform says the final steps need. An error leaves them to a later run.
    fn before_final_steps<'a>(&'a mut self, _context: &'a Context, _instance: &'a Instance) -> Reported<'a> {
        Box::pin(async { Ok(String::new()) })
    }
}

pub type Reported<'a> = LocalBoxFuture<'a, Result<String>>;

/// What the caller will use, so that a provider makes no needless request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wants {
    pub hostname: bool,
    pub keys: bool,
    pub network: bool,
    pub attributes: bool,
    /// A check-in follows, for which time must be left.
    pub check_in: bool,
    /// The data will be applied, so the platform may be answered and waited for.
    pub provisioning: bool,
    /// The platform has yet to accept a report from this machine.
    pub first_report: bool,
    /// The name and keys that Afterburn would give, and no user-data.
    pub as_afterburn: bool,
}

impl Wants {
    /// All the data, only to read.
    pub const ALL: Self = Self {
        hostname: true,
        keys: true,
        network: true,
        attributes: true,
        check_in: false,
        provisioning: false,
        first_report: false,
        as_afterburn: false,
    };
}

#[derive(Clone, Copy)]
pub struct Applied<'a> {
    /// The instance, if a copy of it is safely on the disk.
    pub stored: Option<&'a Instance>,
    /// The instance's network is not the one in force.
    pub network_failed: bool,
    /// The names of the steps that have failed in this boot.
    pub failed_steps: &'a [&'a str],
    /// Only the network's steps have run. The others follow once it is up.
    pub steps_wait: bool,
    pub deadline: Deadline,
}

#[derive(Clone, Copy)]
pub struct Readiness<'a> {
    pub instance: Option<&'a Instance>,
    /// Why nobody can log in, if that is so. It holds no secret.
    pub failure: Option<&'a str>,
    pub deadline: Deadline,
}

/// The kinds of evidence that a machine can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    AssetTag,
    SeedFolder,
    /// A seed that the image's `datasource` settings give or name.
    Image,
    Volume,
    Hypervisor,
    Dmi,
    ConfigUrl,
    /// Counts only when there is no other: a random UUID can pass for AWS's.
    Last,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub context: &'a Context,
    /// False in the early stage, before the system has started its network.
    pub network_is_up: bool,
    pub wants: Wants,
    /// What an earlier boot read.
    pub earlier: Option<&'a Instance>,
}

pub enum Fetched {
    Instance(Box<Instance>),
    /// There is no source, for this reason. That changes nothing.
    Absent(String),
    /// The source is on a network that is not up yet.
    NeedsNetwork,
    /// As `NeedsNetwork`, and this is how to reach it.
    NeedsNetworkFrom(Box<NetworkData>),
}

impl From<Instance> for Fetched {
    fn from(instance: Instance) -> Self {
        Self::Instance(Box::new(instance))
    }
}

/// Fetches from a provider, and fills what it could not read from the earlier reading.
pub fn fetch(provider: &mut dyn Provider, request: Request<'_>) -> Result<Fetched> {
    let mut platform = provider.name();
    let Request { context, earlier, .. } = request;
    let fetched = context.runtime.block_on(provider.fetch(request))?;
    let mut fetched = config_url::as_only_source(fetched, earlier, &context.machine);
    match fetched {
        Fetched::Absent(_) if none::is_last_resort(context, earlier) => {
            (platform, fetched) = (none::NAME, none::read(context).into());
        }
        Fetched::NeedsNetwork | Fetched::NeedsNetworkFrom(_) => {
            return Ok(own_network::lead(fetched, context, earlier));
        }
        _ => {}
    }
    if let Fetched::Instance(instance) = &mut fetched {
        instance.platform = platform.to_owned();
        let uuid = context.machine.dmi("product_uuid").map(|uuid| uuid.to_ascii_lowercase());
        instance.origins.extend(uuid.map(|uuid| (identity::READ_ON.to_owned(), uuid)));
        if context.config.pins_identity {
            identity::Identity::of(&context.machine).pin(instance, earlier);
        }
        if let Some(earlier) = earlier {
            instance.inherit(earlier);
        }
        config_url::add(instance, &context.machine);
        own_network::apply(instance, context, earlier);
        image::review(instance, context);
        let before = earlier.and_then(|earlier| earlier.network.as_ref()?.network.as_ref());
        instance
            .network
            .iter_mut()
            .flat_map(|data| &mut data.network)
            .for_each(|it| it.revise_secrets(before));
    }
    Ok(fetched)
}

/// Whether the platform has handed over data that it awaits an answer to. That can happen at any time.
pub fn has_unanswered_data(context: &Context, earlier: Option<&Instance>) -> bool {
    vmware::customization::is_present(&context.machine)
        && matches!(detect(context, earlier), Ok(Some(found)) if found.provider.name() == vmware::NAME)
}

pub fn check_in(provider: &mut dyn Provider, context: &Context, report: Readiness<'_>) -> Result<String> {
    match provider.reporter() {
        Some(reporter) => context.runtime.block_on(reporter.check_in(context, report)),
        None => Ok(format!("{} takes no report", provider.name())),
    }
}
