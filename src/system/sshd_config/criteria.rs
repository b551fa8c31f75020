//! Whom a `Match` block is for.

use super::{SshdConfig, pattern};
use crate::instance::AccountName;
use crate::system::{Root, accounts};

/// What sshd knows of an account.
pub struct Login {
    pub(super) name: String,
    pub(super) home: String,
    pub(super) uid: Option<u32>,
    groups: Vec<String>,
}

impl Login {
    pub fn of(root: &Root, name: &AccountName) -> Self {
        let user = accounts::user(root, name);
        Self {
            name: name.to_string(),
            home: accounts::home(root, name),
            uid: user.as_ref().map(|user| user.ids.uid),
            groups: user.map(|user| accounts::groups_of(root, &user)).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Applies {
    Never,
    /// It depends on where the connection comes from or goes to.
    Sometimes,
    Always,
}

impl SshdConfig {
    pub(super) fn applies(&self, criteria: &[String], login: &Login) -> Applies {
        let certain = |holds| if holds { Applies::Always } else { Applies::Never };
        let is_only_port = |port: &str| {
            let mut ports = self.values("port").flatten().peekable();
            if ports.peek().is_none() { port == "22" } else { ports.all(|listed| listed == port) }
        };
        let each = pairs(criteria).map(|(criterion, argument)| match criterion.as_str() {
            "all" => Applies::Always,
            "invalid-user" => Applies::Never,
            "user" => certain(pattern::is_listed(argument, std::slice::from_ref(&login.name))),
            "group" => certain(pattern::is_listed(argument, &login.groups)),
            "localport" if is_only_port(argument) => Applies::Always,
            _ if argument == "*" => Applies::Always,
            _ => Applies::Sometimes,
        });
        each.min().unwrap_or(Applies::Never)
    }
}

/// Whether the block is for this user and no other.
pub(super) fn name_only(criteria: &[String], login: &Login) -> bool {
    pairs(criteria).any(|(criterion, argument)| criterion == "user" && argument == login.name)
}

/// Each criterion, in lower case, with its argument.
fn pairs(criteria: &[String]) -> impl Iterator<Item = (String, &str)> {
    let mut words = criteria.iter().map(String::as_str).filter(|word| *word != "=");
    std::iter::from_fn(move || {
        let word = words.next()?;
        let (criterion, argument) = word.split_once('=').unwrap_or((word, ""));
        let criterion = criterion.to_ascii_lowercase();
        let is_whole = !argument.is_empty() || ["all", "invalid-user"].contains(&criterion.as_str());
        Some((criterion, if is_whole { argument } else { words.next()? }))
    })
}
