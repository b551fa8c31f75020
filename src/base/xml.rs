//! XML as platforms write it. Elements are found by local name, since prefixes and namespaces vary.

use anyhow::Result;
use roxmltree::{Document, Error, Node, ParsingOptions, TextPos};

use crate::base::{Position, limits, text};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// Why a document cannot be read. It never quotes the document, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("{cause}{}", position.map(|at| format!(" at line {}, column {}", at.line, at.column)).unwrap_or_default())]
pub struct Malformed {
    pub position: Option<Position>,
    pub cause: String,
}

/// Parses a document and hands its root element to `read`. Its own errors are [`Malformed`].
pub fn read<T>(bytes: &[u8], read: impl FnOnce(Node<'_, '_>) -> Result<T>) -> Result<T> {
    let text = text::decode(bytes)
        .map_err(|error| Malformed { position: error.position, cause: error.to_string() })?;
    let options = ParsingOptions { nodes_limit: limits::VALUES as u32, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options).map_err(|error| explain(&error, &text))?;
    let too_deep = |node: &Node| node.is_element() && node.ancestors().nth(limits::NESTING + 1).is_some();
    if let Some(node) = document.descendants().find(too_deep) {
        let cause = format!("XML nested deeper than the limit of {}", limits::NESTING);
        return Err(Malformed { position: Some(position(node)), cause }.into());
    }
    read(document.root_element())
}

/// The child elements of this name.
pub fn children<'a, 'input>(node: Node<'a, 'input>, name: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.is_element() && child.tag_name().name() == name)
}

/// The element at a path such as `A/B/C`, taking the first of each name.
pub fn child<'a, 'input>(node: Node<'a, 'input>, path: &str) -> Option<Node<'a, 'input>> {
    path.split('/').filter(|name| !name.is_empty()).try_fold(node, |node, name| children(node, name).next())
}

/// The trimmed text at a path; `None` if it is absent, empty or nil.
pub fn text<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    untrimmed_text(node, path).map(str::trim)
}

/// As [`text()`], but keeps the white space around the value.
pub fn untrimmed_text<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    let element = child(node, path)?;
    if matches!(element.attribute((SCHEMA_INSTANCE, "nil")), Some("true" | "1")) {
        return None;
    }
    element
        .children()
        .filter(Node::is_text)
        .filter_map(|part| part.text())
        .find(|part| !part.trim().is_empty())
}

/// Where a node starts. It scans the document up to there, so it is for messages only.
pub fn position(node: Node) -> Position {
    from_text_position(node.document().text_pos_at(node.range().start))
}

/// Text for an element or a quoted attribute, without the characters that XML forbids.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&apos;"),
            '\t' | '\n' | '\r' => escaped.push(c),
            '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => {}
            _ => escaped.push(c),
        }
    }
    escaped
}

fn from_text_position(at: TextPos) -> Position {
    Position { line: at.row, column: at.col }
}

fn explain(error: &Error, text: &str) -> Malformed {
    let here = Some(from_text_position(error.pos()));
    let (position, cause) = match error {
        Error::NodesLimitReached => {
            let cause = format!("more XML nodes than the limit of {}", limits::VALUES);
            return Malformed { position: None, cause };
        }
        Error::NoRootNode => (None, "there is no element"),
        Error::DtdDetected => (None, "a DTD is not accepted"),
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => (Some(end_of(text)), "it is cut short"),
        Error::UnexpectedCloseTag(..) => (here, "a closing tag that does not match"),
        Error::UnknownNamespace(..) => (here, "an undeclared prefix"),
        Error::UnknownEntityReference(..) | Error::MalformedEntityReference(_) => (here, "an unescaped `&`"),
        Error::DuplicatedAttribute(..) | Error::DuplicatedNamespace(..) => (here, "a repeated attribute"),
        Error::NonXmlChar(..) => (here, "a forbidden character"),
        _ => (here, "unexpected text"),
    };
    Malformed { position, cause: format!("malformed XML: {cause}") }
}

fn end_of(text: &str) -> Position {
    Position::new(text.split('\n').count(), text.chars().rev().take_while(|c| *c != '\n').count() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(document: impl AsRef<[u8]>, path: &str) -> Option<String> {
        read(document.as_ref(), |root| Ok(text(root, path).map(str::to_owned))).unwrap()
    }

    fn refusal(document: &str) -> String {
        format!("{:#}", read(document.as_bytes(), |_| Ok(())).unwrap_err())
    }

    #[test]
    fn values_are_found_whatever_the_prefix() {
        let document = format!(
            "<R xmlns='urn:a' xmlns:p='urn:b' xmlns:i='{SCHEMA_INSTANCE}'><p:A>\
             <B> <!-- c --> x &amp; <![CDATA[<y>]]> </B><Empty> </Empty><Nil i:nil='true'>z</Nil></p:A></R>"
        );
        assert_eq!(value(&document, "A/B").unwrap(), "x & <y>");
        for path in ["A/Empty", "A/Nil", "A/Absent", "B"] {
            assert_eq!(value(&document, path), None, "{path}");
        }
    }

    #[test]
    fn utf16_is_read() {
        let document = "\u{feff}<?xml version='1.0' encoding='utf-16'?>\r\n<R><A>é</A></R>";
        let bytes: Vec<u8> = document.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(value(bytes, "A").unwrap(), "é");
    }

    #[test]
    fn errors_give_a_position_and_no_content() {
        assert_eq!(refusal("<R>\n a&hunter2;</R>"), "malformed XML: an unescaped `&` at line 2, column 3");
        assert_eq!(refusal("<R>\n<A>"), "malformed XML: it is cut short at line 2, column 4");
        for document in
            ["<R>a<hunter2></R>", "<R><hunter2:a/></R>", "hunter2", "<!DOCTYPE R [<!ENTITY hunter2 ''>]><R/>"]
        {
            assert!(!refusal(document).contains("hunter2"), "{document}");
        }
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
        assert_eq!(value(nested(limits::NESTING), "a"), None);
        for depth in [limits::NESTING + 1, 50_000] {
            assert!(refusal(&nested(depth)).contains("limit of 128"));
        }
    }

    #[test]
    fn escaped_text_stays_text() {
        let escaped = escape("</A>&\"'\0\u{1b}\u{ffff}]]>é");
        assert_eq!(value(format!("<R a='{escaped}'><A>{escaped}</A></R>"), "A").unwrap(), "</A>&\"']]>é");
    }
}
