//! Typed access to a mapping in user-data. Messages give the key and position, and never the value.

use super::idle::{self, Idle};
use crate::base::yaml::{Entry, Style, Value, is_word, same_key};
use crate::base::{Fields, Node, Problem, Report};

/// How the note on a form that only Firstlight reads ends. `check` shows it as a warning.
pub const UNPORTABLE: &str = "which cloud-init's schema refuses";

static NOTHING: Node = Node::NULL;

pub struct Keys<'a> {
    node: &'a Node,
    fields: Fields<'a>,
    /// Where this mapping is, such as `users[2]`; empty at the top.
    path: String,
    pub report: &'a mut Report,
    /// The document is the image's own.
    pub is_baked: bool,
}

impl<'a> Keys<'a> {
    pub fn top(document: &'a Node, report: &'a mut Report) -> Self {
        let fields = Fields::of(document).unwrap_or_else(|| {
            report
                .error(document.position, format!("cloud-config must be a mapping, not {}", document.kind()));
            Fields::empty()
        });
        Self { node: document, fields, path: String::new(), report, is_baked: false }
    }

    /// Reads the mapping `node`, which is at `name` beneath this one, and warns of its other keys.
    pub fn within<T>(
        &mut self,
        name: &str,
        node: &Node,
        read: impl FnOnce(&mut Keys<'_>) -> Option<T>,
    ) -> Option<T> {
        let Some(fields) = Fields::of(node) else { return self.expected(name, node, "a mapping") };
        let mut keys =
            Keys { node, fields, path: self.name(name), report: self.report, is_baked: self.is_baked };
        let value = read(&mut keys);
        keys.finish();
        value
    }

    /// As [`Self::within`], for the mapping under `key`.
    pub fn section<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Keys<'_>) -> Option<T>,
    ) -> Option<T> {
        let node = self.take(key)?;
        self.within(key, node, read)
    }

    /// Reads each item of the list under `key`, given its name, such as `users[2]`. One value is a list of one.
    pub fn each<T>(
        &mut self,
        key: &'static str,
        read: impl FnMut(&mut Self, &str, &'a Node) -> Option<T>,
    ) -> Vec<T> {
        match self.filled(key) {
            Some(node) if is_boolean(node) || is_number(node) => {
                self.expected(key, node, "a list").unwrap_or_default()
            }
            Some(node) if node.list().is_none() => {
                self.unportable(key, node, "is not a list").hint("put `- ` before it");
                self.one_or_each(key, read)
            }
            _ => self.one_or_each(key, read),
        }
    }

    /// As [`Self::each`], where cloud-init takes one value too.
    pub fn one_or_each<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&mut Self, &str, &'a Node) -> Option<T>,
    ) -> Vec<T> {
        let items = self.filled(key).unwrap_or(&NOTHING).items().enumerate();
        items.filter_map(|(index, node)| read(self, &format!("{key}[{index}]"), node)).collect()
    }

    /// Reads each member of the mapping under `key`, whose names are the user's, given its path and its name.
    pub fn members<T>(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&mut Self, &str, &'a str, &'a Node) -> Option<T>,
    ) -> Vec<T> {
        let entries = self.optional(key, "a mapping", |node| {
            node.entries().or_else(|| node.list()?.is_empty().then_some(&[]))
        });
        let given = entries.unwrap_or_default().iter().filter(|entry| !entry.value.is_null());
        given
            .filter_map(|entry| {
                let path = format!("{key}.{}", if is_word(&entry.key) { &entry.key } else { "..." });
                read(self, &path, &entry.key, &entry.value)
            })
            .collect()
    }

    /// The members that were not asked for, which count as handled from now on.
    pub fn rest(&mut self) -> Vec<&'a Entry> {
        let rest = self.fields.rest().collect();
        self.fields = Fields::empty();
        rest
    }

    /// Reports `key` as missing, unless `value` is there or has had an error of its own.
    pub fn required<T>(&mut self, key: &'static str, value: Option<T>) -> Option<T> {
        if self.node.get(key).is_none_or(is_blank) {
            self.error(key, self.node, "is missing");
        }
        value
    }

    /// As [`Self::line`], for an absolute path.
    pub fn path(&mut self, key: &'static str) -> Option<String> {
        self.optional(key, "an absolute path, without `..`", |node| {
            line(node).filter(|path| path.starts_with('/') && !path.split('/').any(|name| name == ".."))
        })
    }

    /// The items of the list under `key`, each one word.
    pub fn words(&mut self, key: &'static str) -> Vec<String> {
        self.one_or_each(key, |keys, name, node| word(node).or_else(|| keys.expected(name, node, "one word")))
    }

    pub fn take(&mut self, key: &'static str) -> Option<&'a Node> {
        self.fields.take(key)
    }

    /// As [`Self::take`], with empty text as absent: templates leave that where they have no value.
    pub fn filled(&mut self, key: &'static str) -> Option<&'a Node> {
        self.take(key).filter(|node| !is_blank(node))
    }

    /// Whether `key` is there with no value, which turns off what would be inherited.
    pub fn is_cleared(&self, key: &str) -> bool {
        let entries = self.node.entries().unwrap_or_default();
        self.node.get(key).is_none() && entries.iter().any(|entry| same_key(&entry.key, key))
    }

    /// Counts those of these unsupported keys that ask for nothing as handled.
    pub fn ignore_idle(&mut self, table: &[(&'static str, Idle)]) {
        for key in table.iter().filter_map(|(path, _)| path.split('.').next()) {
            if self.node.get(key).is_some_and(|node| idle::asks_nothing(table, key, node)) {
                self.take(key);
            }
        }
    }

    pub fn ignore(&mut self, keys: &[&'static str]) {
        self.fields.ignore(keys);
    }

    /// The value of `key` as `convert` gives it; if it gives nothing, an error says that it must be `what`.
    pub fn value<T>(
        &mut self,
        key: &'static str,
        what: &str,
        convert: impl FnOnce(&'a Node) -> Option<T>,
    ) -> Option<T> {
        let node = self.take(key)?;
        convert(node).or_else(|| self.expected(key, node, what))
    }

    /// As [`Self::value`], with empty text as absent.
    pub fn optional<T>(
        &mut self,
        key: &'static str,
        what: &str,
        convert: impl FnOnce(&'a Node) -> Option<T>,
    ) -> Option<T> {
        self.filled(key).and_then(|_| self.value(key, what, convert))
    }

    pub fn text(&mut self, key: &'static str) -> Option<String> {
        self.value(key, "text", |node| node.text().map(str::to_owned))
    }

    /// Trimmed text with no control character, so that it is safe on a line of a file. Empty is absent.
    pub fn line(&mut self, key: &'static str) -> Option<String> {
        self.value(key, "one line of text", line).filter(|text| !text.is_empty())
    }

    pub fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.value(key, "true or false", Node::boolean)
    }

    /// Reports that the value at `name` must be `what`.
    pub fn expected<T>(&mut self, name: &str, node: &Node, what: &str) -> Option<T> {
        self.error(name, node, &format!("must be {what}"));
        None
    }

    /// Reports the value at `name` as unusable. `cause` follows its name, and must not quote it.
    pub fn error(&mut self, name: &str, node: &Node, cause: &str) -> &mut Problem {
        let message = format!("`{}` {cause}", self.name(name));
        self.report.error(node.position, message)
    }

    pub fn warn(&mut self, name: &str, node: &Node, cause: &str) -> &mut Problem {
        let message = format!("`{}` {cause}", self.name(name));
        self.report.warn(node.position, message)
    }

    /// Notes a value that is applied, though cloud-init would not take it.
    pub fn unportable(&mut self, name: &str, node: &Node, cause: &str) -> &mut Problem {
        let message = format!("`{}` {cause}, {UNPORTABLE}", self.name(name));
        self.report.note(node.position, message)
    }

    pub fn finish(self) {
        self.fields.finish_with_verdict(&self.path, self.report, super::ignored::verdict);
    }

    fn name(&self, key: &str) -> String {
        [self.path.as_str(), key].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }
}

pub fn is_blank(node: &Node) -> bool {
    node.text().is_some_and(|text| text.trim().is_empty())
}

/// Whether YAML itself reads this as true or false, so that it is no name.
pub fn is_boolean(node: &Node) -> bool {
    matches!(&node.value, Value::Scalar(text, Style::Plain) if text.len() > 1) && node.boolean().is_some()
}

pub fn is_number(node: &Node) -> bool {
    matches!(node.value, Value::Scalar(_, Style::Plain)) && node.integer::<i64>().is_some()
}

pub fn line(node: &Node) -> Option<String> {
    node.text().map(str::trim).filter(|text| !text.contains(char::is_control)).map(str::to_owned)
}

pub fn word(node: &Node) -> Option<String> {
    line(node).filter(|text| !text.is_empty() && !text.contains(' '))
}

/// Whether this can only name something in the folder that it is meant for.
pub fn is_file_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(|c: char| c == '/' || c.is_control())
}
