//! Builds the tree from parser events. This is the only code that names the YAML library.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, Span, StrInput, Tag};

use super::{Entry, Node, Style, Value};
use crate::base::{Position, Report, limits, quote, text};

/// Parses a YAML or JSON file. `None` means that an error was reported; no message quotes a value.
pub fn parse(bytes: &[u8], report: &mut Report) -> Option<Node> {
    match text::decode(bytes) {
        Ok(text) => parse_text(&text, report),
        Err(error) => {
            report.error(error.position, error.to_string()).hint("save the file as UTF-8");
            None
        }
    }
}

/// As [`parse`], for text that is already decoded.
pub fn parse_text(text: &str, report: &mut Report) -> Option<Node> {
    if text.len() > limits::DOCUMENT_BYTES {
        report.error(None, limits::too_large().to_string());
        return None;
    }
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    let mut reader = Reader {
        events: Parser::new_from_str_with_options(text, options),
        anchors: HashMap::new(),
        spent: Size::default(),
        report,
    };
    reader.document().map_err(|(position, message)| report.error(position, message)).ok()
}

type Parsed<T> = Result<T, (Position, String)>;

#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Node, Size)>,
    spent: Size,
    report: &'a mut Report,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Parsed<Node> {
        let mut first = Node::default();
        while let Some((event, span)) = self.next()? {
            if !event.is_node() {
                continue;
            }
            let node = self.node(event, span, 0)?;
            if first.is_null() {
                first = node;
            } else if !node.is_null() {
                self.report
                    .warn(node.position, "a second YAML document was ignored")
                    .hint("remove the `---` line before it");
            }
        }
        Ok(first)
    }

    fn next(&mut self) -> Parsed<Option<(Event<'a>, Span)>> {
        for event in self.events.by_ref() {
            match event {
                Ok((Event::Comment { .. }, _)) => {}
                Ok(event) => return Ok(Some(event)),
                Err(error) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                    return Err(too_deep(position(error.marker())));
                }
                Err(error) => {
                    let message = format!("not valid YAML or JSON: {}", error.info());
                    return Err((position(error.marker()), message));
                }
            }
        }
        Ok(None)
    }

    /// The next member of a list or mapping, or `None` at its end.
    fn child(&mut self, depth: usize) -> Parsed<Option<Node>> {
        match self.next()? {
            None | Some((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _)) => Ok(None),
            Some((event, span)) => self.node(event, span, depth + 1).map(Some),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Parsed<Node> {
        let at = position(&span.start);
        if depth > limits::NESTING {
            return Err(too_deep(at));
        }
        let before = self.spent;
        let anchor = event.anchor_id();
        self.spend(Size { values: 1, bytes: 0 }, at)?;
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.spend(Size { values: 0, bytes: value.len() }, at)?;
                scalar(value.into_owned(), style, tag.as_deref())
            }
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.child(depth)? {
                    items.push(item);
                }
                Value::List(items)
            }
            Event::MappingStart { .. } => self.mapping(depth)?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, depth, at)?,
            _ => Value::Null,
        };
        let node = Node { value, position: at };
        if let Some(anchor) = anchor {
            let size =
                Size { values: self.spent.values - before.values, bytes: self.spent.bytes - before.bytes };
            self.spend(size, at)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, depth: usize, at: Position) -> Parsed<Value> {
        let Some((node, size)) = self.anchors.get(&anchor) else {
            return Err((at, "an alias refers to the value that contains it".into()));
        };
        if depth + height(node) > limits::NESTING {
            return Err(too_deep(at));
        }
        let (value, size) = (node.value.clone(), *size);
        self.spend(size, at)?;
        Ok(value)
    }

    fn mapping(&mut self, depth: usize) -> Parsed<Value> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut index: HashMap<String, usize> = HashMap::new();
        let mut merged: Vec<Entry> = Vec::new();
        while let Some(key) = self.child(depth)? {
            let value = self.child(depth)?.unwrap_or_default();
            let position = key.position;
            let key = match key.value {
                Value::Scalar(text, Style::Plain) if text == "<<" => {
                    for source in value.items() {
                        let not_a_map = || (source.position, "`<<` takes mappings only".to_owned());
                        merged.extend_from_slice(source.entries().ok_or_else(not_a_map)?);
                    }
                    continue;
                }
                Value::Scalar(text, _) => text,
                Value::Null => "null".to_owned(),
                _ => return Err((position, "a key must be text; put `{{ ... }}` in quotes".into())),
            };
            let entry = Entry { key, position, value };
            match index.get(&entry.key) {
                Some(&earlier) => {
                    if entries[earlier] != entry && !entries[earlier].value.is_null() {
                        let (key, line) = (quote(&entry.key), entries[earlier].position.line);
                        let message = format!("{key} is repeated; its value on line {line} was ignored");
                        self.report.warn(position, message);
                    }
                    entries[earlier] = entry;
                }
                None => {
                    index.insert(entry.key.clone(), entries.len());
                    entries.push(entry);
                }
            }
        }
        merged.retain(|entry| index.insert(entry.key.clone(), 0).is_none());
        entries.append(&mut merged);
        Ok(Value::Map(entries))
    }

    fn spend(&mut self, size: Size, at: Position) -> Parsed<()> {
        self.spent.values += size.values;
        self.spent.bytes += size.bytes;
        if self.spent.values > limits::VALUES {
            let message = format!("more than the limit of {} values, with aliases expanded", limits::VALUES);
            return Err((at, message));
        }
        if self.spent.bytes > limits::DOCUMENT_BYTES {
            return Err((at, format!("{}, with aliases expanded", limits::too_large())));
        }
        Ok(())
    }
}

fn scalar(text: String, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    match tag.map(Tag::suffix) {
        Some("binary") => Value::Scalar(text, Style::Binary),
        Some("str") => Value::Scalar(text, Style::Quoted),
        _ if !matches!(style, ScalarStyle::Plain { .. }) => Value::Scalar(text, Style::Quoted),
        _ if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL") => Value::Null,
        _ => Value::Scalar(text, Style::Plain),
    }
}

fn height(node: &Node) -> usize {
    let tallest = match &node.value {
        Value::List(items) => items.iter().map(height).max(),
        Value::Map(entries) => entries.iter().map(|entry| height(&entry.value)).max(),
        _ => None,
    };
    tallest.map_or(0, |height| height + 1)
}

fn too_deep(at: Position) -> (Position, String) {
    (at, format!("nested deeper than the limit of {}", limits::NESTING))
}

fn position(marker: &Marker) -> Position {
    Position::new(marker.line(), marker.col() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Option<Node>, Vec<String>) {
        let mut report = Report::new("f");
        let node = parse(text.as_bytes(), &mut report);
        (node, report.problems().iter().map(ToString::to_string).collect())
    }

    fn clean(text: &str) -> Node {
        let (node, problems) = read(text);
        assert_eq!(problems, [""; 0]);
        node.unwrap()
    }

    #[test]
    fn scalars_keep_their_text() {
        for text in ["52:54:00:12:07:33", "0644", "1.10", "no", "12e4567", "2024-01-01"] {
            assert_eq!(clean(&format!("a: {text}")).get("a").unwrap().text(), Some(text));
        }
    }

    #[test]
    fn json_is_read_with_tabs_and_its_own_escapes() {
        let node = clean("{\n\t\"a\":\t\"x\\/\\ud83d\\ude00\",\n\t\"b\":null}");
        assert_eq!(node.get("a").unwrap().text(), Some("x/😀"));
        assert_eq!(node.get("b"), None);
    }

    #[test]
    fn empty_files_are_null() {
        for text in ["", "\n", "# only a comment", "---\n"] {
            assert!(clean(text).is_null(), "{text:?}");
        }
    }

    #[test]
    fn own_keys_beat_merged_ones() {
        let node = clean("base: &b {x: 1, y: 2}\nchild: {y: 3, <<: *b}");
        assert_eq!(node.get("child"), Some(&clean("{y: 3, x: 1}")));
    }

    #[test]
    fn the_last_of_a_repeated_key_wins_with_a_warning() {
        let (node, problems) = read("a: 1\nb: 2\na: 3\nb: 2\n");
        assert_eq!(node.unwrap().get("a").unwrap().integer(), Some(3));
        assert_eq!(problems, ["f:3:1: `a` is repeated; its value on line 1 was ignored"]);
    }

    #[test]
    fn a_syntax_error_gives_a_position_and_no_value() {
        let (node, problems) = read("a: 1\npassword: \"hunter2\n");
        assert!(node.is_none());
        assert!(problems[0].starts_with("f:2:11: not valid YAML"), "{problems:?}");
        assert!(!problems[0].contains("hunter2"));
    }

    #[test]
    fn bombs_are_refused_by_name() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
        let mut tower = "a0: &a0 [x]\n".to_owned();
        for n in 1..200 {
            bomb += &format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
            tower += &format!("a{n}: &a{n} [*a{}]\n", n - 1);
        }
        assert!(read(&bomb).1[0].contains("limit of 1000000 values"));
        assert!(read(&tower).1[0].contains("limit of 128"));
        assert!(read(&"- ".repeat(200)).1[0].contains("limit of 128"));
        assert!(read(&"[".repeat(100_000)).1[0].contains("limit of 128"));
        assert!(read("&a [*a]").1[0].contains("alias"));
    }
}
