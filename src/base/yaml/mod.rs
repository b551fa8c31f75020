//! YAML and JSON as a tree that keeps each scalar's text and position.
//!
//! YAML 1.1 reads `52:54:00:12:07:33` as a number and `no` as false. Here a
//! scalar stays text until the code that knows its field asks for a type.

mod budget;
mod fields;
mod lenient;
mod read;
mod slips;
#[cfg(test)]
mod tests;
mod write;

use serde_json::Value as Json;

pub use budget::Budget;
pub use fields::{Fields, UNSUPPORTED, is_word};
pub use read::{parse, parse_text, parse_within};
pub use write::write;

use crate::base::Position;

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub position: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Scalar(String, Style),
    List(Vec<Node>),
    /// In document order, with merge keys resolved and each key once.
    Map(Vec<Entry>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Unquoted: YAML 1.1 might take it for a number or a boolean.
    Plain,
    /// Quoted, a block, or tagged `!!str`.
    Quoted,
    /// Tagged `!!binary`: the text is base64.
    Binary,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// Where the key is.
    pub position: Position,
    pub value: Node,
}

// Equality is about content, so positions are left out.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.value == other.value
    }
}

impl Entry {
    /// The line as it was written, for unquoted text that YAML split at a `: ` in it.
    pub fn rejoined(&self) -> String {
        format!("{}: {}", self.key, self.value.text().unwrap_or_default()).trim_end().to_owned()
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::NULL
    }
}

impl Node {
    pub const NULL: Self = Self { value: Value::Null, position: Position::START };

    /// A text value that came from somewhere other than a YAML document.
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { value: Value::Scalar(text.into(), Style::Quoted), position: Position::START }
    }

    pub fn is_null(&self) -> bool {
        self.value == Value::Null
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// Any usual spelling of true or false, quoted or not.
    pub fn boolean(&self) -> Option<bool> {
        parse_boolean(self.text()?)
    }

    /// A decimal or `0x` number that fits `T`, quoted or not. `1500.0` counts.
    pub fn integer<T: TryFrom<i64>>(&self) -> Option<T> {
        let text = self.text()?.trim();
        let number = match text.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => text.strip_suffix(".0").unwrap_or(text).parse(),
        };
        T::try_from(number.ok()?).ok()
    }

    pub fn list(&self) -> Option<&[Node]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    /// A list's items other than nulls; any other value counts as a list of one.
    pub fn items(&self) -> impl Iterator<Item = &Node> {
        self.list().unwrap_or(std::slice::from_ref(self)).iter().filter(|item| !item.is_null())
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// A mapping's member, with null as absent. The exact key wins; otherwise
    /// letter case and `-` against `_` make no difference.
    pub fn get(&self, key: &str) -> Option<&Node> {
        find(self.entries()?, key).map(|entry| &entry.value)
    }

    /// The member at a dotted path.
    pub fn at(&self, path: &str) -> Option<&Node> {
        path.split('.').try_fold(self, Node::get)
    }

    /// Services write an absent value as the empty string.
    pub fn text_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.text().filter(|text| !text.is_empty())
    }

    pub fn items_at<'a>(&'a self, path: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.at(path).into_iter().flat_map(Node::items)
    }

    pub fn is_true_at(&self, path: &str) -> bool {
        self.at(path).and_then(Node::boolean) == Some(true)
    }

    /// Sets a member, making this node a mapping if it is none.
    pub fn set(&mut self, key: &str, value: Node) {
        let entry = Entry { key: key.to_owned(), position: value.position, value };
        match &mut self.value {
            Value::Map(entries) => match entries.iter_mut().find(|old| old.key == key) {
                Some(old) => *old = entry,
                None => entries.push(entry),
            },
            other => *other = Value::Map(vec![entry]),
        }
    }

    /// Types an unquoted scalar only where that loses nothing: `7` and `true`, but not `007` or `1.10`.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Scalar(text, Style::Plain) => match text.as_str() {
                "true" | "True" | "TRUE" => Json::Bool(true),
                "false" | "False" | "FALSE" => Json::Bool(false),
                _ => match text.parse::<serde_json::Number>() {
                    Ok(number) if number.to_string() == *text => Json::Number(number),
                    _ => Json::String(text.clone()),
                },
            },
            Value::Scalar(text, _) => Json::String(text.clone()),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
            }
        }
    }

    /// What this is, for a message that must not quote it.
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "nothing",
            Value::Scalar(..) => "text",
            Value::List(_) => "a list",
            Value::Map(_) => "a mapping",
        }
    }
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn find<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    let set = || entries.iter().filter(|entry| !entry.value.is_null());
    set().find(|entry| entry.key == key).or_else(|| set().find(|entry| same_key(&entry.key, key)))
}

/// For a look at a document whose problems are reported elsewhere, or do not matter.
pub fn parse_or_null(bytes: &[u8]) -> Node {
    parse(bytes, &mut crate::base::Report::new("")).unwrap_or_default()
}

/// Whether two keys differ only in letter case or in `-` against `_`.
pub fn same_key(left: &str, right: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    left.trim().bytes().map(fold).eq(right.bytes().map(fold))
}
