//! Network files, written whenever the platform's data changes.

mod activate;
mod prerequisites;

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Inputs, Keys, Module, Step};
use crate::base::Report;
use crate::config::Context;
use crate::instance::{Field, NetworkData};
use crate::network::model::Dns;
use crate::network::render::{self, Renderer};
use crate::network::{self, Network, Nic};
use crate::plan::{Action, FileWrite, Phase, Plan};
use crate::state::{AppliedNetwork, Change, Owned};
use crate::system::Root;
use crate::system::network_backend::{self, INTERFACES};

pub const STEP: Step = Step { name: "network", phase: Phase::Network, since: 1, plan };

/// `network: {config: disabled}`, with which an image keeps its own network files.
pub struct NetworkSwitch {
    pub is_off: bool,
}

impl Module for NetworkSwitch {
    const STEPS: &'static [Step] = &[STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        let Some(node) = keys.take("network") else { return Self { is_off: false } };
        let is_off = node.get("config").and_then(|config| config.text()) == Some("disabled");
        if !is_off && !keys.is_baked {
            keys.warn("network", node, "was ignored")
                .hint("put network data into the seed's `network-config`");
        }
        Self { is_off }
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let context = inputs.context;
    // The kernel's network data wins over the image's switch.
    if inputs.config().network.is_off
        && context.machine.cmdline().value("network-config").is_none_or(str::is_empty)
    {
        plan.summary = "switched off".into();
        return Ok(());
    }
    let Some(data) = &inputs.instance.network else {
        if inputs.instance.unknown.contains(&Field::Network) {
            plan.summary = "left as it is: the data cannot be used".into();
        } else {
            fallback(context, &inputs.engine.state.owned, &inputs.instance.name_servers, plan);
        }
        return Ok(());
    };
    let Some(network) = data.network.as_ref().filter(|_| is_managed(context)) else {
        plan.summary = "switched off".into();
        return Ok(());
    };
    let renderer = renderer(context);
    plan.summary = renderer.name.to_owned();
    let applied = Change::Network(AppliedNetwork {
        renderer: renderer.name.to_owned(),
        network: network.clone(),
        without_nics: context.machine.nics().is_empty(),
    });
    if inputs.engine.has_changed(&applied) {
        let earlier = inputs.current.network.as_ref().map(|applied| &applied.network);
        write(context, &inputs.engine.state.owned, network.clone(), earlier, &data.file, Some(applied), plan);
    }
    Ok(())
}

/// The network over which the instance is to be fetched.
pub fn first(context: &Context, owned: &Owned, data: Option<&NetworkData>, plan: &mut Plan) {
    let Some(data) = data else { return fallback(context, owned, &Dns::default(), plan) };
    if let Some(network) = data.network.clone().filter(|_| is_managed(context)) {
        plan.summary = renderer(context).name.to_owned();
        write(context, owned, network, None, &data.file, None, plan);
    }
}

/// DHCP on the first NIC, but only where there is no network configuration at all.
fn fallback(context: &Context, owned: &Owned, dns: &Dns, plan: &mut Plan) {
    plan.summary = "none given".into();
    let has_own = owned.network_files.iter().any(|path| context.root.exists(path));
    let by_kernel = context.machine.cmdline().value("ip").is_some();
    if !is_managed(context) || has_own || by_kernel || network_backend::is_configured(&context.root) {
        if !dns.is_empty() && !has_own && is_managed(context) {
            plan.warn("the network data", "its name servers were ignored: it describes no interface, and the system has its own network");
        }
        return;
    }
    if let Some(nic) = context.machine.nics().into_iter().next() {
        plan.summary = format!("none given: DHCP on {}", nic.name);
        // By name: the file outlives the instance, and a clone has another MAC.
        write(
            context,
            owned,
            Network { dns: dns.clone(), ..Network::dhcp_on(&Nic { mac: None, ..nic }) },
            None,
            "the DHCP fallback",
            None,
            plan,
        );
    }
}

pub fn is_managed(context: &Context) -> bool {
    context.config.manage_network && context.machine.cmdline().value("network-config") != Some("disabled")
}

pub fn renderer(context: &Context) -> &'static Renderer {
    let detected = || Renderer::by_name(network_backend::detect(&context.root));
    context.choices.renderer.or(context.config.renderer).or_else(detected).unwrap_or(&render::ALL[0])
}

/// `earlier` is what this instance was given before.
fn write(
    context: &Context,
    owned: &Owned,
    network: Network,
    earlier: Option<&Network>,
    origin: &str,
    mut done: Option<Change>,
    plan: &mut Plan,
) {
    let Context { root, machine, .. } = context;
    let mut report = Report::new(origin);
    let (nics, renderer) = (machine.nics(), renderer(context));
    let prepared = network::prepare(network, &nics, &mut report);
    if !nics.is_empty() && prepared.as_ref().is_some_and(|network| !network.selects_any(&nics)) {
        let names: Vec<&str> = nics.iter().map(|nic| nic.name.as_str()).collect();
        report.warn(None, format!("it matches none of this machine's NICs ({})", names.join(", ")));
        // The next boot looks again: the NIC's driver may be late.
        done = None;
    }
    let files = prepared.as_ref().map(|network| renderer.render(network, &mut report)).unwrap_or_default();
    let cuts_off = prepared.as_ref().is_some_and(|network| cuts_off(network, earlier, renderer, &mut report));
    let usable = !report.has_errors() && !files.is_empty() && !cuts_off;
    plan.problems.extend(report.into_problems());
    let Some(network) = prepared.filter(|_| usable) else {
        plan.summary = "left as it is: the data cannot be used".into();
        return;
    };

    prerequisites::check(root, renderer.name, &network, plan);
    let paths: BTreeSet<String> = files.iter().map(|file| file.path.clone()).collect();
    // Claimed before they are written, so that a power cut cannot orphan them.
    let mut actions = vec![Action::Record(Change::OwnNetworkFiles(&owned.network_files | &paths))];
    actions.extend(files.iter().map(|file| Action::write(&file.path, file.contents.as_str(), file.mode)));
    actions.extend(owned.network_files.difference(&paths).map(|stale| Action::Remove(stale.into())));
    if renderer.name == "ifupdown" {
        actions.extend(fit_into_ifupdown(root, &network, &(&owned.network_files | &paths), plan));
    }
    let is_written = |file: &render::File| {
        root.holds(&(&file.path).into(), file.contents.as_bytes(), file.mode, None).unwrap_or(false)
    };
    let needs_reload = paths != owned.network_files || !files.iter().all(is_written);
    actions.push(Action::Record(Change::OwnNetworkFiles(paths)));
    actions.extend(done.map(Action::Record));

    if !root.is_live() || !machine.is_real() {
        return plan.task(actions);
    }
    // Separate tasks: whatever else fails, the network must come up again.
    if needs_reload {
        plan.task(activate::before(root, renderer.name));
    }
    plan.task(actions);
    let renames = network.renames(&nics);
    let needs_reload = needs_reload || !renames.is_empty();
    plan.task((!renames.is_empty()).then_some(Action::RenameLinks(renames)));
    if needs_reload {
        plan.task(activate::after(root, renderer.name, &files));
    }
}

/// Whether writing the network would leave the machine unreachable. If so, it warns.
fn cuts_off(network: &Network, earlier: Option<&Network>, renderer: &Renderer, report: &mut Report) -> bool {
    if renderer.cuts_off(network) {
        let name = renderer.name;
        report.warn(
            None,
            format!("{name} can express no interface with an address, so the earlier files stay"),
        );
        return true;
    }
    let is_lost = earlier.is_some_and(Network::is_reachable) && !network.is_reachable();
    if is_lost {
        report.warn(None, "it gives no interface an address any more, so the earlier files stay").hint(
            "an address counts on an interface that comes up and has a NIC; SLAAC needs `accept-ra: true`",
        );
    }
    is_lost
}

/// ifupdown reads our file only if its main file says so, and adds other files' stanzas to ours.
fn fit_into_ifupdown(
    root: &Root,
    network: &Network,
    ours: &BTreeSet<String>,
    plan: &mut Plan,
) -> Option<Action> {
    for (path, name) in network_backend::ifupdown_stanzas(root) {
        if !ours.contains(&path) && network.interfaces.iter().any(|interface| interface.label() == name) {
            plan.warn(&path, format!("this file configures `{name}` too, and ifupdown applies both"))
                .hint("remove its stanza");
        }
    }
    if network_backend::ifupdown_reads_drop_ins(root) {
        return None;
    }
    let main = root.read(INTERFACES).ok()?.unwrap_or_else(|| b"auto lo\niface lo inet loopback\n".to_vec());
    let mode = root.metadata(INTERFACES).ok()?.map_or(0o644, |found| found.mode);
    let write = FileWrite::new(
        INTERFACES,
        [&main[..], b"\nsource-directory /etc/network/interfaces.d\n"].concat(),
        mode,
    );
    // It can hold a Wi-Fi or PPP password.
    Some(Action::Write(FileWrite { public: mode & 0o004 != 0, ..write }))
}
