//! Replaces the SSH host keys.

use std::collections::BTreeMap;
use std::thread;

use anyhow::{Context, Result, anyhow};

use super::files::Ids;
use super::{Root, Tool, Writer};
use crate::base::Secret;

/// The first is on a tmpfs in a booted system, so that a crash leaves no spare private key on the disk.
/// The second is for a root whose `/run` is full or cannot be written.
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

    /// Some image builders empty the file rather than remove it.
    pub fn is_missing(self, root: &Root) -> bool {
        root.metadata(self.path())
            .is_ok_and(|found| found.is_none_or(|it| it.size == 0 && !it.is_special && !it.is_dir))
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

/// SELinux keeps `ssh-keygen` out of our folder in `/run`.
fn temp_dirs(root: &Root) -> [&'static str; 2] {
    let [in_memory, on_disk] = TEMP_DIRS;
    if super::selinux::confines(root) { [on_disk, in_memory] } else { TEMP_DIRS }
}

/// Lends `work` a private folder beneath `parent`. Its name is new, as a killed run's `ssh-keygen` may yet write.
fn in_temp_dir<T>(root: &Root, parent: &str, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let mut scratch = Writer::unsynced(root);
    let temp_dir = format!("{parent}/{:08x}", fastrand::u32(..));
    let made =
        [parent, &temp_dir].into_iter().try_for_each(|dir| scratch.directory(dir, 0o700, None).map(drop));
    let result = made.with_context(|| format!("making {parent}")).and_then(|()| work(&temp_dir));
    // This also clears what earlier runs left.
    for parent in TEMP_DIRS {
        for folder in root.list(parent).iter().map(|name| format!("{parent}/{name}")) {
            root.list(&folder).iter().for_each(|name| _ = scratch.remove(format!("{folder}/{name}")));
            let _ = scratch.remove(folder);
        }
        let _ = scratch.remove(parent);
    }
    result
}

fn keygen() -> Result<Tool> {
    Ok(Tool::new("ssh-keygen")?.ending_with_us())
}

fn write_pair(writer: &mut Writer<'_>, kind: KeyType, private: &[u8], public: &[u8]) -> Result<()> {
    let path = kind.path();
    // The private key comes last, since the pair counts as missing until that is there.
    writer
        .write(format!("{path}.pub"), public, 0o644, Some(Ids::ROOT))
        .and_then(|_| writer.write(&path, private, 0o600, Some(Ids::ROOT)))
        .with_context(|| format!("replacing {path}"))?;
    Ok(())
}

/// Installs a given key. sshd would not start with one that it cannot read, so in that case a key
/// is generated instead, and a warning returned.
pub fn install(root: &Root, writer: &mut Writer<'_>, key: &GivenKey) -> Result<Option<String>> {
    let derive = |temp_dir: &str| {
        let trial = format!("{temp_dir}/given");
        Writer::unsynced(root)
            .write(&trial, key.private.expose(), 0o600, None)
            .with_context(|| format!("writing {trial}"))?;
        Ok(keygen()?.args(["-y", "-P", "", "-f"]).args(root.outside_path(&trial)?).run())
    };
    let [usual, other] = temp_dirs(root);
    let derived = in_temp_dir(root, usual, derive).or_else(|_| in_temp_dir(root, other, derive))?;
    let Ok(derived) = derived else {
        generate(root, writer, &[key.kind])?;
        return Ok(Some(format!(
            "`ssh_keys.{}_private` is not a private key without a passphrase; one was generated",
            key.kind.name()
        )));
    };
    let public = key.public.as_ref().map_or(derived, |public| format!("{public}\n").into_bytes());
    write_pair(writer, key.kind, key.private.expose(), &public)?;
    Ok(None)
}

/// Makes a key of each type, and removes the old key of any type that fails, as Ed25519 does
/// in FIPS mode. Returns those failures. With no new key at all, the old ones stay.
pub fn generate(root: &Root, writer: &mut Writer<'_>, types: &[KeyType]) -> Result<Vec<anyhow::Error>> {
    let mut made = BTreeMap::new();
    for parent in temp_dirs(root) {
        let mut lacking = types.to_vec();
        lacking.retain(|kind| !made.get(kind).is_some_and(Result::is_ok));
        if lacking.is_empty() {
            break;
        }
        match in_temp_dir(root, parent, |temp_dir| Ok(key_pairs(root, temp_dir, &lacking))) {
            Ok(pairs) => made.extend(lacking.into_iter().zip(pairs)),
            Err(error) => {
                lacking.into_iter().for_each(|kind| _ = made.entry(kind).or_insert(Err(anyhow!("{error:#}"))))
            }
        }
    }

    let any_made = made.values().any(Result::is_ok);
    for (kind, [private, public]) in made.iter().filter_map(|(kind, pair)| Some((kind, pair.as_ref().ok()?)))
    {
        writer.stage(&format!("{}.pub", kind.path()).into(), public, 0o644);
        writer.stage(&kind.path().into(), private, 0o600);
    }
    let mut failures = Vec::new();
    for (kind, pair) in made {
        match pair.with_context(|| format!("no {} host key", kind.name())) {
            Ok([private, public]) => write_pair(writer, kind, &private, &public)?,
            Err(error) if any_made => {
                failures.push(error);
                for path in [kind.path(), format!("{}.pub", kind.path())] {
                    writer.remove(&path).with_context(|| format!("removing {path}"))?;
                }
            }
            Err(error) => return Err(error),
        }
    }
    Ok(failures)
}

/// As [`generate`], for keys that are missing. While there is another one, no failure is an error.
pub fn add(root: &Root, writer: &mut Writer<'_>, types: &[KeyType]) -> Result<Vec<anyhow::Error>> {
    match generate(root, writer, types) {
        Err(error) if !KeyType::ALL.iter().all(|kind| kind.is_missing(root)) => Ok(vec![error]),
        outcome => outcome,
    }
}

fn key_pairs(root: &Root, temp_dir: &str, types: &[KeyType]) -> Vec<Result<[Vec<u8>; 2]>> {
    thread::scope(|scope| {
        let jobs: Vec<_> = types.iter().map(|kind| scope.spawn(|| key_pair(root, temp_dir, *kind))).collect();
        jobs.into_iter()
            .map(|job| job.join().unwrap_or_else(|_| Err(anyhow!("key generation died"))))
            .collect()
    })
}

fn key_pair(root: &Root, temp_dir: &str, kind: KeyType) -> Result<[Vec<u8>; 2]> {
    let file = root.outside_path(temp_dir)?.context("the key folder is gone")?.join(kind.name());
    keygen()?.args(["-q", "-N", "", "-C", "", "-t", kind.name(), "-f"]).args([file]).run()?;
    let read = |suffix: &str| {
        let key = root.read(format!("{temp_dir}/{}{suffix}", kind.name()))?;
        key.filter(|key| !key.is_empty()).context("`ssh-keygen` wrote no key")
    };
    Ok([read("")?, read(".pub")?])
}
