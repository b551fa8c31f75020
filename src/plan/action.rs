//! The changes that a plan can hold.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::base::Secret;
use crate::instance::AccountName;
use crate::state::Change;
use crate::system::command::UserCommand;
use crate::system::files::Ids;
use crate::system::host_keys::{GivenKey, KeyType};
use crate::system::useradd::NewUser;
use crate::system::{Place, Root, accounts, tool};
use crate::transport::download::{Form, Remote};

#[derive(Debug)]
pub enum Action {
    Write(FileWrite),
    /// For a file whose present contents the plan cannot know.
    Append {
        file: FileWrite,
        /// A run that was cut off may have appended it already.
        may_be_there: bool,
    },
    Directory(Directory),
    Link {
        place: Place,
        target: String,
    },
    Remove(Place),
    CreateGroup(AccountName),
    CreateUser(NewUser),
    JoinGroup {
        user: AccountName,
        group: AccountName,
    },
    SetPasswordHash(AccountName, Secret),
    /// The password is in clear text.
    SetPassword(AccountName, Secret),
    ExpirePassword(AccountName),
    GenerateHostKeys(Vec<KeyType>),
    /// For missing ones, beside those that stay.
    AddHostKeys(Vec<KeyType>),
    InstallHostKey(GivenKey),
    /// These four act on the running system, and are planned only when that is the root.
    SetHostname(String),
    RenameLinks(Vec<(String, String)>),
    Exec(Exec),
    /// Its failure is an error, but the task goes on, so that it is recorded as having run.
    Command(UserCommand),
    /// Text that the user wants in the log.
    Announce(String),
    /// Lines for the console, with nothing before them, since tools read them there.
    Console(String),
    /// An entry with these fields.
    Journal(Vec<(&'static str, String)>),
    Post(Form),
    Download(Remote, Destination),
    /// Runs once this run has saved its last status.
    AtExit(Exec),
    /// Until udev has made the nodes and links of what has just changed.
    AwaitUdev,
    /// An error after which the work counts as finished all the same.
    GiveUp(String),
    Record(Change),
}

impl Action {
    /// A root-owned file that holds no secret.
    pub fn write(place: impl Into<Place>, contents: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self::Write(FileWrite::new(place, contents, mode))
    }

    pub fn write_or_append(file: FileWrite, append: Option<bool>) -> Self {
        match append {
            Some(may_be_there) => Self::Append { file, may_be_there },
            None => Self::Write(file),
        }
    }

    /// A root-owned file with something from user-data in it, which a dry run does not show.
    pub fn write_unshown(path: &str, contents: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self::Write(FileWrite { public: false, ..FileWrite::new(path, contents, mode) })
    }

    /// Changes a text file and keeps its mode and owner. One that cannot be read is not replaced.
    pub fn edit(root: &Root, path: &str, change: impl FnOnce(&str) -> String) -> Result<Self> {
        let old = root.read_to_change(path).with_context(|| format!("reading {path}"))?;
        let old = String::from_utf8(old).ok().with_context(|| format!("{path} is not UTF-8 text"))?;
        let mode = root.metadata(path)?.map_or(0o644, |found| found.mode);
        Ok(Self::write_unshown(path, change(&old), mode))
    }

    pub fn run(words: &[&str]) -> Self {
        Self::Exec(Exec::new(words))
    }

    pub fn attempt(words: &[&str]) -> Self {
        Self::attempt_with_input(words, "")
    }

    pub fn attempt_with_input(words: &[&str], input: impl Into<Vec<u8>>) -> Self {
        Self::Exec(Exec { input: Secret::new(input), is_optional: true, ..Exec::new(words) })
    }
}

/// What becomes of a download.
#[derive(Debug)]
pub enum Destination {
    /// The file's own contents are the fallback. `append` holds what [`Action::Append`] needs to know.
    File { file: FileWrite, has_fallback: bool, append: Option<bool> },
    /// An OpenPGP key, which must have this id if there is one.
    SigningKey { path: String, id: Option<String> },
    /// SSH keys, which join those that user-data gave the account. The label is their comment.
    LoginKeys { user: AccountName, label: String },
}

/// One of the system's own programs.
#[derive(Clone, Debug)]
pub struct Exec {
    pub words: Vec<String>,
    pub input: Secret,
    /// A failure is only a warning, and the task goes on.
    pub is_optional: bool,
    pub time_limit: Duration,
}

impl Exec {
    pub fn new(words: &[&str]) -> Self {
        let words = words.iter().map(|word| (*word).to_owned()).collect();
        Self { words, input: Secret::default(), is_optional: false, time_limit: tool::TIME_LIMIT }
    }
}

#[derive(Clone, Debug)]
pub struct FileWrite {
    pub place: Place,
    pub contents: Secret,
    /// Whether a dry run may print the contents.
    pub public: bool,
    pub mode: u32,
    pub owner: Option<Owner>,
}

impl FileWrite {
    pub fn new(place: impl Into<Place>, contents: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self { place: place.into(), contents: Secret::new(contents), public: true, mode, owner: None }
    }
}

#[derive(Debug)]
pub struct Directory {
    pub place: Place,
    pub mode: u32,
    pub owner: Option<Owner>,
}

/// By name, since the account may not exist yet when the plan is made.
#[derive(Clone, Debug)]
pub struct Owner {
    user: String,
    /// By default, the user's own.
    group: Option<String>,
}

impl Owner {
    pub fn root() -> Self {
        Self { user: "0".to_owned(), group: Some("0".to_owned()) }
    }

    pub fn of(user: &AccountName) -> Self {
        Self { user: user.to_string(), group: None }
    }

    /// `user` or `user:group`, each a name or a number. With no group it is root's, as in cloud-init.
    pub fn parse(text: &str) -> Option<Self> {
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        let part = |part: &str| match part.trim() {
            "" | "-1" | "root" => Some("0".to_owned()),
            part => {
                (part.parse::<u32>().is_ok() || part.parse::<AccountName>().is_ok()).then(|| part.to_owned())
            }
        };
        Some(Self { user: part(user)?, group: Some(part(group)?) })
    }

    pub fn ids(&self, root: &Root) -> Result<Ids> {
        let by_name = || Some(accounts::user(root, &self.user.parse().ok()?)?.ids);
        let ids = self.user.parse().ok().map(|uid| Ids { uid, gid: 0 }).or_else(by_name);
        let ids = ids.with_context(|| format!("there is no user `{}`", self.user))?;
        let Some(group) = &self.group else { return Ok(ids) };
        let gid = group.parse().ok().or_else(|| accounts::group_id(root, group));
        Ok(Ids { gid: gid.with_context(|| format!("there is no group `{group}`"))?, ..ids })
    }
}

impl std::fmt::Display for Owner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts =
            [&self.user].into_iter().chain(&self.group).map(|part| if part == "0" { "root" } else { part });
        f.write_str(&parts.collect::<Vec<_>>().join(":"))
    }
}
