//! Mistakes that are valid YAML, or whose syntax error would mislead. No message quotes the document,
//! as the piece that went astray may be a password.

use granit_parser::Tag;

use crate::base::{Position, Report};

const NO_BREAK_SPACE: &str = "a no-break space, or another that YAML does not count as a space";
const RETYPE: &str = "type an ordinary space in its place";

/// Warns of a tag that PyYAML does not know, and of a bare `!`, which it drops.
pub fn tag(tag: &Tag, at: Position, report: &mut Report) {
    const KNOWN: &str =
        "str int float bool null binary timestamp merge map seq set omap pairs python/unicode";
    if !standard_name(tag).is_some_and(|name| KNOWN.split(' ').any(|known| known == name)) {
        report
            .warn(at, "a word that starts with `!` is a YAML tag, and was left out of this value")
            .hint("put the value in quotes if the `!` belongs to it");
    }
}

/// What follows `!!`.
pub fn standard_name(tag: &Tag) -> Option<std::borrow::Cow<'_, str>> {
    tag.suffix_in_namespace("tag:yaml.org,2002:")
}

/// For a key in braces that no colon follows.
pub fn key_without_value(key: &str, at: Position, report: &mut Report) {
    report.warn(at, "this is read as a key with no value").hint(if key.contains([':', '=']) {
        "write `key: value`, with a space after the colon"
    } else {
        "write `key: value`, or put quotes around a value that holds a comma"
    });
}

/// Warns of unquoted text that only looks like indentation, a list item or `key: value`.
pub fn plain_text(text: &str, at: Position, report: &mut Report) {
    if !text.is_ascii() && odd_space(text).is_some() {
        report.warn(at, format!("this holds {NO_BREAK_SPACE}")).hint(RETYPE);
    }
}

/// Reports the likely cause of a syntax error at `at`, if that is a space which is none.
pub fn explain_error(text: &str, at: Position, report: &mut Report) -> bool {
    // The parser notices on the same line, or on the next that holds anything.
    let lines = text.lines().zip(1..=at.line as usize);
    let lines =
        lines.filter(|(line, _)| !line.trim_ascii().is_empty() && !line.trim_ascii().starts_with('#'));
    let last_two = lines.fold([None, None], |[_, last], line| [last, Some(line)]);
    let found = last_two.into_iter().flatten().find_map(|(line, number)| Some((number, odd_space(line)?)));
    let Some((line, column)) = found else { return false };
    report.error(Position::new(line, column + 1), format!("not valid YAML: {NO_BREAK_SPACE}")).hint(RETYPE);
    true
}

/// The column of such a space, where it stands in indentation, or after a dash or the first key.
fn odd_space(line: &str) -> Option<usize> {
    let (before, _) = line.split_once(|c: char| c.is_whitespace() && !c.is_ascii())?;
    let start = before.trim_start_matches([' ', '-']);
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    (start.is_empty() || start.strip_suffix(':').is_some_and(is_key)).then_some(before.len())
}
