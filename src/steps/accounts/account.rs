//! One user's settings.

use super::users::{NAME, names};
use crate::base::{Node, Secret};
use crate::instance::AccountName;
use crate::ssh::PublicKey;
use crate::steps::passwords::{self, Password};
use crate::steps::{Keys, line, ssh};

#[derive(Clone, Default)]
pub struct Account {
    // These count only when the account is made.
    pub home: Option<String>,
    pub shell: Option<String>,
    pub primary_group: Option<AccountName>,
    pub groups: Option<Vec<AccountName>>,
    pub create_groups: Option<bool>,
    pub no_create_home: Option<bool>,
    pub no_user_group: Option<bool>,
    pub is_system: Option<bool>,
    /// Further options of `useradd`, each with its value.
    pub options: Vec<(&'static str, String)>,
    pub first_password: Option<Password>,

    pub password: Option<Password>,
    pub lock_password: Option<bool>,
    pub sudo: Option<Vec<String>>,
    pub keys: Vec<PublicKey>,
}

impl Account {
    pub(super) fn read(keys: &mut Keys<'_>) -> Self {
        keys.ignore(&["no_log_init"]);
        let field = |node: &Node| line(node).filter(|text| !text.contains(':'));
        let path = |node: &Node| {
            field(node).filter(|path| path.starts_with('/') && !path.split('/').any(|name| name == ".."))
        };
        let number = |node: &Node| node.integer::<u32>().map(|number| number.to_string());
        // Cluster API writes `inactive: true`, which cloud-init passes over too.
        let days = |node: &Node| {
            node.integer::<i32>().map(|days| days.to_string()).or(node.boolean().map(|_| String::new()))
        };
        let options = [
            ("--comment", keys.value("gecos", "one line of text without `:`", field)),
            ("--uid", keys.value("uid", "a number", number)),
            ("--expiredate", keys.value("expiredate", "a date such as 2030-01-31", field)),
            ("--inactive", keys.value("inactive", "a number of days", days)),
            ("--selinux-user", keys.line("selinux_user")),
        ];
        let plain = keys.value("plain_text_passwd", "one line of text", passwords::clear_text);
        Self {
            home: keys.value("homedir", "an absolute path", path),
            shell: keys.value("shell", "an absolute path", path),
            primary_group: keys.value("primary_group", NAME, |node| node.text()?.trim().parse().ok()),
            groups: keys.take("groups").map(|node| names(keys, "groups", node)),
            create_groups: keys.boolean("create_groups"),
            no_create_home: keys.boolean("no_create_home"),
            no_user_group: keys.boolean("no_user_group"),
            is_system: keys.boolean("system"),
            options: options
                .into_iter()
                .filter_map(|(option, value)| Some((option, value.filter(|value| !value.is_empty())?)))
                .collect(),
            first_password: passwords::hash(keys, "passwd"),
            password: passwords::hash(keys, "hashed_passwd")
                .or(plain.map(|text| Password::Clear(Secret::new(text)))),
            lock_password: keys.boolean("lock_passwd"),
            sudo: keys.take("sudo").map(|node| sudo_rules(keys, node)),
            keys: ssh::public_keys(keys),
        }
    }

    pub fn has_usable_password(&self) -> bool {
        self.lock_password == Some(false) && (self.password.is_some() || self.first_password.is_some())
    }

    pub fn has_credentials(&self) -> bool {
        !self.keys.is_empty() || self.has_usable_password()
    }

    /// These settings, with `other`'s where these have none, and the keys of both.
    pub fn over(mut self, other: Self) -> Self {
        let is_unset = |option: &&(&str, String)| !self.options.iter().any(|(ours, _)| *ours == option.0);
        let inherited: Vec<_> = other.options.iter().filter(is_unset).cloned().collect();
        self.options.extend(inherited);
        self.keys.extend(other.keys);
        Self {
            home: self.home.or(other.home),
            shell: self.shell.or(other.shell),
            primary_group: self.primary_group.or(other.primary_group),
            groups: self.groups.or(other.groups),
            create_groups: self.create_groups.or(other.create_groups),
            no_create_home: self.no_create_home.or(other.no_create_home),
            no_user_group: self.no_user_group.or(other.no_user_group),
            is_system: self.is_system.or(other.is_system),
            first_password: self.first_password.or(other.first_password),
            password: self.password.or(other.password),
            lock_password: self.lock_password.or(other.lock_password),
            sudo: self.sudo.or(other.sudo),
            ..self
        }
    }
}

/// Each line becomes a rule for this user alone, so no text can reach further.
fn sudo_rules(keys: &mut Keys<'_>, node: &Node) -> Vec<String> {
    if node.boolean() == Some(false) {
        return Vec::new();
    }
    let lines = node
        .items()
        .flat_map(|item| item.text().unwrap_or("?").lines())
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let is_rule = |rule: &&str| {
        rule.contains('=')
            && !rule.ends_with('\\')
            && !rule.starts_with(',')
            && !rule.contains(|c: char| c.is_control() && c != '\t')
    };
    let rule = |line| {
        Some(line)
            .filter(is_rule)
            .or_else(|| keys.expected("sudo", node, "a rule such as `ALL=(ALL) NOPASSWD:ALL`, or false"))
    };
    lines.filter_map(rule).map(str::to_owned).collect()
}
