//! Reads a seed, or one of its files, as boot would but with no system around it.

use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::Fetched;
use super::nocloud::files::{MetaData, SeedFiles};
use super::openstack::drive;
use super::seed::{Kind, Seed};
use crate::instance::Instance;
use crate::media::Mounting;

pub use super::openstack::documents::{
    meta_data as openstack_meta_data, vendor_data as openstack_vendor_data,
};

/// A folder or an image. `seedfrom` is not followed.
pub fn seed(path: &Path) -> Result<Instance> {
    read(Seed::at(path, Mounting::Never)?)
}

pub(super) fn read(mut seed: Seed<'_>) -> Result<Instance> {
    let mut instance = Instance::default();
    if seed.kind().with_context(|| seed.name.clone())? == Kind::ConfigDrive {
        return match drive::read(&mut seed, Instance { platform: "openstack".into(), ..instance })? {
            Fetched::Instance(instance) => Ok(*instance),
            Fetched::Absent(why) => bail!("{}: boot would not use it: {why}", seed.name),
            _ => bail!("{}: it cannot be read without a network", seed.name),
        };
    }
    let mut metadata = Vec::new();
    SeedFiles::read(seed, &mut metadata, &mut instance).apply(&mut instance);
    metadata.iter().for_each(|document| document.apply(&mut instance));
    instance.id.get_or_insert_with(|| super::nocloud::DEFAULT_ID.to_owned());
    Ok(Instance { platform: "nocloud".into(), ..instance })
}

pub fn nocloud_meta_data(instance: &mut Instance, file: &str, bytes: &[u8]) {
    if let Some(document) = MetaData::parse(file, bytes, instance) {
        document.apply(instance);
    }
}
