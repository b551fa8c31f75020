//! `cloud_init_modules`, `cloud_config_modules` and `cloud_final_modules`, as far as they turn work off
//! or change how often it is done. The order of the work stays ours.

use super::{Inputs, Keys, Module, Step};
use crate::base::{Node, Severity};
use crate::plan::{Engine, Frequency, Plan, Work};

/// Each list, with those of its usual modules that have a step here. No list can take the login away, so
/// `users_groups`, `ssh` and `set_passwords` are left out. cloud-init sets the host name whatever they say.
const LISTS: [(&str, &str); 3] = [
    (
        "cloud_init_modules",
        "seed_random bootcmd write_files growpart resizefs disk_setup mounts update_etc_hosts \
         resolv_conf ca_certs rsyslog",
    ),
    (
        "cloud_config_modules",
        "wireguard snap ssh_import_id keyboard locale apt_pipelining apt_configure yum_add_repo \
         zypper_add_repo ntp timezone runcmd byobu",
    ),
    (
        "cloud_final_modules",
        "package_update_upgrade_install write_files_deferred ansible scripts_vendor scripts_per_once \
         scripts_per_boot scripts_per_instance scripts_user ssh_authkey_fingerprints keys_to_console \
         phone_home final_message power_state_change",
    ),
];
const EVERY_BOOT: [&str; 6] =
    ["bootcmd", "growpart", "resizefs", "update_etc_hosts", "scripts_per_boot", "final_message"];
const RAN: Work = Work::new("module", Frequency::Boot);

#[derive(Default)]
pub struct ModuleLists {
    /// Each list that is given replaces the usual one.
    given: Vec<&'static str>,
    listed: Vec<(String, Option<Frequency>)>,
}

impl Module for ModuleLists {
    const STEPS: &'static [Step] = &[];

    fn read(keys: &mut Keys<'_>) -> Self {
        let mut lists = Self::default();
        for (list, _) in LISTS {
            lists.given.extend(keys.filled(list).filter(|node| node.list().is_some()).map(|_| list));
            lists.listed.extend(keys.each(list, entry));
        }
        lists
    }
}

fn entry(keys: &mut Keys<'_>, key: &str, node: &Node) -> Option<(String, Option<Frequency>)> {
    let (name, frequency, arguments) = match (node.list(), node.entries()) {
        (Some(items), _) => (items.first(), items.get(1), items.get(2)),
        (_, Some(_)) => (node.get("name"), node.get("frequency"), node.get("args")),
        _ => (Some(node), None, None),
    };
    let name = name
        .and_then(Node::text)
        .or_else(|| keys.expected(key, node, "a module or `[module, frequency]`"))?;
    if let Some(arguments) = arguments {
        keys.warn(key, arguments, "has arguments, which were ignored").hint("set the module's own key");
    }
    let frequency = frequency.and_then(|node| {
        let frequency = node.text().and_then(frequency_named);
        if frequency.is_none() {
            keys.warn(key, node, "has an unknown frequency, which was ignored")
                .hint("use `always`, `once-per-instance` or `once`");
        }
        frequency
    });
    Some((name.to_owned(), frequency))
}

fn frequency_named(name: &str) -> Option<Frequency> {
    match name.trim() {
        "always" => Some(Frequency::Boot),
        "once-per-instance" => Some(Frequency::Instance),
        "once" => Some(Frequency::Once),
        _ => None,
    }
}

/// `cc_write_files`, `write-files` and `write_files.py` are one name.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |name: &str| {
        let name = name.trim().to_ascii_lowercase().replace('-', "_");
        name.trim_start_matches("cc_").trim_end_matches(".py").to_owned()
    };
    plain(one) == plain(other)
}

impl ModuleLists {
    fn entries(&self, module: &str) -> impl Iterator<Item = Option<Frequency>> {
        self.listed
            .iter()
            .filter(move |(name, _)| is_same_name(name, module))
            .map(|(_, frequency)| *frequency)
    }

    /// The list that would have had the module, if it was replaced and no other has it.
    fn leaves_out(&self, module: &str) -> Option<&'static str> {
        let mut given = LISTS.into_iter().filter(|(list, _)| self.given.contains(list));
        let (list, _) = given.find(|(_, usual)| usual.split(' ').any(|name| name == module))?;
        self.entries(module).next().is_none().then_some(list)
    }

    /// `None` unless it differs from the module's usual one.
    fn frequency(&self, module: &str) -> Option<Frequency> {
        let usual = if EVERY_BOOT.contains(&module) { Frequency::Boot } else { Frequency::Instance };
        self.entries(module).flatten().find(|frequency| *frequency != usual)
    }
}

/// Plans the work of `modules`, as often as the lists say. The last module's frequency counts, and
/// `name` tells this work from the module's other work.
pub fn under<'a>(
    modules: &[&str],
    name: &str,
    inputs: &Inputs<'a>,
    plan: &mut Plan<'a>,
    planner: &dyn Fn(&Inputs<'a>, &mut Plan<'a>),
) {
    let lists = &inputs.config().module_lists;
    // Work that is asked for by name is done whatever the lists say.
    let modules = if inputs.context.choices.only.is_empty() { modules } else { &[] };
    if let Some((module, list)) = modules.iter().find_map(|module| Some((module, lists.leaves_out(module)?)))
    {
        let mut unused = Plan::new(inputs.engine);
        planner(inputs, &mut unused);
        if !unused.is_empty() && inputs.engine.takes_user_data(inputs.engine.phase) {
            plan.mention(format!("`{list}` leaves it out"));
            plan.warn(&format!("`{list}`"), format!("it lacks `{module}`, so that is not done")).severity =
                Severity::Note;
        }
        return;
    }
    let Some(frequency) = modules.last().and_then(|module| lists.frequency(module)) else {
        return planner(inputs, plan);
    };
    let ran = Work { frequency, ..RAN.of(name) };
    // What a run on another root leaves undone must wait for that root's own boot.
    let is_live = inputs.context.root.is_live();
    if inputs.engine.is_due(&ran) {
        let engine = Engine { again: frequency == Frequency::Boot && is_live, ..inputs.engine };
        let earlier = plan.tasks.len();
        plan.engine = engine;
        planner(&Inputs { engine, ..*inputs }, plan);
        plan.engine = inputs.engine;
        if is_live && plan.tasks[earlier..].iter().any(|task| task.work.is_some()) {
            plan.once(ran, []);
        }
    }
}
