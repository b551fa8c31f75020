//! `groups`, `users`, `user`, and the default user of `system_info`.

use std::collections::HashMap;

use super::{Account, groups, sudo};
use crate::base::Node;
use crate::instance::AccountName;
use crate::steps::idle::Idle;
use crate::steps::reader::is_boolean;
use crate::steps::{Keys, Module, Step};

/// What `system_info` may say without asking for anything. `ntp` reads its `ntp_client`.
const DESCRIPTIVE: &[(&str, Idle)] = &[
    ("distro", Idle::Any),
    ("ntp_client", Idle::Any),
    ("ssh_svcname", Idle::Any),
    ("package_mirrors", Idle::Empty),
    ("paths.cloud_dir", Idle::OneOf(&["/var/lib/cloud", "/var/lib/cloud/"])),
    ("paths.run_dir", Idle::OneOf(&["/run/cloud-init", "/run/cloud-init/"])),
    ("paths.templates_dir", Idle::OneOf(&["/etc/cloud/templates", "/etc/cloud/templates/"])),
];

pub struct Users {
    pub groups: Vec<Group>,
    pub accounts: Vec<(AccountName, Account)>,
    /// Where each name is in `accounts`.
    places: HashMap<AccountName, usize>,
    /// False if `users` is a list without `default`, and there is no `user`.
    pub wants_default: bool,
    /// `users` is empty, which unlike a list of other names is no oversight.
    pub wants_nobody: bool,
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
        let usual = keys.section("system_info", |keys| {
            keys.ignore_idle(DESCRIPTIVE);
            // A distribution's preferences, where Firstlight goes by what the system has.
            keys.ignore(if keys.is_baked { &["network", "package_mirrors", "paths"] } else { &[] });
            keys.filled("default_user").and_then(|node| named(keys, "default_user", node))
        });
        let (usual_name, usual) = usual.unwrap_or_default();
        let user = keys.filled("user");
        let (default_name, default) = user.and_then(|node| named(keys, "user", node)).unwrap_or_default();
        let mut users = Self {
            groups: keys
                .one_or_each("groups", |keys, name, node| Some(groups(keys, name, node)))
                .into_iter()
                .flatten()
                .collect(),
            accounts: Vec::new(),
            places: HashMap::new(),
            wants_default: user.is_some(),
            wants_nobody: false,
            default_name,
            usual_name,
            default: default.over(usual),
        };
        match keys.take("users") {
            None => users.wants_default = true,
            Some(node)
                if node.list().is_some_and(<[_]>::is_empty)
                    || node.entries().is_some_and(<[_]>::is_empty) =>
            {
                users.wants_nobody = user.is_none();
            }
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
            // `snapuser` stands in for the name, and has had its warning.
            Some((None, account)) if node.get("name").or(node.get("snapuser")).is_none() => {
                self.add_default(account)
            }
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
            self.add_default(account);
        } else if let Some((_, first)) = self.places.get(&name).and_then(|at| self.accounts.get_mut(*at)) {
            *first = std::mem::take(first).over(account);
        } else {
            self.places.insert(name.clone(), self.accounts.len());
            self.accounts.push((name, account));
        }
    }

    fn add_default(&mut self, account: Account) {
        self.wants_default = true;
        self.default = account.over(std::mem::take(&mut self.default));
    }
}

/// A user as a bare name or a mapping.
fn named(keys: &mut Keys<'_>, name: &str, node: &Node) -> Option<(Option<AccountName>, Account)> {
    if node.text().is_some() {
        return Some((names(keys, name, node).pop(), Account::default()));
    }
    keys.within(name, node, |keys| {
        let name =
            keys.value("name", NAME, |node| node.text().filter(|_| !is_boolean(node))?.trim().parse().ok());
        Some((name, Account::read(keys)))
    })
}

pub(super) const NAME: &str = "an account name: up to 32 letters, digits, `_`, `-` and `.`";

/// The items of a list, or of text with commas. What cannot be a name is given as `?`.
pub(super) fn words(node: &Node) -> Vec<&str> {
    let texts = node.items().map(|item| item.text().filter(|_| !is_boolean(item)).unwrap_or("?"));
    texts.flat_map(|text| text.split(',')).map(str::trim).filter(|word| !word.is_empty()).collect()
}

fn names(keys: &mut Keys<'_>, name: &str, node: &Node) -> Vec<AccountName> {
    let words = words(node).into_iter();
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
