//! One user's settings.

use super::users::{NAME, words};
use crate::base::{Node, Secret};
use crate::instance::AccountName;
use crate::ssh::PublicKey;
use crate::steps::idle::Idle;
use crate::steps::passwords::{self, Password};
use crate::steps::reader::{is_blank, is_boolean};
use crate::steps::{Keys, line, ssh};
use crate::system::{Root, accounts, visudo};

const PASSWORDS: [&str; 3] = ["passwd", "hashed_passwd", "plain_text_passwd"];

/// Takes one setting away.
type Clear = fn(&mut Account);

/// What a key with no value takes from the settings that are inherited.
const CLEARS: [(&str, Clear); 19] = [
    ("homedir", |it| it.home = None),
    ("shell", |it| it.shell = None),
    ("primary_group", |it| it.primary_group = None),
    ("groups", |it| it.groups = None),
    ("create_groups", |it| it.create_groups = None),
    ("no_create_home", |it| it.no_create_home = None),
    ("no_user_group", |it| it.no_user_group = None),
    ("system", |it| it.is_system = None),
    ("gecos", |it| it.clear_option("--comment")),
    ("uid", |it| it.clear_option("--uid")),
    ("expiredate", |it| it.clear_option("--expiredate")),
    ("inactive", |it| it.clear_option("--inactive")),
    ("selinux_user", |it| it.clear_option("--selinux-user")),
    ("passwd", |it| it.first_password = None),
    ("hashed_passwd", |it| it.password = None),
    ("plain_text_passwd", |it| it.password = None),
    ("lock_passwd", |it| it.lock_password = None),
    ("sudo", |it| it.sudo = None),
    ("ssh_authorized_keys", |it| it.keys.clear()),
];

/// A group, as user-data refers to it.
#[derive(Clone, PartialEq, Eq)]
pub enum GroupRef {
    Name(AccountName),
    Id(u32),
}

impl GroupRef {
    fn parse(text: &str) -> Option<Self> {
        text.parse().map(Self::Id).or_else(|_| text.parse().map(Self::Name)).ok()
    }

    /// `None` for a number that no group has.
    pub fn name(&self, root: &Root) -> Option<AccountName> {
        match self {
            Self::Name(name) => Some(name.clone()),
            Self::Id(id) => accounts::group_name(root, *id),
        }
    }
}

#[derive(Clone, Default)]
pub struct Account {
    // These count only when the account is made.
    pub home: Option<String>,
    pub shell: Option<String>,
    pub primary_group: Option<GroupRef>,
    pub groups: Option<Vec<GroupRef>>,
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
    pub key_imports: Vec<ssh::import::Id>,

    /// One for each key that has no value, or empty text.
    pub(super) clears: Vec<Clear>,
}

impl Account {
    pub(super) fn read(keys: &mut Keys<'_>) -> Self {
        keys.boolean("no_log_init");
        keys.ignore_idle(&[("doas", Idle::Empty), ("ssh_redirect_user", Idle::Is(false))]);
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
            ("--uid", keys.optional("uid", "a number", number)),
            ("--expiredate", keys.value("expiredate", "a date such as 2030-01-31", field)),
            ("--inactive", keys.optional("inactive", "a number of days", days)),
            ("--selinux-user", keys.line("selinux_user")),
        ];
        let plain = keys.optional("plain_text_passwd", "one line of text", passwords::clear_text);
        if let Some(date) = keys
            .filled("expiredate")
            .filter(|it| it.integer::<i32>().is_none() && it.text().is_some_and(|it| !is_date(it)))
        {
            keys.unportable("expiredate", date, "is not a date such as 2030-01-31");
        }
        let is_cleared =
            |keys: &mut Keys<'_>, key| keys.is_cleared(key) || keys.take(key).is_some_and(is_blank);
        let account = Self {
            clears: CLEARS
                .into_iter()
                .filter(|(key, _)| is_cleared(keys, key))
                .map(|(_, clear)| clear)
                .collect(),
            home: keys.optional("homedir", "an absolute path", path),
            shell: keys.optional("shell", "an absolute path", path),
            primary_group: keys.optional("primary_group", NAME, |node| {
                GroupRef::parse(node.text().filter(|_| !is_boolean(node))?.trim())
            }),
            groups: keys.take("groups").map(|node| groups(keys, node)),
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
            key_imports: ssh::import::ids(keys),
        };
        if account.lock_password == Some(false) && !account.has_usable_password() {
            for key in PASSWORDS {
                if let Some(node) = keys.take(key).filter(|node| is_blank(node)) {
                    keys.warn(key, node, "is empty, and no account is opened without a password");
                }
            }
        }
        account
    }

    pub fn primary_group(&self, root: &Root) -> Option<AccountName> {
        self.primary_group.as_ref()?.name(root)
    }

    pub fn groups(&self, root: &Root) -> Vec<AccountName> {
        self.groups.iter().flatten().filter_map(|group| group.name(root)).collect()
    }

    fn clear_option(&mut self, option: &str) {
        self.options.retain(|(other, _)| *other != option);
    }

    pub fn has_usable_password(&self) -> bool {
        self.lock_password == Some(false) && (self.password.is_some() || self.first_password.is_some())
    }

    pub fn has_credentials(&self) -> bool {
        !self.keys.is_empty() || self.has_usable_password()
    }

    /// These settings, with `other`'s where these have none, and the keys of both.
    pub fn over(mut self, mut other: Self) -> Self {
        self.clears.iter().for_each(|clear| clear(&mut other));
        self.clears.extend(other.clears);
        let is_unset = |option: &&(&str, String)| !self.options.iter().any(|(ours, _)| *ours == option.0);
        let inherited: Vec<_> = other.options.iter().filter(is_unset).cloned().collect();
        self.options.extend(inherited);
        self.keys.extend(other.keys);
        self.key_imports.extend(other.key_imports);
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

pub(super) fn is_date(text: &str) -> bool {
    humantime::parse_rfc3339(&format!("{text}T00:00:00Z")).is_ok()
}

/// A list, text with commas, or in the oldest form the keys of a mapping.
fn groups(keys: &mut Keys<'_>, node: &Node) -> Vec<GroupRef> {
    let words = node
        .entries()
        .map_or_else(|| words(node), |entries| entries.iter().map(|it| it.key.as_str()).collect());
    words
        .into_iter()
        .filter_map(|word| GroupRef::parse(word).or_else(|| keys.expected("groups", node, NAME)))
        .collect()
}

/// Each line becomes a rule for this user alone, so no text can reach further.
fn sudo_rules(keys: &mut Keys<'_>, node: &Node) -> Vec<String> {
    if let Some(is_wanted) = node.boolean() {
        if is_wanted {
            keys.warn("sudo", node, "is not a rule, so none is written")
                .hint("write `ALL=(ALL) NOPASSWD:ALL`");
        }
        return Vec::new();
    }
    let lines = node
        .items()
        .flat_map(|item| item.text().unwrap_or("?").lines())
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let rule = |line| {
        Some(line)
            .filter(|line: &&str| visudo::looks_like_a_rule(line))
            .or_else(|| keys.expected("sudo", node, "a rule such as `ALL=(ALL) NOPASSWD:ALL`, or false"))
    };
    lines.filter_map(rule).map(str::to_owned).collect()
}
