//! Fresh SSH host keys for a new instance, so that no two clones share them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Action, Inputs, Plan, Step, sshd};
use crate::problem::Report;
use crate::system::host_keys::KeyType;
use crate::system::sshd_config::SshdConfig;
use crate::system::tool;

pub const STEP: Step = Step { name: "host-keys", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let root = &inputs.context.root;
    if inputs.is_done(STEP.name) {
        return Ok(());
    }
    if !root.exists("/etc/ssh") && tool::find("ssh-keygen").is_none() {
        plan.summary = "OpenSSH is not installed".into();
        return Ok(());
    }
    let mut types: BTreeSet<KeyType> = inputs.context.config.host_key_types.iter().copied().collect();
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
        let mut report = Report::new("/etc/ssh/sshd_config");
        report
            .warn(None, "the host keys were not replaced: `HostKey` names none of the usual files")
            .hint("list one of them, or set `host_key_types: []` in Firstlight's configuration");
        plan.problems.extend(report.into_problems());
        plan.summary = "left to the system".into();
        plan.once(STEP.name, []);
        return Ok(());
    }
    plan.summary = types.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");

    let fresh: Vec<String> =
        types.iter().flat_map(|kind| [kind.path(), format!("{}.pub", kind.path())]).collect();
    let old = root
        .list("/etc/ssh")
        .into_iter()
        .filter(|name| name.starts_with("ssh_host_") && name.contains("key"));
    let stale = old.map(|name| format!("/etc/ssh/{name}")).filter(|path| !fresh.contains(path));

    let mut actions = vec![Action::GenerateHostKeys(types.into_iter().collect())];
    actions.extend(stale.map(|path| Action::Remove(path.into())));
    plan.once(STEP.name, actions);
    plan.task(sshd::reload(root));
    Ok(())
}
