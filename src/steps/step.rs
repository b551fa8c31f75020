//! A step: a piece of work that succeeds or fails on its own, and the names by which people know it.

use anyhow::Result;

use super::Inputs;
use super::module_lists::{self, is_same_name};
use crate::plan::{Phase, Plan};

type Planner = for<'a> fn(&Inputs<'a>, &mut Plan<'a>) -> Result<()>;

pub struct Step {
    pub name: &'static str,
    pub phase: Phase,
    /// The release that brought it, counted from 1. A new step takes a number above all the released ones.
    pub since: u32,
    planner: Planner,
    modules: &'static [&'static str],
    keys: &'static [&'static str],
}

impl Step {
    pub const fn new(name: &'static str, phase: Phase, since: u32, planner: Planner) -> Self {
        Self { name, phase, since, planner, modules: &[], keys: &[] }
    }

    /// The modules of cloud-init whose work this is. Its module lists can turn them off, or repeat them.
    pub const fn modules(self, modules: &'static [&'static str]) -> Self {
        Self { modules, ..self }
    }

    /// The cloud-config keys that it applies, besides those that have its own or a module's name.
    pub const fn keys(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.modules.iter().chain(self.keys).copied())
    }

    /// A name as it is spelt wins: `ssh-keys` is one step, and `ssh_keys` another's key.
    pub fn answers_to(&self, typed: &str) -> bool {
        let is_anothers = |name: &str| name != typed && super::all().iter().any(|step| step.has_name(typed));
        // cloud-init's modules take either spelling, and one module can be several steps.
        self.modules.iter().any(|name| is_same_name(name, typed))
            || self.names().any(|name| is_same_name(name, typed) && !is_anothers(name))
    }

    fn has_name(&self, typed: &str) -> bool {
        self.name == typed || self.keys.contains(&typed)
    }

    pub fn plan<'a>(&self, inputs: &Inputs<'a>) -> Plan<'a> {
        let mut plan = Plan::new(inputs.engine);
        module_lists::under(self.modules, self.name, inputs, &mut plan, &|inputs, plan| {
            if let Err(error) = (self.planner)(inputs, plan) {
                plan.try_task(Err(error));
            }
        });
        plan
    }
}
