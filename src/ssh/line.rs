//! Splits an `authorized_keys` line as sshd does: `[options] type base64 [comment]`.

use super::KeyError;
use super::blob::{self, Layout};
use crate::base::text;

pub const BLANKS: [char; 2] = [' ', '\t'];

pub struct Fields<'a> {
    pub options: &'a str,
    pub kind: &'a str,
    pub base64: &'a str,
    pub comment: &'a str,
    /// The line from the base64 onwards.
    pub tail: &'a str,
}

/// Finds the fields of a trimmed line. The key data itself is not checked.
pub fn split(line: &str) -> Result<Fields<'_>, KeyError> {
    if let Some(fields) = key_fields("", line) {
        return Ok(fields);
    }
    let with_options = options_len(line).and_then(|len| {
        let (options, rest) = line.split_at(len);
        key_fields(options, rest.trim_start_matches(BLANKS))
    });
    with_options.ok_or_else(|| {
        let has_key = line.split(BLANKS).any(|word| Layout::of(word).is_some());
        if has_key && !line.starts_with('#') { KeyError::Options } else { KeyError::NotAKey }
    })
}

fn key_fields<'a>(options: &'a str, text: &'a str) -> Option<Fields<'a>> {
    let (kind, tail) = first_word(text);
    let (base64, comment) = first_word(tail);
    // An unknown type is recognised by its blob, which repeats the name.
    let names_itself = || {
        is_name(kind, "-@._+")
            && text::decode_base64(base64).is_some_and(|bytes| blob::kind(&bytes) == Ok(kind))
    };
    (Layout::of(kind).is_some() || names_itself()).then_some(Fields { options, kind, base64, comment, tail })
}

pub fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(BLANKS).unwrap_or((text, ""));
    (word, rest.trim_start_matches(BLANKS))
}

fn is_name(word: &str, punctuation: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The length of the `name,name="value"` list that `line` starts with. sshd ignores a key whose
/// options have any other shape.
fn options_len(line: &str) -> Option<usize> {
    let mut rest = line;
    loop {
        let (name, after) = rest.split_at(rest.find([',', '=', ' ', '\t'])?);
        if !is_name(name, "-") {
            return None;
        }
        rest = match after.strip_prefix("=\"") {
            Some(value) => after_quoted(value)?,
            None => after,
        };
        match rest.strip_prefix(',') {
            Some(next) if !next.starts_with(BLANKS) => rest = next,
            last => {
                let rest = last.unwrap_or(rest);
                return rest.starts_with(BLANKS).then_some(line.len() - rest.len());
            }
        }
    }
}

/// What follows the closing quote. The only escape that sshd knows is `\"`.
fn after_quoted(value: &str) -> Option<&str> {
    let (end, _) = value.match_indices('"').find(|(at, _)| !value[..*at].ends_with('\\'))?;
    Some(&value[end + 1..])
}

/// Why a line that opens a PEM, PGP or PuTTY block is not a public key.
pub fn foreign_block(line: &str) -> Option<KeyError> {
    if line.contains("PuTTY-User-Key-File-") {
        return Some(KeyError::PrivateKey);
    }
    let (_, title) = line.split_once("-----BEGIN ").or_else(|| line.split_once("---- BEGIN "))?;
    Some(if title.contains("PRIVATE KEY") {
        KeyError::PrivateKey
    } else if title.contains("CERTIFICATE") {
        KeyError::X509
    } else if title.starts_with("SSH2 PUBLIC KEY") {
        KeyError::NotAKey
    } else {
        KeyError::Armoured
    })
}
