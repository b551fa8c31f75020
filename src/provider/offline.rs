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
    let mut seed = Seed::at(path, Mounting::Never)?;
    match seed.kind().with_context(|| seed.name.clone())? {
        Kind::NoCloud => {
            let mut instance = Instance { platform: "nocloud".into(), ..Instance::default() };
            let files = SeedFiles::read(&mut seed, &mut instance);
            let meta_data = files.metadata(&mut instance);
            files.apply(&mut instance);
            meta_data.iter().for_each(|document| document.apply(&mut instance));
            instance.id.get_or_insert_with(|| super::nocloud::DEFAULT_ID.to_owned());
            Ok(instance)
        }
        Kind::ConfigDrive => {
            match drive::read(&mut seed, Instance { platform: "openstack".into(), ..Instance::default() })? {
                Fetched::Instance(instance) => Ok(*instance),
                Fetched::Absent(why) => bail!("{}: boot would not use it: {why}", seed.name),
                Fetched::NeedsNetwork | Fetched::NeedsNetworkFrom(_) => {
                    bail!("{}: it cannot be read without a network", seed.name)
                }
            }
        }
    }
}

pub fn nocloud_meta_data(instance: &mut Instance, file: &str, bytes: &[u8]) {
    if let Some(node) = instance.reading(file, |instance, report| instance.parse_metadata(bytes, report)) {
        MetaData { file: file.to_owned(), node }.apply(instance);
    }
}
