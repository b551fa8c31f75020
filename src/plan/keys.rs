//! The platform's SSH keys, applied whenever they change.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Action, Directory, FileWrite, Inputs, Owner, Plan, Step};
use crate::problem::Report;
use crate::ssh::{PublicKey, authorized_keys};
use crate::state::Change;
use crate::system::accounts::{self, AccountName};
use crate::system::files::Place;
use crate::system::sshd_config::SshdConfig;

pub const STEP: Step = Step { name: "ssh-keys", plan };

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let offered = &inputs.instance.ssh_keys;
    let user = inputs.default_user()?;
    plan.summary = format!("{} for {user}", offered.len());

    // Whoever else got keys before keeps those that the platform still gives, and loses the rest.
    let mut wanted: BTreeMap<AccountName, Vec<PublicKey>> = BTreeMap::new();
    for other in inputs.owned.keys.keys() {
        let given = inputs.current.keys.get(other).into_iter().flatten();
        wanted.insert(other.clone(), given.filter(|key| offered.contains(key)).cloned().collect());
    }
    wanted.insert(user, offered.clone());

    for (user, keys) in wanted {
        let owned = inputs.owned.keys.get(&user).map_or(&[][..], Vec::as_slice);
        let given = inputs.current.keys.get(&user).map_or(&[][..], Vec::as_slice);
        if given != keys || owned.iter().any(|key| !keys.contains(key)) {
            let task = update(inputs, &user, owned, keys, plan);
            plan.tasks.push(task);
        }
    }
    Ok(())
}

fn update(
    inputs: &Inputs<'_>,
    user: &AccountName,
    owned: &[PublicKey],
    keys: Vec<PublicKey>,
    plan: &mut Plan,
) -> Result<Vec<Action>> {
    let root = &inputs.context.root;
    let home = accounts::home(root, user);
    let path = SshdConfig::of(root).authorized_keys(user.as_str(), &home).unwrap_or_else(|| {
        let mut report = Report::new("/etc/ssh/sshd_config");
        report
            .warn(None, "`AuthorizedKeysFile` names no file of the user's own, so sshd may not see the keys");
        plan.problems.extend(report.into_problems());
        format!("{home}/.ssh/authorized_keys")
    });
    let place = Place::guarded(&path, &home);
    let existing = root.read(&place).with_context(|| format!("reading {path}"))?.unwrap_or_default();
    let merged = authorized_keys::merge(&existing, owned, &keys);

    let mut actions = Vec::new();
    if merged.contents != existing {
        // Claimed before they are written, or after a power cut they would pass for the user's own.
        let added = merged.owned.iter().filter(|key| !owned.contains(key));
        actions.push(Action::Record(Change::OwnKeys(
            user.clone(),
            owned.iter().chain(added).cloned().collect(),
        )));
        actions.extend(private_file(inputs, user, &home, &path, merged.contents));
    }
    actions.push(Action::Record(Change::OwnKeys(user.clone(), merged.owned)));
    actions.push(Action::Record(Change::Keys(user.clone(), keys)));
    Ok(actions)
}

/// Writes a key file, and the folders above it, as sshd's `StrictModes` wants them.
fn private_file(
    inputs: &Inputs<'_>,
    user: &AccountName,
    home: &str,
    path: &str,
    contents: Vec<u8>,
) -> Vec<Action> {
    let Some(inside) = path.strip_prefix(&format!("{}/", home.trim_end_matches('/'))) else {
        return vec![Action::write(path, contents, 0o644)];
    };
    let owner = Some(Owner(user.clone()));
    let folder = |place: Place| Action::Directory(Directory { place, mode: 0o700, owner: owner.clone() });
    let mut actions = Vec::new();
    if !inputs.context.root.exists(home) && accounts::user(&inputs.context.root, user).is_some() {
        actions.push(folder(home.into()));
    }
    for (end, _) in inside.match_indices('/') {
        actions.push(folder(Place::guarded(format!("{home}/{}", &inside[..end]), home)));
    }
    actions.push(Action::Write(FileWrite {
        owner,
        ..FileWrite::new(Place::guarded(path, home), contents, 0o600)
    }));
    actions
}
