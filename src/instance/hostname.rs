//! A host name that is safe in the kernel, in files and in DHCP.

use std::net::Ipv4Addr;

use crate::base::{quote, text_type};

/// `HOST_NAME_MAX` on Linux.
const KERNEL_LIMIT: usize = 64;

text_type!(
    /// Short or fully qualified, as the platform gave it.
    Hostname,
    String
);

impl Hostname {
    pub fn parse(text: &str) -> Result<Self, String> {
        let name = text.trim();
        if name.parse::<Ipv4Addr>().is_ok() {
            return Ok(Self(format!("ip-{}", name.replace('.', "-"))));
        }
        let name = name.strip_suffix('.').unwrap_or(name);
        let cause = match name.chars().find(|c| !c.is_ascii_alphanumeric() && !"-_.".contains(*c)) {
            Some('\n' | '\r') => "it has a line break".to_owned(),
            Some(other) => format!("it has the character {other:?}"),
            None if name.split('.').any(str::is_empty) => "it has an empty label".to_owned(),
            None if name.starts_with('-') => "it starts with `-`".to_owned(),
            None => return Ok(Self(name.to_owned())),
        };
        Err(format!("{} is not a valid host name: {cause}", quote(text)))
    }

    /// The first label, cut to what the kernel takes.
    pub fn short(&self) -> &str {
        let label = self.0.split('.').next().unwrap_or_default();
        &label[..label.len().min(KERNEL_LIMIT)]
    }

    /// The whole name if the kernel takes it, or else the short one.
    pub fn fitted(&self) -> &str {
        if self.0.len() <= KERNEL_LIMIT { &self.0 } else { self.short() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_cut_at_the_first_dot_then_to_64() {
        let fitted = |name: String| Hostname::parse(&name).unwrap().fitted().to_owned();
        assert_eq!(fitted(format!("web.{}", "d".repeat(60))).len(), 64);
        assert_eq!(fitted(format!("web.{}", "d".repeat(61))), "web");
        assert_eq!(fitted(format!("{}.example", "h".repeat(70))), "h".repeat(64));
    }

    #[test]
    fn harmless_forms_are_tidied() {
        for (given, kept) in [(" web1\n", "web1"), ("a.example.", "a.example"), ("192.0.2.7", "ip-192-0-2-7")]
        {
            assert_eq!(Hostname::parse(given).unwrap().as_str(), kept);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for name in ["a\nb", "a b", "a..b", ".", "-a", "é", "a;b", "a/b", "a\0"] {
            assert!(Hostname::parse(name).is_err(), "{name:?}");
        }
    }
}
