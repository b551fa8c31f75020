//! Makes accounts with the distribution's own tools.

use anyhow::{Context, Result};

use super::{Place, Root, Tool, Writer, accounts, is_privileged, shadow_leftovers};
use crate::instance::AccountName;

const DATABASES: [(&str, u32); 3] = [("/etc/shadow", 0o600), ("/etc/group", 0o644), ("/etc/passwd", 0o644)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewUser {
    pub name: AccountName,
    pub home: String,
    pub creates_home: bool,
    pub primary_group: Option<AccountName>,
    pub has_own_group: bool,
    pub groups: Vec<AccountName>,
    /// Further options of `useradd`, each one word.
    pub options: Vec<String>,
}

impl NewUser {
    /// `options`, and the one for `groups`.
    pub fn further_options(&self) -> Vec<String> {
        let groups: Vec<&str> = self.groups.iter().map(AccountName::as_str).collect();
        let groups = (!groups.is_empty()).then(|| format!("--groups={}", groups.join(",")));
        self.options.iter().cloned().chain(groups).collect()
    }
}

/// Makes the account. One that is there already is taken for half made, and is made again with its uid.
pub fn create(root: &Root, writer: &mut Writer<'_>, user: &NewUser) -> Result<()> {
    create_databases(root, writer)?;
    let withdrawn = shadow_leftovers::withdraw(root, writer, &user.name, user.creates_home)?;
    let uid = withdrawn.as_ref().map(|withdrawn| format!("--uid={}", withdrawn.uid));
    // `*` matches no password. Unlike `!`, it does not make an sshd without PAM refuse keys too.
    let mut args = vec!["--password", "*", "--no-log-init", "--home-dir", &user.home];
    args.push(if user.creates_home && is_privileged() { "--create-home" } else { "--no-create-home" });
    args.extend(uid.as_deref());
    let namesake =
        accounts::group_id(root, user.name.as_str()).filter(|_| user.has_own_group).map(|_| &user.name);
    match user.primary_group.as_ref().or(namesake) {
        Some(group) => args.extend(["--gid", group.as_str()]),
        None => args.push(if user.has_own_group { "--user-group" } else { "--no-user-group" }),
    }
    let outcome = shadow_tool(root, "useradd")
        .and_then(|tool| tool.args(args).args(user.further_options()).args(["--", user.name.as_str()]).run());
    if let Some(withdrawn) = withdrawn.filter(|_| accounts::user(root, &user.name).is_none()) {
        // What stopped `useradd` is the better message, should this fail too.
        let _ = withdrawn.put_back(root, writer);
    }
    outcome?;

    // Without root, `useradd` cannot give a home away, so it was asked for none.
    if user.creates_home && !is_privileged() && !root.exists(&user.home) {
        writer.directory(&user.home, 0o700, None).with_context(|| format!("making {}", user.home))?;
    }
    adopt_databases(writer)?;
    writer.adopt(&user.home).with_context(|| format!("syncing {}", user.home))?;
    for name in root.list(&user.home) {
        // A link from the skeleton is refused, and has nothing to sync.
        let _ = writer.adopt(Place::guarded(format!("{}/{name}", user.home), &user.home));
    }
    Ok(())
}

pub fn create_group(root: &Root, writer: &mut Writer<'_>, group: &AccountName) -> Result<()> {
    create_databases(root, writer)?;
    shadow_tool(root, "groupadd")?.args(["--", group.as_str()]).run()?;
    adopt_databases(writer)
}

pub fn join(root: &Root, writer: &mut Writer<'_>, user: &AccountName, group: &AccountName) -> Result<()> {
    shadow_tool(root, "usermod")?
        .args(["--append", "--groups", group.as_str(), "--", user.as_str()])
        .run()?;
    adopt_databases(writer)
}

/// The tools refuse a root that has no accounts at all.
fn create_databases(root: &Root, writer: &mut Writer<'_>) -> Result<()> {
    if !root.exists("/etc/passwd") {
        for (path, mode) in DATABASES.into_iter().filter(|(path, _)| !root.exists(path)) {
            writer.write(path, b"", mode, None).with_context(|| format!("writing {path}"))?;
        }
    }
    Ok(())
}

/// One of the shadow suite's programs, aimed at the root.
pub fn shadow_tool(root: &Root, name: &str) -> Result<Tool> {
    let tool = Tool::new(name)?;
    shadow_leftovers::clear_locks(root);
    if root.is_live() {
        return Ok(tool);
    }
    // `--root` enters a chroot, which no link can leave, but only root may do that.
    let option = if is_privileged() { "--root" } else { "--prefix" };
    Ok(tool.args([option.as_ref(), root.path().as_os_str()]))
}

pub fn adopt_databases(writer: &mut Writer<'_>) -> Result<()> {
    let paths =
        DATABASES.map(|(path, _)| path).into_iter().chain(["/etc/gshadow", "/etc/subuid", "/etc/subgid"]);
    paths.into_iter().try_for_each(|path| writer.adopt(path).with_context(|| format!("syncing {path}")))
}
