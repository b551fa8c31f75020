//! Network files, written whenever the platform's data changes.

mod activate;
mod boot_nic;
mod choose;
mod cloud_init;
mod passthrough;
mod prerequisites;
mod updates;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use sha2::{Digest, Sha256};

pub use activate::request_lease_again;

use super::{Inputs, Keys, Module, Step};
use crate::base::text::hex;
use crate::config::Context;
use crate::instance::{Field, Instance, NetworkData};
use crate::network::Network;
use crate::network::model::Dns;
use crate::network::render::{self, Renderer};
use crate::plan::{Action, FileWrite, Owner, Phase, Plan};
use crate::state::{AppliedNetwork, Change};
use crate::system::network_backend::{self, INTERFACES};
use crate::system::{Place, Root, accounts};
use choose::Site;
use updates::Updates;

pub const STEP: Step = Step::new("network", Phase::Network, 1, plan);

/// `network: {config: disabled}`, with which an image keeps its own network files.
pub struct NetworkSwitch {
    pub is_off: bool,
    updates: Updates,
}

impl NetworkSwitch {
    pub fn follows_new_nics(&self, context: &Context, instance: &Instance) -> bool {
        !self.is_off && is_managed(context) && self.updates.follows_new_nics(instance)
    }
}

impl Module for NetworkSwitch {
    const STEPS: &'static [Step] = &[STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        let updates = Updates::read(keys);
        let Some(node) = keys.take("network") else { return Self { is_off: false, updates } };
        let is_off = node.get("config").and_then(|config| config.text()) == Some("disabled");
        if !is_off && !keys.is_baked {
            keys.warn("network", node, "was ignored")
                .hint("put network data into the seed's `network-config`");
        }
        Self { is_off, updates }
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let instance = inputs.instance;
    // The kernel's network data wins over the image's switch.
    let is_from_kernel =
        inputs.context.machine.cmdline().value("network-config").is_some_and(|it| !it.is_empty());
    if inputs.config().network.is_off && !is_from_kernel {
        plan.summary = "switched off".into();
    } else if !inputs.config().network.updates.at_boot && choose::is_settled(inputs.context, plan) {
        plan.summary = "left as it is, as `updates` asks".into();
    } else if let Some(data) = &instance.network {
        choose::with_data(inputs.context, data, plan);
    } else {
        choose::without_data(
            inputs.context,
            instance.unknown.contains(&Field::Network),
            &instance.name_servers,
            plan,
        );
    }
    Ok(())
}

/// The network over which the instance is to be fetched.
pub fn first(context: &Context, data: Option<&NetworkData>, plan: &mut Plan) {
    match data {
        Some(data) => choose::with_data(context, data, plan),
        None => choose::without_data(context, false, &Dns::default(), plan),
    }
}

pub fn is_managed(context: &Context) -> bool {
    context.config.manage_network && context.machine.cmdline().value("network-config") != Some("disabled")
}

pub fn renderer(context: &Context) -> &'static Renderer {
    let detected = || Renderer::by_name(network_backend::detect(&context.root));
    context.choices.renderer.or(context.config.renderer).or_else(detected).unwrap_or(&render::ALL[0])
}

/// Neither its own secrets nor those that it replaces are shown.
pub fn write_file(root: &Root, place: Place, file: &render::File) -> Action {
    let group = file.group().filter(|group| accounts::group_id(root, group).is_some());
    let replaced =
        String::from_utf8_lossy(&root.read(&place).ok().flatten().unwrap_or_default()).into_owned();
    Action::Write(FileWrite {
        owner: group.and_then(|group| Owner::parse(&format!("root:{group}"))),
        public: !render::holds_secret(&file.contents) && !render::holds_secret(&replaced),
        ..FileWrite::new(place, file.contents.as_str(), file.mode)
    })
}

/// Of files, each a path and its text, in any order. Anybody can read it, so it leaves out those with a secret.
fn digest<'a>(files: impl Iterator<Item = (&'a str, impl AsRef<str>)>) -> String {
    let sorted: BTreeMap<_, _> = files.filter(|(_, text)| !render::holds_secret(text.as_ref())).collect();
    hex(&sorted.values().fold(Sha256::new(), |hash, text| hash.chain_update(text.as_ref())).finalize()[..8])
}

/// Puts `files`, which describe the prepared `network`, in place of our earlier ones and of `retired`.
fn write(
    site: &Site<'_>,
    network: Network,
    files: Vec<render::File>,
    applied: AppliedNetwork,
    retired: &[cloud_init::Leftover],
    plan: &mut Plan,
) {
    let Context { root, machine, .. } = site.context;
    let (owned, renderer) = (&plan.engine.state.owned, site.renderer());
    if !files.is_empty() {
        prerequisites::check(root, renderer.name, &network, plan);
    }
    let digest = digest(files.iter().map(|file| (file.path.as_str(), &file.contents)));
    let paths: BTreeSet<String> = files.iter().map(|file| file.path.clone()).collect();
    // Claimed before they are written, so that a power cut cannot orphan them.
    let mut actions = vec![Action::Record(Change::OwnNetworkFiles(&owned.network_files | &paths))];
    actions.extend(files.iter().map(|file| write_file(root, (&file.path).into(), file)));
    actions.extend(owned.network_files.difference(&paths).map(|stale| Action::Remove(stale.into())));
    if renderer.name == "ifupdown" && !files.is_empty() {
        let known = &(&owned.network_files | &paths) | &cloud_init::paths(retired);
        actions.extend(fit_into_ifupdown(root, &network, &known, plan));
    }
    for file in retired {
        if paths.contains(&file.path) {
            // On its own: a full `/var` must not keep our file from taking its place.
            plan.task([file.keep_a_copy()]);
        } else {
            actions.extend([file.keep_a_copy(), Action::Remove((&file.path).into())]);
        }
    }
    if !retired.is_empty() {
        plan.summary += &format!("; cloud-init's files were moved to {}", cloud_init::COPIES);
    }
    let is_written = |file: &render::File| {
        root.holds(&(&file.path).into(), file.contents.as_bytes(), file.mode, None).unwrap_or(false)
    };
    let new_files: Vec<_> = files.iter().filter(|file| !is_written(file)).cloned().collect();
    let needs_reload = paths != owned.network_files || !new_files.is_empty() || !retired.is_empty();
    let own = plan.engine.state.instance.as_ref().and_then(|current| current.network.as_ref());
    let only_adds = retired.is_empty()
        && owned.network_files.is_subset(&paths)
        && own.is_some_and(|own| {
            own.renderer == renderer.name && applied.network.adds_only_nics_to(&own.network)
        });
    actions.push(Action::Record(Change::OwnNetworkFiles(paths)));
    actions.push(Action::Record(Change::Network(AppliedNetwork { digest: Some(digest), ..applied })));

    if !root.is_live() || !machine.is_real() {
        return plan.task(actions);
    }
    // Separate tasks: whatever else fails, the network must come up again.
    if needs_reload && !only_adds {
        plan.task(activate::before(root, renderer.name));
    }
    plan.task(actions);
    let renames = network.renames(&site.nics);
    let needs_reload = needs_reload || !renames.is_empty();
    plan.task((!renames.is_empty()).then_some(Action::RenameLinks(renames)));
    if needs_reload && only_adds {
        plan.task(activate::new_nics(root, renderer.name, &new_files));
    } else if needs_reload {
        plan.task(activate::after(root, renderer.name, &files));
    }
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
