//! Splits the two wrappers that hold several parts: MIME messages and cloud-config archives.

use std::borrow::Cow;

use mailparse::body::Body;
use mailparse::{MailHeaderMap, ParsedMail};

use super::format::{self, Format};
use super::piece::{Piece, count_lines};
use crate::base::yaml::{self, Style, Value};
use crate::base::{Fields, Node, Position, Report, gzip, limits, text};

/// A message's parts, nested ones included. A message that is cut off has none.
pub fn message(piece: &Piece<'_>, report: &mut Report) -> Vec<Piece<'static>> {
    // Binary parts must stay as they are, so only UTF-16 is decoded.
    let whole = match text::decode(&piece.bytes) {
        Ok(text) if piece.bytes.iter().take(4).any(|byte| *byte == 0) => Cow::Owned(text.as_bytes().to_vec()),
        _ => Cow::Borrowed(piece.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&piece.bytes)),
    };
    if whole.windows(3).filter(|bytes| bytes == b"\n--").count() > 64 * limits::PARTS {
        report.error(None, too_many_parts());
        return Vec::new();
    }
    // The library's own messages may quote the data.
    let Ok(mail) = mailparse::parse_mail(whole.trim_ascii_start()) else {
        report.error(Position::START, "not a valid MIME message").hint("check the headers of each part");
        return Vec::new();
    };
    let is_multipart = |part: &&ParsedMail<'_>| part.ctype.mimetype.starts_with("multipart/");
    let ends_in_headers = mail.get_headers().get_raw_bytes().len() == mail.raw_bytes.len();
    if ends_in_headers || !mail.parts().filter(is_multipart).all(is_closed) {
        let end = Position { line: count_lines(whole.trim_ascii_end()).saturating_add(1), column: 1 };
        report
            .error(end, "the multipart message is cut off, so none of it was used")
            .hint("it must end with `--`, its boundary and `--`");
        return Vec::new();
    }
    if mail.parts().count() > limits::PARTS {
        report.error(None, too_many_parts());
        return Vec::new();
    }

    let (mut counted, mut lines) = (0, 0);
    let mut lines_before = |inner: &[u8]| {
        let offset = inner.as_ptr().addr().saturating_sub(whole.as_ptr().addr()).clamp(counted, whole.len());
        lines += count_lines(&whole[std::mem::replace(&mut counted, offset)..offset]);
        lines
    };
    let mut pieces = Vec::new();
    for (index, part) in mail.parts().filter(|part| !is_multipart(part)).enumerate() {
        let at = Position { line: lines_before(part.raw_bytes) + 1, column: 1 };
        let Some(declared) = declared(&part.ctype.mimetype, at, report) else { continue };
        let Ok(body) = part.get_body_raw() else {
            report.error(at, "this part does not match its `Content-Transfer-Encoding`");
            continue;
        };
        let mut inner = piece.inner(piece.part_name(index + 1), body);
        if let Body::SevenBit(plain) | Body::EightBit(plain) = part.get_body_encoded()
            && !gzip::is_packed(plain.get_raw())
        {
            inner.file.clone_from(&piece.file);
            inner.lines.before = piece.lines.before + lines_before(plain.get_raw());
        }
        let header = |name: &str| part.headers.get_first_value(name);
        let file_name = part.get_content_disposition().params.remove("filename");
        pieces.push(Piece {
            declared,
            file_name: file_name.or_else(|| part.ctype.params.get("name").cloned()),
            merge_type: header("Merge-Type").or_else(|| header("X-Merge-Type")),
            ..inner
        });
    }
    pieces
}

fn is_closed(multipart: &ParsedMail<'_>) -> bool {
    let Some(boundary) = multipart.ctype.params.get("boundary") else { return false };
    let last = format!("--{boundary}--");
    !multipart.subparts.is_empty()
        && multipart.raw_bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(last.as_bytes()))
}

/// An archive's items.
pub fn archive(piece: &Piece<'_>, report: &mut Report) -> Vec<Piece<'static>> {
    let Some(list) = yaml::parse(&piece.bytes, report) else { return Vec::new() };
    if list.list().is_none() && !list.is_null() {
        report.error(list.position, format!("an archive must be a list, not {}", list.kind()));
        return Vec::new();
    }
    if list.items().count() > limits::PARTS {
        report.error(None, too_many_parts());
        return Vec::new();
    }
    let items = list.items().enumerate();
    items.filter_map(|(index, item)| archive_item(piece, index + 1, item, report)).collect()
}

fn archive_item(
    piece: &Piece<'_>,
    number: usize,
    item: &Node,
    report: &mut Report,
) -> Option<Piece<'static>> {
    let mut inner = piece.inner(piece.part_name(number), Vec::new());
    let mut content = Some(item);
    if let Some(mut fields) = Fields::of(item) {
        content = fields.take("content");
        let media_type = fields.take("type");
        let mut text = |key| fields.take(key).and_then(Node::text).map(str::to_owned);
        inner.file_name = text("filename");
        inner.merge_type = text("merge-type").or_else(|| text("x-merge-type"));
        fields.finish_discreetly("", report);
        if let Some(node) = media_type {
            inner.declared = declared(node.text().unwrap_or(node.kind()), node.position, report)?;
        }
    }
    let bytes = match content.map(|node| &node.value) {
        Some(Value::Scalar(encoded, Style::Binary)) => text::decode_base64(encoded),
        Some(Value::Scalar(text, _)) => Some(text.clone().into_bytes()),
        _ => None,
    };
    let Some(bytes) = bytes else {
        report
            .error(item.position, "an archive's item needs text as its `content`")
            .hint("write `content: |`");
        return None;
    };
    if inner.declared.is_none() && Format::of(&bytes).is_none() && !format::is_packed(&bytes) {
        inner.declared = Some(Format::CloudConfig);
    }
    Some(Piece { bytes: bytes.into(), ..inner })
}

/// `None` if the part is to be skipped.
fn declared(media_type: &str, at: Position, report: &mut Report) -> Option<Option<Format>> {
    let unknown = |fix| report.warn(at, "this part has an unknown type, and was ignored").hint(fix);
    Format::of_media_type(media_type).map_err(unknown).ok()
}

pub fn too_many_parts() -> String {
    format!("more than the limit of {} parts", limits::PARTS)
}
