//! Fresh SSH host keys for a new instance, so that no two clones share them. Missing ones are made on any boot.

use std::collections::BTreeSet;

use anyhow::Result;

use super::sshd;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::steps::{Inputs, Step};
use crate::system::host_keys::{GivenKey, KeyType};
use crate::system::sshd_config::SshdConfig;
use crate::system::{Root, Target, tool};

pub const STEP: Step =
    Step::new("host-keys", Phase::HostKeys, 1, plan).keys(&["ssh_keys", "ssh_deletekeys", "ssh_genkeytypes"]);
pub const REPLACE: Work = Work::new("host-keys", Frequency::Instance);
const REPLACE_WITH_GIVEN: Work = Work::new("ssh_keys", Frequency::UserData);
// These are recorded apart: an old key that cannot be removed, or a failure to tell sshd of a
// certificate, must not bring the new keys again on every boot.
const GENERATE: Work = Work::new("generate-host-keys", Frequency::Instance);
const INSTALL: Work = Work::new("install-host-keys", Frequency::UserData);
const ANNOUNCE: Work = Work::new("host-certificates", Frequency::UserData);

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let (root, given) = (&inputs.context.root, &inputs.config().ssh.host_keys);
    let is_installing = !given.is_empty() && inputs.engine.is_due(&REPLACE_WITH_GIVEN);
    if is_installing {
        install(inputs, plan);
    } else if inputs.engine.is_due(&REPLACE) {
        generate(inputs, plan);
    } else {
        restore(inputs, plan);
    }
    let mut paths: Vec<String> = certificates(inputs).map(|(path, _)| path).collect();
    paths.retain(|path| is_installing || root.exists(path));
    if !paths.is_empty() {
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        sshd::set(root, plan, ANNOUNCE.after(&REPLACE_WITH_GIVEN), "HostCertificate", &paths);
    }
    Ok(())
}

fn all_keys() -> Target {
    Target::Files(KeyType::ALL.map(KeyType::path).into())
}

/// Whether the owner has put a key of this type in place since we failed to.
fn is_owners(inputs: &Inputs<'_>, kind: KeyType) -> bool {
    [GENERATE, INSTALL, REPLACE, REPLACE_WITH_GIVEN]
        .iter()
        .any(|work| inputs.engine.changed_by_owner(work).contains(&kind.path()))
}

fn configured_types(inputs: &Inputs<'_>) -> BTreeSet<KeyType> {
    let types = inputs.config().ssh.host_key_types.as_ref().unwrap_or(&inputs.context.config.host_key_types);
    types.iter().copied().collect()
}

/// An sshd that is told to use only RSA would not start without that key. False if it reads none that we can make.
fn add_what_sshd_needs(root: &Root, types: &mut BTreeSet<KeyType>) -> bool {
    let config = SshdConfig::of(root);
    let listed: Vec<&String> = config.values("hostkey").flatten().collect();
    let is_listed = |kind: &KeyType| listed.contains(&&kind.path());
    if !types.iter().any(is_listed) {
        types.extend(KeyType::ALL.into_iter().find(is_listed));
    }
    listed.is_empty() || types.iter().any(is_listed)
}

/// An image may have been emptied of its keys while it still remembers this instance.
fn restore(inputs: &Inputs<'_>, plan: &mut Plan) {
    let (root, engine, given) = (&inputs.context.root, inputs.engine, &inputs.config().ssh.host_keys);
    let has_none = KeyType::ALL.iter().all(|kind| kind.is_missing(root));
    let mut actions = Vec::new();
    if engine.is_done(&INSTALL) && !given.is_empty() {
        for key in given.iter().filter(|key| key.kind.is_missing(root)) {
            plan.mention(format!("{} was missing", key.kind.name()));
            actions.push(Action::InstallHostKey(key.clone()));
            actions
                .extend(certificate(key).map(|(path, line)| Action::write(path, format!("{line}\n"), 0o644)));
        }
    } else {
        // Keys that somebody else chose are not added to, and nor are ours while we cannot tell which were asked for.
        let is_our_choice =
            engine.is_done(&GENERATE) && !engine.is_done(&INSTALL) && !inputs.user_data.is_broken();
        let mut types = configured_types(inputs);
        let is_lacking = has_none || (is_our_choice && types.iter().any(|kind| kind.is_missing(root)));
        let has_sshd = || ["/etc/ssh", "/usr/sbin/sshd"].iter().any(|path| root.exists(path));
        if !is_lacking || types.is_empty() || !has_sshd() || !add_what_sshd_needs(root, &mut types) {
            return;
        }
        let is_fips =
            inputs.context.machine.text("proc/sys/crypto/fips_enabled").is_some_and(|on| on.trim() == "1");
        types.retain(|kind| kind.is_missing(root) && !(is_fips && *kind == KeyType::Ed25519));
        types.iter().for_each(|kind| plan.mention(format!("{} was missing", kind.name())));
        actions.extend((!types.is_empty()).then(|| Action::AddHostKeys(types.into_iter().collect())));
    }
    if !actions.is_empty() {
        plan.task(actions.into_iter().chain(sshd::reload(root)));
    }
}

fn generate(inputs: &Inputs<'_>, plan: &mut Plan) {
    let (root, ssh) = (&inputs.context.root, &inputs.config().ssh);
    if !root.exists("/etc/ssh") && tool::find("ssh-keygen").is_none() {
        plan.summary = "OpenSSH is not installed".into();
        return;
    }
    let mut types = configured_types(inputs);
    let sshd_reads_one = add_what_sshd_needs(root, &mut types);
    if types.is_empty() {
        plan.summary = "left to the system".into();
        return;
    }
    if !sshd_reads_one {
        // It would not start without the old keys.
        plan.warn(
            "/etc/ssh/sshd_config",
            "the host keys were not replaced: `HostKey` names none of the usual files",
        )
        .hint("list one of them, or set `host_key_types: []` in Firstlight's configuration");
        plan.summary = "left to the system".into();
        return plan.once(REPLACE, []);
    }
    if !ssh.delete_host_keys {
        types.retain(|kind| kind.is_missing(root));
    }
    types.iter().for_each(|kind| plan.mention(kind.name()));
    let mut types: Vec<KeyType> = types.into_iter().collect();
    let stale = stale(inputs, &types);
    types.retain(|kind| !is_owners(inputs, *kind));
    plan.once(GENERATE.replacing(all_keys()), (!types.is_empty()).then_some(Action::GenerateHostKeys(types)));
    plan.once(REPLACE.replacing(all_keys()).after(&GENERATE), stale);
    plan.task(sshd::reload(root));
}

/// With `ssh_keys`, nothing is generated.
fn install(inputs: &Inputs<'_>, plan: &mut Plan) {
    let given = &inputs.config().ssh.host_keys;
    let types: Vec<KeyType> = given.iter().map(|key| key.kind).collect();
    plan.summary = "from user-data".into();
    let mut actions: Vec<Action> = given
        .iter()
        .filter(|key| !is_owners(inputs, key.kind))
        .cloned()
        .map(Action::InstallHostKey)
        .collect();
    actions.extend(certificates(inputs).map(|(path, line)| Action::write(path, format!("{line}\n"), 0o644)));
    plan.once(INSTALL.replacing(all_keys()), actions);
    plan.once(REPLACE.after(&INSTALL), []);
    let mut removals = Vec::new();
    let config = SshdConfig::of(&inputs.context.root);
    let listed: Vec<&String> = config.values("hostkey").flatten().collect();
    if listed.is_empty() || given.iter().any(|key| listed.contains(&&key.kind.path())) {
        removals = stale(inputs, &types);
    } else {
        plan.warn(
            "/etc/ssh/sshd_config",
            "the old host keys stay: `HostKey` names none of those in `ssh_keys`",
        );
    }
    plan.once(REPLACE_WITH_GIVEN.replacing(all_keys()).after(&INSTALL), removals);
    plan.task(sshd::reload(&inputs.context.root));
}

/// The given certificates, each with its file.
fn certificates<'a>(inputs: &'a Inputs<'_>) -> impl Iterator<Item = (String, &'a String)> {
    let given = inputs.config().ssh.host_keys.iter().filter(|key| !is_owners(inputs, key.kind));
    given.filter_map(certificate)
}

fn certificate(key: &GivenKey) -> Option<(String, &String)> {
    Some((format!("{}-cert.pub", key.kind.path()), key.certificate.as_ref()?))
}

/// Removes every host key but those of the `fresh` types, unless `ssh_deletekeys` is off.
fn stale(inputs: &Inputs<'_>, fresh: &[KeyType]) -> Vec<Action> {
    let root = &inputs.context.root;
    let mut keep: Vec<String> = certificates(inputs).map(|(path, _)| path).collect();
    let kept = KeyType::ALL.into_iter().filter(|kind| fresh.contains(kind) || is_owners(inputs, *kind));
    keep.extend(kept.flat_map(|kind| [kind.path(), format!("{}.pub", kind.path())]));
    let mut removals = Vec::new();
    for name in root.list("/etc/ssh") {
        let path = format!("/etc/ssh/{name}");
        // A folder with files in it is somebody's backup, not a key.
        let is_a_key = name.starts_with("ssh_host_") && name.contains("key") && root.list(&path).is_empty();
        if is_a_key && inputs.config().ssh.delete_host_keys && !keep.contains(&path) {
            removals.push(Action::Remove(path.into()));
        }
    }
    removals
}
