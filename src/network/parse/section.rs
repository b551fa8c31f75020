//! One mapping of the input, read key by key into typed values.

use super::value::Value;
use crate::base::yaml::Entry;
use crate::base::{Fields, Node, Position, Report, Severity, quote};
use crate::network::model::{Dns, Expected};

pub struct Section<'a, 'r> {
    mapping: &'a Node,
    fields: Fields<'a>,
    path: String,
    pub position: Position,
    pub report: &'r mut Report,
    /// The caller has dealt with the remaining keys itself.
    drained: bool,
}

impl<'a> Section<'a, '_> {
    /// Runs `read` on a mapping, then warns about the keys that it did not ask for.
    pub fn read<T>(
        node: &'a Node,
        path: impl Into<String>,
        report: &mut Report,
        read: impl FnOnce(&mut Section<'a, '_>) -> Option<T>,
    ) -> Option<T> {
        let path = path.into();
        let Some(fields) = Fields::of(node) else {
            report.error(node.position, cannot_be(&path, node)).hint("expected a mapping");
            return None;
        };
        let mut section =
            Section { mapping: node, fields, path, position: node.position, report, drained: false };
        let result = read(&mut section);
        // When reading stopped early, the keys left over are not unknown.
        if result.is_some() && !section.drained {
            match may_hold_secrets(&section.path) {
                true => section.fields.finish_discreetly(&section.path, section.report),
                false => section.fields.finish(&section.path, section.report),
            }
        }
        result
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Runs `read`, whose errors spoil only the interface that this mapping names under `key`.
    pub fn about<T>(&mut self, key: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let (earlier, name) = (self.report.problems().len(), self.peek(key).and_then(Node::text));
        let result = read(self);
        self.report.blame(earlier, name.unwrap_or_default().trim());
        result
    }

    pub fn path_to(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    /// A key's value. Templates leave `""` where there is none.
    pub fn node(&mut self, key: &'static str) -> Option<&'a Node> {
        self.fields.take(key).filter(|node| !is_blank(node))
    }

    /// A key's value, which does not count as handled.
    pub fn peek(&self, key: &str) -> Option<&'a Node> {
        self.mapping.get(key).filter(|node| !is_blank(node))
    }

    /// The first of several names for one key that is present.
    pub fn first_of(&mut self, keys: &[&'static str]) -> Option<(&'static str, &'a Node)> {
        keys.iter().find_map(|key| Some((*key, self.node(key)?)))
    }

    pub fn ignore(&mut self, keys: &[&'static str]) {
        self.fields.ignore(keys);
    }

    /// The keys not asked for so far. The caller must apply or report each one.
    pub fn drain(&mut self) -> Vec<&'a Entry> {
        self.drained = true;
        self.fields.rest().collect()
    }

    /// A value without which the result would be wrong: a bad one is an error.
    pub fn get<T: Value>(&mut self, key: &'static str) -> Option<T> {
        let node = self.node(key)?;
        self.convert(key, node, Severity::Error)
    }

    /// A value that the network works without: a bad one is a warning.
    pub fn optional<T: Value>(&mut self, key: &'static str) -> Option<T> {
        let node = self.node(key)?;
        self.convert(key, node, Severity::Warning)
    }

    pub fn require<T: Value>(&mut self, key: &'static str) -> Option<T> {
        self.require_any(&[key])
    }

    pub fn require_any<T: Value>(&mut self, keys: &[&'static str]) -> Option<T> {
        let Some((key, node)) = self.first_of(keys) else {
            let message = format!("{} is missing", quote(&self.path_to(keys.first()?)));
            self.report.error(self.position, message);
            return None;
        };
        self.convert(key, node, Severity::Error)
    }

    /// A list, or one value on its own.
    pub fn list<T: Value>(&mut self, key: &'static str) -> Vec<T> {
        self.items(key).into_iter().filter_map(|item| self.convert(key, item, Severity::Error)).collect()
    }

    /// As [`Self::list`], where one text may also hold several values between spaces or commas.
    pub fn words<T: Value>(&mut self, key: &'static str, severity: Severity) -> Vec<T> {
        let mut values = Vec::new();
        for item in self.items(key) {
            let Some(text) = item.text() else {
                values.extend(self.convert(key, item, severity));
                continue;
            };
            for word in text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()) {
                values.extend(self.convert(key, &text_at(word, item.position), severity));
            }
        }
        values
    }

    pub fn dns(&mut self, servers: &'static str, search: &'static str) -> Dns {
        Dns { servers: self.words(servers, Severity::Warning), search: self.words(search, Severity::Warning) }
    }

    pub fn items(&mut self, key: &'static str) -> Vec<&'a Node> {
        self.node(key).into_iter().flat_map(Node::items).filter(|item| !is_blank(item)).collect()
    }

    /// Reads the mapping under a key.
    pub fn child<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Section<'a, '_>) -> Option<T>,
    ) -> Option<T> {
        Section::read(self.node(key)?, self.path_to(key), self.report, read)
    }

    /// As [`Self::child`], for a mapping that the network works without: anything else is a warning.
    pub fn optional_child<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Section<'a, '_>) -> Option<T>,
    ) -> Option<T> {
        let node = self.node(key)?;
        self.optional_mapping(key, node, read)
    }

    pub fn optional_mapping<T>(
        &mut self,
        key: &str,
        node: &'a Node,
        read: impl FnOnce(&mut Section<'a, '_>) -> Option<T>,
    ) -> Option<T> {
        if Fields::of(node).is_none() {
            self.refuse(key, node, Severity::Warning, &Expected::new("a mapping"));
            return None;
        }
        Section::read(node, self.path_to(key), self.report, read)
    }

    /// Reads each mapping in the list under a key.
    pub fn each<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&mut Section<'a, '_>) -> Option<T>,
    ) -> Vec<T> {
        let path = self.path_to(key);
        let items = self.items(key).into_iter().enumerate();
        items
            .filter_map(|(index, item)| {
                Section::read(item, format!("{path}[{index}]"), self.report, &mut read)
            })
            .collect()
    }

    /// The members of a mapping whose keys are the input's own names.
    pub fn entries(&mut self, key: &'static str, severity: Severity) -> &'a [Entry] {
        let Some(node) = self.node(key) else {
            return &[];
        };
        if node.entries().is_none() && node.list() != Some(&[]) {
            self.refuse(key, node, severity, &Expected::new("a mapping"));
        }
        node.entries().unwrap_or_default()
    }

    pub fn convert<T: Value>(&mut self, key: &str, node: &Node, severity: Severity) -> Option<T> {
        let text = node.text().ok_or_else(|| Expected::new("a single value"));
        let value = text.and_then(|text| T::read(text.trim()));
        value.map_err(|expected| self.refuse(key, node, severity, &expected)).ok()
    }

    pub fn refuse(&mut self, key: &str, node: &Node, severity: Severity, expected: &Expected) {
        let outcome = if severity == Severity::Error { "" } else { " and was ignored" };
        let message = cannot_be(&self.path_to(key), node) + outcome;
        self.report.add(severity, node.position, message).hint(expected.to_string());
    }

    /// Warns that a known key's value is not supported.
    pub fn unsupported(&mut self, key: &str, node: &Node) {
        let value = node.text().map(|text| format!(" ({})", quote(text))).unwrap_or_default();
        let message = format!("{}{value} is not supported and was ignored", quote(&self.path_to(key)));
        self.report.warn(node.position, message);
    }
}

pub fn text_at(text: &str, position: Position) -> Node {
    Node { position, ..Node::from_text(text) }
}

fn is_blank(node: &Node) -> bool {
    node.text().is_some_and(|text| text.trim().is_empty())
}

fn cannot_be(path: &str, node: &Node) -> String {
    let text = node.text().filter(|_| !may_hold_secrets(path));
    format!("{} cannot be {}", quote(path), text.map_or(node.kind().into(), quote))
}

/// A slip there can put a key or a passphrase anywhere.
fn may_hold_secrets(path: &str) -> bool {
    path.split(['.', '[']).skip(3).any(|key| ["access-points", "key", "keys", "peers"].contains(&key))
}
