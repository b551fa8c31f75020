//! The sudo rules of the accounts that were set up, once for each instance.

use anyhow::{Context, Result};

use super::{marks, settings};
use crate::cloudconfig::users::Account;
use crate::plan::{Action, Directory, FileWrite, Inputs, Phase, Plan, Step};
use crate::system::accounts::AccountName;
use crate::system::files::Root;

pub const STEP: Step = Step { name: "sudo", phase: Phase::Accounts, plan };

const MAIN: &str = "/etc/sudoers";
const DROP_INS: &str = "/etc/sudoers.d";
const MARK: &str = "# Written by Firstlight.";
/// Nearly every boot writes one of these, and need not wait for `visudo`.
const KNOWN_RULES: [&str; 4] =
    ["ALL=(ALL) NOPASSWD:ALL", "ALL=(ALL) NOPASSWD: ALL", "ALL=(ALL) ALL", "ALL=(ALL:ALL) ALL"];

fn work(name: &AccountName) -> String {
    format!("sudo:{name}")
}

/// Asks this step to write the account's rules, if it has any.
pub(super) fn owe(name: &AccountName, account: &Account) -> Option<Action> {
    let has_rules = account.sudo.as_ref().is_some_and(|rules| !rules.is_empty());
    (has_rules && *name != AccountName::root()).then(|| marks::owe(&work(name)))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let owed_work = marks::owed(inputs);
    let owed = settings(inputs, |name| owed_work.contains(work(name).as_str()));
    if owed.is_empty() {
        return Ok(());
    }
    let mut preparation = Vec::new();
    if !root.exists(DROP_INS) {
        preparation.push(Action::Directory(Directory { place: DROP_INS.into(), mode: 0o750, owner: None }));
    }
    match include_drop_ins(root, plan) {
        Ok(action) => preparation.extend(action),
        Err(error) => _ = plan.warn(MAIN, format!("sudo may not see the rules in {DROP_INS}: {error:#}")),
    }
    plan.task(preparation);
    for (name, account) in owed {
        plan.mention(name.as_str());
        plan.once(work(&name), drop_in(&name, &account.sudo.unwrap_or_default()));
    }
    Ok(())
}

fn drop_in(name: &AccountName, rules: &[String]) -> Vec<Action> {
    // sudo skips files with a dot in their name, and takes an upper-case word for an alias.
    let path = format!("{DROP_INS}/90-firstlight-{}", name.as_str().replace('.', "+"));
    let is_alias = !name.as_str().contains(|c: char| c.is_ascii_lowercase()) || name.as_str() == "Defaults";
    let who = if is_alias { format!("\"{name}\"") } else { name.to_string() };
    let lines: String = rules.iter().map(|rule| format!("{who} {rule}\n")).collect();
    let mut actions = vec![Action::write(&path, format!("{MARK}\n{lines}"), 0o440)];
    if !rules.iter().all(|rule| KNOWN_RULES.contains(&rule.as_str())) {
        actions.push(Action::CheckSudoRules(path));
    }
    actions
}

/// As cloud-init does, makes sudo read the folder if its main file does not.
fn include_drop_ins(root: &Root, plan: &mut Plan) -> Result<Option<Action>> {
    let Some(found) = root.metadata(MAIN)? else { return Ok(None) };
    let old = root.read(MAIN).context("reading it")?.unwrap_or_default();
    let text = String::from_utf8_lossy(&old);
    let is_include =
        |line: &&str| line.strip_prefix(['#', '@']).is_some_and(|rest| rest.starts_with("include"));
    let includes: Vec<&str> = text.lines().map(str::trim_start).filter(is_include).collect();
    if includes.iter().any(|line| line.contains("sudoers.d")) {
        return Ok(None);
    }
    // Another file may include the folder, and an alias that is read twice is a syntax error.
    if !includes.is_empty() {
        plan.warn(MAIN, format!("it does not include {DROP_INS}, so sudo may not see the rules there"))
            .hint(format!("add `@includedir {DROP_INS}` with `visudo`"));
        return Ok(None);
    }
    // Every release of sudo reads this older spelling.
    let addition = format!("\n{MARK}\n#includedir {DROP_INS}\n");
    Ok(Some(Action::Write(FileWrite::new(MAIN, [&old, addition.as_bytes()].concat(), found.mode))))
}
