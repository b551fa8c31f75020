//! The items of a cloud-config archive, and what they have in common with MIME parts.

use super::format::{self, Format};
use super::piece::Piece;
use crate::base::yaml::{self, Budget, Style, Value};
use crate::base::{Fields, Node, Position, Report, limits, text};

/// An archive's items.
pub fn archive(piece: &Piece<'_>, budget: &mut Budget, report: &mut Report) -> Vec<Piece<'static>> {
    let list = piece.text(report).and_then(|text| yaml::parse_within(&text, budget, report));
    let Some(list) = list else { return Vec::new() };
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
pub fn declared(media_type: &str, at: Position, report: &mut Report) -> Option<Option<Format>> {
    let unknown = |fix| report.warn(at, "this part has an unknown type, and was ignored").hint(fix);
    Format::of_media_type(media_type).map_err(unknown).ok()
}

pub fn too_many_parts() -> String {
    format!("more than the limit of {} parts", limits::PARTS)
}
