//! CloudStack's config drive, which has files of its own beside OpenStack's.

use anyhow::{Result, ensure};
use futures_util::future::LocalBoxFuture;
use sha2::{Digest, Sha256};

use super::OPENSTACK;
use crate::base::Secret;
use crate::base::text::hex;
use crate::config::Context;
use crate::instance::{Document, Field, Instance};
use crate::provider::openstack::{LABEL, drive};
use crate::provider::seed::{self, File, Seed};
use crate::provider::{Evidence, Fetched, Provider, Request};

const FOLDER: &str = "cloudstack/metadata";
/// Where some images mount it.
const MOUNT_POINT: &str = "/media/ConfigDrive";
/// Among the origins. An upgrade must not set the password of a machine that is in service.
const HEEDS_PASSWORD: &str = "heeds-password";
/// Likewise. A reset changes the password on the drive.
const PASSWORD_DIGEST: &str = "password-digest";
const ATTRIBUTES: [&str; 6] =
    ["availability-zone", "cloud-identifier", "instance-id", "local-hostname", "service-offering", "vm-id"];

pub struct CloudStack;

impl Provider for CloudStack {
    fn name(&self) -> &'static str {
        "cloudstack-configdrive"
    }

    fn refines(&self) -> &'static [&'static str] {
        &[OPENSTACK]
    }

    fn detect(&self, kind: Evidence, context: &Context) -> Option<String> {
        let seed = (kind == Evidence::Volume).then(|| volume(context, &mut Instance::default()))?.ok()??;
        Some(format!("{} has the label {LABEL} and a `cloudstack` folder", seed.name))
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move {
            let (context, mut instance) = (request.context, Instance::default());
            let mounted =
                || Seed::folder(&context.root, MOUNT_POINT).and_then(|mut it| is_ours(&mut it).then_some(it));
            let seed = match Seed::chosen(context)?.or_else(mounted) {
                Some(seed) => Some(seed),
                None => volume(context, &mut instance)?,
            };
            let Some(mut seed) = seed else { return Ok(Fetched::Absent("there is no config drive".into())) };
            instance.source.clone_from(&seed.name);
            instance.set_known_as(OPENSTACK);
            let mut fetched = if seed.list("openstack").is_empty() {
                instance.into()
            } else {
                drive::read(&mut seed, instance)?
            };
            if let Fetched::Instance(instance) = &mut fetched {
                complete(instance, &mut seed, request);
            }
            Ok(fetched)
        })
    }
}

fn is_ours(seed: &mut Seed<'_>) -> bool {
    !seed.list(FOLDER).is_empty()
}

fn volume<'a>(context: &Context, instance: &mut Instance) -> Result<Option<Seed<'a>>> {
    seed::labelled_volume(context, LABEL, instance, |seed| {
        ensure!(is_ours(seed), "it has no `cloudstack` folder");
        Ok(())
    })
}

/// CloudStack writes the names with hyphens, and Afterburn looks for underscores.
fn file(seed: &mut Seed<'_>, key: &str, fields: &[Field], instance: &mut Instance) -> Option<File> {
    [key, &key.replace('-', "_")]
        .iter()
        .find_map(|key| seed.read(&format!("{FOLDER}/{key}.txt"), fields, instance))
}

/// Adds what OpenStack's files lack.
fn complete(instance: &mut Instance, seed: &mut Seed<'_>, Request { earlier, wants, .. }: Request<'_>) {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    instance.attributes.clear();
    for key in ATTRIBUTES {
        let Some((name, bytes)) = file(seed, key, &[Field::Metadata], instance) else { continue };
        instance
            .attributes
            .insert(format!("CLOUDSTACK_{}", key.replace('-', "_").to_ascii_uppercase()), text(&bytes));
        if key == "local-hostname" {
            instance.reading(name, |instance, report| instance.offer_hostname(&text(&bytes), None, report));
        }
    }
    instance.hostname.take_if(|_| wants.as_afterburn);
    let own_id =
        ["CLOUDSTACK_VM_ID", "CLOUDSTACK_INSTANCE_ID"].iter().find_map(|name| instance.attributes.get(*name));
    instance.id =
        instance.id.take().or(own_id.filter(|id| !id.is_empty() && !id.contains(char::is_control)).cloned());
    if let Some((name, bytes)) = file(seed, "public-keys", &[Field::SshKeys], instance) {
        instance.reading(name, |instance, report| instance.offer_keys(&text(&bytes), None, report));
    }
    if instance.user_data.is_none() {
        let own = seed.read("cloudstack/userdata/user_data.txt", &[Field::UserData], instance);
        instance.user_data = own.and_then(|(name, bytes)| Document::unless_blank(name, bytes));
    }
    let password =
        seed.read("cloudstack/password/vm_password.txt", &[], instance).map(|(_, bytes)| text(&bytes));
    let password = password.filter(|it| !["", "saved_password"].contains(&it.as_str()));
    let digest = hex(&Sha256::digest(format!("{:?} {password:?}", instance.id)));
    let same = earlier.filter(|earlier| earlier.id == instance.id).map(|earlier| &earlier.origins);
    instance.password_is_new = same.and_then(|it| it.get(PASSWORD_DIGEST)).is_some_and(|old| *old != digest);
    instance.origins.insert(PASSWORD_DIGEST.to_owned(), digest);
    if instance.password_is_new || same.is_none_or(|origins| origins.contains_key(HEEDS_PASSWORD)) {
        instance.origins.insert(HEEDS_PASSWORD.to_owned(), "yes".to_owned());
        instance.password = password.map(Secret::new);
        instance.ssh_password_auth = instance.password.as_ref().map(|_| true);
    }
}
