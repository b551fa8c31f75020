//! `exp rd-network-kargs`: the initramfs's network arguments. Only a failed write fails it.

use std::time::Duration;

use anyhow::{Result, ensure};
use slog::{info, warn};

use crate::base::{Deadline, Report, quote};
use crate::config::Context;
use crate::instance::NetworkData;
use crate::network;
use crate::network::render::dracut;
use crate::plan::Action;
use crate::provider::{self, Provider, Request, Wants};
use crate::steps::network::is_managed;
use crate::system::Root;

const FRAGMENT: &str = "/etc/cmdline.d/50-afterburn-network-kargs.conf";
/// systemd-network-generator does not read dracut's fragments.
const GENERATOR_ENVIRONMENT: &str = "/run/afterburn/network-generator.env";

/// The files to write, if any.
pub fn plan(context: &mut Context, cmdline: bool, on_demand: bool, default_value: String) -> Vec<Action> {
    if context.machine.cmdline().value("ip").is_some() {
        info!(context.log, "the kernel command line has `ip=` already, so nothing is written");
        return Vec::new();
    }
    let given = from_platform(context, cmdline, on_demand).unwrap_or_else(|error| {
        warn!(context.log, "{error:#}; the default arguments are used");
        None
    });
    let arguments = on_one_line(&given.unwrap_or(default_value));
    let mut writes = vec![Action::write(FRAGMENT, format!("{arguments}\n"), 0o644)];
    if !arguments.is_empty() {
        let booted = context.machine.text("proc/cmdline").unwrap_or_default();
        let whole = on_one_line(&format!("{booted} {arguments}"));
        writes.push(Action::write(GENERATOR_ENVIRONMENT, format!("SYSTEMD_PROC_CMDLINE={whole}\n"), 0o644));
    }
    writes
}

fn on_one_line(arguments: &str) -> String {
    let lines = arguments.split(char::is_control).map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ")
}

fn from_platform(context: &mut Context, cmdline: bool, on_demand: bool) -> Result<Option<String>> {
    if cmdline {
        context.choices.provider = Some(super::announced_name(context)?.to_owned());
    }
    if let Some(name) = context.choices.provider.as_deref().filter(|name| provider::by_name(name).is_none()) {
        info!(context.log, "{} is not a platform of ours", quote(name));
        return Ok(None);
    }
    let Some(mut found) = provider::detect(context, None)? else { return Ok(None) };
    match found.provider.network_arguments(context)? {
        None if found.provider.has_local_network_data() && is_managed(context) => {
            // Nothing arrives this early, so no source is waited for.
            context.deadline.set(Deadline::after(Duration::ZERO));
            let mut arguments = from_network_data(&mut *found.provider, context)?;
            arguments.retain(|argument| !on_demand || argument != dracut::NEED_NET);
            Ok((!arguments.is_empty()).then(|| arguments.join(" ")))
        }
        ready_made => Ok(ready_made),
    }
}

fn from_network_data(provider: &mut dyn Provider, context: &Context) -> Result<Vec<String>> {
    let wants = Wants { network: true, ..Wants::default() };
    let request = Request { context, network_is_up: false, earlier: None, wants };
    let provider::Fetched::Instance(instance) = provider::fetch(provider, request)? else {
        return Ok(Vec::new());
    };
    super::log_as_warnings(context, &instance.problems);
    let Some(NetworkData { file, network: Some(given), .. }) = instance.network else {
        return Ok(Vec::new());
    };
    let mut report = Report::new(file);
    let prepared = network::prepare(given, &context.machine.nics(), &mut report);
    let cuts_off = prepared.as_ref().is_some_and(|network| dracut::RENDERER.cuts_off(network));
    let is_usable = prepared.is_some();
    let made = prepared.map(|network| dracut::RENDERER.makeable(&network, &mut report).into_owned());
    let mut arguments = made.map(|network| dracut::arguments(&network, &mut report)).unwrap_or_default();
    if has_network_legacy(&context.root) {
        dracut::legacy::restrict(&mut arguments, &mut report);
    }
    super::log_as_warnings(context, report.problems());
    ensure!(is_usable, "the network data cannot be used");
    ensure!(!cuts_off, "dracut can express no interface with an address");
    Ok(arguments)
}

fn has_network_legacy(initramfs: &Root) -> bool {
    let hooks = ["/usr/lib", "/var/lib"].map(|dir| initramfs.list(format!("{dir}/dracut/hooks/cmdline")));
    hooks.concat().iter().any(|hook| hook.ends_with("parse-ip-opts.sh"))
}
