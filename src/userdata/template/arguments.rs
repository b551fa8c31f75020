//! Arguments as Python takes them: each by its place or by its name.

use minijinja::{Error, ErrorKind, Value};

/// One for each parameter, in order.
pub struct Arguments(pub Vec<Option<Value>>);

/// It has no detail, which could quote a secret.
pub fn invalid() -> Error {
    ErrorKind::InvalidOperation.into()
}

impl Arguments {
    /// `parameters` are names with spaces between them.
    pub fn bind(args: &[Value], parameters: &str) -> Result<Self, Error> {
        let names: Vec<_> = parameters.split_whitespace().collect();
        let (named, placed) = match args.split_last() {
            Some((last, rest)) if last.is_kwargs() => (Some(last), rest),
            _ => (None, args),
        };
        if placed.len() > names.len() {
            return Err(ErrorKind::TooManyArguments.into());
        }
        let mut bound: Vec<_> = (0..names.len()).map(|place| placed.get(place).cloned()).collect();
        if let Some(named) = named {
            for name in named.try_iter()? {
                let place = names.iter().position(|known| name.as_str() == Some(known));
                bound[place.ok_or(ErrorKind::TooManyArguments)?] = Some(named.get_item(&name)?);
            }
        }
        Ok(Self(bound))
    }

    /// With `None` as absent.
    pub fn get(&self, place: usize) -> Option<&Value> {
        self.0.get(place)?.as_ref().filter(|value| !value.is_none())
    }

    pub fn required(&self, place: usize) -> Result<Value, Error> {
        Ok(self.0.get(place).cloned().flatten().ok_or(ErrorKind::MissingArgument)?)
    }

    pub fn text(&self, place: usize) -> Result<Option<&str>, Error> {
        self.get(place).map(|value| value.as_str().ok_or_else(invalid)).transpose()
    }

    pub fn number(&self, place: usize) -> Result<Option<i64>, Error> {
        self.get(place).map(|value| value.as_i64().ok_or_else(invalid)).transpose()
    }

    pub fn flag(&self, place: usize) -> bool {
        self.get(place).is_some_and(Value::is_true)
    }
}
