//! The changes that a plan can hold.

use anyhow::{Context, Result};

use crate::instance::Secret;
use crate::state::Change;
use crate::system::accounts::{self, AccountName};
use crate::system::files::{Ids, Place, Root};
use crate::system::host_keys::KeyType;
use crate::system::useradd::NewUser;

#[derive(Debug)]
pub enum Action {
    Write(FileWrite),
    Directory(Directory),
    Link {
        place: Place,
        target: String,
    },
    Remove(Place),
    CreateUser(NewUser),
    /// The password is in clear text.
    SetPassword(AccountName, Secret),
    ExpirePassword(AccountName),
    GenerateHostKeys(Vec<KeyType>),
    /// These four act on the running system, and are planned only when that is the root.
    SetHostname(String),
    RenameLinks(Vec<(String, String)>),
    Run(Vec<String>),
    /// As `Run`, but a failure is only a warning, and the task goes on.
    Attempt(Vec<String>),
    Record(Change),
}

impl Action {
    /// A root-owned file that holds no secret.
    pub fn write(place: impl Into<Place>, contents: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self::Write(FileWrite::new(place, contents, mode))
    }

    pub fn attempt(words: &[&str]) -> Self {
        Self::Attempt(words.iter().map(|word| (*word).to_owned()).collect())
    }

    pub fn run(words: &[&str]) -> Self {
        Self::Run(words.iter().map(|word| (*word).to_owned()).collect())
    }
}

#[derive(Debug)]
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
pub struct Owner(pub AccountName);

impl Owner {
    pub fn ids(&self, root: &Root) -> Result<Ids> {
        Ok(accounts::user(root, &self.0).with_context(|| format!("there is no user `{}`", self.0))?.ids)
    }
}
