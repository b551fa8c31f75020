//! `ssh_import_id`: the public keys that GitHub or Launchpad has for an account.

use anyhow::Result;

use crate::instance::AccountName;
use crate::plan::{Action, Destination, Frequency, Phase, Plan, Work};
use crate::steps::accounts::default_user;
use crate::steps::{Inputs, Keys, Module, Step};
use crate::transport::download::Remote;

/// Before the accounts, which are made knowing who can log in. `ssh-keys` writes the keys.
pub const STEP: Step = Step::new("ssh-import-id", Phase::Accounts, 2, plan).modules(&["ssh_import_id"]);
const WORK: Work = Work::new("ssh-import-id", Frequency::UserData);

/// For the default user.
pub struct Imports(pub Vec<Id>);

#[derive(Clone)]
pub struct Id {
    is_on_github: bool,
    name: String,
}

impl Module for Imports {
    const STEPS: &'static [Step] = &[STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        Self(ids(keys))
    }
}

/// At the top, or of one user. A bare name is Launchpad's.
pub fn ids(keys: &mut Keys<'_>) -> Vec<Id> {
    let id = |word: &str| {
        let (service, name) = word.split_once(':').unwrap_or(("lp", word));
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
        (is_name && ["gh", "lp"].contains(&service))
            .then(|| Id { is_on_github: service == "gh", name: name.into() })
    };
    let lists = keys.one_or_each("ssh_import_id", |keys, name, node| {
        let words = node.text().map(|text| text.split([',', ' ']).filter(|word| !word.is_empty()));
        let ids: Option<Vec<Id>> = words.and_then(|words| words.map(id).collect());
        if ids.is_none() {
            keys.warn(name, node, "was skipped: it is neither `gh:NAME` nor `lp:NAME`");
        }
        ids
    });
    lists.concat()
}

fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let users = &inputs.config().users;
    let mut wanted: Vec<(AccountName, &Id)> = users
        .accounts
        .iter()
        .flat_map(|(user, account)| account.key_imports.iter().map(|id| (user.clone(), id)))
        .collect();
    let mut of_default = inputs.config().key_imports.0.iter().chain(&users.default.key_imports).peekable();
    match of_default.peek().map(|_| default_user(inputs)) {
        Some(Some(user)) => wanted.extend(of_default.map(|id| (user.clone(), id))),
        Some(None) if inputs.engine.is_due(&WORK) => {
            plan.warn("`ssh_import_id`", "its keys were given to nobody, since `users` lists no `default`");
        }
        _ => {}
    }
    let config = &inputs.context.config;
    for (user, Id { is_on_github, name }) in wanted {
        let (label, url) = match is_on_github {
            true => (format!("gh:{name}"), format!("{}/{name}.keys", config.github_url)),
            false => (format!("lp:{name}"), format!("{}/~{name}/+sshkeys", config.launchpad_url)),
        };
        plan.when_due(WORK.of(&user).of(&label), |plan| {
            plan.mention(format!("{label} for {user}"));
            Ok(vec![Action::Download(Remote::at(url), Destination::LoginKeys { user, label })])
        });
    }
    Ok(())
}
