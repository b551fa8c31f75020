//! Azure and Azure Stack Hub.

mod leases;

mod certificates;
mod kvp;
mod ovf;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;

use super::{Clue, Fetched, Provider, Request};
use crate::context::Context;

/// Set on Azure and on Azure Stack, but not by plain Hyper-V.
const ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";

pub struct Azure {
    name: &'static str,
}

impl Azure {
    pub fn public() -> Self {
        Self { name: "azure" }
    }

    pub fn stack() -> Self {
        Self { name: "azurestack" }
    }
}

impl Provider for Azure {
    fn name(&self) -> &'static str {
        self.name
    }

    fn detect(&self, clue: Clue, context: &Context) -> Option<String> {
        (clue == Clue::AssetTag && context.machine.dmi("chassis_asset_tag")? == ASSET_TAG)
            .then(|| "DMI chassis_asset_tag is Azure's".to_owned())
    }

    fn fetch<'a>(&'a mut self, _: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async { bail!("{} is detected, but reading its data is not supported", self.name) })
    }
}
