//! Replaces the SSH host keys.

use std::thread;

use anyhow::{Context, Result, anyhow};

use super::{Root, Tool, Writer};
use crate::base::Secret;

/// The first is on a tmpfs in a booted system, so that a crash leaves no spare private key on the disk.
/// The second is for a root whose `/run` cannot be written.
const TEMP_DIRS: [&str; 2] = ["/run/firstlight/host-keys", "/etc/ssh/.host-keys.firstlight~"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyType {
    Ed25519,
    Ecdsa,
    Rsa,
}

impl KeyType {
    pub const ALL: [Self; 3] = [Self::Ed25519, Self::Ecdsa, Self::Rsa];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ed25519 => "ed25519",
            Self::Ecdsa => "ecdsa",
            Self::Rsa => "rsa",
        }
    }

    pub fn by_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub fn path(self) -> String {
        format!("/etc/ssh/ssh_host_{}_key", self.name())
    }
}

/// A host key from user-data.
#[derive(Clone, Debug)]
pub struct GivenKey {
    pub kind: KeyType,
    pub private: Secret,
    pub public: Option<String>,
    pub certificate: Option<String>,
}

/// Lends `work` a private folder, which it must leave empty.
fn in_temp_dir<T>(root: &Root, work: impl FnOnce(&str) -> T) -> Result<T> {
    let mut scratch = Writer::unsynced(root);
    let mut make = |path| scratch.directory(path, 0o700, None).map(|_| path);
    let [usual, other] = TEMP_DIRS;
    let temp_dir = make(usual).or_else(|_| make(other)).with_context(|| format!("making {other}"))?;
    let result = work(temp_dir);
    let _ = scratch.remove(temp_dir);
    Ok(result)
}

/// Installs a given key. sshd would not start with one that it cannot read, so in that case a key
/// is generated instead, and a warning returned.
pub fn install(root: &Root, writer: &mut Writer<'_>, key: &GivenKey) -> Result<Option<String>> {
    let derived = in_temp_dir(root, |temp_dir| -> Result<_> {
        let (mut scratch, trial) = (Writer::unsynced(root), format!("{temp_dir}/given"));
        let keygen = Tool::new("ssh-keygen")?.args(["-y", "-P", "", "-f"]);
        scratch
            .write(&trial, key.private.expose(), 0o600, None)
            .with_context(|| format!("writing {trial}"))?;
        let derived = keygen.args(root.outside_path(&trial)?).run();
        let _ = scratch.remove(&trial);
        Ok(derived)
    })??;
    let Ok(derived) = derived else {
        generate(root, writer, &[key.kind])?;
        return Ok(Some(format!(
            "`ssh_keys.{}_private` is not a private key without a passphrase; one was generated",
            key.kind.name()
        )));
    };
    let path = key.kind.path();
    let public = key.public.as_ref().map_or(derived, |public| format!("{public}\n").into_bytes());
    writer
        .write(&path, key.private.expose(), 0o600, None)
        .and_then(|_| writer.write(format!("{path}.pub"), &public, 0o644, None))
        .with_context(|| format!("replacing {path}"))?;
    Ok(None)
}

/// Makes a key of each type, and removes the old key of any type that fails, as Ed25519 does
/// in FIPS mode. Returns those failures. With no new key at all, the old ones stay.
pub fn generate(root: &Root, writer: &mut Writer<'_>, types: &[KeyType]) -> Result<Vec<anyhow::Error>> {
    let made: Vec<Result<[Vec<u8>; 2]>> = in_temp_dir(root, |temp_dir| {
        thread::scope(|scope| {
            let jobs: Vec<_> =
                types.iter().map(|kind| scope.spawn(|| key_pair(root, temp_dir, *kind))).collect();
            jobs.into_iter()
                .map(|job| job.join().unwrap_or_else(|_| Err(anyhow!("key generation died"))))
                .collect()
        })
    })?;

    let any_made = made.iter().any(Result::is_ok);
    let mut failures = Vec::new();
    for (kind, pair) in types.iter().zip(made) {
        let (private_path, public_path) = (kind.path(), format!("{}.pub", kind.path()));
        let replaced = match pair {
            Ok([private, public]) => writer
                .write(&private_path, &private, 0o600, None)
                .and_then(|_| writer.write(&public_path, &public, 0o644, None)),
            Err(error) if any_made => {
                failures.push(error.context(format!("no {} host key", kind.name())));
                writer.remove(&private_path).and_then(|_| writer.remove(&public_path))
            }
            Err(error) => return Err(error),
        };
        replaced.with_context(|| format!("replacing {private_path}"))?;
    }
    Ok(failures)
}

fn key_pair(root: &Root, temp_dir: &str, kind: KeyType) -> Result<[Vec<u8>; 2]> {
    let paths = ["", ".pub"].map(|suffix| format!("{temp_dir}/{}{suffix}", kind.name()));
    let clear = || paths.iter().for_each(|path| _ = Writer::new(root).remove(path));
    clear();
    let file = root.outside_path(temp_dir)?.context("the key folder is gone")?.join(kind.name());
    let keygen =
        Tool::new("ssh-keygen")?.args(["-q", "-N", "", "-C", "", "-t", kind.name(), "-f"]).args([file]);
    let read = |path: &String| root.read(path)?.context("`ssh-keygen` wrote no key");
    let pair = keygen.run().and_then(|_| Ok([read(&paths[0])?, read(&paths[1])?]));
    clear();
    pair
}
