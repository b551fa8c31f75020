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

impl User {
    fn parse(line: &str) -> Option<Self> {
        let [name, _, uid, gid, _, home, ..] = line.split(':').collect::<Vec<_>>()[..] else { return None };
        let ids = Ids { uid: uid.parse().ok()?, gid: gid.parse().ok()? };
        Some(Self { name: name.to_owned(), ids, home: home.to_owned() })
    }
}

/// A local user, or on the running system one that the name service knows.
pub fn user(root: &Root, name: &AccountName) -> Option<User> {
    lines_of(&database(root, "passwd"), name.as_str()).find_map(User::parse).or_else(|| {
        let found = root.is_live().then(|| nix::unistd::User::from_name(name.as_str()))?.ok()??;
        let ids = Ids { uid: found.uid.as_raw(), gid: found.gid.as_raw() };
        Some(User { name: found.name, ids, home: found.dir.to_str()?.to_owned() })
    })
}

/// The local accounts that have a shell.
pub fn with_a_shell(root: &Root) -> Vec<AccountName> {
    let passwd = database(root, "passwd");
    let lines = passwd.lines().filter(|line| !line.rsplit(':').next().is_some_and(refuses_logins));
    lines.filter_map(|line| User::parse(line)?.name.parse().ok()).collect()
}

pub fn refuses_logins(shell: &str) -> bool {
    matches!(shell.rsplit('/').next(), Some("nologin" | "false"))
}

pub fn group_id(root: &Root, name: &str) -> Option<u32> {
    lines_of(&database(root, "group"), name).find_map(gid)
}

/// Those of the names that are local groups.
pub fn existing_groups<'a>(root: &Root, names: &[&'a str]) -> Vec<&'a str> {
    let groups = database(root, "group");
    names.iter().copied().filter(|name| lines_of(&groups, name).find_map(gid).is_some()).collect()
}

pub fn group_name(root: &Root, id: u32) -> Option<AccountName> {
    database(root, "group").lines().find(|line| gid(line) == Some(id))?.split(':').next()?.parse().ok()
}

/// The names of a user's local groups, the primary one included.
pub fn groups_of(root: &Root, user: &User) -> Vec<String> {
    let is_member = |line: &&str| {
        let members = line.split(':').nth(3).unwrap_or_default();
        gid(line) == Some(user.ids.gid) || members.split(',').any(|member| member == user.name)
    };
    let groups = database(root, "group");
    groups.lines().filter(is_member).filter_map(|line| line.split(':').next()).map(str::to_owned).collect()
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
    let users = database(root, "passwd").lines().filter_map(User::parse).collect::<Vec<_>>();
    let homes = users.into_iter().filter(|user| Path::new(path).starts_with(&user.home) && is_own_home(user));
    homes.min_by_key(|user| user.home.len())
}

/// Image-based systems keep their own accounts under `/usr/lib`. Each line has a line break before it.
fn database(root: &Root, name: &str) -> String {
    ["/etc", "/usr/lib"].map(|dir| format!("\n{}", root.text(&format!("{dir}/{name}")))).concat()
}

/// Every account is looked up several times, so no other line is parsed.
fn lines_of<'a>(database: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let starts: Vec<usize> = database.match_indices(&format!("\n{name}:")).map(|(at, _)| at + 1).collect();
    starts.into_iter().filter_map(|start| database[start..].lines().next())
}

fn gid(group: &str) -> Option<u32> {
    group.split(':').nth(2)?.parse().ok()
}
