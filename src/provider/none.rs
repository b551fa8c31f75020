//! cloud-init's `None`: an instance that the image describes by itself, as Ubuntu's installer leaves it.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use super::nocloud::files::MetaData;
use super::{Evidence, Fetched, Provider, Request, image};
use crate::config::Context;
use crate::instance::{Document, Instance};

pub const NAME: &str = "none";
/// cloud-init's, whatever the metadata says, so that its machines are taken over.
const ID: &str = "iid-datasource-none";

/// Only the image can select it, so it is not among the platforms that have a name.
pub struct NoPlatform;

impl Provider for NoPlatform {
    fn name(&self) -> &'static str {
        NAME
    }

    fn detect(&self, _: Evidence, _: &Context) -> Option<String> {
        None
    }

    fn fetch<'a>(&'a mut self, request: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async move { Ok(read(request.context).into()) })
    }
}

/// Whether it stands in for a source that is absent. It never replaces another platform's instance.
pub fn is_last_resort(context: &Context, earlier: Option<&Instance>) -> bool {
    let (config, choices) = (&context.config, &context.choices);
    let is_free =
        [&choices.provider, &choices.seed, &config.provider, &config.seed].iter().all(|one| one.is_none());
    is_free
        && config.platforms.is_none()
        && earlier.is_none_or(|earlier| earlier.platform == NAME)
        && config.image.sources().is_none_or(|names| names.iter().any(|name| image::means(name, NAME)))
        && ["metadata", "userdata_raw"]
            .iter()
            .any(|key| config.image.get(&["datasource", "None", key]).is_some())
}

pub fn read(context: &Context) -> Instance {
    let mut instance = Instance { id: Some(ID.into()), source: "the image".into(), ..Instance::default() };
    if let Some((file, bytes)) = image::document(context, "None", "metadata", "")
        && let Some(metadata) = MetaData::parse(&file, &bytes, &mut instance)
    {
        metadata.apply(&mut instance);
    }
    let user_data = image::document(context, "None", "userdata_raw", "#cloud-config\n");
    instance.user_data = user_data.and_then(|(file, bytes)| Document::unless_blank(file, bytes));
    instance
}
