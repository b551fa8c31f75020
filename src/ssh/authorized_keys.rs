//! Brings an `authorized_keys` file in line with the platform without touching the user's lines.

use std::collections::{HashMap, HashSet};

use super::{PublicKey, line};
use crate::base::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    pub contents: Vec<u8>,
    /// The lines that are Firstlight's to remove: the `previous` of the next merge.
    pub owned: Vec<PublicKey>,
    pub has_users_key: bool,
}

/// Removes the `previous` lines that are no longer `wanted`, and appends the wanted keys that the
/// file lacks. A line that the user wrote or edited stays, and its key is not added again: that
/// would lift the restrictions in its options.
pub fn merge(existing: &[u8], previous: &[PublicKey], wanted: &[PublicKey]) -> Merged {
    let previous: HashSet<&[u8]> = previous.iter().map(|key| key.line().as_bytes()).collect();
    let by_line: HashMap<&[u8], &PublicKey> = wanted.iter().map(|key| (key.line().as_bytes(), key)).collect();

    let mut contents = Vec::with_capacity(existing.len());
    let mut users_keys = HashSet::new();
    let mut kept = HashSet::new();
    let mut granted = HashSet::new();
    for raw in existing.split_inclusive(|byte| *byte == b'\n') {
        let line = raw.strip_suffix(b"\n").unwrap_or(raw);
        if !previous.contains(line) {
            users_keys.extend(blob_in(line));
        } else if let Some(key) = by_line.get(line) {
            kept.insert(key.line());
            granted.insert(grant(key));
        } else {
            continue;
        }
        contents.extend_from_slice(raw);
    }

    let mut owned = Vec::new();
    for key in wanted {
        if kept.remove(key.line()) {
            owned.push(key.clone());
        } else if !users_keys.contains(key.blob()) && granted.insert(grant(key)) {
            if contents.last().is_some_and(|byte| *byte != b'\n') {
                contents.push(b'\n');
            }
            contents.extend_from_slice(key.line().as_bytes());
            contents.push(b'\n');
            owned.push(key.clone());
        }
    }
    Merged { contents, owned, has_users_key: !users_keys.is_empty() }
}

/// Lines that differ only in their comments grant the same access.
fn grant(key: &PublicKey) -> (&[u8], &str) {
    (key.blob(), key.options())
}

/// The key on a user's line, whose comment may be in any encoding.
fn blob_in(line: &[u8]) -> Option<Vec<u8>> {
    let line = String::from_utf8_lossy(line);
    text::decode_base64(line::split(line.trim_ascii()).ok()?.base64)
}
