//! The tree as plain JSON, for data whose fields nobody knows.

use serde_json::Value as Json;

use super::{Node, Style, Value};

impl Node {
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
}
