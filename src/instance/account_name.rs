//! The name of a user or a group.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::quote;

/// A user or group name that is safe in `/etc/passwd`, sudoers, a path and an argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AccountName(String);

impl AccountName {
    pub fn root() -> Self {
        Self("root".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for AccountName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let valid = name.len() <= 32
            && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && !name.chars().all(|c| c.is_ascii_digit());
        if !valid {
            return Err(format!(
                "{} is not an account name: use up to 32 letters, digits, `_`, `-` and `.`",
                quote(&name)
            ));
        }
        Ok(Self(name))
    }
}

impl std::str::FromStr for AccountName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for AccountName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_could_mean_something_else_are_refused() {
        for name in ["", "-rf", "a b", "a:b", "a\nb", "../x", "..", "1000", "%wheel", &"a".repeat(33)] {
            assert!(name.parse::<AccountName>().is_err(), "{name:?}");
        }
        for name in ["core", "first.last", "_svc", "Admin-2"] {
            assert_eq!(name.parse::<AccountName>().unwrap().as_str(), name);
        }
    }
}
