//! Fresh SSH host keys for a new instance, so that no two clones share them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::sshd;
use crate::plan::{Action, Phase, Plan};
use crate::state::Change;
use crate::steps::{Inputs, Step};
use crate::system::files::Root;
use crate::system::host_keys::KeyType;
use crate::system::sshd_config::SshdConfig;
use crate::system::tool;

pub const STEP: Step = Step { name: "host-keys", phase: Phase::HostKeys, plan };
const GIVEN: &str = "ssh_keys";
/// An old key that cannot be removed must not bring new keys on every boot.
const GENERATED: &str = "made:host-keys";
/// Recorded apart from the keys, which a failure to tell sshd must not put back on every boot.
const CERTIFICATES: &str = "host-certificates";

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    let ssh = &inputs.config().ssh;
    if !ssh.host_keys.is_empty() && inputs.is_due(GIVEN) {
        return install(inputs, plan);
    }
    if inputs.is_done(STEP.name) {
        let mut paths: Vec<String> = certificates(inputs).map(|(path, _)| path).collect();
        paths.retain(|path| inputs.is_due(CERTIFICATES) && root.exists(path));
        if !paths.is_empty() {
            plan.task(announce(root, &paths)?);
        }
        return Ok(());
    }
    if !root.exists("/etc/ssh") && tool::find("ssh-keygen").is_none() {
        plan.summary = "OpenSSH is not installed".into();
        return Ok(());
    }
    let mut types: BTreeSet<KeyType> = ssh
        .host_key_types
        .as_ref()
        .unwrap_or(&inputs.context.config.host_key_types)
        .iter()
        .copied()
        .collect();
    // An sshd that is told to use only RSA would not start without that key.
    let config = SshdConfig::of(root);
    let listed: Vec<&String> = config.values("hostkey").flatten().collect();
    if !types.iter().any(|kind| listed.contains(&&kind.path())) {
        types.extend(KeyType::ALL.into_iter().find(|kind| listed.contains(&&kind.path())));
    }
    if types.is_empty() {
        plan.summary = "left to the system".into();
        return Ok(());
    }
    if !listed.is_empty() && !types.iter().any(|kind| listed.contains(&&kind.path())) {
        // sshd would read none of the new keys, and would not start without the old ones.
        plan.warn(
            "/etc/ssh/sshd_config",
            "the host keys were not replaced: `HostKey` names none of the usual files",
        )
        .hint("list one of them, or set `host_key_types: []` in Firstlight's configuration");
        plan.summary = "left to the system".into();
        plan.once(STEP.name, []);
        return Ok(());
    }
    if !ssh.delete_host_keys {
        types.retain(|kind| !root.exists(kind.path()));
    }
    plan.summary = types.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
    let types: Vec<KeyType> = types.into_iter().collect();
    let stale = stale(inputs, &types);
    let mut actions = Vec::new();
    if !types.is_empty() && !inputs.is_done(GENERATED) {
        actions.push(Action::GenerateHostKeys(types));
        actions.extend((!stale.is_empty()).then(|| Action::Record(Change::Done(GENERATED.into()))));
    }
    plan.once(STEP.name, actions.into_iter().chain(stale));
    plan.task(sshd::reload(root));
    Ok(())
}

/// With `ssh_keys`, nothing is generated.
fn install(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let given = &inputs.config().ssh.host_keys;
    plan.summary = "from user-data".into();
    let mut actions: Vec<Action> = given.iter().cloned().map(Action::InstallHostKey).collect();
    let config = SshdConfig::of(&inputs.context.root);
    let listed: Vec<&String> = config.values("hostkey").flatten().collect();
    if listed.is_empty() || given.iter().any(|key| listed.contains(&&key.kind.path())) {
        actions.extend(stale(inputs, &given.iter().map(|key| key.kind).collect::<Vec<_>>()));
    } else {
        plan.warn(
            "/etc/ssh/sshd_config",
            "the old host keys stay: `HostKey` names none of those in `ssh_keys`",
        );
    }
    actions.extend(certificates(inputs).map(|(path, line)| Action::write(path, format!("{line}\n"), 0o644)));
    actions.extend([STEP.name, GIVEN].map(|work| Action::Record(Change::Done(work.into()))));
    let paths: Vec<String> = certificates(inputs).map(|(path, _)| path).collect();
    if !paths.is_empty() {
        actions.extend(announce(&inputs.context.root, &paths)?);
    }
    plan.task(actions);
    plan.task(sshd::reload(&inputs.context.root));
    Ok(())
}

/// The given certificates, each with its file.
fn certificates<'a>(inputs: &'a Inputs<'_>) -> impl Iterator<Item = (String, &'a String)> {
    let given = inputs.config().ssh.host_keys.iter();
    given.filter_map(|key| Some((format!("{}-cert.pub", key.kind.path()), key.certificate.as_ref()?)))
}

fn announce(root: &Root, certificates: &[String]) -> Result<Vec<Action>> {
    let paths: Vec<&str> = certificates.iter().map(String::as_str).collect();
    let mut actions = sshd::set(root, "HostCertificate", &paths)?;
    actions.push(Action::Record(Change::Done(CERTIFICATES.into())));
    Ok(actions)
}

/// Removes every host key but those of the `fresh` types, unless `ssh_deletekeys` is off.
fn stale(inputs: &Inputs<'_>, fresh: &[KeyType]) -> Vec<Action> {
    let fresh: Vec<String> =
        fresh.iter().flat_map(|kind| [kind.path(), format!("{}.pub", kind.path())]).collect();
    let is_old = |name: &String| {
        inputs.config().ssh.delete_host_keys && name.starts_with("ssh_host_") && name.contains("key")
    };
    let old = inputs
        .context
        .root
        .list("/etc/ssh")
        .into_iter()
        .filter(is_old)
        .map(|name| format!("/etc/ssh/{name}"));
    // A folder with files in it is somebody's backup, not a key.
    let is_a_key = |path: &String| inputs.context.root.list(path).is_empty();
    old.filter(|path| !fresh.contains(path) && is_a_key(path))
        .map(|path| Action::Remove(path.into()))
        .collect()
}
