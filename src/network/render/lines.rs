//! Settings, one to a line. The model's types hold nothing that needs escaping.

use std::borrow::Cow;
use std::fmt::Display;

use super::{SECRET_MARK, header};

pub struct Lines {
    text: String,
    line: fn(&str, &dyn Display) -> String,
    /// A heading that waits for its first key, so that no section is left empty.
    heading: Option<Cow<'static, str>>,
}

impl Lines {
    pub fn new(text: String, line: fn(&str, &dyn Display) -> String) -> Self {
        Self { text, line, heading: None }
    }

    pub fn ini() -> Self {
        Self::new(header(), |key, value| format!("{key}={value}\n"))
    }

    /// The model's types hold no quote, so single quotes make every value safe.
    pub fn shell() -> Self {
        Self::new(String::new(), |key, value| format!("{key}='{value}'\n"))
    }

    pub fn to_vec(&self) -> Vec<String> {
        self.text.lines().map(str::to_owned).collect()
    }

    pub fn section(&mut self, heading: impl Into<Cow<'static, str>>) -> &mut Self {
        self.heading = Some(heading.into());
        self
    }

    pub fn set(&mut self, key: &str, value: impl Display) -> &mut Self {
        if let Some(heading) = self.heading.take() {
            self.text.extend(["\n[", &heading, "]\n"]);
        }
        self.text += &(self.line)(key, &value);
        self
    }

    pub fn secret(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.set(&format!("{SECRET_MARK}{key}"), value)
    }

    /// One line for each value, which for an `Option` is one or none.
    pub fn each(&mut self, key: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        for value in values {
            self.set(key, value);
        }
        self
    }

    /// One line for all the values, unless there are none.
    pub fn spaced(&mut self, key: &str, values: impl IntoIterator<Item: Display>) -> &mut Self {
        let words: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
        self.each(key, (!words.is_empty()).then(|| words.join(" ")))
    }

    pub fn flag(&mut self, key: &str, value: impl Into<Option<bool>>) -> &mut Self {
        self.each(key, value.into().map(|on| if on { "yes" } else { "no" }))
    }

    /// A flag that is only written when it is on.
    pub fn enable(&mut self, key: &str, on: bool) -> &mut Self {
        self.flag(key, on.then_some(true))
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
