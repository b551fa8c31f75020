//! The sudo rules of the accounts that were set up, once for each instance.

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::{Account, Entry, entries};
use crate::base::text::hex;
use crate::instance::AccountName;
use crate::plan::{Action, Directory, FileWrite, Frequency, Phase, Plan, Work};
use crate::steps::{Inputs, Step};
use crate::system::{Root, Target, accounts, visudo};

pub const STEP: Step =
    Step::new("sudo", Phase::Accounts, 1, plan).modules(&["users_groups"]).keys(&["users", "user"]);

const MAIN: &str = "/etc/sudoers";
const DROP_INS: &str = "/etc/sudoers.d";
const MARK: &str = "# Written by Firstlight.";

const RULES: Work = Work::new("sudo", Frequency::OnRequest);
const INCLUDE: Work = Work::new("sudoers-include", Frequency::Instance);

/// Writing the account's rules, if it has any. It stands for these very rules, so that a retry gives
/// no others, whatever has become of the user-data.
pub(super) fn work(name: &AccountName, account: &Account) -> Option<Work> {
    let rules = account.sudo.as_ref().filter(|rules| !rules.is_empty() && *name != AccountName::root())?;
    Some(RULES.of(name).of(hex(&Sha256::digest(rules.join("\n"))[..16])).replacing(Target::file(&path(name))))
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    // The owner may be editing the user-data to take a right away.
    if inputs.user_data.is_stored_copy {
        return Ok(());
    }
    let mut due = Vec::new();
    for Entry { name, account, .. } in entries(inputs) {
        // When it is asked for again, it needs no request from the account's own step.
        let frequency = if inputs.engine.again { Frequency::UserData } else { RULES.frequency };
        let work = work(&name, &account).map(|work| Work { frequency, ..work });
        let work = work.filter(|work| inputs.engine.is_due(work));
        // An account that the owner has removed gets no rules.
        due.extend(work.filter(|_| accounts::user(root, &name).is_some()).map(|work| (work, name, account)));
    }
    let is_retry = inputs.engine.is_due(&Work { frequency: Frequency::OnRequest, ..INCLUDE });
    if due.is_empty() && !is_retry {
        return Ok(());
    }
    match include_drop_ins(root, plan) {
        Ok(None) if !is_retry => {}
        Ok(write) => plan.once(INCLUDE, [INCLUDE.request()].into_iter().chain(write)),
        Err(error) => _ = plan.warn(MAIN, format!("sudo may not see the rules in {DROP_INS}: {error:#}")),
    }
    for (work, name, account) in due {
        plan.mention(name.as_str());
        let actions = drop_in(root, &name, &account.sudo.unwrap_or_default(), plan);
        plan.once(work, actions);
    }
    Ok(())
}

/// sudo skips files with a dot in their name.
fn path(name: &AccountName) -> String {
    format!("{DROP_INS}/90-firstlight-{}", name.as_str().replace('.', "+"))
}

/// The last rule that matches counts in sudo, so such a one narrows those before it.
fn is_a_limit(rule: &str) -> bool {
    let (_, commands) = rule.split_once('=').unwrap_or_default();
    let mut words = commands.split(|c: char| !c.is_ascii_alphabetic());
    commands.contains('!') || words.any(|word| ["PASSWD", "NOEXEC"].contains(&word))
}

fn drop_in(root: &Root, name: &AccountName, rules: &[String], plan: &mut Plan) -> Vec<Action> {
    // sudo takes an upper-case word for an alias.
    let is_alias = !name.as_str().contains(|c: char| c.is_ascii_lowercase()) || name.as_str() == "Defaults";
    let who = if is_alias { format!("\"{name}\"") } else { name.to_string() };
    let mut lines = String::new();
    for (number, rule) in (1..).zip(rules) {
        // Older releases of sudo refuse everybody over one such line. The rule is user-data, and is not quoted.
        if visudo::accepts(rule) != Some(false) {
            lines += &format!("{who} {rule}\n");
            continue;
        }
        let mut cause = format!("sudo cannot parse rule {number} of {name}, so it was left out");
        if is_a_limit(rule) && !std::mem::take(&mut lines).is_empty() {
            cause += ", with the rules that it limits";
        }
        plan.warn("`sudo`", cause)
            .hint("`firstlight check` shows where; `apply --only sudo` writes every account's rules again");
    }
    if lines.is_empty() {
        if root.exists(path(name)) {
            plan.warn(&path(name), format!("{name} has no usable rule, so the earlier ones here stay"));
        }
        return Vec::new();
    }
    let mut actions = Vec::new();
    // In the write's own task: were the write to go on without it, the folder would be open to all.
    if !root.exists(DROP_INS) {
        actions.push(Action::Directory(Directory { place: DROP_INS.into(), mode: 0o750, owner: None }));
    }
    actions.push(Action::write(path(name), format!("{MARK}\n{lines}"), 0o440));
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
