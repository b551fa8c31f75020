//! Respells what PyYAML reads and YAML 1.2 forbids, so that the parser takes it.
//!
//! The parser says where it stopped, one character there is changed or added, and it tries again.

use granit_parser::{ErrorKind, Parser, ScanError, StrInput};

/// Noncharacters, which the parser takes for letters, in the place of two that it would take for syntax.
const DASH: &str = "\u{fdd0}";
const COLON: &str = "\u{fdd1}";

pub fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true, emit_comments: false };
    Parser::new_from_str_with_options(text, options)
}

/// `None` if nothing could be respelled. Each try takes the text's length from `bytes_left`.
pub fn respell(text: &str, bytes_left: &mut usize) -> Option<String> {
    if text.contains(DASH) || text.contains(COLON) {
        return None;
    }
    let first_error = |text: &str| events(text).find_map(Result::err);
    let (mut respelled, mut error) = (None, first_error(text)?);
    while let Some(next) = past(&error, respelled.as_deref().unwrap_or(text)) {
        let Some(later) = first_error(&next) else { return Some(next) };
        // A change that does not get the parser any further was no cure.
        if later.marker().index() <= error.marker().index() + 1 || *bytes_left < text.len() {
            break;
        }
        (respelled, error) = (Some(next), later);
        *bytes_left -= text.len();
    }
    respelled
}

/// A scalar of respelled text, as it was written.
pub fn restore(scalar: &str) -> String {
    scalar.replace(DASH, "-").replace(COLON, ":")
}

fn past(error: &ScanError, text: &str) -> Option<String> {
    let (before, after) = text.split_at_checked(error.marker().byte_offset()?)?;
    let space_at = |skip: usize| Some([before, after.get(..skip)?, " ", after.get(skip..)?].concat());
    match error.kind() {
        // `[su, -, core]`. Nowhere is such a dash syntax, so all of them go at once.
        ErrorKind::PlainScalarStartsWithDashFlowIndicator => Some(lone_dashes(text)),
        // `"a"#comment`
        ErrorKind::CommentNotSeparated => space_at(0),
        // `{a:[b]}`
        ErrorKind::FlowMappingValueAdjacentCollection => space_at(usize::from(after.starts_with(':'))),
        // A comment that is indented less than the empty block before it.
        ErrorKind::InvalidBlockScalarIndent if after.starts_with('#') => {
            Some([before.trim_end_matches(' '), after].concat())
        }
        ErrorKind::MappingValueNotAllowed => key_comment(before, after),
        _ => match alias_before_colon(after) {
            Some(length) => space_at(length),
            None => indented_header(text, before.len() + after.find('\n').unwrap_or(after.len())),
        },
    }
}

/// `*name: value`, where YAML 1.2 counts the colon as part of the name.
fn alias_before_colon(text: &str) -> Option<usize> {
    let rest =
        text.strip_prefix('*')?.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
    rest.starts_with(':').then_some(text.len() - rest.len())
}

/// Indents the last `|` or `>` before `end` that has a line to itself, right beneath its key.
fn indented_header(text: &str, end: usize) -> Option<String> {
    let mut start = end;
    for line in text[..end].split_inclusive('\n').rev() {
        start -= line.len();
        let options = line.split(" #").next()?.trim_ascii().strip_prefix(['|', '>']);
        if options.is_some_and(|options| options.chars().all(|c| c.is_ascii_digit() || "+-".contains(c))) {
            return Some([&text[..start], " ", &text[start..]].concat());
        }
    }
    None
}

fn lone_dashes(text: &str) -> String {
    let mut respelled = String::with_capacity(text.len());
    for piece in text.split_inclusive([',', '[', ']', '{', '}']) {
        let Some((start, end)) = piece.split_at_checked(piece.len().saturating_sub(2)) else {
            respelled += piece;
            continue;
        };
        let is_alone = start.is_empty() || start.ends_with([' ', '\t', '\n', ':', '?']);
        match end.strip_prefix('-').filter(|rest| is_alone && rest.starts_with([',', '[', ']', '{', '}'])) {
            Some(rest) => respelled.extend([start, DASH, rest]),
            None => respelled += piece,
        }
    }
    respelled
}

/// Proxmox leaves SSH keys unquoted, whatever their comments hold. PyYAML refuses these too.
fn key_comment(before: &str, after: &str) -> Option<String> {
    let line = before.rsplit('\n').next()?;
    let blob = line.find(" AAAA")?;
    let kind = line[..blob].rsplit(' ').next()?;
    if !["ssh-", "ecdsa-", "sk-"].iter().any(|start| kind.starts_with(start)) {
        return None;
    }
    let (head, comment) = before.split_at(before.len() - line.len() + blob);
    let (more, tail) = after.split_at(after.find('\n').unwrap_or(after.len()));
    Some([head, &comment.replace(':', COLON), &more.replace(':', COLON), tail].concat())
}
