//! Each platform's parsers, with files in place of its services. Nothing here asks the machine or a network.

use super::clouds::{self, digitalocean};
use super::seed::{Downloaded, File};
use super::{Fetched, Request, Wants, azure, offline, vmware};
use crate::config::Context;
use crate::instance::Instance;

/// `platform` is `seed` for a drive of either layout. `None` if there is no such platform, or it refuses the files.
pub fn read(platform: &str, files: &[File], context: &Context) -> Option<Instance> {
    // Of the files whose path ends in that name, the one nearest the top.
    let file = |name: &str| {
        let end = format!("/{}", name.trim_matches('/'));
        let found = files.iter().filter(|(path, _)| path.ends_with(&end)).min_by_key(|(path, _)| path.len());
        found.map(|(_, bytes)| bytes.clone())
    };
    let service = match platform {
        "azure" => return Some(azure::fuzzing::read(file, &context.machine)),
        "vmware" => return vmware::fuzzing::read(files, context),
        "seed" => {
            let mut seed = Downloaded::new("");
            files.iter().for_each(|(path, bytes)| seed.add(path, Ok(bytes.clone())));
            return offline::read(seed.into()).ok();
        }
        "digitalocean" => &digitalocean::SERVICE,
        _ => (clouds::ALL.iter().find(|cloud| cloud.name == platform)?.service)(context),
    };
    let [_, as_at_boot] = [true, false].map(|as_afterburn| {
        let wants = Wants { as_afterburn, provisioning: true, ..Wants::ALL };
        service.read_from(file, Request { context, network_is_up: true, wants, earlier: None })
    });
    let Ok(Fetched::Instance(instance)) = as_at_boot else { return None };
    Some(*instance)
}
