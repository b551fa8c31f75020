//! Text as people save it, and as it is safe to show.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::{Position, Report};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not UTF-8 or UTF-16 text")]
pub struct NotText {
    pub position: Option<Position>,
}

/// Decodes UTF-8 or UTF-16, drops byte-order marks and makes every line end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, _, 0, ..] => Cow::Owned(utf16(bytes, u16::from_le_bytes)?),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, ..] => Cow::Owned(utf16(bytes, u16::from_be_bytes)?),
        _ => Cow::Borrowed(utf8(bytes)?),
    };
    Ok(tidy(text))
}

/// As [`decode`], but in what is UTF-8 otherwise, a byte that is not becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    decode(bytes).or_else(|error| {
        let text = tidy(String::from_utf8_lossy(bytes));
        let is_binary = text.contains(|c: char| c.is_ascii_control() && !c.is_ascii_whitespace());
        if is_binary || error.position.is_none() { Err(error) } else { Ok(text) }
    })
}

/// [`decode_lossy`], with a warning for each line that lost something. `None` after an error.
pub fn read<'a>(bytes: &'a [u8], report: &mut Report) -> Option<Cow<'a, str>> {
    const FIX: &str = "save the file as UTF-8";
    const MOST_WARNINGS: usize = 20;
    if let Ok(text) = decode(bytes) {
        return Some(text);
    }
    let text = decode_lossy(bytes)
        .map_err(|error| report.error(error.position, error.to_string()).hint(FIX))
        .ok()?;
    let mut damaged = text.lines().enumerate().filter_map(|(index, line)| {
        Some(Position::new(index + 1, line.chars().position(|c| c == char::REPLACEMENT_CHARACTER)? + 1))
    });
    for at in damaged.by_ref().take(MOST_WARNINGS) {
        report
            .warn(at, "a byte that is not UTF-8 was replaced, so this line is not as it was meant")
            .hint(FIX);
    }
    if let Some(at) = damaged.next() {
        report.warn(at, "this line and perhaps later ones are not UTF-8 either");
    }
    Some(text)
}

fn tidy(text: Cow<'_, str>) -> Cow<'_, str> {
    // NUL is the padding of raw discs, and Ctrl-Z is how DOS tools end a file.
    let trimmed = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    if trimmed.len() == text.len() && !text.contains('\r') {
        return text;
    }
    Cow::Owned(trimmed.replace("\r\n", "\n").replace('\r', "\n"))
}

fn utf8(bytes: &[u8]) -> Result<&str, NotText> {
    str::from_utf8(bytes).map_err(|error| {
        let valid = &bytes[..error.valid_up_to()];
        let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
        let column = valid.iter().rev().take_while(|byte| **byte != b'\n').count() + 1;
        NotText { position: Some(Position::new(line, column)) }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, NotText> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return Err(NotText { position: None });
    };
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| NotText { position: None })
}

/// Decodes base64 that may be wrapped over lines or lack its padding.
pub fn decode_base64(encoded: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let mut compact = encoded.as_ref().to_vec();
    compact.retain(|byte| !byte.is_ascii_whitespace());
    LENIENT.decode(compact).ok()
}

/// Escapes control characters, so that outside text cannot forge a log line or drive a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    let mut line = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    Cow::Owned(line)
}

/// An outside value for a message: in backticks, on one line, cut when long.
pub fn quote(value: &str) -> String {
    match value.char_indices().nth(80) {
        Some((cut, _)) => format!("`{}...`", one_line(&value[..cut])),
        None => format!("`{}`", one_line(value)),
    }
}

/// A value for one segment of a URL, or one field of a form.
pub fn in_url(value: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
    utf8_percent_encode(value, UNSAFE).to_string()
}

/// The lines as a file, each with its end.
pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().map(|line| format!("{}\n", line.as_ref())).collect()
}

/// Replaces `$NAME`, `${NAME}` and `{{ NAME }}`, in upper or lower case.
pub fn fill_in(text: &str, values: &[(&str, &str)]) -> String {
    let mut text = text.to_owned();
    for (name, value) in values {
        for name in [name.to_lowercase(), name.to_uppercase()] {
            for (before, after) in [("${", "}"), ("$", ""), ("{{", "}}"), ("{{ ", " }}")] {
                text = text.replace(&format!("{before}{name}{after}"), value);
            }
        }
    }
    text
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_saved_form_gives_the_same_text() {
        let little: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
        let forms: [&[u8]; 7] = [
            "\u{feff}a: é\n".as_bytes(),
            "a: é\r".as_bytes(),
            "a: é\r\n\u{1a}".as_bytes(),
            &little,
            &little[2..],
            &big,
            &big[2..],
        ];
        for form in forms {
            assert_eq!(decode(form).unwrap(), "a: é\n", "{form:?}");
        }
    }

    #[test]
    fn other_encodings_are_refused_with_a_position() {
        let error = decode(b"a: b\nc: \xe9\n").unwrap_err();
        assert_eq!(error.position, Some(Position::new(2, 4)));
    }

    #[test]
    fn quoting_escapes_and_cuts() {
        assert_eq!(quote("a\n\u{1b}[0m"), r"`a\n\u{1b}[0m`");
        assert_eq!(quote(&"é".repeat(99)), format!("`{}...`", "é".repeat(80)));
    }
}
