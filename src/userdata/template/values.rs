//! JSON as the values that a template sees.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use minijinja::value::{DynObject, Enumerator, Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value};
use serde_json::{Map, Value as Json};

use super::collections::{Dict, list};
use crate::base::limits;

/// Passes for a host name, a user name and a YAML scalar.
pub const PLACEHOLDER: &str = "known-at-boot";

/// Its keys also answer with `_` in place of `-` and `.`, though a loop sees each only once.
pub fn mapping(json: &Map<String, Json>, open: bool) -> Dict {
    let members: Vec<_> = json.iter().map(|(key, json)| (key.as_str(), value(json, open))).collect();
    let mut dict = Dict::new(members.iter().map(|(key, value)| ((*key).into(), value.clone())).collect());
    for (key, value) in members.into_iter().filter(|(key, _)| key.contains(['-', '.'])) {
        dict.aliases.insert(key.replace(['-', '.'], "_").into(), value);
    }
    dict.open = open;
    dict
}

fn value(json: &Json, open: bool) -> Value {
    match json {
        Json::Null => Value::from(()),
        Json::Bool(truth) => Value::from(*truth),
        Json::Number(number) => match (number.as_i128(), number.as_f64()) {
            (Some(whole), _) => Value::from(whole),
            (None, fraction) => Value::from(fraction),
        },
        Json::String(text) => Value::from(text.as_str()),
        Json::Array(items) => list(items.iter().map(|item| value(item, open)).collect()),
        Json::Object(members) => Value::from_object(mapping(members, open)),
    }
}

/// Pays for printing a value. The library only does so afterwards, and `[1] * 10**8` or a
/// namespace that holds itself costs nothing to make.
pub fn charge(state: &State<'_, '_>, value: &Value, depth: usize) -> Result<(), Error> {
    if value.is_undefined() && depth > 0 {
        return Err(ErrorKind::UndefinedError.into());
    }
    if depth > limits::NESTING {
        return Err(Error::new(ErrorKind::InvalidOperation, "recursion limit exceeded"));
    }
    state.consume_fuel(1 + value.as_str().map_or(0, str::len) as u64 / 64)?;
    let Some(object) = value.as_object() else { return Ok(()) };
    let charge = |inner: Value| charge(state, &inner, depth + 1);
    match object.repr() {
        ObjectRepr::Plain => Ok(()),
        ObjectRepr::Map => {
            object.try_iter_pairs().into_iter().flatten().flat_map(<[_; 2]>::from).try_for_each(charge)
        }
        _ => object.try_iter().into_iter().flatten().try_for_each(charge),
    }
}

/// An undefined value in a comparison: it holds nothing, and equals only its like.
#[derive(Debug)]
pub struct Missing;

impl Object for Missing {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        other.downcast_ref::<Self>().map(|_| Ordering::Equal)
    }
}

/// Stands for any value: its members and the results of its methods are placeholders too.
#[derive(Debug)]
pub struct Placeholder;

impl Object for Placeholder {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(Value::from_object(Self))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(vec![Value::from_object(Self)])
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, _: &[Value]) -> Result<Value, Error> {
        Ok(Value::from_object(Self))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PLACEHOLDER)
    }
}
