//! Chooses between the platform's network, the files that are there, and DHCP.

use std::cell::OnceCell;

use super::cloud_init::{self, Leftover};
use super::{boot_nic, digest, is_managed, passthrough, renderer, write};
use crate::base::Report;
use crate::config::Context;
use crate::instance::NetworkData;
use crate::network::model::Dns;
use crate::network::render::{File, Renderer};
use crate::network::{self, Network, Nic};
use crate::plan::{Action, Plan};
use crate::state::{AppliedNetwork, Change, State};
use crate::steps::safeguards::{NetworkChange, Offered, Written, network_change};
use crate::system::network_backend;

/// `dns` is from data that describes no interface, and goes with DHCP.
pub fn without_data(context: &Context, is_unusable: bool, dns: &Dns, plan: &mut Plan) {
    let (offered, why) = match is_unusable {
        true => (Offered::Unusable, "the data cannot be used"),
        false => (Offered::Absent, "none given"),
    };
    plan.summary = if is_unusable { format!("left as it is: {why}") } else { why.to_owned() };
    if !is_managed(context) {
        return;
    }
    let site = Site::of(context, plan.engine.state);
    let mut change = site.change(offered);
    if change != NetworkChange::Dhcp && !dns.is_empty() {
        let own = site.own().map(|own| &own.network);
        match own.filter(|own| site.is_fallback(own)) {
            Some(fallback) if fallback.dns == *dns => {}
            Some(_) => change = NetworkChange::Dhcp,
            None => {
                let cause = "its name servers were ignored: it describes no interface, and there is a network already";
                plan.warn("the network data", cause);
            }
        }
    }
    site.do_without(change, why, dns, plan);
}

/// Whether this is a boot on which the instance has a working network already.
pub fn is_settled(context: &Context, plan: &Plan) -> bool {
    let site = Site::of(context, plan.engine.state);
    context.choices.only.is_empty()
        && site.own().is_some_and(|own| !own.without_nics)
        && site.written() == Written::Working
}

pub fn with_data(context: &Context, data: &NetworkData, plan: &mut Plan) {
    let Some(given) = data.network.as_ref().filter(|_| is_managed(context)) else {
        plan.summary = "switched off".into();
        return;
    };
    let site = Site::of(context, plan.engine.state);
    let (renderer, applied) = (site.renderer(), site.applied(given.clone()));
    plan.summary = renderer.name.to_owned();
    let has_lost_its_nics = || site.has_files() && site.written() == Written::Useless;
    if !plan.engine.has_changed(&Change::Network(applied.clone())) && !has_lost_its_nics() {
        // The first release did not note the NICs, by which a clone is known.
        let unnoted = site.own().filter(|own| own.macs.is_empty() && !applied.macs.is_empty());
        return plan.task(unnoted.map(|own| {
            Action::Record(Change::Network(AppliedNetwork { macs: applied.macs, ..own.clone() }))
        }));
    }
    // Either the data has changed, or only the way in which this release reads it.
    if site.has_old_edits() {
        plan.warn(
            &data.file,
            "it reads differently since the upgrade, but the network files were edited and stay",
        )
        .hint("the next change of the data replaces them");
        return plan.task([Action::Record(Change::Network(applied))]);
    }
    let mut report = Report::new(&data.file);
    let rendered = site.render(given.clone(), &mut report);
    let offered = rendered
        .as_ref()
        .map_or(Offered::Unusable, |(network, _)| site.judge(given, network, data.has_warnings, &mut report));
    let change = site.change(offered);
    if change == NetworkChange::Keep && matches!(offered, Offered::NoAddress { .. }) {
        report.warn(None, "it gives no interface an address any more, so the earlier files stay").hint(
            "an address counts on an interface that comes up and has a NIC; SLAAC needs `accept-ra: true`",
        );
    }
    if change == NetworkChange::Keep && matches!(offered, Offered::Diminished | Offered::WithoutUplink) {
        report
            .warn(None, "an address or the gateway may have been lost to a slip, so the earlier files stay");
    }
    plan.problems.extend(report.into_problems());
    match (change, rendered) {
        (NetworkChange::WriteAndAddDhcp, Some((network, _))) if site.add_dhcp(given, &network, plan) => {}
        (NetworkChange::Write, Some((network, files))) => {
            // The next boot looks again: the NIC's driver may be late.
            let without_nics = applied.without_nics || offered == Offered::ForOtherNics;
            let is_sure = offered == Offered::Working
                && !data.has_warnings
                && network.left_out.is_empty()
                && !without_nics;
            let retired = match is_sure && !context.machine.has_network_root() {
                true => cloud_init::superseded(&context.root, renderer.name, &files, &site.nics),
                false if offered == Offered::Working => site.foreign_files(),
                false => Vec::new(),
            };
            let applied = AppliedNetwork { without_nics, ..applied };
            write(&site, network, files, applied, &retired, plan);
        }
        _ => {
            plan.summary = "left as it is: the data cannot be used".into();
            site.do_without(change, "the data cannot be used", &Dns::default(), plan);
        }
    }
}

/// The machine and the root that the network is for.
pub struct Site<'a> {
    pub context: &'a Context,
    state: &'a State,
    pub nics: Vec<Nic>,
    /// Finding it means searching all of systemd's folders.
    renderer: OnceCell<&'static Renderer>,
}

impl<'a> Site<'a> {
    fn of(context: &'a Context, state: &'a State) -> Self {
        Self { context, state, nics: context.machine.nics(), renderer: OnceCell::new() }
    }

    pub fn renderer(&self) -> &'static Renderer {
        self.renderer.get_or_init(|| renderer(self.context))
    }

    fn change(&self, offered: Offered) -> NetworkChange {
        let Context { root, machine, .. } = self.context;
        let ignored = &self.state.owned.network_files | &cloud_init::paths(&self.foreign_files());
        let is_configured = machine.cmdline().value("ip").is_some()
            || machine.has_network_root()
            || network_backend::is_configured(root, &ignored, &self.nics);
        network_change(offered, self.written(), !self.nics.is_empty(), is_configured)
    }

    /// What cloud-init wrote for another machine is no network, and must not stand in the way of ours.
    fn foreign_files(&self) -> Vec<Leftover> {
        cloud_init::for_another_machine(&self.context.root, &self.nics)
    }

    fn own(&self) -> Option<&AppliedNetwork> {
        self.state.instance.as_ref()?.network.as_ref()
    }

    fn is_fallback(&self, network: &Network) -> bool {
        self.nics.first().is_some_and(|nic| network.interfaces == dhcp_on(nic).interfaces)
    }

    fn digest_on_disk(&self) -> String {
        let paths = self.state.owned.network_files.iter();
        digest(paths.map(|path| (path.as_str(), self.context.root.text(path))))
    }

    fn works(&self, applied: &AppliedNetwork) -> bool {
        let prepared = network::prepare(applied.network.clone(), &self.nics, &mut Report::new(""));
        prepared.is_some_and(|network| network.is_reachable_on(&self.nics))
    }

    /// Whether the owner has edited files that the first release wrote for these NICs.
    fn has_old_edits(&self) -> bool {
        let old = self.own().filter(|own| own.digest.is_none() && own.macs.is_empty() && !own.without_nics);
        let old =
            old.filter(|old| old.renderer == self.renderer().name && self.has_files() && self.works(old));
        let rendered = old.and_then(|old| self.render(old.network.clone(), &mut Report::new("")));
        rendered.is_some_and(|(_, files)| {
            digest(files.iter().map(|file| (file.path.as_str(), &file.contents))) != self.digest_on_disk()
        })
    }

    fn has_files(&self) -> bool {
        self.state.owned.network_files.iter().any(|path| self.context.root.exists(path))
    }

    /// True if that cannot be told.
    fn is_same_machine(&self, applied: &AppliedNetwork) -> bool {
        applied.macs.is_empty() || self.nics.is_empty() || self.macs().any(|mac| applied.macs.contains(&mac))
    }

    fn macs(&self) -> impl Iterator<Item = network::Mac> {
        self.nics.iter().filter_map(|nic| nic.mac)
    }

    fn written(&self) -> Written {
        if !self.has_files() {
            return Written::Useless;
        }
        let current = self.state.instance.as_ref();
        let is_working = match self.own() {
            Some(own) if !own.network.is_reachable() => return Written::NoAddress,
            Some(own) => {
                let awaits_a_nic =
                    self.is_same_machine(own) && !own.macs.iter().all(|mac| self.macs().any(|it| it == *mac));
                // The owner may have fitted the files to the machine.
                awaits_a_nic || self.works(own) || own.digest != Some(self.digest_on_disk())
            }
            None if current.is_some_and(|current| current.predecessor.is_none()) => true,
            // On another machine, an earlier instance's address is its parent's.
            None => self.state.owned.earlier_network.as_ref().is_some_and(|earlier| {
                !self.nics.is_empty() && self.is_same_machine(earlier) && self.works(earlier)
            }),
        };
        if is_working { Written::Working } else { Written::Useless }
    }

    /// The prepared network and its files, unless it is invalid.
    fn render(&self, network: Network, report: &mut Report) -> Option<(Network, Vec<File>)> {
        let machine = &self.context.machine;
        let mut network = network::prepare(network, &self.nics, report)?;
        let (renderer, count) = (self.renderer(), network.interfaces.len());
        if let Some(nic) = machine.has_network_root().then(|| machine.boot_nic()).flatten() {
            boot_nic::spare(&mut network, &nic, &self.nics, machine.cmdline().value("ip").is_some(), report);
            if network.interfaces.is_empty() {
                return Some((network, Vec::new()));
            }
        }
        let obstacle = match renderer.passes_through() && network.netplan.is_some() {
            true if network.interfaces.len() < count || !network.dns.is_empty() => {
                Some("it has to be changed".into())
            }
            true => passthrough::fit(self.context, &mut network, report).err(),
            false => None,
        };
        if let Some(obstacle) = obstacle {
            report.warn(None, format!("netplan cannot be given it as it is: {obstacle}"));
            let made = Network { netplan: None, ..renderer.makeable(&network, report).into_owned() };
            if network.is_reachable() && !made.is_reachable() {
                return None;
            }
            network = made;
        }
        let files = renderer.try_render(&network, report)?;
        Some((network, files))
    }

    /// `network` is `given`, prepared.
    fn judge(&self, given: &Network, network: &Network, has_slip: bool, report: &mut Report) -> Offered {
        let renderer = self.renderer();
        if renderer.cuts_off(network) {
            report.warn(
                None,
                format!(
                    "{} can express no interface with an address, so the earlier files stay",
                    renderer.name
                ),
            );
            Offered::Unusable
        } else if network.is_reachable_on(&self.nics) || self.context.machine.has_network_root() {
            let loses =
                |old: &Network| (has_slip && given.gives_less_than(old)) || network.has_left_out_part_of(old);
            let own = self.own().filter(|own| loses(&own.network));
            // DHCP of our own choosing is no standard for the platform's data.
            if own.is_some_and(|own| !self.is_fallback(&own.network)) {
                Offered::Diminished
            } else if !network.left_out.is_empty()
                && !network.has_gateway()
                && !self.context.machine.has_network_root()
                && self.own().is_none_or(|own| own.network.has_gateway())
            {
                Offered::WithoutUplink
            } else {
                Offered::Working
            }
        } else if network.is_reachable() {
            let names: Vec<&str> = self.nics.iter().map(|nic| nic.name.as_str()).collect();
            report.warn(
                None,
                format!("what has an address matches none of this machine's NICs ({})", names.join(", ")),
            );
            Offered::ForOtherNics
        } else {
            Offered::NoAddress { has_slip }
        }
    }

    fn applied(&self, network: Network) -> AppliedNetwork {
        let renderer = self.renderer().name.to_owned();
        AppliedNetwork {
            renderer,
            network: network.without_secrets(),
            digest: None,
            macs: self.macs().collect(),
            without_nics: self.nics.is_empty(),
        }
    }

    /// Writes `given`, for a NIC that may yet come, with DHCP on the first NIC that it leaves out.
    fn add_dhcp(&self, given: &Network, prepared: &Network, plan: &mut Plan) -> bool {
        let taken: Vec<&Nic> = prepared.interfaces.iter().flat_map(|it| it.select(&self.nics)).collect();
        let Some(nic) = self.nics.iter().find(|nic| !taken.contains(nic)) else { return false };
        let mut both = given.clone();
        both.leave_out(prepared.left_out.iter().cloned().collect(), &mut Report::new(""));
        both.netplan.iter_mut().for_each(|passthrough| passthrough.add_dhcp(&nic.name));
        both.interfaces.extend(dhcp_on(nic).interfaces);
        plan.summary += &format!(", and DHCP on {}", nic.name);
        self.write_own(both, plan)
    }

    fn do_without(&self, change: NetworkChange, why: &str, dns: &Dns, plan: &mut Plan) {
        match (change, self.nics.first()) {
            (NetworkChange::Dhcp | NetworkChange::WriteAndAddDhcp, Some(nic)) => {
                plan.summary = format!("{why}: DHCP on {}", nic.name);
                self.write_own(Network { dns: dns.clone(), ..dhcp_on(nic) }, plan);
            }
            (NetworkChange::Remove, _) if !self.state.owned.network_files.is_empty() => {
                plan.summary = format!("{why}: left to the image");
                write(self, Network::default(), Vec::new(), self.applied(Network::default()), &[], plan);
            }
            _ => {}
        }
    }

    /// For a network of our own making. Says whether it was valid.
    fn write_own(&self, network: Network, plan: &mut Plan) -> bool {
        let Some((prepared, files)) = self.render(network.clone(), &mut Report::new("")) else {
            return false;
        };
        write(self, prepared, files, self.applied(network), &self.foreign_files(), plan);
        true
    }
}

/// By name, which outlasts a change of MAC.
fn dhcp_on(nic: &Nic) -> Network {
    Network::dhcp_on(&Nic { mac: None, ..nic.clone() })
}
