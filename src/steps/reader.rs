//! Typed access to a mapping in user-data. Messages give the key and position, and never the value.

use crate::base::{Fields, Node, Problem, Report};

static NOTHING: Node = Node::NULL;

pub struct Keys<'a> {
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
        Self { fields, path: String::new(), report, is_baked: false }
    }

    /// Reads the mapping `node`, which is at `name` beneath this one, and warns of its other keys.
    pub fn within<T>(
        &mut self,
        name: &str,
        node: &Node,
        read: impl FnOnce(&mut Keys<'_>) -> Option<T>,
    ) -> Option<T> {
        let Some(fields) = Fields::of(node) else { return self.expected(name, node, "a mapping") };
        let mut keys = Keys { fields, path: self.name(name), report: self.report, is_baked: self.is_baked };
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
        mut read: impl FnMut(&mut Self, &str, &'a Node) -> Option<T>,
    ) -> Vec<T> {
        let items = self.take(key).unwrap_or(&NOTHING).items().enumerate();
        items.filter_map(|(index, node)| read(self, &format!("{key}[{index}]"), node)).collect()
    }

    pub fn take(&mut self, key: &'static str) -> Option<&'a Node> {
        self.fields.take(key)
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

    pub fn finish(self) {
        self.fields.finish_discreetly(&self.path, self.report);
    }

    fn name(&self, key: &str) -> String {
        [self.path.as_str(), key].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }
}

pub fn line(node: &Node) -> Option<String> {
    node.text().map(str::trim).filter(|text| !text.contains(char::is_control)).map(str::to_owned)
}
