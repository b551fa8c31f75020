//! The default account and its sudo rule, once for each instance.

use anyhow::Result;

use super::{Action, Directory, Inputs, Plan, Step};
use crate::system::accounts::{self, AccountName};
use crate::system::files::Root;
use crate::system::useradd::NewUser;

pub const STEP: Step = Step { name: "account", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let name = inputs.default_user()?;
    plan.summary = name.to_string();
    let work = format!("account:{name}");
    if inputs.is_done(&work) {
        return Ok(());
    }
    let mut actions = Vec::new();
    if accounts::user(root, &name).is_none() {
        let groups = inputs
            .distribution
            .usual_groups()
            .iter()
            .filter(|group| accounts::group_id(root, group).is_some());
        actions.push(Action::CreateUser(NewUser {
            home: accounts::home(root, &name),
            shell: if root.exists("/bin/bash") { "/bin/bash" } else { "/bin/sh" }.to_owned(),
            groups: groups.map(|group| (*group).to_owned()).collect(),
            name: name.clone(),
        }));
    }
    if let Some(rule) = inputs.context.config.sudo.as_ref().filter(|_| name.as_str() != "root") {
        actions.extend(sudo_rule(root, &name, rule));
    }
    plan.once(work, actions);
    Ok(())
}

fn sudo_rule(root: &Root, name: &AccountName, rule: &str) -> Vec<Action> {
    let mut actions = Vec::new();
    if !root.exists("/etc/sudoers.d") {
        actions.push(Action::Directory(Directory {
            place: "/etc/sudoers.d".into(),
            mode: 0o750,
            owner: None,
        }));
    }
    // sudo skips files with a dot in their name, and takes an upper-case word for an alias.
    let path = format!("/etc/sudoers.d/90-firstlight-{}", name.as_str().replace('.', "+"));
    let is_alias = !name.as_str().contains(|c: char| c.is_ascii_lowercase()) || name.as_str() == "Defaults";
    let who = if is_alias { format!("\"{name}\"") } else { name.to_string() };
    actions.push(Action::write(path, format!("# Written by Firstlight.\n{who} {rule}\n"), 0o440));
    actions
}
