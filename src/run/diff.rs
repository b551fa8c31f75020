//! Actions in words, and file changes as a unified diff.

use std::time::Duration;

use similar::TextDiff;

use crate::base::one_line;
use crate::plan::{Action, Destination, Directory, FileWrite, Owner};
use crate::system::Root;
use crate::system::files::NotAFile;

/// One line that holds no secret.
pub fn headline(action: &Action) -> String {
    let access = |mode: u32, owner: &Option<Owner>| match owner {
        Some(owner) => format!("{mode:04o}, {owner}"),
        None => format!("{mode:04o}"),
    };
    match action {
        Action::Write(file) => format!("write {} ({})", file.place.path, access(file.mode, &file.owner)),
        Action::Append { file, .. } => format!("append to {}", file.place.path),
        Action::Directory(dir) => {
            format!("make the folder {} ({})", dir.place.path, access(dir.mode, &dir.owner))
        }
        Action::Remove(place) => format!("remove {}", place.path),
        Action::CreateGroup(group) => format!("create the group {group}"),
        Action::CreateUser(user) => {
            format!("create the user {} (home {}) {}", user.name, user.home, user.further_options().join(" "))
        }
        Action::JoinGroup { user, group } => format!("add {user} to the group {group}"),
        Action::InstallHostKey(key) => format!("install {}", key.kind.path()),
        Action::Command(command) => format!("run {}", command.name),
        Action::SetPassword(user, _) | Action::SetPasswordHash(user, _) => {
            format!("set the password of {user}")
        }
        Action::ExpirePassword(user) => format!("expire the password of {user}"),
        Action::Link { place, target } => format!("link {} to {target}", place.path),
        Action::GenerateHostKeys(types) | Action::AddHostKeys(types) => {
            format!("generate {}", types.iter().map(|kind| kind.path()).collect::<Vec<_>>().join(", "))
        }
        Action::SetHostname(name) => format!("set the running host name to {name}"),
        Action::RenameLinks(renames) => {
            let renames: Vec<_> = renames.iter().map(|(from, to)| format!("{from} to {to}")).collect();
            format!("rename {}", renames.join(", "))
        }
        Action::Exec(exec) => format!("run {}", exec.words.join(" ")),
        Action::Announce(_) | Action::Journal(_) => "log a message".to_owned(),
        Action::Post(form) => format!("post to {form}"),
        Action::Console(_) => "show on the console".to_owned(),
        Action::Download(from, Destination::File { file, .. }) => {
            format!("download {from} to {} ({})", file.place.path, access(file.mode, &file.owner))
        }
        Action::Download(from, Destination::SigningKey { path, .. }) => format!("download {from} to {path}"),
        Action::Download(from, Destination::LoginKeys { user, .. }) => {
            format!("give {user} the keys at {from}")
        }
        Action::GiveUp(cause) => format!("give up: {cause}"),
        Action::AwaitUdev => "wait for udev".to_owned(),
        Action::AtExit(_) => "shut down or reboot at the end".to_owned(),
        Action::Record(_) => "record progress".to_owned(),
    }
}

/// What a dry run prints for an action; nothing if it would change nothing.
pub fn describe(action: &Action, root: &Root) -> String {
    // An owner that does not exist yet cannot own anything yet.
    let ids = |owner: &Option<Owner>| owner.as_ref().map(|owner| owner.ids(root)).transpose().ok();
    let is_so_already = match action {
        Action::Write(file) => ids(&file.owner).is_some_and(|ids| {
            root.holds(&file.place, file.contents.expose(), file.mode, ids).unwrap_or(false)
        }),
        Action::Directory(dir) => {
            let found = root.metadata(&dir.place).ok().flatten();
            found.zip(ids(&dir.owner)).is_some_and(|(found, ids)| found.has_access(dir.mode, ids))
        }
        Action::Link { place, target } => root.link_target(place).is_some_and(|old| old == **target),
        Action::Remove(place) => !root.exists(place),
        _ => false,
    };
    if is_so_already {
        return String::new();
    }
    let is_special =
        |file: &FileWrite| root.metadata(&file.place).ok().flatten().is_some_and(|it| it.is_special);
    let body = match action {
        Action::Write(file) if is_special(file) => format!("#   left out: {NotAFile}\n"),
        Action::Write(file) => file_diff(file, root),
        _ => String::new(),
    };
    format!("# {}\n{body}", one_line(&headline(action)))
}

/// Lets the later steps of a dry run see the accounts and files that an action would have made.
pub fn assume(action: &Action, root: &Root) {
    // The real numbers are not known yet.
    const ID: u32 = u32::MAX - 1;
    match action {
        Action::Write(FileWrite { place, .. }) | Action::Directory(Directory { place, .. }) => {
            root.assume(&place.path, "")
        }
        Action::CreateGroup(group) => root.assume("/etc/group", &format!("\n{group}:x:{ID}:")),
        Action::CreateUser(user) => {
            root.assume("/etc/passwd", &format!("\n{}:x:{ID}:{ID}::{}:", user.name, user.home));
            if user.has_own_group && user.primary_group.is_none() {
                assume(&Action::CreateGroup(user.name.clone()), root);
            }
            if user.creates_home {
                root.assume(&user.home, "");
            }
        }
        _ => {}
    }
}

fn file_diff(file: &FileWrite, root: &Root) -> String {
    if !file.public {
        return format!("#   {} bytes, not shown\n", file.contents.expose().len());
    }
    let old = root.read(&file.place).ok().flatten();
    let old_name = if old.is_some() { format!("a{}", file.place.path) } else { "/dev/null".to_owned() };
    let old = String::from_utf8_lossy(old.as_deref().unwrap_or_default());
    let new = String::from_utf8_lossy(file.contents.expose());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old.as_ref(), new.as_ref());
    let diff = diff.unified_diff().header(&old_name, &format!("b{}", file.place.path)).to_string();
    let escape = |line: &str| line.split('\t').map(one_line).collect::<Vec<_>>().join("\t") + "\n";
    diff.lines().map(escape).collect()
}
