//! Keys that a portal, an editor or YAML may have wrapped or reformatted.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::blob::{self, Layout};
use super::{KeyError, PublicKey, line};
use crate::base::text;

const RFC4716_BEGIN: &str = "---- BEGIN SSH2 PUBLIC KEY ----";
/// Both are far more than a certificate needs. They bound the work of decoding after each piece.
const MOST_PIECES: usize = 256;
const LONGEST_REJOINED: usize = 16 << 10;

/// Reads a value that may hold several keys, blank lines and comments.
///
/// Base64 that was broken by line ends or spaces is joined again, and RFC 4716 blocks become
/// lines. Each key, good or bad, gives one result.
pub fn parse_keys(text: &str) -> Vec<Result<PublicKey, KeyError>> {
    let mut lines = Lines(text.split(['\n', '\r']));
    let mut keys = Vec::new();
    while let Some(first) = lines.next() {
        keys.push(if first == RFC4716_BEGIN {
            rfc4716(&block(first, &mut lines))
        } else if let Some(error) = line::foreign_block(first) {
            block(first, &mut lines);
            Err(error)
        } else {
            PublicKey::parse(first).or_else(|error| rejoin_or_skip(first, error, &mut lines))
        });
    }
    keys
}

/// The trimmed lines that are neither blank nor comments.
#[derive(Clone)]
struct Lines<'a>(std::str::Split<'a, [char; 2]>);

impl<'a> Lines<'a> {
    fn next(&mut self) -> Option<&'a str> {
        let mut trimmed = self.0.by_ref().map(|line| line.trim_start_matches('\u{feff}').trim());
        trimmed.find(|line| !line.is_empty() && !line.starts_with('#'))
    }

    /// The next line if it `belongs` to the current key. One that starts a key never does, so a
    /// broken key or an unclosed block cannot swallow the key after it.
    fn next_if(&mut self, belongs: impl Fn(&str) -> bool) -> Option<&'a str> {
        let mut ahead = self.clone();
        let next = ahead.next().filter(|next| belongs(next))?;
        if line::foreign_block(next).is_some() || line::split(next).is_ok() {
            return None;
        }
        *self = ahead;
        Some(next)
    }
}

fn is_base64(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

/// The lines of a block between its first and its last.
fn block<'a>(first: &str, lines: &mut Lines<'a>) -> Vec<&'a str> {
    let is_last =
        |line: &str| ["-----END ", "---- END ", "Private-MAC:"].iter().any(|end| line.contains(end));
    if is_last(first) {
        return Vec::new();
    }
    std::iter::from_fn(|| lines.next_if(|_| true)).take_while(|line| !is_last(line)).collect()
}

fn rfc4716(lines: &[&str]) -> Result<PublicKey, KeyError> {
    let (mut base64, mut comment) = (String::new(), String::new());
    let mut lines = lines.iter();
    while let Some(line) = lines.next() {
        let Some((tag, value)) = line.split_once(':') else {
            base64.push_str(line);
            continue;
        };
        let mut value = value.trim_start().to_owned();
        while value.ends_with('\\') {
            value.pop();
            value.push_str(lines.next().unwrap_or(&""));
        }
        if tag.eq_ignore_ascii_case("Comment") {
            comment = value;
        }
    }
    let bytes = text::decode_base64(base64).ok_or(KeyError::Base64)?;
    let comment = comment.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(&comment);
    let key = PublicKey::parse(&format!("{} {} {comment}", blob::kind(&bytes)?, STANDARD.encode(&bytes)))?;
    // A blob whose "type" is a whole line must not pass for the key that the line holds.
    if key.blob() == bytes { Ok(key) } else { Err(KeyError::Malformed) }
}

/// A key that cannot be rejoined takes with it only the lines that are clearly the rest of it.
fn rejoin_or_skip<'a>(first: &'a str, error: KeyError, lines: &mut Lines<'a>) -> Result<PublicKey, KeyError> {
    let mut ahead = lines.clone();
    let rejoined = rejoin(first, &mut ahead).unwrap_or(Err(error));
    if rejoined.is_ok() {
        *lines = ahead;
    } else {
        let is_key_data = |word: &str| is_base64(word) && (word.len() > 16 || word.ends_with('='));
        while lines.next_if(|next| is_key_data(line::first_word(next).0)).is_some() {}
    }
    rejoined
}

/// Joins the pieces of a key's base64. Only the structure of the key can tell the last piece from
/// the first word of the comment, so this is `None` unless the type is one that we know.
fn rejoin<'a>(first: &'a str, lines: &mut Lines<'a>) -> Option<Result<PublicKey, KeyError>> {
    let fields = line::split(first).ok()?;
    Layout::of(fields.kind)?;
    let mut rest = fields.tail;
    let mut base64 = String::new();
    let mut pieces = 0;
    let bytes = loop {
        if rest.is_empty() {
            rest = lines.next_if(|next| is_base64(line::first_word(next).0)).unwrap_or_default();
        }
        let (piece, after) = line::first_word(rest);
        if !is_base64(piece) {
            return (pieces > 0).then_some(Err(KeyError::CutShort));
        }
        if pieces == MOST_PIECES || base64.len() + piece.len() > LONGEST_REJOINED {
            return None;
        }
        base64.push_str(piece);
        (pieces, rest) = (pieces + 1, after);
        if let Some(bytes) = text::decode_base64(&base64) {
            match blob::measure(fields.kind, &bytes) {
                Ok(_) => break bytes,
                Err(KeyError::CutShort) => {}
                Err(error) => return Some(Err(error)),
            }
        }
    };
    let whole = STANDARD.encode(bytes);
    // The last break may have come before the padding, which may also be missing altogether.
    for _ in base64.len()..whole.len() {
        if rest.is_empty() {
            rest = lines.next_if(|next| next.starts_with('=')).unwrap_or_default();
        }
        rest = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    }
    Some(PublicKey::parse(&format!("{} {} {whole} {rest}", fields.options, fields.kind)))
}
