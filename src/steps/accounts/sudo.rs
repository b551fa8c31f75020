//! The sudo rules of the accounts that were set up, once for each instance.

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::{creditors, marks};
use crate::base::text::hex;
use crate::instance::AccountName;
use crate::plan::{Action, Directory, FileWrite, Phase, Plan};
use crate::steps::accounts::Account;
use crate::steps::{Inputs, Step};
use crate::system::files::Root;

pub const STEP: Step = Step { name: "sudo", phase: Phase::Accounts, plan };

const MAIN: &str = "/etc/sudoers";
const DROP_INS: &str = "/etc/sudoers.d";
const MARK: &str = "# Written by Firstlight.";
/// Nearly every boot writes one of these, and need not wait for `visudo`.
const KNOWN_RULES: [&str; 4] =
    ["ALL=(ALL) NOPASSWD:ALL", "ALL=(ALL) NOPASSWD: ALL", "ALL=(ALL) ALL", "ALL=(ALL:ALL) ALL"];

const RULES: &str = "sudo:";
const INCLUDE: &str = "sudoers-include";

fn rules(account: &Account) -> &[String] {
    account.sudo.as_deref().unwrap_or_default()
}

/// It stands for these very rules, so that a retry gives no others, whatever has become of the user-data.
fn work(name: &AccountName, account: &Account) -> String {
    format!("{RULES}{name}:{}", hex(&Sha256::digest(rules(account).join("\n"))[..16]))
}

/// Asks this step to write the account's rules, if it has any.
pub(super) fn owe(name: &AccountName, account: &Account) -> Option<Action> {
    (!rules(account).is_empty() && *name != AccountName::root()).then(|| marks::owe(&work(name, account)))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let owed = marks::owed(inputs);
    let mut accounts = creditors(inputs, RULES);
    accounts.retain(|(name, account)| owed.contains(work(name, account).as_str()));
    if accounts.is_empty() && !owed.contains(INCLUDE) {
        return Ok(());
    }
    match include_drop_ins(root, plan) {
        Ok(None) if !owed.contains(INCLUDE) => {}
        Ok(write) => plan.once(INCLUDE, [marks::owe(INCLUDE)].into_iter().chain(write)),
        Err(error) => _ = plan.warn(MAIN, format!("sudo may not see the rules in {DROP_INS}: {error:#}")),
    }
    for (name, account) in accounts {
        plan.mention(name.as_str());
        plan.once(work(&name, &account), drop_in(root, &name, rules(&account)));
    }
    Ok(())
}

fn drop_in(root: &Root, name: &AccountName, rules: &[String]) -> Vec<Action> {
    // sudo skips files with a dot in their name, and takes an upper-case word for an alias.
    let path = format!("{DROP_INS}/90-firstlight-{}", name.as_str().replace('.', "+"));
    let is_alias = !name.as_str().contains(|c: char| c.is_ascii_lowercase()) || name.as_str() == "Defaults";
    let who = if is_alias { format!("\"{name}\"") } else { name.to_string() };
    let lines: String = rules.iter().map(|rule| format!("{who} {rule}\n")).collect();
    let mut actions = Vec::new();
    // In the write's own task: were the write to go on without it, the folder would be open to all.
    if !root.exists(DROP_INS) {
        actions.push(Action::Directory(Directory { place: DROP_INS.into(), mode: 0o750, owner: None }));
    }
    actions.push(Action::write(&path, format!("{MARK}\n{lines}"), 0o440));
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
