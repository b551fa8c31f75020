//! The methods of Python's strings that the library lacks, or has with fewer arguments.

use minijinja::formatting::{self, FormatStyle};
use minijinja::value::Tuple;
use minijinja::{Error, ErrorKind, State, Value};

use super::arguments::{Arguments, invalid};
use super::collections::list;

pub fn method(state: &mut State<'_, '_>, text: &str, name: &str, args: &[Value]) -> Result<Value, Error> {
    let only_text = || args.first().and_then(Value::as_str).ok_or_else(invalid);
    Ok(match name {
        "split" | "rsplit" => split(text, name == "rsplit", &Arguments::bind(args, "sep maxsplit")?)?,
        "partition" | "rpartition" => {
            let (separator, from_end) = (only_text()?, name == "rpartition");
            let parts = match if from_end { text.rsplit_once(separator) } else { text.split_once(separator) }
            {
                Some((before, after)) => [before, separator, after],
                None if from_end => ["", "", text],
                None => [text, "", ""],
            };
            Tuple::new(parts.map(Value::from).into()).into()
        }
        "find" | "rfind" | "index" | "rindex" => {
            match find(text, name.starts_with('r'), &Arguments::bind(args, "sub start end")?)? {
                Some(place) => place.into(),
                None if name.ends_with("find") => (-1).into(),
                None => return Err(invalid()),
            }
        }
        "ljust" | "rjust" | "center" | "zfill" => {
            pad(state, text, name, &Arguments::bind(args, "width fill")?)?.into()
        }
        "removeprefix" => text.strip_prefix(only_text()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(only_text()?).unwrap_or(text).into(),
        "casefold" => text.to_lowercase().into(),
        "swapcase" => recase(text, |c, _| c.is_lowercase()).into(),
        "title" => title(text).into(),
        "istitle" => (has_case(text) && title(text) == text).into(),
        "islower" => (has_case(text) && !text.contains(char::is_uppercase)).into(),
        "isupper" => (has_case(text) && !text.contains(char::is_lowercase)).into(),
        "isdigit" | "isdecimal" | "isnumeric" => {
            (!text.is_empty() && text.chars().all(char::is_numeric)).into()
        }
        "isidentifier" => {
            let is_word = text.chars().all(|c| c.is_alphanumeric() || c == '_');
            (is_word && text.starts_with(|c: char| !c.is_numeric())).into()
        }
        _ => return Err(ErrorKind::UnknownMethod.into()),
    })
}

/// `text % values`.
pub fn format(text: &str, values: &Value) -> Result<Value, Error> {
    let values = if values.is_tuple() { values.try_iter()?.collect() } else { vec![values.clone()] };
    let format = |values: &[Value]| formatting::format(FormatStyle::Printf, text, values).map(Value::from);
    // Python's `%d` takes a fraction, such as `/` gives, and cuts it.
    let cut = |value: &Value| match f64::try_from(value.clone()) {
        Ok(number) if value.is_number() && !value.is_integer() => Value::from(number as i64),
        _ => value.clone(),
    };
    format(&values).or_else(|error| match &values[..] {
        [only] => format(&[cut(only)]),
        _ => Err(error),
    })
}

fn split(text: &str, from_end: bool, args: &Arguments) -> Result<Value, Error> {
    let most = args.number(1)?.and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
    let separator = args.text(0)?;
    if separator == Some("") {
        return Err(invalid());
    }
    let (mut parts, mut rest) = (Vec::new(), text);
    loop {
        if separator.is_none() {
            rest = if from_end { rest.trim_end() } else { rest.trim_start() };
        }
        let cut = match (separator, from_end) {
            (Some(separator), false) => rest.split_once(separator),
            (Some(separator), true) => rest.rsplit_once(separator),
            (None, false) => rest.split_once(char::is_whitespace),
            (None, true) => rest.rsplit_once(char::is_whitespace),
        };
        let Some((before, after)) = cut.filter(|_| parts.len() < most) else { break };
        parts.push(Value::from(if from_end { after } else { before }));
        rest = if from_end { before } else { after };
    }
    if separator.is_some() || !rest.is_empty() {
        parts.push(rest.into());
    }
    if from_end {
        parts.reverse();
    }
    Ok(list(parts))
}

/// Places count characters, and from the end if they are negative.
fn find(text: &str, from_end: bool, args: &Arguments) -> Result<Option<usize>, Error> {
    let length = text.chars().count() as i64;
    let offset = |place: i64| {
        let place = if place < 0 { (place + length).max(0) } else { place };
        text.char_indices().nth(place as usize).map_or(text.len(), |(offset, _)| offset)
    };
    let (start, end) = (offset(args.number(1)?.unwrap_or(0)), offset(args.number(2)?.unwrap_or(length)));
    let wanted = args.text(0)?.ok_or_else(invalid)?;
    let found =
        text.get(start..end).and_then(|part| if from_end { part.rfind(wanted) } else { part.find(wanted) });
    Ok(found.map(|found| text[..start + found].chars().count()))
}

fn pad(state: &State<'_, '_>, text: &str, how: &str, args: &Arguments) -> Result<String, Error> {
    let width = usize::try_from(args.number(0)?.ok_or_else(invalid)?).unwrap_or(0);
    let fill = args.text(1)?.unwrap_or(if how == "zfill" { "0" } else { " " });
    if fill.chars().count() != 1 {
        return Err(invalid());
    }
    let room = width.saturating_sub(text.chars().count());
    state.consume_fuel(room as u64 / 64)?;
    let left = match how {
        "ljust" => 0,
        "center" => room / 2 + (room & width & 1),
        _ => room,
    };
    let (sign, text) = text.split_at(usize::from(how == "zfill" && text.starts_with(['+', '-'])));
    Ok([sign, &fill.repeat(left), text, &fill.repeat(room - left)].concat())
}

fn has_case(text: &str) -> bool {
    text.contains(|c: char| c.is_lowercase() || c.is_uppercase())
}

fn title(text: &str) -> String {
    recase(text, |_, before| !before.is_alphabetic())
}

/// `is_upper` is given each character and the one before it.
pub fn recase(text: &str, is_upper: fn(char, char) -> bool) -> String {
    let (mut recased, mut before) = (String::new(), ' ');
    for c in text.chars() {
        if is_upper(c, before) {
            recased.extend(c.to_uppercase())
        } else {
            recased.extend(c.to_lowercase())
        }
        before = c;
    }
    recased
}
