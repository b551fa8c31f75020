//! `password` and `chpasswd`.

use crate::base::{Node, Secret};
use crate::instance::AccountName;
use crate::steps::reader::is_blank;
use crate::steps::{Keys, Module, Step, line};

#[derive(Clone)]
pub enum Password {
    Clear(Secret),
    Hash(Secret),
    Random,
}

pub struct Passwords {
    /// `None` stands for the default user.
    pub changes: Vec<(Option<AccountName>, Password)>,
    pub expire: bool,
}

impl Module for Passwords {
    const STEPS: &'static [Step] = &[super::STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        let chpasswd = keys.section("chpasswd", |keys| {
            let mut changes =
                keys.each("users", |keys, name, node| keys.within(name, node, |keys| user(keys, node)));
            changes.extend(
                keys.one_or_each("list", |keys, name, node| Some(old_list(keys, name, node))).concat(),
            );
            Some(Self { changes, expire: keys.boolean("expire").unwrap_or(true) })
        });
        let mut passwords = chpasswd.unwrap_or(Self { changes: Vec::new(), expire: true });
        if let Some(node) = keys.filled("password") {
            match clear_text(node) {
                _ if !passwords.changes.is_empty() => {
                    _ = keys.warn("password", node, "was ignored: `chpasswd` names users")
                }
                Some(text) => passwords.changes.push((None, Password::guess(text))),
                None => _ = keys.error("password", node, "must be one line of text"),
            }
        }
        passwords
    }
}

impl Password {
    /// For the old forms, which do not say what they hold.
    fn guess(text: &str) -> Self {
        let scheme = text
            .strip_prefix('$')
            .and_then(|rest| rest.split_once('$'))
            .filter(|(_, rest)| rest.contains('$'));
        match scheme.map(|(scheme, _)| scheme) {
            _ if text == "R" || text == "RANDOM" => Self::Random,
            Some("1" | "2a" | "2b" | "2y" | "5" | "6" | "7" | "y" | "gy") if !text.contains(':') => {
                Self::Hash(Secret::new(text))
            }
            _ => Self::Clear(Secret::new(text)),
        }
    }
}

/// Spaces count, but not the line break that ends a block scalar.
pub fn clear_text(node: &Node) -> Option<&str> {
    node.text()
        .map(|text| text.trim_end_matches('\n'))
        .filter(|text| !text.is_empty() && !text.contains(['\n', '\r', '\0']))
}

/// A value for the second field of `/etc/shadow`.
pub fn hash(keys: &mut Keys<'_>, key: &'static str) -> Option<Password> {
    let node = keys.filled(key)?;
    let is_safe = |text: &String| !text.is_empty() && !text.contains([':', ' ']);
    let text = line(node).filter(is_safe).or_else(|| keys.expected(key, node, "a password hash"))?;
    if !text.starts_with(['$', '!', '*']) {
        keys.warn(key, node, "does not look like a hash, so no password will match")
            .hint("make one with `openssl passwd -6`");
    }
    Some(Password::Hash(Secret::new(text)))
}

fn user(keys: &mut Keys<'_>, node: &Node) -> Option<(Option<AccountName>, Password)> {
    let name = keys.value("name", "an account name", |node| node.text()?.parse().ok());
    let password = match keys.line("type").unwrap_or_else(|| "hash".into()).to_ascii_lowercase().as_str() {
        "hash" => hash(keys, "password"),
        "text" => keys
            .optional("password", "one line of text", clear_text)
            .map(|text| Password::Clear(Secret::new(text))),
        "random" => Some(Password::Random),
        _ => {
            keys.ignore(&["password"]);
            return keys.expected("type", node, "`hash`, `text` or `RANDOM`");
        }
    };
    if let Some(empty) = node.get("password").filter(|text| password.is_none() && is_blank(text)) {
        keys.warn("password", empty, "is empty, so the account keeps the one it has");
    }
    for (key, is_missing) in [("name", name.is_none()), ("password", password.is_none())] {
        if is_missing && node.get(key).is_none() {
            keys.error(key, node, "is missing");
        }
    }
    Some((Some(name?), password?))
}

fn old_list(keys: &mut Keys<'_>, name: &str, node: &Node) -> Vec<(Option<AccountName>, Password)> {
    let lines = node.text().unwrap_or("?").lines().map(str::trim_start).filter(|line| !line.is_empty());
    let change = |line: &str| {
        let (user, password) = line.split_once(':').filter(|(_, password)| !password.is_empty())?;
        Some((Some(user.parse().ok()?), Password::guess(password)))
    };
    lines
        .filter_map(|line| change(line).or_else(|| keys.expected(name, node, "lines of `name:password`")))
        .collect()
}
