//! Network files, written whenever the platform's data changes.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Action, Inputs, Plan, Step};
use crate::context::Context;
use crate::instance::Field;
use crate::network::render::{self, Renderer};
use crate::network::{self, Network, Nic};
use crate::problem::Report;
use crate::state::{AppliedNetwork, Change, Owned};
use crate::system::network_backend;

pub const STEP: Step = Step { name: "network", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let context = inputs.context;
    let Some(data) = &inputs.instance.network else {
        if inputs.instance.unknown.contains(&Field::Network) {
            plan.summary = "left as it is: the data cannot be used".into();
        } else {
            fallback(context, inputs.owned, plan);
        }
        return Ok(());
    };
    let Some(network) = data.network.as_ref().filter(|_| is_managed(context)) else {
        plan.summary = "switched off".into();
        return Ok(());
    };
    let renderer = renderer(context);
    plan.summary = renderer.name.to_owned();
    let applied = AppliedNetwork { renderer: renderer.name.to_owned(), network: network.clone() };
    if inputs.current.network.as_ref() != Some(&applied) {
        write(context, inputs.owned, network.clone(), &data.file, Some(Change::Network(applied)), plan);
    }
    Ok(())
}

/// DHCP on the first NIC, but only where there is no network configuration at all.
pub fn fallback(context: &Context, owned: &Owned, plan: &mut Plan) {
    plan.summary = "none given".into();
    let has_own = owned.network_files.iter().any(|path| context.root.exists(path));
    let by_kernel = context.machine.cmdline().value("ip").is_some();
    if !is_managed(context) || has_own || by_kernel || network_backend::is_configured(&context.root) {
        return;
    }
    if let Some(nic) = context.machine.nics().into_iter().next() {
        plan.summary = format!("none given: DHCP on {}", nic.name);
        // By name: the file outlives the instance, and a clone has another MAC.
        write(context, owned, Network::dhcp_on(&Nic { mac: None, ..nic }), "the DHCP fallback", None, plan);
    }
}

fn is_managed(context: &Context) -> bool {
    context.config.manage_network && context.machine.cmdline().value("network-config") != Some("disabled")
}

fn renderer(context: &Context) -> &'static Renderer {
    context.choices.renderer.or(context.config.renderer).unwrap_or(&render::ALL[0])
}

fn write(
    context: &Context,
    owned: &Owned,
    network: Network,
    origin: &str,
    done: Option<Change>,
    plan: &mut Plan,
) {
    let mut report = Report::new(origin);
    let nics = context.machine.nics();
    let prepared = network::prepare(network, &nics, &mut report);
    let files =
        prepared.as_ref().map(|network| renderer(context).render(network, &mut report)).unwrap_or_default();
    let usable = !report.has_errors() && !files.is_empty();
    plan.problems.extend(report.into_problems());
    let Some(network) = prepared.filter(|_| usable) else {
        plan.summary = "left as it is: the data cannot be used".into();
        return;
    };

    let paths: BTreeSet<String> = files.iter().map(|file| file.path.clone()).collect();
    // Claimed before they are written, so that a power cut cannot orphan them.
    let mut actions = vec![Action::Record(Change::OwnNetworkFiles(&owned.network_files | &paths))];
    actions.extend(files.into_iter().map(|file| Action::write(file.path, file.contents, file.mode)));
    actions.extend(owned.network_files.difference(&paths).map(|stale| Action::Remove(stale.into())));
    actions.push(Action::Record(Change::OwnNetworkFiles(paths)));
    actions.extend(done.map(Action::Record));
    plan.task(actions);

    if context.root.is_live() && context.machine.is_real() {
        let renames = network.renames(&nics);
        if !renames.is_empty() {
            plan.task([Action::RenameLinks(renames)]);
        }
        if context.root.exists("/run/systemd/netif/state") {
            plan.task([Action::run(&[
                "systemctl",
                "--no-block",
                "try-reload-or-restart",
                "systemd-networkd.service",
            ])]);
        }
    }
}
