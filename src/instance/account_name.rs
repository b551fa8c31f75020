//! The name of a user or a group.

use crate::base::{quote, text_type};

text_type!(
    /// A user or group name that is safe in `/etc/passwd`, sudoers, a path and an argument.
    AccountName,
    String
);

impl AccountName {
    pub fn root() -> Self {
        Self("root".to_owned())
    }

    fn parse(name: &str) -> Result<Self, String> {
        const HOW: &str = "use up to 32 letters, digits, `_`, `-` and `.`";
        let valid = name.len() <= 32
            && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && !name.chars().all(|c| c.is_ascii_digit());
        if valid {
            Ok(Self(name.into()))
        } else {
            Err(format!("{} is not an account name: {HOW}", quote(name)))
        }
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
