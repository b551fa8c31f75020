//! `packages`, `package_update`, `package_upgrade` and `package_reboot_if_required`.

use anyhow::Result;

use super::commands::run_tool;
use super::reader::{is_blank, is_boolean, is_number};
use super::{Inputs, Keys, Module, Step, line};
use crate::base::Node;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::state::Progress;
use crate::system::package_manager::{Manager, Package};

const REBOOT: Work = Work::new("package-reboot", Frequency::UserData);
const FOR_ANOTHER_MANAGER: Work = Work::new("packages-left-out", Frequency::UserData);
const REBOOT_FLAGS: [&str; 2] = ["/run/reboot-required", "/run/reboot-needed"];

pub struct Packages {
    /// Each with the only manager that it is meant for, if there is one.
    wanted: Vec<(Package, Option<Manager>)>,
    /// Each as the words that follow `snap install`.
    pub snaps: Vec<Vec<String>>,
    update: bool,
    pub upgrade: bool,
    reboot_if_required: bool,
}

impl Module for Packages {
    const STEPS: &'static [Step] = &[
        Step::new("packages", Phase::Packages, 1, plan)
            .modules(&["package_update_upgrade_install"])
            .keys(&["package_update", "package_upgrade"]),
        Step::new("package-reboot", Phase::Packages, 1, reboot)
            .modules(&["package_update_upgrade_install"])
            .keys(&["packages", "package_reboot_if_required"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        let mut either = |key, old| [keys.boolean(key), keys.boolean(old)].contains(&Some(true));
        let mut packages = Self {
            update: either("package_update", "apt_update"),
            upgrade: either("package_upgrade", "apt_upgrade"),
            reboot_if_required: either("package_reboot_if_required", "apt_reboot_if_required"),
            wanted: Vec::new(),
            snaps: Vec::new(),
        };
        keys.each("packages", |keys, name, node| {
            if node.entries().is_none() {
                packages.wanted.extend(package(keys, name, node).map(|package| (package, None)));
                return None;
            }
            keys.within(name, node, |keys| {
                packages.snaps.extend(keys.each("snap", snap));
                let for_apt = keys.each("apt", package).into_iter();
                packages.wanted.extend(for_apt.map(|package| (package, Some(Manager::Apt))));
                Some(())
            })
        });
        packages
    }
}

impl Packages {
    pub fn installs_any(&self) -> bool {
        !self.wanted.is_empty()
    }
}

fn package(keys: &mut Keys<'_>, name: &str, node: &Node) -> Option<Package> {
    if is_blank(node) {
        return None;
    }
    let package = name_and_version(node).filter(|_| !is_boolean(node) && !is_number(node));
    package.or_else(|| keys.expected(name, node, "a package's name or `[name, version]`"))
}

fn snap(keys: &mut Keys<'_>, name: &str, node: &Node) -> Option<Vec<String>> {
    let words: Option<Vec<String>> = node.items().map(line).collect();
    let words =
        words.filter(|words| words.first().is_some_and(|name| !name.is_empty() && !name.starts_with('-')));
    words.or_else(|| keys.expected(name, node, "a snap's name or `[name, option]`"))
}

fn name_and_version(node: &Node) -> Option<Package> {
    match node.list().unwrap_or(std::slice::from_ref(node)) {
        [name] => Package::new(line(name)?, None),
        [name, version] if version.is_null() => Package::new(line(name)?, None),
        [name, version] => {
            Package::new(line(name)?, Some(line(version)?).filter(|version| !version.is_empty()))
        }
        _ => None,
    }
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let Packages { wanted, update, upgrade, .. } = &inputs.config().packages;
    if !update && !upgrade && wanted.is_empty() {
        return Ok(());
    }
    let Some(manager) = updated_manager(inputs, plan, "packages") else { return Ok(()) };
    if *upgrade {
        run_tool(inputs, plan, "package-upgrade", manager.upgrade());
    }
    let usable = wanted.iter().filter(|(_, only)| only.is_none_or(|only| only == manager));
    let usable: Vec<Package> = usable.map(|(package, _)| package.clone()).collect();
    if usable.len() < wanted.len() {
        plan.when_due(FOR_ANOTHER_MANAGER, |plan| {
            plan.warn(
                "`packages`",
                "those under `apt` were left out: this system has another package manager",
            );
            Ok(Vec::new())
        });
    }
    if !usable.is_empty() {
        run_tool(inputs, plan, "package-install", manager.install(&usable));
    }
    Ok(())
}

/// Installs a package that another key needs, unless the system has this program of it.
pub fn install_unless_found(
    inputs: &Inputs<'_>,
    plan: &mut Plan,
    key: &'static str,
    package: &str,
    program: &str,
) {
    if !has_program(inputs, program) {
        install_for(inputs, plan, key, &[package]);
    }
}

pub fn has_program(inputs: &Inputs<'_>, program: &str) -> bool {
    let folders = ["/usr/bin", "/usr/sbin", "/usr/local/bin", "/bin", "/sbin", ""];
    folders.iter().any(|folder| inputs.context.root.exists(format!("{folder}/{program}")))
}

pub fn install_for(inputs: &Inputs<'_>, plan: &mut Plan, key: &'static str, names: &[&str]) {
    if let Some(manager) = updated_manager(inputs, plan, key) {
        run_tool(
            inputs,
            plan,
            &format!("{key}-install"),
            manager.install(
                &names.iter().filter_map(|name| Package::new((*name).into(), None)).collect::<Vec<_>>(),
            ),
        );
    }
}

/// Plans the update of the package lists, or says once that `key` cannot be served.
pub fn updated_manager(inputs: &Inputs<'_>, plan: &mut Plan, key: &'static str) -> Option<Manager> {
    let manager = Manager::of(&inputs.context.root, inputs.distribution.family);
    let refusal = Work::new(key, Frequency::UserData).of("no-manager");
    // One that comes before the last source or tunnel must not stand in for the one after.
    let owner = if inputs.engine.phase < Phase::Packages { key } else { "package" };
    match manager {
        Some(manager) => run_tool(inputs, plan, &format!("{owner}-update"), manager.update()),
        None => {
            let cause = format!("`{key}` needs apt-get, dnf, yum or zypper, and none is installed");
            plan.once(refusal, [Action::GiveUp(cause)]);
        }
    }
    manager
}

fn reboot(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (packages, root) = (&inputs.config().packages, &inputs.context.root);
    let is_allowed = packages.reboot_if_required && (packages.upgrade || !packages.wanted.is_empty());
    if is_allowed
        && root.is_live()
        && inputs.engine.is_due(&REBOOT)
        && REBOOT_FLAGS.iter().any(|flag| root.exists(flag))
    {
        plan.summary = "rebooting".into();
        // The shutdown ends the sleep and this run, so that the commands start only on the next boot.
        plan.task([
            REBOOT.record(Progress::Done),
            Action::run(&["systemctl", "--no-block", "reboot"]),
            Action::run(&["sleep", "110"]),
        ]);
    }
    Ok(())
}
