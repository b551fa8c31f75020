//! A module for each piece of work: its cloud-config keys, their defaults, and the steps that plan it.

pub mod accounts;
mod ansible;
mod apt;
mod byobu;
mod ca_certs;
mod commands;
mod coreos;
mod custom_script;
mod disks;
mod etc_hosts;
mod final_message;
mod grow;
mod hostname;
mod idle;
pub mod ignored;
mod injected_files;
mod keyboard;
mod locale;
mod module_lists;
mod mounts;
pub mod network;
mod ntp;
pub mod output;
mod packages;
pub mod passwords;
mod phone_home;
mod power_state;
mod random_seed;
mod reader;
mod resolv_conf;
mod rpm_repos;
mod rsyslog;
mod safeguards;
mod snap;
pub mod ssh;
mod step;
mod swap;
pub mod timezone;
mod wireguard;
mod write_files;

use std::collections::BTreeSet;

pub use disks::OVERWRITES;
pub use ignored::UNKNOWN;
pub use reader::UNPORTABLE;
use reader::{Keys, line};
pub use step::Step;

use crate::base::problem::has_errors;
use crate::base::{Node, Problem, Report, Severity};
use crate::config::Context;
use crate::instance::Instance;
use crate::plan::{Action, Engine, Frequency, Phase, Plan, Work};
use crate::ssh::PublicKey;
use crate::state::Current;
use crate::system::Distribution;
use crate::userdata::{Expanded, Script, ScriptKind, UNRECOGNISED};

/// Every step, in order. Each succeeds or fails on its own.
pub fn all() -> Vec<&'static Step> {
    let without_keys = [&injected_files::STEP, &custom_script::BEFORE, &custom_script::AFTER];
    let mut steps: Vec<&Step> = without_keys.into_iter().chain(CloudConfig::steps()).collect();
    steps.sort_by_key(|step| step.phase);
    steps
}

/// The number of this release, for [`Step::since`].
pub fn release() -> u32 {
    all().iter().map(|step| step.since).fold(1, u32::max)
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub context: &'a Context,
    pub distribution: &'a Distribution,
    pub instance: &'a Instance,
    pub user_data: &'a UserData,
    pub current: &'a Current,
    pub engine: Engine<'a>,
}

impl Inputs<'_> {
    pub fn config(&self) -> &CloudConfig {
        &self.user_data.config
    }

    /// Whether a step before the final stage downloads something, or runs a command that may.
    pub fn need_the_network(&self) -> bool {
        let steps = [&commands::AT_BOOT, &random_seed::STEP, &ssh::import::STEP];
        let plan = |step: &Step| {
            step.plan(&Inputs {
                engine: Engine { phase: step.phase, since: step.since, ..self.engine },
                ..*self
            })
        };
        let mut actions =
            steps.into_iter().flat_map(|step| plan(step).tasks).flat_map(|task| task.actions).flatten();
        actions.any(|action| matches!(action, Action::Command(_) | Action::Download(..)))
            || write_files::downloads(self)
    }

    /// Whether a step before the final stage may look for a disk, or run a command that does.
    pub fn need_every_device(&self) -> bool {
        let CloudConfig { commands, disks, grow, mounts, .. } = self.config();
        let has_hooks = self.user_data.scripts.iter().any(|script| script.kind == ScriptKind::Boothook);
        has_hooks
            || commands.has_bootcmd()
            || self.instance.custom_script.is_some()
            || grow.names_a_device()
            || disks.has_entries()
            || mounts.may_mount(self)
    }

    /// Whether what is in force may have come from a part of the user-data that is missing now.
    fn lacks_applied_user_data(&self) -> bool {
        let was_applied = !self.engine.takes_user_data(Phase::Network)
            || (self.user_data.is_incomplete && self.engine.has_done_any(&hostname::WORK));
        self.user_data.is_broken() && was_applied
    }

    /// Runs the tools that put the files of `work` into effect. They wait for the root's own boot.
    fn activate(&self, plan: &mut Plan, work: &Work, tools: impl FnOnce(&mut Plan) -> Vec<Action>) {
        if self.context.root.is_live() {
            plan.when_due(activation(work), |plan| Ok(tools(plan)));
        }
    }
}

fn activation(work: &Work) -> Work {
    Work { frequency: Frequency::Instance, target: None, ..work.clone() }.of("active").after(work)
}

trait Module {
    const STEPS: &'static [Step];

    /// Takes its keys from the top level of a document. A mistake costs as little as it can.
    fn read(keys: &mut Keys<'_>) -> Self;
}

macro_rules! modules {
    ($($field:ident: $module:ty,)*) => {
        pub struct CloudConfig {
            $(pub $field: $module,)*
        }

        impl CloudConfig {
            fn take(keys: &mut Keys<'_>) -> Self {
                Self { $($field: <$module>::read(keys),)* }
            }

            pub fn steps() -> impl Iterator<Item = &'static Step> {
                [$(<$module>::STEPS,)*].into_iter().flatten()
            }
        }
    };
}

// Steps of the same phase run in this order.
modules! {
    module_lists: module_lists::ModuleLists,
    names: hostname::Names,
    network: network::NetworkSwitch,
    output: output::Output,
    random_seed: random_seed::RandomSeed,
    commands: commands::Commands,
    ca_certs: ca_certs::CaCerts,
    resolv_conf: resolv_conf::ResolvConf,
    key_imports: ssh::import::Imports,
    users: accounts::Users,
    passwords: passwords::Passwords,
    ssh: ssh::Ssh,
    files: write_files::WriteFiles,
    timezone: timezone::Timezone,
    grow: grow::Grow,
    disks: disks::Disks,
    apt: apt::Apt,
    rpm_repos: rpm_repos::RpmRepos,
    wireguard: wireguard::Wireguard,
    packages: packages::Packages,
    snap: snap::Snap,
    locale: locale::Locale,
    keyboard: keyboard::Keyboard,
    rsyslog: rsyslog::Rsyslog,
    byobu: byobu::Byobu,
    ansible: ansible::Ansible,
    ntp: ntp::Ntp,
    mounts: mounts::Mounts,
    swap: swap::Swap,
    etc_hosts: etc_hosts::EtcHosts,
    coreos: coreos::CoreOs,
    final_message: final_message::FinalMessage,
    phone_home: phone_home::PhoneHome,
    power_state: power_state::PowerState,
    console: ssh::console::Console,
}

/// Keys with which an image steers cloud-init itself. In anyone else's document they get a warning.
const WITHOUT_EFFECT: &[&str] = &[
    "datasource",
    "datasource_list",
    "disable_ec2_metadata",
    "disable_vmware_customization",
    "log_cfgs",
    "_log",
    "def_log_file",
    "def_log_file_mode",
    "reporting",
    "resize_rootfs_tmp",
    "unverified_modules",
    "warnings",
    "syslog_fix_perms",
];

impl CloudConfig {
    fn all_accounts(&self) -> impl Iterator<Item = &accounts::Account> {
        [&self.users.default].into_iter().chain(self.users.accounts.iter().map(|(_, account)| account))
    }

    pub fn login_keys(&self) -> impl Iterator<Item = &PublicKey> {
        self.ssh.authorized_keys.iter().chain(self.all_accounts().flat_map(|account| &account.keys))
    }

    /// Whether it gives anybody a key or a password, or has them given the `platform_keys`.
    pub fn gives_a_login(&self, platform_keys: &[PublicKey]) -> bool {
        let shares_keys = !self.ssh.authorized_keys.is_empty()
            || (self.ssh.allow_platform_keys && !platform_keys.is_empty());
        let has_own = |it: &accounts::Account| {
            !it.keys.is_empty() || !it.key_imports.is_empty() || it.has_usable_password()
        };
        (shares_keys && (self.users.wants_default || !self.ssh.disable_root))
            || (self.users.wants_default && !self.key_imports.0.is_empty())
            || !self.passwords.changes.is_empty()
            || self.all_accounts().any(has_own)
    }

    fn read(document: &Node, is_baked: bool, report: &mut Report) -> Self {
        let mut keys = Keys::top(document, report);
        keys.is_baked = is_baked;
        let config = Self::take(&mut keys);
        keys.ignore(if is_baked { WITHOUT_EFFECT } else { &[] });
        keys.ignore_idle(idle::TOP_LEVEL);
        keys.finish();
        config
    }
}

/// All layers of user-data, ready to be planned.
pub struct UserData {
    pub config: CloudConfig,
    pub scripts: Vec<Script>,
    pub problems: Vec<Problem>,
    /// An `#include` has yet to be fetched.
    pub is_incomplete: bool,
    /// It stands in for documents that have become unusable.
    pub is_stored_copy: bool,
    /// The files in which a document or a part could not be read at all.
    unusable: BTreeSet<String>,
    has_empty_include: bool,
}

impl From<Expanded> for UserData {
    fn from(expanded: Expanded) -> Self {
        let Expanded { parts, merged, scripts, missing, has_empty_include, mut problems } = expanded;
        let is_unusable =
            |problem: &&Problem| problem.severity == Severity::Error || problem.message == UNRECOGNISED;
        let unusable = problems.iter().filter(is_unusable).map(|problem| problem.file.clone()).collect();
        // Each document is checked alone, since a value in the merged one no longer knows its file.
        for part in parts {
            let mut report = Report::new(&part.file);
            CloudConfig::read(&part.node, part.baked, &mut report);
            // The distribution wrote this one for cloud-init, and it is not the user's to mend.
            let is_stock = part.baked && part.file.ends_with("/cloud.cfg");
            let found = report.into_problems().into_iter();
            problems.extend(found.map(|problem| {
                if is_stock { Problem { severity: Severity::Note, ..problem } } else { problem }
            }));
        }
        let config = CloudConfig::read(&merged, false, &mut Report::new(""));
        Self {
            config,
            scripts,
            problems,
            is_incomplete: !missing.is_empty(),
            is_stored_copy: false,
            unusable,
            has_empty_include,
        }
    }
}

impl UserData {
    /// Whether all of it is there and was understood. Only such user-data closes an instance.
    pub fn is_read(&self) -> bool {
        !self.is_broken() && self.unusable.is_empty() && !self.has_empty_include && !self.is_stored_copy
    }

    /// Whether it was read without so much as a warning.
    pub fn is_flawless(&self) -> bool {
        self.is_read() && self.problems.iter().all(|problem| problem.severity == Severity::Note)
    }

    /// Whether this reading has lost something that `earlier`, made from the documents of `stored`, had.
    pub fn is_worse_than(&self, earlier: &Self, stored: &Instance) -> bool {
        let mut documents = stored.vendor_data.iter().chain(&stored.user_data).map(|document| &document.name);
        // A document that is lost outweighs a wrong value.
        let faults = |it: &Self| (it.unusable.len(), it.is_incomplete, has_errors(&it.problems));
        documents.any(|name| self.unusable.contains(name) && !earlier.unusable.contains(name))
            || (!earlier.is_incomplete && faults(self) > faults(earlier))
    }

    /// Something that the user asked for may be missing from it.
    pub fn is_broken(&self) -> bool {
        self.is_incomplete || has_errors(&self.problems)
    }
}
