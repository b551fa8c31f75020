//! Filters whose output must match Jinja2's to the byte, where the library's does not.

use minijinja::value::ValueKind;
use minijinja::{Error, State, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::arguments::{Arguments, invalid};

pub fn indent(state: &State<'_, '_>, text: &str, args: &Arguments) -> Result<Value, Error> {
    let margin = match args.text(0) {
        Ok(Some(margin)) => margin.to_owned(),
        _ => {
            let width = usize::try_from(args.number(0)?.unwrap_or(4)).unwrap_or(0);
            state.consume_fuel(width as u64 / 64)?;
            " ".repeat(width)
        }
    };
    let mut lines = Vec::new();
    for (index, line) in text.split('\n').enumerate() {
        state.consume_fuel(margin.len() as u64 / 64)?;
        let is_indented = if index == 0 { args.flag(1) } else { args.flag(2) || !line.is_empty() };
        lines.push([if is_indented { &margin } else { "" }, line].concat());
    }
    Ok(lines.join("\n").into())
}

pub fn escape(text: &str) -> Value {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    Value::from_safe_string(
        entities.iter().fold(text.to_owned(), |text, (c, entity)| text.replace(*c, entity)),
    )
}

pub fn attributes(mapping: &Value, space_first: bool) -> Result<Value, Error> {
    let mut text = String::new();
    for (name, value) in pairs(mapping)?.iter().filter(|(_, value)| !value.is_none()) {
        text += &format!(" {name}=\"{}\"", escape(&value.to_string()));
    }
    Ok(if space_first { &text } else { text.trim_start() }.into())
}

pub fn url(value: &Value) -> Result<Value, Error> {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let encode = |value: &Value| utf8_percent_encode(&value.to_string(), UNSAFE).to_string();
    if value.as_object().is_none() {
        return Ok(encode(value).replace("%2F", "/").into());
    }
    let fields =
        pairs(value)?.into_iter().map(|(name, value)| format!("{}={}", encode(&name), encode(&value)));
    Ok(fields.collect::<Vec<_>>().join("&").replace("%20", "+").into())
}

/// The value with the keys of its mappings in order. Its depth must have been checked.
pub fn sorted(value: &Value) -> Result<Value, Error> {
    match value.kind() {
        ValueKind::Map => {
            let members: std::collections::BTreeMap<_, _> = pairs(value)?.into_iter().collect();
            let members = members.into_iter().map(|(key, member)| Ok((key, sorted(&member)?)));
            Ok(Value::from_pairs(members.collect::<Result<Vec<_>, Error>>()?))
        }
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|item| sorted(&item)).collect(),
        _ => Ok(value.clone()),
    }
}

/// Of a mapping, or of a list of pairs.
fn pairs(value: &Value) -> Result<Vec<(Value, Value)>, Error> {
    if value.kind() == ValueKind::Map {
        return Ok(value.as_object().and_then(|it| it.try_iter_pairs()).ok_or_else(invalid)?.collect());
    }
    value.try_iter()?.map(|pair| Ok((pair.get_item_by_index(0)?, pair.get_item_by_index(1)?))).collect()
}
