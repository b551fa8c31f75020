//! Jinja2's filters, tests and functions, where the library lacks them or takes other arguments.

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};
use minijinja_contrib::{filters as extra, globals, pycompat};

use super::arguments::Arguments;
use super::values::{self, Missing};
use super::{collections, layout, strings};

/// Each filter with Jinja2's parameters. The library takes those after `/` only by name.
const FILTERS: [(&str, &str); 38] = [
    ("batch", "linecount fill_with"),
    ("capitalize", ""),
    ("center", "width"),
    ("count", ""),
    ("d", "default_value boolean"),
    ("default", "default_value boolean"),
    ("dictsort", "/ case_sensitive by reverse"),
    ("e", ""),
    ("escape", ""),
    ("filesizeformat", "binary"),
    ("float", "default"),
    ("forceescape", ""),
    ("groupby", "attribute / default case_sensitive"),
    ("indent", "width first blank"),
    ("int", "default base"),
    ("join", "d attribute"),
    ("length", ""),
    ("lower", ""),
    ("max", "/ case_sensitive attribute"),
    ("min", "/ case_sensitive attribute"),
    ("pprint", ""),
    ("random", ""),
    ("replace", "old new count"),
    ("round", "precision method"),
    ("slice", "slices fill_with"),
    ("sort", "/ reverse case_sensitive attribute"),
    ("string", ""),
    ("striptags", ""),
    ("title", ""),
    ("tojson", "indent"),
    ("trim", "chars"),
    ("truncate", "/ length killwords end leeway"),
    ("unique", "/ case_sensitive attribute"),
    ("upper", ""),
    ("urlencode", ""),
    ("wordcount", ""),
    ("wordwrap", "/ width break_long_words wrapstring break_on_hyphens"),
    ("xmlattr", "autospace"),
];

pub fn add_to(jinja: &mut Environment<'_>) {
    jinja.set_unknown_method_callback(method);
    for (name, parameters) in FILTERS {
        jinja.add_filter(name, move |state: &mut State<'_, '_>, value: &Value, args: Rest<ValueOrKwargs>| {
            let args = Arguments::bind(&args.into_values(), &parameters.replace('/', ""))?;
            filter(state, name, value, &args).unwrap_or_else(|| from_library(name, parameters, value, args))
        });
    }
    jinja.add_filter("_changeable", collections::changeable);
    jinja.add_filter("_compared", |state: &State<'_, '_>, value: &Value| {
        let may_test = state.undefined_behavior() != UndefinedBehavior::Strict;
        Ok::<_, Error>(if value.is_undefined() && may_test {
            Value::from_object(Missing)
        } else {
            value.clone()
        })
    });
    jinja.add_filter("_percent", percent);
    jinja.add_test("callable", |value: &Value| {
        value.kind() == ValueKind::Plain || value.get_attr("arguments").is_ok_and(|it| !it.is_undefined())
    });
    jinja.add_test("sequence", |value: &Value| {
        matches!(value.kind(), ValueKind::String | ValueKind::Seq | ValueKind::Map)
    });
    jinja.add_function("cycler", |items: Rest<Value>| globals::cycler(items.0));
    jinja.add_function("joiner", globals::joiner);
}

fn method(state: &mut State<'_, '_>, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    let ours = match value.as_str() {
        Some(text) => strings::method(state, text, name, args),
        None => collections::method(state, value, name, args),
    };
    match ours {
        Err(error) if error.kind() == ErrorKind::UnknownMethod => {
            pycompat::unknown_method_callback(state, value, name, args)
        }
        ours => ours,
    }
}

fn percent(state: &State<'_, '_>, left: &Value, right: &Value) -> Result<Value, Error> {
    if let Some(undefined) = [left, right].into_iter().find(|value| value.is_undefined()) {
        return Ok(undefined.clone());
    }
    let Some(text) = left.as_str() else {
        let operands = Value::from_pairs([("a", left.clone()), ("b", right.clone())]);
        return Environment::empty().compile_expression("a % b")?.eval(operands);
    };
    values::charge(state, right, 0)?;
    strings::format(text, right)
}

/// `None` leaves it to the library.
fn filter(
    state: &mut State<'_, '_>,
    name: &str,
    value: &Value,
    args: &Arguments,
) -> Option<Result<Value, Error>> {
    match name {
        "default" | "d" if value.is_undefined() || (args.flag(1) && !value.is_true()) => {
            return Some(args.required(0).or(Ok("".into())));
        }
        "length" | "count" if value.is_undefined() => return Some(Ok(0.into())),
        "default" | "d" => return Some(Ok(value.clone())),
        // It stays undefined: a test may follow, and whatever prints it can name it.
        _ if value.is_undefined() => return Some(Ok(value.clone())),
        "string" | "tojson" | "pprint" | "join" | "replace" | "center" | "xmlattr" | "urlencode" => {
            if let Err(error) = values::charge(state, value, 0) {
                return Some(Err(error));
            }
        }
        _ => {}
    }
    Some(match name {
        "center" => {
            strings::method(state, &value.to_string(), name, &[args.required(0).unwrap_or(80.into())])
        }
        "e" | "escape" if value.is_safe() => Ok(value.clone()),
        "e" | "escape" | "forceescape" => Ok(layout::escape(&value.to_string())),
        "indent" => layout::indent(state, &value.to_string(), args),
        "int" | "float" if args.0[0].is_none() => {
            let zero = if name == "int" { Value::from(0) } else { Value::from(0.0) };
            from_library(name, "default base", value, Arguments([&[Some(zero)], &args.0[1..]].concat()))
        }
        "tojson" => {
            layout::sorted(value).and_then(|it| from_library(name, "indent", &it, Arguments(args.0.clone())))
        }
        "urlencode" => layout::url(value),
        "random" => collections::items(state, value).map(|items| fastrand::choice(items).unwrap_or_default()),
        "replace" => replace(state, value, args),
        "title" => {
            let starts_word = |_, before: char| before.is_whitespace() || "-({[<".contains(before);
            Ok(strings::recase(&value.to_string(), starts_word).into())
        }
        "wordcount" => {
            let text = value.to_string();
            Ok(text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
                .count()
                .into())
        }
        "xmlattr" => layout::attributes(value, args.get(0).is_none_or(Value::is_true)),
        _ => return None,
    })
}

fn from_library(name: &str, parameters: &str, value: &Value, args: Arguments) -> Result<Value, Error> {
    let (placed, named) = parameters.split_once('/').unwrap_or((parameters, ""));
    let mut args = args.0.into_iter();
    let mut passed = vec![value.clone()];
    passed.extend(args.by_ref().take(placed.split_whitespace().count()).map(|arg| arg.unwrap_or(().into())));
    let named: Vec<_> =
        named.split_whitespace().zip(args).filter_map(|(name, arg)| Some((name, arg?))).collect();
    if !named.is_empty() {
        passed.push(Kwargs::from_iter(named).into());
    }
    let mut library = Environment::new();
    library.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    match name {
        "filesizeformat" => library.add_filter(name, extra::filesizeformat),
        "striptags" => library.add_filter(name, extra::striptags),
        "truncate" => library.add_filter(name, extra::truncate),
        "wordwrap" => library.add_filter(name, extra::wordwrap),
        _ => {}
    }
    library.empty_state().apply_filter(name, &passed)
}

/// Unlike the method, it takes any value as text.
fn replace(state: &mut State<'_, '_>, value: &Value, args: &Arguments) -> Result<Value, Error> {
    let (old, new) = (args.required(0)?, args.required(1)?);
    if let Some(undefined) = [&old, &new].into_iter().find(|value| value.is_undefined()) {
        return Ok(undefined.clone());
    }
    let args = [old.to_string().into(), new.to_string().into(), args.number(2)?.unwrap_or(-1).into()];
    method(state, &value.to_string().into(), "replace", &args)
}
