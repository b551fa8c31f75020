//! Splits a MIME message as Python's `email` does, which forgives much in one that was typed by hand.
//! The library reads headers and encodings; its own splitting is stricter, and drops parts in silence.

use std::borrow::Cow;

use mailparse::body::Body;
use mailparse::{MailHeader, MailHeaderMap, ParsedContentType};

use super::format::Format;
use super::parts::{declared, too_many_parts};
use super::piece::{Piece, count_lines};
use crate::base::{Position, Report, gzip, limits, text};

/// The most messages within one another. Each level reads what it holds once more.
const NESTING: usize = 16;

/// A message's parts, nested ones included.
pub fn parts(piece: &Piece<'_>, report: &mut Report) -> Vec<Piece<'static>> {
    // Binary parts must stay as they are, so only UTF-16 is decoded.
    let whole = match text::decode(&piece.bytes) {
        Ok(text) if piece.bytes.iter().take(4).any(|byte| *byte == 0) => Cow::Owned(text.as_bytes().to_vec()),
        _ => Cow::Borrowed(piece.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&piece.bytes)),
    };
    let mut reader = Reader { piece, whole: &whole, counted: (0, 0), seen: 0, found: Vec::new(), report };
    match reader.entity(whole.trim_ascii_start(), 0) {
        Ok(()) => reader.found,
        Err(limit) => {
            report.error(None, limit);
            Vec::new()
        }
    }
}

struct Reader<'a> {
    piece: &'a Piece<'a>,
    whole: &'a [u8],
    /// An offset in `whole`, and the lines before it.
    counted: (usize, u32),
    seen: usize,
    found: Vec<Piece<'static>>,
    report: &'a mut Report,
}

impl Reader<'_> {
    /// Reads headers and what they describe. The error is a limit that was passed.
    fn entity(&mut self, bytes: &[u8], depth: usize) -> Result<(), String> {
        self.seen += 1;
        if self.seen > limits::PARTS {
            return Err(too_many_parts());
        }
        if depth > NESTING {
            return Err(format!("MIME messages are nested deeper than the limit of {NESTING}"));
        }
        let (at, (head, body)) = (self.position(bytes), split_head(bytes));
        // The library's own messages may quote the data.
        let Ok((headers, _)) = mailparse::parse_headers(head) else {
            self.report.error(at, "not a valid MIME message").hint("check the headers of each part");
            return Ok(());
        };
        let kind = headers.get_first_value("Content-Type").unwrap_or_default();
        let kind = mailparse::parse_content_type(&kind);
        if kind.mimetype.starts_with("multipart/") {
            return self.multipart(&kind, body, at, depth);
        }
        if kind.mimetype == "message/rfc822" {
            return self.entity(body, depth + 1);
        }
        if depth == 0 && body.is_empty() {
            self.report.error(at, "the MIME message has nothing but headers");
        } else {
            self.leaf(&headers, &kind, body, at);
        }
        Ok(())
    }

    fn multipart(
        &mut self,
        kind: &ParsedContentType,
        body: &[u8],
        at: Position,
        depth: usize,
    ) -> Result<(), String> {
        let boundary = kind.params.get("boundary").map(|boundary| boundary.trim_end().as_bytes());
        // `start` is where the current part, or else the text before the first, begins.
        let (mut start, mut end, mut has_parts) = (0, 0, false);
        for line in body.split_inclusive(|byte| *byte == b'\n') {
            let stretch = &body[start..end];
            end += line.len();
            let rest =
                boundary.and_then(|name| line.trim_ascii_end().strip_prefix(b"--")?.strip_prefix(name));
            let Some(rest @ (b"" | b"--")) = rest else { continue };
            if has_parts {
                self.entity(without_line_end(stretch), depth + 1)?;
            } else if rest.is_empty() {
                self.outside_parts(stretch);
            } else {
                break;
            }
            (start, has_parts) = (end, true);
            if !rest.is_empty() {
                self.outside_parts(&body[end..]);
                return Ok(());
            }
        }
        if !has_parts {
            self.report
                .error(at, "this multipart message has no parts")
                .hint("start each with a line of `--` and the `boundary` that `Content-Type` names");
            return Ok(());
        }
        self.report.note(at, "this message has no closing boundary, so its last part runs to the end");
        self.entity(without_line_end(&body[start..]), depth + 1)
    }

    /// A remark for old mail readers is usual here, but a part that lost its boundary is a mistake.
    fn outside_parts(&mut self, stretch: &[u8]) {
        if Format::of(stretch).is_some() {
            let at = self.position(stretch.trim_ascii_start());
            self.report
                .warn(at, "this is outside the message's parts, and was ignored")
                .hint("check the boundaries");
        }
    }

    fn leaf(&mut self, headers: &[MailHeader<'_>], kind: &ParsedContentType, body: &[u8], at: Position) {
        let Some(declared) = declared(&kind.mimetype, at, self.report) else { return };
        let header = |name: &str| headers.get_first_value(name);
        let encoding = header("Content-Transfer-Encoding").map(|name| name.trim().to_ascii_lowercase());
        let decoded = match Body::new(body, kind, &encoding) {
            Body::Base64(_) => text::decode_base64(body).map(Cow::Owned),
            Body::QuotedPrintable(encoded) => {
                encoded.get_decoded().ok().map(|bytes| Cow::Owned(unix_lines(&bytes, body)))
            }
            _ => Some(Cow::Borrowed(body)),
        };
        let Some(decoded) = decoded else {
            self.report.error(at, "this part does not match its `Content-Transfer-Encoding`");
            return;
        };
        let has_lines_of_file = matches!(decoded, Cow::Borrowed(_)) && !gzip::is_packed(body);
        let mut inner = self.piece.inner(self.piece.part_name(self.found.len() + 1), decoded.into_owned());
        if has_lines_of_file {
            inner.file.clone_from(&self.piece.file);
            inner.lines.before = self.piece.lines.before + self.position(body).line - 1;
        }
        let disposition = header("Content-Disposition").unwrap_or_default();
        let file_name = mailparse::parse_content_disposition(&disposition).params.remove("filename");
        self.found.push(Piece {
            declared,
            file_name: file_name.or_else(|| kind.params.get("name").cloned()),
            merge_type: header("Merge-Type").or_else(|| header("X-Merge-Type")),
            ..inner
        });
    }

    /// Where a slice of the message starts. It counts on from the last one asked for.
    fn position(&mut self, inner: &[u8]) -> Position {
        let (counted, lines) = self.counted;
        let offset = inner.as_ptr().addr().saturating_sub(self.whole.as_ptr().addr());
        let offset = offset.clamp(counted, self.whole.len());
        self.counted = (offset, lines + count_lines(&self.whole[counted..offset]));
        Position { line: self.counted.1 + 1, column: 1 }
    }
}

/// Headers end at a blank line, or at the first line that is no header.
fn split_head(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n').peekable();
    // A mailbox's first line.
    let start = lines.next_if(|line| line.starts_with(b"From ")).map_or(0, <[u8]>::len);
    let mut end = start;
    for line in lines {
        if without_line_end(line).is_empty() {
            return (&bytes[start..end], &bytes[end + line.len()..]);
        }
        let name = line.iter().position(|byte| *byte == b':').map(|colon| &line[..colon]);
        let is_header =
            name.is_some_and(|name| name.iter().all(u8::is_ascii_graphic)) && !line.starts_with(b"--");
        let continues = end > start && matches!(line, [b' ' | b'\t', ..]);
        if !is_header && !continues {
            break;
        }
        end += line.len();
    }
    (&bytes[start..end], &bytes[end..])
}

/// The line end before a boundary belongs to the boundary.
fn without_line_end(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n")).unwrap_or(bytes)
}

/// The library's decoder ends every line with CRLF, whatever the encoded text had.
fn unix_lines(decoded: &[u8], encoded: &[u8]) -> Vec<u8> {
    if encoded.contains(&b'\r') { decoded.to_vec() } else { super::script::without_carriage_returns(decoded) }
}
