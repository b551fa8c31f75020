//! SSH keys: the platform's, applied whenever they change, and those of the instance's user-data.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};

use crate::base::Severity;
use crate::instance::{AccountName, Field};
use crate::plan::{Action, Directory, FileWrite, Frequency, Owner, Phase, Plan, Work};
use crate::ssh::{PublicKey, authorized_keys};
use crate::state::{Change, Current, Predecessor};
use crate::steps::accounts::{Account, default_user, lacks_its_home};
use crate::steps::passwords::was_set_for_anyone;
use crate::steps::safeguards::Credentials;
use crate::steps::{Inputs, Step};
use crate::system::{Place, accounts};

pub const STEP: Step = Step::new("ssh-keys", Phase::Keys, 1, plan).modules(&["ssh"]).keys(&[
    "ssh_authorized_keys",
    "ssh_import_id",
    "allow_public_ssh_keys",
    "disable_root",
    "disable_root_opts",
    "users",
    "user",
]);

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
    let mut seen: HashSet<PublicKey> = keys.iter().cloned().collect();
    keys.extend(more.into_iter().filter(|key| seen.insert((*key).clone())).cloned());
}

fn of<'a>(keys: &'a KeysByUser, user: &AccountName) -> &'a [PublicKey] {
    keys.get(user).map_or(&[], Vec::as_slice)
}

fn set<'a>(keys: impl IntoIterator<Item = &'a PublicKey>) -> HashSet<&'a PublicKey> {
    keys.into_iter().collect()
}

/// What user-data gave this instance. That only grows, so user-data that breaks later costs no key.
fn from_user_data(inputs: &Inputs<'_>, default: Option<&AccountName>) -> KeysByUser {
    let config = inputs.config();
    let mut keys = inputs.current.user_keys.clone();
    if inputs.engine.takes_user_data(Phase::Keys) || inputs.engine.state.owned.unplaced_keys.is_some() {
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
    let had_one = || !set(of(&inputs.current.keys, &root)).is_disjoint(&set(shared.iter().copied()));
    if !ssh.disable_root || (inputs.user_data.is_broken() && had_one()) {
        return add(wanted, &root, shared.iter().copied());
    }
    let Some(default) = default else { return };
    let options = ssh.disable_root_options.as_deref().unwrap_or(ROOT_OPTIONS);
    let options = options.replace("$USER", default.as_str()).replace("$DISABLE_USER", "root");
    let own: HashSet<&[u8]> = of(wanted, &root).iter().map(PublicKey::blob).collect();
    let plain = shared.iter().filter(|key| key.options().is_empty() && !own.contains(key.blob()));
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

    let mut sharers: BTreeSet<AccountName> =
        default.iter().cloned().chain((!ssh.disable_root).then(AccountName::root)).collect();
    sharers.retain(|user| !ssh.authorized_keys.is_empty() && !inputs.current.with_shared_keys.contains(user));
    plan.task((!sharers.is_empty()).then_some(Action::Record(Change::SharedKeysWentTo(sharers))));

    let mut wanted = KeysByUser::new();
    default.iter().for_each(|user| add(&mut wanted, user, offered));
    lasting.iter().for_each(|(user, keys)| add(&mut wanted, user, keys));
    let given = set(lasting.values().flatten());
    let of_this_instance = ssh.authorized_keys.iter().filter(|key| takes_user_data || given.contains(key));
    let shared: Vec<&PublicKey> = offered.iter().chain(of_this_instance).collect();
    for_root(inputs, default.as_ref(), &shared, &mut wanted);
    // Whoever else got keys before keeps those that the platform still gives, and loses the rest.
    let still_offered = set(offered);
    for other in inputs.engine.state.owned.keys.keys() {
        add(
            &mut wanted,
            other,
            of(&inputs.current.keys, other).iter().filter(|key| still_offered.contains(key)),
        );
    }
    let credentials = credentials(inputs, &wanted);
    if default.is_none() && ssh.disable_root && !shared.is_empty() && takes_user_data {
        let cause =
            "it lists no `default`, so the platform's keys and `ssh_authorized_keys` were given to nobody";
        // An owner who has chosen accounts of their own has lost nothing.
        let has_login = credentials.gives_key || credentials.gives_password;
        plan.warn("`users`", cause).severity = if has_login { Severity::Note } else { Severity::Warning };
    }

    let mut named: BTreeSet<&AccountName> = default.iter().chain(lasting.keys()).collect();
    let root = AccountName::root();
    named.extend((!shared.is_empty()).then_some(&root));
    let mut summary = Vec::new();
    let mut updates = Vec::new();
    for (user, keys) in wanted {
        let count = keys.iter().filter(|key| gives_a_login(key)).count();
        summary.extend((count > 0 || Some(&user) == default.as_ref()).then(|| format!("{count} for {user}")));
        let owned = Owned::by(inputs, &user, &keys, named.contains(&user));
        let wanted = set(&keys);
        if inputs.engine.has_changed(&Change::Keys(user.clone(), keys.clone()))
            || owned.replaceable.iter().any(|key| !wanted.contains(key))
        {
            updates.push(update(inputs, &user, owned, keys, plan));
        }
    }
    let has_users_key = updates.iter().flatten().any(|update| update.has_users_key);
    if !updates.is_empty() && (Credentials { has_users_key, ..credentials }).keys_must_stay() {
        plan.warn("SSH keys", "the data gives no key to log in with, so the earlier keys stay")
            .hint("to remove the last key, delete it from `authorized_keys`");
        return Ok(());
    }
    plan.summary = summary.join(", ");
    updates.into_iter().for_each(|update| plan.try_task(update.map(|update| update.actions)));
    plan.task(
        inputs.engine.state.owned.unplaced_keys.is_some().then_some(Action::Record(Change::KeysPlaced)),
    );
    Ok(())
}

/// Whether this instance has been given a key to log in with.
pub fn has_a_key(current: &Current) -> bool {
    current.keys.values().flatten().any(gives_a_login)
}

fn credentials(inputs: &Inputs<'_>, wanted: &KeysByUser) -> Credentials {
    let (current, owned) = (inputs.current, &inputs.engine.state.owned);
    let has_a_login = |keys: &[PublicKey]| keys.iter().any(gives_a_login);
    let has_no_shell = |user: &AccountName| {
        let listed = inputs.config().users.accounts.iter().find(|(name, _)| name == user);
        listed.and_then(|(_, account)| account.shell.as_deref()).is_some_and(accounts::refuses_logins)
    };
    let can_log_in =
        |user: &AccountName| accounts::user(&inputs.context.root, user).is_some() && !has_no_shell(user);
    let was_image = current.predecessor == Some(Predecessor::Image);
    let (users, passwords) = (&inputs.config().users, &inputs.config().passwords);
    let mut accounts = users.accounts.iter().map(|(_, account)| account).chain([&users.default]);
    Credentials {
        had_own_key: has_a_key(current),
        had_earlier_key: (!was_image && owned.keys.values().any(|keys| has_a_login(keys)))
            || owned.unplaced_keys.as_deref().is_some_and(has_a_login),
        gives_key: wanted.iter().any(|(user, keys)| has_a_login(keys) && can_log_in(user)),
        gives_password: inputs.instance.password.is_some()
            || was_set_for_anyone(inputs.engine)
            || inputs.instance.root_password.as_ref().is_some_and(|password| password.clear.is_some())
            || !passwords.changes.is_empty()
            || accounts.any(Account::has_usable_password),
        may_have_lost_key: inputs.instance.unknown.contains(&Field::SshKeys)
            || !inputs.user_data.is_flawless(),
        has_users_key: false,
    }
}

/// The lines that Firstlight wrote for one account.
struct Owned {
    replaceable: Vec<PublicKey>,
    /// An account that this instance does not name is the image's, with the keys that user-data gave it.
    of_image: Vec<PublicKey>,
}

impl Owned {
    fn by(inputs: &Inputs<'_>, user: &AccountName, wanted: &[PublicKey], is_named: bool) -> Self {
        let owned = &inputs.engine.state.owned;
        let earlier = set(of(&owned.earlier_user_keys, user).iter().filter(|_| !is_named));
        let (of_image, mut replaceable): (Vec<_>, Vec<_>) =
            of(&owned.keys, user).iter().cloned().partition(|key| earlier.contains(key));
        if let Some(unplaced) = owned.unplaced_keys.as_ref().filter(|_| is_named) {
            replaceable.extend(unplaced.iter().chain(wanted).cloned());
        }
        Self { replaceable, of_image }
    }
}

struct Update {
    actions: Vec<Action>,
    has_users_key: bool,
}

fn update(
    inputs: &Inputs<'_>,
    user: &AccountName,
    owned: Owned,
    keys: Vec<PublicKey>,
    plan: &mut Plan,
) -> Result<Update> {
    let root = &inputs.context.root;
    let home = accounts::home(root, user);
    let path = super::sshd::keys_file(root, plan, user);
    // The next `useradd` would not fill a home that is there already.
    ensure!(!lacks_its_home(inputs, user), "{user} is only half made, and gets no keys yet");
    let place = Place::guarded(&path, &home);
    let existing = root.read(&place).with_context(|| format!("reading {path}"))?.unwrap_or_default();
    let merged = authorized_keys::merge(&existing, &owned.replaceable, &keys);
    let claim = |keys: &[&[PublicKey]]| {
        let mut all = KeysByUser::new();
        add(&mut all, user, keys.iter().copied().flatten().chain(&owned.of_image));
        Action::Record(Change::OwnKeys(user.clone(), all.into_values().flatten().collect()))
    };

    let mut actions = Vec::new();
    if merged.contents != existing {
        // Claimed before they are written, or after a power cut they would pass for the user's own.
        actions.push(claim(&[&owned.replaceable, &merged.owned]));
        actions.extend(private_file(inputs, user, &home, &path, merged.contents));
    }
    actions.push(claim(&[&merged.owned]));
    actions.push(Action::Record(Change::Keys(user.clone(), keys)));
    Ok(Update { actions, has_users_key: merged.has_users_key && owned.replaceable.iter().any(gives_a_login) })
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
