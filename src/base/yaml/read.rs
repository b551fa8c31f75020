//! Builds the tree from parser events.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, Span, StrInput, StructureStyle, Tag};

use super::budget::{Budget, Size};
use super::{Entry, Node, Style, Value, lenient, slips};
use crate::base::{Position, Report, limits, quote, text};

/// Parses a YAML or JSON file. `None` means that an error was reported; no message quotes a value.
pub fn parse(bytes: &[u8], report: &mut Report) -> Option<Node> {
    parse_text(&text::read(bytes, report)?, report)
}

/// As [`parse`], for text that is already decoded.
pub fn parse_text(text: &str, report: &mut Report) -> Option<Node> {
    parse_within(text, &mut Budget::default(), report)
}

/// As [`parse_text`], for one of several documents that share their limits.
pub fn parse_within(text: &str, budget: &mut Budget, report: &mut Report) -> Option<Node> {
    if text.len() > limits::DOCUMENT_BYTES {
        report.error(None, limits::too_large().to_string());
        return None;
    }
    let mut outcome = read(text, false, budget);
    if matches!(outcome, Err(Failure::Syntax(..)))
        && let Some(respelled) = lenient::respell(text, &mut budget.reread_bytes_left)
    {
        outcome = read(&respelled, true, budget);
    }
    match outcome {
        Ok((node, found)) => {
            for problem in found.into_problems() {
                report.add(problem.severity, problem.position, problem.message).hint = problem.hint;
            }
            return Some(node);
        }
        Err(Failure::Syntax(at, _)) if slips::explain_error(text, at, report) => {}
        Err(Failure::Syntax(at, cause)) => _ = report.error(at, format!("not valid YAML or JSON: {cause}")),
        Err(Failure::Refused(at, cause)) => _ = report.error(at, cause),
    }
    None
}

fn read(text: &str, is_respelled: bool, budget: &mut Budget) -> Parsed<(Node, Report)> {
    let written_before = budget.written_values;
    let mut reader = Reader {
        text,
        is_respelled,
        events: lenient::events(text),
        read_to: 0,
        anchors: HashMap::new(),
        spent: Size::default(),
        budget,
        report: Report::new(""),
    };
    let outcome = reader.document().map(|node| (node, reader.report));
    if outcome.is_err() {
        // Nothing of it is kept. Copies stay spent, as they cost time out of all proportion to the text.
        budget.written_values = written_before;
    }
    outcome
}

enum Failure {
    Syntax(Position, String),
    Refused(Position, String),
}

type Parsed<T> = Result<T, Failure>;

/// Beyond so many warnings, more would only cost memory.
const MOST_SLIPS: usize = 100;

struct Reader<'a> {
    text: &'a str,
    is_respelled: bool,
    events: Parser<'a, StrInput<'a>>,
    /// The offset at which the last event ended.
    read_to: usize,
    anchors: HashMap<usize, (Node, Size)>,
    /// By this document, copies included.
    spent: Size,
    budget: &'a mut Budget,
    report: Report,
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
        match self.events.next().transpose() {
            Ok(event) => Ok(event),
            Err(error) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                Err(too_deep(position(error.marker())))
            }
            Err(error) => Err(Failure::Syntax(position(error.marker()), error.info().to_string())),
        }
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
        self.read_to = span.end.byte_offset().unwrap_or_default();
        self.write(Size { values: 1, bytes: event.scalar().map_or(0, |(text, _)| text.len()) }, at)?;
        if let Some(tag) = event.tag().filter(|_| self.may_warn()) {
            slips::tag(tag, span.tag_start().as_ref().map_or(at, position), &mut self.report);
        }
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                let text = if self.is_respelled { lenient::restore(&value) } else { value.into_owned() };
                if matches!(style, ScalarStyle::Plain { .. }) && self.may_warn() {
                    slips::plain_text(&text, at, &mut self.report);
                }
                scalar(text, style, tag.as_deref())
            }
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.child(depth)? {
                    items.push(item);
                }
                Value::List(items)
            }
            Event::MappingStart { style, tag, .. } => {
                let is_set = tag.as_deref().and_then(slips::standard_name).is_some_and(|name| name == "set");
                self.mapping(depth, style == StructureStyle::Flow && !is_set)?
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, depth, at)?,
            _ => Value::Null,
        };
        let node = Node { value, position: at };
        if let Some(anchor) = anchor {
            let size = self.spent.minus(before);
            self.copy(size, at)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, depth: usize, at: Position) -> Parsed<Value> {
        let unfinished = || Failure::Refused(at, "an alias refers to the value that contains it".into());
        self.copy(self.anchors.get(&anchor).ok_or_else(unfinished)?.1, at)?;
        let (node, _) = self.anchors.get(&anchor).ok_or_else(unfinished)?;
        if depth + height(node) > limits::NESTING {
            return Err(too_deep(at));
        }
        Ok(node.value.clone())
    }

    fn mapping(&mut self, depth: usize, is_in_braces: bool) -> Parsed<Value> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut index: HashMap<String, usize> = HashMap::new();
        let mut merged: Vec<Entry> = Vec::new();
        while let Some(key) = self.child(depth)? {
            let after_key = self.text.get(self.read_to..).unwrap_or_default();
            let value = self.child(depth)?.unwrap_or_default();
            let position = key.position;
            if let Some(text) = key.text()
                && is_in_braces
                && value.is_null()
                && !after_key.trim_ascii_start().starts_with(':')
                && self.may_warn()
            {
                slips::key_without_value(text, position, &mut self.report);
            }
            let key = match key.value {
                Value::Scalar(text, Style::Plain) if text == "<<" => {
                    for source in value.items() {
                        let not_a_map =
                            || Failure::Refused(source.position, "`<<` takes mappings only".into());
                        merged.extend_from_slice(source.entries().ok_or_else(not_a_map)?);
                    }
                    continue;
                }
                Value::Scalar(text, _) => text,
                Value::Null => "null".to_owned(),
                _ => {
                    return Err(Failure::Refused(
                        position,
                        "a key must be text; put `{{ ... }}` in quotes".into(),
                    ));
                }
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

    fn may_warn(&self) -> bool {
        self.report.problems().len() < MOST_SLIPS
    }

    /// Pays for what is written out in the text.
    fn write(&mut self, size: Size, at: Position) -> Parsed<()> {
        self.spend(size, at)?;
        let written = Size { values: self.budget.written_values + size.values, bytes: 0 };
        self.budget.written_values = written.within_limits().map_err(|limit| in_all(limit, at))?.values;
        Ok(())
    }

    /// Pays for a copy, before it is made.
    fn copy(&mut self, size: Size, at: Position) -> Parsed<()> {
        self.spend(size, at)?;
        self.budget.copied =
            self.budget.copied.plus(size).within_limits().map_err(|limit| in_all(limit, at))?;
        Ok(())
    }

    fn spend(&mut self, size: Size, at: Position) -> Parsed<()> {
        let refused = |limit| Failure::Refused(at, format!("{limit}, with aliases expanded"));
        self.spent = self.spent.plus(size).within_limits().map_err(refused)?;
        Ok(())
    }
}

fn scalar(text: String, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    match tag.and_then(slips::standard_name).as_deref() {
        Some("binary") => Value::Scalar(text, Style::Binary),
        Some("str" | "python/unicode") => Value::Scalar(text, Style::Quoted),
        Some("null") => Value::Null,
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

fn too_deep(at: Position) -> Failure {
    Failure::Refused(at, format!("nested deeper than the limit of {}", limits::NESTING))
}

fn in_all(limit: String, at: Position) -> Failure {
    Failure::Refused(at, format!("{limit} in all parts together, with aliases expanded"))
}

fn position(marker: &Marker) -> Position {
    Position::new(marker.line(), marker.col() + 1)
}
