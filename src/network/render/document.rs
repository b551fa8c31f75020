//! A YAML document whose keys stay in the order in which they were set.

use std::fmt::Display;

use serde::{Serialize, Serializer};

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Value {
    Flag(bool),
    Number(u32),
    Text(String),
    List(Vec<Value>),
    Map(Map),
}

/// Each setter takes a value or an `Option`, and sets nothing for `None` or an empty collection.
#[derive(Clone, Default)]
pub struct Map(Vec<(String, Value)>);

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl<T: Display> From<&T> for Value {
    fn from(text: &T) -> Self {
        Self::Text(text.to_string())
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(self, key: &str, value: impl Display) -> Self {
        self.optional_text(key, Some(value))
    }

    pub fn optional_text(self, key: &str, value: Option<impl Display>) -> Self {
        self.with(key, value.map(|value| Value::Text(value.to_string())))
    }

    pub fn number(self, key: &str, value: impl Into<Option<u32>>) -> Self {
        self.with(key, value.into().map(Value::Number))
    }

    pub fn flag(self, key: &str, value: impl Into<Option<bool>>) -> Self {
        self.with(key, value.into().map(Value::Flag))
    }

    /// A flag that is only written when it is on.
    pub fn enable(self, key: &str, on: bool) -> Self {
        self.flag(key, on.then_some(true))
    }

    pub fn map(self, key: &str, map: Self) -> Self {
        self.with(key, (!map.is_empty()).then_some(Value::Map(map)))
    }

    pub fn list(self, key: &str, items: impl IntoIterator<Item: Into<Value>>) -> Self {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() { self.list_even_if_empty(key, items) } else { self }
    }

    pub fn list_even_if_empty(self, key: &str, items: impl IntoIterator<Item: Into<Value>>) -> Self {
        self.with(key, Some(Value::List(items.into_iter().map(Into::into).collect())))
    }

    pub fn append(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The text of a file, which starts with the marker.
    pub fn into_text(self) -> String {
        let yaml = serde_saphyr::to_string(&self).expect("YAML can hold any text, number and flag");
        super::header() + &yaml
    }

    fn with(mut self, key: &str, value: Option<Value>) -> Self {
        self.0.extend(value.map(|value| (key.to_owned(), value)));
        self
    }
}
