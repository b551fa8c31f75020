//! The Guest Proxy Agent. A VM that asks for it must leave IMDS and the WireServer alone until it is at work.

use std::time::Duration;

use anyhow::{Context as _, Result};
use slog::info;

use super::disc::Disc;
use crate::config::Context;
use crate::system::Tool;

const WAIT_SECONDS: u64 = 120;

pub fn is_asked_for(disc: Option<&Disc>) -> bool {
    disc.is_some_and(|disc| disc.settings.guest_proxy_agent)
}

pub async fn wait(context: &Context, disc: Option<&Disc>) -> Result<()> {
    if !is_asked_for(disc) {
        return Ok(());
    }
    info!(context.log, "waiting up to {WAIT_SECONDS} s for the Guest Proxy Agent");
    let status = || {
        let tool = Tool::new("azure-proxy-agent")?.args(["--status", "--wait", &WAIT_SECONDS.to_string()]);
        tool.time_limit(Duration::from_secs(WAIT_SECONDS + 10)).run().map(drop)
    };
    let status = context.off_the_clock(tokio::task::spawn_blocking(status)).await?;
    status.context("the VM asks for the Guest Proxy Agent")
}
