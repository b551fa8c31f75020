//! Reads the root's users and groups.

use std::path::Path;

use super::files::{Ids, Place, Root};
use super::os_release::shell_variable;
use crate::instance::AccountName;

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
    users(root).into_iter().find(|user| user.name == name.as_str()).or_else(|| {
        let found = root.is_live().then(|| nix::unistd::User::from_name(name.as_str()))?.ok()??;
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
    if name.as_str() == "root" {
        return "/root".to_owned();
    }
    let defaults = root.text("/etc/default/useradd");
    format!("{}/{name}", shell_variable(&defaults, "HOME").unwrap_or("/home").trim_end_matches('/'))
}

/// A path from outside, guarded against links if it lies in somebody's home.
pub fn guard_homes(root: &Root, path: &str) -> Place {
    match home_owner(root, path) {
        Some(user) => Place::guarded(path, &user.home),
        None => path.into(),
    }
}

/// The user in whose home a path lies.
pub fn home_owner(root: &Root, path: &str) -> Option<User> {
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
