//! SSH keys: the platform's, applied whenever they change, and those of the instance's user-data.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::instance::AccountName;
use crate::plan::{Action, Directory, FileWrite, Frequency, Owner, Phase, Plan, Work};
use crate::ssh::{PublicKey, authorized_keys};
use crate::state::Change;
use crate::steps::accounts::{default_user, lacks_its_home};
use crate::steps::{Inputs, Step};
use crate::system::{Place, accounts};

pub const STEP: Step = Step { name: "ssh-keys", phase: Phase::Keys, since: 1, plan };

/// The options of root's copy of a key, which only say whom to log in as.
const ROOT_OPTIONS: &str = "no-port-forwarding,no-agent-forwarding,no-X11-forwarding,command=\"echo \
    'Log in as the user \\\"$USER\\\", not as \\\"$DISABLE_USER\\\".';echo;sleep 10;exit 142\"";

/// Recorded so that user-data which breaks later does not let the platform's keys in.
const REFUSED: Work = Work::new("platform-keys-refused", Frequency::UserData);

type KeysByUser = BTreeMap<AccountName, Vec<PublicKey>>;

/// Whether a key opens a session, as root's copy of one does not.
pub fn gives_a_login(key: &PublicKey) -> bool {
    !key.options().contains("exit 142")
}

fn add<'a>(keys: &mut KeysByUser, user: &AccountName, more: impl IntoIterator<Item = &'a PublicKey>) {
    let keys = keys.entry(user.clone()).or_default();
    for key in more {
        if !keys.contains(key) {
            keys.push(key.clone());
        }
    }
}

/// What user-data gave this instance. That only grows, so user-data that breaks later costs no key.
fn from_user_data(inputs: &Inputs<'_>, default: Option<&AccountName>) -> KeysByUser {
    let config = inputs.config();
    let mut keys = inputs.current.user_keys.clone();
    if inputs.engine.takes_user_data(Phase::Keys) {
        config.users.accounts.iter().for_each(|(user, account)| add(&mut keys, user, &account.keys));
        default.iter().for_each(|user| {
            add(&mut keys, user, config.users.default.keys.iter().chain(&config.ssh.authorized_keys))
        });
        if !config.ssh.disable_root && accounts::user(&inputs.context.root, &AccountName::root()).is_some() {
            add(&mut keys, &AccountName::root(), &config.ssh.authorized_keys);
        }
    }
    keys
}

/// As in cloud-init, root gets the default user's keys too, but by default only to say so.
fn for_root(
    inputs: &Inputs<'_>,
    default: Option<&AccountName>,
    shared: &[&PublicKey],
    wanted: &mut KeysByUser,
) {
    let (ssh, root) = (&inputs.config().ssh, AccountName::root());
    if default == Some(&root) || accounts::user(&inputs.context.root, &root).is_none() {
        return;
    }
    // Broken user-data may be hiding `disable_root: false`, and root may be the only login.
    let had_one = || inputs.current.keys.get(&root).into_iter().flatten().any(|key| shared.contains(&key));
    if !ssh.disable_root || (inputs.user_data.is_broken() && had_one()) {
        return add(wanted, &root, shared.iter().copied());
    }
    let Some(default) = default else { return };
    let options = ssh.disable_root_options.as_deref().unwrap_or(ROOT_OPTIONS);
    let options = options.replace("$USER", default.as_str()).replace("$DISABLE_USER", "root");
    let own = wanted.get(&root).cloned().unwrap_or_default();
    let plain =
        shared.iter().filter(|key| key.options().is_empty() && !own.iter().any(|own| own.same_key(key)));
    let copies: Vec<PublicKey> =
        plain.filter_map(|key| PublicKey::parse(&format!("{options} {key}")).ok()).collect();
    add(wanted, &root, &copies);
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let ssh = &inputs.config().ssh;
    let takes_user_data = inputs.engine.takes_user_data(Phase::Keys);
    let refuses_platform_keys =
        inputs.engine.is_done(&REFUSED) || (takes_user_data && !ssh.allow_platform_keys);
    if refuses_platform_keys {
        plan.once(REFUSED, []);
    }
    let offered = if refuses_platform_keys { &[] } else { inputs.instance.ssh_keys.as_slice() };
    let default = default_user(inputs);
    let lasting = from_user_data(inputs, default.as_ref());
    for (user, keys) in lasting
        .iter()
        .filter(|(user, keys)| !keys.is_empty() && inputs.current.user_keys.get(user) != Some(keys))
    {
        plan.task([Action::Record(Change::UserKeys(user.clone(), keys.clone()))]);
    }

    let mut wanted = KeysByUser::new();
    default.iter().for_each(|user| add(&mut wanted, user, offered));
    lasting.iter().for_each(|(user, keys)| add(&mut wanted, user, keys));
    let is_of_this_instance =
        |key: &&PublicKey| takes_user_data || lasting.values().flatten().any(|given| given == *key);
    let shared: Vec<&PublicKey> =
        offered.iter().chain(ssh.authorized_keys.iter().filter(is_of_this_instance)).collect();
    for_root(inputs, default.as_ref(), &shared, &mut wanted);
    if default.is_none() && ssh.disable_root && !shared.is_empty() && takes_user_data {
        plan.warn(
            "`users`",
            "it lists no `default`, so the platform's keys and `ssh_authorized_keys` were given to nobody",
        );
    }
    let instance = inputs.instance;
    let lacks_a_part =
        inputs.user_data.is_incomplete || (instance.seed_origin.is_some() && instance.may_lack_user_data());
    let has_a_login = |keys: &KeysByUser| keys.values().flatten().any(gives_a_login);
    if lacks_a_part && !has_a_login(&wanted) && has_a_login(&inputs.engine.state.owned.keys) {
        plan.warn(
            "user-data",
            "a part could not be fetched and the rest has no key, so the earlier keys stay",
        );
        return Ok(());
    }
    // Whoever else got keys before keeps those that the platform still gives, and loses the rest.
    for other in inputs.engine.state.owned.keys.keys() {
        let given = inputs.current.keys.get(other).into_iter().flatten();
        add(&mut wanted, other, given.filter(|key| offered.contains(key)));
    }
    for (user, keys) in &wanted {
        let count = keys.iter().filter(|key| gives_a_login(key)).count();
        if count > 0 || Some(user) == default.as_ref() {
            plan.mention(format!("{count} for {user}"));
        }
    }

    for (user, keys) in wanted {
        let owned = inputs.engine.state.owned.keys.get(&user).map_or(&[][..], Vec::as_slice);
        if inputs.engine.has_changed(&Change::Keys(user.clone(), keys.clone()))
            || owned.iter().any(|key| !keys.contains(key))
        {
            let task = update(inputs, &user, owned, keys, plan);
            plan.try_task(task);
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
    let path = super::sshd::keys_file(root, plan, user);
    // The next `useradd` would not fill a home that is there already.
    ensure!(!lacks_its_home(inputs, user), "{user} is only half made, and gets no keys yet");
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
    let owner = Some(Owner::of(user));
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
