//! VMware.

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;

use super::{Clue, Fetched, Provider, Request};
use crate::context::Context;

pub struct Vmware;

impl Provider for Vmware {
    fn name(&self) -> &'static str {
        "vmware"
    }

    fn detect(&self, clue: Clue, context: &Context) -> Option<String> {
        if clue != Clue::Hypervisor {
            return None;
        }
        ["product_name", "sys_vendor"].into_iter().find_map(|field| {
            let value =
                context.machine.dmi(field).filter(|value| value.to_ascii_lowercase().contains("vmware"))?;
            Some(format!("DMI {field} is {value}"))
        })
    }

    fn fetch<'a>(&'a mut self, _: Request<'a>) -> LocalBoxFuture<'a, Result<Fetched>> {
        Box::pin(async { bail!("vmware is detected, but reading its data is not supported") })
    }
}
