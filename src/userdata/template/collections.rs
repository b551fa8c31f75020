//! Lists and mappings that can be changed in place, with Python's methods. The library's own cannot.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr, Tuple, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

use super::arguments::{Arguments, invalid};
use super::values::Placeholder;

#[derive(Debug)]
pub struct List(Mutex<Vec<Value>>);

#[derive(Debug, Default)]
pub struct Dict {
    members: Mutex<IndexMap<Value, Value>>,
    /// Other names that it answers to, which a loop does not see.
    pub aliases: IndexMap<Value, Value>,
    /// Any other key gives a placeholder.
    pub open: bool,
}

pub fn list(items: Vec<Value>) -> Value {
    Value::from_object(List(Mutex::new(items)))
}

impl Dict {
    pub fn new(members: IndexMap<Value, Value>) -> Self {
        Self { members: Mutex::new(members), ..Self::default() }
    }
}

/// Never held while a value is looked into, as that value may hold this very collection.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let index = key.as_usize()?;
        lock(&self.0).get(index).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(lock(&self.0).len())
    }
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = as_key(key).ok()?;
        let known = lock(&self.members).get(&key).or_else(|| self.aliases.get(&key)).cloned();
        known.or_else(|| self.open.then(|| Value::from_object(Placeholder)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(lock(&self.members).keys().cloned().collect())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(lock(&self.members).len())
    }
}

/// As in Python, what can change is no key.
fn as_key(key: &Value) -> Result<Value, Error> {
    match key.kind() {
        _ if key.is_tuple() => key.try_iter()?.try_for_each(|item| as_key(&item).map(drop))?,
        ValueKind::Seq | ValueKind::Map | ValueKind::Iterable => return Err(invalid()),
        _ => {}
    }
    Ok(key.clone())
}

/// The value with the library's lists and mappings in it made ours. Ours stay shared, as in Python.
pub fn changeable(state: &State<'_, '_>, value: &Value) -> Result<Value, Error> {
    let is_group = || value.get_attr("grouper").is_ok_and(|it| !it.is_undefined());
    if value.downcast_object_ref::<IndexMap<Value, Value>>().is_some() {
        return Ok(Value::from_object(Dict::new(members(state, value)?)));
    }
    let is_list = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) && !value.is_tuple();
    if !is_list || value.downcast_object_ref::<List>().is_some() || is_group() {
        return Ok(value.clone());
    }
    items(state, value).map(list)
}

pub fn items(state: &State<'_, '_>, value: &Value) -> Result<Vec<Value>, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let mut items = Vec::new();
    for item in value.try_iter()?.checked() {
        state.consume_fuel(1)?;
        items.push(changeable(state, &item?)?);
    }
    Ok(items)
}

/// From a mapping, or from a list of pairs.
fn members(state: &State<'_, '_>, value: &Value) -> Result<IndexMap<Value, Value>, Error> {
    let mut members = IndexMap::new();
    for item in items(state, value)? {
        let (key, member) = match value.kind() {
            ValueKind::Map => (item.clone(), value.get_item(&item)?),
            _ => (item.get_item_by_index(0)?, item.get_item_by_index(1)?),
        };
        members.insert(as_key(&key)?, changeable(state, &member)?);
    }
    Ok(members)
}

pub fn method(state: &mut State<'_, '_>, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    let value = changeable(state, value)?;
    match (value.downcast_object_ref::<List>(), value.downcast_object_ref::<Dict>()) {
        (Some(list), _) => list_method(state, &value, &list.0, name, args),
        (_, Some(dict)) => dict_method(state, &value, &dict.members, name, args),
        _ if value.is_tuple() && name == "index" => place_of(state, &value, args).map(Value::from),
        _ => Err(ErrorKind::UnknownMethod.into()),
    }
}

fn place_of(state: &State<'_, '_>, list: &Value, args: &[Value]) -> Result<usize, Error> {
    let wanted = Arguments::bind(args, "value")?.required(0)?;
    items(state, list)?.iter().position(|item| *item == wanted).ok_or_else(invalid)
}

fn list_method(
    state: &mut State<'_, '_>,
    whole: &Value,
    own: &Mutex<Vec<Value>>,
    name: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let length = lock(own).len() as i64;
    let from_start = |index: i64| if index < 0 { index + length } else { index };
    let last = || changeable(state, args.last().ok_or_else(invalid)?);
    match name {
        "append" => last().map(|item| lock(own).push(item))?,
        "extend" => items(state, &last()?).map(|more| lock(own).extend(more))?,
        "insert" => {
            let index = Arguments::bind(args, "index value")?.number(0)?.ok_or_else(invalid)?;
            last().map(|item| lock(own).insert(from_start(index).clamp(0, length) as usize, item))?;
        }
        "pop" => {
            let index = from_start(Arguments::bind(args, "index")?.number(0)?.unwrap_or(-1));
            return (0..length)
                .contains(&index)
                .then(|| lock(own).remove(index as usize))
                .ok_or_else(invalid);
        }
        "remove" => place_of(state, whole, args).map(|place| _ = lock(own).remove(place))?,
        "index" => return place_of(state, whole, args).map(Value::from),
        "copy" => return items(state, whole).map(list),
        "clear" => lock(own).clear(),
        "reverse" => lock(own).reverse(),
        "sort" => {
            let reverse = Arguments::bind(args, "reverse")?.flag(0);
            let sorted = state.apply_filter("sort", &[whole.clone(), reverse.into(), true.into()])?;
            items(state, &sorted).map(|sorted| *lock(own) = sorted)?;
        }
        _ => return Err(ErrorKind::UnknownMethod.into()),
    }
    Ok(Value::from(()))
}

fn dict_method(
    state: &State<'_, '_>,
    whole: &Value,
    own: &Mutex<IndexMap<Value, Value>>,
    name: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let key = || as_key(args.first().ok_or_else(invalid)?);
    let second = || changeable(state, args.get(1).unwrap_or(&Value::from(())));
    match name {
        "update" => {
            for more in args {
                members(state, more).map(|more| lock(own).extend(more))?;
            }
        }
        "setdefault" | "__setitem__" => {
            let (key, given) = (key()?, second()?);
            if name == "setdefault" {
                return Ok(lock(own).entry(key).or_insert(given).clone());
            }
            lock(own).insert(key, given);
        }
        "pop" => {
            return key()
                .map(|key| lock(own).shift_remove(&key))?
                .or(args.get(1).cloned())
                .ok_or_else(invalid);
        }
        "popitem" => {
            let (key, member) = lock(own).pop().ok_or_else(invalid)?;
            return Ok(Tuple::from([key, member]).into());
        }
        "copy" => return Ok(Value::from_object(Dict::new(members(state, whole)?))),
        "clear" => lock(own).clear(),
        _ => return Err(ErrorKind::UnknownMethod.into()),
    }
    Ok(Value::from(()))
}
