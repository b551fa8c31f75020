//! `groups`, `users`, `user`, and the default user of `system_info`.

use super::{Account, groups, sudo};
use crate::base::Node;
use crate::instance::AccountName;
use crate::steps::{Keys, Module, Step};

pub struct Users {
    pub groups: Vec<Group>,
    pub accounts: Vec<(AccountName, Account)>,
    /// False if `users` is a list without `default`, and there is no `user`.
    pub wants_default: bool,
    /// From `user`.
    pub default_name: Option<AccountName>,
    /// From the image's `system_info`.
    pub usual_name: Option<AccountName>,
    pub default: Account,
}

pub struct Group {
    pub name: AccountName,
    pub members: Vec<AccountName>,
}

impl Module for Users {
    const STEPS: &'static [Step] =
        &[groups::STEP, super::STEP, super::FALLBACK_STEP, groups::MEMBERS_STEP, sudo::STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        // The rest of `system_info` describes the distribution to cloud-init.
        let usual = keys.take("system_info").and_then(|info| info.get("default_user"));
        let (usual_name, usual) =
            usual.and_then(|node| named(keys, "system_info.default_user", node)).unwrap_or_default();
        let user = keys.take("user");
        let (default_name, default) = user.and_then(|node| named(keys, "user", node)).unwrap_or_default();
        let mut users = Self {
            groups: keys
                .each("groups", |keys, name, node| Some(groups(keys, name, node)))
                .into_iter()
                .flatten()
                .collect(),
            accounts: Vec::new(),
            wants_default: user.is_some(),
            default_name,
            usual_name,
            default: default.over(usual),
        };
        match keys.take("users") {
            None => users.wants_default = true,
            Some(node) if node.entries().is_some() && node.get("name").is_none() => {
                users.add_by_name(keys, node)
            }
            Some(node) => {
                for (index, item) in node.items().enumerate() {
                    users.add_item(keys, &format!("users[{index}]"), item);
                }
            }
        }
        users
    }
}

impl Users {
    fn add_item(&mut self, keys: &mut Keys<'_>, name: &str, node: &Node) {
        if node.entries().is_none() {
            for user in names(keys, name, node) {
                self.add(user, Account::default());
            }
            return;
        }
        match named(keys, name, node) {
            Some((Some(user), account)) => self.add(user, account),
            Some((None, _)) if node.get("name").is_none() => _ = keys.error(name, node, "has no `name`"),
            _ => {}
        }
    }

    /// The old form: a mapping from names to settings.
    fn add_by_name(&mut self, keys: &mut Keys<'_>, users: &Node) {
        for (index, entry) in users.entries().unwrap_or_default().iter().enumerate() {
            let name = format!("users[{index}]");
            let Some(user) =
                entry.key.parse().ok().or_else(|| keys.expected(&name, &entry.value, "named as an account"))
            else {
                continue;
            };
            match entry.value.boolean() {
                Some(false) => {}
                Some(true) => self.add(user, Account::default()),
                None => named(keys, &name, &entry.value)
                    .into_iter()
                    .for_each(|(_, account)| self.add(user.clone(), account)),
            }
        }
    }

    fn add(&mut self, name: AccountName, account: Account) {
        if name.as_str() == "default" {
            self.wants_default = true;
            self.default = account.over(std::mem::take(&mut self.default));
        } else if let Some((_, first)) = self.accounts.iter_mut().find(|(other, _)| *other == name) {
            *first = std::mem::take(first).over(account);
        } else {
            self.accounts.push((name, account));
        }
    }
}

/// A user as a bare name or a mapping.
fn named(keys: &mut Keys<'_>, name: &str, node: &Node) -> Option<(Option<AccountName>, Account)> {
    if node.text().is_some() {
        return Some((names(keys, name, node).pop(), Account::default()));
    }
    keys.within(name, node, |keys| {
        Some((keys.value("name", NAME, |node| node.text()?.trim().parse().ok()), Account::read(keys)))
    })
}

pub(super) const NAME: &str = "an account name: up to 32 letters, digits, `_`, `-` and `.`";

/// A list of names, or text with commas between them.
pub(super) fn names(keys: &mut Keys<'_>, name: &str, node: &Node) -> Vec<AccountName> {
    let words = node
        .items()
        .flat_map(|item| item.text().unwrap_or("?").split(','))
        .map(str::trim)
        .filter(|word| !word.is_empty());
    words.filter_map(|word| word.parse().ok().or_else(|| keys.expected(name, node, NAME))).collect()
}

fn groups(keys: &mut Keys<'_>, name: &str, node: &Node) -> Vec<Group> {
    let Some(entries) = node.entries() else {
        return names(keys, name, node).into_iter().map(|name| Group { name, members: Vec::new() }).collect();
    };
    let group = |entry: &crate::base::yaml::Entry| {
        let group = entry.key.parse().ok().or_else(|| keys.expected(name, node, NAME))?;
        Some(Group { name: group, members: names(keys, name, &entry.value) })
    };
    entries.iter().filter_map(group).collect()
}
