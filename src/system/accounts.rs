//! Reads the root's users and groups.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{Ids, Place, Root};
use super::os_release::shell_variable;
use crate::text::quote;

/// A user or group name that is safe in `/etc/passwd`, sudoers, a path and an argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AccountName(String);

impl AccountName {
    pub fn root() -> Self {
        Self("root".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for AccountName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let valid = name.len() <= 32
            && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && !name.chars().all(|c| c.is_ascii_digit());
        if !valid {
            return Err(format!(
                "{} is not an account name: use up to 32 letters, digits, `_`, `-` and `.`",
                quote(&name)
            ));
        }
        Ok(Self(name))
    }
}

impl std::str::FromStr for AccountName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for AccountName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    pub ids: Ids,
    pub home: String,
}

/// The local users. On the running system, [`user`] also asks the name service.
pub fn users(root: &Root) -> Vec<User> {
    let parse = |fields: &[String]| {
        let [name, _, uid, gid, _, home, ..] = fields else { return None };
        let ids = Ids { uid: uid.parse().ok()?, gid: gid.parse().ok()? };
        Some(User { name: name.clone(), ids, home: home.clone() })
    };
    records(root, "passwd").iter().filter_map(|fields| parse(fields)).collect()
}

pub fn user(root: &Root, name: &AccountName) -> Option<User> {
    users(root).into_iter().find(|user| user.name == name.0).or_else(|| {
        let found = root.is_live().then(|| nix::unistd::User::from_name(&name.0))?.ok()??;
        let ids = Ids { uid: found.uid.as_raw(), gid: found.gid.as_raw() };
        Some(User { name: found.name, ids, home: found.dir.to_str()?.to_owned() })
    })
}

pub fn group_id(root: &Root, name: &str) -> Option<u32> {
    records(root, "group").iter().find_map(|fields| match fields.as_slice() {
        [group, _, gid, ..] if group == name => gid.parse().ok(),
        _ => None,
    })
}

/// A user's home, or where it will be once the account is made.
pub fn home(root: &Root, name: &AccountName) -> String {
    user(root, name).map_or_else(|| usual_home(root, name), |user| user.home)
}

/// Where `useradd` puts a home unless it is told otherwise.
pub fn usual_home(root: &Root, name: &AccountName) -> String {
    if name.0 == "root" {
        return "/root".to_owned();
    }
    let defaults = root.text("/etc/default/useradd");
    format!("{}/{name}", shell_variable(&defaults, "HOME").unwrap_or("/home").trim_end_matches('/'))
}

/// A path from outside, guarded against links if it lies in somebody's home.
pub fn guard_homes(root: &Root, path: &str) -> Place {
    match resident(root, path) {
        Some(user) => Place::guarded(path, &user.home),
        None => path.into(),
    }
}

/// The user in whose home a path lies.
pub fn resident(root: &Root, path: &str) -> Option<User> {
    // Service accounts have homes such as `/` and `/bin` that root owns and fills with links.
    let is_own_home = |user: &User| {
        let found = root.metadata(&user.home).ok().flatten();
        user.home != "/"
            && (user.ids.uid >= 1000 || found.is_some_and(|found| found.owner.uid == user.ids.uid))
    };
    let homes =
        users(root).into_iter().filter(|user| Path::new(path).starts_with(&user.home) && is_own_home(user));
    homes.min_by_key(|user| user.home.len())
}

/// Image-based systems keep their own accounts under `/usr/lib`.
fn records(root: &Root, database: &str) -> Vec<Vec<String>> {
    let text = ["/etc", "/usr/lib"].map(|dir| root.text(&format!("{dir}/{database}"))).join("\n");
    text.lines().map(|line| line.split(':').map(str::to_owned).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_could_mean_something_else_are_refused() {
        for name in ["", "-rf", "a b", "a:b", "a\nb", "../x", "..", "1000", "%wheel", &"a".repeat(33)] {
            assert!(name.parse::<AccountName>().is_err(), "{name:?}");
        }
        for name in ["core", "first.last", "_svc", "Admin-2"] {
            assert_eq!(name.parse::<AccountName>().unwrap().as_str(), name);
        }
    }
}
